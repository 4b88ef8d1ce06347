"""What the model's proxy counts reaches the budgets, however a run ends."""

import pytest

from tests.agents.model_calls import DOLLAR_A_CALL, Vendor, caller
from tests.features.rules.shop import rule

FOR_EVER = "while True: call().read()"


@pytest.fixture
def vendor():
    with Vendor() as vendor:
        yield vendor


def set_up(shop, vendor, script, usd_per_day=50, **settings):
    agent = caller(script, vendor.url, prices=DOLLAR_A_CALL, **settings)
    shop.rules(rule(parallel=2), agents={"worker": agent}, budgets={"usdPerDay": usd_per_day})


def spent(shop, run):
    return [attempt["usd"] for attempt in shop.hub.cli("runs", run, "--json").json["spent"]]


def test_a_run_stops_at_what_others_have_left_of_the_day_and_then_waits(shop, vendor):
    set_up(shop, vendor, "call().read(); call().read(); time.sleep(100)", usd_per_day=5)
    shop.post(subject="first")
    shop.hub.until(lambda: len(vendor.calls) == 2 and spent(shop, "R1") == [2])
    set_up(shop, vendor, FOR_EVER, usd_per_day=5)

    shop.post(subject="second")
    shop.hub.until(lambda: "is used up" in shop.hub.cli("why", "R2").out)
    shop.hub.settle(runs=False)

    assert (len(vendor.calls), spent(shop, "R2")) == (5, [3])
    assert "R2 waits. `budgets.usdPerDay` (5) is used up" in shop.hub.cli("why", "R2").out


def test_spending_outlives_a_restart_and_a_stop(shop, vendor):
    set_up(shop, vendor, "call().read(); time.sleep(100)")
    shop.post()
    shop.hub.until(lambda: vendor.calls and spent(shop, "R1") == [1])
    vendor.answer = hang_before_the_last_event

    shop.hub.restart()
    shop.hub.until(lambda: len(vendor.calls) == 2)
    assert shop.hub.cli("stop", "R1").status == 0

    shop.hub.until(lambda: spent(shop, "R1") == [pytest.approx(1.91)], patience=30)
    assert shop.hub.cli("verify").status == 0


def hang_before_the_last_event(call):
    call.start()
    call.wfile.write(call.events().partition(b"event: message_delta")[0])
    call.server.closing.wait()


def test_a_run_that_reached_max_usd_is_not_retried_unasked(shop, vendor):
    set_up(shop, vendor, FOR_EVER, maxUsd=2)

    shop.send()
    shop.hub.jump(3600)

    assert spent(shop, "R1") == [2]
    [card] = shop.cards
    assert "`maxUsd` of $2" in str(card)
