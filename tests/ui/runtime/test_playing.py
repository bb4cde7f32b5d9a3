"""Frames, their pacing, and the controls that run the clock."""

import math
import threading
import time

import numpy as np
import pytest
from ui.driver import QUIET, eventually, widget_threads

import mdwidget as md
from mdwidget.ui.jupyter.cells import cell_is_running
from mdwidget.ui.transport import geometry


def dimer(backend, **keywords):
    system = md.System([[0, 0, 0], [0.4, 0, 0]], box=None, mass=39.95, sigma=0.34, epsilon=0.996, **keywords)
    terms = (md.LennardJones(cutoff=None),)
    return md.Simulation(system, terms, integrator=md.VelocityVerlet(dt=0.005), backend=backend)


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


def test_nothing_runs_before_a_view_says_hello(drive):
    ui = drive()
    time.sleep(QUIET)
    assert (ui.sim.step, ui.frames, widget_threads()) == (0, [], [])


def test_a_frame_is_the_simulation_wrapped_into_its_box(drive):
    ui = drive("salt").show()
    ui.wait_for_motion()
    ui.pause()
    sim, sides = ui.sim, np.diag(ui.sim.box)
    sim.positions[0] += 2 * sides
    eventually(lambda: ui.frames[-1].step == sim.step)
    ui.wait_for_rest()
    frame = ui.frames[-1]
    images = (np.asarray(sim.positions) - frame.positions) / sides
    np.testing.assert_allclose(images, images.round(), atol=1e-5)
    assert (frame.positions >= 0).all() and (frame.positions <= sides + 1e-5).all()
    np.testing.assert_array_equal(frame.box, sim.box)
    _, *per_atom = ui.plotted()[0][-1]
    expected = [sim.kinetic_energy(), *sim.energies().values()]
    np.testing.assert_allclose(np.multiply(per_atom, sim.system.n_atoms), expected, rtol=1e-6)


def test_atoms_are_drawn_at_their_true_size(drive):
    ui = drive("salt")
    atoms = ui.stage.opening["atoms"]
    np.testing.assert_allclose(np.frombuffer(atoms["radii"], "<f4"), ui.sim.system.sigma / 2, rtol=1e-6)
    assert (
        tuple(atoms["elements"][kind]["symbol"] for kind in np.frombuffer(atoms["kinds"], "<u2"))
        == ui.sim.system.elements
    )


def test_a_huge_system_is_drawn_in_part(drive, monkeypatch):
    monkeypatch.setattr(geometry, "MOST_DRAWN_ATOMS", 100)
    ui = drive().show()
    atoms = ui.stage.opening["atoms"]
    assert 50 < len(ui.frames[-1].positions) == len(atoms["kinds"]) // 2 <= 100
    assert atoms["total"] == ui.sim.system.n_atoms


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


def test_speed_is_a_limit_on_simulated_time_per_second(drive):
    ui = drive()
    ui["Speed"].index = 0
    started = time.monotonic()
    ui.show().wait_for_motion()
    assert ui.sim.time <= ui["Speed"].value * (time.monotonic() - started + 0.1)
    ui["Speed"].value = math.inf
    eventually(lambda: ui.frames[-1].step - ui.frames[-2].step > 8)


def test_a_hidden_view_stops_the_clock_and_a_new_one_gets_the_whole_plot(drive):
    ui = drive().show()
    ui.tick("attraction", False)
    ui.wait_for_motion()
    ui.hide()
    eventually(lambda: not widget_threads())
    rows, markers = ui.plotted()
    count = len(ui.frames)
    ui.show("reloaded").wait_for_motion()
    assert ui.frames[count].fresh
    np.testing.assert_array_equal(ui.frames[count].rows[: len(rows)], rows)
    assert ui.plotted()[1] == markers == [("attraction", False)]


def test_one_of_two_views_is_enough(drive):
    ui = drive().show("first").show("second")
    ui.hide("first")
    ui.wait_for_motion(frames=25)


def test_a_view_that_vanishes_without_a_word_stops_the_stream(drive):
    ui = drive()
    ui.acknowledging = False
    ui.show()
    eventually(lambda: not widget_threads())
    assert len(ui.frames) == 2 or sum(frame.positions.nbytes for frame in ui.frames) <= 128_000
    ui.acknowledging = True
    ui.show("reloaded").wait_for_motion(frames=25)


def test_frames_go_on_while_a_cell_holds_up_the_acknowledgements(drive):
    ui = drive()
    ui.acknowledging = False
    cell_is_running().set()
    try:
        ui.show()
        eventually(lambda: len(ui.frames) > 2 * ui.frames[-1].batch + 3)
    finally:
        cell_is_running().clear()
    eventually(lambda: not widget_threads())


def test_a_run_from_another_cell_is_plotted(drive):
    ui = drive().show().pause()
    ui.hide()
    eventually(lambda: not widget_threads())
    times = []
    for _ in range(3):
        ui.sim.run(10)
        times.append(ui.sim.time)
    np.testing.assert_allclose(ui.show().plotted()[0][-3:, 0], times)


def test_a_reset_from_another_cell_clears_the_plots_even_if_it_runs_on(drive):
    ui = drive().show()
    ui.tick("attraction", False)
    ui.pause()
    with ui.sim.lock:
        steps = ui.sim.step + 5
        ui.sim.reset()
        ui.sim.run(steps)
    eventually(lambda: ui.frames[-1].step == steps)
    assert ui.frames[-1].fresh
    assert ui.plotted()[1] == []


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


def test_explore_names_what_it_accepts():
    with pytest.raises(ValueError, match="salt"):
        md.explore("slat")
    with pytest.raises(TypeError, match=r"Simulation or a preset.*not int"):
        md.explore(3)
    with pytest.raises(TypeError, match=r"seed.*presets only"):
        md.explore(dimer("cpu"), seed=1)
