"""One server, browser, page and kernel, for as long as a process runs the tests of this folder.

They do not last for the session: while Playwright is open, its event loop would break other tests.
"""

import pytest


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    from ui.lab import CHROMIUM, jupyterlab  # it needs Playwright, without which every module here skips

    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with jupyterlab(tmp_path_factory.mktemp("lab"), draw_seldom=True) as lab:
        yield lab


@pytest.fixture(scope="package")
def shared_notebook(lab):
    """Use it through `showing`. A test that restarts its kernel needs a `lab.notebook` of its own."""
    with lab.notebook("", has_touch=True, permissions=["clipboard-read", "clipboard-write"]) as notebook:
        yield notebook
