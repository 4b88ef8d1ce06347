"""Asks GitHub to re-run the failed jobs of a workflow run."""

from bot.features.delivery.checks import ActionsRun
from bot.github.client import GitHub
from bot.github.errors import Refused
from kernel.text import TextBuffer
from pipeline.delivery.rerun import Rerun, RerunFailed
from pipeline.delivery.verdicts import code

_NO_PERMISSION = (
    "GitHub doesn't let the App re-run jobs. "
    "The App's owner can grant it the permission “Actions: read and write” (`actions: write`)."
)


async def rerun(github: GitHub, effect: Rerun, texts: TextBuffer) -> RerunFailed | None:
    """Re-run the jobs, unless an earlier try of this effect or a person has done so."""
    api, path = github.repo(effect.item.repo), f"/actions/runs/{effect.run}"
    try:
        run = await api.get(path, ActionsRun)
        if run.run_attempt == effect.attempt and run.status == "completed":
            await api.write("POST", f"{path}/rerun-failed-jobs")
    except Refused as refusal:
        if refusal.status >= 500:
            raise
        if "not accessible by integration" in refusal.message:
            return RerunFailed(effect, _NO_PERMISSION)
        if "already running" not in refusal.message:
            return RerunFailed(effect, f"GitHub refused the rerun: {code(refusal.message, 200)}.")
    return None
