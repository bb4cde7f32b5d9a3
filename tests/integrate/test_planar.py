"""Two dimensions."""

import numpy as np
import pytest
from support.ensembles import series
from support.systems import KB, state, total_energy

import mdwidget as md

SITES = np.indices((8, 8)).reshape(2, -1).T * 0.4
SIDE, CUTOFF = 3.2, 0.85


def planar(backend, integrator, terms=None, **options):
    positions = SITES + np.random.default_rng(0).normal(0, 0.01, SITES.shape)
    system = md.System(positions, (SIDE, SIDE), dimensions=2)
    terms = md.LennardJones(cutoff=CUTOFF) if terms is None else terms
    sim = md.Simulation(system, terms, integrator, backend, **options)
    sim.set_temperature(150.0)
    return sim


def test_energy_and_pressure_are_those_of_a_direct_sum(backend):
    sim = planar(backend, md.VelocityVerlet(0.005), precision="double")
    start = total_energy(sim)
    sim.run(500)
    assert total_energy(sim) == pytest.approx(start, abs=2e-3 * sim.kinetic_energy())
    first, second = np.triu_indices(64, 1)
    separations = np.array(sim.positions)[first] - np.array(sim.positions)[second]
    r = np.linalg.norm(separations - SIDE * np.rint(separations / SIDE), axis=1)
    x, edge = (0.34 / r[r < CUTOFF]) ** 6, (0.34 / CUTOFF) ** 6
    assert sim.potential_energy() == pytest.approx(4 * 0.996 * np.sum(x**2 - x - edge**2 + edge))
    virial = 24 * 0.996 * np.sum(2 * x**2 - x)
    assert sim.pressure() == pytest.approx((sim.kinetic_energy() + virial / 2) / SIDE**2)
    assert sim.temperature() == pytest.approx(2 * sim.kinetic_energy() / (126 * KB))


@pytest.mark.slow
@pytest.mark.parametrize("kind", [md.Langevin, md.VelocityRescaling, md.NoseHoover])
def test_thermostats_and_the_barostat_keep_to_the_plane(kind, backend):
    sim = planar(backend, kind(0.005, 150.0), barostat=md.Barostat(15.0))
    sim.run(10_000)
    kinetic, pressure = series(sim, lambda: (sim.kinetic_energy(), sim.pressure()), 1200, 50).mean(axis=0)
    assert kinetic == pytest.approx(63.5 * KB * 150, rel=0.06) and pressure == pytest.approx(15, rel=0.1)
    sim.minimize(tolerance=1.0)
    assert not np.array(sim.positions)[:, 2].any() and not np.array(sim.velocities)[:, 2].any()
    assert sim.box[2, 2] == 1


def test_two_columns_and_two_lengths_will_do_but_leaving_the_plane_will_not(backend):
    sim = planar(backend, md.VelocityVerlet())
    sim.positions, sim.box = SITES, (6.4, 3.2)
    assert np.array_equal(sim.positions, np.pad(SITES * (2, 1), ((0, 0), (0, 1))))
    before = state(sim)
    with pytest.raises(ValueError, match=r"z of atom 3 is 0\.1"):
        sim.positions[3, 2] = 0.1
    assert state(sim) == before
