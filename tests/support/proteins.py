"""Small proteins and a nucleic acid, as Systems with names and bonds but no force field."""

import functools
from pathlib import Path

import mdtraj
import numpy as np
from openmm import app
from scipy.spatial.transform import Rotation

import mdwidget as md

VILLIN = Path(app.__file__).parent / "data" / "test.pdb"
DODECAHEDRON = np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]])


def system_of(trajectory, **changes):
    atoms, box = list(trajectory.topology.atoms), trajectory.unitcell_vectors
    return md.System(
        trajectory.xyz[0],
        None if box is None else box[0],
        elements=["Cl" if atom.name == "Cl" else atom.element.symbol for atom in atoms],
        bonds=[(a.index, b.index) for a, b in trajectory.topology.bonds],
        names=[atom.name for atom in atoms],
        residue_names=[atom.residue.name for atom in atoms],
        residue_ids=[atom.residue.resSeq for atom in atoms],
        chains=[chr(ord("A") + atom.residue.chain.index) for atom in atoms],
    ).replace(**changes)


@functools.cache
def villin_trajectory(selection="all"):
    """OpenMM's villin headpiece: 35 residues, two chloride ions and 2,761 waters."""
    whole = mdtraj.load(str(VILLIN)) if selection == "all" else villin_trajectory("all")
    return whole if selection == "all" else whole.atom_slice(whole.topology.select(selection))


@functools.cache
def villin(selection="all"):
    return system_of(villin_trajectory(selection))


def together(*parts, box=None):
    """One System of these, each with a chain of its own."""
    starts = np.cumsum([0, *map(len, parts)])
    keys = "positions", "elements", "names", "residue_names", "residue_ids"
    return md.System(
        box=box,
        bonds=np.concatenate([part.bonds + start for part, start in zip(parts, starts, strict=False)]),
        chains=[chr(ord("A") + k) for k, part in enumerate(parts) for _ in part.names],
        **{key: np.concatenate([getattr(part, key) for part in parts]) for key in keys},
    )


def coasting(system, backend="cpu", **changes):
    """With no forces, so that nothing is compiled for it and only a test moves its atoms."""
    return md.Simulation(system.replace(**changes), (), md.VelocityVerlet(dt=0.002), backend)


def glycines(count, phi, psi):
    """The (count, 4, 3) positions of N, CA, C and O at these angles in degrees, along x with C=O along y."""

    def next_to(a, b, c, length, angle, torsion):
        along = (c - b) / np.linalg.norm(c - b)
        normal = np.cross(b - a, along) / np.linalg.norm(np.cross(b - a, along))
        bent = Rotation.from_rotvec(normal * (180 - angle), degrees=True).apply(along)
        return c + length * Rotation.from_rotvec(along * torsion, degrees=True).apply(bent)

    n, alpha, c, residues = np.zeros(3), np.array([0.146, 0, 0]), np.array([0.2, 0.142, 0]), []
    for _ in range(count):
        residues.append([n, alpha, c, next_to(n, alpha, c, 0.123, 121, psi + 180)])
        after = next_to(n, alpha, c, 0.133, 116, psi)
        n, alpha = after, next_to(alpha, c, after, 0.146, 122, 180)
        c = next_to(c, n, alpha, 0.152, 111, phi)
    points, middle = np.array(residues), count // 2
    axes = [points[-2, 1] - points[0, 1], points[middle, 3] - points[middle, 2]]
    turn = Rotation.align_vectors(np.eye(3)[:2], axes, weights=[np.inf, 1])[0]
    return (points - points.mean(axis=(0, 1))) @ turn.as_matrix().T


def trajectory_of(*chains):
    """Of chains as `glycines` gives them."""
    topology = mdtraj.Topology()
    for points in chains:
        chain = topology.add_chain()
        for number in range(len(points)):
            residue = topology.add_residue("GLY", chain, number + 1)
            for name in ("N", "CA", "C", "O"):
                topology.add_atom(name, mdtraj.element.get_by_symbol(name[0]), residue)
    topology.create_standard_bonds()
    return mdtraj.Trajectory(np.concatenate(chains).reshape(1, -1, 3), topology)


def dna(sequence="ACGTAC"):
    """A schematic strand: each nucleotide's P, C4' and O3', and the ring atoms that tell the bases apart."""
    rows = []
    for number, base in enumerate(sequence):
        places = {"P": (0, 0, 0), "C4'": (0.25, 0.1, 0), "O3'": (0.45, 0, 0), "N1": (0.25, 0.7, 0)}
        places |= {"N3": (0.3, 0.6, 0), **({"N9": (0.25, 0.4, 0)} if base in "AG" else {})}
        rows += [
            (np.add(x, [0.6 * number, 0, 0]), name, f"D{base}", number + 1) for name, x in places.items()
        ]
    positions, names, residues, ids = zip(*rows, strict=True)
    return md.System(
        positions, elements=[n[0] for n in names], names=names, residue_names=residues, residue_ids=ids
    )
