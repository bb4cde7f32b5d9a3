"""Molecules that were taken apart come back as they were, when their terms return with relax=True."""

import functools
import itertools

import numpy as np
import pytest
from support.peptide import BONDED, peptide

import mdwidget as md
from mdwidget.model.box import minimum_image
from mdwidget.model.molecules import molecules


def chiralities(sim, positions):
    """The sign of the volume that its arms span, for every atom with four bonds."""
    both = np.concatenate([sim.system.bonds, sim.system.bonds[:, ::-1]])
    centres = np.flatnonzero(np.bincount(both[:, 0]) == 4)
    arms = np.array([positions[both[both[:, 0] == atom, 1][:3]] - positions[atom] for atom in centres])
    return np.sign(np.linalg.det(minimum_image(arms, sim.box))).tolist()


def alpha_spacings(sim):
    """0.38 nm across a trans peptide bond, and 0.29 nm across a cis one."""
    alphas = np.asarray(sim.positions)[np.equal(sim.system.names, "CA")]
    return np.linalg.norm(minimum_image(np.diff(alphas, axis=0), sim.box), axis=1)


def assert_healthy(sim):
    spacings = []
    for _ in range(10):
        sim.run(30)
        spacings.append(alpha_spacings(sim))
    energies = sim.energies()
    assert energies["harmonic_bond"] < 100 and energies["harmonic_angle"] < 250
    assert energies["periodic_torsion"] < 220 and sim.temperature() < 450
    assert chiralities(sim, np.asarray(sim.positions)) == chiralities(sim, sim.system.positions)
    assert np.mean(spacings, axis=0).min() > 0.35  # no peptide bond is cis or twisted


def switch(sim, names, on):
    sim.select({*sim.enabled, *names} if on else {*sim.enabled} - {*names}, relax=on)


def scatter(sim, width):
    """As a long run without bonded terms would."""
    sim.positions = sim.positions + np.random.default_rng(0).normal(0, width, (sim.system.n_atoms, 3))


@functools.cache
def come_apart():
    sim = peptide("cpu")
    switch(sim, BONDED, False)
    sim.run(3000)
    return sim


@pytest.mark.slow
@pytest.mark.parametrize("order", list(itertools.permutations(BONDED)), ids="-".join)
def test_a_peptide_comes_back_in_any_order(order, backend):
    sim = peptide(backend)
    sim.stepper.restore(come_apart().stepper.checkpoint())
    for name in order[:-1]:
        switch(sim, [name], True)
        sim.run(1500)
    switch(sim, order[-1:], True)
    assert_healthy(sim)  # at once: as its charged ends meet in vacuum, they may twist a sound peptide bond
    sim.run(1500)
    assert sim.energies()["harmonic_bond"] < 100 and sim.temperature() < 450
    assert chiralities(sim, np.asarray(sim.positions)) == chiralities(sim, sim.system.positions)


@pytest.mark.slow
@pytest.mark.parametrize("name", BONDED)
def test_one_bonded_term_may_be_off_for_long(name, backend):
    sim = peptide(backend)
    switch(sim, [name], False)
    sim.run(12_500)
    switch(sim, [name], True)
    assert_healthy(sim)


@pytest.mark.slow
@pytest.mark.parametrize("first", [(), ("harmonic_angle",)], ids=["at_once", "angles_first"])
def test_water_makes_room_for_a_peptide_that_has_spread_round_the_box(first, backend):
    sim = peptide(backend, wet=True)
    switch(sim, BONDED, False)
    rng, cluster = np.random.default_rng(0), sim.context.rigid.cluster
    solvent = np.isin(sim.system.residue_names, ["HOH", "NA", "CL"])
    sim.positions = sim.positions + rng.normal(0, 0.6, (cluster.max() + 1, 3))[cluster] * ~solvent[:, None]
    before = np.array(sim.positions)
    switch(sim, first or BONDED, True)
    assert np.median(np.linalg.norm(sim.positions - before, axis=1)[solvent]) < 0.1
    assert not molecules(np.array(sim.positions), sim.system.bonds, sim.context.cell).endless.any()
    sim.run(500)
    switch(sim, BONDED, True)
    assert_healthy(sim)


@pytest.mark.slow
def test_a_healthy_molecule_keeps_its_conformation_and_its_chirality(backend):
    sim = peptide(backend)
    sim.run(2000)
    sim.positions = mirrored = -np.array(sim.positions)
    sim.select(sim.enabled, relax=True)
    np.testing.assert_allclose(sim.positions, mirrored, atol=1e-5)


def ring(backend, beads=12, **changes):
    turn = 2 * np.pi * np.arange(beads) / beads
    positions = 1.5 + 0.35 / (2 * np.sin(np.pi / beads)) * np.column_stack(
        [np.cos(turn), np.sin(turn), 0 * turn]
    )
    pairs = np.column_stack([np.arange(beads), np.roll(np.arange(beads), -1)])
    system = md.System(positions, (6.0, 6.0, 6.0), exclusions=pairs, **changes)
    terms = md.HarmonicBond(pairs, r0=0.35, k=5e4), md.Repulsion(cutoff=0.8)
    return md.Simulation(system, terms, md.Langevin(0.002, 300.0, 5.0), backend)


@pytest.mark.parametrize("fixed", [(), (0,)], ids=["free", "held"])
def test_a_ring_is_not_closed_round_the_box(fixed, backend):
    sim = ring(backend, fixed=fixed)
    start = np.array(sim.positions)
    sim.positions = start[0] + np.outer(np.arange(12), [0.5, 0, 0])
    sim.select(sim.enabled, relax=True)
    assert sim.energies()["harmonic_bond"] < 10
    assert not fixed or np.array_equal(sim.positions[0], start[0])


@pytest.mark.slow
def test_a_chain_is_taken_out_of_a_ring_that_it_has_threaded(backend):
    benzene = pytest.importorskip("ase.build").molecule("C6H6").positions / 10
    rod = np.outer(np.arange(4) - 1.5, [0, 0, 0.15])
    system = md.System(np.vstack([benzene, rod + np.array([0.9, 0, 0])]), elements=[*"CCCCCCHHHHHHCCCC"])
    model = md.elastic_model(system, backend=backend, seed=1)
    model.select([name for name in model.enabled if name != "Packing"])
    model.positions = np.vstack([benzene, rod])
    model.select(model.enabled, relax=True)
    assert model.energies()["harmonic_bond"] < 30


def test_morse_bonds_that_have_broken_stay_broken(backend):
    system = md.System([[0, 0, 0], [0.15, 0, 0], [0.3, 0, 0]])
    terms = md.MorseBond([(0, 1)], D=400.0, a=20.0, r0=0.15), md.HarmonicBond([(1, 2)], r0=0.15, k=1e5)
    sim = md.Simulation(system, terms, backend=backend)
    sim.positions = [[-2, 0, 0], [0, 0, 0], [1, 0, 0]]
    sim.select(sim.enabled, relax=True)
    assert np.diff(sim.positions[:, 0]) == pytest.approx([2.425, 0.15], abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["molecule", "crystal"])
def test_a_structure_from_a_file_gets_its_shape_back(kind, backend):
    build = pytest.importorskip("ase.build")
    atoms = build.molecule("isobutane") if kind == "molecule" else build.bulk("Si", cubic=True).repeat(3)
    sim = md.elastic_model(atoms, backend=backend, seed=1)
    springs = [name for name in sim.enabled if name not in ("repulsion", "attraction")]
    switch(sim, springs, False)
    scatter(sim, 0.5)
    switch(sim, springs, True)
    sim.run(200)
    assert sum(sim.energies()[name] for name in springs) < 3 * 2.5 * sim.system.n_atoms
    assert chiralities(sim, np.asarray(sim.positions)) == chiralities(sim, sim.system.positions)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["polymer", "water"])
def test_a_preset_comes_back_in_a_larger_box(name, backend):
    sim = md.presets.load(name, backend=backend)
    names = sim.enabled
    bond = next(term for term in sim.interactions if term.name.endswith("_bond"))
    healthy = sim.energies()[bond.name]
    if sim.box is not None:
        sim.box = 1.05 * sim.box
    scatter(sim, 0.8)
    sim.select(names, relax=True)
    sim.run(500)
    assert sim.energies()[bond.name] < 2 * healthy
