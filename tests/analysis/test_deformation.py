"""Analyses of a box that stretches, shears and flips."""

import numpy as np
import pytest

import mdwidget as md
from mdwidget import analysis
from mdwidget.plotting import replay


def ideal_gas(deformation, integrator=None, atoms=400):
    """Its atoms lie in many images of the box, as after a long run."""
    positions = np.random.default_rng(0).uniform(-6, 9, (atoms, 3))
    system = md.System(positions, box=(3.0, 3.0, 3.0), mass=40.0)
    sim = md.Simulation(system, (), integrator or md.VelocityVerlet(0.01), "cpu", seed=1)
    sim.deformation = deformation
    return sim


@pytest.mark.parametrize(
    "rates",
    [{"xy": 0.4}, {"xy": -0.3, "yz": 0.4, "xz": 0.1}, {"xx": 0.1, "zz": -0.02, "xy": 0.3}],
    ids=["shear", "three shears", "shear and stretch"],
)
def test_atoms_that_only_follow_the_flow_have_no_displacement(rates):
    sim = ideal_gas(md.Deformation(**rates))
    msd = analysis.MeanSquareDisplacement(sim)
    analysis.collect(sim, msd, steps=1200, every=150)
    assert abs(sim.box[1, 0]) < 0.6 * sim.box[0, 0]  # so it has flipped
    assert len(squares := msd.arrays()["msd"]) > 0 and squares.max() < 1e-6


def test_a_sheared_ideal_gas_diffuses_as_at_rest_and_has_no_structure():
    integrator = md.Langevin(dt=0.01, temperature=300.0, friction=10.0)
    sim = ideal_gas(md.Deformation(xy=0.4), integrator)
    msd, rdf = analysis.MeanSquareDisplacement(sim, fit=(2, 8)), analysis.RadialDistribution(sim, r_max=1.5)
    analysis.collect(sim, msd, rdf, steps=8000, every=50)
    assert msd.diffusion.value == pytest.approx(integrator.kT / 40 / 10, rel=0.05)
    r, g = (rdf.arrays()[key] for key in ("r", "g"))
    assert np.isnan(g[r > 1.4]).all()  # a tilted box is narrower
    assert np.abs(g[(r > 0.6) & (r < 1.3)] - 1).max() < 0.04


def test_samples_too_far_apart_in_shear_give_no_diffusion_coefficient():
    sim = ideal_gas(md.Deformation(xy=2.0), atoms=10)
    msd = analysis.MeanSquareDisplacement(sim)
    analysis.collect(sim, msd, steps=1000, every=100)
    assert np.isnan(msd.diffusion.value) and "shears by more than 1" in msd.charts()[0].caption


def test_the_means_are_those_of_the_pressure_tensor():
    sim = md.presets.load("argon", backend="cpu")
    sim.deformation = md.Deformation(xz=0.2)
    tensor, seen = analysis.PressureTensor(sim), []
    for _ in range(10):
        sim.run(10)
        tensor.sample()
        seen.append(sim.pressure_tensor())
    for name, mean in tensor.components.items():
        values = np.array(seen)[:, "xyz".index(name[0]), "xyz".index(name[1])]
        assert mean == pytest.approx(analysis.block_average(values), rel=1e-4)
        np.testing.assert_allclose(tensor.arrays()[name], values, rtol=1e-4, atol=1e-4)


def test_the_viscosity_is_the_shear_stress_over_the_rate_whichever_way_it_goes():
    """A sheared ideal gas with friction has the viscosity n kT / (2 friction)."""
    integrator = md.Langevin(dt=0.01, temperature=300.0, friction=2.0)
    sim = ideal_gas(None, integrator)
    stress = analysis.StressStrain(sim)
    for rate in (1.0, -1.0):
        sim.deformation = md.Deformation(xy=rate)
        analysis.collect(sim, stress, steps=6000, every=20)
        assert stress.viscosity.value == pytest.approx(400 / 27 * integrator.kT / 4, rel=0.08)
        np.testing.assert_allclose(stress.arrays()["strain"], 0.2 * np.arange(1, 301), rtol=1e-5)
    assert "mPa s" in stress.charts()[0].caption


def test_the_strain_goes_on_through_a_change_of_rate_and_the_curve_outlasts_the_deformation():
    sim = ideal_gas(md.Deformation(yy=-0.1))
    sim.set_temperature(100)
    stress = analysis.StressStrain(sim)
    analysis.collect(sim, stress, steps=100)
    sim.deformation = md.Deformation(yy=-0.2)
    analysis.collect(sim, stress, steps=100)
    pressure, sim.deformation = sim.pressure_tensor()[1, 1], None
    analysis.collect(sim, stress, steps=20)
    curve = stress.arrays()
    assert len(curve["strain"]) == 20 and curve["strain"][-1] == pytest.approx(1 - 0.9 * 0.8)
    assert curve["stress"][-1] == pressure and np.isnan(stress.viscosity.value)
    assert stress.charts()[0].y_label == "Compressive stress along y (bar)"


@pytest.mark.parametrize("kind", [analysis.PressureTensor, analysis.StressStrain])
def test_open_space_is_refused(kind):
    with pytest.raises(ValueError, match="open space has no volume"):
        kind(md.presets.load("dimer", backend="cpu"))


def test_a_replay_does_not_distort_the_atoms_of_a_box_that_changes_shape():
    positions, cube = np.array([[1.0, 1, 1], [1.5, 2, 1]]), 3 * np.eye(3)
    frames, outline = replay._drawn([(positions, cube), (positions, cube + np.diag([1.0, 0], -1))], 3)
    assert outline is None and np.allclose(frames, 10 * positions)
