"""Freezes, a red base and a pause with an end, and the line that they hold."""

from datetime import UTC, datetime

import pytest

from bot.features.delivery.freezes import freeze_at
from bot.settings.repository import SettingsFile, read_settings
from bot.timestamps import stamp
from bot.web.v1.models import LineEntry

WEEKEND = '{from: "Fri 16:00", to: "Mon 08:00", timezone: Europe/Berlin}'
HOLIDAYS = "{from: 2027-12-23 00:00, to: 2027-12-25 08:00}"
NIGHTS = "{from: 18:00, to: 8:00}"


def settings_with(*windows):
    text = f"deliver:\n  freeze: [{', '.join(windows)}]\n"
    return read_settings(SettingsFile("autoloop.yml", text.encode()), None)


@pytest.mark.parametrize(
    ("windows", "utc", "ends"),
    [
        ([WEEKEND], "2027-01-08 14:59:00", None),
        ([WEEKEND], "2027-01-08 14:59:55", "Mon 2027-01-11 08:00 (Europe/Berlin)"),
        ([WEEKEND], "2027-01-11 06:59:59", "Mon 2027-01-11 08:00 (Europe/Berlin)"),
        ([WEEKEND], "2027-01-11 07:00:00", None),
        ([WEEKEND], "2027-03-29 05:59:00", "Mon 2027-03-29 08:00 (Europe/Berlin)"),
        ([WEEKEND], "2027-03-29 06:00:00", None),  # The clocks went forward on the Sunday.
        ([HOLIDAYS], "2027-12-22 23:00:00", None),
        ([HOLIDAYS], "2027-12-23 00:00:00", "Sat 2027-12-25 08:00 (UTC)"),
        ([HOLIDAYS], "2028-12-23 00:00:00", None),
        ([HOLIDAYS, WEEKEND], "2027-12-23 00:00:00", "Mon 2027-12-27 07:00 (UTC)"),
        ([NIGHTS], "2027-01-08 23:00:00", "Sat 2027-01-09 08:00 (UTC)"),
        ([NIGHTS], "2027-01-08 12:00:00", None),
        (["{from: monday 9:00, to: MON 8:00}"], "2027-01-08 12:00", "Mon 2027-01-11 08:00 (UTC)"),
    ],
)
def test_when_a_freeze_is_in_force(windows, utc, ends):
    now = datetime.fromisoformat(utc).replace(tzinfo=UTC).timestamp()
    freeze = freeze_at(settings_with(*windows).deliver.freeze, now)
    assert (freeze and freeze.ends) == ends


def test_windows_that_leave_no_gap_have_no_end():
    windows = settings_with(NIGHTS, "{from: 8:00, to: 18:00}").deliver.freeze
    assert freeze_at(windows, 1_900_000_000).until is None


@pytest.mark.parametrize(
    ("window", "words"),
    [
        ("{from: Fri, to: Mon}", 'must be a time such as "Fri 16:00"'),
        ("{from: Fry 16:00, to: Mon 08:00}", 'must be a time such as "Fri 16:00"'),
        ("{from: Fri 25:00, to: Mon 08:00}", "is no time that exists"),
        ("{from: 2027-02-30 00:00, to: 2027-03-01 00:00}", "is no time that exists"),
        ("{from: 2027-01-01 00:00, to: 9999-12-31 23:59}", "must be in a year from"),
        ("{from: Fri 16:00, to: 2027-03-01 00:00}", "must have the same form"),
        ("{from: 2027-03-02 00:00, to: 2027-03-01 00:00}", "must be later"),
        ("{from: Fri 16:00, to: Friday 16:00}", "must be later"),
        ("{from: 1:00, to: 2:00, timezone: Europe/Berln}", "Europe/Berlin"),
        ("{to: Mon 08:00}", "from"),
    ],
)
def test_a_window_that_cannot_be_meant_is_refused(window, words):
    problem = settings_with(window).problem
    assert words in problem
    assert "deliver.freeze" in problem


def test_a_freeze_holds_the_line_but_for_an_urgent_delivery_and_ends_by_itself(shop):
    now = shop.github.clock.now()
    window = {"from": stamp(now - 120)[:16], "to": stamp(now + 3600)[:16], "reason": "Stocktaking"}
    shop.configure(freeze=[window])
    first, second, unchecked = shop.green(), shop.green(), shop.labelled()
    assert "(UTC): `Stocktaking`" in shop.comment(second)

    line = shop.autoloop.cli("line", "acme", "--json").json["line"]
    assert [(entry["number"], entry["place"]) for entry in line] == [(1, 1), (2, 2), (3, None)]
    assert "Merges are frozen" in shop.autoloop.cli("line").out
    second.comment("/autoloop why", by="maintainer")
    shop.autoloop.settle()
    assert second.app_comments[-1].body.startswith("It is number 2 in line, behind #1.")

    unchecked.check("test")
    unchecked.comment(f"/autoloop deliver urgent {unchecked.head_sha}", by="maintainer")
    assert (shop.state(unchecked), first.merged) == ("delivered", False)

    shop.autoloop.jump(3600)
    assert (shop.state(first), shop.state(second)) == ("delivered", "delivered")
    assert shop.autoloop.cli("line").out == "No delivery is under way.\n"


def test_a_viewers_key_reads_the_line(shop):
    first, second = shop.labelled(title="Raise prices"), shop.green()
    shop.autoloop.cli("pause")
    first.check("test")
    shop.labelled()
    key = shop.autoloop.cli("key", "create", "wall", "--role", "viewer").out.strip()

    def get(place):
        headers = {"Authorization": f"Bearer {key}"}
        return shop.autoloop.http("GET", "/v1/line", params={"place": place}, headers=headers)

    body = get("acme/shop").json()
    assert body == shop.autoloop.cli("line", "--json").json
    ready, preparing = body["line"]
    assert (second.merged, ready.keys()) == (True, LineEntry.model_fields.keys())
    assert ready | {"reason": "", "requested_at": ""} == {
        "subject": "acme/shop#1",
        "repository": "acme/shop",
        "repository_id": shop.repo.id,
        "number": 1,
        "title": "Raise prices",
        "base": "main",
        "targets": [],
        "stage": "ready",
        "place": 1,
        "urgent": False,
        "status": "waiting",
        "step": "merge",
        "reason": "",
        "requester": "maintainer",
        "requested_at": "",
    }
    assert (preparing["number"], preparing["stage"], preparing["place"]) == (3, "preparing", None)
    assert get("acme/shoop").status_code == 404


def test_a_red_base_holds_until_a_later_commit_has_passed(shop):
    shop.configure(hold_on_red=True)
    shop.repo.at(shop.repo.head).check("e2e", "failure")
    pull = shop.green()
    assert "`main` is red: `e2e` failed there" in shop.comment(pull)

    fix = shop.repo.commit()
    assert shop.state(pull) == "blocked at merge"
    shop.repo.at(fix).check("e2e")
    assert shop.state(pull) == "delivered"


def test_a_pause_with_an_end(shop):
    assert "must be in the future" in shop.autoloop.cli("pause", "--until", "2001-01-01").err
    assert "until 20" in shop.autoloop.cli("pause", "--until", "2h").out
    pull = shop.green()
    assert "UTC at the latest" in shop.comment(pull)

    shop.autoloop.jump(7200)
    assert shop.state(pull) == "delivered"
    assert shop.autoloop.cli("status", "--json").json["pauses"] == []
