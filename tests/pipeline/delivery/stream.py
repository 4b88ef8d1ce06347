"""A repository's delivery process in memory, with no GitHub and no store.

A test says what an observation shows, and reads the verdicts and the effects that were ordered.
No effect is carried out, and time passes only when a test moves `now`.
"""

from dataclasses import fields

from kernel.cards import AnswerCard
from kernel.loop import decide, initial_state
from kernel.turn import Cancel, TurnContext
from pipeline.comments.records import Commanded, Comment
from pipeline.delivery.check_observation import Check
from pipeline.delivery.deploy_observation import AfterMerge, Deploy, VersionObservation
from pipeline.delivery.effects import Advance, Advanced
from pipeline.delivery.facts import Requested
from pipeline.delivery.observation import (
    BeforeMerge,
    Labelled,
    MergedPhase,
    OpenPhase,
    Pull,
    PullEvent,
    PullObservation,
    Unread,
)
from pipeline.delivery.process import DeliveryProcess
from pipeline.delivery.state import CHECKING_TARGETS
from pipeline.delivery.targets.effects import TargetObservation, TargetUnchanged
from pipeline.places import Item, deliveries_stream
from pipeline.settings import ByEnvironment, DeliverSettings, LiveSettings, Settings
from tests.pipeline.delivery.builders import BASE_SHA, HEAD, ME, REPO

LATER = "f" * 40
START = 10_000
GREEN = (Check("test", "success"),)
LIVE = LiveSettings("https://shop.example/version")
DEPLOYS = {"deploy": ByEnvironment("production"), "live": LIVE}


class Stream:
    """Its keywords are the repository's `deliver` settings."""

    def __init__(self, **deliver):
        self.settings = Settings(deliver=DeliverSettings(**{"settle": 0} | deliver))
        self.now = START
        self.state = initial_state(DeliveryProcess())
        self.deliveries = {}  # Unlike the state, this keeps a delivery after it has ended.
        self.effects = []  # Those of the latest input.
        self.orders = []  # The same with their times, and the cancellations.
        self._pulls = 0
        self._next_numbers = (1, 1, 1)

    def send(self, input):
        process = DeliveryProcess()
        context = TurnContext(deliveries_stream(1), self.now, *self._next_numbers)
        turn = decide(process, self.state, input, context)
        own = self.state.own
        for entry in turn.entries:
            own = process.evolve(own, entry.fact)
            self.deliveries |= own.by_number
        self.state = turn.state
        self._next_numbers = (turn.event + 1, turn.next_run, turn.next_card)
        self.orders = turn.orders
        self.effects = [order.effect for order in turn.orders if not isinstance(order, Cancel)]
        self.messages = turn.messages
        return [entry.fact for entry in turn.entries]

    def ordered(self, kind):
        return [effect for effect in self.effects if isinstance(effect, kind)]

    @property
    def cards(self):
        return list(self.state.desk.cards.values())

    def answer(self, choice):
        """Answer the newest question. The choices count from 1, as people see them."""
        self.send(AnswerCard(self.cards[-1].number, "maintainer", choice - 1))

    def open(self, **shown):
        self._pulls += 1
        return PullRequest(self, self._pulls, shown)

    def labelled(self, **shown):
        return self.open(**shown).label()

    def green(self, **shown):
        return self.labelled(checks=GREEN, **shown)


class PullRequest:
    """`shown` is what GitHub shows, keyed by the field names of an observation's records."""

    def __init__(self, stream, number, shown):
        self.stream = stream
        self.item = Item(REPO, number)
        self.merge_sha = str(number) * 40
        self.shown = {
            "head": HEAD,
            "base": "main",
            "base_sha": BASE_SHA,
            "opened_at": START - 100,
            "writers": ("maintainer", "writer"),
            "events": (),
        } | shown
        self.advance = None  # What the latest observation asked of GitHub.

    @property
    def delivery(self):
        return self.stream.deliveries[self.item.number]

    @property
    def state(self):
        """As `status at step`, or the status alone if it is delivered or withdrawn."""
        status = self.delivery.status
        if status in ("delivered", "withdrawn"):
            return status
        return f"{status} at {self.delivery.steps.current[0]}"

    @property
    def action(self):
        return self.advance.action if self.advance else None

    def observe(self, **changes):
        """Change what GitHub shows, and send an observation of it."""
        self.shown |= changes
        facts = self.stream.send(self._observation())
        if any(isinstance(fact, Requested) for fact in facts):
            self.stream.send(self._observation())  # A new request is judged by the next one.
        self._observe_targets()
        self.advance = next(iter(self.stream.ordered(Advance)), None)
        return self

    def after(self, seconds, **changes):
        self.stream.now += seconds
        return self.observe(**changes)

    def event(self, kind, by="writer"):
        events = self.shown["events"]
        self.shown["events"] = (*events, PullEvent(len(events) + 1, kind, by, self.stream.now))
        return self

    def label(self, by="maintainer"):
        head, base = self.shown["head"], self.shown["base"]
        webhook = Labelled(self.item, "deliver", by, head, base, self.stream.now)
        self.event("labeled", by).observe(labelled=True, heard=webhook)
        self.shown |= {"heard": None, "used_event": len(self.shown["events"])}
        return self

    def command(self, command):
        comment = Comment(self.item, 1, "maintainer", self.stream.now, True, "writer")
        self.stream.send(Commanded(comment, command, self.stream.settings))
        return self

    def github_answers(self, refusal=None, **how):
        assert self.advance
        self.stream.send(Advanced(self.item.number, refusal, **how))
        return self

    def merge(self, by=ME):
        if by == ME:
            self.github_answers()
        return self.observe(open=False, merge_sha=self.merge_sha, merged_by=by)

    def deploy(self, state="success", sha=None):
        earlier = self.shown.get("deploys", ())
        deploy = Deploy(str(len(earlier)), sha or self.merge_sha, state)
        return self.observe(deploys=(deploy, *earlier))

    def probe(self, *commits, every=10):
        """Let the endpoint show these commits in turn. All but `BASE_SHA` contain the merge."""
        for sha in commits:
            self.after(every, sighting=shows(sha))
        return self

    def go_live(self, sha=None):
        sha = sha or self.merge_sha
        return self.deploy(sha=sha).probe(sha, sha, sha)

    def _observe_targets(self):
        """Answer for the targets as if this were the only pull request that went there."""
        stream, number = self.stream, self.item.number
        delivery = stream.state.own.by_number.get(number)
        if delivery and delivery.steps.merge == CHECKING_TARGETS:
            for name in delivery.lines:
                stream.send(TargetUnchanged(name, stream.now))
            stream.send(self._observation())
        for name in delivery.targets if delivery else ():
            earlier, after = stream.effects, self._observation().phase.after
            live = stream.state.own.targets[name].settings.live
            probe = after.sighting if live else VersionObservation("")
            stream.send(
                TargetObservation(
                    REPO, name, stream.now, stream.settings, probe, afters={number: after}
                )
            )
            stream.effects = earlier + stream.effects

    def _observation(self):
        shown = {"sighting": shows(BASE_SHA)} | self.shown
        known = {field.name for record in _RECORDS for field in fields(record)}
        assert shown.keys() <= known, shown.keys() - known

        def part(record):
            return {
                field.name: shown[field.name] for field in fields(record) if field.name in shown
            }

        pull = Pull(**part(Pull))
        delivery = self.stream.state.own.by_number.get(self.item.number)
        settings = self.stream.settings.deliver
        phase = Unread()
        if delivery and pull.merge_sha:
            phase = MergedPhase(settings, AfterMerge(**part(AfterMerge)))
        elif delivery and pull.open:
            phase = OpenPhase(settings, BeforeMerge(**part(BeforeMerge)))
        return PullObservation(
            item=self.item,
            at=self.stream.now,
            request=delivery.request if delivery else None,
            settings=self.stream.settings,
            pull=pull,
            me=ME,
            phase=phase,
            **part(PullObservation),
        )


_RECORDS = (PullObservation, Pull, BeforeMerge, AfterMerge)


def shows(sha):
    return VersionObservation(f"shows `{sha[:7]}`", sha, has_merge=sha != BASE_SHA)
