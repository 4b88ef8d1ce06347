"""live.js in Chromium, on the real templates and their security policy, with no service behind."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from bot.web import pages
from bot.web.dashboard.auth import Visitor


def mission(number, **changes):
    checkpoints = [{"number": number, "round": 1} for number in (1, 2, 3)]
    empty = dict.fromkeys(("usd", "reason", "pull_request", "criteria", "decisions", "cross_check"))
    return empty | {
        "stream": f"mission/{number}",
        "subject": f"acme/shop#{number}",
        "title": f"Task {number}",
        "phase": "halted",
        "doing": "Halted",
        "agent": "coder",
        "round": 1,
        "mode": "normal",
        "unattended_wanted": False,
        "checkpoints": checkpoints,
        **changes,
    }


class MissionsPage:
    def __init__(self, page, *missions):
        self.page, self.missions, self.broken = page, missions, False
        page.add_init_script("window.setTimeout = () => {};")  # Only `update` refreshes.
        page.route("**/*", self._serve)
        page.goto("http://127.0.0.1:8080/missions")

    def update(self, *missions):
        self.missions = missions
        self.page.evaluate("refresh()")

    def _serve(self, route):
        path = urlsplit(route.request.url).path
        if path.startswith("/static/"):
            return route.fulfill(path=pages.STATIC / path.removeprefix("/static/"))
        if self.broken:
            return route.fulfill(status=503, body="Unavailable")
        response = pages.page(
            "missions",
            missions=self.missions,
            visitor=Visitor(name="admin", proof="proof"),
            on_github=lambda subject: None,
            path="missions",
            waiting=0,
            problem=None,
            pauses=[],
            failing=[],
        )
        return route.fulfill(body=response.body, headers=dict(response.headers))


def test_an_update_keeps_input_and_never_changes_what_the_focused_control_does(page):
    shown = MissionsPage(page, mission(1), mission(2))
    second = page.locator('[id="mission/2"]')
    focused_control = page.locator(":is(a, button, summary, select):focus")

    # The focus, an open panel and a choice all stay with their mission when the others move.
    second.get_by_text("Undo…").click()
    second.get_by_label("Back to").select_option("2")
    undo = second.get_by_role("button", name="Undo")
    undo.focus()
    for order in ((3, 1, 2), (2, 1, 3), (1, 3, 2), (2,)):
        shown.update(*map(mission, order))
        expect(page.locator("article h3")).to_have_text([f"Task {number}" for number in order])
        expect(undo).to_be_focused()
        expect(second.get_by_label("Back to")).to_have_value("2")

    # Without the chosen checkpoint, the button would undo the whole task.
    shown.update(mission(2, checkpoints=[{"number": 1, "round": 1}]))
    expect(focused_control).to_have_count(0)

    second.get_by_role("switch").focus()
    shown.update(mission(2, unattended_wanted=True))
    expect(second.get_by_role("switch")).to_be_checked()
    expect(focused_control).to_have_count(0)

    second.get_by_role("button", name="Go on").focus()
    shown.update(mission(4))
    expect(page.locator("article h3")).to_have_text("Task 4")
    expect(focused_control).to_have_count(0)

    shown.broken = True
    shown.update()
    expect(page.get_by_text("can't be reached")).to_be_visible()
    expect(page.locator("article h3")).to_have_text("Task 4")


@pytest.mark.parametrize("control", ["summary", "button"])
def test_stop_stays_stop_when_a_checkpoint_brings_undo(page, control):
    working = {"phase": "working", "doing": "Working"}
    shown = MissionsPage(page, mission(1, checkpoints=[], **working))
    page.get_by_text("Stop…").click()
    page.locator(".confirm").locator(control).focus()

    shown.update(mission(1, **working))

    expect(page.get_by_text("Undo…")).to_be_visible()
    expect(page.locator(":focus")).to_have_text(re.compile("^Stop"))
    expect(page.get_by_role("button", name="Stop")).to_have_attribute("value", "stop")
    expect(page.get_by_role("button", name="Undo")).to_be_hidden()

    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    expect(page.get_by_text("Stop…")).to_be_focused()


def test_a_lost_connection_is_seen_from_the_bottom_of_a_long_page(page):
    shown = MissionsPage(page, *map(mission, range(1, 20)))
    last = page.get_by_role("button", name="Go on").last
    last.scroll_into_view_if_needed()

    shown.broken = True
    shown.update()
    expect(page.get_by_text("can't be reached")).to_be_in_viewport()
    last.click()
    expect(page.get_by_role("alert")).to_contain_text("may not have arrived")
