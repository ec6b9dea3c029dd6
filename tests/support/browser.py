"""Pages in the system's headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 740}


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "The report's tests need Chromium on PATH: run scripts/prepare-machine."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def opened(browser, path, viewport=WIDE, scheme="light"):
    """Fails if the page logs anything, throws, or asks for anything but itself."""
    page, problems = browser.new_page(viewport=viewport, color_scheme=scheme), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
    try:
        page.goto(path.as_uri())
        yield page
        assert not problems
    finally:
        page.close()


def fits(page):
    """Whether the page needs no scrolling to the side."""
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
