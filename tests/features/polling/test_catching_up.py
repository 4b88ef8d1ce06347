from unittest.mock import Mock

import pytest

from bot.store.database import Unavailable
from bot.store.tables import INPUTS
from tests.features.polling.webhooks import ASK, PASS, ROUND
from tests.store.tally import rows

DAY = 86400


@pytest.mark.parametrize("source", ["webhooks", "polling"])
@pytest.mark.parametrize("days", [0, 4])
def test_a_label_and_an_answer_given_during_downtime_count(
    request, autoloop, shop, agent, source, days
):
    """After three days GitHub has no webhook left to fetch."""
    if source == "polling":
        request.getfixturevalue("polling")
    agent.says(ASK).says(PASS)
    asking = shop.green()
    autoloop.jump(ROUND)
    autoloop.stop()

    autoloop.jump(3600)
    asking.comment("/autoloop answer 1", by="maintainer")
    later = shop.open(files={"other.py": ""})
    later.check("test")
    later.label("deliver", by="maintainer")
    autoloop.jump(3600 + days * DAY)
    autoloop.start()
    autoloop.wait(5)

    assert (shop.state(asking), shop.state(later)) == ("delivered", "delivered")


def test_a_missed_webhook_vouches_for_a_forks_head_and_is_fetched_once(github, autoloop, shop):
    autoloop.stop()
    pull = shop.open(by="outsider")
    pull.head_repo.private = True
    pull.check("test")
    pull.label("deliver", by="maintainer")
    github.webhooks.wait()
    autoloop.start()
    assert shop.state(pull) == "delivered"

    github.requests.clear()
    autoloop.restart()
    assert [each.path for each in github.requests if "/deliveries/" in each.path] == []


def test_a_label_that_came_and_went_during_downtime_merges_nothing(github, autoloop, shop):
    autoloop.stop()
    pull = shop.open()
    pull.check("test")
    pull.label("deliver", by="maintainer")
    pull.unlabel("deliver", by="maintainer")
    github.webhooks.wait()
    autoloop.start()
    autoloop.wait(60)

    assert (pull.merged, pull.app_comments) == (False, [])


def test_catching_up_goes_on_once_github_is_back(github, autoloop, shop):
    autoloop.stop()
    github.webhook_url = None
    pull = shop.open()
    pull.check("test")
    pull.label("deliver", by="maintainer")
    github.faults.answer("GET", "/repos/acme/shop/issues$", 502, times=4)
    autoloop.start()
    autoloop.restart()
    autoloop.wait(10)

    assert pull.merged


def test_an_idle_service_only_asks_hourly_for_failed_webhooks(github, autoloop, shop):
    assert shop.state(shop.green()) == "delivered"
    github.create_repo("acme/blocked")
    github.faults.answer("GET", "/acme/blocked/issues", 451, times=None)
    autoloop.restart()
    autoloop.wait(60)
    github.requests.clear()

    autoloop.wait(5 * 3600)
    assert [each.path for each in github.requests] == ["/app/hook/deliveries"] * 5


def test_a_label_whose_webhook_we_refused_counts_without_a_restart(
    github, autoloop, shop, monkeypatch
):
    pull = shop.open()
    pull.check("test")
    autoloop.settle()
    with monkeypatch.context() as patch:
        patch.setattr(autoloop.context.store, "commit", Mock(side_effect=Unavailable("Full.")))
        pull.label("deliver", by="maintainer")
        github.webhooks.wait()
    assert github.webhooks.deliveries[-1].status == 503

    autoloop.until(lambda: rows_tagged(autoloop, "rollout.interrupted"))
    autoloop.wait(15)
    assert shop.state(pull) == "delivered"


def rows_tagged(autoloop, tag):
    return [row for row in rows(autoloop.context.store, INPUTS) if row.tag == tag]


def test_a_webhook_that_never_reached_us_is_fetched_within_the_hour(github, autoloop, shop):
    pull = shop.open()
    pull.check("test")
    autoloop.settle()
    address, github.webhook_url = github.webhook_url, f"{autoloop.url}/a-broken-tunnel"
    pull.label("deliver", by="maintainer")
    github.webhooks.wait()
    github.webhook_url = address

    autoloop.wait(3610)
    assert shop.state(pull) == "delivered"
