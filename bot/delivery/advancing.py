"""Merging, enqueueing and updating. Each is asked for once, and a new look reads back."""

import asyncio

from bot.delivery.observing import read_events
from bot.delivery.readiness import pause_over
from bot.delivery.showing import keep_check
from bot.errors import Failure
from bot.github import shapes
from bot.github.client import GitHub
from bot.github.errors import Denied, Refused, TooLate
from bot.github.reading import parse
from bot.github.repo_api import RepoApi
from bot.reports.views import iso
from bot.runtime.performing import Expected, Postponed
from bot.runtime.service import Service
from kernel.text import Shelf
from pipeline.commands import Stop, parse_commands
from pipeline.delivery.effects import FRESH_FOR, Advance, Advanced, Dequeue
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import code
from pipeline.places import Steer

_DEQUEUE = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"
_WAITS_FOR_THE_QUEUE = (0, 0.5, 1, 2, 4)
_WORKFLOWS = (
    "It carries a change to `.github/workflows/`, and the App lacks the `workflows` permission. "
    "A person can do it by hand, and delivery carries on from there."
)


class _Details(shapes.Shape):
    message: str = ""
    uuid: str = ""


class _Handover(shapes.Shape):
    status: str
    details: _Details = _Details()


class Advancer:
    def __init__(self, service: Service, github: GitHub) -> None:
        self._service, self._github, self._started = service, github, service.clock()

    async def advance(self, effect: Advance, shelf: Shelf) -> Advanced | Steer:
        number, api = effect.item.number, self._github.repo(effect.item.repo)
        paused = await asyncio.to_thread(pause_over, self._service.store, api.repo.name)
        # While the service was down, the webhook about a removed label may have been lost.
        if paused or effect.seen_at < self._started:
            return Advanced(number, counted=False)
        try:
            if by := await _stopped_by(api, effect.delivery, shelf):
                return Steer(number, "stop", by)
            return Advanced(number, await self._ask(api, effect))
        except (Postponed, Expected):
            return Advanced(number, counted=False)  # The next look meets the same.
        except TooLate:
            return Advanced(
                number, f"A look at GitHub takes more than {FRESH_FOR} s.", passing=True
            )
        except Refused as refusal:
            if "`workflows` permission" in refusal.message:
                return Advanced(number, _WORKFLOWS, final=True)
            said = code(self._service.scrub(refusal.message), 300)
            said = f"GitHub answered {refusal.status}: {said}."
            return Advanced(number, said, passing=refusal.status >= 500)
        except Failure as error:
            return Advanced(number, f"{code(self._service.scrub(str(error)), 300)}.", passing=True)

    async def _ask(self, api: RepoApi, effect: Advance) -> str | None:
        path, deadline = f"/pulls/{effect.item.number}", effect.seen_at + FRESH_FOR
        if effect.action == "update":
            body = {"expected_head_sha": effect.head}
            await api.write("PUT", f"{path}/update-branch", body, deadline)
            return None
        await keep_check(api, effect.head, "success", effect.delivery, deadline)
        if effect.action == "merge":
            body = {"sha": effect.head, "merge_method": effect.method}
            try:
                await api.write("PUT", f"{path}/merge", body, deadline)
                return None
            except Refused as refusal:
                # REST doesn't show a queue that classic branch protection demands.
                if refusal.status != 405 or "merge queue" not in refusal.message.lower():
                    raise
        body = {"sha": effect.head, "merge_action": "merge_queue"}
        handover = parse(await api.write("PUT", f"{path}/merge-async", body, deadline), _Handover)
        path = f"{path}/merge-async/{handover.details.uuid}"
        for seconds in _WAITS_FOR_THE_QUEUE:  # Only this route tells why it failed.
            if handover.status == "pending":
                await asyncio.sleep(seconds)
                handover = await api.get(path, _Handover)
        failed = handover.status == "failed"
        return f"GitHub says {code(handover.details.message, 300)}." if failed else None

    async def dequeue(self, effect: Dequeue, shelf: Shelf) -> None:
        api, number = self._github.repo(effect.item.repo), effect.item.number
        pull = await api.get(f"/pulls/{number}", shapes.PullRequest)
        try:
            await api.mutate(_DEQUEUE, id=pull.node_id)
        except Denied:
            moves = [e.event for e in await read_events(api, number) if "merge_queue" in e.event]
            if moves[-1:] == ["added_to_merge_queue"]:
                raise


async def _stopped_by(api: RepoApi, it: Delivery, shelf: Shelf) -> str | None:
    """A stop may be lost or still on its way, and unlike a removed label, no look shows it."""
    path, since = f"/issues/{it.number}/comments", iso(it.request.at)
    for said in await api.pages(path, shapes.IssueComment, since=since):
        by, edited = said.user.login, said.updated_at > said.created_at
        counts = not edited and it.request.precedes(said.id, said.created_at)
        if counts and Stop() in parse_commands(said.body, shelf) and await api.can_write(by):
            return by
    return None
