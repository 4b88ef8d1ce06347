"""What a long line delivers within GitHub's limits, and what each delivery costs there."""

from functools import cache

from tests.bench.busy_day import CI, busy_day
from tests.bench.measuring import at_least, capped
from tests.features.delivery.costly import deliver_with_20_checks

LONG_LINE, STRICT_MERGES = 100, 12
WRITES, FOR_A_REVIEW, FOR_AN_UPDATE = 8, 1, 2


def line():
    hours, refused, _ = _deliver_all(LONG_LINE)
    measure = f"{LONG_LINE} labelled at once, reviewed, `in_flight: 20`: live an hour"
    yield at_least(40, measure, LONG_LINE / hours)
    yield capped(0, "Requests that GitHub refused", refused)


def strict():
    with busy_day() as day:
        day.shop.deploys()
        day.shop.repo.protect(checks=["test"], strict=True)
        day.label(LONG_LINE)
        day.run(lambda: len(day.live_at) >= STRICT_MERGES)
        merges = day.merged_at[:STRICT_MERGES]
        rate = CI * (len(merges) - 1) / (merges[-1] - merges[0])
        writes = day.writes()
        yield at_least(0.95, "The same where branches must be up to date: merges a CI run", rate)
        yield capped(0, "Requests that GitHub refused", sum(each.limited for each in day.requests))
        yield capped(
            WRITES + FOR_A_REVIEW + FOR_AN_UPDATE,
            "Most writes for a delivery, with its review and its update",
            max(writes[pull.number] for pull in day.live_at),
        )


def writes():
    for count in (1, 10, LONG_LINE):
        measure = f"Most writes for a delivery with its review, at {count} in line"
        yield capped(WRITES + FOR_A_REVIEW, measure, _deliver_all(count)[2])


@cache
def _deliver_all(count):
    """Return the hours until all are labelled `delivered`, the refusals, and the most writes."""
    with busy_day() as day:
        day.shop.deploys(in_flight=20 if count == LONG_LINE else 1)
        day.label(count)
        day.run(day.all_are_live)
        hours = (day.autoloop.now() - day.began) / 3600
        end = day.autoloop.now() + 3600  # Edits that were put off count too.
        day.run(lambda: day.autoloop.now() > end)
        assert all(day.shop.why(pull)["proof"] == "live" for pull in day.pulls)
        assert all(day.shop.comment(pull).startswith("**Delivered.") for pull in day.pulls)
        return hours, sum(each.limited for each in day.requests), max(day.writes().values())


def cost():
    with busy_day() as day:
        day.github.faults.clear()  # The story has its own deploy.
        for which in ("a repository's first delivery", "the next one"):
            counted = deliver_with_20_checks(day.shop, day.reviewer)
            yield capped(35, f"Counted requests with 20 checks, for {which}", len(counted))
    with busy_day(reviewed=False) as day:
        day.deploy = lambda: day.shop.repo.deploy(state="waiting")  # Nobody approves it.
        day.shop.deploys()
        day.label(1 + LONG_LINE)
        day.run(lambda: day.autoloop.now() > day.began + 3600)
        first, end = len(day.requests), day.autoloop.now() + 3600
        day.run(lambda: day.autoloop.now() > end)
        assert len(day.merged_at) == 1
        counted = sum(each.counted for each in day.requests[first:])
        yield capped(300, f"Counted requests in an idle hour with {LONG_LINE} in line", counted)
