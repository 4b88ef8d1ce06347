"""`POST /webhooks/github`. It answers 202 only once the webhook's inputs are on disk."""

import hmac
import logging
from collections.abc import Sequence
from urllib.parse import parse_qs

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from bot.context.context import Context
from bot.github.webhooks import BadHook, Hook, Listener, messages_for, parse_hook
from bot.runtime import counters
from bot.store.database import Unavailable
from bot.web.bodies import Rejected, read_body, refusal

LARGEST_BODY = 25 * 1024 * 1024
"""GitHub sends no larger payload."""

log = logging.getLogger(__name__)


def with_webhook_route(rest: ASGIApp, context: Context, listeners: Sequence[Listener]) -> ASGIApp:
    """Serve webhooks in front of `rest`, as FastAPI's middleware and routing would slow them."""
    secret = (context.operator.webhook_secret or "").encode()

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != "/webhooks/github":
            await rest(scope, receive, send)
            return
        response = Response(status_code=500)
        try:
            await _submit(context, listeners, await _signed_hook(Request(scope, receive), secret))
            response.status_code = 202
        except (Rejected, Unavailable) as error:
            response = refusal(error)
        finally:
            counters.WEBHOOKS.labels(response.status_code).inc()
        await response(scope, receive, send)

    return app


async def _signed_hook(request: Request, secret: bytes) -> Hook:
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
