"""Finds the repositories whose settings a webhook may have changed."""

from bot.features.repo_setup import repositories
from bot.features.repo_setup.labels import with_new_settings
from bot.github.webhooks import Hook
from bot.store.store import Store
from pipeline.places import Repo


def concerned_by_new_settings(store: Store, hook: Hook) -> list[Repo]:
    """Return them with those that inherit the change. This may query the database."""
    repos = with_new_settings(hook)
    if shared := next((repo for repo in repos if repo.name.endswith("/.github")), None):
        inheriting = repositories.find(
            store, repositories.WATCHED.c.installation == shared.installation
        )
        repos += (row.repo for row in inheriting.values())
    return repos
