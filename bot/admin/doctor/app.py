"""Checks of the App on GitHub: clock, key, permissions, events, installations, webhook, sign-in."""

import time
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from email.utils import parsedate_to_datetime

import httpx

from bot.admin.doctor.findings import Diagnosis, examine
from bot.admin.init.manifest import app_yml, callback_url, web_url, webhook_url
from bot.errors import Failure
from bot.github import sign_in
from bot.github.client import GitHub
from bot.github.installations import Account, Installation
from bot.github.models import ApiModel
from bot.settings.operator import OperatorSettings

_CLOCKS_MAY_DIFFER = 5
"""Seconds. GitHub's times are compared with ours to tell which question a comment answers."""
_CLOCKS_TOO_FAR_APART = 50
"""Seconds. At a difference of about a minute, GitHub refuses the tokens that we sign."""
_LEVELS = ("read", "write", "admin")
_WEBHOOKS_READ = 100
# An App that an earlier release registered may only read these, and mostly works.
_WITHOUT_WRITE = {
    "actions": "Without it, `deliver.rerun` and `/autoloop retry` can't re-run failed jobs.",
    "merge_queues": "Where a branch has a merge queue, GitHub may refuse to let it enter or leave.",
}
_LINE_COMMENTS = "pull_request_review_comment"
_WITHOUT_WORKFLOWS = "Without `workflows: write`, it can't merge changes to .github/workflows."
_WHY_WEBHOOKS_FAIL = {
    401: "Make AUTOLOOP_WEBHOOK_SECRET and the App's webhook secret the same.",
    404: "The App's webhook address must end in /webhooks/github.",
    503: "The service couldn't store them: see its log.",
}


class _App(ApiModel):
    slug: str
    html_url: str
    owner: Account = Account()
    permissions: dict[str, str]
    events: tuple[str, ...] = ()
    client_id: str | None = None


class _Hook(ApiModel):
    url: str = ""


class _Attempt(ApiModel):
    guid: str
    status_code: int


async def clock(operator: OperatorSettings) -> AsyncIterator[Diagnosis]:
    """Compare our clock with GitHub's.

    The request is not authenticated, since GitHub refuses a token that a wrong clock has dated.
    """
    try:
        async with httpx.AsyncClient(timeout=20) as http:
            answer = await http.get(f"{operator.github_api_url}/app")
        github_time = parsedate_to_datetime(answer.headers["date"]).timestamp()
    except (httpx.HTTPError, KeyError, ValueError) as error:
        fix = "Check the network and AUTOLOOP_GITHUB_API_URL."
        raise Failure(
            f"{operator.github_api_url} doesn't tell the time ({error!r}). {fix}"
        ) from None
    ahead = time.time() - github_time
    if abs(ahead) <= _CLOCKS_MAY_DIFFER:
        yield Diagnosis("clock", "ok", "It agrees with GitHub's.")
    else:
        side = "ahead of" if ahead > 0 else "behind"
        text = f"It is {abs(ahead):.0f} seconds {side} GitHub's. Turn on time synchronisation."
        yield Diagnosis(
            "clock", "failed" if abs(ahead) > _CLOCKS_TOO_FAR_APART else "warning", text
        )


async def registration(github: GitHub) -> AsyncIterator[Diagnosis]:
    """Check the App's key, permissions and installations, and then its webhook and sign-in."""
    app = await github.app.get("/app", _App)
    yield Diagnosis("key", "ok", f"GitHub accepts it for the App {app.slug}.")
    owner = f"/organizations/{app.owner.login}" if app.owner.type == "Organization" else ""
    page = f"{web_url(github.operator)}{owner}/settings/apps/{app.slug}"

    if lacking := _lacking(app.permissions):
        text = f"The App lacks {lacking}. Add that at {page}/permissions"
        yield Diagnosis("permissions", "failed", text)
    elif read_only := _read_only(app.permissions):
        for name in read_only:
            text = f"The App lacks `{name}: write`. {_WITHOUT_WRITE[name]}"
            fix = f"Add that at {page}/permissions and then accept it on each installation."
            yield Diagnosis("permissions", "warning", f"{text} {fix}")
    else:
        workflows = "" if "workflows" in app.permissions else f" {_WITHOUT_WORKFLOWS}"
        yield Diagnosis("permissions", "ok", f"All that app.yml names.{workflows}")

    installations = await github.app.pages("/app/installations", Installation)
    if not installations:
        text = f"The App is installed nowhere. Install it: {app.html_url}/installations/new"
        yield Diagnosis("installed", "failed", text)
    for installation in installations:
        on = f"On {installation.account.login}"
        unaccepted = None if lacking else _lacking(installation.permissions)
        if installation.suspended_at:
            yield Diagnosis(
                "installed", "failed", f"{on}, but suspended. See {installation.html_url}"
            )
        elif unaccepted:
            text = f"{on}, which has yet to accept {unaccepted} at {installation.html_url}"
            yield Diagnosis("installed", "failed", text)
        elif offered := {*_read_only(installation.permissions)} - {*_read_only(app.permissions)}:
            for name in sorted(offered):
                text = f"{on}, which has yet to accept `{name}: write` at {installation.html_url}"
                yield Diagnosis("installed", "warning", f"{text} {_WITHOUT_WRITE[name]}")
        else:
            yield Diagnosis("installed", "ok", f"{on}.")

    async for finding in _check_webhook(github, app, page):
        yield finding
    for finding in await examine("sign-in", _check_sign_in(github.operator, app, page)):
        yield finding


async def _check_sign_in(
    operator: OperatorSettings, app: _App, page: str
) -> AsyncIterator[Diagnosis]:
    """Check the client's id and secret. GitHub's API doesn't tell an App's callback URLs."""
    callback = callback_url(operator)
    if not operator.signs_in_with_github:
        text = (
            "Only keys open the dashboard. To let people sign in with GitHub, add the callback "
            f"URL {callback} and generate a client secret at {page} and then set "
            f"AUTOLOOP_CLIENT_ID={app.client_id or 'ID'} and AUTOLOOP_CLIENT_SECRET."
        )
        is_wanted = operator.public_url or operator.client_id or operator.client_secret
        yield Diagnosis("sign-in", "warning" if is_wanted else "ok", text)
        return
    if app.client_id not in (None, operator.client_id):
        text = f"AUTOLOOP_CLIENT_ID is not this App's. Set it to {app.client_id}."
        yield Diagnosis("sign-in", "failed", text)
        return
    try:
        # A wrong secret and a wrong code get different errors, so a made-up code tests the secret.
        await sign_in.redeem(operator, callback, "made-up", "made-up")
    except sign_in.CodeRefused as refusal:
        if refusal.error == "bad_verification_code":
            text = f"GitHub accepts the client secret. The App's callback URL must be {callback}"
            yield Diagnosis("sign-in", "ok", text)
        else:
            fix = f"Compare AUTOLOOP_CLIENT_SECRET and the callback URL {callback} with {page}"
            yield Diagnosis("sign-in", "failed", f"{refusal} {fix}")


def _read_only(granted: Mapping[str, str]) -> list[str]:
    return [name for name in _WITHOUT_WRITE if granted.get(name) == "read"]


def _lacking(granted: Mapping[str, str]) -> str:
    """List the required permissions that are not granted, as text for a message."""
    enough_for_most = dict.fromkeys(_WITHOUT_WRITE, "read")
    required: dict[str, str] = app_yml()["default_permissions"] | enough_for_most
    return ", ".join(
        f"`{name}: {level}`"
        for name, level in required.items()
        if granted.get(name) not in _LEVELS[_LEVELS.index(level) :]
    )


async def _check_webhook(github: GitHub, app: _App, page: str) -> AsyncIterator[Diagnosis]:
    """Check that events reach autoloop, by webhook or by polling."""
    operator = github.operator
    hook = await github.app.find("/app/hook/config", _Hook)
    if not (hook and hook.url):
        if operator.poll_seconds:
            text = f"None. autoloop polls every {operator.poll_seconds:g} seconds."
            yield Diagnosis("webhook", "ok", text)
        else:
            text = f"None, and polling is off. Set AUTOLOOP_POLL_SECONDS=30, or add one at {page}"
            yield Diagnosis("webhook", "failed", text)
        return
    unsubscribed = [event for event in app_yml()["default_events"] if event not in app.events]
    if unsubscribed == [_LINE_COMMENTS]:
        text = f"The App doesn't hear {_LINE_COMMENTS}, so a command on a line is noticed late."
        yield Diagnosis("events", "warning", f"{text} Subscribe at {page}/permissions")
    elif unsubscribed:
        text = f"The App doesn't hear {', '.join(unsubscribed)}. Subscribe at {page}/permissions"
        yield Diagnosis("events", "failed", text)
    else:
        yield Diagnosis("events", "ok", "All that app.yml names.")
    if not operator.webhook_secret:
        text = f"Each is refused. Set AUTOLOOP_WEBHOOK_SECRET, and the same secret at {page}"
        yield Diagnosis("webhook", "failed", text)
        return
    if (expected_url := webhook_url(operator)) and expected_url != hook.url:
        yield Diagnosis(
            "webhook", "warning", f"It goes to {hook.url}. Make it {expected_url} at {page}"
        )
    yield _judge_recent_webhooks(
        await github.app.pages("/app/hook/deliveries", _Attempt, most=_WEBHOOKS_READ)
    )


def _judge_recent_webhooks(attempts: list[_Attempt]) -> Diagnosis:
    """Judge the recent webhooks, which are given newest first.

    A webhook that arrived when it was sent again doesn't count as a failure.
    """
    arrived = {attempt.guid for attempt in attempts if 200 <= attempt.status_code < 300}
    lost = {
        attempt.guid: attempt.status_code
        for attempt in reversed(attempts)
        if attempt.guid not in arrived
    }
    if not lost:
        text = f"The last {len(arrived)} arrived." if arrived else "None has been sent lately."
        return Diagnosis("webhook", "ok", text)
    [(status, _)] = Counter(lost.values()).most_common(1)
    text = f"{len(lost)} of the last {len(lost) + len(arrived)} failed, mostly with {status}."
    if attempts[0].guid in arrived:
        return Diagnosis("webhook", "warning", f"{text} The latest arrived.")
    fix = "Is `autoloop up` running, and can GitHub reach it?"
    return Diagnosis("webhook", "failed", f"{text} {_WHY_WEBHOOKS_FAIL.get(status, fix)}")
