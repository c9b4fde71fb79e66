"""The machine's own Chromium, headless, and able to reach nothing but loopback."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from tests.support.application import wait_until
from tests.support.skipping import missing

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@contextmanager
def chromium():
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        missing("needs a browser: install chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in (*FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    # Given a driver, Selenium does not run its manager, which would download one.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield Browser(opened)


class Browser:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def open(self, address, width=1200, height=900, scheme="light"):
        self.driver.get("about:blank")
        self.complaints()
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.get(f"http://{address}/")

    def hurry(self):
        """Have pages poll four times as often."""
        source = "{ const wait = setTimeout; setTimeout = (then, ms) => wait(then, ms / 4); }"
        self.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": source})

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Read in one step, since the page may redraw between two."""
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.run(script, selector)

    def shows(self, selector, words, seconds=40):
        try:
            wait_until(lambda: any(words in text for text in self.texts(selector)), seconds)
        except AssertionError:
            raise AssertionError(f"no {words!r} in {selector}: {self.texts(selector)}") from None

    def enter(self, selector, text):
        field = self.find(selector)
        field.clear()
        field.send_keys(text, Keys.ENTER)

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def complaints(self):
        """What the console has had since the last call: errors, and breaches of the policy."""
        return [entry["message"] for entry in self.driver.get_log("browser")]
