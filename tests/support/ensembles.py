"""Averages with their statistical errors, NIST's Lennard-Jones isotherm, and flexible water."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import mdwidget as md
from support.systems import KB, lattice, thermal

FOLDER = Path(os.environ.get("MDWIDGET_REFERENCE") or Path(__file__).parents[3] / "shared" / "reference")
BAR = 0.0602214076  # kJ/mol/nm^3
REDUCED = {"mass": 1.0, "sigma": 1.0, "epsilon": 1.0}


def series(sim, measure, count, stride):
    values = []
    for _ in range(count):
        sim.run(stride)
        values.append(measure())
    return np.array(values)


def block_average(values, blocks=10):
    """The mean and its standard error."""
    means = np.mean(np.split(values, blocks), axis=1)
    return means.mean(axis=0), means.std(axis=0, ddof=1) / np.sqrt(blocks)


def nist_point(density):
    path = FOLDER / "nist" / "lj_eos.json"
    if not path.exists():
        pytest.skip(f"no NIST isotherm in {FOLDER}: set MDWIDGET_REFERENCE")
    return next(point for point in json.loads(path.read_text()) if point["density"] == density)


def nist_liquid(density, backend):
    """500 atoms with NIST's cutoff and tail corrections, freshly melted."""
    box = (np.cbrt(500 / density),) * 3
    system = md.System(lattice(500, box, 0.05), box, **REDUCED)
    term = md.LennardJones(cutoff=3.0, truncation="plain", tail=True)
    sim = md.Simulation(system, term, md.Langevin(0.004, 2.0 / KB, 2.0), backend, seed=0)
    sim.run(1500)
    return sim


def water(backend, electrostatics=md.DampedCoulomb, count=125, **options):
    """Commonly quoted SPC/Fw parameters, from a lattice at 1 g/cm^3."""
    box, half = (np.cbrt(count / 33.4),) * 3, np.radians(113.24) / 2
    shape = 0.1012 * np.array([[0, 0, 0], [np.sin(half), np.cos(half), 0], [-np.sin(half), np.cos(half), 0]])
    turns = Rotation.from_quat(np.random.default_rng(0).normal(size=(count, 4))).as_matrix()
    positions = (lattice(count, box)[:, None] + shape @ turns).reshape(-1, 3)
    atoms, mass = np.arange(3 * count).reshape(-1, 3), np.tile([15.999, 1.008, 1.008], count)
    bonds = np.concatenate([atoms[:, :2], atoms[:, ::2]])
    system = md.System(
        positions,
        box,
        mass=mass,
        charge=np.tile([-0.82, 0.41, 0.41], count),
        sigma=np.tile([0.31655, 0, 0], count),
        epsilon=np.tile([0.6503, 0, 0], count),
        velocities=thermal(3 * count, mass, 300.0),
        exclusions=np.concatenate([bonds, atoms[:, 1:]]),
    )
    terms = (
        md.HarmonicBond(bonds, r0=0.1012, k=443153.0),
        md.HarmonicAngle(atoms[:, [1, 0, 2]], theta0=2 * half, k=317.57),
        md.LennardJones(cutoff=0.7, truncation="plain", tail=True),
        electrostatics(cutoff=0.7),
    )
    return md.Simulation(system, terms, md.Langevin(0.0005, 300.0, 20.0), backend, **{"seed": 0} | options)
