"""Profiles against the barometric law, Couette flow and slabs of known shape."""

import numpy as np
import pytest

import mdwidget as md
from mdwidget import analysis

BATH = md.Langevin(0.02, 300.0, friction=1.0)


def gas(box=(3.0, 3.0, 3.0), atoms=400, low=0.0, high=3.0, dimensions=3):
    positions = np.random.default_rng(0).uniform(low, high, (atoms, dimensions))
    return md.System(positions, box, mass=40.0, dimensions=dimensions)


def drifting(system, speed=1.0, terms=()):
    velocities = np.tile([0, 0, speed], (system.n_atoms, 1))
    return md.Simulation(system.replace(velocities=velocities), terms, md.VelocityVerlet(0.01), "cpu")


def test_a_gas_under_gravity_follows_the_barometric_law(backend):
    terms = md.SoftWalls(z_min=0.5, z_max=2.5), md.UniformField(gz=-0.06)
    sim = md.Simulation(gas(low=0.5, high=2.5), terms, BATH, backend, seed=1)
    sim.run(3000)
    profile = analysis.DensityProfile(sim, "z", bins=15)
    analysis.collect(sim, profile, steps=20_000, every=100)
    z, density = profile.arrays()["position"], profile.arrays()["density"]
    inside = (z > 0.6) & (z < 2.4)
    assert np.polyfit(z[inside], np.log(density[inside]), 1)[0] == pytest.approx(
        -40 * 0.06 / BATH.kT, rel=0.06
    )
    assert density.mean() == pytest.approx(400 / 27) and "fixed layers" in profile.charts()[0].caption


@pytest.mark.parametrize("box", [(3, 3, 10), [[3, 0, 0], [1, 3, 0], [1, -1, 10]]], ids=["upright", "tilted"])
def test_a_slab_that_drifts_through_the_faces_stays_sharp(box):
    sim = drifting(gas(box))
    centred, fixed = (analysis.DensityProfile(sim, bins=20, centre=centre) for centre in (True, False))
    analysis.collect(sim, centred, fixed, steps=1000, every=25)
    z, density = centred.arrays()["position"], centred.arrays()["density"]
    assert not density[np.abs(z - 5) > 2].any() and density[np.abs(z - 5) < 1].mean() > 0.85 * 400 / 27
    assert fixed.arrays()["density"] == pytest.approx(400 / 90, rel=0.05)
    assert "centred on the slab" in centred.charts()[0].caption


def test_walls_hold_a_slab_only_across_themselves():
    sim = drifting(gas((3, 3, 10)), terms=md.SoftWalls(x_min=0, x_max=3))
    along, across = analysis.DensityProfile(sim, "z"), analysis.DensityProfile(sim, "x")
    analysis.collect(sim, along, across, steps=10)
    assert "centred on the slab" in repr(along) and "fixed layers" in repr(across)


def test_the_planes_of_a_drifting_crystal_stay_sharp():
    crystal = md.build.lattice("fcc", 3, constant=0.5)
    sim = drifting(crystal.replace(positions=crystal.positions + 0.011), 0.37)
    profile = analysis.DensityProfile(sim, bins=30)
    analysis.collect(sim, profile, steps=500, every=10)
    assert np.count_nonzero(profile.arrays()["density"]) == 6


def test_a_uniform_gas_gets_no_hump_from_centring():
    sim = md.Simulation(gas(atoms=100), (), BATH, "cpu", seed=1)
    profile = analysis.DensityProfile(sim, bins=4)
    analysis.collect(sim, profile, steps=100_000, every=250)
    assert profile.samples == 400 and profile.arrays()["density"] == pytest.approx(100 / 27, rel=0.04)


def test_open_space_has_atoms_per_length_and_says_when_they_leave():
    sim = drifting(gas(None))
    follows, fixed = analysis.DensityProfile(sim), analysis.DensityProfile(sim, centre=False, limits=(0, 4))
    analysis.collect(sim, follows, fixed, steps=400, every=50)
    z, density = follows.arrays()["position"], follows.arrays()["density"]
    assert density.sum() * (z[1] - z[0]) == pytest.approx(400) and not follows.problem
    assert "wider limits" in fixed.problem


@pytest.mark.parametrize(("dimensions", "name"), [(3, "xy"), (3, "yz"), (2, "xy")])
def test_a_sheared_box_shows_couette_flow(backend, dimensions, name):
    sim = md.Simulation(gas((3.0,) * dimensions, dimensions=dimensions), (), BATH, backend, seed=1)
    sim.deformation = md.Deformation(**{name: 0.2})
    profile = analysis.VelocityProfile(sim, bins=10, centre=False)
    analysis.collect(sim, profile, steps=12_800, every=50)
    assert abs(profile.shear_rate.value - 0.2) < 3 * profile.shear_rate.error < 0.01
    assert profile.arrays()["velocity"] == pytest.approx(0.2 * profile.arrays()["position"], abs=0.025)
    with pytest.raises(ValueError, match="choose another axis"):
        analysis.DensityProfile(sim, name[0])


def test_the_flow_is_that_of_the_moving_atoms_within_the_fit():
    system = gas()
    z = system.positions[:, 2]
    velocities = np.outer(np.where(z < 1.5, 0.3 * z, 0.0), [0, 1, 0])
    sim = md.Simulation(system.replace(velocities=velocities, fixed=range(50)), (), backend="cpu")
    profile = analysis.VelocityProfile(sim, "z", "y", fit=(0, 1.5))
    profile.sample()
    assert profile.shear_rate.value == pytest.approx(0.3, rel=1e-5)


def test_a_field_that_grows_from_nothing_holds_the_layers_still():
    @md.external
    def ramp(x, y, z, t):
        return 3 * md.math.minimum(t, 1.0) * md.math.sin(2 * np.pi * z / 3)

    sim = md.Simulation(gas(), ramp(), BATH, "cpu", seed=1)
    profile = analysis.DensityProfile(sim, bins=6)
    sim.run(1500)
    analysis.collect(sim, profile, steps=4000, every=50)
    density = profile.arrays()["density"]
    assert np.argmax(density) == 4 and np.argmin(density) == 1
