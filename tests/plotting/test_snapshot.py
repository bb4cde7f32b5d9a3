"""sim.snapshot()."""

import json
import re

import numpy as np
import py3Dmol
import pytest
from support.proteins import coasting, villin

import mdwidget as md


def pair(box=(3.0, 4.0, 5.0), elements=("Ar", "Kr")):
    positions = [[1.0, 1.0, 1.0], [-0.5, 9.0, 2.0]]
    system = md.System(positions, box=box, mass=40.0, sigma=[0.4, 0.2], epsilon=1.0, elements=elements)
    return md.Simulation(system, (md.LennardJones(cutoff=0.9),), backend="cpu")


def arguments(view, method):
    """The arguments of each call that the page makes to this method of the viewer."""
    return [json.loads(f"[{call}]") for call in re.findall(rf"\.{method}\((.*)\);", view.write_html())]


def atoms(view):
    [(xyz, *_)] = arguments(view, "addModel")
    return np.array([row.split()[1:] for row in xyz.splitlines()[2:]], dtype=float)


def test_atoms_are_wrapped_into_the_box_as_they_are_now():
    sim = pair()
    sim.positions[0, 2] = 1.5
    view = sim.snapshot()
    assert isinstance(view, py3Dmol.view)
    np.testing.assert_allclose(atoms(view), [[10, 10, 15], [25, 10, 20]])
    edges = [[e["end"][axis] - e["start"][axis] for axis in "xyz"] for (e,) in arguments(view, "addCylinder")]
    np.testing.assert_allclose(sorted(edges), 4 * [[0, 0, 50]] + 4 * [[0, 40, 0]] + 4 * [[30, 0, 0]])


def test_an_open_system_has_no_box():
    view = pair(box=None).snapshot()
    np.testing.assert_allclose(atoms(view), [[10, 10, 10], [-5, 90, 20]])
    assert arguments(view, "addCylinder") == []


def test_the_page_is_small_and_names_no_address():
    page = pair().snapshot()._repr_html_()
    assert "://" not in page
    assert len(page) < 300_000


def test_a_protein_is_whole_and_dry_and_its_names_stay_text():
    system = villin("resid 0 to 60")
    split = (system.positions + 2.5) % np.diag(system.box)
    view = coasting(system, positions=split, chains="</script><i>").snapshot()
    solute = system.positions[system.select("protein")]
    assert len(atoms(view)) == len(solute) + 2
    np.testing.assert_allclose(atoms(view)[:-2], 10 * (solute - solute.mean(axis=0)), atol=2e-3)
    assert "<i>" not in view.write_html()


def test_too_many_atoms_are_refused(monkeypatch):
    monkeypatch.setattr("mdwidget.plotting.snapshot._MOST_ATOMS", 1)
    with pytest.raises(ValueError, match="2 is more than its limit of 1"):
        pair().snapshot()
