"""The Green-Kubo viscosity against a Langevin gas, whose stress decays exponentially."""

import numpy as np
import pytest

import mdwidget as md
from mdwidget import analysis
from mdwidget.analysis.correlation import Curve, plateau_of

BATH = md.Langevin(0.02, 300.0, friction=2.5)


def gas(dimensions=3, backend="cpu", terms=(), **options):
    positions = np.random.default_rng(0).uniform(0, 3, (30, dimensions))
    box = [[3, 0, 0], [1, 3, 0], [0, 0, 3 if dimensions == 3 else 1]]
    system = md.System(positions, box, mass=40.0, dimensions=dimensions, **options)
    return md.Simulation(md.build.maxwell_boltzmann(system, 300), terms, BATH, backend, seed=1)


@pytest.mark.slow
@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_langevin_gas_has_its_pressure_over_twice_the_friction(backend, dimensions):
    sim = gas(dimensions, backend)
    stress, pressure = analysis.GreenKuboViscosity(sim, max_lag=4.0), 30 * BATH.kT / 3**dimensions
    for steps in np.random.default_rng(0).integers(2, 6, 6000):
        sim.run(steps, progress=False)
        stress.sample()
    lag, modulus = (stress.arrays()[key] for key in ("lag", "correlation"))
    assert modulus / pressure == pytest.approx(np.exp(-5 * lag), abs=0.08)
    assert stress.viscosity.error < 0.12 * pressure / 5
    for found in (stress.viscosity, *stress.components.values()):
        assert abs(found.value - pressure / 5) < 3 * found.error


def test_sparse_samples_give_no_viscosity():
    sim = gas()
    stress = analysis.GreenKuboViscosity(sim)
    analysis.collect(sim, stress, steps=4000, every=20)
    assert "20 steps apart are too sparse" in stress.problem and np.isnan(stress.viscosity.value)


def test_a_strained_solid_has_no_plateau():
    crystal = md.build.lattice("fcc", 4, density=1.1, mass=1.0, sigma=1.0, epsilon=1.0)
    sim = md.Simulation(
        crystal, md.LennardJones(cutoff=2.5), md.Langevin(0.005, 0.2 / md.units.kB), "cpu", seed=1
    )
    sim.box = sim.box * [1.03, 1, 1]
    stress = analysis.GreenKuboViscosity(sim)
    analysis.collect(sim, stress, steps=2000, every=4)
    assert "no plateau" in stress.problem and np.isnan(stress.viscosity.value)


def test_a_maximum_of_the_integral_is_no_plateau():
    t = np.linspace(0, 40, 801)
    correlation = Curve(t, np.exp(-t / 0.3) - 0.05 * np.exp(-t / 3), np.zeros((8, len(t))))
    assert correlation.integral().mean(*plateau_of(correlation)).value == pytest.approx(0.15, rel=0.02)


@pytest.mark.parametrize(
    ("options", "settings", "cause"),
    [
        ({"fixed": [0]}, {}, "fixed atoms"),
        ({"terms": md.Tether()}, {}, "tether"),
        ({}, {"integrator": md.Brownian()}, "with inertia"),
        ({}, {"barostat": md.Barostat(1.0, coupling="anisotropic")}, "shape of the box"),
        ({}, {"deformation": md.Deformation(xy=0.1)}, "deformation = None"),
    ],
    ids=["fixed", "tether", "Brownian", "barostat", "shear"],
)
def test_a_stress_that_gives_no_viscosity_is_refused(options, settings, cause):
    sim = gas(**options)
    for name, value in settings.items():
        setattr(sim, name, value)
    with pytest.raises(ValueError, match=cause):
        analysis.GreenKuboViscosity(sim)
