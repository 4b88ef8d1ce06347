"""Making commits and merging trees with no worktree, and finding where a merge began."""

from collections import Counter
from dataclasses import replace

from bot.workspace.git import Conflict, Git, readable

_ONE_REBASE_SECONDS = 60


async def commit(
    git: Git, tree: str, parent: str | None, message: str, when: str = "", merged: str | None = None
) -> str:
    """Create a commit of the tree and return its id. `when` fixes its dates.

    `merged` is the second parent of a merge commit.
    """
    if when:
        dates = {"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when}
        git = replace(git, env={**git.env, **dates})
    body = message.replace("\0", "").strip().encode(errors="replace") + b"\n"
    parents = [word for sha in (parent, merged) if sha for word in ("-p", sha)]
    return await git.text("commit-tree", tree, *parents, stdin=body)


async def carry_over(git: Git, old: str, new: str, onto: str, refusal: str) -> str:
    """Apply the change from `old` to `new` to `onto`, and return the resulting tree.

    If they collide, raise a `Conflict` whose message starts with `refusal`.
    """
    # `merge-tree --merge-base` needs git 2.40. Throwaway commits with a common parent have the same
    # effect.
    root = await commit(git, f"{old}^{{tree}}", None, "old")
    sides = [await commit(git, f"{side}^{{tree}}", root, "side") for side in (onto, new)]
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    output = await git.run("merge-tree", *options, *sides, ok=(0, 1))
    tree, *paths = output.data.decode(errors="replace").rstrip("\0").split("\0")
    if output.code:
        # Where a file meets a folder, git moves the file to `name~commit`.
        paths = sorted(
            {path.removesuffix(f"~{sides[0]}").removesuffix(f"~{sides[1]}") for path in paths}
        )
        more = f" and {len(paths) - 5} more" if len(paths) > 5 else ""
        raise Conflict(f"{refusal}: {', '.join(map(readable, paths[:5]))}{more}.")
    return tree


async def before_merge(git: Git, merge: str, pull_head: str) -> str:
    """Return the base branch's commit from just before a pull request was merged, by any method."""
    if merge == pull_head:
        raise Conflict(
            f"{merge[:7]} was pushed straight to the branch, so git doesn't show where the pull"
            " request began. Revert it by hand."
        )
    _, *parents = (await git.text("rev-list", "--parents", "-1", merge)).split()
    if len(parents) > 1:
        return parents[0]
    # A rebase copies the pull request's commits in one go, keeping author, date and subject.
    originals = Counter(mark for _, mark in await _log(git, "--no-merges", f"{merge}..{pull_head}"))
    # What the head contains had landed before, such as the copies of the one below it in a stack.
    newest = ("--first-parent", f"--max-count={originals.total()}")
    landed = await _log(git, *newest, f"{pull_head}..{merge}")
    copies = 0
    for committed, mark in landed:
        if not originals[mark] or landed[0][0] - committed > _ONE_REBASE_SECONDS:
            break
        originals[mark] -= 1
        copies += 1
    return await git.text("rev-parse", "--verify", f"{merge}~{max(copies, 1)}")


async def _log(git: Git, *selection: str) -> list[tuple[int, str]]:
    """Return each commit's time, and what a rebase keeps: author's date, email and subject."""
    entries = await git.names("log", "-z", "--format=%ct %at %ae %s", *selection)
    return [(int(time), mark) for time, mark in (entry.split(" ", 1) for entry in entries)]
