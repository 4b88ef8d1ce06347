"""GitHub Actions: each commit has one workflow run, whose failed jobs can be re-run."""

from collections import Counter
from dataclasses import replace

from pipeline.delivery.check_observation import WorkflowRun
from pipeline.delivery.rerun import Rerun, RerunFailed
from tests.simulation.delivery.github import GitHub
from tests.simulation.delivery.host import Host
from tests.simulation.delivery.reader import SimulatedPullReader


class GitHubWithActions(GitHub):
    acts = ("break_base",)

    def __init__(self, world):
        super().__init__(world)
        self._flaky = world.pick(0.2, 0.5, 0.8)
        self.failing_on_base, self.reruns, self.job_ids = (), Counter(), {}

    def break_base(self):
        self.failing_on_base = (self.world.pick("test", "lint"),)
        self.world.after(self.world.within(300), setattr, self, "failing_on_base", ())

    def run_of(self, sha):
        states, number = set(self.checks[sha].values()), int(sha[:7], 16)
        ending = "failure" if "failure" in states else "success"
        state = "pending" if states & {"absent", "pending"} else ending
        return WorkflowRun("ci", state, id=number, suite=number, attempt=1 + self.reruns[sha])

    def run_check(self, sha, name):
        self.reruns[sha] += self.run_of(sha).state != "pending"
        self.job_ids[sha, name] = next(self._ids)
        super().run_check(sha, name)

    def new_commit(self):
        """Return the id of a commit that is not pushed yet."""
        return self._sha()

    def push_commit(self, pull, by, sha):
        self.diffs[sha], self.checks[sha] = sha, {"test": "absent", "lint": "absent"}
        for name in self.checks[sha]:
            self.world.after(self.world.within(20), self.run_check, sha, name)
        self.push(pull, by, sha)


class ActionsReader(SimulatedPullReader):
    async def read_before_merge(self, settings, delivery):
        before = await super().read_before_merge(settings, delivery)
        github, head = self._github, self._shown.head
        run = github.run_of(head)
        jobs = tuple(
            replace(check, id=github.job_ids[head, check.name], app=1, suite=run.suite)
            for check in before.checks
        )
        return replace(
            before,
            checks=jobs,
            workflows=(run,) if jobs else (),
            failing_on_base=github.failing_on_base,
        )


class HostWithActions(Host):
    reader = ActionsReader

    def __init__(self, world):
        super().__init__(world)
        world.service.performers[Rerun] = self._rerun

    def _rerun(self, effect):
        github, pull = self._github, self._github.pulls[effect.item.number]
        sha = next(push.after for push in pull.pushes if github.run_of(push.after).id == effect.run)
        yield
        self.world.service.require_room()
        if self.world.trouble(0.1):
            return RerunFailed(effect, "GitHub refused the rerun.")
        run = github.run_of(sha)
        if (run.state, run.attempt) == ("failure", effect.attempt):
            self.world.auditor.check_rerun(pull, sha)
            for name in [name for name, state in github.checks[sha].items() if state == "failure"]:
                github.run_check(sha, name)
        yield
