"""Reads ids such as `R12` and `Q12` from a command's arguments."""

import re

from bot.errors import BadUsage

_KINDS = {"R": "run", "Q": "card", "E": "source's event"}
RUN_OR_CARD = re.compile(r"(?<![\w/.-])[RQ][0-9]{1,18}(?![\w/#-])")


def number_of(letter: str, text: str) -> int:
    if found := re.fullmatch(rf"{letter}?([0-9]{{1,18}})", text.strip().upper()):
        return int(found[1])
    raise BadUsage(f"{text!r} is not the id of a {_KINDS[letter]}. Write one like {letter}12.")
