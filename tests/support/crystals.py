"""Crystals from ASE's builders, with a copper of Morse pairs to move them."""

import ase.build
import numpy as np

import mdwidget as md

CONSTANT = 0.363  # nm, at which those pairs leave copper nearly free of stress


def copper(cells=(4, 4, 4)):
    return ase.build.bulk("Cu", a=10 * CONSTANT, cubic=True) * cells


def with_vacancy(atoms, index=0):
    return atoms[np.arange(len(atoms)) != index]


def stacked(layers, side=5):
    """Close-packed layers of copper in an order such as "ABCAB", in a box with an angle of 60 degrees."""
    spacing = 10 * CONSTANT / np.sqrt(2)
    cell = spacing * np.array([[1, 0, 0], [0.5, np.sqrt(0.75), 0], [0, 0, len(layers) * np.sqrt(2 / 3)]])
    places = [["ABC".index(layer) / 3] * 2 + [k / len(layers)] for k, layer in enumerate(layers)]
    return ase.Atoms(f"Cu{len(layers)}", scaled_positions=places, cell=cell, pbc=True) * (side, side, 1)


def wire(across=4, along=8, vacuum=8.0):
    """Periodic along z."""
    atoms = copper((across, across, along))
    atoms.center(vacuum, axis=(0, 1))
    return atoms


def morse_copper(atoms, temperature=10.0, backend="cpu"):
    pairs = md.Morse(D=33.1, a=13.6, r0=0.277, cutoff=0.55, truncation="shifted")
    system = md.from_ase(atoms).replace(sigma=0.256)
    sim = md.Simulation(system, pairs, md.Langevin(dt=0.005, temperature=temperature), backend, seed=1)
    sim.set_temperature(temperature)
    return sim
