"""Neighbour lists and pair forces against a sum over all pairs."""

import contextlib

import numpy as np
import pytest
from backends.cpu.rig import PRECISIONS, brute_force, cell_with, scale, soft_engine, verlet

from mdwidget.backends.cpu import engine as cpu
from mdwidget.backends.engine import Exploded

TOLERANCE = {"single": 2e-5, "double": 1e-11}
# Atoms, the region they fill, the box, the cutoff.
CASES = {
    "one-atom": (1, (1, 1, 1), (3, 3, 3), 1.0),
    "nine-atoms": (9, (2, 2, 2), (2, 2, 2), 1.0),
    "half-the-box": (301, (2, 2, 2), (2, 2, 2), 1.0),
    "two-pencils": (400, (3, 3, 3), (3, 3, 3), 1.0),
    "many-pencils": (900, (5, 6, 7), (5, 6, 7), 1.0),
    "outside-the-box": (500, (40, 40, 40), (4, 5, 4), 1.0),
    "long-box": (500, (2, 2, 60), (2, 2, 60), 1.0),
    "dilute": (700, (18, 18, 18), (18, 18, 18), 1.0),
    "crowded": (700, (0.7, 0.7, 0.7), (5, 5, 5), 1.0),
    "open": (600, (5, 5, 5), (0, 0, 0), 1.0),
    "open-and-dilute": (600, (18, 18, 18), (0, 0, 0), 1.0),
    "slab": (600, (5, 5, 5), (5, 0, 5), 1.0),
    "flat": (500, (12, 12, 0), (12, 12, 0), 1.0),
    "speck-in-a-huge-box": (300, (3, 3, 3), (1e5, 1e5, 1e5), 1.0),
}


def scatter(n, region, seed=0):
    return (np.random.default_rng(seed).random((n, 3)) - 0.5) * region


def assert_right(engine, lengths, cutoff, **options):
    forces, energy, virial = brute_force(engine.positions(), lengths, cutoff, **options)
    tolerance = TOLERANCE[engine.precision]
    np.testing.assert_allclose(engine.forces(), forces, atol=tolerance * max(1, np.abs(forces).max()), rtol=0)
    measured = engine.measure()
    assert (measured.energies[0], np.trace(measured.virial)) == pytest.approx((energy, virial), rel=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("case", CASES)
def test_no_pair_is_missed_or_counted_twice(case, precision):
    n, region, lengths, cutoff = CASES[case]
    velocities = scatter(n, 4 * np.sign(region), seed=1)
    engine = soft_engine(scatter(n, region), lengths, cutoff, precision, velocities=velocities)
    for _ in range(4):
        assert_right(engine, lengths, cutoff)
        engine.advance(7, verlet(0.004), 0)


def test_atoms_on_faces_and_on_each_other():
    lattice = np.indices((7, 7, 7)).reshape(3, -1).T * 0.75  # the last layer is the first one's image
    assert_right(soft_engine(lattice, (4.5,) * 3, 1.2), (4.5,) * 3, 1.2)


@pytest.mark.parametrize("count", range(1, 6))
def test_columns_and_exclusions_follow_the_sort(count):
    rng = np.random.default_rng(count)
    columns = rng.random((203, count))
    exclusions = [(i, j) for i, j in rng.integers(203, size=(2000, 2)) if i != j]
    engine = soft_engine(scatter(203, 3), (3, 3, 3), 1.2, columns=columns, exclusions=exclusions)
    assert_right(engine, (3, 3, 3), 1.2, columns=columns, exclusions=exclusions)
    engine.advance(40, verlet(0.01), 0)
    assert_right(engine, (3, 3, 3), 1.2, columns=columns, exclusions=exclusions)


def test_no_cutoff():
    engine = soft_engine(scatter(333, 5), (0, 0, 0), 20.0, reach=np.inf, exclusions=[(0, 5)])
    engine.advance(30, verlet(0.001), 0)
    assert engine._state.sorts > 1
    assert_right(engine, (0, 0, 0), 20.0, exclusions=[(0, 5)])


def imploding():
    positions = scatter(600, 12)
    return soft_engine(positions, (0, 0, 0), 1.0, velocities=-positions, mass=1e4)


def test_the_list_grows_as_the_atoms_condense():
    engine = imploding()
    before = engine._state.capacity
    engine.advance(95, verlet(0.01), 0)
    assert engine._state.capacity > before
    assert_right(engine, (0, 0, 0), 1.0)


def test_a_list_made_in_pieces_gives_the_same_bits(monkeypatch):
    whole = imploding()
    monkeypatch.setattr(cpu, "MOST_GROUPS", 0)
    monkeypatch.setattr(cpu, "MOST_GROUPS_PER_ATOM", 9)
    pieces = imploding()
    for engine in (whole, pieces):
        engine.advance(95, verlet(0.01), 0)
    assert whole._state.list_is_whole and not pieces._state.list_is_whole
    assert np.array_equal(whole.velocities(), pieces.velocities())
    assert np.array_equal(whole.measure().virial, pieces.measure().virial)


def test_far_flung_atoms_leave_the_grid_small_and_the_cluster_exact():
    positions = np.concatenate([scatter(300, 4) + 1000, scatter(100, 1e5)])
    engine = soft_engine(positions, (0, 0, 0), 1.0, "single")
    assert engine._arrays["bin_counts"][:3].prod() <= 8 * len(positions)
    assert_right(engine, (0, 0, 0), 1.0)


@pytest.mark.parametrize(("factor", "sorts"), [(1.001, False), (0.999, False), (0.98, True)])
def test_scaling_keeps_the_list_until_the_skin_is_used_up(factor, sorts):
    engine = soft_engine(scatter(400, 5), (5, 5, 5), 1.0)
    before = engine._state.sorts
    for k in range(1, 13):
        scale(engine, factor)
        assert_right(engine, (5 * factor**k,) * 3, 1.0)
    assert (engine._state.sorts > before) == sorts


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("lengths", [(4, 4, 4), (0, 0, 0)], ids=["periodic", "open"])
@pytest.mark.parametrize("speed", [1e10, 1e30, 1e300, np.inf, np.nan])
def test_a_runaway_raises_and_restore_recovers(speed, lengths, precision):
    positions, velocities = scatter(100, 4), scatter(100, 1)
    engine = soft_engine(positions, lengths, 1.0, precision)
    engine.checkpoint()
    velocities[37, 1] = speed
    engine.load(positions, velocities, cell_with(lengths))
    with pytest.raises(Exploded):
        engine.advance(10**9, verlet(0.01), 0)
    engine.restore()
    assert np.array_equal(engine.positions(), positions)
    assert_right(engine, lengths, 1.0)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("factor", [1e-320, 1e-30, 1e30, 1e200, np.inf, np.nan])
def test_a_box_that_collapses_or_blows_up_neither_crashes_nor_hangs(factor, precision):
    positions = scatter(100, 4)
    engine = soft_engine(positions, (4, 4, 4), 1.0, precision)
    engine.checkpoint()
    with np.errstate(all="ignore"), contextlib.suppress(Exploded):
        scale(engine, factor)
        engine.measure()
        engine.advance(3, verlet(0.01), 0)
    engine.restore()
    assert_right(engine, (4, 4, 4), 1.0)
