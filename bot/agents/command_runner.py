"""Commands that autoloop runs itself in an agent's worktree: set-up, checks, approved commands.

They pass the same guard and sandbox as the agent's own, with its toolchains and its `network`, and
without its key.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from bot.agents.credentials import agent_secrets, mounts_of, variables_without_secrets
from bot.agents.guard import BROKEN, EXAMINER, examine
from bot.agents.network import outbound_of_commands
from bot.agents.outbound import with_outbound
from bot.guard.check import RunCommand
from bot.sandbox.bubblewrap import View
from bot.sandbox.commands import Finished, require_sandbox, run_command
from bot.sandbox.process import Sandbox, plain_environment, start, with_program
from bot.sandbox.resources import ResourceLimits
from bot.secrets import Scrubber
from bot.settings.operator import OperatorSettings
from bot.settings.rules_schema import AgentSettings
from pipeline.guard.policy import Allow, Ask, Policy, Refuse, Verdict, is_command

_CLOSED = (
    "The sandbox has no DNS and a loopback of its own. If this command needs a server, also one on "
    "this machine, the operator lists it in the agent's `network` in rules.json."
)


@dataclass(frozen=True)
class CommandRunner:
    """Judges commands and runs those that are allowed.

    When a method returns `Ask` or `Refuse`, nothing ran. If the sandbox can't start, it raises
    `CannotStart`.
    """

    agent: AgentSettings
    operator: OperatorSettings
    policy: Policy
    """Commands run in `policy.root`. After a person's yes, put the `Ask.request` in `approved`."""
    visible: tuple[Path, ...] = ()
    cache: Path | None = None

    async def run(self, command: str, timeout: float) -> Finished | Ask | Refuse:
        if command in self.policy.approved and not is_command(command):
            return Refuse("Refused: this approval is for one of the agent's tools, not a command.")
        verdict = await self.judge(command, self.policy)
        return await self._run(command, timeout) if isinstance(verdict, Allow) else verdict

    async def set_up(self, command: str, timeout: float) -> Finished | Ask | Refuse:
        """Run a repository's set-up command.

        A maintainer wrote it, so it needn't be on the allow-list. The guard's limits still hold.
        """
        autonomous = replace(self.policy, mode="autonomous", approved=())
        if isinstance(await self.judge(command, autonomous), Allow):
            return await self._run(command, timeout, explain_network=True)
        return await self.run(command, timeout)

    async def judge(self, command: str, policy: Policy) -> Verdict:
        """Have a new examiner judge the command, in a sandbox that shows the command's files."""
        root, mounts = Path(policy.root), mounts_of(self.agent)
        policy = replace(policy, readable=(*policy.readable, *map(str, mounts)))
        env = plain_environment(Path("/tmp"))
        view = with_program(View(root, (), self.visible, mounts), EXAMINER, env["PATH"])
        async with start(EXAMINER, env, view, Sandbox.of(self.operator)) as examiner:
            try:
                return await examine(examiner, RunCommand(command), policy, policy.root)
            except (OSError, ValueError):
                await require_sandbox(self.operator)
                return Refuse(BROKEN)

    async def _run(
        self, command: str, timeout: float, *, explain_network: bool = False
    ) -> Finished:
        agent, operator = with_outbound(self.agent, self.operator), self.operator
        outbound = outbound_of_commands(agent, operator)
        finished = await run_command(
            command,
            operator,
            cwd=Path(self.policy.root),
            timeout=timeout,
            visible=self.visible,
            mounts=mounts_of(agent),
            cache=self.cache,
            env=variables_without_secrets(agent, operator),
            outbound=outbound,
            limits=ResourceLimits.of(agent, Path(self.policy.root)),
        )
        # The agent may have left its key in a file.
        tail = Scrubber(agent_secrets(agent, operator)).scrub(finished.tail)
        # A connection that ignores the proxy fails unseen, so no refusal names its host.
        may_be_unseen = outbound and not outbound.refusals and operator.sandbox != "none"
        if explain_network and finished.exit_code and may_be_unseen:
            tail = f"{tail.rstrip()}\n{_CLOSED}"
        return replace(finished, tail=tail)
