"""Telling the requester and the author when a delivery needs a person.

GitHub tells nobody of an edit, so a change to the status comment goes unnoticed. The first time
that a cause needs a person, a new comment therefore mentions them. The causes are read from the
verdicts: a block or a failure is one unless it waits for something in `_NEEDS_NOBODY`, and a wait
is one only if it is for an answer.
"""

from hashlib import sha256

from kernel.records import Effect
from kernel.turn import Turn
from pipeline.delivery.facts import PeopleNotified
from pipeline.delivery.observation import PullObservation
from pipeline.delivery.progress import record
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Awaited, Blocked, Failed, Step, Verdict, place_of
from pipeline.places import Item
from pipeline.repair_rounds import is_person
from pipeline.settings import Settings

_NEEDS_NOBODY: tuple[Awaited, ...] = ("line", "red_base", "recovery")
_OUTLASTS_A_PUSH: tuple[Awaited, ...] = (
    "base",
    "conversations",
    "dependency",
    "draft",
    "objection",
    "reviews",
    "settings",
    "settings_file",
)


class Notify(Effect, tag="delivery.notify"):
    """Post the comment that mentions people. `key` is also the comment's marker."""

    item: Item
    text: str
    occasion: str
    before_question: bool = False

    @property
    def key(self) -> str:
        return f"notify/{self.item.number}/{self.occasion}"

    @property
    def lane(self) -> str:
        """Keep the comment below the status comment, and above a question that comes with it."""
        return f"{'questions' if self.before_question else 'status'}/{self.item.number}"


def note_new_causes(turn: Turn[Deliveries], observation: PullObservation) -> None:
    """Record who is to be told, if the delivery has a cause that nobody was told of yet."""
    delivery, settings = turn.own.by_number.get(observation.item.number), observation.settings
    if delivery is None or (isinstance(settings, Settings) and not settings.deliver.notify):
        return
    if delivery.status == "withdrawn" and not _is_still_wanted(delivery, observation):
        return
    note_causes(turn, delivery, observation.pull.author)


def note_causes(turn: Turn[Deliveries], delivery: Delivery, author: str) -> None:
    """Do that for a delivery whose repository wants people to be told."""
    told = {cause for earlier in delivery.notified for cause in earlier.causes}
    causes = tuple(cause for cause in _causes(delivery) if cause not in told)
    logins = dict.fromkeys((delivery.request.by, author))
    people = tuple(filter(is_person, logins))  # A mention of an app could set it to work.
    if causes and people:
        record(turn, delivery, PeopleNotified(number=delivery.number, causes=causes, people=people))


def notify(turn: Turn[Deliveries], old: Delivery | None, new: Delivery) -> None:
    """Order the comment, if `note_new_causes` has just recorded that one is due."""
    if not new.notified or (old and old.notified == new.notified):
        return
    latest, sentences = new.notified[-1], _causes(new)
    mentions = " ".join(f"@{login}" for login in latest.people)
    paragraphs = [f"{mentions} This pull request needs you.", *map(sentences.get, latest.causes)]
    effect = Notify(
        item=new.item,
        text="\n\n".join(filter(None, paragraphs)),
        occasion=sha256(f"{new.requested_at} {latest.causes}".encode()).hexdigest()[:12],
        before_question=new.failure is not None,
    )
    turn.order(effect)


def _is_still_wanted(delivery: Delivery, observation: PullObservation) -> bool:
    """Say whether the request ended without anybody calling it off, as by a stranger's push."""
    stop = observation.stop  # It may be one that ended an earlier request.
    is_stopped = delivery.stopped_by or (stop and delivery.request.precedes(stop.comment, stop.at))
    return observation.pull.open and observation.pull.labelled and not is_stopped


def _causes(delivery: Delivery) -> dict[str, str]:
    """Return what needs a person now: for each cause, its name and the sentences that tell it."""
    if delivery.status == "withdrawn":
        return {"withdrawn": f"**Withdrawn.** {delivery.reason}"}
    if delivery.release or (delivery.failure and not delivery.ended):
        return {}  # The failure is dealt with: the line is free, or somebody chose to keep waiting.
    causes = {}
    for step, verdict in delivery.steps:
        is_stuck = isinstance(verdict, Blocked | Failed) and verdict.on not in _NEEDS_NOBODY
        if is_stuck or verdict.on == "answer":
            heading = f"{verdict.state.capitalize()} {place_of(step, verdict)}"
            link = f" ([details]({verdict.link}))" if verdict.link else ""
            causes[_name(delivery, step, verdict)] = f"**{heading}.** {verdict.reason}{link}"
    return causes


def _name(delivery: Delivery, step: Step, verdict: Verdict) -> str:
    """Name a cause, so that it stays the same while only the wording of its verdict changes.

    What is wrong with a commit is a new cause on the next commit, since whoever pushed that
    believes it to be mended. So is a failure after somebody has chosen to keep waiting, and each
    question and each failure of a repair.
    """
    repair = delivery.repairs.current
    if verdict.on == "answer" and repair and repair.question:
        return f"repair/Q{repair.question}"
    if isinstance(verdict, Failed):
        return f"{step}/failed/{delivery.since}"
    if verdict.on in _OUTLASTS_A_PUSH:
        return f"{step}/{verdict.on}"
    return f"{step}/{verdict.on}/{delivery.head}{_last_failed_repair(delivery)}"


def _last_failed_repair(delivery: Delivery) -> str:
    """Return a suffix that changes each time that a repair of the head fails."""
    ends = [each.finished for each in delivery.repairs.all if each.started.head == delivery.head]
    times = [end.at for end in ends if end and end.outcome in ("failed", "busy")]
    return f"/{times[-1]}" if times else ""
