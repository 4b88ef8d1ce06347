"""Parts that make a rare situation common, for the planted bugs that need it.

No mix has them, so a change here leaves the seeds of the other bugs as they are.
"""

from dataclasses import replace

from pipeline.commands import FixCommand
from pipeline.delivery.facts import Requested
from pipeline.delivery.observation import Protection
from pipeline.settings import (
    AlertSettings,
    ByEnvironment,
    LiveSettings,
    ReviewSettings,
)
from tests.simulation.conversation import WORDS
from tests.simulation.delivery.github import GitHub
from tests.simulation.delivery.host import Host
from tests.simulation.delivery.people import People
from tests.simulation.delivery.repairs import Repairs, UnaskedRepairs
from tests.simulation.delivery.site import MONITOR
from tests.simulation.service import Unreachable


class GreenGitHub(GitHub):
    """CI passes, and there is no merge queue."""

    strict = False

    def __init__(self, world):
        super().__init__(world)
        self._flaky, self.protection = 0, Protection(strict=self.strict)


class StrictGitHub(GreenGitHub):
    strict = True


class QuietPeople(People):
    """They ask for deliveries to one sound target, one at a time, and leave them alone."""

    acts = ()
    soaks = (0,)

    def __init__(self, world):
        super().__init__(world)
        self._malice = world.site.flaky = world.site.fragile = 0

    def edit_settings(self):
        self._talk.deliver = replace(self._talk.deliver, review=None, in_flight=1)

    def _choose_targets(self):
        soak, production = self.world.pick(*self.soaks), ByEnvironment("production")
        live = LiveSettings("https://shop", soak=soak, alerts=AlertSettings(MONITOR))
        self._talk.deliver = replace(self._talk.deliver, deploy=production, live=live)
        self.world.site.set_up(self._talk.deliver.all_targets)


class PeopleWhoseDeploysFail(QuietPeople):
    def __init__(self, world):
        super().__init__(world)
        world.site.flaky = 0.9

    def _label(self, pull):
        """They leave the asking to the rules."""


class PeopleOnADeadBranch(QuietPeople):
    def __init__(self, world):
        super().__init__(world)
        self.end_branch()

    def _label(self, pull):
        if pull.open and not pull.events:
            pull.base = "next"
        super()._label(pull)


class PeopleWhoRetarget(QuietPeople):
    def _label(self, pull):
        super()._label(pull)
        self.world.after(10, self._move_away, pull)

    def _move_away(self, pull):
        if not self.world.healed and self.world.now >= pull.touched_at + 1:
            pull.touched_at = self.world.now
            self._retarget(pull, "maria")


class PeopleWhoRetargetAndBack(PeopleWhoRetarget):
    def _move_away(self, pull):
        if not self.world.healed and self.world.now >= pull.touched_at + 1:
            pull.touched_at = self.world.now
            self._retarget_and_back(pull, "maria")


class PeopleWhoseTargetBreaks(QuietPeople):
    def __init__(self, world):
        super().__init__(world)
        world.site.fragile = 1


class PeopleWhoAskAfterABreakdown(QuietPeople):
    """They ask for one delivery at a time, when the target has been broken for a while."""

    def _label(self, pull):
        if pull in self._github.open_pulls[:1]:
            self.world.after(100, self.world.site.break_down)
            self.world.after(180, super()._label, pull)


class PeopleWhoAddToReverts(PeopleWhoseTargetBreaks):
    soaks = (120,)

    def edit_settings(self):
        super().edit_settings()
        self._talk.deliver = replace(self._talk.deliver, on_failure="revert")

    def add_to(self, revert):
        self.world.after(2, self._push, revert, "maria")


class PeopleWhoNameDependencies(QuietPeople):
    """The line has room, so only a `Depends-On` holds a pull request while another deploys."""

    def edit_settings(self):
        self._talk.deliver = replace(self._talk.deliver, review=None, in_flight=3)

    def _label(self, pull):
        if pull.depends_on is None:
            self._depend(pull, "maria")
        super()._label(pull)


class PeopleWhoWantReviews(QuietPeople):
    """They switch the review on again every five minutes."""

    def edit_settings(self):
        self._talk.deliver = replace(self._talk.deliver, review=ReviewSettings(), in_flight=3)
        if not self.world.healed:
            self.world.after(300, self.edit_settings)


class RepairsOfTests(UnaskedRepairs):
    def _commit_on(self, parent):
        self._changes_a_test.add(sha := super()._commit_on(parent))
        return sha


class RepairsThatLoseTheirReview(UnaskedRepairs):
    def _check_repair(self, pull, sha):
        super()._check_repair(pull, sha)
        if not self.world.healed:
            self._talk.deliver = replace(self._talk.deliver, review=None)


class FixesDuringDeliveries(Repairs):
    """A writer asks for a fix as soon as a delivery has been requested."""

    def witness(self, input, turn):
        super().witness(input, turn)
        for entry in turn.entries:
            if isinstance(entry.fact, Requested) and not self.world.healed:
                item = self._github.pulls[entry.fact.number].item
                self.world.after(1, self._talk.comment, item, "maria", FixCommand(False, WORDS))


class HostThatIsSlow(Host):
    """A writer objects during a slow observation, and the webhook is lost."""

    def _observe(self, effect):
        observation = yield from super()._observe(effect)
        pull = self._github.pulls[effect.item.number]
        if self._github.is_green(pull.head) and not pull.opposed and self.world.trouble(0.3):
            pull.opposed = True
            yield 15
        return observation


class HostThatMissesAChange(Host):
    """An attempt has to wait, and meanwhile something changes that no webhook tells of."""

    waits = (15,)

    def _seconds_until_an_attempt(self, pull):
        if not self.world.trouble(0.5):
            return 0
        self._change(pull)
        return self.world.pick(*self.waits)


class HostThatMissesARerun(HostThatMissesAChange):
    def _change(self, pull):
        self._github.checks[pull.head]["test"] = "pending"
        self.world.after(60, self._github.run_check, pull.head, "test")


class HostThatMissesAnObjection(HostThatMissesAChange):
    def _change(self, pull):
        pull.opposed = True


class HostThatMissesADemotion(HostThatMissesAChange):
    def _change(self, pull):
        self._talk.demote()


class HostThatMissesABreakdown(HostThatMissesAChange):
    waits = (90,)

    def _change(self, pull):
        self.world.site.break_down()


class HostThatIsTooLateOnce(HostThatMissesABreakdown):
    """The first attempt waits for too long, and the second just short enough to be renewed."""

    def _seconds_until_an_attempt(self, pull):
        if self.world.healed:
            return 0
        if self._delivery(pull.number).tries:
            return 27
        self._change(pull)
        return 50


class HostThatRecoversLate(Host):
    """No pull request can be read in the first two hours of healing, when the webhooks end."""

    _fails_until = 0

    def heal(self):
        super().heal()
        self._fails_until = self.world.now + 2 * 3600

    def _observe(self, effect):
        if self.world.now < self._fails_until and self._delivery(effect.item.number):
            raise Unreachable
        return (yield from super()._observe(effect))
