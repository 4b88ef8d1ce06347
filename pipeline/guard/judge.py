"""Gives the verdict on one action.

Every aspect of an action yields a finding, with a level and a reason, and the gravest finding
decides. Each mode allows the levels up to its entry in `_ALLOWED_UP_TO`. Above that a person is
asked, unless they have approved exactly this action already. `NEVER` is always refused. Unattended
mode asks only about `NEEDS_PERSON`, and then only if a command is plain. It refuses the other
levels, and `NEVER_UNATTENDED` even after an approval. A read-only policy refuses all but `READS`.
"""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import assert_never

from pipeline.guard.allowlist import Unlisted, look_up
from pipeline.guard.limits import Limit, limits_of
from pipeline.guard.paths import from_root, is_protected, is_within
from pipeline.guard.policy import (
    Action,
    Allow,
    Ask,
    Call,
    CommandAction,
    File,
    McpCall,
    Policy,
    Read,
    Refuse,
    Unknown,
    Verdict,
    Write,
    is_command,
)


class _Level(IntEnum):
    """How much an agent's action can do, from only reading to needing a person's approval."""

    READS = 0
    EDITS = 1
    BUILDS = 2
    UNLISTED = 3
    NEEDS_PERSON = 4
    NEVER_UNATTENDED = 5
    NEVER = 6


_Finding = tuple[_Level, str]

_ALLOWED_UP_TO = {
    "cautious": _Level.EDITS,
    "balanced": _Level.BUILDS,
    "unattended": _Level.BUILDS,
    "autonomous": _Level.UNLISTED,
}
_EXCLUSION = re.compile(r" --[\w-]*(exclude|ignore|skip)[\w-]*[ =]\S*\.git\b\S*")
_NOT_PLAIN = (
    "it is not one plain command: it has a pipe, chain, redirect, substitution, variable "
    "or other shell syntax"
)


def judge(action: Action, policy: Policy) -> Verdict:
    level, reason = max(_findings(action, policy), key=lambda finding: finding[0])
    if policy.read_only and level > _Level.READS:
        return Refuse(f"This run may only read, and {reason}.")
    if level <= _ALLOWED_UP_TO[policy.mode]:
        return Allow(f"Allowed in {policy.mode} mode: {reason}.")
    if level <= _Level.UNLISTED and _is_repositorys_check(action, policy):
        return Allow("The repository names exactly this as one of its checks.")
    if level is _Level.NEVER:
        return Refuse(f"Refused: {reason}.")
    request = _request(action, policy.root)
    unattended = policy.mode == "unattended"
    if request in policy.approved and not (unattended and level is _Level.NEVER_UNATTENDED):
        return Allow("A person approved exactly this.")
    if unattended and level is not _Level.NEEDS_PERSON:
        return Refuse(f"Refused in unattended mode: {reason}.")
    if unattended and isinstance(action, CommandAction) and action.form != "plain":
        return Refuse(f"Refused in unattended mode: {_NOT_PLAIN}.")
    return Ask(f"Needs a person's approval in {policy.mode} mode: {reason}.", request)


def _is_repositorys_check(action: Action, policy: Policy) -> bool:
    if not isinstance(action, CommandAction) or action.cwd != policy.root:
        return False
    return action.source.strip() in (command.strip() for command in policy.verify)


def _request(action: Action, root: str) -> str:
    """Return the text that a person approves, which identifies exactly this action."""
    match action:
        # The approval of a tool call must not cover a command that is spelled like that call's
        # request.
        case CommandAction(source, cwd) if cwd != root or not is_command(source):
            folder = from_root(cwd, root).replace("'", r"'\''")
            return f"cd '{folder}' && {source}"
        case CommandAction(source):
            return source
        case Read(file):
            return f"read: {from_root(file.real, root)}"
        case Write(file):
            return f"write: {from_root(file.real, root)}"
        case McpCall(server, tool, arguments):
            return f"mcp: {server}/{tool} {arguments}".rstrip()
        case Unknown(tool):
            return tool
        case _:
            assert_never(action)


def _findings(action: Action, policy: Policy) -> Iterator[_Finding]:
    match action:
        case CommandAction():
            yield from _command_findings(action, policy)
        case Read(file, searched):
            yield _Level.READS, "it only reads"
            yield from _protected([file], searched, policy.root)
            yield from _outside([file], policy.root, *policy.readable)
        case Write(file):
            yield _Level.EDITS, "it changes a file in the project"
            yield from _protected([file], (), policy.root)
            yield from _outside([file], policy.root)
            if ".git" in from_root(file.real, policy.root).casefold().split("/"):
                yield _Level.NEVER, "git's own files are not to be edited"
        case McpCall(server, tool) if f"{server}/{tool}" in policy.read_only_tools:
            yield _Level.READS, "the tool only reads"
        case McpCall(server, tool):
            yield _Level.NEEDS_PERSON, f"`{server}/{tool}` is not known to be a read-only tool"
        case Unknown(tool):
            yield _Level.NEVER, f"the guard doesn't know the tool `{tool}`"
        case _:
            assert_never(action)


def _command_findings(command: CommandAction, policy: Policy) -> Iterator[_Finding]:
    if not command.source.strip():
        yield _Level.UNLISTED, "the command is empty"
    if command.form != "plain" or not command.calls:
        yield _Level.UNLISTED, _NOT_PLAIN
    if not is_within(command.cwd, policy.root):
        yield _Level.UNLISTED, "it would run outside the project"
    for call in command.calls:
        yield from _limits(call, policy.root, scripted=False)
        found = look_up(call, policy.commands)
        if isinstance(found, Unlisted):
            yield _Level.UNLISTED, found.reason
            yield from _gits_own_files(call, policy.root)
        elif found.builds:
            yield _Level.BUILDS, "it builds or tests"
            yield from _gits_own_files(call, policy.root)
            yield from _outside(call.files, policy.root)
        else:
            yield _Level.READS, "it only reads"
            readable = () if call.argv[0] == "cd" else policy.readable
            yield from _outside([*call.files, *call.searched], policy.root, *readable)
    if command.form == "opaque":
        yield _Level.NEEDS_PERSON, "the guard can't tell what it would run"


def _limits(call: Call, root: str, scripted: bool) -> Iterator[_Finding]:
    """Yield the findings that no allow-list lifts, for a call and the scripts behind it."""
    yield from _protected(call.files, call.searched, root)
    for limit in limits_of(call.argv):
        if limit in (Limit.PUBLISHES, Limit.CHANGES_DATABASE):
            yield _Level.NEVER_UNATTENDED, limit.value
        elif not (limit is Limit.REMOVES and call.removes_only_output):
            yield _Level.NEEDS_PERSON, limit.value
    for inner in call.scripted:
        for level, reason in _limits(inner, root, scripted=True):
            yield level, reason if scripted else f"{reason}, through a script in package.json"


def _protected(files: Iterable[File], searched: Iterable[File], root: str) -> Iterator[_Finding]:
    def protected(among: Iterable[File]) -> Iterator[str]:
        paths = (from_root(path, root) for file in among for path in (file.named, file.real))
        return filter(is_protected, paths)

    for path in protected(files):
        yield _Level.NEVER_UNATTENDED, f"`{path}` is a protected path"
    for path in protected(searched):
        advice = "search a narrower folder, or only some files by a glob"
        yield _Level.NEVER_UNATTENDED, f"the search would open the protected `{path}`; {advice}"


def _gits_own_files(call: Call, root: str) -> Iterator[_Finding]:
    """Yield a finding for each file in `.git` that a program which can write is given."""
    if call.argv[0] == "git":
        return
    command = " ".join(call.argv)
    rest = _EXCLUSION.sub("", command)
    is_only_excluded = rest != command and not re.search(r"\.git\b", rest, re.IGNORECASE)
    for file in call.files:
        path = from_root(file.real, root)
        if ".git" in path.casefold().split("/") and not (
            is_only_excluded and file.named == file.real
        ):
            yield _Level.NEVER_UNATTENDED, f"it could change `{path}`, which is git's own"


def _outside(files: Iterable[File], *folders: str) -> Iterator[_Finding]:
    """Yield a finding for each file that is in none of the folders."""
    for file in files:
        if not any(is_within(file.real, folder) for folder in (*folders, "/dev/null")):
            yield _Level.UNLISTED, f"`{file.real}` is outside the project"
