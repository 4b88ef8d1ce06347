"""The truth about deploys, and about what the version endpoint serves."""

from dataclasses import replace

from pipeline.delivery.deploy_observation import Deploy
from pipeline.delivery.effects import DeployChanged
from tests.simulation.world import Part


class Site(Part):
    acts = ("roll_back", "redeploy")

    def __init__(self, world):
        super().__init__(world)
        self.deploys, self._flaky = [], world.pick(0, 0.3, 0.6)
        self.serving = [world.github.branches["main"][0]]
        """Several during a rolling deploy. None stands for a server that is down."""
        self.ever_served = list(self.serving)

    def deploy(self, sha):
        if self.world.trouble(self._flaky / 4):
            return
        self.deploys.append(Deploy(str(len(self.deploys)), sha, "pending"))
        self.world.github.tell(DeployChanged())
        self.world.after(self.world.within(20, 120), self._end, len(self.deploys) - 1)

    def redeploy(self):
        self.deploy(self.world.github.branches["main"][-1])

    def roll_back(self):
        self._serve(self.world.pick(None, *self.ever_served[-3:]))

    def was_deployed(self, sha):
        done = (each.sha for each in self.deploys if each.state == "success")
        return any(self.world.github.contains(each, sha) for each in done)

    def was_served(self, sha):
        return any(self.world.github.contains(each, sha) for each in self.ever_served)

    def is_rolled_back(self):
        """Say whether something that has run lacks in what runs now."""
        ran, running = self.ever_served, self.serving
        if not self.world.conversation.deliver.live:
            ran = [each.sha for each in self.deploys if each.state == "success"]
            running = ran[-1:]
        return not all(self.world.github.contains(now, once) for now in running for once in ran)

    def _end(self, index):
        world, deploy = self.world, self.deploys[index]
        bad = world.trouble(self._flaky)
        state = world.pick("failure", "failure", "skipped", "approval") if bad else "success"
        self.deploys[index] = replace(deploy, state=state)
        world.trace(world.now, f"the deploy of {deploy.sha[:7]} is at {state}")
        world.github.tell(DeployChanged())
        if state == "approval":
            world.after(world.within(900), self._end, index)
        elif state == "success" and not world.trouble(self._flaky / 2):
            self._serve(deploy.sha, *self.serving[:1])
            world.after(world.within(5, 90), self._finish_rolling, deploy.sha)

    def _finish_rolling(self, sha):
        if sha == self.serving[0]:
            self._serve(sha)

    def _serve(self, *commits):
        self.world.trace(self.world.now, f"the site serves {[c and c[:7] for c in commits]}")
        self.serving = list(commits)
        self.ever_served += [each for each in commits if each and each not in self.ever_served]
