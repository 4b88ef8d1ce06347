"""`POST /v1/in/SOURCE`: another service's webhook, proven by its own signature."""

import asyncio
import re
from functools import cache

from starlette.requests import Request

from bot.hub import intake
from bot.runtime.service import Service
from bot.sources.fitting import fit
from bot.sources.protocol import Adapter, Webhook, find_adapter
from bot.web.bodies import Rejected, read_body
from bot.web.v1.sending import receipt
from kernel.fields import Fields, Invalid
from kernel.text import Shelf
from kernel.turn import Message

LARGEST_BODY = 10 * 1024 * 1024

_adapter = cache(find_adapter)


async def receive(service: Service, request: Request) -> object:
    source: str = request.path_params["source"]
    settings = service.rules.current().sources.get(source)
    if settings is None or (adapter := _adapter(settings.adapter)) is None:
        raise Rejected(404, "rules.json has no source of this name with a known `adapter`.")
    variable = "AUTOLOOP_SECRET_" + re.sub(r"\W", "_", source.upper())
    environ = service.operator.environ
    secret = environ.get(variable, "").strip() or environ.get(f"AGENT_{variable}", "").strip()
    if not secret:
        raise Rejected(401, f"{variable} is not set, so no webhook is accepted.")
    webhook, shelf = (
        Webhook(request.headers, await read_body(request, LARGEST_BODY)),
        service.shelf(),
    )
    if not _is_genuine(adapter, webhook, secret):
        raise Rejected(401, f"The signature or token is wrong. Compare it with {variable}.")
    messages = await asyncio.to_thread(_messages, service, source, adapter, webhook, shelf)
    outcomes = await service.submit(messages, f"the webhook of {source}", shelf)
    return {"events": [await receipt(service, outcome) for outcome in outcomes]}


def _is_genuine(adapter: Adapter, webhook: Webhook, secret: str) -> bool:
    try:
        return adapter.is_genuine(webhook, secret) is True
    except (ValueError, LookupError, TypeError):  # a header that is missing or malformed
        return False


def _messages(
    service: Service, source: str, adapter: Adapter, webhook: Webhook, shelf: Shelf
) -> list[Message]:
    try:
        found = [fit(event, service.scrub) for event in adapter.events(webhook)]
    except KeyError as error:
        raise Invalid(f"the webhook lacks {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Invalid(f"the webhook is not in its adapter's format ({error!r:.200})") from None
    rules = service.rules.current()
    return [intake.event_message(rules, source, Fields(event), shelf) for event in found]
