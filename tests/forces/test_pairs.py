"""Energies, forces and the virial of generated systems, against OpenMM."""

import functools
import itertools

import numpy as np
import pytest
from support.oracle import assert_matches, pair_sum
from support.systems import KINDS, THREE, lattice, mixture, now, three_terms

import mdwidget as md


def two_atoms(gap):
    return mixture(2, (2.0, 2.0, 2.0), positions=[[0.1, 1.0, 1.0], [2.1 - gap, 1.0, 1.0]])


def on_faces():
    corners = np.array(list(itertools.product(range(5), repeat=3))) * 0.4
    corners[::2] = np.where(corners[::2] == 0, 2.0, corners[::2])
    corners[1::3] += 0.03 * np.random.default_rng(0).uniform(-1, 1, corners[1::3].shape)
    return mixture(125, (2.0, 2.0, 2.0), positions=corners)


def outside_box():
    system = mixture(125)
    images = np.random.default_rng(0).integers(-4, 5, (125, 3))
    return system.replace(positions=system.positions + images @ system.box)


def zero_parameters():
    system, atom = mixture(125), np.arange(125)
    sigma, epsilon = system.sigma * (atom % 4 > 0), system.epsilon * (atom % 2)
    return system.replace(charge=system.charge * (atom % 3 > 0), sigma=sigma, epsilon=epsilon)


def chains(**changes):
    """Partners are near and far, and in no order."""
    rng = np.random.default_rng(0)
    pairs = rng.permutation(list(itertools.combinations(range(125), 2)))
    return mixture(125, exclusions=pairs[:900, ::-1], special=pairs[900:1500], **changes)


def dilute():
    positions, charge = lattice(100, (1, 1, 1), 0.25), np.resize([1.0, -1.0], 100)
    return md.System(positions, (1, 1, 1), mass=10.0, charge=charge, sigma=0.02, epsilon=0.1)


def cluster(offset, box):
    return mixture(64).replace(positions=mixture(64).positions + offset, box=box)


# Each is a system with one cutoff, or one per term.
CASES = {
    "one_atom": lambda: (mixture(1, (2, 2, 2)), 0.8),
    "two_across_a_face": lambda: (two_atoms(0.35), 0.8),
    "two_beyond_the_cutoff": lambda: (two_atoms(0.8001), 0.8),
    **{f"n_{n}": lambda n=n: (mixture(n, (2.8, 2.8, 2.8)), 0.8) for n in (7, 31, 33, 129, 257)},
    "many_cells": lambda: (mixture(1025), 0.8),
    "noncubic": lambda: (mixture(300, (1.7, 2.5, 5.1)), 0.8),
    "half_box_cutoff": lambda: (mixture(125), 0.9999),
    "mixed_cutoffs": lambda: (mixture(125), (0.5, 0.9, 0.7)),
    "on_faces": lambda: (on_faces(), 0.75),
    "outside_box": lambda: (outside_box(), 0.8),
    "zero_parameters": lambda: (zero_parameters(), 0.8),
    "dilute": lambda: (dilute(), 0.2),
    "cluster_at_the_corner_of_a_large_box": lambda: (cluster(-0.8, (30, 30, 30)), 0.8),
    "open_box": lambda: (mixture(300).replace(box=None), 0.8),
    "open_box_far_from_the_origin": lambda: (cluster(-50.0, None), 0.8),
    "exclusions_and_special_pairs": lambda: (chains(), 0.8),
    "special_pairs_in_an_open_box": lambda: (chains().replace(box=None), 0.8),
}


@functools.cache
def case(name):
    system, cutoffs = CASES[name]()
    settings = list(zip(THREE, np.broadcast_to(cutoffs, 3).tolist(), (0.5, 0.8, 0.0), strict=True))
    terms = [KINDS[kind](cutoff=c, truncation="plain", special_scale=s) for kind, c, s in settings]
    return system, terms, {kind: pair_sum(system, kind, c, s) for kind, c, s in settings}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_each_term_fused_and_alone(name, backend, precision):
    system, terms, answers = case(name)
    sim = md.Simulation(system, terms, backend=backend, precision=precision)
    assert_matches(sim, answers)
    for kind in THREE:
        sim.select([kind])
        assert_matches(sim, answers)


def test_no_cutoff_takes_every_pair(backend, precision):
    system = mixture(300, exclusions=[(0, 299), (4, 5)]).replace(box=None)
    sim = md.Simulation(system, three_terms(None), backend=backend, precision=precision)
    assert_matches(sim, {kind: pair_sum(system, kind, None) for kind in THREE})
    sim.run(40)
    assert_matches(sim, {kind: pair_sum(now(sim), kind, None) for kind in THREE})


def test_terms_with_and_without_a_cutoff_fuse(backend):
    system = mixture(150).replace(box=None)
    terms = md.LennardJones(cutoff=0.6, truncation="plain"), md.Coulomb()
    sim = md.Simulation(system, terms, backend=backend, precision="double")
    assert_matches(sim, {term.name: pair_sum(system, term.name, term.cutoff) for term in terms})


def test_excluded_atoms_may_coincide(backend, precision):
    positions = np.array(mixture().positions)
    positions[7] = positions[90]
    apart = mixture(exclusions=[(7, 90)], positions=positions)
    sim = md.Simulation(apart, three_terms(), backend=backend, precision=precision)
    assert_matches(sim, {kind: pair_sum(apart, kind, 0.8) for kind in THREE})


@pytest.mark.slow
def test_six_thousand_atoms_after_three_hundred_steps(backend, precision):
    """Forces that end at zero, because among so many pairs some lie within rounding of the cutoff."""
    system = mixture(6001, (6.4, 7.6, 8.4), temperature=400.0)
    sim = md.Simulation(system, three_terms(0.8, "switched"), md.VelocityVerlet(0.004), backend, precision)
    sim.run(300)
    assert np.median(np.linalg.norm(sim.positions - system.positions, axis=1)) > 0.15
    assert_matches(sim, {k: pair_sum(now(sim), k, 0.8, switch_distance=0.72) for k in THREE}, virial=False)


def test_pressure_is_kinetic_plus_virial(backend):
    system = mixture()
    sim = md.Simulation(system, three_terms(), backend=backend, precision="double")
    twice_kinetic = np.sum(system.mass[:, None] * system.velocities**2)
    virial = sum(pair_sum(system, kind, 0.8).virial for kind in THREE)
    assert sim.kinetic_energy() == pytest.approx(twice_kinetic / 2, rel=1e-12)
    assert sim.pressure() == pytest.approx((twice_kinetic + virial) / (3 * 2.4**3), rel=1e-8)
