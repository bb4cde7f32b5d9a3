"""Parameters by pair of species, and tail corrections, against sums written out here and OpenMM."""

import numpy as np
import openmm
import pytest
from support.ensembles import REDUCED, series
from support.systems import KB, argon, lattice, mixture

import mdwidget as md

SIGMA = {("A", "A"): 1.0, ("B", "A"): 0.8, ("B", "B"): 0.88}
EPSILON = {("A", "A"): 1.0, ("A", "B"): 1.5, ("B", "B"): 0.5}
CUTOFF = {pair: 2.5 * sigma for pair, sigma in SIGMA.items()}
SIDE = 6.0


def kob_andersen():
    elements = np.random.default_rng(0).choice(["A", "B"], 203, p=[0.8, 0.2])
    return md.System(lattice(203, (SIDE,) * 3, 0.1), (SIDE,) * 3, elements=elements, special=[(0, 1), (2, 7)])


def by_pair(values, elements):
    return np.array([[values.get((a, b)) or values[b, a] for b in elements] for a in elements])


def test_kob_andersen_mixture(backend, precision):
    system = kob_andersen()
    term = md.LennardJones(cutoff=CUTOFF, sigma=SIGMA, epsilon=EPSILON, special_scale=0.25)
    sim = md.Simulation(system, term, backend=backend, precision=precision)
    d = system.positions[:, None] - system.positions
    d -= SIDE * np.rint(d / SIDE)
    r = np.linalg.norm(d, axis=2) + 1e3 * np.eye(len(d))
    sigma, epsilon = by_pair(SIGMA, system.elements), by_pair(EPSILON, system.elements)
    epsilon[[0, 1, 2, 7], [1, 0, 7, 2]] *= 0.25
    s6, inside, tolerance = (sigma / r) ** 6, r < 2.5 * sigma, 5e-4 if precision == "single" else 1e-10
    energy = np.sum(inside * 2 * epsilon * (s6**2 - s6 - 2.5**-12 + 2.5**-6))
    forces = np.einsum("ij,ijk->ik", inside * 24 * epsilon * (2 * s6**2 - s6) / r**2, d)
    assert sim.potential_energy() == pytest.approx(energy, rel=tolerance)
    np.testing.assert_allclose(sim.forces(), forces, rtol=0, atol=tolerance * np.abs(forces).max())


def test_tail_of_a_mixture_is_the_textbook_sum_and_goes_with_its_term():
    system = kob_andersen()
    term = md.LennardJones(cutoff=CUTOFF, sigma=SIGMA, epsilon=EPSILON, truncation="plain")
    sim = md.Simulation(system, term, backend="cpu", precision="double")
    energy, pressure = sim.potential_energy(), sim.pressure()
    sim.update("lennard_jones", tail=True)
    strength = (
        np.pi * np.sum(by_pair(EPSILON, system.elements) * by_pair(SIGMA, system.elements) ** 3) / SIDE**3
    )
    assert sim.potential_energy() - energy == pytest.approx(8 / 3 * strength * (2.5**-9 / 3 - 2.5**-3))
    assert sim.pressure() - pressure == pytest.approx(
        16 / 3 * strength / SIDE**3 * (2 / 3 * 2.5**-9 - 2.5**-3)
    )
    sim.toggle("lennard_jones", False)
    assert (sim.potential_energy(), sim.pressure()) == (0, 0)


def test_tail_of_a_switched_term_matches_openmm():
    system, other, force = mixture(343, sigma=0.3, epsilon=0.8), openmm.System(), openmm.NonbondedForce()
    other.setDefaultPeriodicBoxVectors(*system.box)
    for _ in range(system.n_atoms):
        other.addParticle(1.0)
        force.addParticle(0.0, 0.3, 0.8)
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(0.9)
    force.setUseSwitchingFunction(True)
    force.setSwitchingDistance(0.7)
    other.addForce(force)
    context = openmm.Context(
        other, openmm.VerletIntegrator(1.0), openmm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(system.positions)
    term = md.LennardJones(cutoff=0.9, truncation="switched", switch_distance=0.7, tail=True)
    energy = md.Simulation(system, term, backend="cpu", precision="double").potential_energy()
    assert energy == pytest.approx(context.getState(energy=True).getPotentialEnergy()._value, rel=1e-7)


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: md.Morse(cutoff=2.0, D={("A", "A"): 1.0}), r"no value for \('A', 'B'\)"),
        (lambda: md.Morse(cutoff=2.0, D={"AB": 1.0}), "pairs of species"),
        (lambda: md.Morse(cutoff=2.0, D={("A", "B"): 1.0, ("B", "A"): 2.0}), "give that pair once"),
        (lambda: md.Gravity(cutoff=2.0, tail=True), "too slowly"),
        (lambda: md.Mie(cutoff=2.0, n=6, m=6), "n above m"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        md.Simulation(kob_andersen(), make(), backend="cpu")


# Each with the integral of r^2 u(r) from 1 nm on.
AWKWARD_TAILS = {
    "weak screening": ("exp(-0.02*r)/r", np.exp(-0.02) * (1 / 0.02 + 1 / 0.02**2)),
    "slow power": ("r^-3.8", 1 / 0.8),
    "distant shell": ("exp(-(r-3)^2/0.01)", 0.1 * np.sqrt(np.pi) * 9.005),
}


@pytest.mark.parametrize(("text", "integral"), AWKWARD_TAILS.values(), ids=AWKWARD_TAILS)
def test_tails_that_are_no_whole_power_of_r(text, integral):
    alone = md.System([[0, 0, 0]], box=(3, 3, 3))
    sim = md.Simulation(alone, md.Formula(text, cutoff=1.0, tail=True), backend="cpu")
    assert sim.potential_energy() == pytest.approx(2 * np.pi / 27 * integral, rel=1e-7)


@pytest.mark.slow
def test_a_tail_gives_nists_energy_at_any_cutoff(backend):
    """NIST's Lennard-Jones reference: -5.512 per atom at density 0.776 and temperature 0.85."""
    box = (np.cbrt(500 / 0.776),) * 3
    system, langevin = md.System(lattice(500, box, 0.05), box, **REDUCED), md.Langevin(0.004, 0.85 / KB, 2.0)
    sim, *longer = (
        md.Simulation(system, md.LennardJones(cutoff=cutoff, tail=True), langevin, backend)
        for cutoff in (2.5, 3.0, 4.0)
    )

    def energies():
        for other in longer:
            other.positions = sim.positions
        return [each.potential_energy() for each in (sim, *longer)]

    sim.run(3000)
    assert series(sim, energies, 300, 80).mean(axis=0) / 500 == pytest.approx(-5.512, abs=0.015)


@pytest.mark.slow
@pytest.mark.parametrize("truncation", ["shifted", "force-shifted", "switched"])
def test_a_tail_gives_back_what_any_truncation_takes(truncation):
    sim = md.Simulation(
        argon(512, 0.362),
        md.LennardJones(cutoff=1.02, tail=True, truncation="plain"),
        md.Langevin(0.005, 100.0),
    )
    sim.run(2000)
    energy, pressure = sim.potential_energy(), sim.pressure()
    sim.update("lennard_jones", truncation=truncation)
    assert sim.potential_energy() == pytest.approx(energy, rel=1e-6 if truncation == "shifted" else 4e-3)
    assert sim.pressure() == pytest.approx(pressure, abs=5 * md.units.bar)
