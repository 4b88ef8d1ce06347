"""What shadow mode reads: which pull requests are open, and a delivery's look at each."""

import asyncio
from dataclasses import replace
from typing import cast

from bot.delivery.observing import described, happenings, read_events, writers_among
from bot.delivery.proving import observe_after_merge
from bot.delivery.readiness import Readiness
from bot.github import shapes
from bot.github.client import GitHub
from bot.github.repo_settings import settings_of
from bot.runtime.service import Service
from bot.shadow.index import SHADOWS, latest_shadows
from kernel.text import Shelf
from pipeline.delivery.observation import Observation
from pipeline.places import Item
from pipeline.settings import BadSettings
from pipeline.shadow import judging
from pipeline.shadow.records import (
    Glance,
    Glimpse,
    Shadow,
    Shadows,
    Survey,
    Surveyed,
    shadow_stream,
)


class Onlooker:
    def __init__(self, service: Service, github: GitHub) -> None:
        self._service, self._github, self._readiness = service, github, Readiness(service)

    async def survey(self, survey: Survey, shelf: Shelf) -> Surveyed:
        api = self._github.repo(survey.repo)
        if (await settings_of(api)).mode != "shadow":
            return Surveyed(api.repo, None)
        pulls = await api.pages("/pulls", shapes.Posting, state="open")
        return Surveyed(api.repo, tuple(pull.number for pull in pulls))

    async def glance(self, glance: Glance, shelf: Shelf) -> Glimpse | None:
        at, number, me = self._service.clock(), glance.item.number, await self._github.login()
        shadow = await asyncio.to_thread(self._known, glance.item)
        if shadow and shadow.delivery.ended:
            return None
        shadow = shadow or judging.begin(glance.item, me, at)
        api, it = self._github.repo(glance.item.repo), shadow.delivery
        repository = await api.describe()
        pull, settings = await asyncio.gather(
            api.get(f"/pulls/{number}", shapes.PullRequest), settings_of(api)
        )
        item = Item(api.repo, number)
        seen = Observation(item, at, None, settings, described(pull, "", shelf), me)
        if isinstance(settings, BadSettings) or settings.mode != "shadow":
            return Glimpse(seen, pull.merged_at)
        wanted = settings.deliver
        if not it.merged and (seen.pull.open or pull.merged_at):
            # Naming the diff for a review means fetching the code.
            reviews = seen.pull.open and (shadow.review_wanted or it.review_asked or it.reviewed)
            asked = wanted if reviews else replace(wanted, review=None)
            before, events = await asyncio.gather(
                self._readiness.observe(api, repository, pull, asked, it), read_events(api, number)
            )
            writers = await writers_among(api, before.opinions, wanted.trusted_apps)
            seen = replace(seen, before=before, events=(*happenings(events, ""),), writers=writers)
        if pull.merged_at:
            after = await observe_after_merge(self._service, api, repository, pull, wanted, it)
            seen = replace(seen, after=after)
        return Glimpse(seen, pull.merged_at)

    def _known(self, item: Item) -> Shadow | None:
        """One that has ended counts only if it was merged: any other may be opened again."""
        store = self._service.store
        own = cast(Shadows, store.state(shadow_stream(item.repo.id)).own)
        past = latest_shadows(store, 1, SHADOWS.c.subject == item.subject)
        return own.by_number.get(item.number) or next((s for s in past if s.delivery.merged), None)
