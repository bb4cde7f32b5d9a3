"""jvp and the Hessian, for every entry of the catalogue and for mixed tuples."""

import numpy as np
import pytest
import scipy.sparse
import sympy
from support.catalogue import CATALOGUE, example, simulation
from support.molecules import central_difference, helices
from support.systems import argon, argon_simulation, mixture, state

import mdwidget as md

FORCE_FIELD = "Ewald", "LennardJones", "HarmonicBond", "HarmonicAngle", "PeriodicTorsion", "Tether"
TUPLES = {name: (name,) for name in CATALOGUE} | {
    "force_field": FORCE_FIELD,
    "three_terms": ("LennardJones", "Coulomb", "SoftSphere"),
}


def direction_for(sim, seed=3):
    return np.random.default_rng(seed).normal(size=(sim.system.n_atoms, 3))


def assert_close(found, wanted, tolerance):
    np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * np.abs(wanted).max(), equal_nan=False)


def check_derivatives(sim, sparse=False):
    direction = direction_for(sim)
    change, hessian = sim.jvp(direction), sim.hessian(sparse=sparse)
    assert_close(change, central_difference(sim, sim.forces, direction), 1e-6)
    assert abs(hessian - hessian.T).max() <= 1e-9 * abs(hessian).max()
    assert_close(-(hessian @ direction.ravel()), change.ravel(), 1e-9)


@pytest.mark.parametrize("names", TUPLES)
def test_jvp_is_the_central_difference_and_the_hessian_agrees(names, backend):
    sim = simulation([example(name) for name in TUPLES[names]], backend)
    check_derivatives(sim)
    sparse = sim.hessian(sparse=True)
    assert scipy.sparse.issparse(sparse) and sparse.has_canonical_format
    assert_close(sparse.toarray(), sim.hessian(), 1e-12)


@pytest.mark.slow
def test_a_large_mixture_by_species_after_it_has_moved(backend):
    system = mixture(6000, elements=np.resize(["A", "B"], 6000))
    depth = {("A", "A"): 1.0, ("A", "B"): 1.5, ("B", "B"): 0.5}
    term = md.LennardJones(cutoff=0.8, epsilon=depth, truncation="switched")
    sim = md.Simulation(system, term, md.VelocityVerlet(0.005), backend, "double")
    sim.jvp(direction_for(sim))
    sim.run(100)
    check_derivatives(sim, sparse=True)


def test_single_precision_agrees_with_double(backend):
    terms = [example(name) for name in FORCE_FIELD]
    single, double = simulation(terms, backend, "single"), simulation(terms, "cpu")
    assert_close(single.jvp(direction_for(single)), double.jvp(direction_for(single)), 5e-4)
    assert_close(single.hessian(), double.hessian(), 5e-4)


@pytest.mark.slow
def test_hessian_of_a_small_molecule_matches_sympy(backend):
    @md.pair
    def well(r, depth=2.0):
        return -depth * np.exp(-r / 0.3) / (1 + r**2)

    positions = helices().positions[:4]
    terms = (
        well(),
        md.HarmonicBond([(0, 1)], r0=0.3, k=50.0),
        md.HarmonicAngle([(1, 2, 3)], theta0=2.0, k=7.0),
        md.PeriodicTorsion([(0, 1, 2, 3)], periodicity=2, phase=0.4, k=3.0),
    )
    symbols = sympy.symbols("x:12", real=True)
    atoms = [sympy.Matrix(symbols[3 * k : 3 * k + 3]) for k in range(4)]
    a, b, c = (atoms[k + 1] - atoms[k] for k in range(3))

    def length(v):
        return sympy.sqrt(v.dot(v))

    distances = [length(atoms[i] - atoms[j]) for i in range(4) for j in range(i)]
    phi = sympy.atan2(length(b) * a.dot(b.cross(c)), a.cross(b).dot(b.cross(c)))
    energy = sum(-2 * sympy.exp(-r / 0.3) / (1 + r**2) for r in distances) + 25 * (length(a) - 0.3) ** 2
    energy += 3.5 * (sympy.acos(-b.dot(c) / length(b) / length(c)) - 2) ** 2 + 3 * (
        1 + sympy.cos(2 * phi - 0.4)
    )
    hessian = md.Simulation(md.System(positions), terms, backend=backend, precision="double").hessian()
    slope = energy.diff(symbols[4])  # one whole row; the others are held to it by the tests above
    row = sympy.lambdify(symbols, [slope.diff(x) for x in symbols], cse=True)(*positions.ravel())
    assert_close(hessian[4], row, 1e-9)


@pytest.mark.parametrize("axis", [(1, 0, 0), (0.48, 0.6, 0.64)], ids=["along_x", "skew"])
def test_a_straight_molecule_keeps_its_bending_stiffness(axis, backend, precision):
    system = md.System(np.outer([-1, 0, 1], axis) * 0.116)
    term = md.HarmonicAngle([(0, 1, 2)], theta0=np.pi, k=500.0)
    stiffness = np.linalg.eigvalsh(
        md.Simulation(system, term, backend=backend, precision=precision).hessian()
    )
    assert_close(stiffness, [0] * 7 + [6 * 500 / 0.116**2] * 2, 1e-3 if precision == "single" else 1e-8)


def test_derivatives_follow_every_change_and_make_none(backend):
    sim, twin = (argon_simulation(backend, precision="double") for _ in range(2))
    direction = direction_for(sim)
    for change in (
        lambda each: each.run(30),
        lambda each: each.update("lennard_jones", epsilon=2.0),
        lambda each: each.positions.__setitem__((3, 0), 1.0e-3 + each.positions[3, 0]),
        lambda each: setattr(each, "box", each.box * 1.01),
        lambda each: each.run(1),
    ):
        change(sim), change(twin)
        now = sim.system.replace(positions=sim.positions, box=sim.box)
        fresh = md.Simulation(now, sim.interactions, backend="cpu", precision="double")
        assert_close(sim.jvp(direction), fresh.jvp(direction), 1e-9)
        assert_close(sim.hessian(), fresh.hessian(), 1e-9)
        assert state(sim) == state(twin)


def test_with_no_term_all_is_zero(backend):
    sim = md.Simulation(argon(27), backend=backend)
    assert not sim.jvp(direction_for(sim)).any() and not sim.hessian().any()


@pytest.mark.slow
def test_a_dense_hessian_that_cannot_fit_is_refused_with_the_remedy(backend):
    sim = md.Simulation(argon(300_000, spacing=1.0), md.LennardJones(cutoff=0.85), backend=backend)
    with pytest.raises(MemoryError, match=r"GB.*sparse=True"):
        sim.hessian()
    assert sim.hessian(sparse=True).shape == (900_000, 900_000)


@pytest.mark.parametrize("direction", [np.zeros((5, 3)), np.full((216, 3), np.nan), "up"])
def test_a_bad_direction_is_refused(direction):
    with pytest.raises((TypeError, ValueError), match="direction"):
        argon_simulation("cpu").jvp(direction)


@pytest.mark.gpu
def test_results_stay_on_the_device_when_asked():
    import cupy

    sim = argon_simulation("cuda", precision="double")
    direction = direction_for(sim)
    change = sim.jvp(cupy.asarray(direction))
    assert_close(change.get(), sim.jvp(direction), 1e-14)
    for sparse in (False, True):
        matrix = sim.hessian(sparse=sparse, device=True)
        assert isinstance(matrix.data if sparse else matrix, cupy.ndarray)
        assert_close(-matrix.get() @ direction.ravel(), change.get().ravel(), 1e-9)


def test_second_derivatives_are_generated_only_when_first_used(backend, monkeypatch):
    from mdwidget.core import forcefield

    calls, generate = [], forcefield.curvature
    monkeypatch.setattr(forcefield, "curvature", lambda *args: calls.append(args) or generate(*args))
    sim = argon_simulation(backend)
    sim.run(5)
    source = sim.kernel_source
    assert not calls
    for _ in range(2):
        sim.jvp(direction_for(sim))
        sim.run(5)
    assert len(calls) == 1 and sim.kernel_source == source
