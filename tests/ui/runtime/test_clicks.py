"""A click never misleads: what is shown is what runs, looking changes nothing, and every way out works."""

import dataclasses
import re

import numpy as np
import pytest
from ui.driver import eventually

import mdwidget as md
from mdwidget.ui.controls import drag
from mdwidget.ui.runtime import timeline
from mdwidget.ui.transport.readouts import read_number


def settle(ui):
    for _ in range(2):
        done = []
        ui.explorer._session.submit(lambda done=done: done.append(True))
        eventually(lambda done=done: done)
        ui.explorer._session._follow()


def type_over(ui, label, text):
    (key,) = (int(name[10:]) for name in ui[label]._dom_classes if name.startswith("mdw-typed-"))
    ui.say(type="typed", slider=key, text=text)
    settle(ui)
    return format(ui[label].value, ui[label].readout_format)


def averaged(ui, panel):
    with ui.sim.lock:
        return ui.feature("plots")._runs[0].page(panel).averaged


def samples(ui, panel):
    return int(averaged(ui, panel).split()[0].replace(",", ""))


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("2.5", 2.5),
        ("2,5", 2.5),
        (" 1 500 K", 1500),
        ("1,500.0", 1500),
        ("0,125", 0.125),
        ("\u22121e2", -100),
    ],
)
def test_numbers_are_read_as_people_type_them(text, number):
    assert read_number(text, "K") == number


@pytest.mark.parametrize("text", ["1,500", "2 ps", "", "nan", "1e999", "1_0", "3/4", "1" * 500, "<b>"])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="“"):
        read_number(text, "K")


def test_what_is_typed_runs_and_is_shown_or_gets_a_reason(drive):
    ui = drive("salt")
    ui.open("Conditions")
    assert type_over(ui, "Time step", "2.5") == "2.5" and ui.sim.integrator.dt == 0.0025
    assert type_over(ui, "Time step", "99") == "2.5" and "to 24 fs" in ui.text("mdw-refusal")
    assert type_over(ui, "Density", "1.2345") == "1.2345" and not ui.text("mdw-refusal")
    assert type_over(ui, "Temperature", "5000") == "5000" and ui.sim.integrator.temperature == 5000
    assert type_over(ui, "Temperature", "1,500") == "5000" and "1500 or 1.5" in ui.notice
    assert type_over(ui, "Temperature", "1e9") == "5000" and "26,000 K" in ui.notice
    assert type_over(ui, "Temperature", "1073.15") == "1073.15" and not ui.notice


def test_a_value_between_two_stops_is_shown_as_it_is(drive):
    ui = drive()
    ui.open("Conditions")
    assert ui["Time step"].step == 1 and type_over(ui, "Time step", "2.5") == "2.5"
    ui.sim.integrator = md.VelocityVerlet(0.00125)
    settle(ui)
    assert (ui["Time step"].value, ui["Time step"].readout_format) == (1.25, ".2f")


def test_the_temperature_follows_the_atoms_with_no_thermostat_unless_it_is_held(drive):
    ui = drive()
    ui["Pause"].click()
    ui.sim.integrator = md.VelocityVerlet(0.008)
    ui.sim.set_temperature(300)
    ui.sim.run(300)
    settle(ui)
    assert ui["Temperature"].value == pytest.approx(ui.sim.temperature(), abs=0.6) != 300
    (key,) = (int(name[10:]) for name in ui["Temperature"]._dom_classes if name.startswith("mdw-typed-"))
    ui.say(type="slider-held", slider=key, held=True)
    ui.sim.set_temperature(50)
    settle(ui)
    assert ui["Temperature"].value > 100
    ui.say(type="slider-held", slider=key, held=False)
    settle(ui)
    assert ui["Temperature"].value == 50


def test_conditions_offer_each_thermostat_and_a_pressure_in_bar(drive):
    ui = drive()
    ui.open("Conditions")
    (kinds,) = (box for box in ui.all(object) if "mdw-thermostats" in box._dom_classes)
    for name, kind in (("Nosé–Hoover", md.NoseHoover), ("Velocity rescaling", md.VelocityRescaling)):
        kinds.value = name
        settle(ui)
        assert type(ui.sim.integrator) is kind and ui.sim.integrator.temperature == 94.4
    ui.sim.integrator = md.Langevin(0.008, 90.0)
    ui["Barostat"].value = True
    settle(ui)
    assert kinds.value == "Langevin" and ui.sim.barostat.pressure == md.units.bar and ui["Density"].disabled
    assert type_over(ui, "Pressure", "5000 bar") == "5000" and ui.sim.barostat.pressure == 5000 * md.units.bar
    before = ui["Density"].value
    ui.sim.run(1000)
    settle(ui)
    assert ui["Density"].value > 1.1 * before


def test_a_barostat_that_is_refused_says_why(drive):
    sim = md.Simulation(md.build.lattice("sc", 3, constant=1.0, fixed=[0]), backend="cpu")
    ui = drive(sim)
    ui.open("Conditions")
    ui["Barostat"].value = True
    settle(ui)
    assert "fixed atoms" in ui.text("mdw-refusal") and not ui["Barostat"].value


def test_messages_go_with_their_cause(drive):
    ui = drive()
    ui.open("Export")
    ui["Copy as Python"].click()
    ui.feature("export")._copied(None, {"copied": True}, [])
    ui.open("Conditions")
    assert "Copied" in ui.markup
    ui["Heat"].click()
    settle(ui)
    assert "Heated to" in ui.markup and "Copied" not in ui.markup
    ui["Reset"].click()
    settle(ui)
    assert "Heated to" not in ui.markup


@pytest.mark.parametrize("playing", [True, False], ids=["a click", "a pull while paused"])
def test_looking_changes_nothing(drive, playing):
    ui = drive().show()
    ui.wait_for_motion()
    if not playing:
        ui.pause()
    revision = ui.sim.revision
    ui.say(type="pull", atom=0, start=[0, 0, 0], to=[0, 0.3 * (not playing), 0])
    settle(ui)
    ui.say(type="release")
    settle(ui)
    assert ui.sim.revision == revision and not ui.explorer._session.switcher.busy


def test_a_drag_is_one_entry_in_the_ledger_and_holding_still_does_no_work(drive, tmp_path):
    sim = md.presets.load("argon", backend="cpu")
    sim.integrator = md.VelocityVerlet(0.008)
    session = drive(sim).explorer._session
    session.compile = lambda command: command()
    hand, start = drag.Hand(session), np.array(sim.positions[0])

    def hold(distance, times):
        for _ in range(times):
            hand.receive({"type": "pull", "atom": 0, "start": [*start], "to": [*start + distance]})
            with sim.lock:
                hand.follow()
            sim.run(15)

    for step in range(1, 20):
        hold(0.04 * step, 2)
    hold(0.8, 20)
    work = sim.ledger()["drag"]
    hold(0.8, 100)
    assert sim.ledger()["drag"] == pytest.approx(work, abs=0.1) and abs(work) > 1
    hand.close()
    assert {key for key, value in sim.ledger().items() if value} == {"drag", "error"}
    assert md.analysis.ledger_chart(sim).series[0].label == "Your pull"
    sim.save(tmp_path / "state.npz")
    assert md.load(tmp_path / "state.npz").ledger()["edits"] == sim.ledger()["drag"]


def test_averages_go_back_with_the_run_and_return_with_it(drive):
    ui = drive("salt").show()
    ui.say(type="plot-page", page="structure")
    panels = "thermodynamics", "structure", "speeds", "diffusion"
    eventually(lambda: len(ui.explorer._session.moments) > 15 and samples(ui, "structure") > 6)
    ui.pause().open("Rewind")
    with ui.sim.lock:
        ui.explorer._session.timeline.keep_the_present()
    ui["Go back"].value = 70
    settle(ui)
    ui["Go back"].value = 100
    settle(ui)
    latest = [averaged(ui, panel) for panel in panels], ui.explorer.data("structure")["g"]
    count = samples(ui, "structure")
    ui["Go back"].value = 70
    settle(ui)
    assert 1 < samples(ui, "structure") < count
    assert len(times := ui.explorer.data("thermodynamics")["time"]) > 1 and times[-1] <= ui.sim.time
    ui["Go back"].value = 100
    ui.say(type="plot-pair", pair=0)
    settle(ui)
    assert samples(ui, "structure") == 1
    ui.say(type="plot-pair", pair=1)
    settle(ui)
    assert [averaged(ui, panel) for panel in panels] == latest[0]
    np.testing.assert_array_equal(ui.explorer.data("structure")["g"], latest[1])
    ui["Play"].click()
    eventually(lambda: samples(ui, "structure") > count)
    assert not ui.alert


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
    eventually(lambda: ui.sim.step > start + 1500 or not ui.explorer._session.playing)
    return ui.explorer._session.playing and not ui.alert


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


@pytest.mark.parametrize("way", ["Use 3 fs", "slider", "Rewind", "Reset"])
def test_every_way_out_of_a_long_step_works(drive, way):
    ui = blown_up(drive, "salt", longer_step(24))
    ui["Temperature"].value = 1200
    settle(ui)
    assert ui.alert
    if way == "slider":
        ui["Time step"].value = 3
    else:
        ui[way].click()
    if way == "Rewind":
        eventually(lambda: ui.notice)
        ui["Play"].click()
    eventually(lambda: not ui.alert and ui.explorer._session.playing)
    assert ui.sim.integrator.dt == 0.003 and runs_on(ui)
    assert ui.sim.integrator.temperature == (1300 if way == "Rewind" else 1200)


def test_restore_mends_a_parameter(drive):
    ui = blown_up(drive, "salt", halve_sigma)
    ui["Restore"].click()
    eventually(lambda: not ui.alert)
    assert runs_on(ui)


def test_rewind_finds_the_sound_step_long_after_it_was_lengthened(drive, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_MOMENTS", 4)
    monkeypatch.setattr(timeline, "_SPAN", 0.1)
    monkeypatch.setattr(timeline, "_PROVEN", 2)
    ui = drive().show()
    ui.wait_for_motion(frames=6)
    for dt in (0.016, 0.024):
        ui.sim.integrator = dataclasses.replace(ui.sim.integrator, dt=dt)
        eventually(lambda dt=dt: {m.integrator.dt for m in ui.explorer._session.moments} == {dt})
    ui.sim.integrator = dataclasses.replace(ui.sim.integrator, dt=0.2)
    assert "from 8 fs" in eventually(lambda: ui.alert)
    ui["Rewind"].click()
    eventually(lambda: ui.notice)
    assert ui.sim.integrator.dt == 0.008 and ui.sim.step > 0


@pytest.mark.parametrize("steps", [0, 20], ids=["opened at the start", "opened later"])
def test_reset_and_the_script_start_at_the_opening_temperature(drive, steps):
    sim = md.Simulation(*md.build.water(8, periodic=False), md.Langevin(0.0005, 300.0), "cpu")
    sim.set_temperature(300)
    sim.run(steps)
    ui = drive(sim)
    sim.run(50)
    ui["Reset"].click()
    settle(ui)
    names = {}
    exec(sim.to_python(), names)
    assert sim.step == 0 and not any(sim.ledger().values())
    assert [sim.temperature(), names["sim"].temperature()] == pytest.approx([300, 300], rel=1e-4)


def test_a_comparison_says_which_branch_is_copied(drive):
    ui = drive().show()
    ui.open("Compare")
    ui["Fork"].click()
    eventually(lambda: ui.explorer._session.branch)
    ui.open("Export")
    ui["Copy as Python"].click()
    assert "This is branch A" in ui.markup


def test_a_slider_shows_a_value_of_any_size(drive):
    ui = drive()
    ui.open("Conditions")
    ui["Barostat"].value = True
    assert float(type_over(ui, "Pressure", "1e8")) == 1e8 and not ui.alert


def forked(choice, first=lambda ui: None):
    def harm(ui):
        ui.pause()
        first(ui)
        settle(ui)
        ui.open("Compare")
        ui["Switch in B"].value = choice
        ui["Fork"].click()

    return harm


@pytest.mark.parametrize("way", ["Use 3 fs", "slider", "Rewind", "Reset"])
def test_a_long_step_from_before_a_fork_is_mended_in_both_branches(drive, way):
    ui = blown_up(drive, "salt", forked("", longer_step(24)))
    session = ui.explorer._session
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


def test_a_long_step_and_a_tick_are_told_apart(drive):
    def both(femtoseconds, term):
        def harm(ui):
            ui.pause()
            longer_step(femtoseconds)(ui)
            settle(ui)
            ui.tick(term, False)
            ui["Play"].click()

        return harm

    assert "shorten the step" in blown_up(drive, "salt", both(24, "attraction")).alert
    alert = blown_up(drive, "salt", both(4, "repulsion")).alert
    assert "put the ticks back" in alert and "shorten" not in alert


def test_the_heat_of_a_blow_up_becomes_no_target_and_a_refusal_still_shows(drive):
    def harm(ui):
        ui.open("Conditions")
        ui["Thermostat"].value = False
        ui.wait_for_motion(frames=12)
        ui.tick("repulsion", False)

    ui = blown_up(drive, "salt", harm)
    type_over(ui, "Temperature", "abc")
    assert "not a number" in ui.alert and "unticked Repulsion" in ui.alert
    ui["Thermostat"].value = True
    settle(ui)
    assert ui.sim.integrator.temperature == pytest.approx(1300, rel=0.2)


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


def test_b_is_kept_with_its_averages(drive):
    ui = drive().show()
    ui.say(type="plot-page", page="thermodynamics")
    forked("attraction")(ui)
    eventually(lambda: ui.explorer._session.branch and samples(ui, "thermodynamics") > 10)
    ui.pause()["Keep B"].click()
    settle(ui)
    assert ui.sim.enabled == ("repulsion",) and samples(ui, "thermodynamics") > 5


def test_a_branch_is_changed_only_under_its_own_lock(drive, monkeypatch):
    """B has a thread that compiles for it, and its engine takes one thread at a time."""
    ui = blown_up(drive, "salt", forked("repulsion"))
    branch, held = ui.explorer._session.branch, []
    load = branch.context.engine.load
    monkeypatch.setattr(
        branch.context.engine, "load", lambda *a: (held.append(branch.lock._is_owned()), load(*a))
    )
    ui["Repulsion in B"].value = True
    eventually(lambda: not ui.alert)
    ui["Reset"].click()
    settle(ui)
    assert len(held) > 2 and all(held)
