"""Keeps one worktree for each thread.

    worktrees/NAME/tree/         the files, which an agent may change at will
    worktrees/NAME/git/N/        git directories for the agent, see `agent_repository`
    worktrees/NAME/state.json    written last: without it, the worktree is half-made
    worktrees/NAME/set-up        says that its packages are installed, from the package cache
    worktrees/NAME/made.json     lists the ignored files that were there after `setup`
    worktrees/NAME/packages      ignores the package folders that the repository doesn't
    worktrees/NAME/aside/        holds the agent's ignored files while checks run, see `leftovers`
    worktrees/NAME/checking      says that any change since the checkpoint is a check's
    worktrees/NAME/converted/    holds files on their way into the tree, see `index.convert`

The host writes those git directories and never lets git obey them or a `.git` among the files.
"""

import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from pathlib import Path

from bot.workspace.agent_repository import (
    borrows_only_lent,
    is_whole,
    lend_history,
    point,
    write_git_directory,
)
from bot.workspace.folders import delete, disk_use, held, write_whole
from bot.workspace.git import Git, GitError, commit_id, readable
from bot.workspace.mirror import Mirror, Mirrors, Remote
from bot.workspace.refs import fetch_refs
from bot.workspace.space import leaving_room
from bot.workspace.submodules import Submodule, submodules_of

FindRemote = Callable[[str], Awaitable[Remote | None]]
"""Returns the repository at a submodule's URL if agents may see it.

A stranger may have written the URL.
"""

Keep = Callable[[], Awaitable[Collection[str]]]
"""Gives the keys whose worktrees are needed now."""

MIRROR_BYTES = 20 * 10**9
SET_UP = "set-up"
CHECKING = "checking"
MADE_BY_SETUP = "made.json"
PACKAGES_TO_IGNORE = "packages"
_MOST_SUBMODULES = 100
_DEEPEST_SUBMODULE = 4


@dataclass
class _State:
    head: str
    mirrors: list[str] = field(default_factory=list)
    """The names of the mirrors: the worktree's own first, then one for each submodule."""
    missing: list[str] = field(default_factory=list)
    submodules: dict[str, str] = field(default_factory=dict)
    """Each submodule's commit by its path, in the order of `mirrors`."""

    @staticmethod
    def read(folder: Path) -> "_State | None":
        try:
            return _State(**json.loads((folder / "state.json").read_text()))
        except (FileNotFoundError, ValueError):
            return None

    def write(self, folder: Path) -> None:
        write_whole(folder / "state.json", json.dumps(asdict(self)))


@dataclass(frozen=True)
class CheckedOutSubmodule:
    path: str
    sha: str
    git: Git


@dataclass(frozen=True)
class Worktree:
    path: Path
    mirror: Mirror
    read_only: tuple[Path, ...]
    """The paths that git needs in order to read this worktree from inside a sandbox.

    The sandbox must mount them read-only at the same paths, after it has mounted `path`.
    """
    missing_submodules: tuple[str, ...]
    """The paths of the submodules that were not fetched. Their folders are empty."""
    submodules: tuple[CheckedOutSubmodule, ...] = ()

    @property
    def head(self) -> str:
        """The commit that was checked out, or the latest checkpoint."""
        return self._state().head

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[Git]:
        """Lock the worktree, and yield a `Git` for its files.

        The `Git` has the mirror's configuration, and an index that holds `head`. It ignores the
        package folders that `setup` has made.
        """
        ignored = {"core.excludesFile": str(self.path.parent / PACKAGES_TO_IGNORE)}
        config = {**self.mirror.git.config, **ignored}
        async with held(self.path.parent) as lock:
            with replace(self.mirror.git, locks=(lock,), config=config).on(self.path) as git:
                await git.run("read-tree", self.head)
                yield git

    async def move_head(self, git: Git, sha: str) -> None:
        """Make `sha` the head. `git` must come from `locked`, and its index must hold `sha`."""
        await write_git_directory(git, sha, self.path.parent / "git/0", self.mirror)
        replace(self._state(), head=sha).write(self.path.parent)

    def _state(self) -> _State:
        if state := _State.read(self.path.parent):
            return state
        raise GitError("The worktree has been removed.")


class Worktrees:
    def __init__(self, mirrors: Mirrors) -> None:
        self._mirrors = mirrors
        self._root = mirrors.home / "worktrees"

    async def checkout(
        self, key: str, mirror: Mirror, sha: str, submodules: FindRemote | None = None
    ) -> Worktree:
        """Make a clean checkout, in place of whatever the key had. A key's path never changes."""
        await mirror.ensure(sha)
        if mirror.remote:
            await fetch_refs(mirror)
        folder = self._folder(key)
        async with held(folder) as lock:
            await _empty(folder)
            checkout = _Checkout(self._mirrors, folder, lock, submodules, _State(sha))
            try:
                async with leaving_room(folder):
                    await checkout.fill(mirror, sha, folder / "tree", depth=0)
            except (GitError, OSError):
                await _empty(folder)  # Half a checkout may have filled the disk.
                raise
            checkout.state.write(folder)
            return self._worktree(folder, mirror, checkout.state)

    async def resume(self, key: str, mirror: Mirror) -> Worktree | None:
        """Return the key's worktree as it was left, or None if it is gone."""
        folder = self._folder(key)
        if not folder.exists():
            return None
        async with held(folder) as lock:
            state = _State.read(folder)
            if not state or state.mirrors[0] != mirror.folder.name:
                return None
            worktree = self._worktree(folder, mirror, state)
            # A sandbox mounts `.git`, and would follow a link that was put in its place.
            if worktree.path.is_dir():
                await point(worktree.path, folder / "git/0")
            if not all(path.exists() for path in worktree.read_only):
                return None
            if not is_whole(folder / "git/0"):
                with replace(mirror.git, locks=(lock,)).on(worktree.path) as git:
                    await git.run("read-tree", state.head)
                    await write_git_directory(git, state.head, folder / "git/0", mirror)
            if mirror.remote:
                await self._hide_other_work(folder, mirror, state)
            return self._worktree(folder, mirror, state)

    async def _hide_other_work(self, folder: Path, mirror: Mirror, state: _State) -> None:
        """Convert the git directories that an earlier release wrote. The files stay as they are."""
        for number, name in enumerate(state.mirrors):
            source, directory = self._mirrors.named(name), folder / f"git/{number}"
            if source.published.exists() and borrows_only_lent(source, directory):
                continue
            if number == 0:
                await fetch_refs(mirror)
            async with source.fetching():
                sha = commit_id((directory / "HEAD").read_text().strip())
                await lend_history(source, sha, directory)

    async def disk_use(self, key: str) -> int:
        """Return the bytes that the key's worktree takes up, or 0 if it has none."""
        return await disk_use(self._folder(key))

    async def remove(self, key: str) -> None:
        async with held(folder := self._folder(key)):
            await _discard(folder)

    async def prune(self, keep: Keep, mirror_bytes: int = MIRROR_BYTES) -> None:
        """Remove the worktrees that `keep` doesn't name, then the mirrors that aren't needed."""

        async def kept() -> set[Path]:
            return set(map(self._folder, await keep()))

        for folder in set(self._root.glob("*")) - await kept():
            async with held(folder):
                # A run may have started to use the worktree meanwhile.
                if folder not in await kept():
                    await _discard(folder)
        await self._mirrors.prune(self.mirrors_in_use(), mirror_bytes)

    def forget_set_up(self, mirror: str, busy: Collection[str]) -> bool:
        """Mark this mirror's worktrees as needing `setup` again, and return True.

        If one of their keys is in `busy`, change nothing and return False.
        """
        states = {folder: _State.read(folder) for folder in self._root.glob("*")}
        folders = {
            folder for folder, state in states.items() if state and state.mirrors[0] == mirror
        }
        if not folders.isdisjoint(map(self._folder, busy)):
            return False
        for folder in folders:
            (folder / SET_UP).unlink(missing_ok=True)
        return True

    def mirrors_in_use(self) -> set[str]:
        states = filter(None, map(_State.read, self._root.glob("*")))
        return {name for state in states for name in state.mirrors}

    def _folder(self, key: str) -> Path:
        return self._root / sha256(key.encode()).hexdigest()[:20]

    def _worktree(self, folder: Path, mirror: Mirror, state: _State) -> Worktree:
        objects = (self._mirrors.named(name).lent / "objects" for name in state.mirrors)
        read_only = (*dict.fromkeys(objects), folder / "git", folder / "tree/.git")
        submodules = tuple(
            CheckedOutSubmodule(path, sha, self._mirrors.named(name).git)
            for (path, sha), name in zip(state.submodules.items(), state.mirrors[1:], strict=False)
        )
        return Worktree(folder / "tree", mirror, read_only, tuple(state.missing), submodules)


def relocate(root: Path, former_home: Path, home: Path) -> None:
    """Correct the paths by which git finds its directories and objects, after a home has moved."""
    before, after = (os.fsencode(f"{folder}/") for folder in (former_home, home))
    for folder, _, names in os.walk(root):
        for file in (Path(folder, name) for name in names if name in (".git", "alternates")):
            if not file.is_symlink():
                text = file.read_bytes()
                if text.removeprefix(b"gitdir: ").startswith(before):
                    file.write_bytes(text.replace(before, after, 1))


@dataclass
class _Checkout:
    """A checkout under way, through all its submodules."""

    mirrors: Mirrors
    folder: Path
    lock: int
    find_remote: FindRemote | None
    state: _State
    asked: int = 0

    async def fill(self, mirror: Mirror, sha: str, tree: Path, depth: int) -> None:
        directory = self.folder / f"git/{len(self.state.mirrors)}"
        self.state.mirrors.append(mirror.folder.name)
        tree.mkdir(exist_ok=True)
        with replace(mirror.git, locks=(self.lock,)).on(tree) as git:
            await git.run("read-tree", "--reset", "-u", sha)
            await write_git_directory(git, sha, directory, mirror)
            submodules = await submodules_of(git, sha, mirror.remote.url if mirror.remote else None)
        for submodule in submodules:
            place = tree / submodule.path
            path = str(place.relative_to(self.folder / "tree"))
            # A crafted tree can name one path twice, as a link and as a folder.
            safe = depth < _DEEPEST_SUBMODULE and place.is_dir() and place.resolve() == place
            if safe and (source := await self._fetch(submodule)):
                self.state.submodules[path] = submodule.sha
                await self.fill(source, submodule.sha, place, depth + 1)
            else:
                self.state.missing.append(readable(path))

    async def _fetch(self, submodule: Submodule) -> Mirror | None:
        self.asked += 1
        if not (self.find_remote and submodule.url and self.asked <= _MOST_SUBMODULES):
            return None
        if not (remote := await self.find_remote(submodule.url)):
            return None
        mirror = self.mirrors.of(remote)
        try:
            # Anybody can pin any id, so it must not be looked up among unpushed commits.
            await mirror.ensure_published(submodule.sha)
        except GitError:
            return None  # people do pin commits that they never pushed
        return mirror


async def _empty(folder: Path) -> None:
    (folder / "state.json").unlink(missing_ok=True)
    for entry in list(folder.iterdir()):
        await delete(entry)


async def _discard(folder: Path) -> None:
    (folder / "state.json").unlink(missing_ok=True)
    await delete(folder)
