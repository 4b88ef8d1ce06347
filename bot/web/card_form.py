"""Submits a person's reply to a card, from its link, a chat button or the dashboard."""

import asyncio
import re
from collections.abc import Mapping

from bot.context.context import Context
from bot.features.runs.views import outcome_of
from bot.store.queries import StoredCard
from kernel.cards import AnswerCard, ResolveCard
from kernel.facts import AnswerRefused
from kernel.state import Notice
from kernel.turn import Message

LONGEST_ANSWER = 4000


async def submit_card(
    context: Context,
    stored: StoredCard,
    form: Mapping[str, str],
    *,
    by: str,
    origin: str,
    identified: bool = True,
) -> str | None:
    """Answer a question with the form's `choice` and `text`, or close a notice.

    Return the reason if the reply was refused, and None otherwise.
    """
    number, texts = stored.card.number, context.text_buffer()
    choice, text = form.get("choice", ""), form.get("text", "")
    if not stored.open:
        how = await asyncio.to_thread(outcome_of, context.store, stored)
        return f"Q{number} is no longer open, so this changed nothing. {how or ''}".strip()
    if isinstance(stored.card.content, Notice):
        await context.submit([Message(stored.stream, ResolveCard(number, "Seen.", by))], origin)
        return None
    if len(text) > LONGEST_ANSWER:
        return f"An answer may have {LONGEST_ANSWER:,} characters, and this has {len(text):,}."
    if not re.fullmatch("[0-9]{0,3}", choice) or not (choice or text):
        return "Choose an option, or write an answer."
    words = texts.put(text) if text else None
    answer = AnswerCard(number, by, int(choice) if choice else None, words, identified)
    [outcome] = await context.submit([Message(stored.stream, answer)], origin, texts)
    return next((fact.problem for fact in outcome.facts if isinstance(fact, AnswerRefused)), None)
