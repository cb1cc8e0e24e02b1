"""One tab of headless Chromium or Firefox, driven by Selenium, and checks of a page's geometry."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.actions import interaction
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

# The programs that each browser needs, by the names that they may have on PATH.
PROGRAMS = {
    "chromium": (("chromium", "chromium-browser"), ("chromedriver",)),
    "firefox": (("firefox-esr", "firefox"), ("geckodriver",)),
}
# A small phone, a large one, a phone on its side, a small laptop and a desktop.
SIZES = [(320, 568), (390, 720), (568, 320), (1366, 625), (1440, 900)]
PATIENCE = 120
in_both_browsers = pytest.mark.parametrize(
    "browser", ["chromium", pytest.param("firefox", marks=pytest.mark.slow)], indirect=True
)

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]
# Firefox turns most of its background traffic off under a driver. These turn off the rest.
FIREFOX_PREFERENCES = {
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}
BLOCK = 2  # what both browsers call blocking all cookies, and with them local storage

# What a player could not see or read. Scrolling the page is allowed; scrolling a part of it is not.
FAULTS = """(() => {
    const faults = [], start = scrollY, page = document.documentElement;
    if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
    const wanted = "#felt :is(.card:not(.seat .back), .name, .count, .total, td, button), #caption";
    for (const node of document.querySelectorAll(wanted)) {
        if (node.matches(".over #own :is(.card, .label *)")) continue;  // the result has them
        const part = node.querySelector(".corner") ?? node;
        scrollBy(0, part.getBoundingClientRect().y - innerHeight / 2);
        const {x, y, width, height} = part.getClientRects()[0] ?? {};
        const isSeen = (across, down) =>
            node.contains(document.elementFromPoint(x + width * across, y + height * down));
        const name = node.ariaLabel ?? node.textContent;
        if (!width || !isSeen(0.2, 0.25) || !isSeen(0.8, 0.75)) faults.push(`${name} is covered`);
        if (node.matches(".name") && node.scrollWidth > width + 1) faults.push(`${name} is cut`);
    }
    for (const rank of document.querySelectorAll("#felt .corner:nth-child(2) .rank")) {
        const size = Math.min(
            parseFloat(getComputedStyle(rank).fontSize), rank.getBoundingClientRect().height);
        if (size < 10 && !rank.closest(".over #own")) faults.push(`a rank has ${size} pixels`);
    }
    scrollTo(0, start);
    return faults;
})()"""


def find_programs(name):
    """The paths of a browser and its driver. Either is None if it is missing."""
    return [next(filter(None, map(shutil.which, names)), None) for names in PROGRAMS[name]]


def _start(name, browser, driver):
    """Cookies are blocked in every test, since the pages must not need them."""
    os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.add_argument("-headless")
        for key, value in (FIREFOX_PREFERENCES | {"network.cookie.cookieBehavior": BLOCK}).items():
            options.set_preference(key, value)
        options.binary_location, options.enable_bidi = browser, True
        return webdriver.Firefox(options, webdriver.FirefoxService(driver))
    options = webdriver.ChromeOptions()
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    blocked = {"profile.default_content_setting_values.cookies": BLOCK}
    options.add_experimental_option("prefs", blocked)
    options.binary_location, options.enable_bidi = browser, True
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Tab:
    def __init__(self, name):
        self.driver, self.errors = _start(name, *find_programs(name)), []
        config = self.driver.command_executor.client_config
        config.websocket_timeout, config.websocket_interval = PATIENCE, 0.01
        self.driver.script.add_javascript_error_handler(lambda log: self.errors.append(log.text))

    def open(self, page, size=SIZES[-1]):
        self.resize(size)
        self.driver.get(page.as_uri() if isinstance(page, Path) else page)

    def resize(self, size):
        viewport = {"width": size[0], "height": size[1]}
        context = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=context, viewport=viewport)
        self.wait_for(f"innerWidth == {size[0]} && innerHeight == {size[1]}")
        self.value("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def value(self, script):
        """What a script gives in the page, once it is there if that is a promise."""
        reply = self.driver.script.evaluate(
            expression=f"(async () => JSON.stringify(await ({script}) ?? null))()",
            target={"context": self.driver.current_window_handle},
            await_promise=True,
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def each(self, selector, field="textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => e.{field})")

    def wait_for(self, script):
        """Until the script gives something true, which is returned."""
        until = time.monotonic() + PATIENCE
        while not (value := self.value(script)):
            assert time.monotonic() < until, f"waited in vain for {script}"
            time.sleep(0.05)
        return value

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def click(self, selector, times=1, touch=False):
        """At a point of the first such element that nothing covers."""
        point = self.value(f"""(() => {{
            const node = document.querySelector({selector!r});
            node.scrollIntoView({{block: "nearest"}});
            const box = node.getBoundingClientRect(), y = Math.round(box.y + box.height / 2);
            return [0.5, 0.15].map((share) => [Math.round(box.x + box.width * share), y])
                .find(([x, y]) => node.contains(document.elementFromPoint(x, y)));
        }})()""")
        assert point, f"{selector} is covered"
        kind = interaction.POINTER_TOUCH if touch else interaction.POINTER_MOUSE
        actions = ActionBuilder(self.driver, PointerInput(kind, kind), duration=0)
        actions.pointer_action.move_to_location(*point)
        for _ in range(times):
            actions.pointer_action.pointer_down().pointer_up()
        actions.perform()
        actions.clear_actions()  # or the next click could count as a double one

    def faults(self):
        self.value("document.getAnimations().forEach((each) => each.finish())")
        return self.value(FAULTS)

    def is_in_sight(self, selector):
        edges = self.each(selector, "getBoundingClientRect().toJSON()")
        height = self.value("innerHeight")
        return bool(edges) and all(
            box["height"] and box["top"] >= -1 and box["bottom"] <= height + 1 for box in edges
        )

    def leave(self):
        """Returns the errors that the page raised, and the addresses that it fetched."""
        fetched = self.value("performance.getEntriesByType('resource').map((each) => each.name)")
        self.driver.get("about:blank")
        errors, self.errors[:] = self.errors.copy(), []
        return errors, fetched
