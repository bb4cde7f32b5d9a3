"""Biases: their forces against OpenMM's custom forces, and their life as terms."""

import numpy as np
import openmm
import pytest
from support.steering import TILTED, chain_in_a_corner, coupled, pull, steered_fluid, umbrella, wave
from support.systems import state

import mdwidget as md

GROUPS = [0, 5, 9], [44], [50, 61], [41, 42, 43, 60]
REFERENCE = np.random.default_rng(3).normal(chain_in_a_corner()[1], 0.05)


def centroids(energy, groups):
    force = openmm.CustomCentroidBondForce(len(groups), energy)
    force.addBond([force.addGroup(group) for group in groups])
    return force


def of_variable(energy, inner):
    force = openmm.CustomCVForce(energy)
    force.addCollectiveVariable("s", inner)
    return force


def gyration_force(system, atoms):
    """From the distances of the atoms to their centre of mass."""
    squares = openmm.CustomCentroidBondForce(2, "w*distance(g1,g2)^2")
    squares.addPerBondParameter("w")
    whole = squares.addGroup(atoms)
    for atom in atoms:
        squares.addBond([whole, squares.addGroup([atom])], [system.mass[atom] / system.mass[atoms].sum()])
    return of_variable("50*(sqrt(s)-0.1)^2", squares)


def coordination_force():
    pairs = openmm.CustomBondForce("1/(1+(r/0.3)^6)")
    for other in range(40, 70):
        pairs.addBond(7, other)
    return of_variable("50*(s-2)^2", pairs)


def cases(system):
    """Each bias, with OpenMM's force for it."""
    singles, cv = [[2], [45], [30], [66]], md.cv
    spring, cosine = "50*({}-0.1)^2", "10*cos({}-0.4)"
    found = {}
    for name, groups in (("atoms", singles), ("groups", GROUPS)):
        found |= {
            f"distance of {name}": (
                umbrella(cv.distance(*groups[:2]), s0=0.1),
                centroids(spring.format("distance(g1,g2)"), groups[:2]),
            ),
            f"angle of {name}": (
                umbrella(cv.angle(*groups[:3]), s0=0.1),
                centroids(spring.format("angle(g1,g2,g3)"), groups[:3]),
            ),
            f"torsion of {name}": (
                wave(cv.torsion(*groups)),
                centroids(cosine.format("dihedral(g1,g2,g3,g4)"), groups),
            ),
        }
    for name, atoms in (("a chain", list(range(40))), ("loose atoms", list(range(33, 70)))):
        found[f"gyration of {name}"] = umbrella(cv.gyration(atoms), s0=0.1), gyration_force(system, atoms)
        found[f"rmsd of {name}"] = (
            umbrella(cv.rmsd(atoms, REFERENCE), s0=0.1),
            of_variable(spring.format("s"), openmm.RMSDForce(REFERENCE, atoms)),
        )
    found["coordination"] = umbrella(cv.coordination(7, range(40, 70), 0.3), s0=2.0), coordination_force()
    found["two variables"] = (
        coupled(cv.distance(2, 45), cv.torsion(*singles)),
        centroids("30*distance(g1,g2)*sin(dihedral(g1,g2,g3,g4))", singles),
    )
    return found


def by_openmm(system, whole, forces):
    theirs = openmm.System()
    for mass in system.mass:
        theirs.addParticle(mass)
    for group, force in enumerate(forces):
        force.setForceGroup(group)
        theirs.addForce(force)
    context = openmm.Context(
        theirs, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(whole)
    states = [context.getState(energy=True, forces=True, groups={k}) for k in range(len(forces))]
    return [(each.getPotentialEnergy()._value, each.getForces(asNumpy=True)._value) for each in states]


def renamed(term, name):
    return type(term)(term.traced, name, term.settings)


@pytest.mark.parametrize("case", cases(chain_in_a_corner()[0]))
def test_each_bias_agrees_with_openmm(case):
    system, whole = chain_in_a_corner()
    ours, theirs = cases(system)[case]
    ((energy, forces),) = by_openmm(system, whole, [theirs])
    sim = md.Simulation(system, ours, backend="cpu", precision="double")
    assert sim.potential_energy() == pytest.approx(energy, rel=1e-9)
    np.testing.assert_allclose(sim.forces(), forces, rtol=0, atol=1e-7 * np.abs(forces).max())


@pytest.mark.slow
@pytest.mark.parametrize("box", [None, TILTED], ids=["open", "tilted"])
def test_all_at_once_agree_with_openmm_and_with_the_strain_derivative(backend, precision, box):
    system, whole = chain_in_a_corner(box=box)
    known = cases(system)
    expected = by_openmm(system, whole, [theirs for _, theirs in known.values()])
    terms = [renamed(ours, name) for name, (ours, _) in known.items()]
    sim, tolerance = (
        md.Simulation(system, terms, backend=backend, precision=precision),
        {"double": 1e-7, "single": 1e-4}[precision],
    )
    assert list(sim.energies().values()) == pytest.approx(
        [each[0] for each in expected], rel=tolerance, abs=tolerance
    )
    forces = sum(each[1] for each in expected)
    np.testing.assert_allclose(sim.forces(), forces, rtol=0, atol=tolerance * np.abs(forces).max())
    virial = whole.T @ forces
    np.testing.assert_allclose(
        sim.context.virial(), virial, rtol=0, atol=10 * tolerance * np.abs(virial).max()
    )


def test_a_group_of_many_tiles_and_atoms_in_many_rows(backend):
    rng = np.random.default_rng(0)
    line = np.cumsum(rng.normal([0.02, 0, 0], 0.05, (1500, 3)), axis=0)
    system = md.System(line % 5, (5, 5, 5), bonds=[(k, k + 1) for k in range(1499)], mass=1.0)
    sim = md.Simulation(
        system, umbrella(md.cv.gyration(range(1500)), k=2.0), md.VelocityVerlet(0.01), backend, "double"
    )
    np.testing.assert_allclose(sim.forces(), -2 * (line - line.mean(axis=0)) / 1500, atol=1e-12)
    sim.run(100)  # every atom then swings about the centre
    moved = (line - line.mean(axis=0)) * (np.cos(np.sqrt(2 / 1500)) - 1)
    np.testing.assert_allclose(sim.positions - system.positions, moved, atol=1e-8)


def test_a_barostat_feels_the_bias_as_it_feels_a_bond(backend):
    """Two coincident halves of each atom make the groups, so that both tuples mean the same."""
    sites = np.array([(0.2, 0.3, 0.4), (0.9, 0.6, 2.9)]).repeat(2, axis=0)
    system = md.System(sites, (3, 3, 3), mass=10.0)
    bonds, spring = md.HarmonicBond([(0, 2), (1, 3)], r0=0.3, k=200.0), md.cv.distance([0, 1], [2, 3])
    boxes = []
    for term in (bonds, umbrella(spring, k=400.0, s0=0.3)):
        barostat = md.Barostat(1.0, 0.4, coupling="anisotropic")
        sim = md.Simulation(system, term, md.VelocityVerlet(0.002), backend, "double", 1, barostat=barostat)
        sim.run(100)
        boxes.append(sim.box)
    assert np.abs(boxes[0] - system.box).max() > 1e-3
    np.testing.assert_allclose(*boxes, atol=1e-8)


def test_a_steered_run_is_the_cpus_and_can_be_divided(backend):
    once, divided, on_cpu = steered_fluid(backend), steered_fluid(backend), steered_fluid("cpu")
    once.run(120), on_cpu.run(120)
    for steps in (1, 50, 2, 67):
        divided.run(steps), divided.forces()
    assert np.array_equal(once.positions, divided.positions)
    np.testing.assert_allclose(once.positions, on_cpu.positions, atol=1e-8)
    assert once.ledger() == pytest.approx(on_cpu.ledger(), abs=1e-6) == divided.ledger()


def test_a_slider_compiles_nothing_and_a_toggle_removes_the_code():
    sim = steered_fluid("cpu")
    source, before = sim.kernel_source, sim.energies()["umbrella"]
    sim.update("umbrella", k=10.0)
    assert sim.kernel_source == source and sim.energies()["umbrella"] == pytest.approx(2 * before)
    assert sim.parameter_gradient("umbrella")["k"] == pytest.approx(before / 5)
    sim.select(["lennard_jones", "row"])
    assert "stage" not in sim.kernel_source and "row_bias_row" in sim.kernel_source


def test_second_derivatives_count_biases(backend):
    sim = steered_fluid(backend)
    sim.run(30)
    direction, start = np.random.default_rng(0).normal(size=(64, 3)), np.array(sim.positions)
    product, dense, sparse = sim.jvp(direction), sim.hessian(), sim.hessian(sparse=True)
    forces = []
    for sign in (1, -1):
        sim.positions = start + sign * 1e-6 * direction
        forces.append(sim.forces())
    np.testing.assert_allclose(product, (forces[0] - forces[1]) / 2e-6, atol=0.01)
    np.testing.assert_allclose(-dense @ direction.ravel(), product.ravel(), atol=1e-3)
    np.testing.assert_allclose(sparse.toarray(), dense, atol=1e-8)


def test_the_sensitivity_to_a_pulls_speed():
    ends = []
    for speed in (0.05 + 1e-4, 0.05 - 1e-4):
        sim = steered_fluid("cpu")
        sim.update("pull", speed=speed)
        sim.run(20)
        ends.append(np.array(sim.positions))
    found = steered_fluid("cpu").sensitivity("pull", "speed", 20)
    np.testing.assert_allclose(found, (ends[0] - ends[1]) / 2e-4, atol=1e-4 * np.abs(found).max())


def test_the_minimiser_brings_a_variable_to_its_restraint(backend):
    system, _ = chain_in_a_corner()
    size = md.cv.gyration(range(40))
    sim = md.Simulation(system, md.Restraint(size, k=1e4, s0=0.5), backend=backend)
    sim.minimize()
    assert size(sim) == pytest.approx(0.5, abs=1e-4)


def test_a_restraint_on_a_torsion_takes_the_short_way_round():
    system, phi = chain_in_a_corner()[0], md.cv.torsion(0, 1, 2, 3)
    beyond = phi(system) - np.sign(phi(system)) * (2 * np.pi - 0.2)
    sim = md.Simulation(system, md.Restraint(phi, k=100.0, s0=beyond), backend="cpu")
    assert sim.potential_energy() == pytest.approx(2.0, abs=1e-4)
    with pytest.warns(RuntimeWarning, match="jumps where the torsion s passes from pi to -pi"):
        umbrella(phi, s0=3.0)


def test_singular_geometries_give_finite_forces():
    line = md.System(np.arange(6)[:, None] * [0.1, 0, 0], mass=1.0)
    variables = {
        "coincident": md.cv.distance([0, 2], 1),
        "straight": md.cv.angle([0, 1], 2, 3),
        "collinear": md.cv.torsion([0, 1], 2, 3, 4),
        "at its reference": md.cv.rmsd(range(6), line),
    }
    terms = [wave(variable, name=name) for name, variable in variables.items()]
    assert np.abs(md.Simulation(line, terms, backend="cpu").forces()).max() < 100


def test_arguments_may_have_any_names():
    @md.bias
    def odd(t, x, variables_, r=2.0, vectors_xx=3.0, größe=1.0):
        return r * x + vectors_xx * variables_ * größe + t

    @md.bias
    def single(theta, r=2.0):
        return r * theta

    system, apart, size = chain_in_a_corner()[0], md.cv.distance(0, 50), md.cv.gyration(range(40))
    sim = md.Simulation(system, [odd(apart, size), single(apart)], backend="cpu", precision="double")
    expected = {"odd": 2 * apart(system) + 3 * size(system), "single": 2 * apart(system)}
    assert sim.energies() == pytest.approx(expected)


APART = md.cv.distance(0, 1)
BAD = {
    "no variable": (lambda sim: umbrella(k=1.0), "takes collective variables.*got none"),
    "a function": (lambda sim: umbrella(lambda sim: 1.0), "can only be observed"),
    "indices": (lambda sim: umbrella([(0, 1)]), "md.cv.distance"),
    "too many": (lambda sim: umbrella(APART, APART), "cannot take 2 collective variables"),
    "too few": (lambda sim: coupled(APART), "needs a value for b"),
    "the time given": (lambda sim: pull(APART, t=1.0), "t of pull is the time"),
    "the time updated": (lambda sim: sim.update("alternating", t=1.0), "t of alternating is the time"),
    "a default time": (lambda sim: md.bias(lambda s, t=2.0: s * t), "is the time, so its default"),
    "an array": (lambda sim: sim.update("umbrella", k=[1.0, 2.0]), "must be one number"),
    "no such atom": (lambda sim: sim.add(umbrella(md.cv.gyration([1, 64]))), "index 64"),
    "degrees": (lambda sim: md.Restraint(md.cv.angle(0, 1, 2), 1.0, 120), "give radians"),
    "replicated": (lambda sim: sim.replicate(2, 1, 1), "sim.remove"),
    "not called": (lambda sim: sim.add(umbrella), "call it"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named_and_changes_nothing(case):
    sim = steered_fluid("cpu")
    before = state(sim)
    with pytest.raises((TypeError, ValueError), match=BAD[case][1]):
        BAD[case][0](sim)
    assert state(sim) == before


def test_a_group_that_spreads_round_the_box_is_blamed_for_the_blow_up():
    system = md.System(
        [(0, 0, 0), (0.8, 0, 0), (0.4, 0.3, 0)], (2, 2, 2), velocities=[(-1, 0, 0), (1, 0, 0), (0, 0, 0)]
    )
    sim = md.Simulation(
        system, umbrella(md.cv.distance([0, 1], 2), k=1e4, s0=0.3), md.VelocityVerlet(0.001), "cpu"
    )
    with pytest.raises(md.UnstableError, match="spread round the periodic box"):
        sim.run(500)
    sim.reset()
    sim.update("umbrella", k=100.0)
    with pytest.warns(RuntimeWarning, match="spread round the periodic box"):
        sim.run(500)


@pytest.mark.parametrize("how", ["tilted", "sheared"])
def test_a_restraint_reaches_past_the_longest_cutoff_of_a_tilted_box(backend, how):
    box = [(3, 0, 0), (1.5 * (how == "tilted"), 2.6, 0), (0, 0, 3)]
    system, apart = md.System([(0, 0, 0), (0.1, 1.2, 0)], box), md.cv.distance(0, 1)
    sim = md.Simulation(system, md.Restraint(apart, 1000, 1.35), md.VelocityVerlet(0.002), backend, "double")
    if how == "sheared":
        sim.deformation = md.Deformation(xy=0.1)
    values = sim.observe("r", apart, 10)
    energies = sim.observe("U", lambda sim: sim.potential_energy(), 10)
    sim.run(2000)
    np.testing.assert_allclose(energies.values, 500 * (values.values - 1.35) ** 2, atol=1e-8)
    assert values.values.max() > 1.4 and np.abs(np.diff(values.values)).max() < 0.03


def test_an_update_is_checked_as_a_new_term_is():
    phi, system = md.cv.torsion(0, 1, 2, 3), chain_in_a_corner()[0]
    sim = md.Simulation(system, [md.Restraint(phi, 10, 1.0), umbrella(phi)], backend="cpu")
    with pytest.raises(ValueError, match=r"do not fit md.cv.distance.*add a new term"):
        sim.update("restraint", variables=md.cv.distance(0, 1))
    with pytest.raises(ValueError, match="s0 of restraint is 120: give radians"):
        sim.update("restraint", s0=120)
    with pytest.warns(RuntimeWarning, match="jumps where the torsion"):
        sim.update("umbrella", s0=3.0)
    with pytest.raises(ValueError, match=r"a restraint on md.cv.torsion\(0, 1, 2, 3\) already"):
        sim.add(md.Restraint(md.cv.torsion(1, 2, 3, 4), 10, 1.0))
