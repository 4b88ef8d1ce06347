"""From a settings file's bytes to its text, however the editor saved it."""

import codecs
import re
from pathlib import Path

from bot.errors import BadUsage

MAX_BYTES = 1024 * 1024

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class BadFile(BadUsage):
    def __init__(self, name: str, line: int | None, cause: str) -> None:
        super().__init__(f"{name}, line {line}: {cause}" if line else f"{name}: {cause}")


def read_bytes(path: Path) -> bytes:
    """At most one byte past the limit, which is enough for `decode` to refuse the file."""
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def decode(data: bytes, name: str, limit: int = MAX_BYTES) -> str:
    """The text, with no byte-order mark and with every line ending as a newline."""
    if len(data) > limit:
        raise BadFile(name, None, f"it is larger than the limit of {limit // 1024} KiB.")
    encoding = _encoding(data)
    try:
        text = _tidy(data.decode(encoding))
    except UnicodeDecodeError as error:
        line = _tidy(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        cause = f"this is not {encoding.upper()} text. Save the file as UTF-8."
        raise BadFile(name, line, cause) from None
    if control := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", text):
        cause = f"there is a control character (U+{ord(control[0]):04X}). Remove it."
        raise BadFile(name, line_at(text, control.start()), cause)
    if text.lstrip().startswith("```"):
        raise BadFile(name, line_at(text, text.index("`")), "remove the Markdown code fence.")
    return text


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows by the zero beside the first character, which is ASCII.
    return {0: "utf-16-be", 1: "utf-16-le"}.get(data.find(0, 0, 2), "utf-8")


def _tidy(text: str) -> str:
    # DOS tools end a file with Ctrl-Z.
    return re.sub(r"\r{1,2}\n|\r", "\n", text.lstrip("\ufeff").removesuffix("\x1a"))
