"""`POST /webhooks/github`: 202 only once all that the webhook causes is on disk."""

import hmac
import logging
from collections.abc import Awaitable, Callable
from urllib.parse import parse_qs

from fastapi import Request, Response

from bot.github.hooks import BadHook, parse_hook
from bot.runtime import counters
from bot.runtime.service import Service
from bot.store.database import Unavailable
from bot.web.bodies import Rejected, read_body

LARGEST_BODY = 25 * 1024 * 1024
"""GitHub sends none that is larger."""

log = logging.getLogger(__name__)


def webhook_route(service: Service) -> Callable[[Request], Awaitable[Response]]:
    secret = (service.operator.webhook_secret or "").encode()

    async def receive(request: Request) -> Response:
        headers = request.headers
        if not secret:
            raise Rejected(401, "AUTOLOOP_WEBHOOK_SECRET is not set, so no webhook is accepted.")
        if not (signature := headers.get("x-hub-signature-256")):
            raise Rejected(401, "The header X-Hub-Signature-256 is missing.")
        body = await read_body(request, LARGEST_BODY)
        right = f"sha256={hmac.digest(secret, body, 'sha256').hex()}"
        if not hmac.compare_digest(signature.encode(), right.encode()):
            raise Rejected(401, "The signature is wrong. Compare the secret with the App's.")
        if body.startswith(b"payload="):
            body = parse_qs(body.decode(errors="replace")).get("payload", [""])[0].encode()
        try:
            hook = parse_hook(headers.get("x-github-event"), headers.get("x-github-delivery"), body)
        except BadHook as error:
            raise Rejected(400, str(error)) from None
        shelf = service.shelf()
        messages = [each for listen in service.listeners for each in listen(hook, shelf)]
        try:
            await service.submit(messages, f"GitHub's webhook {hook.type}", shelf)
        except Unavailable as error:
            log.error("A webhook was refused. %s", error)
            raise
        return Response(status_code=202)

    async def counted(request: Request) -> Response:
        status = 503
        try:
            response = await receive(request)
            status = response.status_code
            return response
        except Rejected as rejected:
            status = rejected.status
            raise
        finally:
            counters.WEBHOOKS.labels(status).inc()

    return counted
