"""Which answers of an endpoint are good, which are bad, and which tell nothing."""

import json

import pytest

from bot.features.delivery.live.probe import Shown, probe
from pipeline.settings import LiveSettings

REQUIRE = (("status", "ok"), ("db.up", "true"), ("nodes[0]", "3"))
HEALTHY = {"commit": "abc1234", "status": "ok", "db": {"up": True}, "nodes": [3]}


@pytest.mark.parametrize(
    ("status", "body", "health"),
    [
        (200, HEALTHY, "good"),
        (200, HEALTHY | {"db": {"up": False}}, "bad"),
        (200, HEALTHY | {"status": ["ok"]}, "bad"),
        (200, HEALTHY | {"nodes": []}, "bad"),
        (200, {"status": "down"}, "bad"),
        (500, HEALTHY, "bad"),
        (503, "", "bad"),
        (401, HEALTHY, "unknown"),
        (429, "", "unknown"),
        (200, "<html>Sign in</html>", "unknown"),
        (200, HEALTHY | {"commit": None}, "unknown"),
    ],
)
async def test_an_answer(site, status, body, health):
    site.version = lambda: (status, body if isinstance(body, str) else json.dumps(body))
    answer = await probe(LiveSettings(site.url, field="commit", require=REQUIRE), ["127.0.0.1"])

    if isinstance(answer, Shown):
        assert health == ("bad" if answer.unmet else "good")
    else:
        assert health == ("bad" if answer.bad else "unknown")
