"""Copies a person's own checkout for a mission, and applies the result to it.

Their repository is only read, and only by commands that run nothing from its configuration. Only
`apply` and `take_back` change their files. Their index, branches and stash never change.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.errors import BadUsage
from bot.workspace import diffs, index, links, merges
from bot.workspace.git import Git, GitError, nul_separated, readable
from bot.workspace.index import Protected
from bot.workspace.mirror import Mirror, Mirrors
from bot.workspace.refs import copy_refs


@dataclass(frozen=True)
class Snapshot:
    sha: str
    """A commit in the mirror: the person's `HEAD`, with their uncommitted changes on top."""
    left_out: tuple[str, ...]
    """Uncommitted changes to protected paths, which weren't copied."""


@dataclass(frozen=True)
class LocalCheckout:
    path: Path
    mirror: Mirror

    @staticmethod
    async def find(mirrors: Mirrors, directory: Path) -> "LocalCheckout":
        """Return the checkout that `directory` is in."""
        if not directory.is_dir():
            raise BadUsage(f"{directory} is not a folder.")
        output = await Git(None, directory).run("rev-parse", "--show-toplevel", ok=(0, 128))
        if output.code:
            raise BadUsage(f"{directory} must be in a git checkout. Git says: {output.complaint}")
        top = output.data.removesuffix(b"\n")
        mirror = mirrors.named(f"local-{sha256(top).hexdigest()[:20]}")
        return LocalCheckout(Path(os.fsdecode(top)), mirror)

    async def snapshot(self, protected: Protected) -> Snapshot:
        """Copy the person's history and uncommitted changes into the mirror."""
        theirs = await self._their_git()
        paths = await theirs.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        async with self.mirror.locked() as ours:
            head = await self._copy_history(theirs, ours)
            start = head or await ours.text("mktree")
            with ours.on(self.path) as git:
                await git.run("read-tree", start)
                changes = await index.survey(
                    git, start, (path for path in paths if path[-1] != "/")
                )
                left_out = await index.store(git, start, changes, protected)
                tree = await git.text("write-tree")
            if head is None or len(changes) > len(left_out):
                head = await merges.commit(ours, tree, head, "Uncommitted changes")
        return Snapshot(head, tuple(map(readable, left_out)))

    async def apply(
        self, start_sha: str, result_sha: str, record: str | None = None
    ) -> tuple[str, ...]:
        """Merges the change into the files and returns those that it changed. Safe to repeat.

        If the person has changed the same lines meanwhile, raises `Conflict` and changes nothing.
        The first call with a `record` keeps the person's edits under that name, for `with_edits`.
        """
        await self.mirror.ensure(start_sha, result_sha)
        async with self.mirror.locked() as ours:
            changes = await diffs.changes(ours, start_sha, result_sha)
            with ours.on(self.path) as git:
                await git.run("read-tree", start_sha)
                # Staging may convert a file that the person never touched, which is no edit.
                await index.stage(git, await index.untouched(git, start_sha, changes))
                before = await git.text("write-tree")
                await index.stage(
                    git, {path for change in changes for path in self._in_the_way(change.path)}
                )
                now = await git.text("write-tree")
                refusal = "Nothing was changed, because your own changes collide in"
                merged = await merges.carry_over(git, before, result_sha, now, refusal)
                if record and not await _recorded(ours, record):
                    # This comes before the writing: after it, a repeat would take our change for
                    # the person's.
                    edited = await merges.carry_over(git, before, now, start_sha, refusal)
                    edits = await merges.commit(git, edited, start_sha, "Edits made meanwhile")
                    await ours.run("update-ref", f"refs/edits/{record}", edits)
                # With two trees, git checks that no file has changed again before it writes any.
                await git.run("read-tree", "-m", "-u", now, merged)
            return tuple(readable(change.path) for change in await diffs.changes(ours, now, merged))

    async def take_back(self, start_sha: str, result_sha: str) -> tuple[str, ...]:
        """Undoes `apply`, keeping what the person has changed before and since."""
        return await self.apply(result_sha, start_sha)

    async def with_edits(self, sha: str, record: str) -> str:
        """Return a commit of `sha` plus the edits that `apply` found in the person's files.

        Between two such commits, a change that the person had made too is no difference, so going
        from one to the other leaves it alone. Raises `Conflict`.
        """
        await self.mirror.ensure(sha)
        git = self.mirror.git
        if not (edits := await _recorded(git, record)):
            return sha
        refusal = "Nothing was changed, because your own changes collide in"
        tree = await merges.carry_over(git, f"{edits}^", edits, sha, refusal)
        return await merges.commit(git, tree, sha, "Edits made meanwhile")

    async def ignored(self, paths: Sequence[str]) -> list[str]:
        """Return the paths that git ignores.

        If git can't tell, as behind a link, return them all.
        """
        return await _ignored_by(await self._their_git(), paths)

    async def ignored_after(self, sha: str, paths: Sequence[str]) -> list[str]:
        """Return the changed paths that git would ignore under the `.gitignore` files of `sha`.

        If none of those files is among the paths, `ignored` has the answer, and this returns none.
        """
        if not any(map(_is_ignore_file, paths)):
            return []
        theirs, ours = await self._their_git(), self.mirror.git
        repository = await theirs.run("rev-parse", "--absolute-git-dir")
        with TemporaryDirectory() as folder:
            for path, (mode, blob) in (await links.entries_of(ours, sha)).items():
                if _is_ignore_file(path) and mode.startswith("100"):  # Git reads no linked one.
                    Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                    Path(folder, path).write_bytes((await ours.run("cat-file", "blob", blob)).data)
            places = {"GIT_DIR": os.fsdecode(repository.data[:-1]), "GIT_WORK_TREE": folder}
            git = Git(None, Path(folder), env={**theirs.env, **places}, config=theirs.config)
            return await _ignored_by(git, paths)

    async def ignored_links(self) -> dict[str, str]:
        """Return the target of each link that git ignores, outside wholly ignored folders."""
        theirs = await self._their_git()
        options = ("--others", "--ignored", "--exclude-standard", "--directory")
        paths = await theirs.names("ls-files", "-z", *options)
        return {
            path: str((self.path / path).readlink())
            for path in paths
            if (self.path / path).is_symlink()
        }

    def _in_the_way(self, path: str) -> Iterator[str]:
        """Yield every path that writing `path` could destroy.

        Git would overwrite an ignored file without asking.
        """
        yield from (path, *index.ancestors(path))
        if (self.path / path).resolve() == self.path / path:
            for folder, folders, files in os.walk(self.path / path):
                yield from (
                    str(Path(folder, name).relative_to(self.path)) for name in folders + files
                )

    async def _their_git(self) -> Git:
        """Return a `Git` for the person's repository that knows their global ignore file.

        Editors' files and private ones are often listed there.
        """
        home = {
            name: os.environ[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in os.environ
        }
        reader = Git(None, self.path, env=home, reads_user_config=True)
        named = await reader.run("config", "-z", "--type=path", "core.excludesFile", ok=(0, 1))
        config = {} if named.code else {"core.excludesFile": os.fsdecode(named.data[:-1])}
        return Git(None, self.path, env=home, config=config)

    async def _copy_history(self, theirs: Git, ours: Git) -> str | None:
        """Fetch the person's `HEAD` into the mirror and return it, or None before any commit."""
        if await theirs.text("rev-parse", "--show-object-format") != "sha1":
            raise GitError(f"{self.path} uses SHA-256 commit ids, which autoloop can't read.")
        if (await theirs.run("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1))).code:
            return None
        # A partial clone lacks old files, and must not go and fetch them.
        partial = await theirs.run("config", "--get-regexp", r"^remote\..*\.promisor$", ok=(0, 1))
        depth = "--update-shallow" if partial.code else "--depth=1"
        offline = replace(ours, env={"GIT_ALLOW_PROTOCOL": "file", "GIT_NO_LAZY_FETCH": "1"})
        source = (str(self.path), "+HEAD:refs/latest/commit")
        await offline.run("fetch", "--quiet", "--no-tags", depth, "--", *source)
        if partial.code:
            await copy_refs(offline, self.path)
        return await ours.text("rev-parse", "refs/latest/commit")


async def _recorded(git: Git, record: str) -> str:
    """Return the commit of the person's edits that has this name, or an empty string."""
    output = await git.run("rev-parse", "--quiet", "--verify", f"refs/edits/{record}", ok=(0, 1))
    return output.data.decode().strip()


def _is_ignore_file(path: str) -> bool:
    return path.rpartition("/")[2].casefold() == ".gitignore"


async def _ignored_by(git: Git, paths: Sequence[str]) -> list[str]:
    git = replace(git, env={**git.env, "GIT_LITERAL_PATHSPECS": "0"})
    asked = nul_separated(f"./{path}" for path in paths)
    output = await git.run("check-ignore", "-z", "--stdin", stdin=asked, ok=(0, 1, 128))
    found = set(os.fsdecode(output.data).split("\0"))
    return [path for path in paths if output.code == 128 or f"./{path}" in found]
