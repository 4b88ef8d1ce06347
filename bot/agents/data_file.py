"""The data file: all that other people wrote reaches an agent through it, and no other way."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from bot.reports.views import iso
from bot.store.queries import StoredCard
from kernel.state import Answer, Question, Thread, Timer
from kernel.text import Read, Text


def write_data_file(
    path: Path, thread: Thread, cards: Iterable[StoredCard], own: Mapping[str, object], read: Read
) -> None:
    run = thread.runs[0]
    data = {
        "run": run.number,
        "task": run.job.task,
        "events": [],
        "answers": [_answer(answer) for answer in run.answers],
        "timers": [_timer(timer) for timer in run.timers],
        "waiting": [_timer(timer) for timer in thread.timers.values()],
        "open": [_card(stored) for stored in cards],
        "decided": [_answer(answer) for answer in thread.decided],
        **({"receipt_problem": run.unreadable} if run.unreadable else {}),
        **own,
    }

    def spell_out(value: object) -> str:
        if isinstance(value, Text):
            return read(value)
        raise TypeError(f"a {type(value).__name__} has no place in the data file")

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    text = json.dumps(data, indent=2, ensure_ascii=False, default=spell_out)
    path.write_text(text, encoding="utf-8", errors="replace")


def _answer(answer: Answer) -> dict[str, object]:
    question = answer.question
    return {
        "card": answer.card,
        "title": question.title,
        "question": question.text,
        "options": question.options,
        "choice": answer.choice,
        "chosen": None if answer.choice is None else question.options[answer.choice],
        "text": answer.text,
        "about": question.about,
        "by": answer.by,
        "at": iso(answer.at),
    }


def _timer(timer: Timer) -> dict[str, object]:
    return {"key": timer.key, "at": iso(timer.at), "about": timer.about}


def _card(stored: StoredCard) -> dict[str, object]:
    content = stored.card.content
    return {
        "card": stored.card.number,
        "kind": "ask" if isinstance(content, Question) else "notice",
        "title": content.title,
        "text": content.text,
        "options": content.options if isinstance(content, Question) else (),
        "key": content.key,
        "at": iso(stored.opened_at),
    }
