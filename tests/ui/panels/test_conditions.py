"""The Conditions drawer."""

import numpy as np
import pytest
from ui.driver import eventually

import mdwidget as md
from mdwidget.model.box import minimum_image
from mdwidget.ui.physics import density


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
    for _ in range(2):
        done = []
        driver.explorer._session.submit(lambda done=done: done.append(True))
        eventually(lambda done=done: done)
        driver.explorer._session._follow()


@pytest.mark.parametrize("thermostat", [True, False], ids=["thermostat", "isolated"])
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


def test_density_in_a_plane_counts_atoms_per_area(conditions):
    driver = conditions("crystal-2d")
    do(driver, "Density", 5.0)
    assert driver.sim.system.n_atoms / np.linalg.det(driver.sim.box) == pytest.approx(5.0)
    assert "atoms/nm²" in driver.markup


@pytest.mark.parametrize("factor", [0.3, 1.25])
def test_molecules_keep_their_shape_even_across_the_boxs_faces(backend, factor):
    system, terms = md.build.water(343)
    system = system.replace(positions=(system.positions + 0.15) % np.diag(system.box))
    sim = md.Simulation(system, terms, md.Langevin(0.0005, 300, 10), backend)
    i, j = terms[0].indices.T
    assert np.linalg.norm(system.positions[i] - system.positions[j], axis=1).max() > 1

    def lengths():
        return np.linalg.norm(minimum_image(sim.positions[i] - sim.positions[j], sim.box), axis=1)

    before, wanted = lengths(), factor * density.density(sim)
    density.set_density(sim, wanted)
    assert density.density(sim) == pytest.approx(wanted)
    assert lengths() == pytest.approx(before, rel=1e-4 if factor < 1 else 0.05)
    sim.run(100)


def test_a_ring_through_the_box_stretches_with_it():
    system = md.System([(x, 0, 0) for x in (0.0, 0.5, 1.0, 1.5)], (2.0, 2.0, 2.0))
    sim = md.Simulation(
        system, md.HarmonicBond([(0, 1), (1, 2), (2, 3), (3, 0)], r0=0.5, k=1.0), backend="cpu"
    )
    density.set_density(sim, density.density(sim) / 1.1**3)
    assert np.asarray(sim.positions) == pytest.approx(1.1 * system.positions)
