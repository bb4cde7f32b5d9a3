"""The `mdwidget` command."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from mdwidget import cli, presets
from mdwidget.backends.choice import choose

ROOT = Path(__file__).parents[2]
TOUR = ROOT / "notebooks" / "tour.ipynb"
NOTING_THE_CACHE = """
import json, os, runpy, sys

cache, opened = os.path.normpath(os.environ["MDWIDGET_CACHE"]), []

def note(event, arguments):
    if event == "open" and str(arguments[0]).startswith(cache):
        opened.append(str(arguments[0]))

sys.addaudithook(note)
del sys.argv[0]
if sys.argv[0].endswith(".py"):
    runpy.run_path(sys.argv[0])
else:
    runpy.run_module(sys.argv[0], run_name="__main__")
print(json.dumps(opened))
"""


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


def run_noting_the_cache(*arguments):
    """What a script or a module prints, and the files of the kernel cache that it opens or tries to."""
    command = [sys.executable, "-c", NOTING_THE_CACHE, *arguments]
    lines = subprocess.check_output(command, text=True).splitlines()
    return "\n".join(lines[:-1]), set(json.loads(lines[-1]))


@pytest.mark.slow
def test_after_warm_nothing_that_a_first_click_needs_is_compiled():
    """Other tests fill this cache too, so compare the entries that each process asks for."""
    printed, warmed = run_noting_the_cache("mdwidget", "warm")
    assert all(f" {name} " in printed for name in presets.names()) and len(warmed) > 30
    _, needed = run_noting_the_cache(ROOT / "scripts" / "first_clicks.py")
    assert needed and needed <= warmed
