"""Makes up some weeks of finished deliveries, so that the demo's charts have something to show.

Living through them would take far too long. So their facts are written straight into the log, with
past times, and the real projections make the tables of them. Nothing is left under way.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from random import Random

from bot.demo import github
from bot.store.envelopes import Envelope
from bot.store.store import Store
from kernel import facts as kernel_facts
from kernel.budgets import DAY
from kernel.receipts import Receipt
from kernel.records import Fact, Input, Time
from kernel.state import Job
from kernel.text import TextBuffer
from kernel.turn import Turn
from pipeline.delivery import facts
from pipeline.delivery.evolve import evolve
from pipeline.delivery.repair_state import RepairFinished, RepairStarted
from pipeline.delivery.rerun_state import CheckOnCommit, Flaked
from pipeline.delivery.review import ReviewBrief
from pipeline.delivery.state import Deliveries
from pipeline.delivery.verdicts import Failed, Passed, Steps, commit
from pipeline.places import Item, Repo, deliveries_stream

DAYS = 42
_MINUTE, _HOUR = 60, 3600
_VERBS = ("Speed up", "Simplify", "Translate", "Log errors in", "Test", "Restyle", "Document")
_THINGS = ("the checkout", "invoices", "the search", "sign-up", "receipts", "the order list")
_FLAKY_CHECKS = ("e2e (firefox)", "e2e (firefox)", "e2e (webkit)", "integration")


class _Happened(Input):
    tag = "demo.happened"  # The log keeps only an input's tag, so this is no stored record.

    at: Time
    item: Item
    facts: tuple[Fact, ...]
    job: Job | None = None
    """A run that ended at this moment."""
    usd: float = 0


class _Recorder:
    """Stands in for the process of deliveries. It records what it is told, and decides nothing."""

    initial = Deliveries()

    def evolve(self, state: Deliveries, fact: Fact) -> Deliveries:
        return evolve(state, fact)

    def decide(self, turn: Turn[Deliveries], input: Input) -> None:
        assert isinstance(input, _Happened)
        if job := input.job:
            run, thread = turn.next_run, f"history/{turn.next_run}"
            turn.next_run += 1
            spent, receipt = kernel_facts.Spent(usd=input.usd), Receipt("A simulated run.")
            for step in (
                kernel_facts.RunQueued(thread, run, topic=input.item, job=job, hops=0),
                kernel_facts.RunStarted(thread, run, attempt=1, job=job),
                kernel_facts.RunFinished(
                    thread, run, attempt=1, spent=spent, job=job, receipt=receipt, session=None
                ),
            ):
                turn.record(input.item, step)
        for fact in input.facts:
            turn.record(input.item, fact)

    def react(self, turn: Turn[Deliveries], fact: Fact) -> None:
        pass


def invent_history(store: Store, repos: Sequence[github.Repo]) -> None:
    """Give the repositories a past. Call it before anything is opened in them."""
    random, texts = Random(7), TextBuffer()
    moments: list[_Happened] = []
    for start in _requests(random, store.clock()):
        [repo] = random.choices(repos, weights=range(len(repos), 0, -1))
        repo.earlier_numbers += 1
        place = Repo(id=repo.id, name=repo.full_name, installation=0)
        moments += _Story(Item(place, repo.earlier_numbers), start, random).tell(texts)
    logic = replace(store.logic, processes={"deliveries": _Recorder()}, followers=())
    with Store(store.database, logic).transaction() as transaction:
        for moment in sorted(moments, key=lambda moment: moment.at):
            transaction.now = moment.at
            stream = deliveries_stream(moment.item.repo.id)
            transaction.apply(Envelope(stream, moment, "the simulated past", texts=texts.bodies))


def _requests(random: Random, now: Time) -> Iterator[Time]:
    """Yield the times of the requests: in working hours, and few at weekends."""
    for days_ago in range(DAYS, -1, -1):
        midnight = (now // DAY - days_ago) * DAY
        is_weekend = datetime.fromtimestamp(midnight, UTC).weekday() >= 5
        count = random.randint(0, 1) if is_weekend else random.randint(3, 8)
        starts = sorted(midnight + random.uniform(8, 18) * _HOUR for _ in range(count))
        yield from (start for start in starts if start < now - 4 * _HOUR)


@dataclass
class _Story:
    """One delivery. Each of its parts moves `now` on."""

    item: Item
    now: Time
    random: Random

    def tell(self, texts: TextBuffer) -> Iterator[_Happened]:
        number, chance = self.item.number, self.random.random
        title = f"{self.random.choice(_VERBS)} {self.random.choice(_THINGS)}"
        request, head = facts.Request(by="maintainer", at=self.now, label="deliver"), self._sha()
        yield self._moment(
            facts.Requested(number, self.item, request, self.now),
            facts.Titled(number, texts.put(title)),
            facts.Bound(number, head=head, base="main", at=self.now, pushed_at=self.now),
        )
        self._wait(1, 3)
        yield self._run("reviewer", "review", head, usd=self.random.uniform(0.05, 0.4))
        self._wait(3, 14)
        if chance() < 0.12:
            self._wait(4, 10)
            check = CheckOnCommit(head, self.random.choice(_FLAKY_CHECKS), app=None, suite=None)
            yield self._moment(Flaked(number, check))
        if chance() < 0.12:
            broken, head = head, self._sha()
            yield from self._repair(broken, head)
        yield from self._ship(head, fails=chance() < 0.05)
        yield self._moment(facts.Closed(number))

    def _repair(self, broken: str, repaired: str) -> Iterator[_Happened]:
        number, usd = self.item.number, self.random.uniform(0.4, 1.6)
        started = RepairStarted(
            number,
            head=broken,
            branch=f"change-{number}",
            base="main",
            agent="coder",
            round=1,
            rounds=3,
            cause="the failure of `test`",
            at=self.now,
        )
        yield self._moment(started, facts.PeopleNotified(number, ("repair",), ("maintainer",)))
        self._wait(5, 30)
        yield self._run("coder", "work", broken, usd)
        yield self._moment(
            RepairFinished(number, outcome="pushed", at=self.now, sha=repaired, usd=usd),
            facts.Bound(
                number, head=repaired, base="main", at=self.now, pushed_at=self.now, repaired=True
            ),
        )
        self._wait(3, 14)

    def _ship(self, head: str, fails: bool) -> Iterator[_Happened]:
        number, sha = self.item.number, self._sha()
        merged = Steps(
            review=Passed("`reviewer` passed it."),
            checks=Passed(f"Every check passed on {commit(head)}."),
            merge=Passed(f"Merged into `main` as {commit(sha)}."),
        )
        yield self._moment(
            facts.Attempted(number, action="merge", head=head, at=self.now),
            facts.Merged(number, sha=sha, head=head, base="main", by="autoloop", at=self.now),
            facts.Judged(number, steps=merged, before=Steps(), at=self.now),
        )
        self._wait(2, 7)
        if fails:
            steps = replace(merged, deploy=Failed(f"The deployment failed for {commit(sha)}."))
            ended = facts.Ended(number, "failed", steps.deploy.reason, self.now, cause="deploy")
        else:
            steps = replace(
                merged,
                deploy=Passed(f"The deployment succeeded for {commit(sha)}."),
                live=Passed(f"{commit(sha)} is live."),
            )
            ended = facts.Ended(number, "delivered", steps.live.reason, self.now, proof="live")
        yield self._moment(facts.Judged(number, steps=steps, before=merged, at=self.now), ended)
        if fails:
            self._wait(10, 70)
            yield self._moment(facts.LineReleased(number, "A later commit is live."))

    def _run(self, agent: str, task: str, head: str, usd: float) -> _Happened:
        brief = ReviewBrief(self.item, head=head, base_sha=head)
        job = Job(agent=agent, task=task, brief=brief, repo=self.item.repo.name)
        return _Happened(at=self.now, item=self.item, facts=(), job=job, usd=usd)

    def _moment(self, *happened: Fact) -> _Happened:
        return _Happened(at=self.now, item=self.item, facts=happened)

    def _wait(self, fewest_minutes: float, most_minutes: float) -> None:
        self.now += self.random.uniform(fewest_minutes, most_minutes) * _MINUTE

    def _sha(self) -> str:
        return self.random.randbytes(20).hex()
