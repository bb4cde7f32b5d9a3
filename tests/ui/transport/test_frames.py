"""What a frame holds."""

import numpy as np
import pytest
from ui.driver import eventually, widget_threads

from mdwidget.ui.transport import geometry


@pytest.mark.slow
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


@pytest.mark.slow
def test_atoms_are_drawn_at_their_true_size(drive):
    ui = drive("salt").show()
    layout = ui.frames[0].extras["layout"]
    np.testing.assert_allclose(np.frombuffer(layout.radii, "<f4"), ui.sim.system.sigma / 2, rtol=1e-6)
    symbols = [layout.data["elements"][kind]["symbol"] for kind in np.frombuffer(layout.kinds, "<u2")]
    assert tuple(symbols) == ui.sim.system.elements


def test_a_huge_system_is_drawn_in_part(drive, monkeypatch):
    monkeypatch.setattr(geometry, "MOST_DRAWN_ATOMS", 100)
    ui = drive().show()
    atoms = ui.stage.opening["atoms"]
    frames = ui.frames[:]
    layout = next(frame.extras["layout"] for frame in frames[::-1] if "layout" in frame.extras)
    assert 50 < len(frames[-1].positions) == len(layout.kinds) // 2 <= 100
    assert atoms["total"] == ui.sim.system.n_atoms


@pytest.mark.slow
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
