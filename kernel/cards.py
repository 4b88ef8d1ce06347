"""Cards: questions and notices for people. An open card costs nothing but its row."""

from typing import Any

from kernel.facts import AnswerRefused, CardAnswered, CardOpened, CardResolved
from kernel.records import Input, Record, Topic
from kernel.state import Answer, Card, Notice, Question
from kernel.text import Text, Words
from kernel.turn import Turn

OPEN_NOTICES = 50
"""A stream keeps this many open; a further one pushes out the oldest."""


class AnswerCard(Input, tag="card.answer"):
    card: int
    by: str
    choice: int | None = None
    """Counts from 0."""
    text: Text | None = None
    identified: bool = True
    """False when all that is known of the answerer is that they had the link."""
    via: Record | None = None


class ResolveCard(Input, tag="card.resolve"):
    card: int
    reason: Words
    by: str


def open_card(
    turn: Turn[Any],
    topic: Topic,
    content: Question | Notice,
    *,
    thread: str | None = None,
    purpose: Record | None = None,
) -> Card:
    """Open a card, unless the thread has one of that kind and key open already."""
    alike = [card for card in turn.desk.cards.values() if type(card.content) is type(content)]
    for card in alike:
        if content.key and (card.thread, card.content.key) == (thread, content.key):
            return card
    if isinstance(content, Notice) and not content.fyi and len(alike) >= OPEN_NOTICES:
        resolve(turn, alike[0].number, "Pushed out by newer notices.")
    owner = turn.desk.threads.get(thread or "")
    group = owner.job.group if owner else None
    card = Card(turn.number_card(), topic, content, thread, purpose, group)
    turn.record(topic, CardOpened(card))
    return card


def answer(turn: Turn[Any], given: AnswerCard) -> None:
    """The first answer wins: it closes the card, and later ones are refused."""
    card = turn.desk.cards.get(given.card)
    if card is None:
        problem = f"Q{given.card} is no longer open."
        turn.record(None, AnswerRefused(given.card, given.by, problem, True, given.via))
    elif isinstance(card.content, Notice):
        problem = f"Q{card.number} is a notice, so there is nothing to answer."
        turn.record(card.topic, AnswerRefused(card.number, given.by, problem, via=given.via))
    elif fault := _fault(card, card.content, given):
        turn.record(card.topic, AnswerRefused(card.number, given.by, fault, via=given.via))
    else:
        taken = Answer(card.number, card.content, given.choice, given.text, given.by, turn.now)
        turn.record(card.topic, CardAnswered(card, taken, given.via))


def _fault(card: Card, question: Question, given: AnswerCard) -> str | None:
    options = f"a number from 1 to {len(question.options)}"
    if question.approval and not given.identified:
        return f"Q{card.number} is an approval, so it needs an answerer whose identity is known."
    if given.choice is not None and not 0 <= given.choice < len(question.options):
        return f"Q{card.number} has no such option. Answer with {options}."
    if given.choice is None and (card.purpose or given.text is None):
        return f"Q{card.number} needs one of its options. Answer with {options}."
    return None


def dismiss(turn: Turn[Any], wish: ResolveCard) -> None:
    """Close a card on request. One with a purpose stays: something waits for its answer."""
    card = turn.desk.cards.get(wish.card)
    if card and card.purpose is None:
        resolve(turn, card.number, wish.reason, wish.by)


def resolve(turn: Turn[Any], number: int, reason: Words, by: str = "autoloop") -> None:
    """Close a card with no answer."""
    if card := turn.desk.cards.get(number):
        turn.record(card.topic, CardResolved(card, reason, by))
