"""Whether one program, with these arguments, only reads, builds and tests, or does more."""

import re
from collections.abc import Sequence

from kernel.records import Record
from pipeline.guard.arguments import Arguments, read_arguments
from pipeline.guard.policy import Call
from pipeline.guard.tools import TOOLS, Tool

_LAUNCHED = re.compile(
    r"(python[\d.]* -m|(uv|poetry) run( python -m)?) (?=pytest$)"
    r"|(npx|pnpm exec|yarn) (?=(tsc|eslint|prettier)$)"
)
_SYSTEM_FOLDER = re.compile(r"(/usr(/local)?)?/bin/")
_PROJECT_FOLDER = re.compile(r"(\./)?(node_modules/\.bin|\.?venv/bin)/|\./(?=(mvnw|gradlew)$)")


class Listed(Record):
    builds: bool


class Unlisted(Record):
    reason: str


def look_up(call: Call, added: Sequence[str]) -> Listed | Unlisted:
    """`added` are the operator's commands. They don't bring back an option that is refused."""
    argv = _without_launcher(call.argv)
    arguments = read_arguments(argv)
    tool = TOOLS.get(arguments.program)
    if tool and (option := _refused_option(argv, arguments, tool)):
        return Unlisted(f"`{arguments.program} {option}` is not on the allow-list")
    if tool and _is_known_program(argv[0], tool):
        operand = _unlisted_operand(arguments, tool, has_script=bool(call.scripted))
        if operand is None:
            return Listed(tool.builds)
        name = f"{arguments.program} {operand}".strip()
    else:
        name = argv[0]
    if any(words and call.argv[: len(words)] == words for words in map(_words, added)):
        return Listed(builds=True)
    return Unlisted(f"`{name}` is not on the allow-list")


def _words(command: str) -> tuple[str, ...]:
    return tuple(word.strip("'\"") for word in re.findall(r"""'[^']*'|"[^"]*"|\S+""", command))


def _without_launcher(argv: tuple[str, ...]) -> tuple[str, ...]:
    for at in range(1, min(len(argv), 5)):
        start = " ".join(argv[: at + 1])
        if _LAUNCHED.match(start, folder.end() if (folder := _PROJECT_FOLDER.match(start)) else 0):
            return argv[at:]
    return argv


def _is_known_program(path: str, tool: Tool) -> bool:
    """`./cat` could be anything. A project's own build tools can do anything anyway."""
    folder = _SYSTEM_FOLDER.match(path) or (_PROJECT_FOLDER.match(path) if tool.builds else None)
    return "/" not in path[folder.end() if folder else 0 :]


def _refused_option(argv: Sequence[str], arguments: Arguments, tool: Tool) -> str | None:
    refused = tool.refused.split()
    for name, _ in arguments.options:
        shortened = tool.bundles and name.startswith("--")
        if name in refused or (shortened and any(full.startswith(name) for full in refused)):
            return name
        if not tool.bundles and name[:2] in ("-I", "-Z") and name[:2] in refused:
            return name[:2]  # its value is attached
        if arguments.program == "sed" and name != "-n":
            return name
    if arguments.program == "git" and arguments.verb:
        # Git's own options can set any configuration, and so run anything.
        before = (word for word in argv[1 : argv.index(arguments.verb, 1)] if word.startswith("-"))
        return next((word for word in before if word not in ("-C", "-P", "--no-pager")), None)
    return None


def _unlisted_operand(arguments: Arguments, tool: Tool, has_script: bool) -> str | None:
    program, verb = arguments.program, arguments.verb
    if program == "cd":
        return verb if verb in ("", "-") else None  # those lead who knows where
    if tool.tasks:
        unlisted = (task for task in arguments.operands if not re.fullmatch(tool.tasks, task))
        return next(unlisted, None)
    if not tool.verbs or re.fullmatch(tool.verbs, verb):
        return None
    # `yarn` alone installs, and `yarn lint` is short for `yarn run lint`.
    if (program == "yarn" and not verb) or (program in ("yarn", "pnpm") and has_script):
        return None
    return None if not verb and arguments.options == (("--version", ""),) else verb
