"""When a change is shown on GitHub, and when a delivery is polled."""

import pytest

from pipeline.delivery.check_observation import Check
from pipeline.delivery.effects import Observe, ShowCheck, ShowStatus
from tests.pipeline.delivery.stream import DEPLOYS, GREEN, Stream


def checks(*states):
    return tuple(Check(f"test-{n}", state, id=n) for n, state in enumerate(states))


def delay(stream, kind):
    """Return the seconds until the latest input's effect of this kind, or None."""
    orders = (order for order in stream.orders if isinstance(getattr(order, "effect", 0), kind))
    return min((order.due - stream.now for order in orders), default=None)


@pytest.mark.parametrize(
    ("before", "after", "comment", "check"),
    [
        (("pending", "pending"), ("pending", "pending"), None, None),
        (("pending", "pending"), ("success", "pending"), 1200, None),
        (("pending", "pending"), ("failure", "pending"), 0, 0),
        (("failure", "pending"), ("failure", "failure"), 300, None),
        (("failure", "pending"), ("pending", "pending"), 0, 0),
        (("success", "pending"), ("success", "success"), 60, None),
    ],
)
def test_how_soon_a_change_of_checks_is_shown(before, after, comment, check):
    stream = Stream(**DEPLOYS)
    stream.green().merge()
    pull = stream.labelled(checks=checks(*before))

    pull.observe(checks=checks(*after))

    assert (delay(stream, ShowStatus), delay(stream, ShowCheck)) == (comment, check)


def test_moving_up_in_line_records_and_writes_nothing():
    stream = Stream(**DEPLOYS)
    first, second, third = (stream.green() for _ in range(3))
    first.merge()
    first.go_live()
    second.observe()
    steps = third.delivery.steps

    third.observe()

    assert (third.delivery.steps, delay(stream, ShowStatus)) == (steps, None)


@pytest.mark.parametrize(
    ("others", "shown", "has_webhooks", "seconds"),
    [
        (3, GREEN, True, 60),
        (4, GREEN, True, 24 * 3600),
        (0, checks("pending", "pending"), False, 60),
        (0, checks("pending", "pending"), True, 300),
        (0, checks("pending", "failure"), False, 300),
    ],
)
def test_how_soon_it_is_polled(others, shown, has_webhooks, seconds):
    stream = Stream(**DEPLOYS)
    for _ in range(others):
        stream.green()
    pull = stream.labelled(checks=shown)

    pull.observe(has_webhooks=has_webhooks)

    assert delay(stream, Observe) == seconds
