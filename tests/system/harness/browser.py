"""Headless Chromium, for pages that are files. It has no network: every name fails to resolve."""

import os
import shutil

import pytest

from . import TIMEOUT_S

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--window-size=1280,1000")


class Browser:
    """Clicks, drags and keys go through the browser's own input, as a user's do."""

    def __init__(self):
        webdriver = pytest.importorskip(
            "selenium.webdriver", reason="Debian's python3-selenium is not installed")
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not chromium or not driver:
            pytest.skip("Debian's chromium and chromium-driver are not installed")
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in *FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        self.webdriver = webdriver
        self.driver = webdriver.Chrome(service=webdriver.chrome.service.Service(driver),
                                       options=options)
        self.driver.set_script_timeout(TIMEOUT_S)

    def close(self):
        self.driver.quit()

    def open(self, path, scheme="light"):
        self.prefer(scheme)
        self.driver.get(path.as_uri())
        self.driver.execute_async_script("""
            const wait = () => document.querySelector('[aria-busy=true]')
                ? setTimeout(wait, 10) : arguments[0]();
            wait();""")
        return self

    def prefer(self, scheme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def complaints(self):
        """What the console got since the last call: errors, and refused loads."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.run("""return [...document.querySelectorAll(arguments[0])]
            .filter(found => found.getClientRects().length)
            .map(found => found.innerText ?? found.textContent)""", selector)

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def box(self, element):
        """Scrolls it into view, and gives its place in the window."""
        element = self.find(element) if isinstance(element, str) else element
        return self.run("""
            let box = arguments[0].getBoundingClientRect();
            if (box.top < 90 || box.bottom > innerHeight)
                arguments[0].scrollIntoView({block: 'center'});
            return arguments[0].getBoundingClientRect().toJSON();""", element)

    def spot(self, element, across=0.5, down=None):
        """A point at a fraction of its width, and at its middle or `down` pixels from its top."""
        box = self.box(element)
        return (round(box["left"] + across * box["width"]),
                round(box["top"] + (box["height"] / 2 if down is None else down)))

    def mouse(self, *spots, press=False):
        actions = self.webdriver.ActionChains(self.driver, duration=0)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(*spots[0])
        if press:
            pointer.pointer_down()
        for spot in spots[1:]:
            pointer.move_to_location(*spot)
        if press:
            pointer.pointer_up()
        actions.perform()

    def point(self, *place):
        self.mouse(self.spot(*place))

    def click(self, *place):
        self.mouse(self.spot(*place), press=True)

    def drag(self, element, start, end):
        self.mouse(self.spot(element, start), self.spot(element, end), press=True)

    def type(self, keys):
        self.webdriver.ActionChains(self.driver).send_keys(keys).perform()
