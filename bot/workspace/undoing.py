"""Tells from the trees alone whether later commits have undone a merged change.

Each file of the change is followed from the merge, commit by commit and through renames. A commit
undoes the file's change if it puts back what was there before, whatever else it does in that file.
The change stays undone until a commit makes it again. Any other edit, also of the same lines,
changes nothing about that. The whole change is undone when every one of its files is.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from os import fsdecode

from bot.workspace import diffs
from bot.workspace.diffs import ABSENT, FileChange, Hunk
from bot.workspace.git import Git, readable

_COMMITS_SEARCHED = 100


@dataclass(frozen=True)
class Undoing:
    """The last commit that undid some of a change, and the files in which it is undone."""

    commit: str
    paths: tuple[str, ...]
    whole: bool


@dataclass(frozen=True)
class _Version:
    """A file as it is in one commit. Its mode is `ABSENT` if it is not there."""

    path: str
    mode: str
    blob: str


@dataclass(frozen=True)
class _Step:
    """One commit on the way from the merge, with what it changed."""

    parent: str
    commit: str
    changes: dict[str, FileChange]
    """By path. A rename is there under both of its names."""


async def find_undoing(
    git: Git, before: str, merge: str, later: str, is_ignored: Callable[[str], bool]
) -> Undoing | None:
    """Return what `later` lacks of the change from `before` to `merge`, or None if nothing.

    Ignored files, such as a changelog, don't count, unless the change has no others.
    """
    changed = await diffs.changes(git, before, merge, renames=True)
    counted = [
        file for file in changed if not (is_ignored(file.path) and is_ignored(file.old_path))
    ]
    files = counted or changed
    steps = await _steps(git, merge, later)
    undone = {file: step for file in files if (step := await _undone_by(git, file, steps))}
    undoing_commits = {step.commit for step in undone.values()}
    undoing_steps = [step for step in steps if step.commit in undoing_commits]
    if not undone or await _was_moved(git, before, merge, undone, undoing_steps):
        return None
    return Undoing(
        commit=undoing_steps[-1].commit,
        paths=tuple(readable(file.path) for file in undone),
        whole=len(undone) == len(files),
    )


async def undoes_an_earlier_commit(git: Git, before: str, merge: str) -> bool:
    """Say whether the change from `before` to `merge` wholly undoes a recent commit."""
    paths = {change.path for change in await diffs.changes(git, before, merge)}
    options = ("--first-parent", "--parents", "--min-parents=1", f"-{_COMMITS_SEARCHED}")
    for line in (await git.text("rev-list", *options, before)).splitlines():
        commit, parent, *_ = line.split()
        if paths.issuperset(change.path for change in await diffs.changes(git, parent, commit)):
            undoing = await find_undoing(git, parent, commit, merge, is_ignored=lambda _: False)
            if (
                undoing
                and undoing.whole
                and undoing
                != await find_undoing(git, parent, commit, before, is_ignored=lambda _: False)
            ):
                return True
    return False


async def _steps(git: Git, merge: str, later: str) -> list[_Step]:
    """Return the commits that lead from `merge` to `later`, by first parents where they can."""
    listing = await git.text("rev-list", "--ancestry-path", "--parents", f"{merge}..{later}")
    parents = {commit: rest for commit, *rest in map(str.split, listing.splitlines())}
    chain = [later]
    while chain[-1] in parents:
        chain.append(next(sha for sha in parents[chain[-1]] if sha in parents or sha == merge))
    pairs = list(pairwise(reversed(chain)))
    options = (
        "--stdin",
        "--always",
        "-r",
        "--raw",
        "-z",
        "--find-renames",
        "--ignore-submodules=none",
    )
    request = "".join(f"{commit} {parent}\n" for parent, commit in pairs).encode()
    fields = iter(fsdecode(await git.data("diff-tree", *options, stdin=request)).split("\0")[:-1])
    changes: list[dict[str, FileChange]] = []
    for field in fields:
        if field.startswith(":"):
            names = [next(fields) for _ in range(2 if " R" in field else 1)]
            changes[-1] |= dict.fromkeys(names, *diffs.parse_changes([field, *names]))
        else:  # A commit's id comes before its changes.
            changes.append({})
    return [_Step(*pair, changed) for pair, changed in zip(pairs, changes, strict=True)]


async def _undone_by(git: Git, file: FileChange, steps: Iterable[_Step]) -> _Step | None:
    """Return the step since which the file's change is undone, or None if it is not."""
    original = _Version(file.old_path, file.old_mode, file.blobs[0])
    merged = _Version(file.path, file.mode, file.blobs[1])
    current, undone_by = merged, None
    for step in steps:
        previous, current = current, _follow(current, step, file)
        if current == previous:
            continue
        if undone_by is None and await _makes(git, merged, original, previous, current):
            undone_by = step
        elif undone_by and await _makes(git, original, merged, previous, current):
            undone_by = None
    return undone_by


def _follow(version: _Version, step: _Step, file: FileChange) -> _Version:
    """Return the file as it is after the step."""
    if change := step.changes.get(version.path):
        version = _Version(change.path, change.mode, change.blobs[1])
    if version.mode == ABSENT:
        # Git misses a rename of a file that has changed much, so look under its two known names.
        for path in (file.old_path, file.path):
            change = step.changes.get(path)
            if change and change.path == path and change.mode != ABSENT:
                return _Version(path, change.mode, change.blobs[1])
    return version


async def _makes(
    git: Git, old: _Version, new: _Version, previous: _Version, current: _Version
) -> bool:
    """Say whether the step from `previous` to `current` leaves the change `old` to `new` made."""
    if ABSENT in (new.mode, current.mode):
        return new.mode == current.mode
    if old.path != new.path and current.path != new.path:
        return False
    if old.mode != new.mode and current.mode != new.mode:
        return False
    if new.blob in (old.blob, current.blob):
        return True
    if not all(version.mode.startswith("100") for version in (old, new, previous, current)):
        return False
    wanted = await diffs.hunks_between(git, old.blob, new.blob)
    if _are_among(wanted, await diffs.hunks_between(git, old.blob, current.blob)):
        return True
    # Next to somebody else's edit, the hunks run together. Then only the step's own lines show it.
    stepped = await diffs.hunks_between(git, previous.blob, current.blob)
    if not wanted or _lines(wanted) != _lines(stepped):
        return False
    # The step may have changed equal lines at another place, and left these alone.
    opposite = await diffs.hunks_between(git, new.blob, old.blob)
    return not _are_among(opposite, await diffs.hunks_between(git, new.blob, current.blob))


def _are_among(wanted: Sequence[Hunk], hunks: Sequence[Hunk]) -> bool:
    """Say whether each wanted hunk is one of `hunks`. All start from the same blob."""
    present = {(hunk.old.start, hunk.body) for hunk in hunks}
    return bool(wanted) and all((hunk.old.start, hunk.body) in present for hunk in wanted)


def _lines(hunks: Iterable[Hunk]) -> Counter[bytes]:
    """Count the added and the removed lines, each with its sign."""
    return Counter(line for hunk in hunks for line in hunk.body.splitlines())


async def _was_moved(
    git: Git, before: str, merge: str, files: Iterable[FileChange], steps: Iterable[_Step]
) -> bool:
    """Say whether the steps put most of the change's new lines elsewhere, as a refactor does."""
    by_blobs = await diffs.hunks_by_blobs(git, before, merge)
    hunks = [hunk for file in files for hunk in by_blobs.get(file.blobs, ())]
    new_lines = set(_stripped(hunks, b"+")) - set(_stripped(hunks, b"-"))
    added: set[bytes] = set()
    for step in steps if new_lines else ():
        for in_file in (await diffs.hunks_by_blobs(git, step.parent, step.commit)).values():
            added.update(_stripped(in_file, b"+"))
    return len(new_lines & added) > len(new_lines) / 2


def _stripped(hunks: Iterable[Hunk], sign: bytes) -> Iterator[bytes]:
    """Yield the text of the lines with this sign, without blank ones and without indentation."""
    lines = (line[1:].strip() for line in _lines(hunks) if line.startswith(sign))
    return filter(None, lines)
