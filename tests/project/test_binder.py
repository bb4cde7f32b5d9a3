"""binder/. scripts/rehearse_binder.py runs the whole of it from a fresh clone."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BINDER = ROOT / "binder"


def test_it_asks_for_the_project_on_a_python_that_it_supports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    minor = re.fullmatch(r"python-3\.(\d+)\n", (BINDER / "runtime.txt").read_text())[1]
    assert int(minor) >= int(project["requires-python"].removeprefix(">=3."))
    wanted = {".", *project["optional-dependencies"]["openmm"]}  # a lesson needs that extra
    assert wanted <= {*(BINDER / "requirements.txt").read_text().split()}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_start_runs_its_command_with_the_processor_that_the_build_compiled_for(tmp_path):
    command = [BINDER / "start", "sh", "-c", 'echo "$0, $NUMBA_CPU_NAME"', "two words"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "two words, x86-64-v3\n"
    assert "source binder/target.sh" in (BINDER / "postBuild").read_text()
