"""Trials that need the running service: its webhooks, and a whole delivery."""

import asyncio
from collections.abc import Callable

from bot.admin.drill.outcomes import Differed, NotTried, eventually, expect
from bot.admin.drill.scratch import Scratch
from bot.features.delivery.views import find_delivery
from bot.github import models
from bot.github.repo_settings import settings_of
from bot.store.store import Store
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import STEPS_BEFORE_MERGE
from pipeline.places import Item
from pipeline.settings import BadSettings

_CLOCKS_MAY_DIFFER = 5


class _Attempt(models.ApiModel):
    event: str
    status_code: int
    delivered_at: models.Moment
    repository_id: int | None = None


async def webhooks(scratch: Scratch) -> None:
    """Webhooks for pushes and pull requests reach the service."""
    github, since = scratch.api.github, scratch.began - _CLOCKS_MAY_DIFFER
    if not github.operator.webhook_secret:
        raise NotTried("This installation has no webhook secret.")
    await scratch.open("webhooks")

    async def find_attempts() -> list[_Attempt] | None:
        attempts = [
            attempt
            for attempt in await github.app.pages("/app/hook/deliveries", _Attempt, most=300)
            if attempt.repository_id == scratch.repository.id and attempt.delivered_at >= since
        ]
        events = {attempt.event for attempt in attempts}
        return attempts if events >= {"push", "pull_request"} else None

    attempts = await eventually(find_attempts, Differed("GitHub's log does not show them."))
    # Only autoloop answers 202. Another server at the address would answer 200 or an error.
    failed = [attempt.status_code for attempt in attempts if attempt.status_code != 202]
    codes = ", ".join(map(str, sorted(set(failed))))
    expect(not failed, f"{len(failed)} of {len(attempts)} got {codes}. Is `autoloop up` running?")


async def delivery(
    store: Store, tell: Callable[[str], None], seconds: float, scratch: Scratch
) -> None:
    """A pull request that a person labels is delivered."""
    settings = await settings_of(scratch.api)
    if isinstance(settings, BadSettings):
        raise NotTried(f"The repository's settings can't be used. {settings.problem}")
    if not seconds:
        raise NotTried("`--timeout` is 0.")
    pull, label = await scratch.open("delivery"), settings.deliver.label
    tell(f"Now add the label `{label}` to {pull.html_url}")

    async def is_labelled() -> bool:
        latest = await scratch.read(pull)
        return latest.has_label(label) or await find() is not None

    async def find() -> Delivery | None:
        subject = Item(scratch.api.repo, pull.number).subject
        return await asyncio.to_thread(find_delivery, store, subject)

    async def find_settled() -> Delivery | None:
        found = await find()
        return found if found and found.status != "waiting" else None

    await eventually(is_labelled, NotTried("Nobody added the label in time."), seconds)
    await eventually(find, Differed("The service did not notice the label."), seconds)
    settled = await eventually(find_settled, Differed("It was still waiting."), seconds)
    headline = f"{settled.heading}. {settled.reason}"
    if settled.status == "blocked" and settled.steps.current[0] in STEPS_BEFORE_MERGE:
        raise NotTried(headline)  # The repository's review or CI stopped it, as they may.
    expect(settled.status == "delivered", headline)
    expect((await scratch.read(pull)).merged_at, "GitHub does not show it as merged.")
