"""Headless Chromium, and the page of the reference run."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import numbagpt
from explain_support import DESKTOP_WIDTH, PageDriver
from numbagpt.data.wordlists.default_list import BUNDLED_LIST
from numbagpt.explain import explain_reference

BROWSERS = "chromium", "chromium-browser", "google-chrome"


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip(f"no browser: none of {', '.join(BROWSERS)} is on the PATH")
    is_root = os.name == "posix" and os.geteuid() == 0  # Chromium's sandbox does not run as root
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--no-sandbox"] if is_root else []
        )


@pytest.fixture
def open_page(browser):
    """Return a page loader. A console message, script error or request fails the test."""
    tab, path, problems = browser.new_page(offline=True), Path("page.html").resolve(), []
    tab.on("console", lambda message: problems.append(message.text))
    tab.on("pageerror", lambda error: problems.append(error.stack))
    tab.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))

    def load_page(page, width=DESKTOP_WIDTH):
        page.save(path, force=True)
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        return PageDriver(tab)

    yield load_page
    tab.close()
    assert problems == []


@pytest.fixture(scope="module")
def bundled_words():
    return numbagpt.read_words(BUNDLED_LIST)


@pytest.fixture(scope="module")
def report():
    return numbagpt.report(1, BUNDLED_LIST)


@pytest.fixture(scope="module")
def reference_page(bundled_words):
    return explain_reference(bundled_words, [], "en", 1)


@pytest.fixture
def driver(open_page, reference_page):
    return open_page(reference_page)
