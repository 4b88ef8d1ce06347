"""The package.json scripts that an npm, yarn, pnpm or bun command would run."""

import json
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from bot.guard.files import walk
from pipeline.guard.arguments import Arguments, read_arguments, unwrapped
from pipeline.guard.tools import PACKAGE_MANAGERS

LARGEST_MANIFEST = 4 << 20
"""In bytes. An agent writes the file, and no limit of its run counts the guard's memory."""

_ON_INSTALL = ("install", "prepublish", "prepare")
_RUNS_SEVERAL = ("npm-run-all", "run-s", "run-p", "turbo")
_IN_OTHER_PACKAGES = (
    *("-w", "--workspace", "-ws", "--workspaces", "-r", "--recursive", "--filter", "-F"),
)


def scripts_behind(argv: Sequence[str], cwd: str, root: str) -> Iterator[tuple[str, str]]:
    """Yield the command line of each script that would run, with the folder that it runs in."""
    arguments = read_arguments(argv)
    if arguments.program in (*PACKAGE_MANAGERS, *_RUNS_SEVERAL):
        for reading in arguments.readings():
            yield from _scripts_behind(reading, cwd, root)


def lacks_script(argv: Sequence[str], cwd: str, root: str) -> bool:
    """Return whether the command's first package manager may find no script to run.

    That is so if any one of the readings of its arguments names none.
    """
    for arguments in map(read_arguments, unwrapped(argv)):
        if arguments.program in PACKAGE_MANAGERS:
            return not all(
                any(_scripts_behind(reading, cwd, root)) for reading in arguments.readings()
            )
    return False


def _scripts_behind(arguments: Arguments, cwd: str, root: str) -> Iterator[tuple[str, str]]:
    names, passed_on = _requested_scripts(arguments)
    everywhere = names == _ON_INSTALL or arguments.values(*_IN_OTHER_PACKAGES)
    start = Path(cwd, *arguments.values("--prefix", "-C", "--dir", "--cwd")[-1:])
    nearest = (folder / "package.json" for folder in (start, *start.parents))
    manifests = [path for path in nearest if path.is_file()][:1]
    if everywhere or arguments.program == "turbo" or arguments.verb == "workspace":
        manifests += [Path(path) for path in walk(root) if path.endswith("/package.json")]
    for manifest in dict.fromkeys(manifests):
        for name, line in _scripts(manifest).items():
            if any(fnmatchcase(name, requested) or name == requested for requested in names):
                yield f"{line} {shlex.join(passed_on)}".strip(), str(manifest.parent)
            elif any(name in (f"pre{requested}", f"post{requested}") for requested in names):
                yield line, str(manifest.parent)


def _requested_scripts(arguments: Arguments) -> tuple[Sequence[str], Sequence[str]]:
    """Return the names of the scripts to run, and the arguments that are passed on to them."""
    if arguments.program in _RUNS_SEVERAL:
        return arguments.operands, ()
    match arguments.operands:
        case [] | ["install" | "i" | "ci", *_]:
            return _ON_INSTALL, ()
        case ["t", *rest]:
            return ["test"], rest
        case ["workspace", _, "run", name, *rest]:
            return [name], rest
        case ["run" | "run-script", name, *rest] | ["workspace", _, name, *rest] | [name, *rest]:
            return [name], rest
    return (), ()


def _scripts(manifest: Path) -> dict[str, str]:
    if not manifest.is_file():
        return {}
    with manifest.open("rb") as file:
        content = file.read(LARGEST_MANIFEST + 1)
    if len(content) > LARGEST_MANIFEST:
        raise ValueError(f"{manifest} has more than {LARGEST_MANIFEST >> 20} MiB")
    try:
        scripts = json.loads(content)["scripts"]
        return {name: line for name, line in scripts.items() if isinstance(line, str)}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}  # npm finds no script in such a file either
