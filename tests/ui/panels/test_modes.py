"""The Modes panel, through its controls, its messages and the state that a view would draw."""

import threading

import numpy as np
import pytest
from ui.driver import eventually, widget_threads

import mdwidget as md
from mdwidget.ui.physics import vibrations


def water_wavenumbers(mass, k_angle):
    """Bend and stretches of flexible TIP3P, by Wilson's FG method."""
    r, theta, k_bond, oxygen, hydrogen = 0.09572, 1.82421813418, 462750.4, 1 / mass[0], 1 / mass[1]
    coupling = -np.sqrt(2) * oxygen * np.sin(theta) / r
    g = [
        [hydrogen + oxygen * (1 + np.cos(theta)), coupling],
        [coupling, 2 * (hydrogen + oxygen * (1 - np.cos(theta))) / r**2],
    ]
    squares = [*np.linalg.eigvals(g @ np.diag([k_bond, k_angle])), k_bond * g[1][1] * r**2 / 2]
    return np.sqrt(np.sort(squares)) / (2 * np.pi * 0.0299792458)


@pytest.fixture
def water(drive, backend):
    integrator = md.Langevin(dt=0.0005, temperature=300)
    return drive(md.Simulation(*md.build.water(1, periodic=False), integrator, backend)).show()


def outcome(driver, action):
    """What the panel shows once the work that `action` starts is done."""
    old = driver.stage.spectrum
    action()
    return eventually(lambda: (new := driver.stage.spectrum) is not old and new.get("busy") is False and new)


def open_modes(driver):
    return outcome(driver, driver["Modes"].click)


def tick(driver, name, on):
    return outcome(driver, lambda: setattr(driver.checkbox(name), "value", on))


def crystal(backend, *terms):
    system = md.build.lattice("fcc", 4, constant=0.53)
    return md.Simulation(system, terms or md.LennardJones(cutoff=0.85), backend=backend)


@pytest.mark.slow
def test_the_bend_of_water_goes_and_comes_with_its_angle_term(water):
    expected = water_wavenumbers(water.sim.system.mass, 836.8)
    whole = open_modes(water)
    assert whole["wavenumbers"] == pytest.approx([0] * 6 + [*expected], rel=1e-6)
    assert (whole["summary"], whole["caution"]) == ("3 vibrations and 6 zero modes.", "")
    assert eventually(lambda: water.stage.mode)["index"] == 6

    floppy = tick(water, "harmonic_angle", False)
    assert floppy["summary"] == "2 vibrations and 7 zero modes."
    assert min(floppy["wavenumbers"][7:]) > 3500
    assert floppy["before"] == whole["wavenumbers"]
    assert tick(water, "harmonic_angle", True)["wavenumbers"] == pytest.approx(whole["wavenumbers"])


@pytest.mark.slow
def test_a_chosen_mode_is_sent_in_the_frame_of_the_drawn_atoms(water):
    spectrum = open_modes(water)
    positions = np.frombuffer(spectrum["positions"], "<f4").reshape(3, 3)
    bonds = positions[1:] - positions[0]
    for index, sign in [(7, 1), (8, -1)]:  # the symmetric and the antisymmetric stretch
        water.say(type="mode", serial=spectrum["serial"], index=index)
        vector = np.frombuffer(water.stage.mode["vector"], "<f4").reshape(3, 3)
        first, second = ((vector[1:] - vector[0]) * bonds).sum(axis=1) / 0.09572
        assert abs(first) > 0.7
        assert second == pytest.approx(sign * first, rel=1e-4)
    for serial, index in [(0, 6), (1, 9), (1, -1), (1, "6")]:  # late, or out of range
        water.say(type="mode", serial=serial, index=index)
        assert water.stage.mode["index"] == 8


@pytest.mark.slow
def test_the_run_and_its_ticks_are_as_they_were_after_closing(water):
    water.wait_for_motion()
    sim = water.pause().sim
    before = sim.step, sim.revision, sim.enabled, np.array(sim.positions).tolist()
    open_modes(water)
    tick(water, "harmonic_angle", False)
    water["Modes"].click()
    eventually(lambda: water.checkbox("harmonic_angle").value)
    water.wait_for_rest()
    assert (water.stage.spectrum, water.stage.mode) == ({}, {})
    assert (sim.step, sim.revision, sim.enabled, np.array(sim.positions).tolist()) == before


@pytest.mark.slow
@pytest.mark.parametrize("button", ["Play", "Modes", "Reset"])
def test_a_playing_run_rests_under_the_panel_and_goes_on_after_it(water, button):
    open_modes(water)
    water.wait_for_rest()
    water[button].click()
    water.wait_for_motion()
    assert water.stage.spectrum == {}
    assert not water["Temperature"].disabled


@pytest.fixture
def held(monkeypatch):
    """Holds the eigensolver at its start, until released."""
    entered, release, solve = threading.Event(), threading.Event(), md.Simulation.normal_modes

    def slow(self, count=None):
        entered.set()
        release.wait()
        return solve(self, count=count)

    monkeypatch.setattr(md.Simulation, "normal_modes", slow)
    yield entered, release
    release.set()


@pytest.mark.slow
def test_the_latest_tick_wins(water, held):
    entered, release = held
    water["Modes"].click()
    eventually(entered.is_set)
    water.checkbox("harmonic_angle").value = False
    eventually(lambda: water.stage.spectrum["summary"] == "Minimising…")
    spectrum = outcome(water, release.set)
    assert (spectrum["summary"], spectrum["serial"]) == ("2 vibrations and 7 zero modes.", 1)


@pytest.mark.slow
def test_a_result_that_comes_after_closing_is_dropped(water, held):
    entered, release = held
    water["Modes"].click()
    eventually(entered.is_set)
    water["Play"].click()
    water.wait_for_motion()
    release.set()
    eventually(lambda: "mdwidget-modes" not in [thread.name for thread in widget_threads()])
    assert water.stage.spectrum == {}


@pytest.mark.slow
def test_a_parameter_changed_from_a_cell_shows(water):
    open_modes(water)
    softer = outcome(water, lambda: water.sim.update("harmonic_angle", k=400.0))
    assert softer["wavenumbers"][6:] == pytest.approx(water_wavenumbers(water.sim.system.mass, 400), rel=1e-6)


@pytest.mark.slow
def test_a_collapse_is_said_to_have_no_minimum(drive):
    salt = drive("salt")
    salt["Modes"].click()
    spectrum = tick(salt, "repulsion", False)
    assert "There is no minimum" in spectrum["caution"]
    assert "wavenumbers" not in spectrum


def test_no_terms(drive, backend):
    sim = crystal(backend)
    sim.select([])
    assert "No term is ticked" in open_modes(drive(sim))["caution"]


@pytest.mark.slow
def test_an_unfinished_minimisation_is_said_in_the_panel_alone(drive, backend, monkeypatch, recwarn):
    monkeypatch.setattr(vibrations, "_ROUND", 1)
    sim = crystal(backend)
    sim.positions = np.random.default_rng(0).normal(sim.positions, 0.01)
    assert "Not at a minimum: a force of" in open_modes(drive(sim))["caution"]
    assert not [warning for warning in recwarn if "minim" in str(warning.message)]


@pytest.mark.slow
def test_a_large_system_shows_its_lowest_modes(drive, backend):
    system = md.build.lattice("fcc", 6, constant=0.53)
    spectrum = open_modes(drive(md.Simulation(system, md.LennardJones(cutoff=0.6), backend=backend)))
    assert (
        spectrum["summary"] == "Only the lowest 16 of 2,592 modes are shown: 13 vibrations and 3 zero modes."
    )


def test_too_large_a_system_is_refused_with_a_remedy(drive, backend, monkeypatch):
    monkeypatch.setattr(vibrations, "MOST_ATOMS", 100)
    assert "sim.normal_modes(count=10)" in open_modes(drive(crystal(backend)))["caution"]


@pytest.mark.slow
def test_a_cpu_refuses_a_large_system_with_ewald(drive, monkeypatch):
    monkeypatch.setattr(vibrations, "MOST_WITH_A_MESH", 100)
    sim = md.Simulation(*md.build.water(64), md.VelocityVerlet(dt=0.0005), "cpu")
    assert "Ewald couples every pair" in open_modes(drive(sim))["caution"]


@pytest.mark.slow
def test_translations_and_rotations_are_zero_modes_among_the_lowest_few(backend, monkeypatch):
    monkeypatch.setattr(vibrations, "MOST_FOR_ALL_MODES", 10)
    sim = md.elastic_model(pytest.importorskip("ase.build").molecule("C60"), backend=backend, seed=1)
    sim.run(50)
    found = vibrations.find(sim, sim.enabled, lambda text: None)
    assert found.summary.endswith("10 vibrations and 6 zero modes.") and not found.caution


@pytest.mark.slow
def test_they_are_so_short_of_the_minimum_too(backend, monkeypatch):
    monkeypatch.setattr(vibrations, "_ROUND", 6)
    monkeypatch.setattr(vibrations, "_MOST_ROUNDS", 1)
    sim = md.elastic_model(pytest.importorskip("ase.build").molecule("C6H6"), backend=backend, seed=1)
    sim.run(50)
    found = vibrations.find(sim, sim.enabled, lambda text: None)
    assert found.summary == "30 vibrations and 6 zero modes." and "Not at a minimum" in found.caution


@pytest.mark.slow
def test_the_spectrum_exports(water):
    with pytest.raises(ValueError, match="press Modes"):
        water.explorer.data("modes")
    water.open("Export")
    shown = open_modes(water)["wavenumbers"]
    eventually(lambda: water["Panel"].value == "modes")
    assert water.explorer.data("modes")["wavenumber"].tolist() == shown
    (line,) = water.explorer.figure("modes").axes[0].lines
    x, y = line.get_data()
    assert dict(zip(x[y > 0], y[y > 0], strict=True)) == {0: 6, **dict.fromkeys(shown[6:], 1)}


@pytest.mark.slow
def test_the_box_relaxes_to_zero_stress_or_to_the_barostats_pressure(drive, backend):
    system = md.build.lattice("fcc", 3, constant=0.55)
    driver = drive(md.Simulation(system, md.LennardJones(cutoff=0.7), backend=backend)).show()
    assert open_modes(driver)["relaxBox"] is False
    relaxed = outcome(driver, lambda: driver.say(type="relax-box", on=True))
    squeezed = outcome(driver, lambda: setattr(driver.sim, "barostat", md.Barostat(500 * md.units.bar)))
    for shown, aim, pressure in ((relaxed, "zero stress", 0), (squeezed, "500 bar", 500 * md.units.bar)):
        assert f"At {aim} the box is" in shown["summary"] and not shown["caution"]
        positions = np.frombuffer(shown["positions"], "<f4").reshape(-1, 3)
        end = system.replace(positions=positions, box=shown["cell"]["box"])
        assert md.Simulation(end, driver.sim.interactions).pressure() == pytest.approx(pressure, abs=0.01)
    assert driver.sim.box[0, 0] == pytest.approx(1.65, rel=0.02)
    refused = outcome(driver, lambda: setattr(driver.sim, "barostat", md.Barostat(1e6 * md.units.bar)))
    assert "The box cannot be relaxed" in refused["caution"] and refused["relaxBox"]


@pytest.mark.slow
def test_a_rigid_dipole_swings_in_a_field(drive, backend):
    system = md.System([(0, 0, 0), (0.2, 0, 0.1)], mass=10, charge=[-1, 1], constraints=[(0, 1, 0.2)])
    found = open_modes(drive(md.Simulation(system, md.UniformField(Ez=100), backend=backend)).show())
    swing = np.sqrt(0.2 * 100 / (5 * 0.2**2)) / (2 * np.pi * 0.0299792458)  # from p E over the inertia
    assert found["wavenumbers"] == pytest.approx([0, 0, 0, swing, swing], rel=1e-6)
    assert (found["summary"], found["caution"]) == ("2 vibrations and 3 zero modes.", "")
