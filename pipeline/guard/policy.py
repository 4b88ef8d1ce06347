"""The guard's records: the policy, the actions that it is asked about, and its verdicts."""

from typing import Literal

from kernel.records import Record
from pipeline.settings import Autonomy


class Policy(Record, tag="guard.policy"):
    """What an agent may do in one project."""

    root: str
    """The project's absolute path."""
    mode: Autonomy | Literal["unattended"] = "balanced"
    read_only: bool = False
    """Allows reading and nothing else, whatever the mode and the approvals."""
    readable: tuple[str, ...] = ()
    """Files and folders outside the project that may be read, such as the data file."""
    commands: tuple[str, ...] = ()
    """The operator's build and test commands, such as `make test`. More arguments may follow."""
    approved: tuple[str, ...] = ()
    """Each `Ask.request` that a person said yes to."""
    read_only_tools: tuple[str, ...] = ()
    """The MCP tools that only read, each as `server/tool`."""
    verify: tuple[str, ...] = ()
    """The repository's own checks. Exactly these command lines need not be listed, or plain."""


class File(Record):
    """Two absolute paths: the one that was named, and where its links lead."""

    named: str
    real: str


class Call(Record):
    """One program that a command starts."""

    argv: tuple[str, ...]
    files: tuple[File, ...] = ()
    """The files that its arguments name."""
    searched: tuple[File, ...] = ()
    """Protected files and links that it would open in the folders that it searches."""
    scripted: tuple["Call", ...] = ()
    """The programs that the package.json scripts behind this call start."""
    removes_only_output: bool = False
    """True if the call is part of such a script, and all that it deletes is build output."""
    lacks_script: bool = False
    """True if its package manager may find no script of that name, whatever `scripted` holds."""


class CommandAction(Record):
    """A command line, with every program that it was found to start."""

    source: str
    cwd: str
    calls: tuple[Call, ...]
    form: Literal["plain", "compound", "opaque"]
    """`plain` is one program with literal arguments. `opaque` may start more than `calls`."""


class Read(Record):
    file: File
    searched: tuple[File, ...] = ()


class Write(Record):
    file: File


class McpCall(Record):
    server: str
    tool: str
    arguments: str = ""
    """As JSON with sorted keys, so that an approval covers this call and no other."""


class Unknown(Record):
    """A call of a tool that the guard doesn't know."""

    tool: str


Action = CommandAction | Read | Write | McpCall | Unknown


class Allow(Record):
    reason: str


class Ask(Record):
    """The action needs a person's yes. It becomes a question, or stays pending when unattended."""

    reason: str
    request: str
    """What to show that person, and to add to `Policy.approved` at their yes."""
    instead: str = ""
    """Plain commands, one a line, that would do the same and need nobody's yes."""


class Refuse(Record):
    reason: str


Verdict = Allow | Ask | Refuse
"""Reasons and requests may repeat the agent's words, so they are no more trusted than those."""


def is_command(request: str) -> bool:
    """Whether a shell can run this `Ask.request`. Only the agent can act on the others."""
    return not request.startswith(("read: ", "write: ", "mcp: "))
