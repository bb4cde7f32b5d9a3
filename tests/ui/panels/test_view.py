"""The View drawer, with no browser."""

import numpy as np
import pytest
from ui.driver import eventually

import mdwidget as md
from mdwidget.ui.physics.atom_energies import atom_energies
from mdwidget.ui.transport import geometry


def view(ui):
    return ui.frames[-1].extras["view"]


def choose(ui, label, value):
    count = len(ui.frames)
    ui[label].value = value
    eventually(lambda: len(ui.frames) > count)
    return view(ui)


def shaded(extra):
    """The values that the colours stand for, and the step between two colours."""
    bar = extra.data["bar"]
    step = (bar["high"] - bar["low"]) / 255
    return bar["low"] + step * np.frombuffer(extra.shades, np.uint8), step


def energies(sim):
    return atom_energies(sim.context.forcefield.parts, sim.system, np.asarray(sim.positions), sim.box)


@pytest.mark.slow
def test_colours_and_arrows_stand_for_the_simulations_own_numbers(drive):
    ui = drive("salt").show().pause()
    ui.open("View")
    sim = ui.sim
    truths = {
        "Speed": np.linalg.norm(sim.velocities, axis=1),
        "Charge": sim.system.charge,
        "Energy": energies(sim),
    }
    for colouring, truth in truths.items():
        choose(ui, "Colour by", colouring)
        bar = eventually(lambda: "low" in view(ui).data["bar"] and view(ui).data["bar"])
        values, step = shaded(view(ui))
        np.testing.assert_allclose(values, np.clip(truth, bar["low"], bar["high"]), atol=step)
        assert np.mean((bar["low"] <= truth) & (truth <= bar["high"])) > 0.9
    assert "bar" not in choose(ui, "Colour by", "Element").data

    extra = choose(ui, "Force arrows", True)
    full, forces = extra.data["force"], sim.forces()
    whole = np.linalg.norm(forces, axis=1) <= full
    arrows = np.frombuffer(extra.forces, np.int8).reshape(-1, 3) * (full / 127)
    assert whole.mean() > 0.9
    np.testing.assert_allclose(arrows[whole], forces[whole], atol=full / 127)


@pytest.mark.slow
def test_bonds_and_walls_follow_their_terms_and_their_checkboxes(drive):
    ui = drive("water").show().pause()
    ui.open("View")
    pairs = np.frombuffer(view(ui).bonds, "<u2").reshape(-1, 2)
    assert len(pairs) == 2 * ui.sim.system.n_atoms // 3
    assert {"".join(sorted(ui.sim.system.elements[i] for i in pair)) for pair in pairs} == {"HO"}
    assert not hasattr(choose(ui, "Show bonds", False), "bonds")
    assert not choose(ui, "Show box and walls", False).data["outlined"]
    assert choose(ui, "Flat view", True).data["flat"]
    assert choose(ui, "Atom size", 0.3).data["size"] == 0.3
    ui["Recentre"].click()
    eventually(lambda: view(ui).data["recentred"] == 1)
    ui.sim.update("spherical_container", radius=2.0)
    eventually(lambda: view(ui).data["walls"][0]["radius"] == 2.0)
    ui.sim.toggle("spherical_container")
    eventually(lambda: view(ui).data["walls"] == [])


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["argon", "water", "polymer", "gas-2d", "mixture"])
def test_the_atoms_energies_add_up_to_the_engines(preset, backend):
    sim = md.presets.load(preset, backend=backend)
    assert energies(sim).sum() == pytest.approx(sim.potential_energy(), rel=1e-4, abs=1e-2)


def test_an_atom_holds_half_of_each_of_its_pairs():
    system = md.System([[0, 0, 0], [2 ** (1 / 6), 0, 0], [2 * 2 ** (1 / 6), 0, 0]], sigma=1.0, epsilon=1.0)
    sim = md.Simulation(system, md.LennardJones(cutoff=1.5, truncation="plain"), backend="cpu")
    np.testing.assert_allclose(energies(sim), [-0.5, -1, -0.5])


@pytest.mark.slow
def test_a_huge_system_shows_the_slab_that_is_now_in_its_middle(drive, monkeypatch):
    monkeypatch.setattr(geometry, "MOST_DRAWN_ATOMS", 100)
    ui = drive("salt").show()
    ui.wait_for_motion()
    sim, frame = ui.sim, ui.pause().frames[-1]
    ids, side = np.frombuffer(frame.extras["layout"].ids, "<u4"), np.diag(sim.box)
    heights = np.abs(np.asarray(sim.positions)[:, 2] % side[2] - side[2] / 2)
    assert len(ids) == 100
    assert heights[ids].max() <= np.delete(heights, ids).min()
    np.testing.assert_allclose(frame.positions, np.asarray(sim.positions)[ids] % side, atol=1e-5)
    np.testing.assert_allclose(
        np.frombuffer(frame.extras["layout"].radii, "<f4"), sim.system.sigma[ids] / 2, rtol=1e-6
    )
