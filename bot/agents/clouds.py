"""The clouds through which Claude Code can reach its model, with credentials that it holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.settings.rules_schema import AgentSettings
from bot.settings.values import YES


@dataclass(frozen=True)
class Cloud:
    name: str
    switch: str
    """The variable that makes Claude Code use this cloud."""
    needs: tuple[tuple[str, ...], ...]
    """Groups of variables. The agent needs one of each group."""
    credentials: tuple[str, ...] = ()
    """The variables of which any one signs the agent in."""
    files: tuple[str, ...] = ()
    """The variables that name a file of credentials."""


CLOUDS = (
    Cloud(
        name="Bedrock",
        switch="CLAUDE_CODE_USE_BEDROCK",
        needs=(("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_CONFIG_FILE"),),
        credentials=(
            *("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_SHARED_CREDENTIALS_FILE"),
            *("AWS_WEB_IDENTITY_TOKEN_FILE", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"),
        ),
        files=("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
    ),
    Cloud(
        name="Vertex",
        switch="CLAUDE_CODE_USE_VERTEX",
        needs=(("CLOUD_ML_REGION",), ("ANTHROPIC_VERTEX_PROJECT_ID",)),
        credentials=("GOOGLE_APPLICATION_CREDENTIALS", "CLAUDE_CODE_SKIP_VERTEX_AUTH"),
        files=("GOOGLE_APPLICATION_CREDENTIALS",),
    ),
    Cloud(
        name="Foundry",
        switch="CLAUDE_CODE_USE_FOUNDRY",
        needs=(("ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"),),
        credentials=(
            *("ANTHROPIC_FOUNDRY_API_KEY", "AZURE_CLIENT_SECRET"),
            "CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
        ),
    ),
)


def cloud_of(agent: AgentSettings, variables: Mapping[str, str]) -> Cloud | None:
    """Return the cloud that the variables make the agent use, or None."""
    # An `acp` or `command` agent may be Claude Code too.
    for cloud in () if agent.use in ("codex", "dsh") else CLOUDS:
        if variables.get(cloud.switch, "").strip().lower() in (*YES, "1"):
            return cloud
    return None


def credential_files(variables: Mapping[str, str]) -> dict[str, Path]:
    """Return the files of a cloud's credentials, by the variable that names each."""
    names = [name for cloud in CLOUDS for name in cloud.files]
    return {name: Path(variables[name]) for name in names if variables.get(name)}
