"""What goes into one turn of an agent, what comes out, and what an adapter has to provide."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from bot.agents.stage import Stage
    from bot.settings.rules_schema import AgentSettings
    from kernel.facts import Spent
    from pipeline.guard.policy import Ask, Policy

Access = Literal["read", "edit", "full"]


@dataclass(frozen=True)
class Proven:
    """Marks an adapter that connects its program to the guard.

    Each version of the program must pass a trial that shows that it obeys the guard.
    """

    program: str
    """The program's usual name."""
    env: Mapping[str, str] = field(default_factory=dict)
    """The environment variables that the program needs to answer `--version`."""


Guarding = Proven | Literal["promised", "impossible"]
"""How a program is made to obey the guard.

With `promised`, asking is up to the program, and the operator vouches for it with `"guarded":
true`.
"""


class Ledger(Protocol):
    """Keeps what a turn spends while it works, and knows the day's budget."""

    def record(self, spent: Spent) -> None:
        """Take note of all that the turn has spent so far."""

    async def allowance(self) -> float | None:
        """Return the dollars that the turn may spend in all, or None if that is not known."""


@dataclass(frozen=True)
class Assignment:
    """The input of one turn."""

    run: int
    task: str
    prompt: str
    context: Path
    """The data file."""
    cwd: Path
    home: Path
    """This thread's own home for the agent, kept between runs: sessions live there."""
    output: Path
    """The file that gets what the program printed, capped and scrubbed. Turns may share it."""
    access: Access
    session: str | None
    timeout: float
    """In seconds."""
    visible: tuple[Path, ...] = ()
    """More paths to show read-only, such as the git mirror."""
    instructions: str = ""
    """The repository's instructions for agents, from its default branch."""
    cache: Path | None = None
    """The package cache that `setup` filled, writable unless `access` is `read`."""
    policy: Policy | None = None
    """The guard's policy. With None, only the sandbox and `access` limit the agent.

    The turn fills in `read_only`, `read_only_tools` and the data file, so `Policy(str(cwd), mode,
    approved=...)` is enough.
    """
    data_folder: Path | None = None
    """The data file's folder, which holds the long texts. Set only if the agent may read it all."""
    ledger: Ledger | None = None
    """With None, only the agent's `maxUsd` limits what the turn spends."""
    reference: tuple[Path, ...] = ()
    """More folders that the agent is told to read, such as a skill's. Every access may."""

    @property
    def data(self) -> Path:
        """What the agent may read of its input: the data file, or the folder around it."""
        return self.data_folder or self.context


@dataclass(frozen=True)
class Trouble:
    """Why a turn did not succeed."""

    kind: Literal["failed", "credentials", "setup", "session_gone", "hopeless", "paused"]
    """A retry may help with `failed`, while `credentials` and `setup` wait for a person.

    With `session_gone` the session is lost or full, so the prompt is sent to a new one. With
    `hopeless` a person is asked before any retry, and with `paused` the run waits in the queue.
    """
    cause: str
    until: float | None = None
    """When a vendor's limit ends. The agent is paused until then, and needs no person."""
    temporary: bool = False
    """True if the session is not the cause, as in an outage, so the next attempt resumes it."""


@dataclass(frozen=True)
class Refusal:
    """An action that the guard refused, and its reason."""

    action: str
    reason: str


@dataclass(frozen=True)
class Reply:
    """The outcome of one turn."""

    message: str = ""
    session: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    usd: float | None = None
    """The cost. Like the tokens, it is for this run alone, and None if the program reports none."""
    trouble: Trouble | None = None
    pending: tuple[Ask, ...] = ()
    """The actions that the guard held back for a person's yes.

    Like `refused`, they contain the agent's own words.
    """
    refused: tuple[Refusal, ...] = ()
    approvals_used: tuple[str, ...] = ()
    """The entries of `Policy.approved` that the agent used. Each is good for one action."""
    refused_hosts: tuple[str, ...] = ()
    """A message for each host that the sandbox refused, with the line that would allow it."""


class Adapter(Protocol):
    """Drives one kind of program. Plug-ins add theirs to the entry points `autoloop.agents`."""

    resumes: bool
    guarding: Guarding

    def warnings(self, agent: AgentSettings) -> list[str]:
        """Return a warning for each of the agent's settings that can't be enforced."""

    async def converse(self, stage: Stage) -> Reply:
        """Run one turn. A time-out or a request to stop arrives as cancellation."""
