"""Going back: by the slider, and out of a blow-up."""

import dataclasses
import re

import numpy as np
import pytest
from ui.driver import eventually

import mdwidget as md
from mdwidget.ui.physics.diagnosis import in_plain_words
from mdwidget.ui.runtime import timeline


def stepped(ui, steps):
    """Click Step, and return the state that it leads to."""
    for _ in range(steps):
        goal = ui.sim.step + 1
        ui["Step"].click()
        eventually(lambda goal=goal: ui.explorer._session.moments[-1].step == goal)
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
    assert [entry.moment.step for entry in ui.explorer._session.timeline.entries] == [0, 1, 2]
    ui["Go on from here"].click()
    ui.wait_for_motion()
    assert (np.diff(ui.plotted()[0][:, 0]) >= 0).all()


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
def test_the_past_stays_within_its_memory(drive, monkeypatch, budget, kept):
    ui = paused_at_the_start(drive)
    monkeypatch.setattr(timeline, "MOST_BYTES", int(budget * ui.sim.stepper.checkpoint().nbytes))
    stepped(ui, 7)
    assert [moment.step for moment in ui.explorer._session.moments] == list(range(8 - kept, 8))


def test_reset_and_a_view_that_is_gone_for_good_free_the_past(drive):
    ui = paused_at_the_start(drive)
    stepped(ui, 3)
    ui["Reset"].click()
    eventually(lambda: [moment.step for moment in ui.explorer._session.moments] == [0])
    stepped(ui, 3)
    ui.hide()
    ui.say(type="gone")
    eventually(lambda: [moment.step for moment in ui.explorer._session.moments] == [3])


def lengthen_the_step(sim):
    sim.integrator = dataclasses.replace(sim.integrator, dt=50 * sim.integrator.dt)


@pytest.mark.parametrize("remedy", ["Rewind", "Reset"])
@pytest.mark.parametrize(
    ("harm", "words"),
    [(lambda sim: sim.toggle("repulsion", False), "fell into each other"), (lengthen_the_step, "time step")],
    ids=["collapse", "time step"],
)
def test_the_way_out_of_a_blow_up_undoes_its_cause(drive, harm, words, remedy):
    ui = drive("salt").show()
    ui.wait_for_motion(frames=8)
    ui.pause()
    sound = ui.sim.enabled, ui.sim.integrator
    step = ui.sim.step
    harm(ui.sim)
    ui["Step"].click()
    ui["Temperature"].value += 100  # a later change, which is not the cause
    eventually(lambda: ui.sim.integrator.temperature != sound[1].temperature)
    ui["Play"].click()
    eventually(lambda: words in ui.alert and "paused" in ui.status)
    ui[remedy].click()
    if remedy == "Rewind":
        eventually(lambda: "Press Play" in ui.notice)
        assert ui.sim.step == step
        ui["Play"].click()
    ui.wait_for_motion(frames=20)
    assert (ui.sim.enabled, ui.sim.integrator, ui.alert) == (*sound, "")


def test_a_run_that_was_never_sound_goes_back_to_its_start_and_says_so(drive, backend):
    sim = md.presets.load("salt", backend=backend)
    sim.toggle("repulsion", False)
    ui = drive(sim, controls=["play"]).show()
    assert "Reset" not in eventually(lambda: ui.alert)
    ui["Rewind"].click()
    eventually(lambda: "Change something" in ui.notice)
    assert sim.step == 0


def overlap():
    sim = md.presets.load("argon", backend="cpu")
    sim.positions[0] = np.asarray(sim.positions)[1] + 0.02
    return sim


def water(dt=0.0005, stretch=0.0):
    sim = md.Simulation(*md.build.water(1, periodic=False), md.VelocityVerlet(dt), "cpu", seed=0)
    sim.positions[1, 0] += stretch
    sim.set_temperature(300)
    return sim


def torsion_with_no_angles():
    positions = [[0.15, 0, 0], [0, 0, 0], [0, 0, 0.15], [0, 0.15, 0.15]]
    system = md.System(positions, mass=12.0, epsilon=0.0)
    bonds = md.HarmonicBond([[0, 1], [1, 2], [2, 3]], r0=0.15, k=1e5)
    torsion = md.PeriodicTorsion([[0, 1, 2, 3]], periodicity=2, k=40.0)
    return md.Simulation(system, [bonds, torsion], md.Langevin(0.002, 300.0), "cpu", seed=1)


def root_of_a_negative():
    sim = md.presets.load("argon", backend="cpu")
    sim.add(md.Formula("sqrt(r - 0.5)", name="mine", cutoff=0.8))
    return sim


def squeezed():
    sim = md.presets.load("argon", backend="cpu")
    sim.select([])
    sim.barostat = md.Barostat(pressure=5000)
    return sim


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (overlap, "overlap, and Repulsion"),
        (lambda: water(dt=0.01), "vibrates too fast"),
        (lambda: water(dt=0.0012, stretch=3), "stretched far"),
        (torsion_with_no_angles, "untick Torsions first"),
        (root_of_a_negative, "mine has no value"),
        (squeezed, "squeezed the box"),
    ],
    ids=["overlap", "stiff bond", "stretched bond", "straight torsion", "formula", "barostat"],
)
def test_each_cause_is_told_without_python(make, words):
    sim = make()
    with pytest.raises(md.UnstableError) as caught:
        sim.run(20_000)
    text = in_plain_words(caught.value, sim)
    assert words.lower() in text.lower()
    assert not re.search(r"sim\.|[_=()]", text)
