"""One server, started by the `mdwidget` command, shows the tour, Binder's workspace and the Voila page."""

import json
import os
import shutil
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from ui.driver import PATIENCE, eventually
from ui.lab import CHROMIUM, CHROMIUM_FLAGS, stop

import mdwidget as md

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its address. As on Binder, it also has the repository's notebooks/ and a default workspace."""
    home = tmp_path_factory.mktemp("home")
    shutil.copytree(ROOT / "notebooks", home / "my notebooks" / "notebooks")
    private = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    environment = os.environ | {name: str(home / name) for name in (*private, "IPYTHONDIR")}
    environment["JUPYTER_TOKEN"] = "secret"
    importing = [sys.executable, "-m", "jupyterlab", "workspaces", "import", ROOT / "binder/workspace.json"]
    subprocess.run(importing, env=environment, check=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [sys.executable, "-m", "mdwidget", "--dir", home / "my notebooks", "--port", str(port)]
    command += ["--ip=127.0.0.1", "--no-browser", "--allow-root", "--LabApp.extension_manager=readonly"]
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL) as process:
        try:
            eventually(listens)
            yield f"http://127.0.0.1:{port}"
        finally:
            stop(process)


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        yield page
        browser.close()


def test_the_command_opens_jupyterlab_on_the_tour(server):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.addheaders = [("Authorization", "token secret")]
    with opener.open(f"{server}/", timeout=PATIENCE) as reply:
        assert "/lab/tree/tour.ipynb" in reply.url
    with opener.open(f"{server}/api/contents/tour.ipynb", timeout=PATIENCE) as reply:
        assert json.load(reply)["writable"]


@pytest.mark.browser
def test_binders_workspace_opens_the_tour_from_a_plain_address(server, page):
    first_cell = json.loads((ROOT / "notebooks/tour.ipynb").read_text(encoding="utf-8"))["cells"][0]
    page.goto(f"{server}/lab?token=secret")
    expect(page.locator(".jp-Notebook h1").first).to_contain_text(first_cell["source"][0].strip("# \n"))


@pytest.mark.browser
def test_the_voila_page_shows_no_code_and_one_moving_preset_at_a_time(server, page):
    page.goto(f"{server}/voila/render/notebooks/app.ipynb?token=secret")
    for name, term in (("polymer", "FENE bonds"), ("dimer", "Container")):
        page.get_by_label("System").select_option(label=name)
        expect(page.get_by_text(md.presets.about(name).caption)).to_have_count(1)
        expect(page.get_by_role("checkbox", name=term)).to_be_checked()
        expect(page.locator(".mdw-explorer")).to_have_count(1)
        scene = page.locator(".mdw-scene[data-step]")
        expect(scene).not_to_have_attribute("data-step", scene.get_attribute("data-step"))
    assert "import" not in page.locator("body").inner_text()
