"""Reads a program's arguments as the program would: options, operands, and the paths among them."""

import re
from collections.abc import Iterator, Sequence

from kernel.records import Record
from pipeline.guard.tools import PACKAGE_MANAGERS, SEARCHERS, TOOLS, Tool

_WRAPPER = re.compile(
    r"env|sudo|doas|time|timeout|nice|nohup|setsid|stdbuf|xargs|command|builtin|exec|watch|busybox"
    r"|npx|pnpx|bunx|uvx|cross-env|dotenv|(uv|poetry|pipenv|pdm|hatch|pipx) run|python[\d.]* -m"
    r"|(npm|pnpm|yarn|bundle|docker) (exec|dlx|x)|yarn workspace|docker compose"
)
_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")


class Arguments(Record):
    program: str
    """Without its folder."""
    options: tuple[tuple[str, str], ...]
    """Each name with its value, which is empty if it has none that we know of."""
    operands: tuple[str, ...]

    @property
    def verb(self) -> str:
        return self.operands[0] if self.operands else ""

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]


def read_arguments(argv: Sequence[str]) -> Arguments:
    program = argv[0].rpartition("/")[2]
    tool = TOOLS.get(program, Tool())
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    words = iter(argv[1:])
    for word in words:
        if word == "--" and program != "find":
            operands += words
        elif program == "git" and not operands and word in _GIT_OPTIONS_WITH_VALUE:
            options.append((word, next(words, "")))
        elif word.startswith("-") and word != "-":
            options += _options(word, words, tool)
        elif not (program == "cargo" and word.startswith("+")):  # a toolchain
            operands.append(word)
    return Arguments(program, tuple(options), tuple(operands))


def _options(word: str, following: Iterator[str], tool: Tool) -> Iterator[tuple[str, str]]:
    with_value = f"{tool.takes_text} {tool.takes_path}".split()
    if word.startswith("--") or not tool.bundles:
        name, *value = re.split("[=:]", word, maxsplit=1)
        yield name, value[0] if value else next(following, "") if name in with_value else ""
        return
    for index, letter in enumerate(word[1:], 2):
        if f"-{letter}" in with_value:
            yield f"-{letter}", word[index:] or next(following, "")
            return
        if not letter.isalnum():
            yield "-", word[index - 1 :].removeprefix("=")
            return
        yield f"-{letter}", ""


def named_paths(argv: Sequence[str]) -> list[str]:
    """Every argument that may be a path. Only what is known to be text is left out."""
    arguments = read_arguments(argv)
    if arguments.program in ("echo", "printf"):
        return []
    text = TOOLS.get(arguments.program, Tool()).takes_text.split()
    paths = [value for name, value in arguments.options if name not in text]
    paths += _path_operands(arguments)
    # As in `-o../out`, `HEAD:.env`, `test.py::name`, `@options` and `if=.env`.
    paths += [name[2:] for name, _ in arguments.options if re.match(r"-\w[./]", name)]
    paths += [part for path in paths for part in re.split("[:=@]", path) if "://" not in path]
    if arguments.program == "git" and (folders := _git_folders(argv)):
        paths += ["/".join([*folders, path]) for path in paths if path not in folders]
    return [path for path in dict.fromkeys(paths) if path]


def _git_folders(argv: Sequence[str]) -> list[str]:
    return [argv[index + 1] for index, word in enumerate(argv[:-1]) if word == "-C"]


def _path_operands(arguments: Arguments) -> tuple[str, ...]:
    pattern_is_elsewhere = arguments.values("-e", "--regexp", "-f", "--file", "--files")
    if arguments.program in SEARCHERS and not pattern_is_elsewhere:
        return arguments.operands[1:]
    return arguments.operands


class Search(Record):
    """Folders whose files are all opened, but for those that the globs leave out."""

    folders: tuple[str, ...]
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    hidden: bool = True
    follows_links: bool = False


def search_of(arguments: Arguments) -> Search | None:
    folders, values = _path_operands(arguments) or (".",), arguments.values
    if arguments.program == "diff":
        return Search(folders, exclude=tuple(values("-x", "--exclude")), follows_links=True)
    if arguments.program == "rg" and not values("--files"):
        globs = values("-g", "--glob", "--iglob")
        include = tuple(glob for glob in globs if not glob.startswith("!"))
        exclude = tuple(glob[1:] for glob in globs if glob.startswith("!"))
        hidden = include or values("--hidden", "-u", "--unrestricted", "-")
        return Search(folders, include, exclude, bool(hidden))
    recursive = any(re.match("-[rRd]$|--(rec|d)", name) for name, _ in arguments.options)
    if arguments.program in SEARCHERS and arguments.program != "rg" and recursive:
        # When an exclusion comes first, grep also opens the files that no glob matches.
        globs = [name for name, _ in arguments.options if name in ("--include", "--exclude")]
        include = tuple(values("--include")) if globs[:1] == ["--include"] else ()
        return Search(folders, include, tuple(values("--exclude", "--exclude-dir")))
    return None


def unwrapped(argv: Sequence[str]) -> Iterator[Sequence[str]]:
    """The command, and each that it may start if it is a wrapper, as in `sudo -u me git push`."""
    yield argv
    program = argv[0].rpartition("/")[2]
    if program == "find":
        yield from (argv[at:] for at in range(2, len(argv)) if re.match("-exec|-ok", argv[at - 1]))
    elif any(_WRAPPER.fullmatch(start) for start in (program, " ".join([program, *argv[1:2]]))):
        # Wrappers have options of their own, so any word may be the program.
        for at in range(1, len(argv)):
            if argv[at] in TOOLS:
                yield from unwrapped(argv[at:])
                return
            if not argv[at].startswith("-"):
                yield argv[at:]
    elif program in PACKAGE_MANAGERS and (command := _in_place_of_a_script(argv)):
        yield from unwrapped(command)


def _in_place_of_a_script(argv: Sequence[str]) -> Sequence[str]:
    """With no script of that name, yarn and pnpm run the program. `npm run env` runs any."""
    arguments = read_arguments(argv)
    runs = arguments.verb in ("run", "run-script")
    name = arguments.operands[runs : runs + 1]
    if not name or (arguments.program == "npm" and name != ("env",)) or arguments.verb == "rm":
        return ()
    return argv[argv.index(name[0], 1) :]
