"""The `mdwidget` command."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

from mdwidget import cli, presets
from mdwidget.backends.choice import choose

TOUR = Path(__file__).parents[2] / "notebooks" / "tour.ipynb"


@pytest.fixture
def launches(monkeypatch):
    calls = []
    monkeypatch.setattr("jupyterlab.labapp.main", calls.append)
    return calls


def test_notebooks_go_to_the_home_folder_by_default(launches, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    cli.main([])
    assert (tmp_path / "mdwidget-notebooks" / "tour.ipynb").read_bytes() == TOUR.read_bytes()
    assert len(launches) == 1


def test_an_edited_notebook_is_kept_and_a_deleted_one_returns(launches, tmp_path):
    copy = tmp_path / "tour.ipynb"
    copy.write_text("my answers")
    cli.main(["--dir", str(tmp_path)])
    assert copy.read_text() == "my answers"
    copy.unlink()
    cli.main(["open", "--dir", str(tmp_path)])
    assert copy.read_bytes() == TOUR.read_bytes()


def test_a_folder_that_cannot_be_made_gets_a_remedy(launches, tmp_path):
    (tmp_path / "taken").write_text("a file")
    with pytest.raises(SystemExit, match=r"taken.*Choose another folder with --dir"):
        cli.main(["--dir", str(tmp_path / "taken")])
    assert launches == []


@pytest.mark.parametrize("arguments", [["docter"], ["doctor", "--port", "1"]], ids=["misspelt", "stray"])
def test_a_mistake_starts_nothing(arguments, launches, capsys):
    with pytest.raises(SystemExit) as stop:
        cli.main(arguments)
    assert stop.value.code == 2
    assert "doctor" in capsys.readouterr().err
    assert launches == []


def test_doctor_explains_the_choice(capsys):
    cli.main(["doctor"])
    assert choose("auto").reason in capsys.readouterr().out


@pytest.mark.slow
def test_after_warm_nothing_that_a_first_click_needs_is_compiled(tmp_path):
    def cache_after(*arguments):
        settings = os.environ | {"MDWIDGET_CACHE": str(tmp_path)}
        printed = subprocess.check_output([sys.executable, *arguments], env=settings, text=True)
        return printed, sorted(path.name for path in tmp_path.rglob("*"))

    printed, warmed = cache_after("-m", "mdwidget", "warm")
    assert all(f" {name} " in printed for name in presets.names()) and len(warmed) > 30
    assert cache_after(Path(__file__).parents[2] / "scripts" / "first_clicks.py")[1] == warmed


@pytest.mark.slow
def test_jupyterlab_opens_on_the_tour(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--port", str(port), "--ip=127.0.0.1", "--no-browser", "--allow-root"]
    offline = "--LabApp.extension_manager=readonly"
    command = [sys.executable, "-m", "mdwidget", "--dir", tmp_path / "my notebooks", *options, offline]
    settings = {"JUPYTER_TOKEN": "secret", "JUPYTER_CONFIG_DIR": tmp_path, "JUPYTER_RUNTIME_DIR": tmp_path}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.addheaders = [("Authorization", "token secret")]
    with subprocess.Popen(command, env=os.environ | settings, stdin=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 120
            while not listens(port):
                assert server.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.2)
            with opener.open(f"http://127.0.0.1:{port}/", timeout=60) as page:
                assert "/lab/tree/tour.ipynb" in page.url
            with opener.open(f"http://127.0.0.1:{port}/api/contents/tour.ipynb", timeout=60) as reply:
                assert json.load(reply)["writable"]
        finally:
            server.terminate()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
