"""Pages in a real Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium(*arguments):
    """The browser on PATH. Starting it is slow, so share it in a fixture of module scope."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*QUIET, *arguments])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def opened(browser, address, **options):
    """A playwright page, for a `Path` or a URL. `options` are those of `new_page`, such as `viewport`.

    The test fails if the page logs or throws an error, opens a dialog, or asks for anything that is not
    beside it. Such a request is stopped before it is sent.
    """
    url = address if isinstance(address, str) else address.resolve().as_uri()
    home = "file://" if url.startswith("file://") else "/".join(url.split("/")[:3]) + "/"
    page, problems = browser.new_page(**options), []

    def refuse(route):
        problems.append(f"asked for {route.request.url}")
        route.abort()

    page.route(lambda asked: not asked.startswith((home, "blob:", "data:")), refuse)
    page.on("pageerror", lambda error: problems.append(f"threw {error}"))
    page.on("console", lambda line: line.type == "error" and problems.append(f"logged {line.text}"))
    page.on("dialog", lambda dialog: (problems.append(f"showed {dialog.message}"), dialog.dismiss()))
    try:
        page.goto(url)
        yield page
    finally:
        page.close()
    assert not problems, problems
