"""The constrained step against dense linear algebra, for clusters of every kind at once."""

import numpy as np
import pytest
from backends.cpu.rig import PRECISIONS, baoab, free_engine, soft_engine, verlet

from mdwidget.backends.engine import Exploded

CLOSE = {"single": 1e-5, "double": 1e-10}


def molecules(*sizes):
    """Branched chains whose atoms are shuffled together. The longer ones have rings and triangles."""
    rng, points, pairs = np.random.default_rng(5), [], []
    for size in sizes:
        first = len(points)
        points.append(rng.random(3) * 3)
        for k in range(first + 1, first + size):
            parent, step = max(first, k - rng.integers(1, 3)), rng.normal(size=3)
            points.append(points[parent] + 0.15 * step / np.linalg.norm(step))
            pairs.append((parent, k))
        pairs += [(k, k + 3 + k % 4) for k in range(first, first + size - 7, 25)]
    order, points, (i, j) = rng.permutation(len(points)), np.array(points), np.transpose(pairs)
    rows = np.column_stack([order[i], order[j], np.linalg.norm(points[i] - points[j], axis=1)])
    return points[np.argsort(order)], {"constraints": rows, "mass": rng.uniform(1, 16, len(points))}


def gradients(positions, rows):
    i, j = rows[:, :2].astype(int).T
    matrix, apart = np.zeros((len(rows), *positions.shape)), positions[i] - positions[j]
    matrix[np.arange(len(rows)), i], matrix[np.arange(len(rows)), j] = apart, -apart
    return matrix.reshape(len(rows), -1), (rows[:, 2] ** 2 - (apart**2).sum(axis=1)) / 2


def projected(velocities, positions, constraints, mass):
    along, _ = gradients(positions, constraints)
    moves = along.T / mass.repeat(3)[:, None]
    return velocities - (moves @ np.linalg.solve(along @ moves, along @ velocities.ravel())).reshape(-1, 3)


@pytest.mark.parametrize("precision", ["single", pytest.param("double", marks=pytest.mark.slow)])
def test_a_langevin_step_and_its_heat(precision):
    x, system = molecules(120, 30, 1, 1, *[3] * 19, *[2] * 9, 4, 5)
    rows, mass = system["constraints"], system["mass"]
    v = projected(np.random.default_rng(0).normal(0, 0.5, x.shape), x, **system)
    motion = baoab(0.002, 0.8, 2.5)
    unheld = free_engine(x, "double", velocities=v, mass=mass)
    engine = free_engine(x, precision, velocities=v, **system)
    unheld.advance(1, motion, 7)
    heat = engine.advance(1, motion, 7).heat

    stirred = projected(unheld.velocities(), x, **system)
    free = moved = x + 0.001 * (v + stirred)
    moves = gradients(x, rows)[0].T / mass.repeat(3)[:, None]
    for _ in range(6):
        along, lack = gradients(moved, rows)
        moved = moved + (moves @ np.linalg.solve(along @ moves, lack)).reshape(-1, 3)
    final = projected(stirred + (moved - free) / 0.002, moved, **system)
    np.testing.assert_allclose(engine.positions(), moved, rtol=0, atol=0.01 * CLOSE[precision])
    np.testing.assert_allclose(engine.velocities(), final, rtol=0, atol=10 * CLOSE[precision])
    assert heat == pytest.approx((mass @ (stirred**2 - v**2)).sum() / 2, rel=10 * CLOSE[precision])


@pytest.mark.slow
@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_cluster_of_thousands_holds_and_repeats_from_a_checkpoint(precision):
    x, system = molecules(2000, *[3] * 20)
    engine, motion = soft_engine(x, (5, 5, 5), 0.3, precision, **system), baoab(0.002, 0.9, 2.5)
    engine.advance(5, motion, 0)
    engine.checkpoint()
    sorts = engine._state.sorts
    engine.advance(30, motion, 5)
    assert engine._state.sorts > sorts
    positions, velocities = engine.positions(), engine.velocities()
    i, j = system["constraints"][:, :2].astype(int).T
    distances = np.linalg.norm(positions[i] - positions[j], axis=1)
    np.testing.assert_allclose(distances, system["constraints"][:, 2], rtol=CLOSE[precision])
    engine.restore()
    engine.advance(11, motion, 5)
    engine.advance(19, motion, 16)
    assert np.array_equal(engine.positions(), positions) and np.array_equal(engine.velocities(), velocities)


@pytest.mark.parametrize("speed", [1e3, 1e30, np.inf, np.nan])
def test_constraints_that_cannot_be_restored_raise(speed):
    x, system = molecules(30, 3, 2)
    velocities = speed * np.random.default_rng(0).normal(size=x.shape)
    with pytest.raises(Exploded):
        free_engine(x, "single", velocities=velocities, **system).advance(10**9, verlet(0.002), 0)
