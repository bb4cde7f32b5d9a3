"""What each truncation and catalogue entry means."""

import itertools
import math

import numpy as np
import pytest
from support.oracle import FORMULAS, TOLERANCE, assert_matches, pair_sum
from support.systems import KE, THREE, argon, lattice, mixture, three_terms

import mdwidget as md

TRUNCATIONS = ("plain", "shifted", "force-shifted", "switched")
# -dU/dr, written out so that OpenMM's truncated energies owe nothing to our derivatives.
FORCES = {
    "lennard_jones": "24*epsilon*(2*(sigma/r)^12-(sigma/r)^6)/r",
    "coulomb": f"{KE!r}*q1*q2/r/r",
    "soft_sphere": "48*epsilon*(sigma/r)^12/r",
}


def truncated_sum(system, kind, truncation, cutoff):
    formula = FORMULAS[kind]
    if truncation.endswith("shifted"):
        formula += f"-({formula.replace('/r', f'/{cutoff}')})"
    if truncation == "force-shifted":
        formula += f"-({cutoff}-r)*({FORCES[kind].replace('/r', f'/{cutoff}')})"
    switch = 0.9 * cutoff if truncation == "switched" else None
    return pair_sum(system, formula, cutoff, switch_distance=switch)


@pytest.mark.parametrize("truncation", TRUNCATIONS)
def test_truncation(truncation, backend, precision):
    system = mixture()
    sim = md.Simulation(system, three_terms(0.8, truncation), backend=backend, precision=precision)
    answers = {kind: truncated_sum(system, kind, truncation, 0.8) for kind in THREE}
    assert_matches(sim, answers, virial=truncation != "switched")


def test_switch_distance_and_the_virial_of_a_switched_term(backend):
    def simulation(stretch):
        system = mixture().replace(positions=mixture().positions * stretch, box=mixture().box * stretch)
        terms = three_terms(0.8, "switched", switch_distance=0.5)
        return md.Simulation(system, terms, backend=backend, precision="double")

    sim = simulation(1.0)
    assert_matches(sim, {k: pair_sum(sim.system, k, 0.8, switch_distance=0.5) for k in THREE}, virial=False)
    slope = (simulation(1 + 1e-6).potential_energy() - simulation(1 - 1e-6).potential_energy()) / 2e-6
    assert sim.virial() == pytest.approx(-slope, rel=1e-6)


def test_a_special_pair_is_truncated_like_any_other(backend):
    special = [(0, k) for k in range(1, 150)]
    scaled, whole, without = (
        md.Simulation(
            system, three_terms(0.8, "switched", special_scale=0.25), backend=backend, precision="double"
        )
        for system in (mixture(special=special), mixture(), mixture(exclusions=special))
    )
    for measure in (md.Simulation.potential_energy, md.Simulation.virial, md.Simulation.forces):
        np.testing.assert_allclose(
            measure(scaled), 0.25 * measure(whole) + 0.75 * measure(without), atol=1e-8
        )


def test_repulsion_and_attraction_add_up_to_lennard_jones(backend, precision):
    system = mixture(sigma=mixture().sigma * 1.2)
    terms = [kind(cutoff=0.8, truncation="plain") for kind in (md.Repulsion, md.Attraction)]
    sim = md.Simulation(system, terms, backend=backend, precision=precision)
    assert_matches(sim, {name: pair_sum(system, name, 0.8) for name in sim.enabled})
    whole, tolerance = pair_sum(system, "lennard_jones", 0.8), TOLERANCE[precision]
    assert sim.energies()["repulsion"] > 0 > sim.energies()["attraction"]
    assert sim.potential_energy() == pytest.approx(whole.energy, rel=tolerance)
    assert np.abs(sim.forces() - whole.forces).max() < tolerance * np.abs(whole.forces).max()


def test_the_split_holds_with_the_default_shift(backend):
    split = md.Simulation(argon(), [md.Repulsion(cutoff=0.85), md.Attraction(cutoff=0.85)], backend=backend)
    whole = md.Simulation(argon(), md.LennardJones(cutoff=0.85), backend=backend)
    for sim in (split, whole):
        sim.run(30)
    assert split.potential_energy() == pytest.approx(whole.potential_energy(), rel=1e-5)
    np.testing.assert_allclose(split.velocities, whole.velocities, atol=1e-4)


def test_damped_coulomb_is_the_damped_shifted_force_sum(backend, precision):
    alpha, cutoff, system = 2.5, 0.9, mixture()
    edge = math.erfc(alpha * cutoff) / cutoff
    slope = edge / cutoff + 2 * alpha / math.sqrt(math.pi) * math.exp(-((alpha * cutoff) ** 2)) / cutoff
    formula = f"{KE!r}*q1*q2*(erfc({alpha}/(1/r))/r-{edge!r}-{slope!r}*({cutoff}-r))"
    pairs = pair_sum(system, formula, cutoff)
    own = -KE * ((edge + slope * cutoff) / 2 + alpha / math.sqrt(math.pi)) * np.sum(system.charge**2)
    term = md.DampedCoulomb(cutoff=cutoff, alpha=alpha)
    sim = md.Simulation(system, term, backend=backend, precision=precision)
    assert_matches(sim, {"damped_coulomb": pairs._replace(energy=pairs.energy + own)})
    sim.toggle("damped_coulomb", False)
    assert (sim.energies(), sim.potential_energy()) == ({}, 0.0)


def test_damped_coulomb_gives_the_madelung_constant_of_rock_salt(backend, precision):
    sites, spacing = np.array(list(itertools.product(range(12), repeat=3))), 0.282
    system = md.System(sites * spacing, (12 * spacing,) * 3, charge=(-1.0) ** sites.sum(axis=1))
    sim = md.Simulation(system, md.DampedCoulomb(cutoff=1.6), backend=backend, precision=precision)
    assert -sim.potential_energy() * spacing / (KE * len(sites) / 2) == pytest.approx(1.747565, abs=1e-4)
    assert np.abs(sim.forces()).max() < TOLERANCE[precision] * KE / spacing**2


def test_sigma_and_epsilon_of_a_term_replace_those_of_the_atoms(backend):
    term = md.LennardJones(cutoff=0.8, truncation="plain", sigma=0.25, epsilon=2.0)
    sim = md.Simulation(mixture(), term, backend=backend)
    assert_matches(sim, {"lennard_jones": pair_sum(mixture(sigma=0.25, epsilon=2.0), "lennard_jones", 0.8)})


@pytest.mark.slow
def test_a_long_tuple_with_repeated_kinds(backend):
    system, kinds = mixture(), [md.LennardJones, md.Coulomb, md.SoftSphere, md.Repulsion, md.Attraction]
    terms, answers = [], {}
    for k, kind in enumerate(kinds * 3):
        cutoff = 0.45 + 0.05 * k
        terms.append(kind(cutoff=cutoff, truncation="plain", name=f"term {15 - k}"))
        answers[terms[-1].name] = pair_sum(system, kind().name, cutoff)
    sim = md.Simulation(system, terms, backend=backend, precision="double")
    assert list(sim.energies()) == list(answers)
    assert_matches(sim, answers)


def test_the_empty_tuple_is_an_ideal_gas(backend):
    sim = md.Simulation(argon(positions=lattice(216, (9, 9, 9))), backend=backend)
    sim.run(100)
    assert (sim.energies(), sim.virial(), sim.forces().any()) == ({}, 0.0, False)
    np.testing.assert_allclose(sim.positions, sim.system.positions + 0.2 * sim.system.velocities, atol=1e-5)


@pytest.mark.slow
def test_damped_coulomb_is_near_ewald_in_water(backend):
    sim = md.Simulation(*md.build.water(216), md.Langevin(friction=20.0), backend)
    sim.run(600)
    ewald = sim.energies()["ewald"]
    sim.add(md.DampedCoulomb(cutoff=0.9))
    assert sim.energies()["damped_coulomb"] / 216 == pytest.approx(ewald / 216, abs=1.0)


@pytest.mark.parametrize("r", [0.0, 0.1, 0.5, 1.3])
def test_an_exclusion_takes_out_coulombs_law(r):
    def energy(distance, **pairs):
        system = md.System([(0, 0, 0), (distance, 0, 0)], charge=[1, -1], **pairs)
        return md.Simulation(
            system, md.DampedCoulomb(cutoff=1.0, special_scale=0.5), precision="double"
        ).potential_energy()

    excluded = energy(r, exclusions=[(0, 1)])
    if r:
        assert excluded == pytest.approx(energy(r) + KE / r)
        assert energy(r, special=[(0, 1)]) == pytest.approx(energy(r) + KE / r / 2)
    else:
        assert excluded == pytest.approx(0, abs=1e-9)
