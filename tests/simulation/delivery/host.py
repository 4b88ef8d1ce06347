"""Stands in for the effect handlers of `bot.features.delivery`.

Each is a generator, and the world moves at every `yield`. The observer is the product's own.
"""

from collections import defaultdict
from dataclasses import replace

from kernel import operator
from kernel.turn import Message
from pipeline.delivery import effects, facts
from pipeline.delivery.freshness import fingerprint, needs_renewal
from pipeline.delivery.observation import OpenPhase, PullObservation, Reviewer
from pipeline.delivery.observer import EventsLag, needs_events, observe_delivery
from pipeline.delivery.review import ReviewBrief
from pipeline.delivery.review_requests import FindReviewer, ReviewerFound
from pipeline.delivery.targets.effects import ObserveTarget
from pipeline.delivery.targets.observer import observe_target
from tests.simulation.conversation import ME, REPO
from tests.simulation.delivery.github import STREAM
from tests.simulation.delivery.reader import SimulatedPullReader, SimulatedTargetReader
from tests.simulation.service import Postponed, Unreachable
from tests.simulation.world import Part


class Host(Part):
    reader = SimulatedPullReader

    def __init__(self, world):
        super().__init__(world)
        self._github, self._talk = world.github, world.conversation
        self.history = defaultdict(list)  # By pull request, the facts that the observer reads.
        self.reviews = {}  # By diff.
        self.updates = set()  # The commits by which autoloop brought a branch up to date.
        self._reverts = {}
        self._postponed = {}  # By pull request, the `seen_at` of an attempt that had to wait.
        self._busy = world.pick(0, 0.3, 0.8)
        self._talk.attendants.append(lambda item: self._delivery(item.number) and STREAM)
        world.agents.errands[ReviewBrief] = self._review
        world.service.performers |= {
            effects.Observe: self._observe,
            ObserveTarget: self._observe_target,
            effects.Advance: self._advance,
            effects.Dequeue: self._dequeue,
            effects.DequeueAgain: self._dequeue,
            effects.ShowStatus: self._show_status,
            effects.SetLabels: self._set_labels,
            effects.OpenRevert: self._open_revert,
            effects.WakeAll: self._wake_all,
            FindReviewer: self._find_reviewer,
        }

    def witness(self, input, turn):
        for entry in turn.entries:
            if isinstance(entry.fact, facts.Requested):
                self._accept_base(entry.fact)
            match fact := entry.fact:
                case facts.Requested() | facts.Bound():
                    self.history[fact.number].append(fact)
                case facts.LabelIgnored():
                    self.history[fact.item.number].append(fact)
                case facts.StopNoted():
                    self.history[int(entry.subject.partition("#")[2])].append(fact)
                case facts.Reviewed():
                    self.reviews[fact.diff] = fact
                case facts.ReviewedOnRequest(reviewed=reviewed):
                    self.reviews[reviewed.diff] = reviewed

    def _accept_base(self, requested):
        """A request for a pull request that is merged already is for the branch where it went."""
        pull = self._github.pulls[requested.number]
        if pull.merge_sha and requested.request.base == pull.base:
            pull.judged_base = pull.base

    def heal(self):
        self.world.after(1500, self._search)

    def _search(self):
        """As the search for labels does, whose webhooks may have been lost."""
        for pull in self._github.open_pulls:
            if pull.labelled and not self._delivery(pull.number):
                self._github.tell(effects.Noticed(pull.item))

    def _delivery(self, number):
        return self.world.store.state(STREAM).own.by_number.get(number)

    def pause(self):
        pauses = self.world.store.state(operator.STREAM).own.by_scope
        pause = operator.pause_over(pauses, operator.scopes(REPO.name), self.world.now)
        return pause and pause.sentence

    def _observe(self, effect):
        at, pull = self.world.now, self._github.pulls[effect.item.number]
        delivery, earlier_events = self._delivery(pull.number), tuple(pull.events)
        reader = self.reader(self, pull)
        yield
        shown, settings = reader.shown_pull(), self._talk.settings
        yield
        events = ()
        if needs_events(delivery, merged_by_us=shown.merged_by == ME):
            events = self.world.pick(earlier_events, tuple(pull.events))
        observation = PullObservation(
            item=effect.item,
            at=at,
            request=delivery and delivery.request,
            settings=settings,
            pull=shown,
            me=ME,
            events=events,
            heard=effect.heard,
            priority=self.world.holds.priorities.get(pull.number),
        )
        try:
            observation = yield from observe_delivery(reader, observation, delivery).__await__()
        except EventsLag:
            raise Unreachable from None
        is_open = isinstance(observation.phase, OpenPhase)
        if is_open and self._github.is_green(shown.head) and self.world.trouble(0.15):
            self.world.people.tempt(pull)
            yield self.world.within(40)
        if delivery and settings.mode == "on":
            yield
        return observation

    def _observe_target(self, effect):
        world, state = self.world, self.world.store.state(STREAM).own
        reading = observe_target(
            SimulatedTargetReader(world, effect.name), effect, state, world.now
        )
        observation = yield from reading.__await__()
        yield 0
        return observation

    def _advance(self, effect):
        world, pull = self.world, self._github.pulls[effect.item.number]
        world.people.tempt(pull)
        yield self._seconds_until_an_attempt(pull)
        if world.trouble(self._busy / 10):
            world.service.use_up_writes()
        has_waited = self._postponed.pop(pull.number, None) == effect.seen_at
        if self.pause() or effect.seen_at < world.service.started or has_waited:
            return effects.Advanced(pull.number, counted=False)
        try:
            world.service.require_room("merge")
        except Postponed:
            self._postponed[pull.number] = effect.seen_at
            raise
        return (yield from self._attempt(pull, effect))

    def _attempt(self, pull, effect):
        world = self.world
        try:
            if (seen_at := (yield from self._renew(effect))) is None:
                return effects.Advanced(pull.number, counted=False)
            effect = replace(effect, seen_at=seen_at)
            yield
            changed = pull.base != effect.delivery.base or (effect.label and not pull.labelled)
            if changed and world.chance(0.5):  # The last read may reach a replica that lags.
                return effects.Advanced(pull.number, counted=False)
            world.people.retarget_at_the_last_moment(pull)
            if world.now > effect.deadline:
                return effects.Advanced(pull.number, "Too late.", passing=True)
            refusal = self._ask(pull, effect)
            yield
        except Unreachable:
            return effects.Advanced(pull.number, "No answer.", passing=True)
        return effects.Advanced(pull.number, refusal)

    def _seconds_until_an_attempt(self, pull):
        """On a busy host an attempt waits for a place, and people have time to act meanwhile."""
        if not self.world.trouble(self._busy):
            return 0
        self.world.people.tempt(pull)
        return self.world.within(5, 30, 45)

    def _renew(self, effect):
        """Return when all was last seen to be as it was judged, or None if it no longer is."""
        world = self.world
        if not needs_renewal(effect, world.now):
            return effect.seen_at
        again = yield from self._observe(effects.Observe(effect.item))
        is_same = fingerprint(again) == effect.fingerprint
        outcome = "succeeded" if is_same else "failed"
        world.trace(world.now, f"the renewal for #{effect.item.number} has {outcome}")
        world.counts[f"renewals that {outcome}"] += 1
        return again.at if is_same else None

    def _ask(self, pull, effect):
        github, action = self._github, effect.action
        self.world.trace(self.world.now, f"GitHub is asked to {action} #{pull.number}")
        if action != "update":
            self.world.auditor.check_request(pull)
        if refusal := github.refusal(pull, effect.head):
            return refusal
        if action == "update":
            github.push(pull, ME, update=True)
            self.updates.add(pull.head)
        elif action == "merge" and github.is_behind(pull):
            return "It is out of date."
        else:
            pull.judged_base = effect.delivery.base
            self.world.auditor.check_merge(pull)
            self.world.inspector.check_merge(pull)
            if action == "merge":
                github.merge(pull, ME)
            else:
                self.world.after(self.world.within(0.1, 5), github.enqueue, pull, effect.head)
        return None

    def _find_reviewer(self, effect):
        pull = self._github.pulls[effect.comment.item.number]
        yield
        head, diff = pull.head, self._github.diffs[pull.head]
        reviewer = Reviewer("reviewer", diff=diff, earlier=self.reviews.get(diff))
        yield
        reviewer = reviewer if self._talk.deliver.review else None
        return ReviewerFound(effect.comment, reviewer, head, under_way=effect.under_way)

    def _review(self, effect):
        self.world.auditor.check_review(effect.run.job.brief)
        yield self.world.within(10, 60, 400)
        return {"report": facts.Review(blocks=self.world.trouble(0.2))}

    def _dequeue(self, effect):
        yield
        self.world.service.require_room("merge")
        self._github.dequeue(self._github.pulls[effect.item.number], ME)
        yield

    def _show_status(self, effect):
        self.world.service.require_room()
        yield
        self._github.pulls[effect.delivery.number].shown = effect.delivery
        yield

    def _set_labels(self, effect):
        pull = self._github.pulls[effect.item.number]
        self.world.service.require_room()
        yield
        if effect.remove:
            self._github.unlabel(pull, ME)
        if effect.add == "deliver":
            self._github.label(pull, ME)
        yield

    def _open_revert(self, effect):
        github, number = self._github, effect.item.number
        numbers = tuple(merged.number for merged in (effect.merged, *effect.earlier))
        yield
        if (revert := self._reverts.get((number, effect.card))) is None:
            if effect.soak and self.world.trouble(0.1):
                return effects.RevertDeclined(number, "a deploy is under way")
            self.world.service.require_room()
            revert = self._reverts[number, effect.card] = github.open_pull(ME)
            revert.reverts = tuple(github.pulls[each] for each in numbers)
            revert.inverse, revert.is_automatic = revert.head, effect.soak is not None
            self.world.people.add_to(revert)
        yield
        request = effect.soak and facts.Request(
            ME, revert.opened_at, "deliver", sha=revert.head, base="main", reverts=numbers
        )
        return effects.RevertReady(number, revert.item, request)

    def _wake_all(self, effect):
        yield 0
        self.world.submit(Message(STREAM, effects.Woken()))
