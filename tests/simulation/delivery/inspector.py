"""Holds what is said of each target, and each automatic revert, against what really ran there."""

from pipeline.delivery.effects import OpenRevert
from pipeline.delivery.facts import Ended, Requested
from pipeline.delivery.targets.effects import TargetObservation
from pipeline.delivery.targets.facts import Progressed, Proven, TargetRemoved
from tests.simulation.delivery.auditor import FRESH_FOR, PROBES
from tests.simulation.delivery.github import STREAM
from tests.simulation.promises import Promise, require
from tests.simulation.world import Part

SECONDS_TO_NOTICE = 70
"""A look at a target holds for a minute, and the observation that rests on it for ten seconds."""


class Inspector(Part):
    def __init__(self, world):
        super().__init__(world)
        self._github, self._site = world.github, world.site
        self._proven = {}  # By target, the commit of the latest proof.
        self._proofs = {}  # By target and pull request, when it was proven.
        self._is_automatic = {}  # By pull request, whether its latest request is a revert's own.
        self._last_urgent = {}  # By pull request.
        self._last_in_order = {}  # By target.

    def before_step(self):
        for pull in filter(self.world.holds.is_urgent, self._github.open_pulls):
            self._last_urgent[pull] = self.world.now
        for name, place in self._site.places.items():
            if not self._is_plainly_bad(place):
                self._last_in_order[name] = self.world.now

    def check_merge(self, pull):
        is_urgent = self.world.now - self._last_urgent.get(pull, 0) <= FRESH_FOR
        is_exempt = is_urgent or pull.reverts or pull.base != "main"
        for place in () if is_exempt or pull.judged_base != "main" else self._site.touched_by(pull):
            age = self.world.now - self._last_in_order[place.name]
            what = f"#{pull.number} goes onto {place.name}, bad for {age:.0f} s"
            require(age <= SECONDS_TO_NOTICE, Promise.IN_ORDER, what)

    def witness(self, input, turn):
        if turn.stream != STREAM:
            return
        for entry in turn.entries:
            match fact := entry.fact:
                case Proven(target=name, shipped=shipped):
                    self._check_proven(self._site.places[name], shipped)
                case Progressed(target=name, progress=progress) if progress and progress.done:
                    self._check_soak(self._site.places[name], fact.number)
                case Requested(number=number, request=request):
                    self._is_automatic[number] = bool(request.reverts)
                case TargetRemoved(target=name):
                    self._proven.pop(name, None)
                case Ended(cause="reverted"):
                    pull = self._github.pulls[fact.number]
                    was_undone = any(pull in undone for undone in self._github.undone.values())
                    require(was_undone, Promise.RUNNING, f"nothing has reverted #{pull.number}")
        for order in turn.orders:
            if isinstance(effect := getattr(order, "effect", None), OpenRevert) and effect.soak:
                self._check_automatic_revert(effect)
        if isinstance(input, TargetObservation) and input.probe:
            self._check_taken_back(turn.own, input.name)

    def _is_plainly_bad(self, place):
        """Say whether every look would find a proven target broken or rolled back."""
        proven = self._proven.get(place.name)
        return proven and all(
            commit
            and (place.answers_with_error(commit) or not self._github.contains(commit, proven))
            for commit in place.running
        )

    def _check_proven(self, place, shipped):
        pull, what = self._github.pulls[shipped.item.number], f"#{shipped.item.number}"
        is_true = shipped.commit in place.ever_ran and self._github.has_change(shipped.commit, pull)
        require(is_true, Promise.RUNNING, f"{what} is not in {shipped.commit[:7]} on {place.name}")
        self._proven[place.name] = shipped.commit
        self._proofs.setdefault((place.name, pull), self.world.now)

    def _check_soak(self, place, number):
        pull, live = self._github.pulls[number], place.settings.live
        if live and live.soak:
            shown = (
                at for at, answer in place.probes if self._github.has_change(answer.commit, pull)
            )
            age = self.world.now - next(shown, self.world.now)
            require(age >= live.soak, Promise.RUNNING, f"#{number} has soaked for {age:.0f} s")

    def _check_taken_back(self, state, name):
        """Once a target settles on a commit, exactly the changes that it lacks are taken back."""
        target = state.targets.get(name)
        series = target and target.series
        for change in target.recent if series and series.steady and series.commit else ():
            pull = self._github.pulls[change.item.number]
            if pull.number not in state.by_number:
                runs = self._github.has_change(series.commit, pull)
                what = f"#{pull.number} has `taken_back: {change.taken_back}` on {name}"
                require(runs == (change.taken_back is None), Promise.RUNNING, what)

    def _check_automatic_revert(self, effect):
        place = self._site.places[effect.soak.target.name]
        is_wanted = self.world.conversation.deliver.on_failure == "revert"
        require(is_wanted, Promise.REVERT, "the settings say to ask")
        for merged in (effect.merged, *effect.earlier):
            pull = self._github.pulls[merged.number]
            is_revert = self._is_automatic[pull.number]
            require(not is_revert, Promise.REVERT, f"#{pull.number} is a revert itself")
            what = f"nothing bad was measured about #{pull.number} on {place.name}"
            require(self._was_measured_bad(place, pull), Promise.REVERT, what)

    def _was_measured_bad(self, place, pull):
        proven_at = self._proofs.get((place.name, pull))
        if proven_at is None:
            return False
        if any(began_at >= int(pull.merged_at) for began_at in place.alerts):
            return True
        bad_probes = [
            answer.bad or not self._github.has_change(answer.commit, pull)
            for at, answer in place.probes
            if at >= proven_at and (answer.bad or answer.commit)
        ]
        return sum(bad_probes) >= PROBES
