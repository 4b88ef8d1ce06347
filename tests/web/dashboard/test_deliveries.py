from contextlib import closing

import pytest
from playwright.sync_api import expect

from bot.features.delivery.target_history import TARGET_HISTORY
from tests.browser import PHONE, browsing, fits_its_screen
from tests.features.delivery.shop import Shop, Site
from tests.web.dashboard.browser import MARKUP, Visitor, sign_in, tab


@pytest.fixture
def shop(github, autoloop):
    with closing(Site()) as site:
        shop = Shop(github, autoloop, site)
        shop.deploys()
        yield shop


def test_a_delivery_is_followed_from_a_failed_check_to_live(autoloop, shop, page):
    pull = shop.labelled()
    pull.check(MARKUP, "failure")

    blocked = sign_in(page, autoloop).locator("#blocked")
    expect(blocked).to_contain_text(MARKUP)
    blocked.get_by_role("link", name="Improve the shop").click()
    steps = page.get_by_role("list", name="Steps")
    expect(steps).to_contain_text("Checks: blocked")

    pull.check(MARKUP)
    expect(steps).to_contain_text("Deploy: waiting")
    shop.release(shop.repo.head)
    expect(steps).to_contain_text("Live: passed")
    expect(steps).to_contain_text("Review: skipped")

    tab(page, "Deliveries")
    expect(page.locator("#shipped")).to_contain_text(shop.repo.head[:7])
    tab(page, "Trends")
    expect(page.get_by_role("list", name="Lead time").get_by_role("listitem")).to_have_count(1)


def test_on_a_phone_a_delivery_is_stopped_and_its_line_released(autoloop, shop):
    pull = shop.green(title=MARKUP)

    with browsing(**PHONE) as page:
        sign_in(page, autoloop).get_by_role("link", name=MARKUP).tap()
        page.get_by_text("Stop…").tap()
        page.get_by_role("button", name="Stop").tap()
        expect(page.get_by_text("Line stopped")).to_be_visible()
        assert fits_its_screen(page)
        page.get_by_role("button", name="Release the line").tap()
        expect(page.locator("#story")).to_contain_text("The line is released.")

        for name in ("Inbox", "Deliveries", "Missions", "Runs", "Trends"):
            tab(page, name)
            expect(page).to_have_title(f"{name} · autoloop")
            assert fits_its_screen(page), name

    assert shop.why(pull)["stops_line"] is False


def test_a_revert_waits_in_the_inbox_and_its_lines_are_marked(autoloop, shop, page):
    failed = shop.green(files={"app.py": "price = 2\n"})
    shop.repo.deploy(failed.merge_sha, "failure")

    sign_in(page, autoloop).get_by_role("button", name="reverts it").click()
    expect(page.locator("#waiting")).to_contain_text("To revert #1, add the label deliver to #2.")
    expect(page).to_have_title("(1) Inbox · autoloop")
    link = page.get_by_role("link", name="Label it on GitHub")
    expect(link).to_have_attribute("href", f"{shop.repo.html_url}/issues/2")
    page.locator("#waiting").get_by_role("link", name="acme/shop#2").click()
    expect(page.locator("#story")).to_contain_text("#2 was opened to revert it.")
    assert "add the label `deliver` to #2" in autoloop.cli("why", "acme/shop#2").out

    revert = shop.repo.issues[2]
    revert.check("test")
    revert.label("deliver", by="maintainer")
    autoloop.settle()
    tab(page, "Inbox")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    shop.release(revert.merge_sha)

    def delivered(pull):
        return [fact["text"] for fact in shop.why(pull)["facts"] if "Delivered:" in fact["text"]]

    assert delivered(failed) == [f"Revert #2 · {delivered(revert)[0]}"]
    tab(page, "Trends")
    expect(page.locator("#tiles")).to_contain_text("50%1 failed")
    expect(page.get_by_role("list", name="Deliveries")).to_contain_text("1 failed")


def test_the_line_has_places_and_a_row_that_finishes_keeps_the_focus(autoloop, shop, page):
    first = shop.green(title="Mend `price` for the Q3 report")
    shop.green(title="Second")
    shop.green(title="Third")

    tab(sign_in(page, autoloop), "Deliveries")
    expect(page.locator("#under-way .name")).to_have_text(
        ["Mend price for the Q3 report", "Second", "Third"]
    )
    expect(page.locator(".place")).to_have_text(["Next", "No. 2"])
    page.get_by_role("link", name="Mend price").focus()

    shop.release(first.merge_sha)
    expect(page.locator("#over").get_by_role("link", name="Mend price")).to_be_focused()
    expect(page.locator(".place")).to_have_text(["Next"])


@pytest.mark.databases
def test_what_is_live_is_the_last_commit_seen_or_else_the_last_proven(autoloop, shop):
    pull = shop.green()
    shop.release(pull.merge_sha)
    hotfix = shop.repo.commit()
    shop.release(hotfix)

    def live():
        return (
            Visitor(autoloop)
            .http.get("/deliveries")
            .text.split('id="shipped"')[1]
            .split("</section>")[0]
        )

    assert (hotfix[:7] in live(), pull.merge_sha[:7] in live()) == (True, False)

    with autoloop.context.store.database.write() as connection:
        connection.execute(TARGET_HISTORY.delete())  # The released version recorded none.
    assert f"<code>{pull.merge_sha[:7]}</code> of main" in live()
    autoloop.stop()
    assert autoloop.cli("rebuild").status == 0
