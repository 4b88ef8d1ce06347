"""Does the effects that choose a card's channels and send the card to each of them."""

import asyncio
from dataclasses import replace

import httpx

from bot.approval_text import reader_for
from bot.channels.http import SlowDown
from bot.channels.plain import inert
from bot.channels.protocol import Buttons, Post, find_channel
from bot.context.context import Context
from bot.errors import Failure
from bot.features.notifications.tickets import issue_ticket
from bot.features.rules.routing import find_rule
from bot.features.runs.views import outcome_of
from bot.github.links import item_link
from bot.github.own_comments import find_comment
from bot.runtime.effects import Postponed
from bot.settings.rules_schema import ChannelSettings
from bot.store.queries import StoredCard, find_card
from bot.store.store import Store
from kernel.records import Time
from kernel.state import Question
from kernel.text import TextBuffer
from pipeline.comments.questions import ShowQuestion
from pipeline.notifications import Accepted, ChannelsChosen, ChooseChannels, PostCard
from pipeline.places import Item
from pipeline.rules.threads import RuleTopic

SHOWN_WHOLE = 3000
"""The channels that have buttons show a text of up to this many bytes without cutting it."""
SECONDS_TO_SEND = 30
SECONDS_FOR_THE_COMMENT = 15


def client() -> httpx.AsyncClient:
    return httpx.AsyncClient(timeout=10, headers={"User-Agent": "autoloop"})


def post_of(store: Store, stored: StoredCard) -> Post:
    """Return a stored card in the form that channels show, with its texts read from the store."""
    card, content = stored.card, stored.card.content
    read = reader_for(content, store.text)
    post = Post(
        card=card.number,
        subject=card.topic.title,
        title=read(content.title),
        text=read(content.text),
    )
    if isinstance(content, Question):
        post = replace(
            post,
            question=True,
            options=tuple(map(read, content.options)),
            recommend=content.recommend,
            approval=content.approval,
        )
    return replace(post, outcome=outcome_of(store, stored))


class NotificationHandlers:
    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self._limited_until: dict[str, Time] = {}

    async def choose(self, choose: ChooseChannels, texts: TextBuffer) -> ChannelsChosen | None:
        """Choose the channels of the card's rule, or else the default channels."""
        rules, topic = self._context.rules.current(), choose.card.topic
        rule = find_rule(rules, topic.rule) if isinstance(topic, RuleTopic) else None
        names = rule.channels if rule and rule.channels is not None else rules.default_channels
        usable = tuple(name for name in dict.fromkeys(names) if rules.channels[name].use)
        return ChannelsChosen(choose.card, usable) if usable else None

    async def send(self, order: PostCard, texts: TextBuffer) -> Accepted | None:
        """Send a card to a channel, unless the card was closed or the channel removed meanwhile."""
        if (until := self._limited_until.get(order.channel, 0)) > self._context.clock():
            raise Postponed(until)
        settings = self._context.rules.current().channels.get(order.channel)
        stored = await asyncio.to_thread(find_card, self._store, order.card.number)
        channel = await asyncio.to_thread(find_channel, settings.use) if settings else None
        if not (settings and channel and stored) or stored.closing:
            return None
        post = await asyncio.to_thread(post_of, self._store, stored)
        post = replace(post, link=await self._link(stored, order.channel, settings))
        can_receive_presses = isinstance(channel, Buttons) and self._context.operator.public_url
        # Nobody may approve in chat what chat can show only a part of.
        too_long_to_approve = post.approval and len(inert(post.text).encode()) > SHOWN_WHOLE
        if can_receive_presses and settings.answerers and not too_long_to_approve:
            ticket = asyncio.to_thread(issue_ticket, self._store, "button", stored, order.channel)
            post = replace(post, ticket=await ticket)
        try:
            async with asyncio.timeout(SECONDS_TO_SEND), client() as http:
                await channel.send(post, settings, http)
        except TimeoutError:
            raise Failure(f"It was not sent within {SECONDS_TO_SEND} seconds.") from None
        except SlowDown as limit:
            until = self._limited_until[order.channel] = self._context.clock() + limit.seconds
            raise Postponed(until) from None
        return Accepted(order.card, order.channel)

    async def _link(self, stored: StoredCard, name: str, settings: ChannelSettings) -> str | None:
        """Return the address of the card's answer page, or else of its place on GitHub."""
        operator, card = self._context.operator, stored.card
        if operator.public_url and settings.links is not False:
            ticket = await asyncio.to_thread(issue_ticket, self._store, "link", stored, name)
            return f"{operator.public_url}/c/{ticket}"
        if not isinstance(card.topic, Item):
            return None
        comment = isinstance(card.content, Question) and await self._comment(stored, card.topic)
        return comment or item_link(operator, card.topic.title)

    async def _comment(self, stored: StoredCard, item: Item) -> str | None:
        """Return the address of the GitHub comment that asks the question.

        Another effect posts that comment at the same time. If it isn't there yet, sending is
        postponed, but only for the first `SECONDS_FOR_THE_COMMENT` after the card was opened.
        """
        github, now = self._context.github, self._context.clock()
        if github is None:
            return None
        marker = ShowQuestion(item, stored.card).key
        try:
            async with asyncio.timeout(SECONDS_FOR_THE_COMMENT):
                found = await find_comment(github.repo(item.repo), item.number, marker)
        except (Failure, Postponed, TimeoutError):
            return None
        if found is None and now < stored.opened_at + SECONDS_FOR_THE_COMMENT:
            raise Postponed(now + 1)
        return found.html_url if found else None
