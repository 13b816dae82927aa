"""Headless Firefox, driven by Selenium, because Playwright drives only its own patched build."""

import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

_WAIT_TIMEOUT_SECONDS = 60
_PREFERENCES = {
    # Firefox contacts Mozilla's servers at start-up. This resolves every host name to loopback.
    "network.dns.forceResolve": "127.0.0.1",
    "network.proxy.type": 0,
    "dom.ipc.processPrelaunch.enabled": False,
}


class _Service(webdriver.FirefoxService):
    def send_remote_shutdown_command(self):
        """Skip the request: geckodriver rejects it, and Selenium leaves the response unclosed."""


class FirefoxDriver(webdriver.Firefox):
    script_errors: list[str]

    def wait_until(self, predicate):
        """Return the first truthy result of `predicate()`."""
        return WebDriverWait(self, _WAIT_TIMEOUT_SECONDS, 0.1).until(lambda _: predicate())

    def wait_for_selector(self, selector):
        return self.wait_until(lambda: self.find_element(By.CSS_SELECTOR, selector))

    def get_texts(self, selector):
        """Return the text of each match. One script reads all, so none can become stale."""
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return [text.strip() for text in self.execute_script(script, selector)]


@contextmanager
def open_firefox():
    """Yield a `FirefoxDriver`. With both paths given, Selenium downloads nothing."""
    browser_path = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (browser_path and (driver_path := shutil.which("geckodriver"))):
        pytest.skip("no Firefox: firefox-esr or firefox, and geckodriver, must be on the PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = browser_path, True
    options.add_argument("--headless")
    for name, value in _PREFERENCES.items():
        options.set_preference(name, value)
    with FirefoxDriver(options, _Service(driver_path)) as driver:
        driver.script_errors = []
        driver.script.add_javascript_error_handler(
            lambda error: driver.script_errors.append(error.text)
        )
        driver.set_window_size(1280, 900)
        yield driver


@pytest.fixture
def firefox():
    """Return a `FirefoxDriver`. An uncaught script error fails the test."""
    with open_firefox() as driver:
        yield driver
    assert driver.script_errors == []
