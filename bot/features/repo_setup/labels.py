"""Creates the labels that people use. A label that exists keeps its colour and description."""

from collections.abc import Iterator

from bot.github import models
from bot.github.client import GitHub
from bot.github.errors import Denied
from bot.github.repo_settings import PATHS, settings_of
from bot.github.webhooks import Hook
from bot.settings.repository import DELIVERED_LABEL
from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline.places import Repo
from pipeline.repo_setup import CreateLabels, LabelsWanted, repo_setup_stream
from pipeline.settings import BadSettings, Settings


def listen(hook: Hook, texts: TextBuffer) -> Iterator[Message]:
    for repo in with_new_settings(hook):
        yield Message(repo_setup_stream(repo.id), LabelsWanted(repo), hook.key)


def with_new_settings(hook: Hook) -> list[Repo]:
    """Return the repositories that the webhook says are newly installed or have new settings."""
    payload = hook.payload
    if hook.type == "push" and hook.repo:
        paths = {path for commit in payload.commits for path in (*commit.added, *commit.modified)}
        return [hook.repo] if paths & set(PATHS) else []
    return hook.installed


async def create(github: GitHub, effect: CreateLabels, texts: TextBuffer) -> None:
    api = github.repo(effect.repo)
    settings = await settings_of(api)
    if settings.mode != "on" or (await api.describe()).archived:
        return
    present = {label.name.casefold() for label in await api.pages("/labels", models.Label)}
    for name, color, description in _labels_for(settings):
        if name.casefold() not in present:
            body = {"name": name, "color": color, "description": description}
            try:
                await api.write("POST", "/labels", body)
            except Denied as refusal:
                if refusal.status != 422:  # Somebody has just created the label.
                    raise


def _labels_for(settings: Settings | BadSettings) -> Iterator[tuple[str, str, str]]:
    """Yield the name, colour and description of each label that the settings call for."""
    deliver = settings if isinstance(settings, BadSettings) else settings.deliver
    yield deliver.label, "1f883d", "Ask autoloop to review, merge and follow this until it is live"
    yield DELIVERED_LABEL, "8250df", "autoloop delivered this"
    if isinstance(settings, Settings) and settings.deliver.priority_label:
        yield settings.deliver.priority_label, "d1242f", "Its delivery is urgent, and goes first"
    if isinstance(settings, Settings) and settings.fix:
        yield settings.fix.label, "0969da", "Ask autoloop's agent to work on this issue"
