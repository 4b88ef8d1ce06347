"""What differs between two commits: as text, as files, as lines, and as one hash."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from itertools import accumulate

from bot.workspace.git import Git, readable

ABSENT, LINK, SUBMODULE = "000000", "120000", "160000"

_DIFF = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
_LARGEST_PATCH = 32_000_000
_MOST_SEARCHED = 500_000_000
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n", re.MULTILINE)

Blobs = tuple[str, str]


@dataclass(frozen=True)
class Change:
    old_mode: str
    mode: str
    blobs: Blobs
    old_path: str
    path: str


@dataclass(frozen=True)
class Hunk:
    old: range
    new: range
    """Line numbers, from 0."""
    body: bytes


def parse_changes(fields: Iterable[str]) -> list[Change]:
    """Reads git's `--raw -z` format."""
    changes, rest = [], iter(fields)
    for header in rest:
        old_mode, mode, old_blob, blob, status = header.removeprefix(":").split()
        old_path = next(rest)
        path = next(rest) if status.startswith("R") else old_path
        changes.append(Change(old_mode, mode, (old_blob, blob), old_path, path))
    return changes


async def changes(git: Git, old: str, new: str, *, renames: bool = False) -> list[Change]:
    detection = "--find-renames" if renames else "--no-renames"
    return parse_changes(await git.names(*_DIFF, "--raw", "-z", detection, old, new))


async def text(git: Git, old: str, new: str, limit: int) -> tuple[str, bool]:
    output = await git.run(*_DIFF, "--patch", "--find-renames", old, new, limit=limit)
    whole_lines = output.data[: output.data.rfind(b"\n") + 1]
    return whole_lines.decode(errors="replace"), output.truncated


async def commentable_lines(git: Git, old: str, new: str) -> dict[str, frozenset[int]]:
    hunks = await _hunks(git, old, new, context=3)
    return {
        readable(change.path): frozenset(
            line + 1 for hunk in hunks.get(change.blobs, ()) for line in hunk.new
        )
        for change in await changes(git, old, new, renames=True)
        if change.mode not in (ABSENT, SUBMODULE)
    }


async def identity(git: Git, old: str, new: str) -> str:
    """`git patch-id` won't do: it is blind to whitespace, and to which of two like places changed.

    Whatever can't be told by its lines is told by its blobs, which errs towards a new identity.
    """
    files = await changes(git, old, new, renames=True)
    hunks = await _hunks(git, old, new, context=0)
    edited = (file for file in files if file.blobs in hunks and file.old_mode.startswith("100"))
    originals = await read_blobs(git, {file.blobs[0] for file in edited})

    def digest() -> str:
        total = sha256()
        for file in files:
            original, edits = originals.get(file.blobs[0]), hunks.get(file.blobs)
            content: object = file.blobs
            if file.blobs[0] == file.blobs[1]:
                content = None
            elif original and edits and len(original) * len(edits) < _MOST_SEARCHED:
                content = _anchored(original, edits)
            total.update(
                ascii((file.old_path, file.path, file.old_mode, file.mode, content)).encode()
            )
        return total.hexdigest()

    return await asyncio.to_thread(digest)


async def read_blobs(git: Git, ids: Iterable[str]) -> dict[str, bytes]:
    data = await git.data("cat-file", "--batch", stdin="".join(f"{id}\n" for id in ids).encode())
    blobs, position = {}, 0
    while position < len(data):
        start = data.index(b"\n", position) + 1
        name, _, size = data[position:start].decode().split()
        blobs[name] = data[start : start + int(size)]
        position = start + int(size) + 1
    return blobs


def _anchored(original: bytes, hunks: list[Hunk]) -> list[bytes]:
    """Places each hunk by just enough of the lines around it to be unique, not by their numbers."""
    starts = [0, *accumulate(len(line) + 1 for line in original.split(b"\n"))]
    anchored = []
    for hunk in hunks:
        context = 1
        while True:
            start = starts[max(hunk.old.start - context, 0)]
            around = original[start : starts[min(hunk.old.stop + context, len(starts) - 1)]]
            if original.find(around) == start and original.find(around, start + 1) < 0:
                break
            context *= 2
        offset = starts[hunk.old.start] - start
        anchored.append(sha256(b"%d %d " % (offset, len(around)) + around + hunk.body).digest())
    return anchored


async def _hunks(git: Git, old: str, new: str, context: int) -> dict[Blobs, list[Hunk]]:
    """Keyed by blobs, because a patch's file names are quoted and can be ambiguous."""
    options = ("--patch", f"--unified={context}", "--full-index", "--find-renames")
    output = await git.run(*_DIFF, *options, old, new, limit=_LARGEST_PATCH)
    sections = re.split(rb"(?m)^diff --git ", output.data)
    found = {}
    for section in sections[: -1 if output.truncated else None]:
        header, *rest = _HUNK.split(section)
        if rest and (index := re.search(rb"(?m)^index (\w+)\.\.(\w+)", header)):
            found[index[1].decode(), index[2].decode()] = [
                Hunk(_lines(*rest[at : at + 2]), _lines(*rest[at + 2 : at + 4]), rest[at + 4])
                for at in range(0, len(rest), 5)
            ]
    return found


def _lines(first: bytes, count: bytes | None) -> range:
    length = int(count or 1)
    # An empty range is given by the line before it.
    start = int(first) - 1 if length else int(first)
    return range(start, start + length)
