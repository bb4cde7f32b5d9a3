"""Energies of an atom and two of its neighbours, against OpenMM's CustomManyParticleForce."""

import numpy as np
import openmm
import pytest
from support.systems import mixture, total_energy

import mdwidget as md

BEND = "s*(cosine+1/3)^2*exp(0.2/(a-c)+0.2/(b-c)); cosine={}; a=distance(p1,p2); b=distance(p1,p3)"
# The Reference platform is too slow for many atoms, and the CPU's angle too coarse for small angles.
COSINES = {"Reference": "cos(angle(p2,p1,p3))", "CPU": "(a^2+b^2-distance(p2,p3)^2)/(2*a*b)"}
TILTED = [(2.4, 0, 0), (0.7, 2.4, 0), (-0.9, 1.0, 2.4)]
SYSTEMS = {
    "a box": lambda: mixture(200),
    "tilted": lambda: mixture(200).replace(box=TILTED),
    "open": lambda: mixture(101).replace(box=None),
    "many bins": lambda: mixture(1700),
}


@md.triplet
def bend(rij, rik, cos_theta, cutoff, strength=30.0):
    return strength * (cos_theta + 1 / 3) ** 2 * np.exp(0.2 / (rij - cutoff) + 0.2 / (rik - cutoff))


def by_openmm(system, strength, cutoff, strain=0.0):
    platform = "Reference" if system.n_atoms < 500 else "CPU"
    energy = f"{BEND.format(COSINES[platform])}; s={strength}; c={cutoff}"
    force, model = openmm.CustomManyParticleForce(3, energy), openmm.System()
    force.setPermutationMode(force.UniqueCentralParticle)
    force.setNonbondedMethod(force.CutoffNonPeriodic if system.box is None else force.CutoffPeriodic)
    force.setCutoffDistance(cutoff)
    for _ in range(system.n_atoms):
        model.addParticle(1.0), force.addParticle([])
    if system.box is not None:
        box = np.diag(system.box) if np.ndim(system.box) == 1 else system.box
        model.setDefaultPeriodicBoxVectors(*box * (1 + strain))
    model.addForce(force)
    context = openmm.Context(model, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName(platform))
    context.setPositions(system.positions * (1 + strain))
    found = context.getState(energy=True, forces=True)
    return found.getPotentialEnergy()._value, found.getForces(asNumpy=True)._value


def test_three_atoms_at_a_right_angle(backend):
    system = md.System([(0, 0, 0), (0.3, 0, 0), (0, 0.4, 0)])
    sim = md.Simulation(system, bend(cutoff=0.45), backend=backend, precision="double")
    assert sim.potential_energy() == pytest.approx(30 / 9 * np.exp(-0.2 / 0.15 - 0.2 / 0.05))
    assert sim.parameter_gradient("bend")["strength"] == pytest.approx(sim.potential_energy() / 30)


@pytest.mark.parametrize("skipped", ["exclusions", "special"])
def test_a_skipped_pair_is_no_arm_but_may_be_the_two_tips(backend, skipped):
    positions, found = [(0, 0, 0), (0.3, 0, 0), (0, 0.4, 0)], []
    for pair in ((0, 1), (1, 2)):
        system = md.System(positions, **{skipped: [pair]})
        found.append(md.Simulation(system, bend(cutoff=0.6), backend=backend).potential_energy())
    assert found == pytest.approx(
        [bend.function(0.4, 0.5, 0.8, 0.6), bend.function(0.3, 0.4, 0, 0.6)], rel=1e-5
    )


@pytest.mark.parametrize("case", SYSTEMS)
def test_two_terms_agree_with_openmm_after_the_atoms_have_moved(backend, precision, case):
    system = SYSTEMS[case]()
    terms = bend(cutoff=0.7), bend(cutoff=0.5, strength=200.0, name="short")
    core = md.Gaussian(A=2000.0, width=0.1, cutoff=0.4)  # or atoms meet, and their angles are noise
    sim = md.Simulation(
        system, [*terms, core], md.VelocityVerlet(0.004), backend=backend, precision=precision
    )
    sim.run(47)
    sim.select(["bend", "short"])
    now = system.replace(positions=np.array(sim.positions))
    answers = {term.name: by_openmm(now, term.strength, term.cutoff) for term in terms}
    tolerance = 1e-9 if precision == "double" and case != "many bins" else 1e-4  # their CPU platform's
    assert sim.energies() == pytest.approx({name: found[0] for name, found in answers.items()}, rel=tolerance)
    forces = sum(found[1] for found in answers.values())
    np.testing.assert_allclose(sim.forces(), forces, atol=tolerance * np.abs(forces).max())


def test_the_virial_is_the_slope_under_a_strain(backend):
    system = SYSTEMS["tilted"]()
    sim = md.Simulation(system, bend(cutoff=0.7), backend=backend, precision="double")
    slope = np.subtract(*(by_openmm(system, 30.0, 0.7, strain)[0] for strain in (1e-6, -1e-6))) / 2e-6
    assert -sim.virial() == pytest.approx(slope, rel=1e-6)


def test_beside_other_terms_it_conserves_energy_and_is_saved_and_toggled(backend, tmp_path):
    system = mixture(150, exclusions=[(0, 1)])
    terms = md.LennardJones(cutoff=0.9), bend(cutoff=0.6), md.HarmonicBond([(0, 1)], r0=0.4, k=500.0)
    once, divided = (
        md.Simulation(system, terms, md.VelocityVerlet(0.002), backend=backend) for _ in range(2)
    )
    start = total_energy(once)
    once.run(500), divided.run(177)
    divided.save(tmp_path / "run.npz")
    loaded = md.load(tmp_path / "run.npz", backend)
    loaded.run(323)
    assert np.array_equal(once.positions, loaded.positions)
    assert once.energies()["bend"] > 10 and abs(total_energy(once) - start) < 1e-3 * once.kinetic_energy()
    once.select(["lennard_jones", "harmonic_bond"])
    without = md.Simulation(system.replace(positions=np.array(once.positions)), terms[::2], backend=backend)
    np.testing.assert_allclose(once.forces(), without.forces(), atol=0.05)


def test_the_hessian_the_script_and_threads(monkeypatch):
    system, direction = mixture(5000), np.random.default_rng(0).normal(size=(5000, 3))
    monkeypatch.setenv("MDWIDGET_THREADS", "2")
    sim = md.Simulation(system, bend(cutoff=0.55), backend="cpu", precision="double")
    sim.run(30)
    start, product, forces = np.array(sim.positions), sim.jvp(direction), []
    expected = by_openmm(system.replace(positions=start), 30.0, 0.55)[1]
    np.testing.assert_allclose(sim.forces(), expected, atol=1e-4 * np.abs(expected).max())
    for sign in (1, -1):
        sim.positions = start + sign * 1e-7 * direction
        forces.append(sim.forces())
    np.testing.assert_allclose(product, (forces[0] - forces[1]) / 2e-7, atol=1e-5 * np.abs(product).max())
    small = md.Simulation(mixture(27), bend(cutoff=0.55), backend="cpu", precision="double")
    exec(small.to_python(), names := {})
    assert names["sim"].energies() == pytest.approx(small.energies(), rel=1e-9)


@pytest.mark.parametrize("truncation", ["shifted", "force-shifted"])
def test_stillinger_weber_silicon_has_its_cohesive_energy_and_survives_heat(backend, truncation):
    """Its second neighbours cross the cutoff all the time, where both energies divide by zero."""
    epsilon, sigma = 2.1683 * md.units.eV, 0.20951

    @md.pair
    def two(r, cutoff):
        return epsilon * 7.049556277 * (0.6022245584 * (sigma / r) ** 4 - 1) * np.exp(sigma / (r - cutoff))

    @md.triplet
    def three(rij, rik, cosine, cutoff):
        arms = np.exp(1.2 * sigma / (rij - cutoff) + 1.2 * sigma / (rik - cutoff))
        return 21 * epsilon * (cosine + 1 / 3) ** 2 * arms

    fcc = md.build.lattice("fcc", 6, constant=0.5431)
    system = md.System(np.vstack([fcc.positions, fcc.positions + 0.5431 / 4]), fcc.box, mass=28.0855)
    terms = two(cutoff=1.8 * sigma, truncation=truncation), three(cutoff=1.8 * sigma)
    sim = md.Simulation(system, terms, md.VelocityVerlet(0.001), backend=backend, seed=0)
    assert sim.potential_energy() / system.n_atoms / md.units.eV == pytest.approx(-4.3366, abs=1e-4)
    sim.set_temperature(1500.0)
    sim.run(300)
    assert abs(sim.ledger()["error"]) < 3e-3 * sim.kinetic_energy()


BAD = {
    "no cutoff": (lambda: bend(), "needs to know its neighbours: pass cutoff="),
    "too long": (lambda: bend(cutoff=200.0), "copies of the box, and there may be 20,000"),
    "ordered": (lambda: md.triplet(lambda rij, rik, c: rij * c)(cutoff=0.5), "when rij and rik swap"),
    "too few": (lambda: md.triplet(lambda rij: rij), "must take rij, rik, cos_theta first"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named(case):
    with pytest.raises((TypeError, ValueError), match=BAD[case][1]):
        md.Simulation(mixture(), BAD[case][0](), backend="cpu")
