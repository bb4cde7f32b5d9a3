"""Normal modes against frequencies that are known in closed form."""

import numpy as np
import pytest
from support.catalogue import CATALOGUE, example
from support.molecules import helices
from support.systems import argon_simulation

import mdwidget as md

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
REDUCED = {"mass": 1.0, "sigma": 1.0, "epsilon": 1.0}
WELL = 2 ** (1 / 6)


def reduced(positions, backend, precision="double", **options):
    system = md.System(positions, **REDUCED, **options)
    return md.Simulation(system, md.LennardJones(), backend=backend, precision=precision)


def test_the_lennard_jones_dimer(backend, precision):
    modes = reduced([[0, 0, 0], [WELL, 0, 0]], backend, precision).normal_modes()
    assert round(modes.frequencies[-1], 4) == 10.6908
    assert modes.wavenumbers[-1] == pytest.approx(10.6908e12 / (2 * np.pi * 2.99792458e10), rel=1e-5)
    assert np.abs(modes.frequencies[:5]).max() < 0.02
    np.testing.assert_allclose(np.abs(modes.vectors[-1]), [[0.5**0.5, 0, 0]] * 2, atol=1e-6)


def test_a_free_cluster_has_six_zero_modes(backend):
    sites = np.indices((2, 3, 2)).reshape(3, -1).T * 1.1 + np.random.default_rng(0).normal(0, 0.08, (12, 3))
    sim = reduced(sites, backend)
    sim.minimize(tolerance=1e-8)
    frequencies = sim.normal_modes().frequencies
    assert np.abs(frequencies[:6]).max() < 1e-3 and frequencies[6] > 1
    assert (np.diff(frequencies) >= 0).all()


@pytest.mark.parametrize("name", [name for name in CATALOGUE if name != "Ewald"])
def test_no_internal_term_resists_a_rigid_motion(name):
    """Away from a minimum a rotation only rotates the forces, so that is what the Hessian must give."""
    sim = md.Simulation(helices(box=None), example(name), backend="cpu", precision="double")
    if sim.context.forcefield.is_external:
        assert np.abs(sim.hessian()[:3, 3:]).max() == 0
        return
    hessian, forces = sim.hessian(), sim.forces()
    for axis in np.eye(3):
        slide, spin = np.tile(axis, len(forces)), np.cross(axis, np.asarray(sim.positions)).ravel()
        assert np.abs(hessian @ slide).max() < 1e-9 * np.abs(hessian).max()
        assert np.abs(hessian @ spin + np.cross(axis, forces).ravel()).max() < 1e-9 * np.abs(hessian).max()


@pytest.mark.parametrize("hydrogen", [1.008, 2.014], ids=["light", "heavy"])
def test_water_has_the_frequencies_of_wilsons_matrices(hydrogen, backend):
    r, theta, k, k_angle, oxygen = 0.09572, np.radians(104.52), 462750.4, 836.8, 15.999
    positions = [[0, 0, 0], [r, 0, 0], [r * np.cos(theta), r * np.sin(theta), 0]]
    terms = (
        md.HarmonicBond([(0, 1), (0, 2)], r0=r, k=k),
        md.HarmonicAngle([(1, 0, 2)], theta0=theta, k=k_angle),
    )
    sim = md.Simulation(
        md.System(positions, mass=[oxygen, hydrogen, hydrogen]), terms, backend=backend, precision="double"
    )
    h, o, coupling = 1 / hydrogen, 1 / oxygen, -np.sqrt(2) * np.sin(theta) / (oxygen * r)
    g = np.array(
        [[h + o * (1 + np.cos(theta)), coupling], [coupling, 2 * (h + o * (1 - np.cos(theta))) / r**2]]
    )
    squares = [*np.linalg.eigvals(g @ np.diag([k, k_angle])), k * (h + o * (1 - np.cos(theta)))]
    np.testing.assert_allclose(sim.normal_modes().frequencies[6:], np.sqrt(np.sort(squares)), rtol=1e-9)
    sim.toggle("harmonic_angle", False)
    assert np.count_nonzero(np.abs(sim.normal_modes().wavenumbers) > 1) == 2


def test_fixed_atoms_and_a_plane_leave_their_coordinates_out(backend):
    modes = reduced([[0, 0], [WELL, 0]], backend, dimensions=2, fixed=[0]).normal_modes()
    np.testing.assert_allclose(modes.frequencies, [0, 10.690784 / np.sqrt(2)], atol=1e-5)
    assert modes.vectors.shape == (2, 2, 3) and not modes.vectors[:, 0].any()


@pytest.fixture
def iterative(monkeypatch):
    """The solver of large systems, for one whose whole spectrum is quick to check it against."""
    monkeypatch.setattr("mdwidget.derivatives.modes.DENSE_UP_TO", 0)


@pytest.mark.slow
@pytest.mark.usefixtures("iterative")
@pytest.mark.parametrize("fixed", [(), (0, 17, 200)], ids=["free", "pinned"])
def test_the_lowest_few_from_the_sparse_form_include_every_repeated_mode(fixed, backend, precision):
    crystal = md.build.lattice("fcc", 4, constant=0.53).replace(fixed=fixed)
    sim = md.Simulation(crystal, md.LennardJones(cutoff=0.85), backend=backend, precision=precision)
    every, lowest = sim.normal_modes(), sim.normal_modes(count=20)
    assert lowest.vectors.shape == (20, 256, 3)
    np.testing.assert_allclose(lowest.frequencies**2, every.frequencies[:20] ** 2, atol=1e-4)
    pull = -sim.jvp(lowest.vectors[-1]) / 39.95
    pull[list(fixed)] = 0
    np.testing.assert_allclose(pull, lowest.frequencies[-1] ** 2 * lowest.vectors[-1], atol=1e-3)


@pytest.mark.usefixtures("iterative")
def test_a_liquid_is_not_at_a_minimum_and_has_imaginary_modes(backend):
    sim = argon_simulation(backend, precision="double")
    sim.run(300)
    with pytest.warns(RuntimeWarning, match=r"not at a minimum.*sim\.minimize"):
        every, lowest = sim.normal_modes(), sim.normal_modes(5)
    assert every.wavenumbers[0] < -5
    np.testing.assert_allclose(lowest.wavenumbers, every.wavenumbers[:5], rtol=1e-7)


def test_a_saddle_is_no_minimum_though_no_force_is_left():
    sim = reduced([[-1.1, 0, 0], [0, 0, 0], [1.1, 0, 0]], "cpu")
    sim.minimize(tolerance=1e-8)
    with pytest.warns(RuntimeWarning, match="saddle"):
        sim.normal_modes()


@pytest.mark.parametrize("count", [0, 2.5, 10_000])
def test_a_bad_count_is_refused(count):
    with pytest.raises((TypeError, ValueError), match="count"):
        argon_simulation("cpu").normal_modes(count)


@pytest.mark.parametrize("rest", [np.pi, 3.14, 3.14159, 3.141592, 3.141594, 3.1416])
def test_a_linear_molecule_bends_alike_however_pi_is_rounded(rest, backend, precision):
    system = md.System([[-0.1, 0, 0], [0, 0, 0], [0.1, 0, 0]], mass=40.0)
    bonds = md.HarmonicBond([[0, 1], [1, 2]], r0=0.1, k=1e6)
    terms = bonds, md.HarmonicAngle([[0, 1, 2]], theta0=rest, k=400.0)
    sim = md.Simulation(system, terms, backend=backend, precision=precision)
    bend = np.array([[0, 1, 0], [0, -2, 0], [0, 1, 0.0]])
    np.testing.assert_allclose(sim.jvp(bend), -6 * 400.0 / 0.1**2 * bend, rtol=2e-3, atol=1)


def test_a_cusp_has_no_modes():
    @md.external
    def cusp(x, y, z):
        return abs(x) ** 1.5

    sim = md.Simulation(md.System([[1, 0, 0], [0, 0, 0]]), cusp(), backend="cpu")
    with pytest.raises(ValueError, match="no finite second derivative at atom 1"):
        sim.normal_modes()


def test_a_direction_in_a_plane_needs_no_z(backend):
    sim = reduced([[0, 0], [1, 0.5]], backend, dimensions=2)
    change = sim.jvp([[1, 2], [0, 0]])
    assert change.any()
    np.testing.assert_array_equal(change, sim.jvp([[1, 2, 0], [0, 0, 0]]))
