"""Playing, pausing, stepping and resetting."""

import math
import threading
import time

import numpy as np
import pytest
from ui.driver import eventually, widget_threads

import mdwidget as md


def dimer(backend, **keywords):
    system = md.System([[0, 0, 0], [0.4, 0, 0]], box=None, mass=39.95, sigma=0.34, epsilon=0.996, **keywords)
    terms = (md.LennardJones(cutoff=None),)
    return md.Simulation(system, terms, integrator=md.VelocityVerlet(dt=0.005), backend=backend)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["argon", "salt", "three-terms"])
def test_a_preset_plays_as_soon_as_it_is_seen(drive, backend, preset):
    ui = drive(preset)
    ui.show().wait_for_motion(frames=25)
    assert ui.sim.backend == backend
    assert not np.array_equal(ui.frames[0].positions, ui.frames[-1].positions)
    assert all(ui[term.label].value for term in ui.sim.interactions)
    assert backend.upper() in ui.status
    assert f"({', '.join(ui.sim.enabled)})" in ui.status
    eventually(lambda: "steps/s" in ui.status)
    assert not ui.alert


def test_your_own_simulation_in_an_open_box_and_at_rest(drive, backend):
    sim = dimer(backend)
    ui = drive(sim).show()
    ui.wait_for_motion()
    assert ui.explorer.simulation is sim
    assert ui.frames[-1].box is None
    ui.pause()
    ui["Temperature"].value = 20
    eventually(lambda: sim.temperature() == pytest.approx(20, rel=1e-4))
    assert sim.integrator.temperature is None


@pytest.mark.slow
def test_pause_step_and_play(drive):
    ui = drive().show().pause()
    ui.wait_for_rest()
    step = ui.sim.step
    for _ in range(3):
        ui["Step"].click()
    eventually(lambda: ui.frames[-1].step == step + 3)
    ui.wait_for_rest()
    assert ui.sim.step == step + 3
    ui["Play"].click()
    ui.wait_for_motion()


def test_no_control_waits_for_the_simulation(drive):
    ui = drive().show()

    def click_everything():
        ui["Temperature"].value *= 1.1
        ui["Speed"].index += 1
        ui["Attraction"].value = False
        for label in ("Step", "Reset", "Play", "Pause"):
            ui[label].click()
        ui.hide()

    with ui.sim.lock:
        clicks = threading.Thread(target=click_everything)
        clicks.start()
        eventually(lambda: not clicks.is_alive())


def test_reset_goes_back_to_the_start_and_keeps_the_ticks(drive):
    ui = drive()
    start = np.array(ui.sim.positions)
    ui.show().tick("attraction", False)
    ui.wait_for_motion()
    ui.pause()["Reset"].click()
    eventually(lambda: ui.frames[-1].step == 0)
    np.testing.assert_array_equal(np.asarray(ui.sim.positions), start)
    rows, markers = ui.plotted()
    assert (rows[:, 0].tolist(), markers, ui.sim.enabled) == ([0.0], [], ("repulsion",))


def test_the_temperature_slider_heats_and_follows(drive):
    ui = drive().show().pause()
    slider = ui["Temperature"]
    assert (slider.value, ui.sim.integrator.temperature) == (94, 94.4)  # the nearest stop
    for temperature in (0, 120, 150):
        slider.value = temperature
    eventually(lambda: ui.frames[-1].temperature == pytest.approx(150, rel=1e-4))
    assert ui.sim.integrator.temperature == 150
    beyond = slider.max + 100
    ui.sim.set_temperature(beyond)
    eventually(lambda: slider.value == beyond)


@pytest.mark.slow
def test_speed_is_a_limit_on_simulated_time_per_second(drive):
    ui = drive()
    ui["Speed"].index = 0
    started = time.monotonic()
    ui.show().wait_for_motion()
    assert ui.sim.time <= ui["Speed"].value * (time.monotonic() - started + 0.1)
    ui["Speed"].value = math.inf
    eventually(lambda: ui.frames[-1].step - ui.frames[-2].step > 8)


def test_an_error_on_the_worker_thread_is_shown_as_text_and_play_recovers(drive, monkeypatch):
    ui = drive().show()

    def fail(steps):
        raise RuntimeError("<img src=x> out of memory")

    with monkeypatch.context() as patch:
        patch.setattr(ui.sim, "run", fail)
        eventually(lambda: "RuntimeError: <img src=x> out of memory" in ui.alert and "paused" in ui.status)
    assert "<img" not in ui.markup
    ui["Play"].click()
    ui.wait_for_motion()
    assert not ui.alert


def test_an_error_while_reading_the_state_is_shown_too(drive, monkeypatch):
    ui = drive().show()
    with monkeypatch.context() as patch:
        patch.setattr(ui.sim, "energies", lambda: 1 / 0)
        eventually(lambda: "ZeroDivisionError" in ui.alert)
    ui["Play"].click()
    ui.wait_for_motion()


def test_closing_ends_the_threads_and_leaves_the_simulation_usable(drive):
    ui = drive().show()
    ui.explorer.close()
    eventually(lambda: not widget_threads())
    step = ui.sim.step
    ui.sim.run(5)
    assert ui.sim.step == step + 5


@pytest.mark.slow
@pytest.mark.parametrize("steps", [0, 20], ids=["opened at the start", "opened later"])
def test_reset_and_the_script_start_at_the_opening_temperature(drive, steps):
    sim = md.Simulation(*md.build.water(8, periodic=False), md.Langevin(0.0005, 300.0), "cpu")
    sim.set_temperature(300)
    sim.run(steps)
    ui = drive(sim)
    sim.run(50)
    ui["Reset"].click()
    ui.settle()
    names = {}
    exec(sim.to_python(), names)
    assert sim.step == 0 and not any(sim.ledger().values())
    assert [sim.temperature(), names["sim"].temperature()] == pytest.approx([300, 300], rel=1e-4)


@pytest.mark.slow
def test_play_is_recorded(drive, tmp_path, monkeypatch):
    import MDAnalysis  # slow to import

    sim = md.presets.load("argon", backend="cpu")
    monkeypatch.chdir(tmp_path)  # on Windows, MDAnalysis opens only paths that are all ASCII
    path = "run.xtc"
    sim.record(path, every=7)
    ui = drive(sim).show()
    ui.wait_for_motion(frames=10)
    ui.pause()
    ui.wait_for_rest()
    times = [ts.time for ts in MDAnalysis.Universe(path, to_guess=()).trajectory]
    assert len(times) > 1
    assert times == pytest.approx(sim.integrator.dt * np.arange(0, sim.step + 1, 7))
