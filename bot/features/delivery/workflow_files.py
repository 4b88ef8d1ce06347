"""Reads what a workflow file declares: the events that start it, and its jobs."""

import base64

from bot.github.models import ApiModel
from bot.github.repo_api import RepoApi, segment
from bot.settings.document import Value
from bot.settings.text import BadFile
from bot.settings.yaml_syntax import parse_yaml
from pipeline.delivery.deploy_observation import DeclaredJob, WorkflowFile


class _File(ApiModel):
    content: str = ""


async def read_workflow_file(api: RepoApi, name: str, ref: str) -> WorkflowFile | None:
    """Return what the workflow's file declares, or None if it is missing or can't be parsed.

    Some workflows have no file, such as GitHub's own Pages build.
    """
    file = await api.find(f"/contents/.github/workflows/{segment(name)}", _File, ref=ref)
    return parse_workflow(base64.b64decode(file.content)) if file else None


def parse_workflow(data: bytes) -> WorkflowFile | None:
    try:
        workflow = _mapping(parse_yaml(data, "workflow").value)
    except BadFile:
        return None
    triggers = workflow.get("on")
    listed = triggers if isinstance(triggers, list | dict) else [triggers]
    events = tuple(event for event in listed if isinstance(event, str))
    return WorkflowFile(
        events=events,
        on_tags="release" in events or "tags" in _mapping(_mapping(triggers).get("push")),
        jobs=tuple(_job(key, _mapping(job)) for key, job in _mapping(workflow.get("jobs")).items()),
    )


def _job(key: str, job: dict[str, Value]) -> DeclaredJob:
    environment, needs = job.get("environment"), job.get("needs")
    return DeclaredJob(
        key=key,
        name=_text(job.get("name")) or key,
        environment=_text(environment) or _text(_mapping(environment).get("name")),
        condition=_text(job.get("if")),
        reusable="uses" in job,
        needs=tuple(filter(None, map(_text, needs if isinstance(needs, list) else [needs]))),
    )


def _mapping(value: Value) -> dict[str, Value]:
    return value if isinstance(value, dict) else {}


def _text(value: Value) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""
