"""The tags and branches that a clone would have, for `git describe` and `git diff origin/main`.

A mirror keeps them under `refs/clone/`, apart from its own. A worktree's git directory gets a copy.
"""

import os
import re
from pathlib import Path

from bot.workspace.git import Git
from bot.workspace.mirror import Mirror

_KEPT = "refs/clone/"
_ORIGIN = "remotes/origin/"
_FETCH = ("fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules")


async def fetch_refs(mirror: Mirror) -> None:
    """Bring the remote's tags and branches into the mirror, and note its default branch."""
    async with mirror.fetching() as locked:
        git, url = await mirror.online(locked)
        branches, tags = f"+refs/heads/*:{_KEPT}{_ORIGIN}*", f"+refs/tags/*:{_KEPT}tags/*"
        await git.run(*_FETCH, "--no-write-fetch-head", "--", url, branches, tags)
        head = os.fsdecode(await git.data("ls-remote", "--symref", "--", url, "HEAD"))
        if default := re.match(r"ref: refs/heads/(\S+)\tHEAD\n", head):
            await git.run("symbolic-ref", f"{_KEPT}{_ORIGIN}HEAD", f"{_KEPT}{_ORIGIN}{default[1]}")


async def copy_refs(git: Git, checkout: Path) -> None:
    """Bring the tags and branches of a person's checkout into the locked mirror of `git`."""
    kinds = (f"+refs/{kind}/*:{_KEPT}{kind}/*" for kind in ("heads", "remotes", "tags"))
    await git.run(*_FETCH, "--update-shallow", "--", str(checkout), *kinds)


async def write_refs(git: Git, directory: Path) -> set[str]:
    """Copy the tags and branches from the mirror of `git` into a worktree's git directory.

    Return the ids that they point to.
    """
    listing = await git.data("for-each-ref", "--format=%(objectname) %(refname) %(symref)", _KEPT)
    refs = {}
    for line in listing.splitlines():
        sha, name, target = os.fsdecode(line).split(" ")
        # The only symbolic ref is origin/HEAD. A clone has a local branch named after its target.
        if target:
            branch = target.removeprefix(_KEPT + _ORIGIN)
            refs[f"heads/{branch}"] = sha
            head = directory / "refs" / _ORIGIN / "HEAD"
            head.parent.mkdir(parents=True)
            head.write_bytes(os.fsencode(f"ref: refs/{_ORIGIN}{branch}\n"))
        else:
            refs[name.removeprefix(_KEPT)] = sha
    packed = "".join(f"{sha} refs/{name}\n" for name, sha in refs.items())
    (directory / "packed-refs").write_bytes(os.fsencode(packed))
    return set(refs.values())
