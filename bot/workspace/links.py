"""Finds the paths of a commit that are also reached under another name, through symbolic links."""

import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from bot.workspace.git import Git

LINK = "120000"
_MOST_LINKS_FOLLOWED = 40  # Linux gives up after as many.


async def entries_of(git: Git, sha: str) -> dict[str, tuple[str, str]]:
    """Return the mode and the object id of each file in a commit, by its path."""
    entries = {}
    for entry in await git.names("ls-tree", "-r", "-z", sha):
        about, _, path = entry.partition("\t")
        mode, _, object_id = about.split()
        entries[path] = (mode, object_id)
    return entries


async def links_in(git: Git, sha: str) -> dict[str, str]:
    """Return the target of each symbolic link in a commit, by the link's path."""
    entries = await entries_of(git, sha)
    blobs = {path: blob for path, (mode, blob) in entries.items() if mode == LINK}
    request = "".join(f"{blob}\n" for blob in blobs.values()).encode()
    output = await git.run("cat-file", "--batch=%(objectsize)", stdin=request)
    links, position = {}, 0
    for path in blobs:
        start = output.data.index(b"\n", position) + 1
        end = start + int(output.data[position:start])
        links[path] = os.fsdecode(output.data[start:end])
        position = end + 1
    return links


def behind_links(
    paths: Sequence[str], links: Mapping[str, str], is_special: Callable[[str], bool], root: Path
) -> list[str]:
    """Return the paths that a link with a special name leads to, or leads through.

    `root` is the folder that holds the files, which a link with an absolute target may name.
    """
    targets = {str(root / link): target for link, target in links.items()}
    waiting = {str(root / link) for link in links if is_special(link)}
    followed: set[str] = set()
    passed: set[str] = set()
    ends: set[str] = set()
    while waiting:
        link = waiting.pop()
        followed.add(link)
        end, on_the_way = _follow(link, targets)
        ends.add(end)
        passed |= on_the_way
        waiting |= {inner for inner in targets if Path(inner).is_relative_to(end)} - followed
    return [
        path
        for path in paths
        if not is_special(path)
        and (str(root / path) in passed or any(map((root / path).is_relative_to, ends)))
    ]


def _follow(link: str, targets: Mapping[str, str]) -> tuple[str, set[str]]:
    """Return the absolute path at which a link ends, and every path on the way there."""
    place, names, hops = "/", link.split("/"), 0
    passed = set()
    while names and hops <= _MOST_LINKS_FOLLOWED:
        step = posixpath.normpath(posixpath.join(place, names.pop(0)))
        passed.add(step)
        if step in targets:
            hops += 1
            names = targets[step].split("/") + names
            place = "/" if targets[step].startswith("/") else place
        else:
            place = step
    return (link if names else place), passed
