"""Biases, and small systems to try them on."""

import numpy as np

import mdwidget as md
from support.systems import mixture

TILTED = [(2.0, 0, 0), (0.5, 2.1, 0), (-0.4, 0.6, 2.2)]


@md.bias
def umbrella(s, k=100.0, s0=0.0):
    return k * (s - s0) ** 2 / 2


@md.bias
def wave(s, k=10.0, s0=0.4):
    return k * md.math.cos(s - s0)


@md.bias
def coupled(a, b, k=30.0):
    return k * a * md.math.sin(b)


@md.bias
def pull(s, t, k=500.0, s0=0.5, speed=0.05):
    return k * (s - s0 - speed * t) ** 2 / 2


@md.external
def alternating(x, y, z, q, t, E=200.0, omega=9.0):
    return -q * E * x * md.math.cos(omega * t)


@md.bond
def double_well(r, height=15.0, middle=0.5, half=0.15):
    return height * (((r - middle) / half) ** 2 - 1) ** 2


def chain_in_a_corner(count=70, box=TILTED):
    """A coil of 40 bonded atoms and some loose ones, about a corner of the box. Also its whole positions."""
    rng = np.random.default_rng(0)
    coil = np.cumsum(rng.normal(0, 0.05, (40, 3)), axis=0)
    whole = np.vstack([coil - coil.mean(axis=0), rng.uniform(-0.4, 0.4, (count - 40, 3))])
    wrapped = whole if box is None else whole @ np.linalg.inv(box) % 1 @ box
    bonds = [(k, k + 1) for k in range(39)]
    return md.System(wrapped, box, mass=rng.uniform(1, 30, count), bonds=bonds), whole


def steered_fluid(backend, integrator=None, precision="double", **options):
    """One tuple with every kind of stage and of driving, since each new one costs a compilation on a GPU."""
    system = mixture(64, box=(1.7, 1.7, 1.7))
    order = np.argsort(np.linalg.norm(system.positions - system.positions[0], axis=1)).tolist()
    a, b, c, d, e, f = order[:6]
    between = md.cv.distance([a, b], [c, d])
    terms = [
        md.LennardJones(cutoff=0.7, truncation="force-shifted"),
        md.HarmonicBond([(a, b), (c, d)], r0=0.45, k=300.0),
        alternating(),
        pull(between, s0=between(system)),
        pull(md.cv.distance(e, f), name="row", s0=0.45),
        umbrella(md.cv.coordination([a], range(64), 0.45), k=5.0, s0=3.0),
    ]
    return md.Simulation(
        system, terms, integrator or md.VelocityVerlet(0.002), backend, precision, 1, **options
    )


def dimer(backend, *terms, seed=1):
    """Two atoms whose bond has two wells. Its free energy is the bond's energy less 2 kT ln r."""
    system = md.System([(0, 0, 0), (0.35, 0, 0)], mass=12.0, exclusions=[(0, 1)])
    return md.Simulation(
        system, [double_well([(0, 1)]), *terms], md.Langevin(0.005, 300, 5.0), backend, seed=seed
    )


def dimer_profile(r):
    return double_well.function(r) - 2 * md.units.kB * 300 * np.log(r)
