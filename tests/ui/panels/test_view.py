"""The View drawer and the hand, with no browser."""

from types import SimpleNamespace

import numpy as np
import pytest
from ui.driver import eventually

import mdwidget as md
from mdwidget.forces.transient import DRAG_SPRING
from mdwidget.ui.controls import drag
from mdwidget.ui.physics.atom_energies import atom_energies
from mdwidget.ui.transport import geometry


def names(sim):
    return [term.name for term in sim.interactions]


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


@pytest.mark.parametrize("preset", ["argon", "water", "polymer", "gas-2d", "mixture"])
def test_the_atoms_energies_add_up_to_the_engines(preset, backend):
    sim = md.presets.load(preset, backend=backend)
    assert energies(sim).sum() == pytest.approx(sim.potential_energy(), rel=1e-4, abs=1e-2)


def test_an_atom_holds_half_of_each_of_its_pairs():
    system = md.System([[0, 0, 0], [2 ** (1 / 6), 0, 0], [2 * 2 ** (1 / 6), 0, 0]], sigma=1.0, epsilon=1.0)
    sim = md.Simulation(system, md.LennardJones(cutoff=1.5, truncation="plain"), backend="cpu")
    np.testing.assert_allclose(energies(sim), [-0.5, -1, -0.5])


def test_a_huge_system_shows_the_slab_that_is_now_in_its_middle(drive, monkeypatch):
    monkeypatch.setattr(geometry, "MOST_DRAWN_ATOMS", 100)
    ui = drive("salt").show()
    ui.wait_for_motion()
    sim, frame = ui.sim, ui.pause().frames[-1]
    ids, side = np.frombuffer(view(ui).ids, "<u4"), np.diag(sim.box)
    heights = np.abs(np.asarray(sim.positions)[:, 2] % side[2] - side[2] / 2)
    assert len(ids) == 100
    assert heights[ids].max() <= np.delete(heights, ids).min()
    np.testing.assert_allclose(frame.positions, np.asarray(sim.positions)[ids] % side, atol=1e-5)
    np.testing.assert_allclose(np.frombuffer(view(ui).radii, "<f4"), sim.system.sigma[ids] / 2, rtol=1e-6)


def hand_on(sim):
    """A hand whose session does everything at once, on this thread."""
    runner = SimpleNamespace(wake=lambda: None)
    return drag.Hand(SimpleNamespace(simulation=sim, branch=None, runner=runner, compile=lambda do: do()))


def pull(hand, sim, atom, start, to, steps):
    hand.receive({"type": "pull", "atom": atom, "start": list(start), "to": list(to)})
    hand.follow()
    hand.follow()
    sim.run(steps)


@pytest.mark.parametrize("preset", ["argon", "crystal-2d", "cluster"])
def test_a_pulled_atom_comes_to_the_pointer_from_any_periodic_image(preset, backend):
    sim = md.presets.load(preset, backend=backend)
    sim.integrator = md.VelocityVerlet(dt=sim.integrator.dt)
    start, before = np.array(sim.positions[0]), names(sim)
    image = 0 if sim.box is None else 2 * sim.box[0]
    sim.positions[0] = start + image
    drift, hand = np.mean(sim.velocities, axis=0), hand_on(sim)
    to = np.add(start, [0.7, 0.3, 0]) if sim.box is not None else -start
    for _ in range(80):
        pull(hand, sim, 0, start, to, 15)
    assert np.linalg.norm(sim.positions[0] - image - to) < 0.12
    hand.close()
    assert names(sim) == before
    if sim.box is not None:
        np.testing.assert_allclose(np.mean(sim.velocities, axis=0), drift, atol=1e-5)


@pytest.mark.parametrize(
    ("preset", "atom"),
    [("dimer", 0), ("salt", 0), ("water", 0), ("water", 1), ("polymer", 30), ("gas-2d", 5)],
)
def test_no_shaking_blows_the_run_up(preset, atom, backend):
    sim, rng = md.presets.load(preset, backend=backend), np.random.default_rng(0)
    sim.integrator = md.VelocityVerlet(dt=sim.integrator.dt)
    start, hand = np.array(sim.positions[atom]), hand_on(sim)
    for _ in range(12):
        to = start + rng.normal(size=3) * 10.0 ** rng.integers(0, 6)
        for _ in range(8):
            pull(hand, sim, atom, start, to, int(rng.choice([1, 15, 60])))
            assert np.linalg.norm(sim.velocities[atom]) * sim.integrator.dt < 0.1 * sim.system.sigma[atom]
    hand.close()
    sim.run(200)


def test_a_users_own_term_named_hand_is_shown_exported_and_left_alone_by_a_drag(drive, backend):
    sim = md.presets.load("dimer", backend=backend)
    sim.add(md.Tether([0], name="hand"))
    ui, before = drive(sim).show(), names(sim)
    pulling = {"type": "pull", "atom": 1, "start": [0, 0, 0], "to": [0, 0.3, 0]}
    eventually(lambda: ui.say(**pulling) or DRAG_SPRING in sim.enabled)
    ui.wait_for_motion()
    assert [term["name"] for term in ui.frames[-1].terms] == before
    assert "hand" in ui.explorer.data("energy") and "name='hand'" in sim.to_python()
    ui.say(type="release")
    eventually(lambda: names(sim) == before)


def test_the_hand_lets_go_on_release_and_when_the_view_falls_silent(drive, monkeypatch):
    ui = drive("dimer").show()
    before, message = names(ui.sim), {"type": "pull", "atom": 0, "start": [0, 0, 0], "to": [0, 0.3, 0]}

    def hold():
        eventually(lambda: ui.say(**message) or DRAG_SPRING in ui.sim.enabled)

    hold()
    ui.wait_for_motion()
    assert [term["name"] for term in ui.frames[-1].terms] == before
    ui.say(type="release")
    eventually(lambda: names(ui.sim) == before)
    hold()
    ui.acknowledging = False
    monkeypatch.setattr(drag, "PATIENCE", 0.2)
    eventually(lambda: names(ui.sim) == before)


@pytest.mark.parametrize(
    "wrong",
    [{"atom": 2}, {"atom": 1}, {"atom": "0"}, {"to": [0, None, 0]}, {"to": "far"}, {"start": [0, 0]}],
    ids=["no such atom", "fixed", "text", "not a number", "no point", "short"],
)
def test_a_pull_that_makes_no_sense_is_ignored(wrong):
    sim = md.Simulation(md.System([[0, 0, 0], [1, 0, 0]], fixed=[1]), backend="cpu")
    hand = hand_on(sim)
    hand.receive({"type": "pull", "atom": 0, "start": [0, 0, 0], "to": [1, 1, 1]} | wrong)
    hand.follow()
    assert names(sim) == []
