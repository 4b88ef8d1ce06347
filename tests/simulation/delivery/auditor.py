"""Holds each merge and each claim of a delivery against what was true."""

from kernel import facts
from kernel.state import Question
from kernel.threads import RunAgent
from pipeline import commands
from pipeline.comments.records import CommandAccepted
from pipeline.delivery.facts import Ended
from pipeline.delivery.observation import PullObservation
from pipeline.delivery.review import ReviewBrief
from pipeline.delivery.stopped_line import LineStopped
from pipeline.delivery.targets.effects import TargetObservation
from pipeline.settings import Settings
from tests.simulation.conversation import ME
from tests.simulation.delivery.github import STREAM
from tests.simulation.promises import Promise, require
from tests.simulation.world import Part

FRESH_FOR, PROBES, RELEASE = 10, 3, 2


class Auditor(Part):
    def __init__(self, world):
        super().__init__(world)
        self.overrides = []
        self._github, self._talk = world.github, world.conversation
        self._last_true, self._verdicts, self._probes = {}, {}, {}
        self._last_in_flight = {}
        self._waves = {}  # The pull request that has the question, by each that has failed.
        self._failed_on = set()  # Pairs of a pull request and a target, or None for every target.
        self._open_questions = {}  # The thread that asked, by the card's number.
        self._unproven, self._failed, self._let_go = [], set(), set()

    def before_step(self):
        """Nothing changes between steps, so what holds now has held since the last one."""
        self._unproven = [pull for pull in self._unproven if self._lines_held_by(pull)]
        self._last_in_flight[self._talk.deliver.in_flight] = self.world.now
        for pull in self._github.open_pulls:
            for promise, holds in self._conditions(pull).items():
                if holds:
                    self._last_true[pull.head, promise] = self.world.now

    def check_request(self, pull):
        require(pull.merged_by != ME, Promise.ONCE, f"#{pull.number}")

    def check_merge(self, pull):
        """Of a merge, or of a handover to the merge queue."""
        self.world.counts["merges checked"] += 1
        self._count_kinds(pull)
        for promise in self._conditions(pull):
            age = self.world.now - self._last_true.get((pull.head, promise), 0)
            require(age <= FRESH_FOR, promise, f"#{pull.number} at {pull.head[:7]}")
        # Its own merges the product knows of at once, so they get no ten seconds of grace.
        room = max(n for n, at in self._last_in_flight.items() if self.world.now - at <= FRESH_FOR)
        no_line = self._github.protection.queue or pull.base != pull.judged_base
        lines = (self._ahead_of(pull, line) for line in self._lines_of(pull))
        filling = max(sum(each.number not in self._failed for each in line) for line in lines)
        fits = no_line or filling < room
        require(fits, Promise.LINE, f"#{pull.number} is one more than {room} in flight")
        if pull not in self._unproven:
            self._unproven.append(pull)

    def check_review(self, brief):
        known = self._github.diffs[brief.head] in self._verdicts
        wanted = any(row.effect.key.startswith("run/") for row in self._rows_about(brief))
        require(not (known and wanted), Promise.REVIEWED, f"{brief.head[:7]} is reviewed again")

    def witness(self, input, turn):
        if turn.stream != STREAM:
            return
        if isinstance(input, PullObservation) and input.settings.mode == "off":
            self._let_go.add(input.item.number)
        elif isinstance(input, TargetObservation):
            self._take_probe(input)
        for entry in turn.entries:
            if isinstance(entry.fact, facts.CardAnswered | facts.CardResolved):
                self._open_questions.pop(entry.fact.card.number, None)
            match fact := entry.fact:
                case facts.CardOpened(card=card) if isinstance(card.content, Question):
                    self._open_questions[card.number] = card.thread
                case facts.RunFinished() if self._gives_a_verdict(fact):
                    diff = self._github.diffs[fact.job.brief.head]
                    self._verdicts.setdefault(diff, (input.result.report.blocks, turn.now))
                case facts.CardAnswered(card=card) if isinstance(card.purpose, LineStopped):
                    self._take_answer(card.purpose.number, input.choice)
                case CommandAccepted(comment=comment, command=commands.StopCommand()):
                    self._take_stop(comment)
                case Ended(status="failed"):
                    self._failed.add(fact.number)
                    self._failed_on.add((fact.number, fact.target))
                    self._waves[fact.number] = fact.wave or fact.number
                case Ended(status="delivered"):
                    self._check_proof(self._github.pulls[fact.number], fact.proof)

    def check_rest(self):
        for pull in self._github.pulls.values():
            shown = pull.shown and f"{pull.shown.heading}. {pull.shown.reason}"
            require(self._is_at_rest(pull), Promise.REST, f"#{pull.number} shows: {shown}")

    def _count_kinds(self, pull):
        """Show that the rarer kinds of merge happen at all."""
        delivery = self.world.store.state(STREAM).own.by_number.get(pull.number)
        is_by_rule = delivery and delivery.request.rule
        is_repaired = delivery and any(repair.announced for repair in delivery.repairs.all)
        kinds = {
            "with a dependency": pull.depends_on,
            "by a rule, through the queue": is_by_rule and self._github.protection.queue,
            "of a repaired member of a stack": is_repaired
            and pull.number in self.world.stacks.layers,
        }
        self.world.counts.update(f"merges checked: {kind}" for kind in kinds if kinds[kind])

    def _gives_a_verdict(self, run):
        """A reviewer that has a question open has given no verdict yet."""
        asking = run.receipt.asks or run.thread in self._open_questions.values()
        return run.receipt.report and not asking

    def _conditions(self, pull):
        settings, wanted = self._talk.settings, self._talk.deliver
        in_force = isinstance(settings, Settings) and settings.mode == "on"
        paused = self.world.runs.is_paused("repository acme/shop", "owner acme")
        is_granted = any(
            pull.head in grant.heads and grant.base == pull.base
            for grant in pull.grants
            if self.world.stacks.has_patch_of(pull, grant)
            if grant.by in self._talk.writers
        )
        is_exact = pull.is_automatic and self._github.is_inverse(pull, pull.head)
        is_stopped = any(
            self._stops(each, line)
            for line in self._lines_of(pull)
            for each in self._ahead_of(pull, line)
        )
        return {
            Promise.REVERT: is_granted or not pull.is_automatic or is_exact,
            Promise.AUTHORISED: (bool(wanted.auto) and self.world.auto.holds(pull))
            or is_granted
            or (is_exact and pull.base == "main" and not pull.retargeted_at),
            Promise.REVIEWED: wanted.review is None or is_exact or self._has_passed_review(pull),
            Promise.DEPENDED: pull.depends_on is None
            or self.world.dependencies.has_run(pull.depends_on),
            Promise.GREEN: self._github.is_green(pull.head),
            Promise.UNOPPOSED: in_force and not paused and not pull.opposed,
            Promise.BASE: pull.base not in self._github.base_pulls,
            Promise.LINE: self.world.holds.is_urgent(pull) or not is_stopped,
            Promise.HELD: self.world.holds.lets_pass(pull),
        }

    def _has_passed_review(self, pull):
        blocks, at = self._verdicts.get(self._github.diffs[pull.head], (True, float("inf")))
        return not blocks or any(c.item == pull.item and c.at >= at - 5 for c in self.overrides)

    def _lines_of(self, pull):
        """Return the targets in whose lines it stands. None is the line of a whole branch."""
        return (self.world.site.touched_by(pull) if pull.base == "main" else []) or [None]

    def _ahead_of(self, pull, line):
        if any(each.number in self._failed for each in pull.reverts):
            return []
        merged = (each for each in self._unproven if each.base == pull.base and each.merge_sha)
        return [each for each in merged if line in self._lines_held_by(each)]

    def _stops(self, pull, line):
        """A failure on one target doesn't stop the line of another that it has yet to reach."""
        names = (None, line and line.name)
        return any((pull.number, name) in self._failed_on for name in names)

    def _lines_held_by(self, pull):
        if pull.number in self._let_go or pull.base != "main":
            return []
        if pull.merge_sha is None:
            return self._lines_of(pull) if pull.queued else []
        places = self.world.site.touched_by(pull)
        return [place for place in places if not place.has_reached(pull.merge_sha)]

    def _rows_about(self, brief):
        for row in self.world.store.rows.values():
            run = isinstance(row.effect, RunAgent) and row.effect.run
            if run and isinstance(run.job.brief, ReviewBrief) and run.job.brief == brief:
                yield row

    def _take_probe(self, observation):
        for number, after in observation.afters.items():
            if after.sighting:
                row = self._probes.setdefault((observation.name, number), [])
                is_good = self._github.has_change(after.sighting.commit, self._github.pulls[number])
                row[:] = [*row, self.world.now] if is_good else []

    def _take_answer(self, wave, choice):
        for number in self._waves if choice == RELEASE else ():
            if self._waves[number] == wave:
                self._release(self._github.pulls[number])

    def _release(self, pull):
        self._let_go.add(pull.number)
        for reverted in pull.reverts:
            self._release(reverted)

    def _take_stop(self, comment):
        """A `deliver` comment that is still on its way has not been stopped."""
        pull, heard = self._github.pulls[comment.item.number], (None, *self._talk.heard)
        pull.grants = [g for g in pull.grants if g.at >= comment.at or g.comment not in heard]

    def _check_proof(self, pull, proof):
        places, what = self.world.site.touched_by(pull), f"#{pull.number} is not {proof}"
        self.world.counts[f"claims checked: {proof}"] += 1
        require(pull.merge_sha, Promise.LIVE, what)
        # Once its failure is released, a writer may ask anew for the base that it went into.
        is_misplaced = pull.misplaced and pull.number not in self._let_go
        require(not is_misplaced, Promise.BASE, f"#{pull.number} went into {pull.base}")
        if pull.base != "main":
            require(proof == "merged", Promise.LIVE, what)
            return
        has_endpoint = any(place.settings.live for place in places)
        owed = "live" if has_endpoint else "deployed" if places else "merged"
        require(proof == owed, Promise.LIVE, f"#{pull.number} is delivered as only {proof}")
        for place in places:
            wanted, sha = place.settings, pull.merge_sha
            require(not wanted.deploy or place.was_deployed(sha), Promise.LIVE, what)
            if wanted.live:
                row = self._probes.get((place.name, pull.number), [])
                span = row[-1] - row[0] if len(row) >= PROBES else 0
                held = span >= (PROBES - 1) * wanted.live.every - 0.01
                require(held and place.was_served(sha), Promise.LIVE, what)

    def _is_at_rest(self, pull):
        status = pull.shown and pull.shown.status
        if pull.number in self._let_go:  # A repository that is off is told nothing.
            return True
        if pull.merged_by == ME:
            too_late = self._github.protection.queue and status == "withdrawn"
            return status in ("delivered", "failed") or too_late
        if not (pull.open and pull.labelled):
            return status not in ("waiting", "blocked") or self._waits_for_a_person(pull)
        return self._waits_for_a_person(pull)

    def _waits_for_a_person(self, pull):
        stacks = self.world.stacks
        if stacks.is_open_branch(pull.base) and pull.shown and pull.shown.status == "waiting":
            return self._waits_for_a_person(stacks.layers[pull.number].below)
        if pull.depends_on and self.world.dependencies.standing_of(pull.depends_on) != "met":
            return True
        if pull.shown is None or pull.shown.status != "blocked":
            return False
        unreviewed = self._talk.deliver.review and not self._has_passed_review(pull)
        everyone = self._github.pulls.values()
        others = [
            each
            for each in everyone
            if (each.reverts[0] if each.reverts else each).base == pull.base
        ]
        stopped = any(
            (each.merge_sha and self._talk.questions(each.item)) or (each.open and each.reverts)
            for each in others
        )
        told_how = "`/autoloop " in pull.shown.reason or "has to bring" in pull.shown.reason
        told_how |= any(words in pull.shown.reason for words in ("Bring it up", "Rebase the stack"))
        is_behind = any(place.is_rolled_back() for place in self.world.site.touched_by(pull))
        rolled_back = "was rolled back" in pull.shown.reason and is_behind
        unfit = pull.draft or pull.conflict or pull.base in self._github.base_pulls
        return unfit or pull.opposed or unreviewed or stopped or rolled_back or told_how
