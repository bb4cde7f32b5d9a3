"""The velocity autocorrelation function against oscillators, Langevin's solution and Einstein's route."""

import numpy as np
import pytest

import mdwidget as md
from mdwidget import analysis

WAVENUMBER = 1 / (2 * np.pi * 0.0299792458)  # 1/cm in one rad/ps


def oscillators(backend="cpu", dimensions=3, **atoms):
    """At 50 rad/ps unless their masses differ. A fixed atom keeps the centre of mass in the velocities."""
    positions = np.random.default_rng(0).uniform(0, 3, (61, dimensions))
    system = md.System(positions, dimensions=dimensions, fixed=[60], **{"mass": 4.0} | atoms)
    system = md.build.maxwell_boltzmann(system, 300, seed=1)
    sim = md.Simulation(system, md.Tether(k=10_000.0), md.VelocityVerlet(0.001), backend)
    sim.run(16)
    return sim


def sample_unevenly(sim, vacf, count, least, most):
    for steps in np.random.default_rng(0).integers(least, most + 1, count):
        sim.run(steps, progress=False)
        vacf.sample()


@pytest.mark.parametrize("uneven", [False, True], ids=["even", "uneven"])
def test_oscillators_give_a_cosine_and_one_line(backend, uneven):
    sim = oscillators(backend, dimensions=2 if uneven else 3)
    vacf = analysis.VelocityAutocorrelation(sim, max_lag=1.0)
    sample_unevenly(sim, vacf, 900, *((3, 13) if uneven else (8, 8)))
    found = vacf.arrays()
    assert found["vacf"] / found["vacf"][0] == pytest.approx(np.cos(50 * found["lag"]), abs=0.1)
    assert vacf.peak.value == pytest.approx(50 * WAVENUMBER, rel=0.003)
    assert found["density_of_states"].sum() * found["wavenumber"][1] == pytest.approx(1, abs=0.02)


def test_the_spectrum_counts_light_and_heavy_atoms_alike():
    sim = oscillators(mass=[1.0] * 30 + [16.0] * 31, elements=["H"] * 30 + ["O"] * 31)
    both, heavy = (analysis.VelocityAutocorrelation(sim, element, max_lag=1.0) for element in (None, "O"))
    analysis.collect(sim, both, heavy, steps=5000, every=7)
    x, y = (both.arrays()[key] for key in ("wavenumber", "density_of_states"))
    energies = sim.system.mass * (sim.system.velocities**2).sum(axis=1)
    assert y[x > 60 * WAVENUMBER].sum() * x[1] == pytest.approx(
        energies[:30].sum() / energies.sum(), abs=0.02
    )
    assert heavy.peak.value == pytest.approx(25 * WAVENUMBER, rel=0.003)


def test_a_diatomic_vibrates_at_the_frequency_of_its_reduced_mass():
    system = md.System([[0, 0, 0], [0.115, 0, 0]], mass=[12.0, 16.0])
    sim = md.Simulation(
        system, md.HarmonicBond([(0, 1)], k=1.1e6, r0=0.113), md.VelocityVerlet(0.0002), "cpu"
    )
    vacf = analysis.VelocityAutocorrelation(sim)
    analysis.collect(sim, vacf, steps=8000, every=10)
    assert vacf.peak.value == pytest.approx(np.sqrt(1.1e6 * 28 / (12 * 16)) * WAVENUMBER, rel=0.002)
    assert np.isnan(vacf.diffusion.value) and "no box" in vacf.problem


@pytest.mark.parametrize("every", [70, 126, 2100], ids=["past Nyquist", "once a period", "past max_lag"])
def test_sparse_samples_give_no_spectrum(every):
    sim = oscillators()
    vacf = analysis.VelocityAutocorrelation(sim)
    analysis.collect(sim, vacf, steps=40 * every, every=every)
    assert "too sparse" in vacf.problem and "too sparse" in vacf.spectrum().caption
    assert not len(vacf.spectrum().x) and np.isnan([vacf.peak.value, vacf.diffusion.value]).all()


def test_langevin_atoms_forget_their_velocities_exponentially():
    integrator = md.Langevin(0.01, 300.0, friction=5.0)
    system = md.build.maxwell_boltzmann(md.build.lattice("fcc", 5, density=10.0, mass=40.0), 300)
    sim = md.Simulation(system, (), integrator, "cpu", seed=1)
    vacf, sparse = (analysis.VelocityAutocorrelation(sim, max_lag=4.0) for _ in range(2))
    sample_unevenly(sim, vacf, 1500, 1, 7)
    lag, found = (vacf.arrays()[key] for key in ("lag", "vacf"))
    square = integrator.kT / 40 * (1 - 1 / 500)
    assert found / (3 * square) == pytest.approx(np.exp(-5 * lag), abs=0.015)
    assert abs(vacf.diffusion.value - square / 5) < 3 * vacf.diffusion.error < 0.06 * square / 5
    analysis.collect(sim, sparse, steps=1000, every=25)
    assert "too sparse" in sparse.problem


@pytest.mark.slow
def test_green_kubo_and_einstein_agree_on_argon():
    sim = md.presets.load("argon", backend="cpu")
    sim.integrator = md.VelocityRescaling(dt=0.008, temperature=94.4)
    vacf, msd = analysis.VelocityAutocorrelation(sim), analysis.MeanSquareDisplacement(sim)
    analysis.collect(sim, vacf, msd, steps=8000, every=8)
    assert not vacf.problem and vacf.diffusion.value == pytest.approx(msd.diffusion.value, rel=0.05)
