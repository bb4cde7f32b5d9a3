"""Where a box that changes within the compiled loop could leave something stale, cut or lost."""

import numpy as np
import pytest
from support.molecules import helices, rows
from support.straining import afresh, fluid, rigid_water, springs, volume
from support.systems import argon, now

import mdwidget as md
from mdwidget.model.box import minimum_image

FULL = md.Barostat(30.0, 0.1, coupling="full")


def assert_forces_are_fresh(sim, tolerance=1e-9):
    expected = afresh(sim).forces()
    assert np.abs(sim.forces() - expected).max() <= tolerance * np.abs(expected).max()


def strained(sim, system, how):
    other = md.Simulation(system, sim.interactions, md.VelocityVerlet(0.001), sim.backend, "double", seed=1)
    other.barostat, other.deformation = (FULL, None) if how == "barostat" else (None, md.Deformation(xy=8.0))
    other.run(100)
    return other


@pytest.mark.slow
@pytest.mark.parametrize("how", ["barostat", "shear"])
def test_it_makes_no_difference_which_images_are_given(how, backend):
    """Each atom is up to four boxes away, so every molecule is cut, and the first lies on a corner."""
    sim = rigid_water(backend)
    whole = now(sim).replace(positions=sim.positions - sim.positions[0])
    images = np.random.default_rng(0).integers(-4, 5, (192, 3)) @ whole.box
    one, other = (
        strained(sim, each, how) for each in (whole, whole.replace(positions=whole.positions + images))
    )
    np.testing.assert_allclose(other.box, one.box, atol=1e-7)
    assert np.abs(minimum_image(other.positions - one.positions, one.box)).max() < 1e-6
    assert other.ledger() == pytest.approx(one.ledger(), abs=1e-3)


@pytest.mark.slow
def test_bonds_and_exclusions_across_a_face_survive_flips(backend):
    terms = md.HarmonicBond(rows(2), r0=0.38, k=2e4), md.LennardJones(cutoff=0.8, truncation="force-shifted")
    system = helices(positions=helices().positions % (1.9, 2.0, 2.3))
    sim = md.Simulation(system, terms, md.Langevin(0.002, 100.0, 20.0), backend, "double", seed=1)
    sim.deformation = md.Deformation(xy=2.0)
    sim.run(1000)
    assert_forces_are_fresh(sim)
    assert sim.energies()["harmonic_bond"] < 100


@pytest.mark.slow
def test_no_neighbour_is_lost_as_a_gas_is_squeezed_to_a_liquid(backend):
    term = md.LennardJones(cutoff=0.8, truncation="force-shifted")
    sim = md.Simulation(argon(343, 1.2), term, md.Langevin(0.005, 120.0, 20.0), backend, "double", seed=1)
    sim.barostat = md.Barostat(100.0, 0.1)
    for _ in range(8):
        sim.run(61)
        assert_forces_are_fresh(sim)
    assert volume(sim) < 20


@pytest.mark.slow
def test_the_list_notices_pairs_that_the_strain_alone_brings_together(backend):
    """The atoms are at rest in the flow, and too heavy for their forces to move them."""
    term = md.LennardJones(cutoff=0.8, truncation="force-shifted")
    sim = md.Simulation(argon(216, 0.7, 0.0, mass=1e12), term, md.VelocityVerlet(0.005), backend, "double")
    sim.deformation = md.Deformation(xy=0.7, zz=-0.3)
    for _ in range(12):
        sim.run(23)
        assert_forces_are_fresh(sim)


def test_a_term_that_is_switched_off_leaves_no_pressure_behind(backend):
    sim = fluid(backend, barostat=md.Barostat(30.0, 0.1))
    sim.run(40)
    sim.toggle("lennard_jones", False)
    gas = md.Simulation(
        now(sim).replace(box=sim.box), (), sim.integrator, backend, "double", sim.stepper.engine.seed
    )
    gas.barostat = sim.barostat
    gas.stepper.step, gas.stepper.coupling.state = sim.step, sim.stepper.coupling.state
    for each in (sim, gas):
        each.run(5)
    np.testing.assert_allclose(sim.box, gas.box, rtol=1e-10)


@pytest.mark.slow
def test_barostats_that_differ_only_in_their_axes_do_not_share_code(backend):
    sim, _ = springs(backend, None)
    for axis in (0, 2, 0):
        sim.barostat, before = md.Barostat([5.0 if a == axis else None for a in range(3)], 0.1), sim.box
        sim.run(5)
        assert np.argwhere(sim.box != before).tolist() == [[axis, axis]]


def test_a_straight_angle_and_a_lone_atom_at_rest_give_no_nan(backend):
    line = md.System([[0, 0, 0], [0.3, 0, 0], [0.6, 0, 0]], (3, 3, 3))
    for system, terms in [
        (line, md.HarmonicAngle([(0, 1, 2)], theta0=2.0, k=10.0)),
        (argon(1, 3.0, 0.0), ()),
    ]:
        sim = md.Simulation(system, terms, backend=backend, barostat=md.Barostat(0.0))
        sim.run(45)
        assert np.isfinite(sim.pressure_tensor()).all() and volume(sim) == pytest.approx(27, rel=0.01)


def test_a_tether_keeps_the_box_from_flipping_but_not_the_shear_from_going_on(backend):
    sim = fluid(backend, md.Langevin(0.005, 120.0, 20.0))
    sim.add(md.Tether([0], k=1.0))
    sim.deformation = md.Deformation(xy=1.0)
    sim.run(400)
    assert sim.box[1, 0] == pytest.approx(2 * sim.box[0, 0])
    assert sim.energies()["lennard_jones"] == pytest.approx(
        afresh(sim).energies()["lennard_jones"], rel=1e-10
    )


def test_a_surface_tension_does_not_depend_on_the_order_of_the_vectors():
    crystal, term = (
        md.build.lattice("fcc", 4, constant=0.53),
        md.LennardJones(cutoff=0.8, truncation="force-shifted"),
    )
    barostat, sides = md.Barostat(0.0, 0.1, coupling="semi-isotropic", surface_tension=50.0), []
    for order in ([0, 1, 2], [2, 1, 0]):
        system = crystal.replace(box=crystal.box[order])
        sim = md.Simulation(system, term, md.Langevin(0.005, 0.0), "cpu", "double", barostat=barostat)
        minimised = sim.fork()
        minimised.minimize(cell=True)
        sim.run(2000)
        sides += [each.box.sum(axis=0) for each in (sim, minimised)]
    assert sides[0][0] > 1.02 * sides[0][2]
    np.testing.assert_allclose(sides, [sides[0]] * 4, rtol=1e-4)


def test_a_surface_tension_that_could_not_act_is_refused():
    with pytest.raises(ValueError, match="x and y, which are both held"):
        md.Barostat((None, None, 1.0), coupling="semi-isotropic", surface_tension=5.0)
    barostat, leaning = (
        md.Barostat(1.0, coupling="anisotropic", surface_tension=5.0),
        [[3, 0, 1], [0, 3, 0], [0, 0, 3]],
    )
    sim = md.Simulation(md.System([[0, 0, 0], [1, 1, 1]], leaning), backend="cpu")
    with pytest.raises(ValueError, match="interfaces across z"):
        sim.barostat = barostat
    with pytest.raises(ValueError, match="interfaces across z"):
        sim.minimize(cell=barostat)
    sim.box, sim.barostat = (3, 3, 3), barostat
    with pytest.raises(ValueError, match="interfaces across z"):
        sim.box = leaning


@pytest.mark.parametrize("cause", ["barostat", "deformation"])
def test_a_tether_on_a_distant_image_does_not_jump_when_the_forces_are_rebuilt(cause, tmp_path):
    sim = fluid("cpu", md.Langevin(0.005, 100.0))
    x0, y0, z0 = np.array(sim.positions[5])
    sim.positions[5] += 3 * sim.box[0] + 2 * sim.box[1]
    sim.add(md.Tether([5], k=500.0, x0=x0, y0=y0, z0=z0))
    setattr(sim, cause, md.Barostat(100.0, 0.2) if cause == "barostat" else md.Deformation(xy=0.05))
    changes = [
        lambda: sim.update("lennard_jones", cutoff=0.8),
        lambda: sim.update("tether", k=500.0),
        lambda: setattr(sim, "box", sim.box),
        lambda: setattr(sim, "positions", np.array(sim.positions)),
    ]
    for change in changes:
        sim.run(200)
        energy = sim.energies()["tether"]
        assert sim.parameter_gradient("tether")["k"] == pytest.approx(energy / 500.0)
        change()
        sim.save(tmp_path / "run.npz")
        for each in (sim, sim.fork(), md.load(tmp_path / "run.npz", "cpu")):
            assert each.energies()["tether"] == pytest.approx(energy, rel=1e-8)
