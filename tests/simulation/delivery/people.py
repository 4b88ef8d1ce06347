"""What people do to pull requests, by choice just when the product is about to merge one."""

from dataclasses import replace

from kernel.turn import Message
from pipeline import commands
from pipeline.delivery.effects import DescriptionEdited, Woken
from pipeline.delivery.facts import DependenciesRemoved
from pipeline.delivery.observation import BasePull
from pipeline.places import Steer
from pipeline.settings import (
    AlertSettings,
    ByEnvironment,
    DeliverSettings,
    LiveSettings,
    ReviewSettings,
    TargetSettings,
    Timeouts,
)
from tests.simulation.conversation import STRANGER, TEAM, WORDS
from tests.simulation.delivery.github import STREAM, Grant
from tests.simulation.delivery.site import MONITOR
from tests.simulation.world import Part

MOST_OPEN = 4


class People(Part):
    acts = (
        "meddle",
        "meddle",
        "meddle",
        "commit_to_main",
        "revert_by_hand",
        "edit_settings",
        "end_branch",
    )
    soaks = (0, 0, 120)

    def __init__(self, world):
        super().__init__(world)
        self._github, self._talk = world.github, world.conversation
        self._talk.deliver = DeliverSettings(
            checks=("test",),
            priority_label="hotfix",
            on_failure=world.pick("ask", "revert", "revert", "revert"),
            timeouts=Timeouts(300, 600, 200, 100),
        )
        self._choose_targets()
        self.edit_settings()
        moves = [self._push, self._push_back, self._relabel, self._unlabel, self._rerun]
        moves += [self._close, self._retarget, self._draft, self._oppose, self._conflict]
        moves += [self._command, self._override, self._deliver, self._merge_by_hand, self._pause]
        moves += [self._ask_for_review]
        moves += [self._depend, self._retarget_and_back]
        self._moves = [move for move in moves if world.chance(0.6)] or moves
        self._malice = world.pick(0, 0.2, 0.6)
        world.after(0, self._propose)

    def _choose_targets(self):
        pick, production = self.world.pick, ByEnvironment("production")
        live = LiveSettings("https://shop", soak=pick(*self.soaks), alerts=AlertSettings(MONITOR))
        chosen = {"deploy": pick(None, production, production), "live": live}
        if not live.soak and self.world.chance(0.5):
            chosen["live"] = None
        elif self.world.chance(0.3):
            web = TargetSettings("web", ("web/**",), deploy=chosen["deploy"], live=live)
            chosen = {"targets": (web, TargetSettings("api", ("api/**",), deploy=production))}
        self._talk.deliver = replace(self._talk.deliver, **chosen)
        self.world.site.set_up(self._talk.deliver.all_targets)

    def edit_settings(self):
        pick = self.world.pick
        review = pick(None, ReviewSettings(), ReviewSettings())
        self._talk.deliver = replace(self._talk.deliver, review=review, in_flight=pick(1, 1, 2, 3))

    def commit_to_main(self):
        self._github.commit("main")

    def revert_by_hand(self):
        """Somebody pushes the revert of a recent merge, or the revert of that revert."""
        github = self._github
        merged = [each for each in github.pulls.values() if each.merge_sha and each.base == "main"]
        if merged:
            pull = self.world.pick(*merged[-3:])
            is_there = github.has_change(github.branches["main"][-1], pull)
            self.world.trace(self.world.now, f"#{pull.number} is {'un' if is_there else 're'}done")
            github.commit("main", **{"undoes" if is_there else "redoes": [pull]})

    def end_branch(self):
        """The pull request that proposed `next` is merged or closed, or the branch is protected."""
        ended = self._github.base_pulls
        if ended.pop("next", None) is None:
            ended["next"] = BasePull(1000, "main", self.world.now, merged=self.world.chance(0.5))

    def retarget_at_the_last_moment(self, pull):
        if self.world.trouble(self._malice / 5) and self.world.now >= pull.touched_at + 1:
            pull.touched_at = self.world.now
            self._retarget(pull, STRANGER if pull.fork else self._talk.somebody())

    def meddle(self, pull=None):
        """GitHub's times are whole seconds, and nobody does two things to one page in a second."""
        world, recent = self.world, list(self._github.pulls.values())[-2:]
        pull = pull or world.pick(None, *self._github.open_pulls, *recent)
        if pull and not world.healed and world.now >= pull.touched_at + 1:
            pull.touched_at = world.now
            world.pick(*self._moves)(pull, self._talk.somebody())

    def add_to(self, revert):
        """A writer may push more onto a revert while its checks run."""
        if self.world.trouble(0.4):
            self.world.after(1 + self.world.within(20), self._push, revert, "maria")

    def tempt(self, pull):
        if self.world.trouble(self._malice):
            self.world.after(self.world.within(0.1, 1, 3), self.meddle, pull)

    def _propose(self):
        """Work keeps coming, whatever else a seed leaves out."""
        world, github = self.world, self._github
        if world.healed:
            return
        world.after(world.within(100), self._propose)
        for _ in range(min(world.pick(1, 2), MOST_OPEN - len(github.open_pulls))):
            pull = github.open_pull(world.pick(STRANGER, *TEAM))
            world.after(1 + world.within(1, 30), self._label, pull)
        if (pull := world.pick(*github.open_pulls)).opened_at < world.now - 60:
            self._help_on(pull)
        if any(self._talk.questions(pull.item) for pull in github.pulls.values()):
            world.after(world.within(600), self._talk.answer)

    def _help_on(self, pull):
        """As its status comment advises."""
        advice = pull.shown.reason if pull.shown and pull.shown.status == "blocked" else ""
        if not pull.labelled:
            self._label(pull)
        elif "override" in advice:
            self._override(pull, self._talk.somebody())
        elif "Change the base" in advice:
            self._retarget(pull, "maria")
        elif "Depends-On" in advice:
            self._depend(pull, "maria")
        elif "retry" in advice:
            self._talk.comment(pull.item, "maria", commands.RetryCommand())
        elif "line" not in advice and advice:
            pull.draft = pull.opposed = False
            self._push(pull, "maria")

    def _label(self, pull):
        if not self.world.healed and self.world.now >= pull.touched_at + 1:
            pull.touched_at = self.world.now
            self._github.label(pull, self._talk.somebody())
            self.tempt(pull)

    def _push(self, pull, by, sha=None):
        if pull.open:
            self._github.push(pull, STRANGER if pull.fork and self.world.chance(0.7) else by, sha)

    def _push_back(self, pull, by):
        if earlier := [push.after for push in pull.pushes[:3] if push.after != pull.head]:
            self._push(pull, by, self.world.pick(*earlier))

    def _relabel(self, pull, by):
        self._github.unlabel(pull, by)
        self._github.label(pull, by)

    def _unlabel(self, pull, by):
        self._github.unlabel(pull, by)

    def _rerun(self, pull, by):
        self._github.run_check(pull.head, self.world.pick("test", "lint"))

    def _close(self, pull, by):
        if pull.open:
            pull.open, pull.grants = False, []
            self._github.dequeue(pull, by)
            self._github.note(pull, "closed", by)
            if self.world.chance(0.5):
                self.world.after(1 + self.world.within(1, 60), self._reopen, pull, by)

    def _reopen(self, pull, by):
        pull.open = True
        self._github.note(pull, "reopened", by)

    def _retarget(self, pull, by):
        if pull.open:
            pull.base = "next" if pull.base == "main" else "main"
            pull.grants, pull.retargeted_at = [], int(self.world.now)
            self._github.dequeue(pull, by)
            self._github.note(pull, "base_ref_changed", by)

    def _retarget_and_back(self, pull, by):
        """No observation sees the other base, so only the events tell of it."""
        self._retarget(pull, by)
        self._retarget(pull, by)

    def _draft(self, pull, by):
        pull.draft = not pull.draft
        self._github.note(pull, "convert_to_draft" if pull.draft else "ready_for_review", by)

    def _oppose(self, pull, by):
        pull.opposed = not pull.opposed
        self._github.tell(Woken(pull.number, reviewed=True))

    def _depend(self, pull, by):
        """A writer adds a `Depends-On` line that names an older pull request, or removes it."""
        older = [each for each in self._github.open_pulls if each.number < pull.number]
        if pull.depends_on:
            removal = DependenciesRemoved((pull.depends_on.item.title,), "maria", self.world.now)
            self._github.tell(DescriptionEdited(pull.item, removal))
        pull.depends_on = older[-1] if older and not pull.depends_on else None
        self._github.tell(Woken(pull.number))

    def _conflict(self, pull, by):
        pull.conflict = True

    def _command(self, pull, by):
        action = self.world.pick("stop", "retry")
        if self.world.chance(0.3):
            self.world.submit(Message(STREAM, Steer(pull.number, action, "olga")))
        else:
            self._talk.comment(
                pull.item,
                by,
                commands.StopCommand() if action == "stop" else commands.RetryCommand(),
            )

    def _ask_for_review(self, pull, by):
        self._talk.comment(pull.item, by, commands.ReviewCommand())

    def _override(self, pull, by):
        said = self._talk.comment(pull.item, by, commands.OverrideCommand(WORDS))
        if by in TEAM:
            self.world.auditor.overrides.append(said)

    def _deliver(self, pull, by):
        sha = self.world.pick(None, pull.head, pull.head[:7])
        said = self._talk.comment(pull.item, by, commands.DeliverCommand(sha))
        pull.grants.append(Grant(by, self.world.now, pull.base, {pull.head}, said.id))

    def _merge_by_hand(self, pull, by):
        if pull.open and self.world.chance(0.3):
            self._github.merge(pull, "maria")

    def _pause(self, pull, by):
        self.world.runs.pause("repository acme/shop")


class ShippingPeople(People):
    """People who mostly let pull requests through, so that more happens after the merge."""

    acts = ("meddle", "revert_by_hand", "hurry")
    soaks = (0, 120, 120, 120, 120)

    def __init__(self, world):
        super().__init__(world)
        self._moves = [self._deliver, self._command, self._depend, self._push]
        self._malice = world.pick(0, 0, 0.2)
        world.site.flaky, world.site.fragile = world.pick(0, 0, 0.3), world.pick(0.2, 0.5, 0.8)

    def hurry(self):
        self.world.holds.hurry()

    def edit_settings(self):
        in_flight = self.world.pick(1, 1, 2, 3)
        self._talk.deliver = replace(self._talk.deliver, review=None, in_flight=in_flight)

    def _help_on(self, pull):
        if not pull.is_automatic:
            super()._help_on(pull)


class PatientPeople(ShippingPeople):
    """They seldom push and keep the review on, so that repairs get as far as their push."""

    acts = ("meddle",)

    def edit_settings(self):
        self._talk.deliver = replace(self._talk.deliver, review=ReviewSettings(), in_flight=3)
        if not self.world.healed:
            self.world.after(300, self.edit_settings)
