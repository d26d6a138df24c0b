"""A page of the site, opened from disk in Chromium."""

import shutil
from contextlib import contextmanager

import pytest

from support.needs import need


@contextmanager
def opened(address):
    """No text of a stranger's may run, load anything, or become a picture or a link."""
    playwright = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    need(None if program else "Chromium is not installed")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        page = browser.new_page()
        trouble = []

        def note_outside_request(request):
            if not request.url.startswith(("file:", "data:")):
                trouble.append(request.url)

        page.on("dialog", trouble.append)
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", note_outside_request)
        page.goto(address)
        yield page
        assert trouble == []
        assert page.locator("img:not(.pictures img), a[href^=javascript]").count() == 0
        browser.close()
