import re
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser import browsing
from tests.web.dashboard.browser import tab


def test_the_served_demo_can_be_answered_and_ends_with_its_service():
    command = [sys.executable, "-m", "bot.cli", "demo", "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = next(found[0] for line in demo.stdout if (found := re.search(r"http\S+", line)))
            with browsing() as page:
                page.goto(link)
                expect(page.locator("#banner")).to_contain_text("simulated")
                page.get_by_role("button", name="Push this repair").click()
                page.get_by_role("button", name="Open a draft pull request").click()
                expect(page.locator("#waiting")).to_contain_text("The disk of db-1")
                tab(page, "Deliveries")
                fixed = page.locator("#over > ul > li", has_text="Ship free from 50 on")
                expect(fixed).to_contain_text("Live: passed", timeout=180_000)
                expect(page.locator("#shipped")).to_contain_text("staging runs")
                repaired = page.locator("#repairs li", has_text="Upgrade the search index")
                expect(repaired).to_contain_text("Pushed")
                page.locator("#over").get_by_role("link", name="Explain refunds").click()
                expect(page.locator("#delivery")).to_contain_text("failed, and then passed")
                page.get_by_role("link", name="On GitHub").click()
                expect(page.get_by_role("heading")).to_contain_text("Explain refunds")
                page.go_back()
                tab(page, "Trends")
                days = page.get_by_role("list", name="Lead time").get_by_role("listitem")
                expect(days.nth(15)).to_be_attached()
        finally:
            demo.terminate()

    assert demo.returncode == 0
    with pytest.raises(httpx.ConnectError):
        httpx.get(link, trust_env=False)
