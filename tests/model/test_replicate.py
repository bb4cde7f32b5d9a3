"""Copies of a box, and the host's neighbour search in tilted ones."""

import itertools
import re

import numpy as np
import pytest

import mdwidget as md
from mdwidget.model.box import cell_of, minimum_image
from mdwidget.model.neighbours import close_pairs, nearest_atoms

FCC = np.array([[0, 1, 1], [1, 0, 1], [1, 1, 0]]) / 2
BOXES = {
    "rectangular": np.diag([1.5, 2.0, 1.7]),
    "rhombohedral": 3 * FCC,
    "left-handed": 3 * FCC[[1, 0, 2]],
    "far from reduced": np.array([[2, 0, 0], [4.7, 1.8, 0], [-2.9, 2.4, 1.6]]),
    "hexagonal plane": np.array([[2, 0], [-1, 3**0.5]]),
}
each_box = pytest.mark.parametrize("box", BOXES.values(), ids=BOXES)


def scattered(box, n, **arguments):
    positions = np.random.default_rng(0).uniform(-1, 2, (n, len(box))) @ box
    return md.System(positions, box, dimensions=len(box), **arguments)


def lengths(system, pairs):
    i, j = pairs[:, :2].astype(int).T
    return np.linalg.norm(minimum_image(system.positions[i] - system.positions[j], system.box), axis=1)


@each_box
def test_the_search_finds_what_trying_every_image_finds(box):
    system = scattered(box, 40)
    cell = cell_of(system.box, len(box))
    inside = system.positions[:, : len(box)] @ np.linalg.inv(box) % 1 @ box
    shifts = np.array(list(itertools.product(range(-6, 7), range(-3, 4), range(-2, 3))))[:, : len(box)] @ box
    distances = np.linalg.norm((inside[:, None] - inside)[:, :, None] + shifts, axis=3).min(axis=2)
    for reach in (0.4, cell.longest_cutoff, 1.3 * cell.longest_cutoff):
        wanted = np.argwhere(np.triu(distances < reach, 1))
        assert sorted(close_pairs(reach, system.positions, cell).tolist()) == wanted.tolist()
    assert nearest_atoms(2, system.positions, cell)[0] == pytest.approx(np.sort(distances)[:, :2])


@each_box
def test_copies_keep_every_property_and_every_pairs_length(box):
    each = np.arange(1.0, 31)
    system = scattered(box, 30, mass=each, charge=-each, sigma=each / 9, epsilon=each / 7, fixed=[3])
    pairs = close_pairs(0.7, system.positions, cell_of(system.box, len(box)))
    system = system.replace(
        elements=list("ABC" * 10),
        velocities=system.positions,
        bonds=pairs[::2],
        exclusions=pairs[::2],
        special=pairs[1::2],
        constraints=np.column_stack([pairs, lengths(system, pairs)])[::3],
    )
    counts = (2, 3, 2)[: len(box)]
    large, copies = system.replicate(*counts), np.prod(counts)
    assert large.box[: len(box), : len(box)] == pytest.approx(box * np.array(counts)[:, None])
    for key in ("mass", "charge", "sigma", "epsilon", "elements", "velocities"):
        assert np.array_equal(getattr(large, key), np.concatenate([getattr(system, key)] * copies))
    assert large.fixed.tolist() == list(range(3, 30 * copies, 30))
    for key in ("bonds", "exclusions", "special"):
        wanted = np.repeat(np.sort(lengths(system, getattr(system, key))), copies)
        assert np.sort(lengths(large, getattr(large, key))) == pytest.approx(wanted)
    assert len(large.constraints) == copies * len(system.constraints) > 0
    assert lengths(large, large.constraints) == pytest.approx(large.constraints[:, 2])


def test_diamonds_two_atoms_become_a_network_of_four_bonds_each():
    diamond = md.System([[0, 0, 0], [0.0892] * 3], 0.3567 * FCC, bonds=[(0, 1)]).replicate(3)
    assert np.bincount(diamond.bonds.ravel()).tolist() == [4] * 54
    assert lengths(diamond, diamond.bonds) == pytest.approx(0.1545, abs=2e-4)


def test_a_molecule_longer_than_half_the_cell_keeps_its_own_special_pair():
    chain = np.array([[0.3 + 0.12 * k, 0.05 * k, 0] for k in range(4)]) % 0.5
    system = md.System(chain, (0.5, 1, 1), bonds=[(0, 1), (1, 2), (2, 3)], special=[(0, 3)])
    large = system.replicate(4, 1, 1)
    assert lengths(large, large.special) == pytest.approx([0.39] * 4)


def test_counts_come_in_several_forms():
    solid, plane = md.System([[0, 0, 0]], (1, 1, 1)), md.System([[0, 0]], (1, 1), dimensions=2)
    assert [len(solid.replicate(counts)) for counts in (2, (1, 2, 3), np.array([2, 2, 1]))] == [8, 6, 4]
    assert [len(plane.replicate(*counts)) for counts in [(3,), (2, 3), (2, 3, 1)]] == [9, 6, 6]


@pytest.mark.parametrize(
    ("box", "counts", "words"),
    [
        pytest.param(None, (2,), "open space", id="no box"),
        pytest.param((1, 1, 1), (2, 2), "one for each", id="two counts"),
        pytest.param((1, 1, 1), (2, 0, 2), "number of copies", id="zero"),
        pytest.param((1, 1, 1), (1.5,), "number of copies", id="fraction"),
        pytest.param((1, 1, 1), (10**7,), "fewer copies", id="absurd"),
    ],
)
def test_what_cannot_be_replicated_is_refused(box, counts, words):
    with pytest.raises((ValueError, TypeError), match=words):
        md.System([[0, 0, 0]], box).replicate(*counts)


@each_box
def test_a_small_cell_is_told_the_fewest_copies_that_do(box):
    system, term = scattered(box / 4, 1), md.LennardJones(cutoff=1.0)
    with pytest.raises(ValueError, match=r"system\.replicate") as error:
        md.Simulation(system, term, backend="cpu")
    counts = np.array(re.search(r"replicate\((.*)\)", str(error.value))[1].split(","), int)
    term.parts_in(system, system.replicate(counts).box)
    term.replace(cutoff=float(re.search(r"at most (\S+) nm", str(error.value))[1])).parts_in(
        system, system.box
    )
    for fewer in counts - np.eye(len(box), dtype=int):
        with pytest.raises(ValueError, match="replicate"):
            term.parts_in(system, system.replicate(fewer).box)


def test_repr_gives_a_tilted_boxs_angles():
    system = md.System(np.eye(3), 2**0.5 * FCC, bonds=[(0, 1), (1, 2)], constraints=[(0, 1, 0.1)])
    assert repr(system) == "<System of 3 atoms, 2 bonds, 1 constraint, 1 x 1 x 1 nm at 60, 60, 60 degrees>"
