"""binder/ and the Voila page. scripts/rehearse_binder.py runs the whole of the former from a fresh clone."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from ui.driver import PATIENCE, eventually
from ui.lab import CHROMIUM, CHROMIUM_FLAGS, stop

import mdwidget as md

ROOT = Path(__file__).parents[2]
BINDER = ROOT / "binder"


def test_it_asks_for_the_project_on_a_python_that_it_supports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    minor = re.fullmatch(r"python-3\.(\d+)\n", (BINDER / "runtime.txt").read_text())[1]
    assert int(minor) >= int(project["requires-python"].removeprefix(">=3."))
    assert "." in (BINDER / "requirements.txt").read_text().split()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_start_runs_its_command_with_the_processor_that_the_build_compiled_for(tmp_path):
    command = [BINDER / "start", "sh", "-c", 'echo "$0, $NUMBA_CPU_NAME"', "two words"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "two words, x86-64-v3\n"
    assert "source binder/target.sh" in (BINDER / "postBuild").read_text()


@pytest.fixture
def environment(tmp_path):
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    return os.environ | {name: str(tmp_path / name) for name in (*folders, "IPYTHONDIR")}


@contextlib.contextmanager
def page_served_by(arguments, path, environment):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def listens():
        assert server.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [sys.executable, "-m", *arguments, "--no-browser", f"--port={port}"]
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL) as server:
        try:
            eventually(listens)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)
                page = browser.new_page(viewport={"width": 1280, "height": 720})
                page.set_default_timeout(PATIENCE * 1000)
                expect.set_options(timeout=PATIENCE * 1000)
                page.goto(f"http://127.0.0.1:{port}/{path}")
                yield page
                browser.close()
        finally:
            stop(server)


@pytest.mark.browser
def test_the_workspace_opens_the_tour_from_a_plain_address(environment):
    importing = [sys.executable, "-m", "jupyterlab", "workspaces", "import", BINDER / "workspace.json"]
    subprocess.run(importing, env=environment, check=True)
    lab = ["jupyterlab", "--ip=127.0.0.1", "--allow-root", "--LabApp.extension_manager=readonly"]
    first_cell = json.loads((ROOT / "notebooks/tour.ipynb").read_text(encoding="utf-8"))["cells"][0]
    with page_served_by(lab, "lab?token=secret", environment | {"JUPYTER_TOKEN": "secret"}) as page:
        expect(page.locator(".jp-Notebook h1").first).to_contain_text(first_cell["source"][0].strip("# \n"))


@pytest.mark.browser
def test_the_voila_page_shows_no_code_and_one_moving_preset_at_a_time(environment):
    with page_served_by(["voila", "notebooks/app.ipynb", "--Voila.ip=127.0.0.1"], "", environment) as page:
        for name, term in (("polymer", "FENE bonds"), ("dimer", "Container")):
            page.get_by_label("System").select_option(label=name)
            expect(page.get_by_text(md.presets.about(name).caption)).to_have_count(1)
            expect(page.get_by_role("checkbox", name=term)).to_be_checked()
            expect(page.locator(".mdw-explorer")).to_have_count(1)
            scene = page.locator(".mdw-scene[data-step]")
            expect(scene).not_to_have_attribute("data-step", scene.get_attribute("data-step"))
        assert "import" not in page.locator("body").inner_text()
