"""Two branches from one state."""

import dataclasses

import numpy as np
import pytest
from ui.driver import eventually, widget_threads


def fork(ui, name):
    ui.open("Compare")
    ui["Switch in B"].value = name
    ui["Fork"].click()
    eventually(lambda: "compare" in ui.frames[-1].extras)
    return ui.session.branch


def paired(ui):
    return [(frame, frame.extras["compare"].data) for frame in ui.frames[:] if "compare" in frame.extras]


@pytest.mark.slow
def test_a_fork_with_no_change_follows_the_same_path(drive):
    ui = drive()
    ui["Speed"].index = 0  # a few steps, before rounding errors can grow
    branch = fork(ui.show(), "")
    ui.wait_for_motion()
    ui.pause()
    np.testing.assert_allclose(np.asarray(branch.positions), np.asarray(ui.sim.positions), atol=1e-3)


@pytest.mark.slow
def test_the_caption_lists_all_that_b_lacks(drive):
    ui = drive().show()
    fork(ui, "attraction")
    ui.pause()["Repulsion in B"].value = False
    eventually(lambda: paired(ui)[-1][1]["caption"] == "B: without Repulsion and Attraction")


@pytest.mark.slow
@pytest.mark.parametrize("kept", ["A", "B"])
def test_the_branches_step_together_and_either_can_be_kept(drive, kept):
    ui = drive().show()
    sim, branch = ui.sim, fork(ui, "attraction")
    ui.wait_for_motion(frames=8)
    ui.pause()["Step"].click()
    ui.wait_for_rest()
    assert all(frame.step == other["step"] for frame, other in paired(ui))
    assert (sim.enabled, branch.enabled) == (("repulsion", "attraction"), ("repulsion",))
    sent = ui.frames[-1].extras["compare"]
    assert sent.data["caption"] == "B: without Attraction"
    _, kinetic, repulsion, attraction = np.frombuffer(sent.rows, "<f8")[-4:] * sim.system.n_atoms
    assert [kinetic, repulsion] == pytest.approx([branch.kinetic_energy(), branch.potential_energy()])
    assert np.isnan(attraction)
    assert not np.allclose(np.frombuffer(sent.positions, "<f4"), ui.frames[-1].positions.ravel())

    winner = {"A": sim, "B": branch}[kept]
    positions, enabled = np.array(winner.positions), winner.enabled
    ui[f"Keep {kept}"].click()
    eventually(lambda: "compare" not in ui.frames[-1].extras and ui["Attraction"].value == (kept == "A"))
    assert ui.explorer.simulation is sim
    assert sim.enabled == enabled == ui.session.checkpoints[-1].forcefield.enabled
    np.testing.assert_array_equal(np.asarray(sim.positions), positions)
    ui["Play"].click()
    ui.wait_for_motion()
    assert not ui.alert


@pytest.mark.slow
def test_b_has_ticks_of_its_own_and_keeps_time_with_another_time_step(drive):
    ui = drive().show()
    branch = fork(ui, "attraction")
    eventually(lambda: "dashed" in ui.markup)
    ui["Attraction in B"].value = True
    ui.tick("attraction", False)
    eventually(lambda: paired(ui)[-1][1]["caption"] == "B: with Attraction")
    ui.sim.integrator = dataclasses.replace(ui.sim.integrator, dt=branch.integrator.dt / 3)
    ui.wait_for_motion(frames=8)
    ui.pause()
    assert ui.sim.step > branch.step
    assert ui.sim.time == pytest.approx(branch.time, abs=branch.integrator.dt / 2)


@pytest.mark.slow
def test_rewind_and_reset_move_both(drive):
    ui = drive().show()
    ui.wait_for_motion()
    branch = fork(ui, "attraction")
    ui.wait_for_motion(frames=8)
    ui.open("Rewind")
    ui["Go back"].value = 0
    eventually(lambda: ui.session.timeline.cursor is not None)
    assert ui.sim.step == branch.step > 0 and branch.enabled == ("repulsion",)
    np.testing.assert_array_equal(np.asarray(branch.positions), np.asarray(ui.sim.positions))
    ui["Reset"].click()
    eventually(lambda: paired(ui)[-1][1]["step"] == ui.frames[-1].step == 0)


@pytest.mark.slow
@pytest.mark.parametrize("remedy", ["Rewind", "Reset", "keep the other", "tick"])
@pytest.mark.parametrize("victim", ["A", "B"])
def test_a_blow_up_in_either_branch_stops_both_and_can_be_mended(drive, victim, remedy):
    ui = drive("salt").show()
    branch = fork(ui, "repulsion" if victim == "B" else "")
    if victim == "A":
        ui.tick("repulsion", False)
    eventually(lambda: f"Branch {victim} blew up" in ui.alert and "paused" in ui.status)
    assert ui.sim.step == branch.step
    if remedy == "tick":
        ui["Repulsion" if victim == "A" else "Repulsion in B"].value = True
    else:
        ui[{"keep the other": "Keep B" if victim == "A" else "Keep A"}.get(remedy, remedy)].click()
    if remedy == "Rewind":
        eventually(lambda: ui.notice)
        ui["Play"].click()
    ui.wait_for_motion(frames=20)
    assert not ui.alert
    assert "repulsion" in ui.sim.enabled
    assert all(frame.step == other["step"] for frame, other in paired(ui))


@pytest.mark.slow
def test_a_run_from_a_cell_ends_the_comparison_and_says_so(drive):
    ui = drive().show()
    fork(ui, "attraction")
    ui.sim.run(10)
    eventually(lambda: "comparison has ended" in ui.notice and "compare" not in ui.frames[-1].extras)
    ui.wait_for_motion()


def test_closing_in_mid_comparison_ends_every_thread(drive):
    ui = drive().show()
    fork(ui, "attraction")
    ui.explorer.close()
    assert eventually(lambda: not widget_threads())
