"""The engine needs no Jupyter package."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys

for name in (
    "IPython anywidget comm ipykernel ipywidgets jupyter_client jupyter_core jupyter_server jupyterlab "
    "matplotlib py3Dmol traitlets"
).split():
    sys.modules[name] = None  # makes importing it an error

import mdwidget as md

assert not {"scipy", "pymbar"} & sys.modules.keys(), "these are slow to import"
sim = md.presets.load("argon", backend="cpu")
sim.run(10)
print(sim.step)
"""


@pytest.mark.slow
def test_a_run_with_no_jupyter_package():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert run.stdout == "10\n", run.stderr
