"""`POST /webhooks/github`. It answers 202 only once the webhook's inputs are on disk."""

import hmac
import logging
import re
from collections.abc import Container, Sequence
from urllib.parse import parse_qs

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from bot.context.context import Context
from bot.features.rules.routing import fits
from bot.github.webhooks import BadHook, Hook, Listener, messages_for, parse_hook
from bot.runtime import counters
from bot.store.database import Unavailable
from bot.web.bodies import Rejected, read_body, refusal
from pipeline.rules.github_events import SOURCE

LARGEST_BODY = 25 * 1024 * 1024
"""GitHub sends no larger payload."""

# Inside a JSON string the quotes would be escaped, so nobody's text can stand in for the commit.
_HEAD_SHA = re.compile(rb'"head_sha": ?"([0-9a-f]{40})"')
_MISSION_BRANCH = b'"autoloop/issue-'
_CHECK_TYPES = [
    f"check_run.{action}" for action in ("created", "completed", "rerequested", "requested_action")
]

log = logging.getLogger(__name__)


def with_webhook_route(
    rest: ASGIApp,
    context: Context,
    listeners: Sequence[Listener],
    named_commits: Container[str] | None = None,
) -> ASGIApp:
    """Serve webhooks in front of `rest`, as FastAPI's middleware and routing would slow them.

    A check on a commit that is not among `named_commits` is answered without being parsed.
    """
    secret = (context.operator.webhook_secret or "").encode()

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != "/webhooks/github":
            await rest(scope, receive, send)
            return
        response = Response(status_code=500)
        try:
            request = Request(scope, receive)
            body = await _signed_body(request, secret)
            event = request.headers.get("x-github-event")
            if event != "check_run" or _may_matter(body, context, named_commits):
                await _submit(context, listeners, _parse(request, body))
            response.status_code = 202
        except (Rejected, Unavailable) as error:
            response = refusal(error)
        finally:
            counters.WEBHOOKS.labels(response.status_code).inc()
        await response(scope, receive, send)

    return app


async def _signed_body(request: Request, secret: bytes) -> bytes:
    headers = request.headers
    if request.method != "POST":
        raise Rejected(405, "GitHub sends its webhooks here, by POST.")
    if not secret:
        raise Rejected(401, "AUTOLOOP_WEBHOOK_SECRET is not set, so no webhook is accepted.")
    if not (signature := headers.get("x-hub-signature-256")):
        raise Rejected(401, "The header X-Hub-Signature-256 is missing.")
    body = await read_body(request, LARGEST_BODY)
    expected = f"sha256={hmac.digest(secret, body, 'sha256').hex()}"
    if not hmac.compare_digest(signature.encode(), expected.encode()):
        raise Rejected(401, "The signature is wrong. Compare the secret with the App's.")
    if body.startswith(b"payload="):
        body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
    return body


def _may_matter(body: bytes, context: Context, named_commits: Container[str] | None) -> bool:
    """Say whether a stream, a mission or a rule may care about this `check_run` webhook."""
    found = _HEAD_SHA.search(body)
    if named_commits is None or found is None or found[1].decode() in named_commits:
        return True
    rules = (rule.when for rule in context.rules.current().rules if rule.when.source == SOURCE)
    is_for_a_rule = any(fits(type, when.types) for when in rules for type in _CHECK_TYPES)
    return is_for_a_rule or _MISSION_BRANCH in body


def _parse(request: Request, body: bytes) -> Hook:
    headers = request.headers
    try:
        return parse_hook(headers.get("x-github-event"), headers.get("x-github-delivery"), body)
    except BadHook as error:
        raise Rejected(400, str(error)) from None


async def _submit(context: Context, listeners: Sequence[Listener], hook: Hook) -> None:
    texts = context.text_buffer()
    messages = await messages_for(hook, listeners, texts)
    try:
        await context.submit(messages, f"GitHub's webhook {hook.type}", texts)
    except Unavailable as error:
        log.error("A webhook was refused. %s", error)
        raise
