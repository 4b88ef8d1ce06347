"""The truth about what a `Depends-On` line waits for, and what the product reads of it."""

from pipeline.delivery.depends_on import standing_of
from pipeline.delivery.facts import Ended
from pipeline.delivery.targets.facts import Restored, TakenBack
from tests.simulation.delivery.github import STREAM
from tests.simulation.world import Part


class Dependencies(Part):
    def __init__(self, world):
        super().__init__(world)
        self._github, self._site = world.github, world.site
        self._endings = {}  # By number, how its latest delivery has ended.
        self._taken_back = set()

    def has_run(self, pull):
        """Say whether a change has run on each of its targets. Another branch has none."""
        return pull.merge_sha is not None and all(
            any(self._github.has_change(commit, pull) for commit in place.ever_ran)
            for place in self._places_of(pull)
        )

    def standing_of(self, pull):
        """Stand in for `bot.features.delivery.dependency_proof`."""
        if pull.merge_sha is None:
            return "open" if pull.open else "closed"
        if pull.number in self._taken_back:
            return "taken_back"
        if delivery := self.world.store.state(STREAM).own.by_number.get(pull.number):
            return standing_of(delivery)
        if (status := self._endings.get(pull.number, "withdrawn")) != "withdrawn":
            return "met" if status == "delivered" else "failed"
        is_running = all(
            place.running and all(self._github.has_change(each, pull) for each in place.running)
            for place in self._places_of(pull)
        )
        return "met" if is_running else "unproven"

    def witness(self, input, turn):
        for entry in turn.entries:
            match fact := entry.fact:
                case Ended():
                    self._endings[fact.number] = fact.status
                case TakenBack():
                    self._taken_back.add(fact.item.number)
                case Restored(everywhere=True):
                    self._taken_back.discard(fact.item.number)

    def _places_of(self, pull):
        return self._site.touched_by(pull) if pull.base == "main" else []
