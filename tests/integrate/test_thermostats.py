"""Each thermostat samples the canonical ensemble, and repeats bit for bit."""

import numpy as np
import pytest
from support.ensembles import block_average, nist_liquid, nist_point, series
from support.systems import KB, argon, argon_simulation, state

import mdwidget as md

DT, T = 0.01, 150.0
THERMOSTATS = {
    "langevin": md.Langevin(DT, T, friction=5.0),
    "rescaling": md.VelocityRescaling(DT, T, tau=0.1),
    "nose_hoover": md.NoseHoover(DT, T, tau=0.1),
    "rescaling_every_tenth_step": md.VelocityRescaling(DT / 2, T, tau=0.5),
    "nose_hoover_every_tenth_step": md.NoseHoover(DT / 2, T, tau=0.5),
}


def small_fluid(backend, integrator, **changes):
    """So few atoms that three degrees of freedom too many are an error of 14%."""
    return md.Simulation(argon(8, 0.5, **changes), md.LennardJones(cutoff=0.49), integrator, backend)


@pytest.mark.slow
@pytest.mark.parametrize("name", THERMOSTATS)
def test_the_kinetic_energy_has_the_canonical_mean_and_variance(name, backend):
    sim = small_fluid(backend, THERMOSTATS[name])
    sim.run(1000)
    count, stride = (2000, 100) if "tenth" in name else (3000, 10)
    kinetic = series(sim, sim.kinetic_energy, count, stride) / (KB * T)
    half = (24 if name == "langevin" else 21) / 2
    (mean, variance), errors = block_average(np.column_stack([kinetic, (kinetic - half) ** 2]), 20)
    assert abs(mean - half) < 3.5 * errors[0] < 0.06 * half
    assert abs(variance - half) < 3.5 * errors[1] < 0.25 * half


@pytest.mark.slow
@pytest.mark.parametrize("density", [0.776, 0.86])
def test_nist_isotherm(density, backend):
    point, sim = nist_point(density), nist_liquid(density, backend)
    sim.integrator = md.VelocityRescaling(0.004, point["temperature"] / KB, tau=0.4)
    sim.run(3000)
    samples = series(sim, lambda: (sim.potential_energy() / 500, sim.pressure()), 1600, 50)
    mean, error = block_average(samples, 20)
    assert (error < [0.004, 0.02]).all()
    both = np.hypot(error, [point["energy_error"], point["pressure_error"]])
    assert (np.abs(mean - [point["energy_per_atom"], point["pressure"]]) < 3.5 * both).all()


@pytest.mark.parametrize("barostat", [None, md.Barostat(30.0)], ids=["volume", "pressure"])
@pytest.mark.parametrize("kind", [md.VelocityRescaling, md.NoseHoover])
def test_the_division_of_steps_and_a_reset_change_nothing(kind, barostat, backend, precision):
    whole, pieces = (
        argon_simulation(backend, kind(0.005, 300.0, 0.5), precision=precision, barostat=barostat)
        for _ in "ab"
    )
    whole.run(67)
    for _ in range(67):
        pieces.run(1)
        pieces.pressure(), pieces.ledger()
    assert state(pieces) == state(whole) and np.array_equal(pieces.box, whole.box)
    pieces.reset()
    pieces.run(67)
    assert state(pieces) == state(whole) and np.array_equal(pieces.box, whole.box)


@pytest.mark.parametrize("kind", [md.VelocityRescaling, md.NoseHoover])
def test_an_explosion_rolls_back_the_thermostat_barostat_and_box(kind, backend):
    sim, twin = (
        argon_simulation(backend, kind(0.005, 150.0, 0.5), barostat=md.Barostat(30.0, 0.2)) for _ in "ab"
    )
    for each in (sim, twin):
        each.run(100)
        each.integrator = kind(0.09, 150.0, 0.5)
    with pytest.raises(md.UnstableError, match="time step"):
        sim.run(2000)
    twin.run(sim.step - 100)
    for each in (sim, twin):
        each.integrator = kind(0.005, 150.0, 0.5)
        each.run(50)
    assert state(sim) == state(twin) and np.array_equal(sim.box, twin.box)
    assert sim.ledger() == pytest.approx(twin.ledger(), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("start", [0.0, 1.0, 3000.0])
@pytest.mark.parametrize("kind", [md.VelocityRescaling, md.NoseHoover])
def test_it_arrives_from_far_away(kind, start, backend):
    sim = md.Simulation(argon(temperature=start), (), kind(0.005, T, 0.05), backend)
    sim.run(2000)
    assert series(sim, sim.temperature, 40, 20).mean() == pytest.approx(T, rel=0.05)
    assert abs(sim.ledger()["error"]) < 1e-4 * abs(sim.ledger()["heat"])


def test_an_external_term_frees_the_centre_of_mass(backend):
    sim = md.Simulation(argon(8), md.Tether(), backend=backend)
    assert sim.temperature() == pytest.approx(2 * sim.kinetic_energy() / (24 * KB))
    sim.toggle("tether", False)
    assert sim.temperature() == pytest.approx(2 * sim.kinetic_energy() / (21 * KB))


def test_a_refused_temperature_changes_nothing(backend):
    sim = argon_simulation(backend, md.NoseHoover())
    before = state(sim)
    with pytest.raises(ValueError, match="0 K"):
        sim.set_temperature(0)
    assert state(sim) == before


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("md.VelocityRescaling(0.01, 100, tau=0.001)", "shorter than the time step"),
        ("md.VelocityRescaling(temperature=-1)", "at least 0"),
        ("md.NoseHoover(chain=0)", "at least 1"),
        ("md.NoseHoover(chain=1000)", "at most"),
        ("md.Barostat(float('nan'))", "finite"),
        ("md.Barostat(1.0, tau=0)", "above 0"),
    ],
)
def test_refused(statement, message):
    with pytest.raises(ValueError, match=message):
        eval(statement)


@pytest.mark.parametrize("kind", [md.VelocityRescaling, md.NoseHoover])
def test_a_drift_left_by_a_field_is_not_taken_for_heat(kind, backend):
    sim = argon_simulation(backend, kind(dt=0.004, temperature=120.0, tau=0.5), precision="double")
    sim.velocities += [0.1, 0.0, 0.0]
    sim.run(50)
    assert np.abs(np.mean(sim.velocities, axis=0)).max() < 1e-9
    assert abs(sim.ledger()["error"]) < 0.5  # the drift held 43 kJ/mol
