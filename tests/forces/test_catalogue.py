"""One set of tests for every interaction that mdwidget exports, so a new entry needs no new test."""

import pickle

import numpy as np
import pytest
from support.catalogue import CATALOGUE, example, simulation
from support.molecules import central_difference, helices
from support.systems import total_energy

import mdwidget as md
from mdwidget.forces import listed


@pytest.fixture(params=CATALOGUE)
def term(request):
    return example(request.param)


def test_the_catalogue_is_found():
    assert len(CATALOGUE) >= 24


def test_force_is_minus_gradient(term, backend):
    sim = simulation(term, backend)
    forces = sim.forces()
    assert np.abs(forces).max() > 1e-3
    for direction in np.random.default_rng(2).normal(size=(3, *forces.shape)):
        scale = np.abs(forces * direction).sum()
        slope = central_difference(sim, sim.potential_energy, direction)
        assert abs(slope + np.sum(forces * direction)) < 1e-6 * scale


def test_virial_is_the_response_to_compression(term, backend):
    start = helices()

    def scaled(factor):
        system = start.replace(positions=start.positions * factor, box=start.box * factor)
        return md.Simulation(system, term, backend=backend, precision="double")

    if isinstance(term, listed.External):
        assert scaled(1).virial() == 0
        return
    slope = (scaled(1 + 1e-6).potential_energy() - scaled(1 - 1e-6).potential_energy()) / 2e-6
    assert scaled(1).virial() == pytest.approx(-slope, rel=1e-6, abs=1e-5)


def test_energy_is_conserved(term, backend):
    sim = simulation(term, backend)
    start, potentials, errors = total_energy(sim), [], []
    for _ in range(10):
        sim.run(30)
        potentials.append(sim.potential_energy())
        errors.append(abs(total_energy(sim) - start))
    assert max(errors) < 2e-3 * np.ptp(potentials)


@pytest.mark.slow
def test_backends_and_precisions_agree(term, backend, precision):
    sim, exact = simulation(term, backend, precision), simulation(term, "cpu")
    tolerance = 5e-4 if precision == "single" else 1e-8
    for each in (sim, exact):
        each.run(5)
    assert np.abs(sim.forces() - exact.forces()).max() < tolerance * np.abs(exact.forces()).max()
    assert sim.potential_energy() == pytest.approx(exact.potential_energy(), rel=tolerance)


def test_it_pickles(term):
    copy = pickle.loads(pickle.dumps(term))
    assert repr(copy) == repr(term)
    assert all(pickle.loads(pickle.dumps(kind)) is kind for kind in CATALOGUE.values())
    assert simulation(copy, "cpu").energies() == simulation(term, "cpu").energies()


def test_off_leaves_nothing_behind(term):
    sim = simulation(term, "cpu")
    assert term.name in sim.kernel_source
    sim.toggle(term.name, False)
    assert term.name not in sim.kernel_source
    assert (sim.energies(), sim.virial(), np.abs(sim.forces()).max()) == ({}, 0, 0)


def test_it_is_described(term):
    assert term.label and term.description


@pytest.mark.slow
def test_the_whole_catalogue_in_one_kernel_is_the_sum_of_its_terms(backend):
    terms = [example(name) for name in CATALOGUE]
    fused, alone = simulation(terms, backend), [simulation(term, "cpu") for term in terms]
    assert fused.energies() == pytest.approx(
        {sim.enabled[0]: sim.potential_energy() for sim in alone}, rel=1e-9
    )
    forces = sum(sim.forces() for sim in alone)
    assert np.abs(fused.forces() - forces).max() < 1e-9 * np.abs(forces).max()


@pytest.mark.slow
def test_a_force_field_gives_the_same_bits_however_the_steps_are_divided(backend, precision):
    names = "Ewald", "LennardJones", "HarmonicBond", "HarmonicAngle", "PeriodicTorsion", "Tether"
    terms, integrator = [example(name) for name in names], md.Langevin(0.001, 300.0, 5.0)
    whole, pieces = (md.Simulation(helices(), terms, integrator, backend, precision) for _ in range(2))
    whole.run(60)
    for _ in range(60):
        pieces.run(1)
    assert np.array_equal(whole.positions, pieces.positions)
    assert np.array_equal(whole.velocities, pieces.velocities)
