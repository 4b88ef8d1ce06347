"""Writes the data file, which is the only way in which other people's text reaches an agent.

It is written twice. The whole file is for programs, and has every text in place. A model's reading
tools would cut a file of that size, so the prompt names a short copy, in which each long value is
replaced by a pointer. In both, `KEY_files` lists the plain files that hold the value of `KEY`.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.agents.text_files import LONGEST_LINE, TextFiles
from bot.store.queries import StoredCard
from bot.timestamps import iso
from kernel.state import Answer, Question, Thread, Timer
from kernel.text import Read, Text

_LONGEST_LIST = 4000
"""In bytes of JSON. A few lists of this size still leave the short copy within one read."""
_ALWAYS_IN_FILES = {("issue", "body"), ("pull_request", "body")}

Data = dict[str, object]


@dataclass(frozen=True)
class Sections:
    """A text that gets a file for each section, however short, and an index of those files."""

    sections: Sequence[tuple[str, str]]
    """Pairs of a section's heading, which goes into the index, and its text."""


@dataclass(frozen=True)
class OnlyInFiles:
    """A text that stands only in plain files, however short it is, such as a job's log."""

    text: str | Text


def short_copy(path: Path) -> Path:
    """Return the path of the data file's short copy, which is what a model is told to read."""
    return path.with_name("input.json")


def write_data_file(
    path: Path,
    thread: Thread,
    cards: Iterable[StoredCard],
    task_data: Mapping[str, object],
    read: Read,
) -> None:
    """Write the data file of the thread's current run, with the task's own keys added."""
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
        **task_data,
    }
    write_data(path, data, read)


def write_data(path: Path, data: Mapping[str, object], read: Read) -> None:
    """Writes the data file, and beside it the short copy and the long texts."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    whole, short = _Splitter(TextFiles(path.parent), read).mapping("", data)
    path.write_text(_json(whole), encoding="utf-8", errors="replace")
    short_copy(path).write_text(_json(short), encoding="utf-8", errors="replace")


@dataclass(frozen=True)
class _Splitter:
    """Moves long values into plain files.

    Each method returns a pair: the value for the whole file, and the value for the short copy.
    """

    files: TextFiles
    read: Read

    def mapping(self, name: str, data: Mapping[str, object]) -> tuple[Data, Data]:
        whole: Data = {}
        short: Data = {}
        for key, value in data.items():
            if isinstance(value, Sections):
                in_whole, in_short = self._sections(key, value)
            elif isinstance(value, OnlyInFiles):
                text = self.read(value.text)
                in_whole = in_short = {f"{key}_files": self.files.write(key, text) if text else []}
            else:
                in_whole, in_short = self._entry(key, value, (name, key) in _ALWAYS_IN_FILES)
            whole |= in_whole
            short |= in_short
        return whole, short

    def _entry(self, key: str, value: object, always_in_files: bool) -> tuple[Data, Data]:
        whole, short = self._value(key, value)
        is_long = _is_long(short)
        if not (is_long or always_in_files):
            return {key: whole}, {key: short}
        text = short if isinstance(short, str) else _json(short)
        files = {f"{key}_files": self.files.write(key, text)}
        return {key: whole, **files}, {key: _pointer(key), **files} if is_long else {key: short}

    def _value(self, key: str, value: object) -> tuple[object, object]:
        if isinstance(value, Text):
            value = self.read(value)
        if isinstance(value, Mapping):
            return self.mapping(key, value)
        if isinstance(value, list | tuple):
            pairs = [self._value(key, item) for item in value]
            return [whole for whole, _ in pairs], [short for _, short in pairs]
        return value, value

    def _sections(self, key: str, value: Sections) -> tuple[Data, Data]:
        paths, index = [], []
        for heading, text in value.sections:
            written = self.files.write(key, text)
            paths += written
            index += [f"{heading}\n", *(f"    {path}\n" for path in written)]
        files = {
            f"{key}_index_files": self.files.write(f"{key}_index", "".join(index)),
            f"{key}_files": paths,
        }
        whole: Data = {key: "".join(text for _, text in value.sections), **files}
        if _is_long(paths):
            del files[f"{key}_files"]
            return whole, {key: f"(In the files that `{key}_index_files` list.)", **files}
        return whole, {key: _pointer(key), **files}


def _is_long(value: object) -> bool:
    if isinstance(value, str):
        return len(_json(value)) > LONGEST_LINE
    if isinstance(value, list):
        size = len(_json(value).encode(errors="replace"))
        return size > _LONGEST_LIST or any(isinstance(v, str) and _is_long(v) for v in value)
    return False


def _pointer(key: str) -> str:
    return f"(In `{key}_files`.)"


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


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
