"""Opens HTML reports in headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


def settle(page):
    """Waits until the page has followed its address and drawn the result."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_selector("body[aria-busy=false]")


def operations_on(page):
    """How many operations the timeline's streams hold, merged ones included."""
    return page.evaluate(
        """page.viewer.streamRows.reduce(
            (sum, row) => sum + (row.count?.reduce((a, b) => a + b) ?? row.length), 0)"""
    )
