"""Alanine dipeptide in vacuum under Amber's ff14SB, built from ideal internal coordinates, and its basins."""

import numpy as np
from openmm import app

import mdwidget as md

PHI, PSI = md.cv.torsion(4, 6, 8, 14), md.cv.torsion(6, 8, 14, 16)
TEMPERATURE = 300.0
# The ranges of phi and psi, in degrees.
BASINS = {"C7eq": ((-120, -30), (0, 120)), "C5": ((-180, -120), (120, 210)), "C7ax": ((30, 90), (-120, 0))}

_RESIDUES = {
    "ACE": "H1 CH3 H2 H3 C O",
    "ALA": "N H CA HA CB HB1 HB2 HB3 C O",
    "NME": "N H C H1 H2 H3",
}
# An atom; the three that place it; its bond to the first in nm, and its angle and torsion in degrees.
_Z_MATRIX = [
    (5, 4, 1, 0, 0.123, 120, 0),
    (6, 4, 1, 0, 0.134, 117, 180),
    (2, 1, 4, 6, 0.109, 110, 60),
    (3, 1, 4, 6, 0.109, 110, -60),
    (7, 6, 4, 1, 0.101, 120, 0),
    (8, 6, 4, 1, 0.145, 122, 180),
    (14, 8, 6, 4, 0.152, 111, -80),
    (9, 8, 6, 4, 0.109, 110, 40),
    (10, 8, 6, 4, 0.153, 110, 160),
    *((11 + k, 10, 8, 6, 0.109, 110, 60 + 120 * k) for k in range(3)),
    (15, 14, 8, 6, 0.123, 120, -105),
    (16, 14, 8, 6, 0.134, 117, 75),
    (17, 16, 14, 8, 0.101, 120, 0),
    (18, 16, 14, 8, 0.145, 122, 180),
    *((19 + k, 18, 16, 14, 0.109, 110, 120 * k) for k in range(3)),
]


def structure():
    """The topology and the positions of the L form, near C7eq."""
    topology = app.Topology()
    chain, atoms = topology.addChain(), []
    for name, members in _RESIDUES.items():
        residue = topology.addResidue(name, chain)
        atoms += [topology.addAtom(x, app.Element.getBySymbol(x[0]), residue) for x in members.split()]
    for i, j, *_ in [(0, 1), (1, 4), *_Z_MATRIX]:
        topology.addBond(atoms[i], atoms[j])
    positions = np.zeros((len(atoms), 3))
    positions[0], positions[4] = (-0.037, 0.102, 0), (0.152, 0, 0)
    for atom, a, b, c, length, angle, torsion in _Z_MATRIX:
        along = positions[a] - positions[b]
        normal = np.cross(positions[b] - positions[c], along)
        frame = np.array([along, np.cross(normal, along), normal])
        theta, phi = np.radians([angle, torsion])
        local = -np.cos(theta), np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi)
        positions[atom] = positions[a] + length * (local / np.linalg.norm(frame, axis=1)) @ frame
    return topology, positions


def dipeptide(seed, backend="cpu", pdb=None):
    """Its hydrogens are heavy, which allows a longer step and changes no free energy."""
    topology, positions = (
        structure() if pdb is None else ((file := app.PDBFile(pdb)).topology, file.positions)
    )
    system = app.ForceField("amber14-all.xml").createSystem(
        topology, constraints=app.HBonds, hydrogenMass=3.0
    )
    integrator = md.Langevin(0.004, TEMPERATURE, 2.0)
    sim = md.from_openmm(
        system, positions, topology=topology, integrator=integrator, backend=backend, seed=seed
    )
    sim.run(5000)
    return sim


def basins(surface, names=BASINS):
    """The free energy of each basin, in kJ/mol above that of C7eq, from the probability within its ranges."""
    kT, found = md.units.kB * TEMPERATURE, {}
    density = np.exp(-np.where(np.isnan(surface.values), np.inf, surface.values) / kT)
    for name in names:
        along_phi, along_psi = (
            _within(np.degrees(x), *ends) for x, ends in zip(surface.grid, BASINS[name], strict=True)
        )
        found[name] = -kT * np.log(along_phi @ density @ along_psi)
    return {name: float(value - found["C7eq"]) for name, value in found.items()}


def _within(points, low, high):
    """How much of each point's cell is in the range. A grid that has both -180 and 180 counts them once."""
    apart = (points - (low + high) / 2 + 180) % 360 - 180
    inside = np.clip(((high - low) / 2 - np.abs(apart)) / (points[1] - points[0]) + 0.5, 0, 1)
    return inside * (points < points[0] + 359.99)
