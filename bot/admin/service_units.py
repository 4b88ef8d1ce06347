"""The files that make systemd or launchd keep `autoloop up` running."""

import plistlib
from collections.abc import Mapping, Sequence
from pathlib import Path

LAUNCHD_LABEL = "autoloop"


def systemd_unit(command: Sequence[str], variables: Mapping[str, str]) -> str:
    settings = (f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items())
    lines = [
        "[Unit]",
        "Description=autoloop",
        "",
        "[Service]",
        f"ExecStart={' '.join(_quoted(word).replace('$', '$$') for word in command)}",
        *settings,
        "Restart=on-failure",
        "RestartSec=5",
        "# A mistake in the settings, which no restart mends.",
        "RestartPreventExitStatus=2",
        "# The service stops its own agents, so that their runs don't count as failed.",
        "KillMode=mixed",
        "TimeoutStopSec=30",
        "# Each run gets a cgroup with its own limits, and one that passes them ends alone.",
        "Delegate=yes",
        "OOMPolicy=continue",
        "# An agent that is killed for its memory fails its run, and must not stop the service.",
        "OOMPolicy=continue",
        "LimitNOFILE=65536",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    for special, written in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("%", "%%")):
        text = text.replace(special, written)
    return f'"{text}"'


def launchd_agent(command: Sequence[str], variables: Mapping[str, str], log: Path) -> str:
    agent = {
        "Label": LAUNCHD_LABEL,
        "ProgramArguments": list(command),
        "EnvironmentVariables": dict(variables),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ExitTimeOut": 30,
        "StandardErrorPath": str(log),
    }
    return plistlib.dumps(agent).decode()
