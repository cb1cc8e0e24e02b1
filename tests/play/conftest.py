import os
import shutil
import sys

import pytest
from chromium_tab import Tab


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if sys.platform == "win32":
        pytest.skip("the pipe to Chromium needs a POSIX shell")
    if chromium is None and not (os.environ.get("CI") and sys.platform == "linux"):
        pytest.skip("chromium is not on PATH")
    assert chromium, "CI must install chromium"
    tab = Tab(chromium, tmp_path_factory.mktemp("profile"))
    yield tab
    tab.close()
