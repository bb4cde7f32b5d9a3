"""Dragging an atom, with no browser."""

from types import SimpleNamespace

import numpy as np
import pytest
from ui.driver import eventually

import mdwidget as md
from mdwidget.forces.transient import DRAG_SPRING
from mdwidget.ui.controls import drag


def names(sim):
    return [term.name for term in sim.interactions]


def drag_on(sim):
    """A drag whose session does everything at once, on this thread."""
    runner = SimpleNamespace(wake=lambda: None)
    return drag.Drag(SimpleNamespace(simulation=sim, branch=None, runner=runner, compile=lambda do: do()))


def pull(dragging, sim, atom, start, to, steps):
    dragging.receive({"type": "pull", "atom": atom, "start": list(start), "to": list(to)})
    dragging.follow()
    dragging.follow()
    sim.run(steps)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["argon", "crystal-2d", "cluster"])
def test_a_pulled_atom_comes_to_the_pointer_from_any_periodic_image(preset, backend):
    sim = md.presets.load(preset, backend=backend)
    sim.integrator = md.VelocityVerlet(dt=sim.integrator.dt)
    start, before = np.array(sim.positions[0]), names(sim)
    image = 0 if sim.box is None else 2 * sim.box[0]
    sim.positions[0] = start + image
    drift, dragging = np.mean(sim.velocities, axis=0), drag_on(sim)
    to = np.add(start, [0.7, 0.3, 0]) if sim.box is not None else -start
    for _ in range(80):
        pull(dragging, sim, 0, start, to, 15)
    assert np.linalg.norm(sim.positions[0] - image - to) < 0.12
    dragging.close()
    assert names(sim) == before
    if sim.box is not None:
        np.testing.assert_allclose(np.mean(sim.velocities, axis=0), drift, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "atom"),
    [("dimer", 0), ("salt", 0), ("water", 0), ("water", 1), ("polymer", 30), ("gas-2d", 5)],
)
def test_no_shaking_blows_the_run_up(preset, atom, backend):
    sim, rng = md.presets.load(preset, backend=backend), np.random.default_rng(0)
    sim.integrator = md.VelocityVerlet(dt=sim.integrator.dt)
    start, dragging = np.array(sim.positions[atom]), drag_on(sim)
    for _ in range(12):
        to = start + rng.normal(size=3) * 10.0 ** rng.integers(0, 6)
        for _ in range(8):
            pull(dragging, sim, atom, start, to, int(rng.choice([1, 15, 60])))
            assert np.linalg.norm(sim.velocities[atom]) * sim.integrator.dt < 0.1 * sim.system.sigma[atom]
    dragging.close()
    sim.run(200)


@pytest.mark.slow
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


def test_the_drag_ends_on_release_and_when_the_view_falls_silent(drive, monkeypatch):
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
    dragging = drag_on(sim)
    dragging.receive({"type": "pull", "atom": 0, "start": [0, 0, 0], "to": [1, 1, 1]} | wrong)
    dragging.follow()
    assert names(sim) == []


@pytest.mark.parametrize("playing", [True, False], ids=["a click", "a pull while paused"])
@pytest.mark.slow
def test_looking_changes_nothing(drive, playing):
    ui = drive().show()
    ui.wait_for_motion()
    if not playing:
        ui.pause()
    revision = ui.sim.revision
    ui.say(type="pull", atom=0, start=[0, 0, 0], to=[0, 0.3 * (not playing), 0])
    ui.settle()
    ui.say(type="release")
    ui.settle()
    assert ui.sim.revision == revision and not ui.session.switcher.busy


@pytest.mark.slow
def test_a_drag_is_one_entry_in_the_ledger_and_holding_still_does_no_work(drive, tmp_path):
    sim = md.presets.load("argon", backend="cpu")
    sim.integrator = md.VelocityVerlet(0.008)
    session = drive(sim).session
    session.compile = lambda command: command()
    dragging, start = drag.Drag(session), np.array(sim.positions[0])

    def hold(distance, times):
        for _ in range(times):
            dragging.receive({"type": "pull", "atom": 0, "start": [*start], "to": [*start + distance]})
            with sim.lock:
                dragging.follow()
            sim.run(15)

    for step in range(1, 20):
        hold(0.04 * step, 2)
    hold(0.8, 20)
    work = sim.ledger()["drag"]
    hold(0.8, 100)
    assert sim.ledger()["drag"] == pytest.approx(work, abs=0.1) and abs(work) > 1
    dragging.close()
    assert {key for key, value in sim.ledger().items() if value} == {"drag", "error"}
    assert md.analysis.ledger_chart(sim).series[0].label == "Your pull"
    sim.save(tmp_path / "state.npz")
    assert md.load(tmp_path / "state.npz").ledger()["edits"] == sim.ledger()["drag"]
