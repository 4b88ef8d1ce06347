"""Commands that reach the service late, out of order, or not at all."""

import pytest

from tests.rollout.hearing import ROUND


@pytest.mark.parametrize("hearing", ["webhooks", "polling"])
def test_a_stop_during_downtime_holds_although_catching_up_is_slow(
    request, github, autoloop, shop, hearing
):
    if hearing == "polling":
        request.getfixturevalue("polling")
    pull = shop.labelled()
    autoloop.jump(ROUND)
    autoloop.stop()
    pull.comment("/autoloop stop", by="writer")
    pull.check("test")
    github.webhooks.wait()
    autoloop.jump(3600)
    github.faults.answer("GET", "/app/(installations|hook/deliveries)$", 502, times=None)
    autoloop.start()

    assert (shop.state(pull), pull.merged, pull.labels) == ("withdrawn", False, [])
    assert shop.why(pull)["reason"] == "writer stopped it."


def test_a_stop_whose_webhook_is_lost_holds(github, autoloop, shop):
    pull = shop.labelled()
    autoloop.jump(2)
    github.webhooks.drop("issue_comment")
    pull.comment("/autoloop stop", by="writer")
    pull.check("test")

    assert (shop.state(pull), pull.merged) == ("withdrawn", False)


def test_what_only_looks_like_a_stop_holds_nothing(github, autoloop, shop):
    pull = shop.open()
    pull.comment("/autoloop stop", by="writer")
    autoloop.jump(2)
    pull.label("deliver", by="maintainer")
    autoloop.jump(2)
    pull.comment("/autoloop stop", by="outsider")
    pull.comment("/autoloop stop", by="renovate[bot]")
    pull.comment("> /autoloop stop", by="writer")
    pull.comment("Fine.", by="writer").edit("/autoloop stop")
    pull.check("test")

    assert shop.state(pull) == "delivered"
