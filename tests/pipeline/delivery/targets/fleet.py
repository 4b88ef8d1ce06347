"""A repository with targets, in memory. Unlike `Stream`, it carries out its effects when due.

A test says what each target runs and lets time pass. The product's own observer does the reading.
"""

from kernel.turn import Cancel
from pipeline.delivery.deploy_observation import AfterMerge, Deploy, VersionObservation
from pipeline.delivery.effects import Advance, Advanced, DeployChanged, Observe
from pipeline.delivery.targets.effects import ObserveTarget
from pipeline.delivery.targets.observer import observe_target
from pipeline.settings import ByEnvironment, LiveSettings, TargetSettings
from tests.pipeline.delivery.builders import BASE_SHA, ME, REPO
from tests.pipeline.delivery.stream import GREEN, PullRequest, Stream

ERROR, SILENT = "answered 500", "accepts no connection"


def site(name, holds_line=True, **live):
    return TargetSettings(name, live=LiveSettings(name, **live), holds_line=holds_line)


def environment(name, holds_line=True):
    return TargetSettings(name, deploy=ByEnvironment(name), holds_line=holds_line)


class Fleet(Stream):
    """`shows` has each endpoint's answer by its URL: a commit, `ERROR`, `SILENT` or an iterator."""

    def __init__(self, *targets, **deliver):
        super().__init__(targets=targets, **deliver)
        self.history, self.shows, self.deploys = [BASE_SHA], {}, {}
        self.reverts = {}  # By commit, what it has undone of each pull request.
        self.facts, self.done = [], []
        self.probes = self.requests = 0
        self.stalls = []  # The seconds that each of the next attempts waits, all in vain.
        self._due, self._by_number = {}, {}

    def send(self, input):
        facts = super().send(input)
        self.facts += facts
        for order in self.orders:
            if isinstance(order, Cancel):
                self._due.pop(order.key, None)
            else:
                due, _ = self._due.get(order.effect.key, (order.due, None))
                self._due[order.effect.key] = min(due, order.due), order.effect
        return facts

    def recorded(self, kind):
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def deliver(self, *targets, **shown):
        """Label a green pull request that touches these targets, or all."""
        pull = self.open(checks=GREEN, targets=targets or None, **shown).label()
        self.wait(1)
        return pull

    def open(self, **shown):
        self._pulls += 1
        pull = self._by_number[self._pulls] = _PullRequest(self, self._pulls, shown)
        pull.merge_sha = f"{self._pulls:07x}".ljust(40, "0")
        return pull

    def show(self, name, answer, seconds=60):
        self.shows[name] = answer
        self.wait(seconds)

    def deploy(self, name, sha, state="success"):
        deploys = self.deploys.setdefault(name, [])
        deploys.insert(0, Deploy(str(len(deploys)), sha, state))
        self.send(DeployChanged())
        self.wait(1)

    def contains(self, later, earlier):
        return self.history.index(later) >= self.history.index(earlier)

    def wait(self, seconds):
        end = self.now + seconds
        for _ in range(100_000):
            due, effect = min(self._due.values(), key=lambda row: row[0], default=(end + 1, None))
            if due > end:
                self.now = end
                return
            self.now = max(self.now, due)
            del self._due[effect.key]
            self._do(effect)
        raise AssertionError("It never comes to rest.")

    def _do(self, effect):
        self.done.append(effect)
        if isinstance(effect, Observe):
            self._by_number[effect.item.number].observe()
        elif isinstance(effect, Advance) and self.stalls:
            self.now += self.stalls.pop(0)
            self.send(Advanced(effect.item.number, counted=False))
        elif isinstance(effect, Advance):
            pull = self._by_number[effect.item.number]
            self.history.append(pull.merge_sha)
            pull.shown |= {"open": False, "merge_sha": pull.merge_sha, "merged_by": ME}
            self.send(Advanced(effect.item.number))
        elif isinstance(effect, ObserveTarget):
            try:
                observe_target(_Reader(self), effect, self.state.own, self.now).send(None)
            except StopIteration as end:
                if end.value:
                    self.send(end.value)


class _PullRequest(PullRequest):
    def _observe_targets(self):
        """The fleet observes them when that is ordered."""


class _Reader:
    def __init__(self, fleet):
        self._fleet, self._answer = fleet, None

    async def read_answer(self, live):
        if self._answer is None:
            self._fleet.probes += 1
            shown = self._fleet.shows.get(live.url, BASE_SHA)
            shown = shown if isinstance(shown, str) else next(shown)
            self._answer = VersionObservation(f"shows `{shown[:7]}`", shown, digest=shown)
            if shown in (ERROR, SILENT):
                self._answer = VersionObservation(shown, bad=shown == ERROR)
        return self._answer

    async def read_settings(self):
        self._fleet.requests += 1
        return REPO, self._fleet.settings

    async def read_version(self, live):
        return await self.read_answer(live)

    async def read_deployed(self, deploy):
        deploys = self._fleet.deploys.get(deploy.environment, ())
        return next((each.sha for each in deploys if each.state == "success"), None)

    async def read_relation(self, later, earlier):
        return "ahead" if self._fleet.contains(later, earlier) else "behind"

    async def read_after_merge(self, settings, delivery, sighting):
        fleet, sha = self._fleet, delivery.merged.sha
        deploys = fleet.deploys.get(settings.deploy.environment, ()) if settings.deploy else ()
        containing = tuple(each for each in deploys if fleet.contains(each.sha, sha))
        return AfterMerge(deploys=containing, sighting=sighting)

    async def read_revert(self, settings, merged, running):
        return self._fleet.reverts.get(running, {}).get(merged.number)
