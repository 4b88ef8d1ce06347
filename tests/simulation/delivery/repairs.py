"""Missions on pull requests, a bot that pushes after them, and the promises about both."""

import re
from collections import Counter
from dataclasses import replace

from kernel import facts as kernel
from kernel.text import Text
from pipeline import commands
from pipeline.comments.records import Commanded
from pipeline.delivery.repair_messages import FetchLogs, LogsFetched
from pipeline.mission import state, steps
from pipeline.mission.briefs import MissionBrief
from pipeline.mission.facts import MayPublish
from pipeline.mission.reports import ChangeReport
from pipeline.places import Steer, mission_stream
from pipeline.repair_rounds import RoundsReset, RoundStarted
from pipeline.repairs import FailedCheck
from pipeline.settings import RepairSettings, RerunSettings
from tests.simulation.conversation import ME, STRANGER, TEAM, WORDS
from tests.simulation.delivery.auditor import Auditor
from tests.simulation.promises import Promise, require
from tests.simulation.world import Part

BOT = "tidy[bot]"
PEOPLE = (*TEAM, STRANGER)


def _number_of(entry):
    return int(re.search(r"\d+$", entry.subject)[0])


class Repairs(Part):
    """Stands in for a mission's steps. It refuses nothing but a push onto a head that has moved."""

    acts = ("ask_for_a_fix",)

    def __init__(self, world):
        super().__init__(world)
        self._github, self._talk = world.github, world.conversation
        self._approved, self._changes_a_test = set(), set()
        self._bot_pushes = world.pick(0, 0.3, 1)
        repair = RepairSettings(
            "coder", rounds=world.pick(1, 2, 3), approve=world.pick("always", "risky", "risky")
        )
        rerun = world.pick(None, RerunSettings(), RerunSettings(times=2))
        self._talk.deliver = replace(self._talk.deliver, repair=repair, rerun=rerun)
        self._talk.fix = replace(self._talk.fix, cross_check=(), autonomy="balanced")
        self._talk.writers.add(BOT)
        self._talk.attendants.append(self._stream_at)
        world.agents.errands[MissionBrief] = self._work
        world.service.performers |= {
            FetchLogs: self._fetch_logs,
            steps.Prepare: self._prepare,
            steps.Verify: self._verify,
            steps.Publish: self._publish,
        }

    def ask_for_a_fix(self):
        if pulls := [pull for pull in self._github.open_pulls if not pull.fork]:
            fix = commands.FixCommand(self.world.chance(0.2), WORDS)
            self._talk.comment(self.world.pick(*pulls).item, "maria", fix)

    def witness(self, input, turn):
        for entry in turn.entries:
            match fact := entry.fact:
                case RoundStarted() | RoundsReset():
                    self.world.host.history[_number_of(entry)].append(fact)
                case kernel.CardOpened(card=card) if isinstance(card.purpose, MayPublish):
                    self.world.after(self.world.within(20, 200), self._talk.answer)
                case kernel.CardAnswered(card=card) if isinstance(card.purpose, MayPublish):
                    self._approved |= {card.purpose.sha} if input.choice == 0 else set()

    def _stream_at(self, item):
        return self.world.store.state(mission_stream(item)).own.current and mission_stream(item)

    def _fetch_logs(self, effect):
        yield
        return LogsFetched(effect.start, (FailedCheck(WORDS, log=WORDS),) * len(effect.checks))

    def _work(self, effect):
        yield self.world.within(5, 40)
        return {"report": ChangeReport(WORDS, None)}

    def _prepare(self, step):
        mission, pull = step.mission, self._github.pulls[step.mission.pull.number]
        yield
        if not pull.open:
            return steps.MissionEnded("It was closed.")
        if mission.ground is None:
            ground = state.Ground(pull.head, self._talk.places[pull.item][1] in TEAM)
            return steps.Prepared(ground, pull.head, pull.head)
        if mission.round_open or pull.head == mission.base:
            return steps.Prepared(None, mission.base, mission.head)
        replayed = pull.head if mission.head == mission.base else self._commit_on(mission.head)
        return steps.Prepared(None, pull.head, replayed)

    def _verify(self, step):
        mission = step.mission
        yield self.world.within(1, 30)
        changed = mission.dirty and self.world.chance(0.9)
        sha = self._commit_on(mission.head) if changed else mission.head
        weakens = sha in self._changes_a_test
        return steps.Verified(state.Verification(sha, (), Text(sha), weakens_checks=weakens))

    def _commit_on(self, parent):
        sha = self._github.new_commit()
        is_unpushed = parent not in self._github.checks
        if self.world.chance(0.15) or (is_unpushed and parent in self._changes_a_test):
            self._changes_a_test.add(sha)
        return sha

    def _publish(self, step):
        mission, pull = step.mission, self._github.pulls[step.mission.pull.number]
        self.world.people.tempt(pull)
        yield
        if not pull.open:
            return steps.MissionEnded("It was closed.")
        if pull.head == mission.base:
            if mission.repair:
                self._check_repair(pull, mission.head)
                self._extend_grants(pull, mission.head)
            self._github.push_commit(pull, ME, mission.head)
            if self.world.chance(self._bot_pushes):
                self.world.after(self.world.within(5, 60), self._push_as_bot, pull)
        elif pull.head != mission.head:
            return steps.Overtaken()
        yield
        return steps.Published(mission.head, pull.item)

    def _check_repair(self, pull, sha):
        self.world.counts["repairs checked"] += 1
        require(not pull.fork, Promise.CONSENT, f"a repair is pushed to the fork of #{pull.number}")
        if sha not in self._approved:
            is_risky = sha in self._changes_a_test or self._talk.places[pull.item][1] not in TEAM
            needs_a_yes = is_risky or self._talk.deliver.repair.approve == "always"
            require(not needs_a_yes, Promise.CONSENT, f"the repair {sha[:7]} is pushed")
            self.world.auditor.unseen_repairs[sha] = self.world.now
            if self.world.trouble(0.3):  # The review that this repair counted on is switched off.
                self._talk.deliver = replace(self._talk.deliver, review=None)

    def _push_as_bot(self, pull):
        """A trusted app answers each repair with a push of its own, even in a healed world."""
        if pull.open and not pull.fork:
            self._extend_grants(pull, sha := self._github.new_commit())
            self._github.push_commit(pull, BOT, sha)

    def _extend_grants(self, pull, sha):
        for grant in pull.grants:
            grant.heads |= {sha} if pull.head in grant.heads else set()


class UnaskedRepairs(Repairs):
    """Red CI is repaired at once, and only a risky repair needs a yes."""

    acts = ()

    def __init__(self, world):
        super().__init__(world)
        self._bot_pushes = 0
        repair = RepairSettings("coder", rounds=3, approve="risky")
        self._talk.deliver = replace(self._talk.deliver, repair=repair, rerun=None)


class RepairAuditor(Auditor):
    def __init__(self, world):
        super().__init__(world)
        self.unseen_repairs = {}  # When each repair was pushed that had no yes, by its commit.
        self._commands, self._reruns = Counter(), Counter()
        self._rounds = {}  # By pull request: people's acts before its last round, and the count.

    def witness(self, input, turn):
        super().witness(input, turn)
        if isinstance(input, Steer):
            self._commands[input.number] += 1
        elif isinstance(input, Commanded):
            self._commands[input.comment.item.number] += 1
        for entry in turn.entries:
            if isinstance(entry.fact, RoundStarted):
                self._check_round(self._github.pulls[_number_of(entry)], entry.fact.head)

    def check_rerun(self, pull, sha):
        self.world.counts["reruns checked"] += 1
        self._reruns[sha] += 1
        settings = self._talk.deliver.rerun
        allowed = (settings.times if settings else 0) + self._commands[pull.number]
        require(self._reruns[sha] <= allowed, Promise.ROUNDS, f"{sha[:7]} is re-run again")

    def _check_round(self, pull, head):
        """A person's push counts when it is made, and again when a round first builds on it."""
        built_on = pull.pushes[[push.after for push in pull.pushes].index(head) :]
        pushes = [sum(push.by in PEOPLE for push in each) for each in (pull.pushes, built_on)]
        done_by_people = (self._commands[pull.number], *pushes)
        earlier, used = self._rounds.get(pull.number, (None, 0))
        used = used + 1 if earlier == done_by_people else 1
        self._rounds[pull.number] = done_by_people, used
        most = self._talk.deliver.repair.rounds
        require(used <= most, Promise.ROUNDS, f"#{pull.number} has round {used} of {most}")

    def _conditions(self, pull):
        conditions = super()._conditions(pull)
        if pushed_at := self.unseen_repairs.get(pull.head):
            vouched = any(grant.at >= pushed_at for grant in pull.grants)
            conditions[Promise.REVIEWED] &= vouched or self._has_passed_review(pull)
        return conditions

    def _waits_for_a_person(self, pull):
        return super()._waits_for_a_person(pull) or bool(self._talk.questions(pull.item))
