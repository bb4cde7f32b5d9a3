"""The View drawer, with no browser."""

import numpy as np
import pytest
from ui.driver import eventually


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


@pytest.mark.slow
def test_colours_and_arrows_stand_for_the_simulations_own_numbers(drive):
    ui = drive("salt").show().pause()
    ui.open("View")
    sim = ui.sim
    truths = {
        "Speed": np.linalg.norm(sim.velocities, axis=1),
        "Charge": sim.system.charge,
        "Energy": sim.atom_energies(),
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
