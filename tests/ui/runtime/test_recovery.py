"""A blow-up names what was changed, and every way out of it works."""

import dataclasses
import re

import pytest
from ui.driver import eventually

import mdwidget as md
from mdwidget.ui.runtime import timeline


def halve_sigma(ui):
    ui.open("Terms")
    ui["σ"].value /= 2


def longer_step(femtoseconds):
    def harm(ui):
        ui.open("Conditions")
        ui["Time step"].value = femtoseconds

    return harm


def blown_up(drive, preset, harm):
    ui = drive(preset).show()
    ui["Speed"].index = len(ui["Speed"].options) - 1
    ui.wait_for_motion()
    harm(ui)
    eventually(lambda: ui.alert and "paused" in ui.status)
    return ui


def runs_on(ui):
    start = ui.sim.step
    eventually(lambda: ui.sim.step > start + 1500 or not ui.session.playing)
    return ui.session.playing and not ui.alert


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "harm", "named", "unnamed"),
    [
        ("water", lambda ui: ui.tick("repulsion", False), "you unticked Repulsion", "Bonds|time step"),
        ("water", lambda ui: ui.tick("harmonic_bond", False), "you unticked Bonds", "epulsion|time step"),
        ("salt", halve_sigma, "you changed σ of Repulsion", "time step|ticks"),
        ("salt", longer_step(24), "time step from 3 fs to 24 fs", r"\bps|ticks"),
    ],
    ids=["repulsion", "bonds", "sigma", "step"],
)
def test_the_banner_names_what_was_changed(drive, preset, harm, named, unnamed):
    ui = blown_up(drive, preset, harm)
    assert named in ui.alert and not re.search(unnamed, ui.alert)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["Use 3 fs", "slider", "Rewind", "Reset"])
def test_every_way_out_of_a_long_step_works(drive, way):
    ui = blown_up(drive, "salt", longer_step(24))
    ui["Temperature"].value = 1200
    ui.settle()
    assert ui.alert
    if way == "slider":
        ui["Time step"].value = 3
    else:
        ui[way].click()
    if way == "Rewind":
        eventually(lambda: ui.notice)
        ui["Play"].click()
    eventually(lambda: not ui.alert and ui.session.playing)
    assert ui.sim.integrator.dt == 0.003 and runs_on(ui)
    assert ui.sim.integrator.temperature == (1300 if way == "Rewind" else 1200)


@pytest.mark.slow
def test_restore_mends_a_parameter(drive):
    ui = blown_up(drive, "salt", halve_sigma)
    ui["Restore"].click()
    eventually(lambda: not ui.alert)
    assert runs_on(ui)


def test_rewind_finds_the_stable_step_long_after_it_was_lengthened(drive, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_ENTRIES", 4)
    monkeypatch.setattr(timeline, "_SPAN", 0.1)
    monkeypatch.setattr(timeline, "_PROVEN", 2)
    ui = drive().show()
    ui.wait_for_motion(frames=6)
    for dt in (0.016, 0.024):
        ui.sim.integrator = dataclasses.replace(ui.sim.integrator, dt=dt)
        eventually(lambda dt=dt: {m.integrator.dt for m in ui.session.checkpoints} == {dt})
    ui.sim.integrator = dataclasses.replace(ui.sim.integrator, dt=0.2)
    assert "from 8 fs" in eventually(lambda: ui.alert)
    ui["Rewind"].click()
    eventually(lambda: ui.notice)
    assert ui.sim.integrator.dt == 0.008 and ui.sim.step > 0


def forked(choice, first=lambda ui: None):
    def harm(ui):
        ui.pause()
        first(ui)
        ui.settle()
        ui.open("Compare")
        ui["Switch in B"].value = choice
        ui["Fork"].click()

    return harm


@pytest.mark.slow
@pytest.mark.parametrize("way", ["Use 3 fs", "slider", "Rewind", "Reset"])
def test_a_long_step_from_before_a_fork_is_mended_in_both_branches(drive, way):
    ui = blown_up(drive, "salt", forked("", longer_step(24)))
    session = ui.session
    assert "from 3 fs to 24 fs" in ui.alert
    if way == "slider":
        ui["Time step"].value = 3
    else:
        ui[way].click()
    if way == "Rewind":
        assert "before you lengthened" in eventually(lambda: ui.notice)
        ui["Play"].click()
    eventually(lambda: not ui.alert and session.playing)
    assert runs_on(ui) and ui.sim.integrator == session.branch.integrator


@pytest.mark.slow
def test_a_long_step_and_a_tick_are_told_apart(drive):
    def both(femtoseconds, term):
        def harm(ui):
            ui.pause()
            longer_step(femtoseconds)(ui)
            ui.settle()
            ui.tick(term, False)
            ui["Play"].click()

        return harm

    assert "shorten the step" in blown_up(drive, "salt", both(24, "attraction")).alert
    alert = blown_up(drive, "salt", both(4, "repulsion")).alert
    assert "put the ticks back" in alert and "shorten" not in alert


@pytest.mark.slow
def test_the_heat_of_a_blow_up_becomes_no_target_and_a_refusal_still_shows(drive):
    def harm(ui):
        ui.open("Conditions")
        ui["Thermostat"].value = False
        ui.wait_for_motion(frames=12)
        ui.tick("repulsion", False)

    ui = blown_up(drive, "salt", harm)
    ui.type_over("Temperature", "abc")
    assert "not a number" in ui.alert and "unticked Repulsion" in ui.alert
    ui["Thermostat"].value = True
    ui.settle()
    assert ui.sim.integrator.temperature == pytest.approx(1300, rel=0.2)


@pytest.mark.slow
def test_a_crushed_box_is_left_by_rewind_and_not_by_a_tick(drive):
    def harm(ui):
        ui.sim.barostat = md.Barostat(500 * md.units.bar)
        ui.wait_for_motion(frames=15)
        ui.tick("repulsion", False)

    ui = blown_up(drive, "argon", harm)
    assert "ticks" not in ui.alert
    ui["Rewind"].click()
    eventually(lambda: ui.notice)
    ui["Play"].click()
    assert runs_on(ui) and "repulsion" in ui.sim.enabled


@pytest.mark.slow
def test_a_branch_is_changed_only_under_its_own_lock(drive, monkeypatch):
    """B has a thread that compiles for it, and its engine takes one thread at a time."""
    ui = blown_up(drive, "salt", forked("repulsion"))
    branch, held = ui.session.branch, []
    load = branch.context.engine.load
    monkeypatch.setattr(
        branch.context.engine, "load", lambda *a: (held.append(branch.lock._is_owned()), load(*a))
    )
    ui["Repulsion in B"].value = True
    eventually(lambda: not ui.alert)
    ui["Reset"].click()
    ui.settle()
    assert len(held) > 2 and all(held)


def lengthen_the_step(sim):
    sim.integrator = dataclasses.replace(sim.integrator, dt=50 * sim.integrator.dt)


@pytest.mark.slow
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
    stable = ui.sim.enabled, ui.sim.integrator
    step = ui.sim.step
    harm(ui.sim)
    ui["Step"].click()
    ui["Temperature"].value += 100  # a later change, which is not the cause
    eventually(lambda: ui.sim.integrator.temperature != stable[1].temperature)
    ui["Play"].click()
    eventually(lambda: words in ui.alert and "paused" in ui.status)
    ui[remedy].click()
    if remedy == "Rewind":
        eventually(lambda: "Press Play" in ui.notice)
        assert ui.sim.step == step
        ui["Play"].click()
    ui.wait_for_motion(frames=20)
    assert (ui.sim.enabled, ui.sim.integrator, ui.alert) == (*stable, "")


@pytest.mark.slow
def test_a_run_that_was_never_stable_goes_back_to_its_start_and_says_so(drive, backend):
    sim = md.presets.load("salt", backend=backend)
    sim.toggle("repulsion", False)
    ui = drive(sim, controls=["play"]).show()
    assert "Reset" not in eventually(lambda: ui.alert)
    ui["Rewind"].click()
    eventually(lambda: "Change something" in ui.notice)
    assert sim.step == 0
