"""Chromium, driven by Playwright. A page that logs an error or asks another host fails its test."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.needs import need

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
PATIENCE_MS = 60_000
_NAMES = ("google-chrome", "chromium", "chromium-browser")
_OFFLINE = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def browsing(**options):
    """Not a fixture that outlives its test: Playwright's event loop would stop asyncio's."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        found = (*map(shutil.which, _NAMES), playwright.chromium.executable_path)
        program = next((path for path in found if path and Path(path).exists()), None)
        need(program, "Chromium: install it, or run `playwright install chromium`")
        with playwright.chromium.launch(executable_path=program, args=_OFFLINE) as browser:
            page, faults = browser.new_context(**options).new_page(), []
            page.set_default_timeout(PATIENCE_MS)
            page.on("pageerror", faults.append)
            page.on("console", lambda said: _is_fault(said) and faults.append(said.text))
            page.on("request", lambda asked: _is_ours(asked.url) or faults.append(asked.url))
            yield page
    assert faults == []


def fits_its_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def _is_fault(said):
    return said.type == "error" and not said.text.startswith("Failed to load resource")


def _is_ours(url):
    return url.startswith("http://127.0.0.1:")
