"""Pages in the system's headless Chromium."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 740}
SHEET = {"width": 718, "height": 1047}  # A4 within margins of 1 cm
# The visible elements that hold more than they show, or that pass the page's right edge.
_CUT_OFF = """[...document.querySelectorAll('main *, dialog, dialog *')]
  .filter(e => e.checkVisibility() && !e.closest('svg'))
  .filter(e => e.getBoundingClientRect().right > innerWidth + 1 || getComputedStyle(e).overflow != 'visible'
    && (e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1))
  .map(e => e.outerHTML.slice(0, 80))"""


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
def opened(browser, path, viewport=WIDE, scheme="light", address=""):
    """Fails if the page logs anything, throws, or asks for anything but itself."""
    page, problems = browser.new_page(viewport=viewport, color_scheme=scheme), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith(path.as_uri()) or problems.append(request.url))
    try:
        page.goto(path.as_uri() + address)
        yield page
        assert not problems, problems
    finally:
        page.close()


def fits(page):
    """Whether the page needs no scrolling to the side."""
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def summary_of(page):
    """The title, and the paragraphs of each of the four parts by its heading."""
    headings = page.locator("#summary h2").all_inner_texts()
    parts = [part.locator("p:not(.on-screen)") for part in page.locator("#summary > div").all()]
    texts = ["\n".join(part.all_text_contents()) for part in parts]
    return page.inner_text("h1"), dict(zip(headings, texts, strict=True))


def sides_of(page, section):
    """The text of each side in one section of the open trial, without the side's name."""
    page.wait_for_selector("dialog[open]")
    sides = page.locator(f"[data-section={section}] .side").all()
    return ["\n".join(side.locator("> :not(.side-name)").all_text_contents()) for side in sides]


def printed(page):
    """Print to a PDF. Returns its number of sheets, and the text on them. Fails if anything is cut off."""
    pdf = page.pdf(format="A4", margin=dict.fromkeys(("top", "right", "bottom", "left"), "1cm"))
    # A PDF's text is hard to read back, so the same layout is read from the page.
    page.set_viewport_size(SHEET)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(_CUT_OFF) == []
    return len(re.findall(rb"/Type /Page\b", pdf)), page.inner_text("body")


def downloaded_patch(page):
    with page.expect_download() as download:
        page.click("#patch a[download]")
    return download.value.suggested_filename, download.value.path().read_bytes()


def clipboard(page):
    page.context.grant_permissions(["clipboard-read"])
    return page.evaluate("navigator.clipboard.readText()").encode()
