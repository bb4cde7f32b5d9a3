"""The diffs in CONTRIBUTING.md apply to the code as it is, and then do what the page says."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from project.manual import ROOT, page_at

USING_THEM = """
import numpy as np
import mdwidget as md
from ui.driver import Driver, eventually

sim = md.presets.load("argon", backend="cpu")
sim.add(md.BornMayer(cutoff=0.85))
sim.integrator = md.Berendsen(dt=0.008, temperature=150.0, tau=0.1)
sim.run(200)
assert abs(sim.temperature() - 150) < 10 and sim.ledger()["heat"] > 0 < sim.energies()["born_mayer"]
assert np.isfinite(sim.sensitivity("born_mayer", "width", 2)).all()
sim.save("run.npz")
assert md.load("run.npz", "cpu").integrator == sim.integrator
assert "md.Berendsen(" in sim.to_python() and "md.BornMayer(" in sim.to_python()

ui = Driver(md.explore(sim, controls=["conditions", "virial"])).show()
ui.open("Conditions")
menus = ui.all(md.ui.jupyter.widgets.Dropdown)
assert [menu.value for menu in menus if "Langevin" in menu.options] == ["Berendsen"]
ui.open("Virial")
eventually(lambda: ui.feature("virial")._readout.value.endswith("kJ/mol"))
ui.explorer.close()
"""


def patched():
    """The text of each changed file. A hunk with no context is appended, and any other must fit one place."""
    files = {}
    diffs = [block.code for block in page_at(ROOT / "CONTRIBUTING.md").blocks if block.language == "diff"]
    for hunk in re.split(r"(?m)^--- ", "\n".join(diffs))[1:]:
        name, *lines = hunk.splitlines()
        old, new = ("\n".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        text = files.get(name) or ((ROOT / name).read_text("utf-8") if (ROOT / name).exists() else "")
        assert not old or text.count(old) == 1, f"update CONTRIBUTING.md: {name} must have {old!r} once"
        files[name] = text.replace(old, new) if old else f"{text}\n\n{new}\n".lstrip()
    return files


def test_the_diffs_apply():
    assert len(patched()) == 7


@pytest.mark.slow
def test_the_new_term_integrator_and_panel_work(tmp_path):
    shutil.copytree(ROOT / "mdwidget", tmp_path / "mdwidget")
    for name, text in patched().items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT / "tests")))}
    subprocess.run([sys.executable, "-c", USING_THEM], cwd=tmp_path, env=environment, check=True, timeout=600)
