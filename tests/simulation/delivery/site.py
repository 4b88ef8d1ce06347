"""The truth about deploys, and about what each target runs."""

from dataclasses import replace

from pipeline.delivery.deploy_observation import Deploy, VersionObservation
from pipeline.delivery.effects import DeployChanged
from pipeline.delivery.targets.effects import Alerted
from pipeline.delivery.targets.state import Alert
from tests.simulation.world import Part

MONITOR = "monitor"


class Site(Part):
    """All the targets, and what people do to them."""

    acts = ("roll_back", "redeploy", "break_down", "raise_alert")

    def __init__(self, world):
        super().__init__(world)
        self.places = {}
        self.flaky, self.fragile = world.pick(0, 0.3, 0.6), world.pick(0, 0.2, 0.5)

    def set_up(self, targets):
        self.places = {target.name: Place(self, target) for target in targets}

    def touched_by(self, pull):
        return [place for name, place in self.places.items() if name in self.names_for(pull)]

    def names_for(self, pull):
        """Of two targets, a third of the pull requests touch only one, and a third the other."""
        names = tuple(self.places)
        if pull.reverts:
            touched = {name for each in pull.reverts for name in self.names_for(each)}
            return tuple(name for name in names if name in touched)
        return (names, names[:1], names[-1:])[pull.number % 3]

    def deploy(self, sha):
        for place in self.places.values():
            place.deploy(sha)

    def redeploy(self):
        self.deploy(self.world.github.branches["main"][-1])

    def roll_back(self):
        if self.places:
            self.world.pick(*self.places.values()).roll_back()

    def break_down(self):
        if self.places:
            self.world.pick(*self.places.values()).break_down()

    def raise_alert(self):
        """A sender repeats an alert for as long as it fires, so it may be an old one."""
        world = self.world
        alert = Alert(MONITOR, "Errors", int(world.now) - world.pick(0, 0, 3000))
        for place in self.places.values():
            place.alerts.append(alert.began_at)
        world.github.tell(Alerted(alert))


class Place:
    """One target."""

    def __init__(self, site, settings):
        self.settings, self.name = settings, settings.name
        self._site, self._world, self._github = site, site.world, site.world.github
        self.deploys, self.alerts = [], []
        self.serving = [self._github.branches["main"][0]]
        """Several during a rolling deploy. None stands for a server that is down."""
        self.ever_served = list(self.serving)
        self.broken = set()
        """The commits that answer with an error here."""
        self._dark_until = 0
        self.probes = []
        """What each probe got, with its time."""

    @property
    def deployed(self):
        return [deploy.sha for deploy in self.deploys if deploy.state == "success"]

    @property
    def ever_ran(self):
        return self.ever_served if self.settings.live else self.deployed

    @property
    def running(self):
        """What runs there, as far as its settings let anybody know."""
        if self.settings.live is None:
            return self.deployed[-1:]
        return [None] if self._world.now < self._dark_until else self.serving

    def probe(self):
        commit = self._world.pick(*self.running)
        answer = VersionObservation("answers", commit, digest=commit)
        if self.answers_with_error(commit):
            answer = VersionObservation("answered 500", bad=True)
        self.probes.append((self._world.now, answer))
        return answer

    def answers_with_error(self, commit):
        return commit in self.broken and not self._world.healed

    def deploy(self, sha):
        world = self._world
        if not world.trouble(self._site.flaky / 4):
            self.deploys.append(Deploy(str(len(self.deploys)), sha, "pending"))
            self._github.tell(DeployChanged())
            world.after(world.within(20, 120), self._end, len(self.deploys) - 1)

    def roll_back(self):
        earlier = self._world.pick(None, *self.ever_served[-3:])
        if earlier and self._world.chance(0.5):
            self.deploy(earlier)
        else:
            self._serve(earlier)

    def break_down(self):
        if self.settings.live and (commit := self.serving[0]):
            self._world.trace(self._world.now, f"{commit[:7]} breaks down on {self.name}")
            self.broken.add(commit)
            self._world.after(self._world.within(15, 200, 900), self.broken.discard, commit)

    def _go_dark(self):
        """Nothing is wrong with the commit, but no probe gets through for a while."""
        self._dark_until = self._world.now + self._world.within(60, 300)

    def was_deployed(self, sha):
        return any(self._github.contains(each, sha) for each in self.deployed)

    def was_served(self, sha):
        return any(self._github.contains(each, sha) for each in self.ever_served)

    def has_reached(self, sha):
        return self.was_served(sha) if self.settings.live else self.was_deployed(sha)

    def is_rolled_back(self):
        """Say whether something that has run lacks in what runs now."""
        ran = self.ever_ran
        return not all(self._github.contains(now, once) for now in self.running for once in ran)

    def _end(self, index):
        world, deploy, flaky = self._world, self.deploys[index], self._site.flaky
        bad = world.trouble(flaky)
        state = world.pick("failure", "failure", "skipped", "approval") if bad else "success"
        self.deploys[index] = replace(deploy, state=state)
        world.trace(world.now, f"the deploy of {deploy.sha[:7]} to {self.name} is at {state}")
        self._github.tell(DeployChanged())
        if state == "approval":
            world.after(world.within(900), self._end, index)
        elif state == "success" and not world.trouble(flaky / 2):
            self._serve(deploy.sha, *self.serving[:1])
            world.after(world.within(5, 90), self._finish_rolling, deploy.sha)
            if world.trouble(self._site.fragile):
                world.after(
                    50 + world.within(90),
                    world.pick(self.break_down, self.break_down, self._go_dark),
                )

    def _finish_rolling(self, sha):
        if sha == self.serving[0]:
            self._serve(sha)

    def _serve(self, *commits):
        self._world.trace(self._world.now, f"{self.name} serves {[c and c[:7] for c in commits]}")
        self.serving = list(commits)
        self.ever_served += [each for each in commits if each and each not in self.ever_served]
