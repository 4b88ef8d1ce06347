"""Tells the facts about a subject as a story, with the chain of inputs that led to them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from sqlalchemy import select

from bot.errors import BadUsage, Failure
from bot.features.delivery.waiting_reverts import reverted_by
from bot.reports import visible
from bot.reports.numbers import RUN_OR_CARD
from bot.store import names, queries
from bot.store.access import OWNER, Access
from bot.store.projection import Logged
from bot.store.reporting import StoryLine
from bot.store.store import Store
from bot.store.tables import FACTS, INPUTS
from bot.timestamps import iso
from kernel import facts
from kernel.records import Fact, Time
from kernel.state import Question
from kernel.text import Read
from pipeline.delivery.facts import RevertOpened
from pipeline.places import item_subject

_LONGEST_CHAIN = 200
_MOST_FACTS = 1000
_ITEM = re.compile(
    r"(?:(?:https?://)?[^/]+/)?(?P<repository>[\w.-]+/[\w.-]+)"
    r"(?:#|/pull/|/issues/)(?P<number>[0-9]{1,18})(?:[/?#]\S*)?"
)


@dataclass(frozen=True)
class Cause:
    event: int
    at: Time
    input: str
    origin: str
    hops: int


@dataclass(frozen=True)
class Explanation:
    subject: str
    standing: Mapping[str, object]
    story: list[StoryLine]
    causes: list[Cause]
    """The inputs that led to the story's first fact, earliest first."""

    def view(self) -> dict[str, object]:
        return {
            **self.standing,
            "subject": self.subject,
            "facts": [_line_view(line) for line in self.story],
            "causes": [vars(cause) | {"at": iso(cause.at)} for cause in self.causes],
        }


def _line_view(line: StoryLine) -> dict[str, object]:
    at = iso(line.at)
    return {"seq": line.seq, "at": at, "fact": line.fact, "text": line.text, "event": line.event}


def explain(store: Store, subject: str, access: Access = OWNER) -> Explanation:
    """Tell the story of a subject, which is written as `OWNER/REPO#N`, `R12`, `Q12` or `E12`.

    What `access` may not see fails just as what doesn't exist. Inputs belong to the operator.
    """
    if found := re.fullmatch(r"([RQE])([0-9]{1,18})", subject.strip().upper()):
        about = {"R": _run, "Q": _card, "E": _event}[found[1]]
        standing, event, logged = about(store, int(found[2]), access)
        chain = _causes(store, event)
        before = _decided_on(store, [cause.event for cause in chain])
        story = _tell(store, [*before, *logged], access)
        return Explanation(found[0], standing, story, chain if access.is_owner else [])
    key = find_item(store, subject, access)
    story = story_of(store, key, access)
    standings = (standing(store, key) for standing in store.logic.reporting.standings)
    standing = {name: value for part in standings for name, value in part.items()}
    if not access.write.has(key):
        standing = visible.standing_for_reader(standing)
    causes = _causes(store, story[0].event) if story and access.is_owner else []
    return Explanation(subject, standing, story, causes)


def parse_item(name: str) -> tuple[str, int]:
    """Return the repository and the number in `OWNER/REPO#N`, or in a link to any of its pages."""
    if not (found := _ITEM.fullmatch(name.strip())):
        raise BadUsage(f"{name!r} names nothing. Write OWNER/REPO#N, R12, Q12 or E12.")
    return found["repository"], int(found["number"])


def find_item(store: Store, name: str, access: Access = OWNER) -> str:
    """Return the stored subject of an issue or pull request that is given by name or by link."""
    repository, number = parse_item(name)
    with store.database.read() as connection:
        ids = names.repo_ids(connection, repository)
    for subject in (item_subject(id, number) for id in ids if access.read.has_repo(id)):
        if store.history(subject, last=1) or reverted_by(store, subject):
            return subject
    raise Failure(f"Nothing is recorded about {repository}#{number}.")


def story_of(store: Store, subject: str, access: Access = OWNER) -> list[StoryLine]:
    """Tell a subject's facts, with those of related subjects such as a pull request's issue."""
    logged = store.history(subject)
    links = store.logic.reporting.relations
    related = {other for entry in logged for link in links for other in link(entry.fact)}
    for other in related - {subject}:
        logged += store.history(other)
    if not logged:  # A revert that awaits its label is known only from what it reverts.
        for delivery in reverted_by(store, subject)[:1]:
            logged = store.history(delivery.item.subject, [RevertOpened.tag], last=1)
    return _tell(store, logged, access)


def sentence(store: Store, fact: Fact) -> str:
    return _worded(store, fact, store.text)


def ids_in(store: Store, fact: Fact) -> tuple[str, ...]:
    """Return the runs and cards that autoloop's own words about the fact name."""
    own_words = _worded(store, fact, lambda words: words if isinstance(words, str) else "…")
    return tuple(RUN_OR_CARD.findall(own_words))


def _worded(store: Store, fact: Fact, read: Read) -> str:
    sentences = (narrate(fact, read) for narrate in store.logic.reporting.narrators)
    return next((text for text in sentences if text is not None), fact.tag)


def _tell(store: Store, logged: Iterable[Logged], access: Access) -> list[StoryLine]:
    """Word the facts in the order of the log, each once, and leave out the hidden ones.

    A revert's lines are marked, or its "Delivered" would read as that of the change that failed.
    """
    by_seq = {entry.seq: entry for entry in logged if visible.sees_fact(access, entry)}
    marks = {
        entry.fact.revert.subject: f"Revert #{entry.fact.revert.number} · "
        for entry in by_seq.values()
        if isinstance(entry.fact, RevertOpened)
    }
    return [
        StoryLine(
            seq=seq,
            at=entry.at,
            fact=entry.fact.tag,
            text=marks.get(entry.subject, "") + text,
            event=entry.input,
            ids=ids_in(store, entry.fact),
        )
        for seq, entry in sorted(by_seq.items())
        if (text := sentence(store, entry.fact))
    ]


_About = tuple[Mapping[str, object], int, list[Logged]]
"""How a subject stands, the number of the input that began it, and its facts."""


def _run(store: Store, number: int, access: Access) -> _About:
    if (row := queries.find_run(store, number)) is None or not access.read.has(row.subject):
        raise Failure(f"There is no run R{number}.")
    since = _since(store, row.subject, row.first_fact)
    related = [
        entry
        for entry in since
        if isinstance(entry.fact, facts.RunFact) and entry.fact.run == number
    ]
    return (
        visible.run(store, access, row),
        related[0].input,
        _decided_on(store, [entry.input for entry in related]),
    )


def _card(store: Store, number: int, access: Access) -> _About:
    if (stored := queries.find_card(store, number)) is None or not visible.sees_card(
        access, stored
    ):
        raise Failure(f"There is no card Q{number}.")
    since = _since(store, stored.card.topic.subject, stored.first_fact)
    related = [
        entry for entry in since if getattr(entry.fact, "card", None) in (number, stored.card)
    ]
    return (
        visible.card(store, access, stored),
        related[0].input,
        _decided_on(store, [entry.input for entry in related]),
    )


def _event(store: Store, number: int, access: Access) -> _About:
    if not (access.is_owner and _causes(store, number)):
        raise Failure(f"There is no event E{number}.")
    reached, latest = [number], [number]
    with store.database.read() as connection:
        while latest and len(reached) < _LONGEST_CHAIN:
            caused = select(INPUTS.c.number).where(INPUTS.c.cause.in_(latest))
            latest = [
                *connection.scalars(caused.limit(_LONGEST_CHAIN)),
                *_answers_to(store, latest),
            ]
            reached += latest
    return {"event": number}, number, _decided_on(store, reached)


def _since(store: Store, subject: str, seq: int) -> list[Logged]:
    found = select(FACTS).where(FACTS.c.subject == subject, FACTS.c.seq >= seq)
    return store.facts(found.order_by(FACTS.c.seq).limit(_MOST_FACTS))


def _decided_on(store: Store, events: list[int]) -> list[Logged]:
    """Return the facts that were recorded for these inputs."""
    return store.facts(select(FACTS).where(FACTS.c.input.in_(events)).limit(_MOST_FACTS))


def _causes(store: Store, event: int) -> list[Cause]:
    """Return the chain of inputs that ends with this one, earliest first."""
    chain: list[Cause] = []
    number: int | None = event
    with store.database.read() as connection:
        while number is not None and len(chain) < _LONGEST_CHAIN:
            row = connection.execute(select(INPUTS).where(INPUTS.c.number == number)).first()
            if row is None:
                break
            chain.append(
                Cause(event=row.number, at=row.at, input=row.tag, origin=row.origin, hops=row.hops)
            )
            number = row.cause or _asked_by(store, row.number)
    return chain[::-1]


def _asked_by(store: Store, event: int) -> int | None:
    """If this input answered a question, return the input that raised the question."""
    for entry in _decided_on(store, [event]):
        if isinstance(entry.fact, facts.CardAnswered):
            stored = queries.find_card(store, entry.fact.card.number)
            return _since(store, entry.subject, stored.first_fact)[0].input if stored else None
    return None


def _answers_to(store: Store, events: list[int]) -> Iterator[int]:
    """Yield the inputs that answered the questions which these inputs raised."""
    for entry in _decided_on(store, events):
        opened = entry.fact
        if not (isinstance(opened, facts.CardOpened) and isinstance(opened.card.content, Question)):
            continue
        for later in _since(store, entry.subject, entry.seq):
            if isinstance(later.fact, facts.CardAnswered) and later.fact.card == opened.card:
                yield later.input
