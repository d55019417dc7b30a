"""Chromium and Firefox behind one interface, with real pointers and keys."""

import os
import time

from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.keys import Keys

from tests.conftest import program
from tests.pipeline.footage import PATIENCE

CHROMIUM_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)


def start_chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*CHROMIUM_FLAGS, *["--no-sandbox"] * is_root):
        options.add_argument(flag)
    preferences = {"download.default_directory": str(downloads)}
    preferences["profile.default_content_setting_values.automatic_downloads"] = 1
    options.add_experimental_option("prefs", preferences)
    options.enable_bidi = True
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def start_firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox", "firefox-esr")
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    options.enable_bidi = True
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


class Browser:
    def __init__(self, driver, downloads):
        self.driver, self._downloads = driver, downloads
        self.errors = []
        driver.script.add_javascript_error_handler(lambda error: self.errors.append(error.text))

    def open(self, path, width=1280):
        size = {"width": width, "height": 900}
        self.driver.get("about:blank")
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport=size)
        self.driver.get(path.as_uri())

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE / 5
        while not (result := condition() if callable(condition) else self.evaluate(condition)):
            assert time.monotonic() < deadline, condition
            time.sleep(0.02)
        return result

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(one => one.textContent)"
        return self.driver.execute_script(script, selector)

    def fill(self, selector, text):
        (field := self.find(selector)).clear()
        field.send_keys(text)

    def choose(self, selector, position):
        """With keys, as a driver's click on an option sends no input event."""
        self.find(selector).send_keys(Keys.HOME + Keys.ARROW_DOWN * position)

    def press(self, key):
        ActionChains(self.driver).send_keys(key).perform()

    def point(self, selector, across, down=0.5):
        """Where this share of an element's width and height is on the screen."""
        script = (
            "arguments[0].scrollIntoView({block: 'center'});"
            "return arguments[0].getBoundingClientRect().toJSON()"
        )
        box = self.driver.execute_script(script, self.find(selector))
        return round(box["x"] + across * box["width"]), round(box["y"] + down * box["height"])

    def stroke(self, *points, kind="mouse"):
        """Press at the first point and let go at the last. One point is a click or a tap."""
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        actions.pointer_action.move_to_location(*points[0]).pointer_down()
        for point in points[1:]:
            actions.pointer_action.move_to_location(*point)
        actions.pointer_action.pointer_up()
        actions.perform()

    def download(self, selector):
        """The file that a click saves."""
        for earlier in self._downloads.iterdir():
            earlier.unlink()
        self.find(selector).click()
        files = self._downloads.glob
        return self.wait_for(lambda: [one for one in files("*.json") if one.stat().st_size])[0]
