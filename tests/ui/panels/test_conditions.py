"""The Conditions drawer."""

import threading

import numpy as np
import pytest

import mdwidget as md


@pytest.fixture
def conditions(drive):
    def open_drawer(source="argon"):
        driver = drive(source)
        driver.open("Conditions")
        return driver

    return open_drawer


def do(driver, label, value=None):
    """Click or set a control, and wait until the drawer has followed."""
    driver[label].click() if value is None else driver[label].set_state({"value": value})
    driver.settle()


@pytest.mark.parametrize("thermostat", [True, False], ids=["thermostat", "isolated"])
@pytest.mark.slow
def test_heat_and_quench_move_the_atoms_the_thermostat_and_the_slider(conditions, thermostat):
    driver = conditions()
    do(driver, "Thermostat", thermostat)
    expected = 94.4 if thermostat else driver.sim.temperature()
    for label, factor in (("Heat", 1.5), ("Quench", 0.1)):
        do(driver, label)
        expected *= factor
        assert driver.sim.temperature() == pytest.approx(expected, rel=1e-4)
        assert driver.sim.integrator.temperature == (pytest.approx(expected) if thermostat else None)
        assert driver["Temperature"].value == pytest.approx(expected, abs=0.6)


def test_heat_starts_atoms_that_rest_and_has_a_limit(conditions):
    driver = conditions("dimer")
    do(driver, "Heat")
    assert driver.sim.temperature() > 0
    for _ in range(14):
        do(driver, "Heat")
    assert driver.sim.temperature() == pytest.approx(2000) and "no further" in driver.text("mdw-note")


@pytest.mark.slow
def test_reversed_atoms_retrace_their_paths_unless_a_thermostat_is_on(conditions):
    driver = conditions()
    sim = driver.sim
    for thermostat in (True, False):
        do(driver, "Thermostat", thermostat)
        start = np.array(sim.positions)
        sim.run(100)
        do(driver, "Reverse time")
        sim.run(100)
        assert (np.abs(sim.positions - start).max() > 1e-3) == thermostat
        assert ("thermostat keeps" in driver.text("mdw-refusal")) == thermostat


def test_the_thermostat_returns_as_it_was_at_the_present_temperature_and_time_step(conditions):
    driver = conditions()
    sim = driver.sim
    sim.integrator = md.VelocityRescaling(0.008, 94.4, tau=0.7)
    do(driver, "Thermostat", False)
    assert sim.integrator == md.VelocityVerlet(0.008)
    do(driver, "Time step", 4.0)
    sim.set_temperature(150)
    do(driver, "Thermostat", True)
    assert sim.integrator == md.VelocityRescaling(0.004, 150, tau=0.7)


def test_controls_follow_another_cell_and_refuse_with_a_reason(conditions):
    driver = conditions("dimer")
    assert not driver["Thermostat"].value and "g/cm" not in driver.markup
    driver.sim.integrator = md.NoseHoover(0.002, 50, tau=0.01)
    do(driver, "Quench")
    assert driver["Thermostat"].value and driver["Time step"].value == 2
    do(driver, "Time step", 20.0)
    assert "shorter than the time step" in driver.text("mdw-refusal")
    assert driver["Time step"].value == 2 and driver.sim.integrator.dt == 0.002 and driver.alert == ""


def test_density_sets_the_box_within_the_cutoffs_bound(conditions, small_argon):
    driver = conditions(small_argon)
    sim, slider = driver.sim, driver["Density"]
    assert slider.value == 1.37 and "g/cm³" in driver.markup
    do(driver, "Density", 0.7)
    assert np.linalg.det(sim.box) == pytest.approx(500 * 39.95 * 1.66054e-3 / 0.7, rel=1e-5)
    assert sim.ledger()["box"] > 0 and sim.ledger()["edits"] == 0
    sim.update("attraction", cutoff=1.4)
    do(driver, "Density", 0.8)
    do(driver, "Density", slider.max)
    assert sim.box[0, 0] == pytest.approx(2.8, abs=0.01) and driver.text("mdw-refusal") == ""
    sim.run(200)


@pytest.mark.slow
def test_density_in_a_plane_counts_atoms_per_area(conditions):
    driver = conditions("crystal-2d")
    do(driver, "Density", 5.0)
    assert driver.sim.system.n_atoms / np.linalg.det(driver.sim.box) == pytest.approx(5.0)
    assert "atoms/nm²" in driver.markup


@pytest.mark.slow
def test_conditions_offer_each_thermostat_and_a_pressure_in_bar(drive):
    ui = drive()
    ui.open("Conditions")
    (kinds,) = (box for box in ui.all(object) if "mdw-thermostats" in box._dom_classes)
    for name, kind in (("Nosé–Hoover", md.NoseHoover), ("Velocity rescaling", md.VelocityRescaling)):
        kinds.value = name
        ui.settle()
        assert type(ui.sim.integrator) is kind and ui.sim.integrator.temperature == 94.4
    ui.sim.integrator = md.Langevin(0.008, 90.0)
    ui["Barostat"].value = True
    ui.settle()
    assert kinds.value == "Langevin" and ui.sim.barostat.pressure == md.units.bar and ui["Density"].disabled
    assert ui.type_over("Pressure", "5000 bar") == "5000" and ui.sim.barostat.pressure == 5000 * md.units.bar
    before = ui["Density"].value
    ui.sim.run(1000)
    ui.settle()
    assert ui["Density"].value > 1.1 * before


@pytest.mark.slow
def test_a_barostat_that_is_refused_says_why(drive):
    sim = md.Simulation(md.build.lattice("sc", 3, constant=1.0, fixed=[0]), backend="cpu")
    ui = drive(sim)
    ui.open("Conditions")
    ui["Barostat"].value = True
    ui.settle()
    assert "fixed atoms" in ui.text("mdw-refusal") and not ui["Barostat"].value


def test_messages_go_with_their_cause(drive):
    ui = drive()
    ui.open("Export")
    ui["Copy as Python"].click()
    ui.feature("export")._copied(None, {"copied": True}, [])
    ui.open("Conditions")
    assert "Copied" in ui.markup
    ui["Heat"].click()
    ui.settle()
    assert "Heated to" in ui.markup and "Copied" not in ui.markup
    ui["Reset"].click()
    ui.settle()
    assert "Heated to" not in ui.markup


def test_of_choices_made_during_a_compilation_only_the_last_is_compiled(drive, monkeypatch):
    driver, release, prepared = drive("argon").show(), threading.Event(), set()
    driver.open("Conditions")
    driver.choose(thermostat=True)
    monkeypatch.setattr(driver.sim.stepper, "prepare_step", lambda kind=None: prepared.add(type(kind)))
    driver.session.compile(release.wait)
    menu = driver.menu("thermostats")
    for name in ("Brownian", "Velocity rescaling", "Nosé–Hoover"):
        menu.value = name
    release.set()
    driver.settle()
    assert prepared - {type(None)} == {md.NoseHoover} and isinstance(driver.sim.integrator, md.NoseHoover)
