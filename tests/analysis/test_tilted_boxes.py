"""Derivatives, analyses, scripts and the widget's workings in a tilted box, and with rigid molecules."""

from types import SimpleNamespace

import numpy as np
import pytest

import mdwidget as md
from mdwidget.core.stability import nearest_pairs
from mdwidget.model.box import minimum_image, wrapped
from mdwidget.ui.controls import drag
from mdwidget.ui.physics import density, parameters
from mdwidget.ui.transport import geometry
from mdwidget.ui.transport.slicing import Slice

pytestmark = pytest.mark.slow
FCC = np.array([[0, 1, 1], [1, 0, 1], [1, 1, 0]]) / 2


def argon(backend, jitter=0.01):
    system = md.System([[0, 0, 0]], 0.53 * FCC).replicate(5)
    moves = np.random.default_rng(0).normal(0, jitter, (125, 3))
    system = system.replace(positions=system.positions + moves)
    return md.Simulation(system, md.LennardJones(cutoff=0.72), backend=backend, precision="double")


def rigid_water(backend):
    shape = np.array([[0, 0, 0], [0.1, 0, 0], [-0.0333, 0.0943, 0]])
    held = [(i, j, np.linalg.norm(shape[i] - shape[j])) for i, j in [(0, 1), (0, 2), (1, 2)]]
    atoms = {"mass": [16, 1, 1], "sigma": [0.3166, 0, 0], "epsilon": [0.65, 0, 0], "elements": list("OHH")}
    system = md.System(shape, 0.5 * FCC, constraints=held, **atoms).replicate(4)
    system = system.replace(positions=system.positions @ np.linalg.inv(system.box) % 1 @ system.box)
    return md.Simulation(system, md.LennardJones(cutoff=0.5), md.Langevin(0.002, 300, 5), backend)


def test_second_derivatives_with_ewald_match_differences_of_the_forces(backend):
    salt = md.System([[0, 0, 0], [0.282, 0, 0]], 0.564 * FCC, charge=[1, -1]).replicate(3, 3, 4)
    rng = np.random.default_rng(1)
    start, direction = salt.positions + rng.normal(0, 0.02, (72, 3)), rng.normal(size=(72, 3))
    sim = md.Simulation(
        salt.replace(positions=start), md.Ewald(cutoff=0.48), backend=backend, precision="double"
    )
    change, hessian = sim.jvp(direction), sim.hessian()
    forces = []
    for step in (1e-6, -1e-6):
        sim.positions = start + step * direction
        forces.append(np.array(sim.forces()))
    close = {"abs": 1e-4 * np.abs(change).max()}
    assert change == pytest.approx((forces[0] - forces[1]) / 2e-6, **close)
    assert -hessian @ direction.ravel() == pytest.approx(change.ravel(), **close)


def test_atom_energies_add_up_and_a_crystal_has_three_zero_modes(backend):
    sim = argon(backend)
    shares = sim.atom_energies()
    assert shares.sum() == pytest.approx(sum(sim.energies().values()))
    wavenumbers = argon(backend, jitter=0).normal_modes().wavenumbers
    assert np.abs(wavenumbers[:3]).max() < 0.05 and wavenumbers[3] > 5


def test_an_overlap_across_a_tilted_face_is_found():
    system = md.System([[0, 0, 0], 2 * FCC[2] + [0.01, 0, 0], [0.5, 0.5, 0.5]], 2 * FCC)
    pairs, distances = nearest_pairs(system.positions, system.box, system)
    assert (pairs[0].tolist(), distances[0]) == ([0, 1], pytest.approx(0.01))


def test_g_of_r_does_not_depend_on_which_vectors_span_the_lattice(backend):
    system = argon(backend).system
    curves = []
    for box in (system.box, [[1, 0, 0], [3, 1, 0], [0, -2, 1]] @ system.box):
        sim = md.Simulation(system.replace(box=box), backend=backend)
        rdf = md.analysis.RadialDistribution(sim, r_max=0.7, bins=14)
        rdf.sample()
        curves.append(rdf.arrays()["g"])
    shells = 4 / 3 * np.pi * np.diff(np.linspace(0, 0.7, 15) ** 3) * 124 / abs(np.linalg.det(system.box))
    assert (curves[0] * shells)[:9].sum() == pytest.approx(12)
    assert curves[1] == pytest.approx(curves[0])


def test_a_script_rebuilds_the_box_bonds_and_constraints():
    system = rigid_water("cpu").system
    sim = md.Simulation(system.replace(bonds=[(0, 1)]), md.LennardJones(cutoff=0.5), backend="cpu")
    sim.box = 1.1 * sim.box
    scope = {}
    exec(sim.to_python(), scope)
    for key in ("box", "bonds", "constraints"):
        assert np.array_equal(getattr(scope["sim"].system, key), getattr(sim.system, key))
    assert np.array_equal(scope["sim"].box, sim.box)


def test_the_sliders_reach_as_far_as_the_box_allows_and_keep_water_rigid(backend):
    sim = rigid_water(backend)
    md.LennardJones(cutoff=parameters.longest_cutoff(sim.system, sim.box)).parts_in(sim.system, sim.box)
    for wanted in (0.5 * density.density(sim), density.densest(sim)):
        density.set_density(sim, wanted)
        assert density.density(sim) == pytest.approx(wanted)
        assert sim.box / sim.box.max() == pytest.approx(2 * FCC)
        i, j = sim.system.constraints[:, :2].astype(int).T
        arms = minimum_image(sim.positions[i] - sim.positions[j], sim.box)
        assert np.linalg.norm(arms, axis=1) == pytest.approx(sim.system.constraints[:, 2], rel=1e-4)
    assert parameters.longest_cutoff(sim.system, sim.box) == pytest.approx(0.5, rel=1e-3)
    sim.run(20)


def test_rigid_water_is_drawn_with_two_sticks():
    sim = rigid_water("cpu")
    assert geometry.bonds(sim).tolist() == [[o, o + k] for o in range(0, 192, 3) for k in (1, 2)]


def test_listed_bonds_are_drawn_until_their_term_is_unticked():
    system = md.System(np.eye(3), bonds=[(0, 1), (1, 2)])
    sim = md.Simulation(system, md.HarmonicBond([(1, 0), (0, 2)], r0=1.4, k=1.0), backend="cpu")
    assert geometry.bonds(sim).tolist() == [[0, 1], [1, 2]]
    sim.select([])
    assert geometry.bonds(sim).tolist() == [[1, 2]]


def test_the_slab_of_a_huge_system_lies_along_the_box(monkeypatch):
    monkeypatch.setattr(geometry, "MOST_DRAWN_ATOMS", 50)
    sim = argon("cpu")
    assert set(Slice().cut(np.asarray(sim.positions), sim.box, 3)[0] % 5) == {2, 3}


def test_the_hand_drags_a_rigid_molecule_through_a_tilted_face(backend):
    system = rigid_water("cpu").system
    system = system.replace(positions=system.positions + 3 * system.box[1])
    sim = md.Simulation(system, integrator=md.VelocityVerlet(0.002), backend=backend)
    session = SimpleNamespace(simulation=sim, branch=None, compile=lambda work: work())
    hand, start = drag.Drag(session), wrapped(system.positions, system.box)[0]
    hand._pull = drag._Pull(0, start, start + np.array([-0.3, 0, 0]))
    for _ in range(60):
        hand.follow()
        sim.run(10)
    assert sim.positions[0] - system.positions[0] == pytest.approx([-0.3, 0, 0], abs=0.03)
    hand.close()
    arm = minimum_image(sim.positions[1] - sim.positions[0], sim.box)
    assert np.linalg.norm(arm) == pytest.approx(0.1, rel=1e-4)


def test_stretching_a_tilted_box_is_no_diffusion(backend):
    sim = md.Simulation(argon("cpu").system, backend=backend, precision="double")
    msd = md.analysis.MeanSquareDisplacement(sim)
    for _ in range(40):
        msd.sample()
        sim.box = 1.005 * sim.box
        sim.run(1)
    assert np.nanmax(msd.arrays()["msd"]) < 1e-12
