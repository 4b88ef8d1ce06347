"""The simulation's readers: the product's observers read the model of GitHub through them."""

import types

from pipeline.delivery.check_observation import Check
from pipeline.delivery.depends_on import Dependency
from pipeline.delivery.deploy_observation import AfterMerge, Revert
from pipeline.delivery.observation import BeforeMerge, Pull, Reviewer
from tests.simulation.conversation import REPO


@types.coroutine
def _let_the_world_move():
    yield


class SimulatedPullReader:
    def __init__(self, host, pull):
        self._host, self._world, self._github = host, host.world, host.world.github
        self._pull = pull
        self._shown = None

    def shown_pull(self):
        """Read the pull request. The later reads are about the head and base that this one saw."""
        pull = self._pull
        self._shown = Pull(
            head=pull.head,
            base=pull.base,
            opened_at=pull.opened_at,
            open=pull.open,
            labelled=pull.labelled,
            draft=pull.draft,
            fork=pull.fork,
            mergeable=None if self._world.trouble(0.05) else not pull.conflict,
            behind=self._github.is_behind(pull),
            merge_sha=pull.merge_sha,
            merged_by=pull.merged_by,
            in_stack=self._world.stacks.is_native(pull),
            author=self._world.conversation.places[pull.item][1],
        )
        return self._shown

    async def read_facts(self, tags, last):
        found = [fact for fact in self._host.history[self._pull.number] if fact.tag in tags]
        return found[-last:]

    async def predates_activation(self, request):
        return False

    async def read_evidence(self, rules):
        await _let_the_world_move()
        return self._world.auto.evidence(self._pull, self._shown)

    async def read_rules_at(self, at):
        return self._world.auto.rules_at(at)

    async def read_posted_stop(self, delivery):
        """The model has no list of comments to read, so a stop arrives only as a webhook."""

    async def read_writers(self, people, apps):
        return tuple(sorted(set(people) & set(self._world.conversation.writers)))

    async def read_before_merge(self, settings, delivery):
        await _let_the_world_move()
        github, pull, shown = self._github, self._pull, self._shown
        checks, diff = github.checks[shown.head].items(), github.diffs[shown.head]
        reviewer = Reviewer("reviewer", diff=diff, earlier=self._host.reviews.get(diff))
        is_bound = delivery.bound and delivery.bound.head == shown.head
        is_private_fork = pull.fork and pull.number % 3 == 0
        return BeforeMerge(
            base_sha=github.branches[shown.base][-1],
            checks=tuple(Check(name, state) for name, state in checks if state != "absent"),
            protection=github.protection,
            opinions={"maria": "CHANGES_REQUESTED"} if pull.opposed else {},
            reviewer=reviewer if settings.review else None,
            pushes=() if is_bound or is_private_fork else tuple(pull.pushes[:30]),
            updates=tuple(push.after for push in pull.pushes if push.after in self._host.updates),
            pause=self._host.pause(),
            base_pull=github.base_pulls.get(shown.base),
            on_default_branch=shown.base == "main",
            stacked=self._world.stacks.is_open_branch(shown.base),
            stack=self._world.stacks.view(pull, shown, delivery),
            freeze=self._world.holds.freeze,
            red_on_base=self._world.holds.red_checks(shown.base),
            targets=self._world.site.names_for(pull) if settings.targets else None,
            is_inverse=github.is_inverse(pull, shown.head),
            dependencies=self._read_dependencies(),
        )

    def _read_dependencies(self):
        if (other := self._pull.depends_on) is None:
            return ()
        return (Dependency(other.item.title, self._world.dependencies.standing_of(other)),)

    async def read_merge(self, settings, delivery):
        await _let_the_world_move()
        revert = self._github.pulls.get(delivery.revert)
        has_arrived = revert and revert.merge_sha and revert.base == self._shown.base
        return AfterMerge(
            on_default_branch=self._shown.base == "main",
            targets=self._world.site.names_for(self._pull) if settings.targets else None,
            revert_closed=bool(revert) and not revert.open and not has_arrived,
        )


class SimulatedTargetReader:
    def __init__(self, world, name):
        self._world, self._github, self._place = world, world.github, world.site.places[name]
        self._answer = None

    async def read_answer(self, live):
        self._answer = self._answer or self._place.probe()
        return self._answer

    async def read_settings(self):
        await _let_the_world_move()
        return REPO, self._world.conversation.settings

    async def read_version(self, live):
        return await self.read_answer(live)

    async def read_deployed(self, deploy):
        return next(reversed(self._place.deployed), None)

    async def read_relation(self, later, earlier):
        return "ahead" if self._github.contains(later, earlier) else "behind"

    async def read_after_merge(self, settings, delivery, sighting):
        await _let_the_world_move()
        sha, newest_first = delivery.merged.sha, reversed(self._place.deploys)
        deploys = [deploy for deploy in newest_first if self._github.contains(deploy.sha, sha)]
        return AfterMerge(deploys=tuple(deploys) if settings.deploy else (), sighting=sighting)

    async def read_revert(self, settings, merged, running):
        has_change = self._github.has_change(running, self._github.pulls[merged.number])
        return None if has_change else Revert(running, by="maria", paths=("app.py",))
