"""`POST /chat/USE`: a chat service reports that one of a card's buttons was pressed."""

import asyncio
import logging

from fastapi import APIRouter, BackgroundTasks, Request

from bot.channels.protocol import Buttons, Post, Press, Reply, find_channel
from bot.context.context import Context
from bot.errors import Failure
from bot.features.notifications.handlers import client, post_of
from bot.features.notifications.tickets import read_ticket
from bot.settings.rules_schema import ChannelSettings
from bot.store.queries import find_card
from bot.web.bodies import Rejected, read_body
from bot.web.card_form import submit_card

LARGEST_REQUEST = 1024 * 1024
SECONDS_TO_ANSWER = 2
"""Slack and Feishu show the user an error if a press has no response within three seconds."""

log = logging.getLogger(__name__)


def button_routes(context: Context) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.post("/chat/{use}", response_model=None)
    async def pressed(use: str, request: Request, afterwards: BackgroundTasks) -> Reply:
        # An app has one address for its buttons, however many channels it posts to.
        channels = context.rules.current().channels
        candidates = {name: settings for name, settings in channels.items() if settings.use == use}
        channel = await asyncio.to_thread(find_channel, use) if candidates else None
        if not isinstance(channel, Buttons):
            raise Rejected(404, "No channel in rules.json has buttons of this kind.")
        body = await read_body(request, LARGEST_REQUEST)
        parsed = {
            name: channel.hear(request.headers, body, settings)
            for name, settings in candidates.items()
        }
        verified = {name: candidates[name] for name, result in parsed.items() if result is not None}
        received = next((result for result in parsed.values() if result is not None), None)
        if received is None:
            raise Rejected(401, "The signature is wrong or too old.")
        if not isinstance(received, Press):
            return received
        answering = asyncio.create_task(_answer(context, channel, received, verified))
        if (await asyncio.wait([answering], timeout=SECONDS_TO_ANSWER))[0]:
            return answering.result()
        afterwards.add_task(asyncio.wait_for, answering, None)
        return {}

    return router


async def _answer(
    context: Context, channel: Buttons, press: Press, verified: dict[str, ChannelSettings]
) -> Reply:
    outcome = await _submit_press(context, press, verified)
    try:
        async with client() as http:
            return await channel.show(press, outcome, http)
    except Failure as error:
        # The card is answered all the same, and another press shows the outcome.
        log.warning("The outcome of a button was not shown in %s: %s", ", ".join(verified), error)
        return {}


async def _submit_press(
    context: Context, press: Press, verified: dict[str, ChannelSettings]
) -> Post | str:
    """Answer the card. Return its updated post, or the reason why the press was refused."""
    store = context.store
    found = await asyncio.to_thread(read_ticket, store, "button", press.ticket)
    if found is None or (settings := verified.get(found[1])) is None:
        return "This button no longer works. `autoloop cards` lists what is open."
    if press.user not in settings.answerers:
        return (
            f"You are not among this channel's `answerers` in rules.json. Your id is {press.user}."
        )
    stored, channel = found
    by = f"{press.name} ({press.user})" if press.name else press.user
    form, origin = {"choice": str(press.choice)}, f"a button in {channel}"
    problem = await submit_card(context, stored, form, by=f"{by} in {channel}", origin=origin)
    latest = await asyncio.to_thread(find_card, store, stored.card.number) or stored
    return problem if problem and latest.open else await asyncio.to_thread(post_of, store, latest)
