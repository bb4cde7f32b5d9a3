"""The Rewind drawer, and the timeline behind it."""

import numpy as np
import pytest
from ui.driver import eventually

import mdwidget as md
from mdwidget.ui.runtime import timeline


def stepped(ui, steps):
    """Click Step, and return the state that it leads to."""
    for _ in range(steps):
        goal = ui.sim.step + 1
        ui["Step"].click()
        eventually(lambda goal=goal: ui.session.checkpoints[-1].step == goal)
    return np.array(ui.sim.positions), np.array(ui.sim.velocities)


def paused_at_the_start(drive, preset="argon"):
    ui = drive(preset)
    ui["Pause"].click()
    ui.show().open("Rewind")
    return ui


def scrub(ui, place, step):
    ui["Go back"].value = place
    eventually(lambda: ui.sim.step == ui.frames[-1].step == step)


def test_scrubbing_shows_the_very_states_with_their_ticks_and_plots(drive):
    ui = paused_at_the_start(drive)
    early = stepped(ui, 2)
    ui.tick("attraction", False)
    late = stepped(ui, 2)

    scrub(ui, 50, step=2)
    np.testing.assert_array_equal([ui.sim.positions, ui.sim.velocities], early)
    eventually(lambda: ui["Attraction"].value)
    rows, markers = ui.plotted()
    assert (rows[-1, 0], markers) == (ui.sim.time, [])
    assert len(rows) == 3

    scrub(ui, 100, step=4)
    np.testing.assert_array_equal([ui.sim.positions, ui.sim.velocities], late)
    eventually(lambda: not ui["Attraction"].value)
    assert ui.plotted()[1] == [("attraction", False)]


def test_going_on_forgets_what_came_later(drive):
    ui = paused_at_the_start(drive)
    stepped(ui, 4)
    scrub(ui, 25, step=1)
    stepped(ui, 1)
    eventually(lambda: ui["Go back"].value == 100)
    assert [entry.checkpoint.step for entry in ui.session.timeline.entries] == [0, 1, 2]
    ui["Go on from here"].click()
    ui.wait_for_motion()
    assert (np.diff(ui.plotted()[0][:, 0]) >= 0).all()


@pytest.mark.slow
def test_the_slider_pauses_and_a_term_added_since_stays_unticked(drive):
    ui = drive().show()
    ui.wait_for_motion()
    ui.sim.add(md.SoftSphere(cutoff=0.8))
    ui.open("Rewind")
    scrub(ui, 0, step=0)
    ui.wait_for_rest()
    assert (ui.sim.step, ui.sim.enabled) == (0, ("repulsion", "attraction"))
    assert not ui.checkbox("soft_sphere").value


@pytest.mark.parametrize(("budget", "kept"), [(5.5, 5), (0.1, 2)], ids=["some fit", "none fits"])
@pytest.mark.slow
def test_the_past_stays_within_its_memory(drive, monkeypatch, budget, kept):
    ui = paused_at_the_start(drive)
    monkeypatch.setattr(timeline, "MOST_BYTES", int(budget * ui.sim.stepper.checkpoint().nbytes))
    stepped(ui, 7)
    assert [checkpoint.step for checkpoint in ui.session.checkpoints] == list(range(8 - kept, 8))


def test_reset_and_a_view_that_is_gone_for_good_free_the_past(drive):
    ui = paused_at_the_start(drive)
    stepped(ui, 3)
    ui["Reset"].click()
    eventually(lambda: [checkpoint.step for checkpoint in ui.session.checkpoints] == [0])
    stepped(ui, 3)
    ui.hide()
    ui.say(type="gone")
    eventually(lambda: [checkpoint.step for checkpoint in ui.session.checkpoints] == [3])
