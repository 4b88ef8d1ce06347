"""Tells a failure that every run of an agent would meet from one that a retry may fix.

The HTTP status decides first. The text decides where there is no status, and where vendors use one
status for several things: a spending limit can be a 400, and a 429 can last a minute or a week.
"""

import re
import time

from bot.agents.protocol import Trouble
from bot.agents.reset_time import reset_time

_CREDENTIALS = re.compile(
    r"(invalid|incorrect|expired|missing|no)[ _-](x-)?api[ _-]?key"
    r"|api[ _-]?key.{0,30}(invalid|expired|revoked|missing|not set)"
    r"|authentication[ _](error|required|fail)|not logged in|run /login"
    r"|(login|oauth token|refresh token|access token).{0,30}(expired|revoked|not be refreshed)"
    r"|credit balance|insufficient[ _](balance|quota|credit)|out of credit"
    r"|exceeded your current quota|check your plan and billing"
    r"|status\W{1,3}40[12]\b|missing environment variable",
    re.IGNORECASE,
)
_DISABLED = re.compile(
    r"(organi[sz]ation|account|workspace|key) (has been|has|is|was) "
    r"(disabled|deactivated|suspended|blocked)",
    re.IGNORECASE,
)
_USAGE_LIMIT = re.compile(
    r"(hit|reached) your [\w' -]{0,40}(usage|spend|spending|session|weekly|monthly) limit"
    r"|hit your (?!rate)(\w+ )?limit"
    r"|(usage|spend|spending|weekly|\d-hour)[ _]limit[ _](reached|exceeded)"
    r"|spending cap|out of extra usage",
    re.IGNORECASE,
)
_DAILY = re.compile(r"per[ _-]?day|daily", re.IGNORECASE)
_MONTHLY = re.compile(r"per[ _-]?month|monthly", re.IGNORECASE)
_QUOTA = re.compile(r"quota|limit", re.IGNORECASE)
# Google words its per-minute limits as an exceeded quota.
_THROTTLED = re.compile(r"per[ _]?minute|quota exceeded for|retry in [\d.]+m?s", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(
    r"issue with the selected model|model[ _]?not[ _]?(found|exist)|(unknown|invalid) model"
    r"|model identifier is invalid|\bmodel \S+ does not exist|model is not supported"
    r"|not allowed to use publisher model",
    re.IGNORECASE,
)
_OVERFLOW = re.compile(
    r"(prompt|input|conversation) (is )?too long|request[ _]too[ _]large|maximum context length"
    r"|context[ _](length|window)[ _]exceeded"
    r"|(exceeds?|out of room in).{0,20} context (window|limit)",
    re.IGNORECASE,
)
_OUTAGE = re.compile(
    r"overloaded|at capacity|high demand|rate[ _]limit|too many requests|stream disconnected"
    r"|unable to connect|connection (error|reset|refused|closed)|request timed out",
    re.IGNORECASE,
)
# Gateways and their firewalls answer 403 or 404 to the content of one request, which says nothing
# about the key or the model. So does the model's proxy, whose messages start with `autoloop: `.
_ABOUT_THE_REQUEST = re.compile(
    r"flagged|moderation|guardrail|content[ _](filter|policy)|safety|blocked|</html>"
    r"|\b(image|file|item|response) (input|with id|not found)|autoloop: .{0,200} refused",
    re.IGNORECASE,
)
_STATUS = re.compile(
    r"(?:API Error|unexpected status|last status|Error code)\W{1,3}([45]\d\d)\b", re.IGNORECASE
)
_LONGEST_DETAIL = 500
_DAY = 24 * 3600
_FIX_CREDENTIALS = (
    "Check the credit and the key that `passEnv` or `env` gives it, or renew its `login`."
)
_FIX_MODEL = "Check the agent's `model`, and that its key and its provider's address offer it."


class AgentError(Exception):
    """Raised anywhere during a turn, to end it with this trouble."""

    def __init__(self, trouble: Trouble) -> None:
        self.trouble = trouble


def diagnose(
    what: str, detail: str, status: object = None, resumed: bool = False, now: float | None = None
) -> Trouble:
    """Classify a program's failure by its HTTP status and its error text.

    `detail` must be the program's own error, never the model's words, and must already be scrubbed.
    `resumed` says whether the turn continued an earlier session.
    """
    code = status if isinstance(status, int) else _status_in(detail)
    now = time.time() if now is None else now
    detail = _shortened(detail)
    cause = _cause(what, detail)
    about_the_request = bool(_ABOUT_THE_REQUEST.search(detail))
    refused = code in (401, 402) or (code == 403 and not about_the_request)
    is_quota = code in (None, 403, 429) and bool(_QUOTA.search(detail))

    if code is not None and (code == 408 or code >= 500):
        return Trouble("failed", cause, temporary=True)
    if is_quota and _DAILY.search(detail):
        return _limit(cause, reset_time(detail, now) or now + _DAY)
    if _USAGE_LIMIT.search(detail) or (is_quota and _MONTHLY.search(detail)):
        return _limit(cause, reset_time(detail, now))
    if not refused and _THROTTLED.search(detail):
        return Trouble("failed", cause, temporary=True)
    if refused or _CREDENTIALS.search(detail) or _DISABLED.search(detail):
        return Trouble("credentials", _with_fix(cause, _FIX_CREDENTIALS), temporary=True)
    # What a resumed session refers to may be gone. If a new one gets a 404 too, all would.
    if _UNKNOWN_MODEL.search(detail) or (code == 404 and not resumed and not about_the_request):
        return Trouble("setup", _with_fix(cause, _FIX_MODEL))
    if code in (404, 413) or _OVERFLOW.search(detail):
        return Trouble("session_gone" if resumed else "failed", cause)
    return Trouble("failed", cause, temporary=code == 429 or bool(_OUTAGE.search(detail)))


def diagnose_log(what: str, log: str, resumed: bool = False) -> Trouble:
    """Classify a failure of which only the program's standard error tells, already scrubbed.

    That also holds what the program logged about its own work, such as another service's 403. So
    the agent is paused only for words that vendors alone use: about a key or credit, or about a
    usage limit in the last line.
    """
    trouble = diagnose(what, log, resumed=resumed)
    last_line = log.strip().rpartition("\n")[2]
    from_vendor = _CREDENTIALS.search(_shortened(log)) or _USAGE_LIMIT.search(last_line)
    if trouble.kind in ("credentials", "setup") and not from_vendor:
        return Trouble("failed", _cause(what, _shortened(log)))
    return trouble


def _limit(cause: str, until: float | None) -> Trouble:
    fix = "The agent goes on by itself when the limit ends." if until else "Raise the limit."
    return Trouble("credentials", _with_fix(cause, fix), until=until, temporary=True)


def _shortened(detail: str) -> str:
    return " ".join(detail.split())[-_LONGEST_DETAIL:]


def _cause(what: str, detail: str) -> str:
    return f"{what}: {detail}" if detail else f"{what}."


def _with_fix(cause: str, fix: str) -> str:
    return f"{cause.rstrip('.')}. {fix}"


def _status_in(detail: str) -> int | None:
    """Return the HTTP status that the text ends on, or that it opens with before a long body."""
    if statuses := _STATUS.findall(detail[-_LONGEST_DETAIL:]):
        return int(statuses[-1])
    opening = _STATUS.match(detail)
    return int(opening[1]) if opening else None
