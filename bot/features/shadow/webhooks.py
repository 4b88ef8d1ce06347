"""Which webhooks wake shadow mode."""

from collections.abc import Iterator

from bot.features.delivery.webhooks import about_commits
from bot.features.repo_setup.changes import concerned_by_new_settings
from bot.github.client import GitHub
from bot.github.webhooks import Hook
from bot.store.store import Store
from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline.delivery.effects import Noticed
from pipeline.shadow.records import SettingsChanged, shadow_stream


def listen(store: Store, github: GitHub, hook: Hook, texts: TextBuffer) -> Iterator[Message]:
    for changed in concerned_by_new_settings(store, hook):
        yield Message(shadow_stream(changed.id), SettingsChanged(changed))
    if hook.payload.pull_request and (item := hook.item):
        yield Message(shadow_stream(item.repo.id), Noticed(item))
    elif repo := hook.repo:
        for input in about_commits(hook, github.app_id):
            yield Message(shadow_stream(repo.id), input)
