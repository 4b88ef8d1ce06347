"""A query on the event loop would stop every webhook and effect while the database is slow."""

import asyncio
import traceback
from contextlib import closing, suppress

from bot.store.database import Database
from tests.features.delivery.shop import Shop, Site


def test_no_webhook_or_effect_queries_the_database_on_the_event_loop(github, autoloop, monkeypatch):
    on_the_loop, read = [], Database.read

    def watched_read(database):
        with suppress(RuntimeError):
            asyncio.get_running_loop()
            on_the_loop.append("".join(traceback.format_stack(limit=6)))
        return read(database)

    monkeypatch.setattr(Database, "read", watched_read)
    shared = github.create_repo("acme/.github")
    shared.commit({".github/autoloop.yml": "deliver: {settle: 0}\n"})
    with closing(Site()) as site:
        shop = Shop(github, autoloop, site)
        shop.repo.open_issue(by="visitor").comment("It happens on Fridays too.", by="visitor")
        assert shop.state(shop.green()) == "delivered"

    assert on_the_loop == []
