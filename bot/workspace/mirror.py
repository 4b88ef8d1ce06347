"""Keeps one mirror of each repository. It is a cache: methods fetch the commits they lack.

    mirrors/NAME/published/   a bare repository that is only fetched into, so agents may read it
    mirrors/NAME/git/         the one that the host works in. It borrows the other's objects, and
                              holds the commits that were made here, which may never be pushed

The mirror of a person's local checkout has no remote, and consists of `git/` alone.
"""

import asyncio
import os
import time
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from bot.workspace import diffs, merges
from bot.workspace.damage import remove_damage
from bot.workspace.folders import delete, held, size_of
from bot.workspace.git import NO_DRIVERS, Conflict, Git, GitError, commit_id, readable
from bot.workspace.space import leaving_room

__all__ = ["Author", "BranchMoved", "Conflict", "GitError", "Mirror", "Mirrors", "Remote"]

_IDLE_SECONDS = 60 * 60
_FORGOTTEN_SECONDS = 14 * 24 * 60 * 60
_LARGEST_FILE = 10_000_000
_LEFT_BY_A_DEAD_GIT = (
    *("*.lock", "refs/**/*.lock", "packed-refs.new"),
    *("gc.pid", "objects/pack/tmp_*"),
)


class BranchMoved(GitError):
    """The branch holds commits that the push would have discarded."""


@dataclass(frozen=True)
class Remote:
    repo_id: int
    url: str
    """The current `clone_url`. A redirect isn't followed, since the token would go with it."""
    token: Callable[[], Awaitable[str]]


@dataclass(frozen=True)
class Author:
    """The name and email address on autoloop's commits."""

    name: str = "autoloop"
    email: str = "autoloop@autoloop.invalid"


class Mirror:
    def __init__(self, folder: Path, remote: Remote | None, author: Author) -> None:
        self.folder = folder
        self.path = folder / "git"
        self.remote = remote
        self._damage_flag = folder / "damaged"
        self.git = Git(
            self.path,
            config={"user.name": author.name, "user.email": author.email},
            damage_flag=self._damage_flag if remote else None,
        )
        self.published = folder / "published"

    @property
    def lent(self) -> Path:
        """The bare repository whose objects and refs agents may read."""
        return self.published if self.published.exists() else self.path

    async def fetch_branch(self, name: str) -> str:
        """Fetch a branch, and return its head commit."""
        source = await self._branch_ref(name)
        # The ref is named by a hash, or a deleted branch `a` would be in the way of a new `a/b`.
        ref = f"refs/branches/{sha256(os.fsencode(name)).hexdigest()}"
        async with self.fetching() as git:
            await self._fetch(git, source, ref)
            return await git.text("rev-parse", "--verify", ref)

    async def fetch_pull(self, number: int, sha: str) -> None:
        """Fetch a pull request's commit. This works for a fork too, even a deleted one."""
        await self._fetch_unless_there(sha, f"refs/pull/{number:d}/head", "refs/latest/pull")
        await self.ensure(sha)  # the head may have been replaced since

    async def ensure(self, *shas: str) -> None:
        """Fetch each of these commits that the mirror lacks."""
        for sha in shas:
            await self._fetch_unless_there(sha, sha, "refs/latest/commit")

    async def ensure_published(self, sha: str) -> None:
        """Like `ensure`, but raise `GitError` for a commit that was made here and never pushed."""
        async with self.fetching() as git:
            if not await self.is_published(sha):
                await self._fetch(git, sha, "refs/latest/commit")

    async def is_published(self, sha: str) -> bool:
        """Return whether the commit has been fetched from the remote."""
        return await self._has(sha, self.published)

    async def parents(self, sha: str) -> tuple[str, ...]:
        await self.ensure(sha)
        return tuple((await self.git.text("rev-list", "--parents", "-1", sha)).split()[1:])

    async def merge_base(self, base_sha: str, head_sha: str) -> str:
        await self.ensure(base_sha, head_sha)
        output = await self.git.run("merge-base", base_sha, head_sha, ok=(0, 1))
        if output.code:
            raise GitError(f"{base_sha[:7]} and {head_sha[:7]} have no history in common.")
        return output.data.decode().strip()

    async def merge_ends(self, base_sha: str, head_sha: str) -> tuple[str, str]:
        """Return a commit, and a commit or tree, whose diff is what merging the head would do."""
        start = await self.merge_base(base_sha, head_sha)
        if await self.git.text("merge-base", "--all", base_sha, head_sha) == start:
            return start, head_sha
        # With several merge bases, the diff from any one of them can hide part of the merge.
        tree, _ = await self.merged_tree(base_sha, head_sha)
        return base_sha, tree

    async def merge_paths(self, base_sha: str, head_sha: str) -> list[str]:
        """Return the files in a pull request's diff, and any others that its merge would change.

        A merge follows a file that the base has renamed, while the diff has only its old name.
        """
        start, end = await self.merge_ends(base_sha, head_sha)
        changes = await diffs.changes(self.git, start, end)
        if start != base_sha:
            merged, _ = await self.merged_tree(base_sha, head_sha)
            changes += await diffs.changes(self.git, base_sha, merged)
        return list(dict.fromkeys(change.path for change in changes))

    async def merged_tree(self, base_sha: str, head_sha: str) -> tuple[str, bool]:
        """Return the tree of the merge, and whether it is clean. Conflicts leave markers in it."""
        options = ("--write-tree", "--no-messages", base_sha, head_sha)
        merged = await self.git.run("merge-tree", *options, ok=(0, 1))
        return commit_id(merged.data.partition(b"\n")[0].decode()), merged.code == 0

    async def diff(self, base_sha: str, head_sha: str, limit: int) -> tuple[str, bool]:
        """Return a pull request's diff, in whole lines up to `limit` bytes.

        The second value says whether the diff was cut.
        """
        return await diffs.text(self.git, *await self.merge_ends(base_sha, head_sha), limit)

    async def diff_id(self, base_sha: str, head_sha: str) -> str:
        """Return a hash of a pull request's change.

        It stays the same when the branch is updated from its base, and changes with anything else.
        """
        return await diffs.identity(self.git, *await self.merge_ends(base_sha, head_sha))

    async def changed_lines(self, base_sha: str, head_sha: str) -> dict[str, frozenset[int]]:
        """Return the lines on which a review may comment: the diff's right side, with context."""
        start = await self.merge_base(base_sha, head_sha)
        return await diffs.commentable_lines(self.git, start, head_sha)

    async def changed_paths(self, a: str, b: str) -> tuple[str, ...]:
        """Return every path that differs between the two commits. A rename gives both names."""
        await self.ensure(a, b)
        return tuple(readable(change.path) for change in await diffs.changes(self.git, a, b))

    async def touched_paths(self, base_sha: str, head_sha: str) -> set[str]:
        """Return every path that any of the commits after `base_sha` changes."""
        await self.ensure(base_sha, head_sha)
        options = ("-z", "--format=", "--name-only", "--no-renames")
        return set(map(readable, await self.git.names("log", *options, f"{base_sha}..{head_sha}")))

    async def read_file(self, sha: str, path: str) -> bytes | None:
        """Return a file's content at a commit, or None if no file is there.

        A link is followed, but only within the commit.
        """
        await self.ensure(sha)
        if "\0" in path or path.startswith(("./", "../")):
            return None
        request = os.fsencode(f"{sha}:{path}\0")
        options = ("--batch=%(objecttype)", "--follow-symlinks", "-z")
        output = await self.git.run("cat-file", *options, stdin=request, limit=_LARGEST_FILE)
        kind, _, content = output.data.partition(b"\n")
        if kind == b"blob" and output.truncated:
            raise GitError(f"{path} is larger than {_LARGEST_FILE // 10**6} MB.")
        return content[:-1] if kind == b"blob" else None

    async def start_of_merge(self, merge_sha: str, pull_head_sha: str) -> str:
        """Return the base branch's commit from just before a pull request was merged.

        If the pull request was pushed straight to the branch, git shows only its last commit.
        """
        await self.ensure(merge_sha, pull_head_sha)
        if merge_sha == pull_head_sha:
            return (await self.parents(merge_sha))[0]
        return await merges.before_merge(self.git, merge_sha, pull_head_sha)

    async def revert(self, merge_sha: str, pull_head_sha: str, onto_sha: str, message: str) -> str:
        """Create a commit on `onto_sha` that undoes a merged pull request, and return its id.

        A repeated call gives the same commit.
        """
        await self.ensure(merge_sha, pull_head_sha, onto_sha)
        refusal = f"{merge_sha[:7]} can't be reverted"
        if await self.merge_base(merge_sha, onto_sha) != merge_sha:
            raise Conflict(f"{refusal}: the branch no longer contains it.")
        before = await merges.before_merge(self.git, merge_sha, pull_head_sha)
        tree = await merges.carry_over(
            self.git, merge_sha, before, onto_sha, f"{refusal}, because later commits changed"
        )
        old_tree, when = (await self.git.text("log", "-1", "--format=%T %cI", onto_sha)).split()
        if tree == old_tree:
            raise Conflict(f"{refusal}: nothing of it is left on the branch.")
        return await merges.commit(self.git, tree, onto_sha, message, when)

    async def push(self, sha: str, branch: str, expected: str | None = None) -> None:
        """Create or advance the branch. With `expected`, replace that commit and no other."""
        ref = await self._branch_ref(branch)
        await self.ensure(sha)
        lease = [f"--force-with-lease={ref}:{commit_id(expected)}"] if expected else []
        git, url = await self.online(self.git)
        output = await git.run("push", "--porcelain", *lease, "--", url, f"{sha}:{ref}", ok=(0, 1))
        if b"\t[rejected]" in output.data:
            raise BranchMoved(f"Somebody else has changed {branch}, so nothing was pushed.")
        if output.code:
            _, _, reason = output.data.decode(errors="replace").partition("\t[remote rejected]")
            cause = git.scrubbed(reason.partition("\n")[0])
            raise GitError(f"git push failed: {cause} {output.complaint}")

    async def set_hidden_ref(self, name: str, sha: str | None) -> None:
        """Point the remote's `refs/autoloop/NAME` at a commit, or delete it. No CI runs for it."""
        git, url = await self.online(self.git)
        source = commit_id(sha) if sha else ""
        await git.run("push", "--force", "--", url, f"{source}:refs/autoloop/{name}")

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[Git]:
        """Lock the mirror, creating it if needed, and yield its `Git`.

        Everything that changes refs or packs holds this lock. So any lock file or partial pack
        found here was left by a git that died, and is removed.
        """
        async with held(self.folder) as lock:
            if not self.path.exists():
                await self._create(self.path, lock)
            attributes = self.path / "info/attributes"
            # A mirror made by an earlier release has other attribute rules.
            if not attributes.exists() or attributes.read_text() != NO_DRIVERS:
                attributes.parent.mkdir(exist_ok=True)
                attributes.write_text(NO_DRIVERS)
            for pattern in _LEFT_BY_A_DEAD_GIT:
                for leftover in (*self.path.glob(pattern), *self.published.glob(pattern)):
                    leftover.unlink()
            yield replace(self.git, locks=(lock,))

    @asynccontextmanager
    async def fetching(self) -> AsyncIterator[Git]:
        """Lock the mirror, and yield a `Git` for `published`, creating that if needed."""
        async with self.locked() as git, leaving_room(self.folder):
            if self._damage_flag.exists():
                await self._mend(git)
            if not self.published.exists():
                # An earlier release fetched into `git/`. Without refs, those objects will expire.
                deletions = await git.data("for-each-ref", "--format=delete %(refname)")
                await git.run("update-ref", "--no-deref", "--stdin", stdin=deletions)
                await self._create(self.published, git.locks[0])
            alternates = self.path / "objects/info/alternates"
            if not (alternates.exists() and alternates.read_text()):
                alternates.write_text("../../published/objects\n")
            yield replace(git, directory=self.published)

    async def _mend(self, git: Git) -> None:
        if await remove_damage(git, self.path, self.published) and self.published.exists():
            # Worktrees that are in use borrow the objects that were just removed.
            await self._fetch(replace(git, directory=self.published), "HEAD", "refs/latest/head")
        self._damage_flag.unlink()

    async def _create(self, path: Path, lock: int) -> None:
        draft = self.folder / "draft"
        await delete(draft)
        await Git(draft, locks=(lock,)).run("init", "--bare", "--template=")
        draft.rename(path)

    async def _has(self, sha: str, repository: Path) -> bool:
        """Return whether the commit is here, with the files that a broken fetch can leave out."""
        whole = ("--all", "--alternate-refs")
        walk = ("--quiet", "--objects", f"{commit_id(sha)}^{{commit}}", "--not", *whole)
        with suppress(FileNotFoundError):
            os.utime(self.folder)
        git = replace(self.git, directory=repository)
        return repository.exists() and not (await git.run("rev-list", *walk, ok=(0, 128))).code

    async def _fetch_unless_there(self, sha: str, source: str, ref: str) -> None:
        if await self._has(sha, self.path) and not self._damage_flag.exists():
            return
        # With no remote, `_fetch` only says so, and `published` must not come into being.
        async with self.fetching() if self.remote else self.locked() as git:
            if not await self._has(sha, self.path):
                await self._fetch(git, source, ref)

    async def _fetch(self, git: Git, source: str, ref: str) -> None:
        os.utime(self.folder)
        git, url = await self.online(git)
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        await git.run("fetch", *options, "--", url, f"+{source}:{ref}")

    async def online(self, git: Git) -> tuple[Git, str]:
        """Return git with the repository's token, and the URL to use it on."""
        if self.remote is None:
            raise GitError("The commit isn't in autoloop's copy, which has no remote to ask.")
        token = await self.remote.token()
        basic = b64encode(f"x-access-token:{token}".encode()).decode()
        config = {
            "http.extraHeader": f"Authorization: Basic {basic}",
            "http.followRedirects": "false",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
        }
        secrets = (basic, token) if token else ()
        return replace(git, config={**git.config, **config}, secrets=secrets), self.remote.url

    async def _branch_ref(self, name: str) -> str:
        ref = f"refs/heads/{name}"
        if "\0" in name or (await Git(None).run("check-ref-format", ref, ok=(0, 1))).code:
            raise GitError(f"{name!r} is not a valid branch name.")
        return ref


class Mirrors:
    def __init__(self, home: Path, author: Author | None = None) -> None:
        self.home = home.resolve()
        self._root = self.home / "mirrors"
        self._author = author or Author()

    def of(self, remote: Remote, author: Author | None = None) -> Mirror:
        return Mirror(self._root / f"{remote.repo_id:d}", remote, author or self._author)

    def named(self, name: str, remote: Remote | None = None) -> Mirror:
        return Mirror(self._root / name, remote, self._author)

    async def prune(self, in_use: Collection[str], max_bytes: int) -> None:
        """Pack the mirrors, and delete the idle ones that are long unused or exceed `max_bytes`."""
        used = {folder.name: folder.stat().st_mtime for folder in self._root.glob("*")}
        total = 0
        for name in sorted(used, key=lambda name: (name not in in_use, -used[name])):
            mirror = self.named(name)
            async with mirror.locked() as git:
                paths = [path for path in (mirror.path, mirror.published) if path.exists()]
                size = await asyncio.to_thread(size_of, mirror.folder)
                idle = 0 if name in in_use else time.time() - mirror.folder.stat().st_mtime
                if idle > (_IDLE_SECONDS if total + size > max_bytes else _FORGOTTEN_SECONDS):
                    for path in paths:
                        await delete(mirror.folder / "draft")
                        # It is renamed first, so that a half-deleted mirror never looks whole.
                        path.rename(mirror.folder / "draft")
                    await delete(mirror.folder)
                    continue
                total += size
                # No ref leads to a worktree's commits, so only an idle mirror may lose objects.
                expiry = "2.weeks.ago" if idle > _IDLE_SECONDS else "never"
                options = ("--auto", "--quiet", "--cruft", f"--prune={expiry}")
                for path in paths:
                    await replace(git, directory=path).run("gc", *options)
