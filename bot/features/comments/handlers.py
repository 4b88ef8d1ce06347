"""Checks who gave a command, replies to it, and shows questions as comments."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from bot.context.context import Context
from bot.context.feature import StreamLookup, Wiring, handle
from bot.features.comments.messages import HELP, question_comment
from bot.features.comments.webhooks import answerer, questions_before
from bot.features.pull_requests.write_pace import keep_pace
from bot.features.repo_setup.activation import too_early
from bot.github import comments
from bot.github.client import GitHub
from bot.github.defuse import defuse_line
from bot.github.issue_text import may_be_swapped
from bot.github.own_comments import keep_comment
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import settings_of
from bot.store import queries
from bot.store.reporting import StoryLine
from bot.store.store import Store
from bot.timestamps import stamp
from kernel.text import Text, TextBuffer
from pipeline.commands import AskCommand
from pipeline.comments.mentions import addresses_app
from pipeline.comments.process import AskedQuestion, Explain, PostHelp, Vet, Vetted
from pipeline.comments.questions import SayWhoAnswered, ShowQuestion
from pipeline.comments.records import Comment, PostReply, React
from pipeline.delivery.facts import Requested

_LINES_EXPLAINED = 100


def _overtaken(store: Store, comment: Comment) -> bool:
    """Return whether a delivery was requested after the comment was written."""
    for entry in store.history(comment.item.subject, [Requested.tag], last=1):
        if isinstance(entry.fact, Requested):
            return entry.fact.request.follows(comment.id, comment.at)
    return False


class CommentHandlers:
    def __init__(
        self,
        context: Context,
        github: GitHub,
        stream_lookups: Sequence[StreamLookup],
        story_of: Callable[[Store, str], Sequence[StoryLine]],
    ) -> None:
        self._context, self._github, self._store = context, github, context.store
        self._stream_lookups, self._story_of = stream_lookups, story_of

    def wiring(self) -> Wiring:
        return Wiring(
            handlers=handle(Vet, self._vet)
            | handle(React, self._react)
            | handle(PostReply, self._reply)
            | handle(PostHelp, self._help)
            | handle(Explain, self._explain)
            | handle(ShowQuestion, self._show_question)
            | handle(SayWhoAnswered, self._say_who_answered)
        )

    async def _vet(self, vet: Vet, texts: TextBuffer) -> Vetted | None:
        comment = vet.posted.comment
        api = self._github.repo(comment.item.repo)
        if vet.posted.mention:
            if not await self._is_question(api, comment, vet.posted.mention):
                return None
            vet = Vet(replace(vet.posted, commands=(AskCommand(vet.posted.mention),)))
        writer, settings = await asyncio.gather(api.can_write(comment.by), settings_of(api))
        if settings.mode == "on" and await too_early(self._context, api, comment.at):
            return None

        def look_up() -> tuple[tuple[AskedQuestion, ...], tuple[str, ...], bool]:
            busy = (lookup(comment.item) for lookup in self._stream_lookups)
            asked = questions_before(self._store, comment)
            return asked, tuple(filter(None, busy)), _overtaken(self._store, comment)

        text = vet.posted.issue if writer and not comment.on_pull_request else None
        swapped = await may_be_swapped(api, comment.item.number, text, comment.at)
        asked, busy, overtaken = await asyncio.to_thread(look_up)
        posted = vet.posted
        if posted.may_be_edited:
            posted = replace(posted, edited=await comments.was_edited(api, comment))
        return Vetted(
            posted=posted,
            writer=writer,
            settings=settings,
            questions=asked,
            busy=busy,
            swapped=swapped,
            overtaken=overtaken,
        )

    async def _is_question(self, api: RepoApi, comment: Comment, mention: Text) -> bool:
        """Return whether a writer addresses the App. Anybody else's mention gets no reply."""
        words = await asyncio.to_thread(self._store.text, mention)
        return addresses_app(words, await self._github.login()) and await api.can_write(comment.by)

    async def _react(self, react: React, texts: TextBuffer) -> None:
        await comments.give_thumbs_up(self._github.repo(react.comment.item.repo), react.comment)

    async def _reply(self, reply: PostReply, texts: TextBuffer) -> None:
        await self._post(reply.comment, reply.key, f"@{reply.comment.by} {reply.text}")

    async def _help(self, help: PostHelp, texts: TextBuffer) -> None:
        await self._post(help.comment, help.key, HELP)

    async def _say_who_answered(self, late: SayWhoAnswered, texts: TextBuffer) -> None:
        who = answerer(await asyncio.to_thread(queries.find_card, self._store, late.card))
        how = f"was answered by {who}" if who else "is no longer open"
        await self._post(late.comment, late.key, f"@{late.comment.by} Q{late.card} {how}.")

    async def _explain(self, explain: Explain, texts: TextBuffer) -> None:
        story = await asyncio.to_thread(self._story_of, self._store, explain.comment.item.subject)
        latest = story[-_LINES_EXPLAINED:]
        lines = (f"- `{stamp(line.at)}` {defuse_line(line.text, 500)}" for line in latest)
        places = await asyncio.to_thread(self._places_in_line, explain.comment.item.subject)
        await self._post(explain.comment, explain.key, "\n\n".join([*places, "\n".join(lines)]))

    def _places_in_line(self, subject: str) -> list[str]:
        """Return the sentence about a pull request's place in line, if it has one."""
        standings = (each(self._store, subject) for each in self._store.logic.reporting.standings)
        return [str(each["place_in_words"]) for each in standings if "place_in_words" in each]

    async def _show_question(self, show: ShowQuestion, texts: TextBuffer) -> None:
        api = self._github.repo(show.item.repo)
        if (await settings_of(api)).mode != "on":
            return
        if show.sweep:
            await keep_pace(self._context, show.item.repo, 1)
        body = await asyncio.to_thread(question_comment, show.card, show.closing, self._store.text)
        await keep_comment(api, show.item.number, show.key, body)

    async def _post(self, comment: Comment, marker: str, body: str) -> None:
        await keep_comment(self._github.repo(comment.item.repo), comment.item.number, marker, body)
