import os
import sys
from functools import cache

import pytest


@pytest.fixture(scope="module")
def tab_of():
    """Gives the module's one tab of a browser, which is started when it is first wanted."""
    from browser_tab import Tab, find_programs

    tabs = []

    @cache
    def tab_of(name):
        if not all(find_programs(name)):
            assert not (os.environ.get("CI") and sys.platform == "linux"), f"CI must install {name}"
            pytest.skip(f"{name} or its driver is not on PATH")
        tabs.append(Tab(name))
        return tabs[-1]

    yield tab_of
    for tab in tabs:
        tab.driver.quit()


@pytest.fixture
def browser(tab_of, request):
    """Chromium, unless the test is marked `in_both_browsers`."""
    return tab_of(getattr(request, "param", "chromium"))
