"""The handlers of shadow mode's two effects: list the open pull requests, and observe one."""

import asyncio
from typing import cast

from bot.context.context import Context
from bot.features.delivery.observer import observe_pull, pull_readers
from bot.features.shadow.projection import SHADOWS, latest_shadows
from bot.github import models
from bot.github.client import GitHub
from bot.github.repo_settings import settings_of
from kernel.text import TextBuffer
from pipeline.delivery.observation import PullObservation
from pipeline.delivery.observer import observe_shadow
from pipeline.places import Item
from pipeline.shadow import verdicts
from pipeline.shadow.records import (
    ListOpenPulls,
    ObserveShadow,
    OpenPullsListed,
    Shadow,
    ShadowObservation,
    Shadows,
    shadow_stream,
)


class ShadowHandlers:
    def __init__(self, context: Context, github: GitHub) -> None:
        self._context = context
        self._github = github
        self._new_reader = pull_readers(context)

    async def list_open_pulls(self, effect: ListOpenPulls, texts: TextBuffer) -> OpenPullsListed:
        api = self._github.repo(effect.repo)
        if (await settings_of(api)).mode != "shadow":
            return OpenPullsListed(api.repo, None)
        pulls = await api.pages("/pulls", models.Posting, state="open")
        return OpenPullsListed(api.repo, tuple(pull.number for pull in pulls))

    async def observe(self, effect: ObserveShadow, texts: TextBuffer) -> ShadowObservation | None:
        at, number = self._context.clock(), effect.item.number
        me = await self._github.login()
        shadow = await asyncio.to_thread(self._known, effect.item)
        if shadow and shadow.delivery.ended:
            return None
        shadow = shadow or verdicts.begin(effect.item, me, at)
        api = self._github.repo(effect.item.repo)
        repository = await api.describe()
        pull, settings = await asyncio.gather(
            api.get(f"/pulls/{number}", models.PullRequest), settings_of(api)
        )
        observation = PullObservation(
            item=Item(api.repo, number),
            at=at,
            request=None,
            settings=settings,
            pull=observe_pull(pull, "", texts),
            me=me,
        )
        reader = self._new_reader(api=api, repository=repository, pull=pull, texts=texts)
        observation = await observe_shadow(
            reader, observation, shadow.delivery, shadow.review_wanted
        )
        return ShadowObservation(observation, pull.merged_at)

    def _known(self, item: Item) -> Shadow | None:
        """Return what shadow mode knows of the pull request. This queries the database.

        An ended record counts only if it was merged, since any other may be opened again.
        """
        store = self._context.store
        state = cast(Shadows, store.state(shadow_stream(item.repo.id)).own)
        past = latest_shadows(store, 1, SHADOWS.c.subject == item.subject)
        return state.by_number.get(item.number) or next(
            (shadow for shadow in past if shadow.delivery.merged), None
        )
