"""Finds out whether Codex can start its own sandbox, in which it runs every command.

That needs a user namespace inside ours, which Ubuntu's AppArmor profile for bubblewrap denies.
Codex then hands each command's failure to the model, and ends the turn as a success.
"""

import shutil
from pathlib import Path

from bot.sandbox.commands import run_command
from bot.settings.operator import OperatorSettings
from bot.workspace.removal import scratch_folder

FIX = (
    "Allow user namespaces, also inside another one: on Ubuntu, replace the AppArmor profile "
    "`bwrap-userns-restrict` by one for /usr/bin/bwrap that has `flags=(unconfined)` and "
    "`userns,`. Or give this work to an agent that is not Codex."
)
_NESTED = ("--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "/bin/sh", "-c", ":")
_SECONDS = 60


async def inner_sandbox_problem(operator: OperatorSettings) -> str | None:
    """Return why Codex could run no command in its own sandbox, with the fix, or None.

    Raises `CannotStart` if our own sandbox can't start.
    """
    if shutil.which("bwrap") is None:
        return None  # Codex then uses its own copy, or on macOS the system's sandbox.
    with scratch_folder() as folder:
        probe = await run_command(["bwrap", *_NESTED], operator, cwd=Path(folder), timeout=_SECONDS)
    if not (probe.exit_code and probe.tail.startswith("bwrap: ")):
        return None
    cause = probe.tail.strip()[-300:]
    return f"Codex can't start its own sandbox ({cause}), so it could run no command. {FIX}"
