"""Compares two commits: as patch text, as changed files, as commentable lines, or as one hash."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import accumulate, islice
from typing import Literal

from bot.workspace.git import Git, readable

ABSENT, LINK, SUBMODULE = "000000", "120000", "160000"

_DIFF = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
_LARGEST_PATCH = 32_000_000
_MOST_SEARCHED = 500_000_000
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n", re.MULTILINE)
_MOST_DIFFED_ALONE = 1000
_SECTION = re.compile(rb"(?m)^(?=diff --git )")
_BINARY = re.compile(rb"(?m)^Binary files .* differ$")
_LFS_POINTER = re.compile(rb"(?m)^[ +]version https://git-lfs\.github\.com/spec/")
_NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ufffd]")
_MOST_NOT_TEXT = 0.3

Blobs = tuple[str, str]
Gap = Literal["binary", "cut", "lfs", "submodule"]


@dataclass(frozen=True)
class FileChange:
    old_mode: str
    mode: str
    blobs: Blobs
    old_path: str
    path: str


@dataclass(frozen=True)
class Hunk:
    old: range
    new: range
    """Both ranges are line numbers, counted from 0."""
    body: bytes


@dataclass(frozen=True)
class Patch:
    """One file's part of a diff."""

    change: FileChange
    data: bytes
    gap: Gap | None = None
    """Why the patch doesn't show all that changes in the file, or None if it does."""

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")


def parse_changes(fields: Iterable[str]) -> list[FileChange]:
    """Reads git's `--raw -z` format."""
    changes, rest = [], iter(fields)
    for header in rest:
        old_mode, mode, old_blob, blob, status = header.removeprefix(":").split()
        old_path = next(rest)
        path = next(rest) if status.startswith("R") else old_path
        changes.append(FileChange(old_mode, mode, (old_blob, blob), old_path, path))
    return changes


async def changes(git: Git, old: str, new: str, *, renames: bool = False) -> list[FileChange]:
    detection = "--find-renames" if renames else "--no-renames"
    return parse_changes(await git.names(*_DIFF, "--raw", "-z", detection, old, new))


async def text(git: Git, old: str, new: str, limit: int) -> tuple[str, bool]:
    """Return the diff, of at most `limit` bytes, and whether any of it was cut."""
    shown = await patches(git, old, new, limit)
    return "".join(patch.text for patch in shown), any(patch.gap == "cut" for patch in shown)


async def patches(git: Git, old: str, new: str, limit: int) -> list[Patch]:
    """Return a patch for every changed file. Together they have at most `limit` bytes."""
    files = await changes(git, old, new, renames=True)
    output = await git.run(*_DIFF, "--patch", "--find-renames", old, new, limit=_LARGEST_PATCH)
    sections = iter(_SECTION.split(output.data)[1 : -1 if output.truncated else None])
    found, diffed_alone, bytes_alone = [], 0, 0
    for file in files:
        # Git writes a change of type, as from a file to a link, as a removal and an addition.
        retyped = ABSENT not in (file.old_mode, file.mode) and file.old_mode[:2] != file.mode[:2]
        section_count = 2 if retyped else 1
        file_sections = list(islice(sections, section_count))
        data = b"".join(file_sections)
        if len(file_sections) == section_count and not _BINARY.search(data):
            found.append(Patch(file, data, _gap(file, data)))
        elif diffed_alone < _MOST_DIFFED_ALONE and bytes_alone < _LARGEST_PATCH:
            found.append(await _patch_alone(git, old, new, file, limit))
            diffed_alone += 1
            bytes_alone += len(found[-1].data)
        else:
            found.append(Patch(file, data, "cut"))
    return _within(found, limit)


async def _patch_alone(git: Git, old: str, new: str, file: FileChange, limit: int) -> Patch:
    """Diff one file as text, and call it binary only if much of it is not text.

    Git calls a file binary for a single NUL, which doesn't keep a script from running.
    """
    options = ("--patch", "--text", "--find-renames", old, new, "--", file.old_path, file.path)
    output = await git.run(*_DIFF, *options, limit=limit)
    header, _, hunks = output.data.partition(b"\n@@ ")
    if not await asyncio.to_thread(_is_mostly_text, hunks):
        gap: Gap | None = None if file.mode == ABSENT else "binary"
        return Patch(file, header + b"\nBinary files differ\n", gap)
    if output.truncated:
        return Patch(file, _whole_lines(output.data), "cut")
    return Patch(file, output.data, _gap(file, output.data))


def _is_mostly_text(hunks: bytes) -> bool:
    content = b"".join(re.findall(rb"(?m)^[ +-](.*)", hunks.partition(b"\n")[2]))
    characters = content.decode(errors="replace")
    return len(_NOT_TEXT.findall(characters)) <= _MOST_NOT_TEXT * len(characters)


def _gap(file: FileChange, data: bytes) -> Gap | None:
    if file.mode == SUBMODULE:
        return "submodule"
    return "lfs" if _LFS_POINTER.search(data) else None


def _within(found: list[Patch], limit: int) -> list[Patch]:
    """Cut the patches down to `limit` bytes in all.

    The smallest get their room first, so that a huge lock file can't crowd out a one-line change.
    """
    fitted, left = list(found), limit
    for index in sorted(range(len(found)), key=lambda index: len(found[index].data)):
        patch = found[index]
        if len(patch.data) > left:
            fitted[index] = replace(patch, data=_whole_lines(patch.data[:left]), gap="cut")
        left -= len(fitted[index].data)
    return fitted


def _whole_lines(data: bytes) -> bytes:
    return data[: data.rfind(b"\n") + 1]


async def commentable_lines(git: Git, old: str, new: str) -> dict[str, frozenset[int]]:
    """Return, for each changed file, the numbers of its new lines that the diff shows."""
    hunks = await hunks_by_blobs(git, old, new, context=3)
    return {
        readable(change.path): frozenset(
            line + 1 for hunk in hunks.get(change.blobs, ()) for line in hunk.new
        )
        for change in await changes(git, old, new, renames=True)
        if change.mode not in (ABSENT, SUBMODULE)
    }


async def identity(git: Git, old: str, new: str) -> str:
    """Return a hash of the change that stays the same when only its line numbers move.

    `git patch-id` won't do: it ignores whitespace, and which of two similar places changed. A file
    whose change can't be identified by its lines is identified by its blobs, which errs towards a
    new hash.
    """
    files = await changes(git, old, new, renames=True)
    hunks = await hunks_by_blobs(git, old, new)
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
    """Hash each hunk with just enough of the lines around it to make its place unique.

    Line numbers play no part.
    """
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


async def hunks_by_blobs(git: Git, old: str, new: str, context: int = 0) -> dict[Blobs, list[Hunk]]:
    """Return each file's hunks, by its old and new blob.

    File names would be a worse key, since a patch quotes them and they can be ambiguous.
    """
    options = ("--patch", f"--unified={context}", "--full-index", "--find-renames")
    output = await git.run(*_DIFF, *options, old, new, limit=_LARGEST_PATCH)
    sections = re.split(rb"(?m)^diff --git ", output.data)
    found = {}
    for section in sections[: -1 if output.truncated else None]:
        header, *rest = _HUNK.split(section)
        if rest and (index := re.search(rb"(?m)^index (\w+)\.\.(\w+)", header)):
            found[index[1].decode(), index[2].decode()] = _parse_hunks(rest)
    return found


async def hunks_between(git: Git, old_blob: str, new_blob: str) -> list[Hunk]:
    """Return the hunks from one blob to another, with no context. A binary file has none."""
    options = ("--no-ext-diff", "--no-textconv", "--unified=0")
    return _parse_hunks(_HUNK.split(await git.data("diff", *options, old_blob, new_blob))[1:])


def _parse_hunks(parts: list[bytes]) -> list[Hunk]:
    """Read what `_HUNK` has split: each hunk's four numbers, and then its body."""
    return [
        Hunk(_lines(*parts[at : at + 2]), _lines(*parts[at + 2 : at + 4]), parts[at + 4])
        for at in range(0, len(parts), 5)
    ]


def _lines(first: bytes, count: bytes | None) -> range:
    """Convert a hunk header's first line and count to a range that counts from 0."""
    length = int(count or 1)
    # An empty range is given by the line before it.
    start = int(first) - 1 if length else int(first)
    return range(start, start + length)
