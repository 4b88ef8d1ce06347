"""Finds what must be visible for a program to run: its installation, and its interpreter's."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from bot.sandbox.paths import follow, real, within

# Never a prefix's `share` or `etc`, nor the prefix itself: ~/.local and ~/.cargo hold logins.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "conf", "pyvenv.cfg")
# pyenv and rbenv keep their installations in `versions`, and asdf and mise in `installs`.
_VERSIONS = ("versions", "installs")
_INTERPRETER = re.compile(r"(python|pypy|node|bun|deno|tsx|ruby|perl|php|(ba|da|z)?sh)[\d.]*")
_SHELL_SCRIPT = re.compile(rb"#!.*\b(ba|da|z)?sh\b")
# A line such as `exec env A=b claude --model x "$@"`, by which a wrapper starts the real program.
_PASSES_ARGUMENTS = re.compile(
    r"""(?m)^[ \t]*(?:(?:exec|env|command|\w+=(?:"[^"\n]*"|'[^'\n]*'|[^\s"']*))[ \t]+)*"""
    r"""["']?([\w./+-]+)["']?[ \t].*\$\{?@"""
)
_LONGEST_WRAPPER = 16_000


def find_program(name: str, search_path: str, cwd: Path) -> Path | None:
    found = shutil.which(cwd / name if "/" in name else name, path=search_path)
    return Path(found) if found else None


def installation(program: Path, search_path: str, untrusted: Sequence[Path]) -> set[Path]:
    """Return the paths that the program needs, and those of the programs that it starts.

    `untrusted` are the folders that agents write in. A file or link there can't choose a path to
    be shown: the programs that it names are looked up by their bare names on the operator's PATH.
    The exception is the Python of a virtual environment, which uv and pyenv keep off the PATH.
    """
    shown: set[Path] = set()
    programs = [program]
    for executable in programs:
        file, links = follow(executable)
        if not (os.path.isfile(file) and os.access(file, os.X_OK)):  # noqa: PTH113 (never raises)
            continue
        steps = (*links, file)
        needed = list(_interpreters(file, search_path))
        if any(within(step, untrusted) for step in steps):
            # In a path that is long or has a space, a script starts the Python beside it by `sh`.
            for candidate in (executable, *needed, executable.with_name("python")):
                shown.update(_base_python(candidate, untrusted))
            names = [path.name for path in (*steps, *needed) if not within(path, untrusted)]
            needed = [found for name in names if (found := find_program(name, search_path, file))]
            if within(file, untrusted):
                shown.add(executable)
        else:
            needed += _wrapped(file, search_path)
            shown.add(executable)
            shown.update(folder for step in steps for folder in _around(step))
        programs += [found for found in needed if found not in programs]
    return shown


def script(argv: Sequence[str], untrusted: Sequence[Path]) -> set[Path]:
    """Return the script in a command like `python3 /some/script.py`, with its `node_modules`.

    No other argument makes anything visible.
    """
    words = [word for word in argv[1:] if not word.startswith("-")]
    if not (words and words[0].startswith("/") and _INTERPRETER.fullmatch(Path(argv[0]).name)):
        return set()
    file, links = follow(Path(words[0]))
    if not os.path.isfile(file) or any(within(step, untrusted) for step in (*links, file)):  # noqa: PTH113
        return set()
    return {Path(words[0]), *_node_modules(file)}


def _around(file: Path) -> Iterator[Path]:
    """Yield the folders of the installation that an executable file belongs to."""
    prefix = file.parent.parent
    if "node_modules" in file.parts:
        yield from _node_modules(file)
    elif file.parent.name == "shims" and any((prefix / name).is_dir() for name in _VERSIONS):
        yield prefix
    elif file.parent.name == "bin" and (prefix / "lib").is_dir() and prefix != Path("/"):
        yield from (prefix / part for part in _PREFIX_PARTS)
        if (prefix / "pyvenv.cfg").is_file():
            yield from _behind_virtual_environment(prefix)


def _base_python(executable: Path, untrusted: Sequence[Path]) -> Iterator[Path]:
    """Yield the Python that a path leads to, and its `lib`, if that holds a standard library.

    An agent may have chosen the path, so nothing is yielded for any other program, and nothing of a
    virtual environment on the way.
    """
    file, links = follow(executable)
    libraries = file.parent.parent / "lib"
    is_python = file.name.startswith(("python", "pypy")) and file.parent.name == "bin"
    if not is_python or within(file, untrusted):
        return
    if libraries.is_symlink() or not any(libraries.glob("py*/os.py")):
        return
    # The sandbox recreates the links of a path, so the path is given as the last of them spells it.
    own_links = [link for link in links if within(link, untrusted)]
    spelt = own_links[-1].parent / own_links[-1].readlink() if own_links else executable
    yield from (spelt if real(spelt) == file else file, libraries)


def _node_modules(file: Path) -> Iterator[Path]:
    if "node_modules" in file.parts:
        yield Path(*file.parts[: file.parts.index("node_modules") + 1])


def _behind_virtual_environment(prefix: Path) -> Iterator[Path]:
    """Yield the Python that a virtual environment was made from, and its editable installs."""
    for home in re.findall(r"(?m)^home *= *(/.*)", (prefix / "pyvenv.cfg").read_text()):
        yield from (Path(home).parent / part for part in _PREFIX_PARTS)
    # An editable install leaves its code where it was. Only the code is shown, not the checkout.
    for pointer in prefix.glob("lib/*/site-packages/*.pth"):
        for folder in re.findall(r"(?m)^/.*", pointer.read_text(errors="replace")):
            yield from (marker.parent for marker in Path(folder).glob("*/__init__.py"))
            yield from Path(folder).glob("*.py")


def _interpreters(file: Path, search_path: str) -> Iterator[Path]:
    """Yield the programs that a script's `#!` line starts."""
    if not os.access(file, os.R_OK):
        return
    with file.open("rb") as stream:
        first_line = stream.readline(512)
    if first_line.startswith(b"#!"):
        words = os.fsdecode(first_line[2:]).replace("\0", " ").split()
        names = [word for word in words if not word.startswith("-") and "=" not in word]
        for name in names[: 2 if names and Path(names[0]).name == "env" else 1]:
            if found := find_program(name, search_path, file.parent):
                yield found


def _wrapped(file: Path, search_path: str) -> Iterator[Path]:
    """Yield the programs to which a shell script passes its arguments."""
    if not os.access(file, os.R_OK):
        return
    with file.open("rb") as stream:
        start = stream.read(_LONGEST_WRAPPER)
    if _SHELL_SCRIPT.match(start):
        for name in _PASSES_ARGUMENTS.findall(os.fsdecode(start).replace("\\\n", " ")):
            if found := find_program(name, search_path, file.parent):
                yield found
