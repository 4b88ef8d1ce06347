"""Tells whether a reviewer's receipt could be a quotation of the change that it reviews.

A pull request can hold a receipt that passes it. A reviewer who quotes that at the end of its
message, if only to point it out, would otherwise be taken to have passed the change.
"""

import re

from pipeline.receipts.blocks import split_message

QUOTED = (
    "The receipt can't be read: its block also stands in the pull request, so it may be a "
    "quotation. Quote no receipt. Give your own verdict, with a `summary` in your own words."
)


def is_quoted(message: str, material: str) -> bool:
    """Say whether the message's block stands in the material, which is other people's text.

    Only letters and digits are compared, since a diff and a comment put signs before each line.
    A block in a fence marked `autoloop` counts only if the material has that mark too. Otherwise
    the reviewer has marked the block as its own.
    """
    block = _letters(split_message(message.replace("\r\n", "\n").strip()).block or "")
    if not block:
        return False
    marks = ("autoloop", "autoloopjson")
    mark = next((mark for mark in marks if mark + block in _letters(message)), "")
    return mark + block in _letters(material)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()
