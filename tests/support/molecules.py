"""Four helical chains in a box, which give every kind of interaction something to act on."""

import numpy as np

import mdwidget as md
from support.systems import thermal

CHAINS, LENGTH = 4, 13


def rows(width):
    """Each run of `width` atoms along a chain."""
    starts = [chain * LENGTH + k for chain in range(CHAINS) for k in range(LENGTH - width + 1)]
    return np.add.outer(starts, np.arange(width))


def helices(**changes):
    rng, count = np.random.default_rng(5), CHAINS * LENGTH
    turn = np.radians(100) * np.arange(LENGTH)
    helix = np.column_stack([0.23 * np.cos(turn), 0.23 * np.sin(turn), 0.15 * np.arange(LENGTH)])
    positions = np.concatenate([np.add(helix, (x, y, 0.7)) for x in (0.1, 1.0) for y in (0.1, 1.05)])
    mass = rng.uniform(20, 60, count)
    return md.System(
        positions + rng.normal(0, 0.015, positions.shape),
        (1.9, 2.0, 2.3),
        mass=mass,
        charge=rng.uniform(-0.3, 0.35, count),
        sigma=rng.uniform(0.38, 0.46, count),
        epsilon=rng.uniform(0.4, 1.2, count),
        velocities=thermal(count, mass, 50.0),
        exclusions=np.concatenate([rows(2), rows(3)[:, ::2]]),
        special=rows(4)[:, ::3],
    ).replace(**changes)


def central_difference(sim, measure, direction, step=1e-6):
    """The rate of change of `measure()` as the atoms move along `direction`."""
    start, values = np.array(sim.positions), []
    for sign in (1, -1):
        sim.positions = start + sign * step * direction
        values.append(measure())
    sim.positions = start
    return (values[0] - values[1]) / (2 * step)
