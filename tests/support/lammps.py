"""LAMMPS as an oracle, in our units."""

import ctypes
import sys
from pathlib import Path

import numpy as np
import pytest

import mdwidget as md

ANGSTROM, EV = md.units.angstrom, md.units.eV
BAR_VOLUME = 1 / 1.6021765e6  # eV, as LAMMPS converts a bar times a cubic angstrom


def module():
    lammps = pytest.importorskip("lammps", reason="needs LAMMPS: pip install 'lammps[mpi]'")
    if (mpi := Path(sys.prefix, "lib", "libmpi.so.12")).exists():  # its wheel does not look there
        ctypes.CDLL(str(mpi), ctypes.RTLD_GLOBAL)
    return lammps


def potential(name):
    """The path of one of the files that LAMMPS ships."""
    return Path(module().__file__).parent / "share" / "lammps" / "potentials" / name


def loaded(system, style, *coefficients):
    """In metal units, with a type for each of the sorted elements. The box must be a lower triangle."""
    engine = module().lammps(cmdargs=["-log", "none", "-screen", "none", "-nocite"])
    (names, types), positions = system.species, system.positions / ANGSTROM
    box = np.eye(3) * (np.ptp(positions) + 50) if system.box is None else system.box / ANGSTROM
    assert not np.triu(box, 1).any()
    (x, _, _), (xy, y, _), (xz, yz, z) = box.tolist()
    shape = f"prism 0 {x} 0 {y} 0 {z} {xy} {xz} {yz}" if xy or xz or yz else f"block 0 {x} 0 {y} 0 {z}"
    engine.commands_list(
        ["units metal", "atom_modify map array", f"region box {shape}", f"create_box {len(names)} box"]
    )
    inside = (positions @ np.linalg.inv(box) + 1e-9) % 1 @ box
    velocities = (system.velocities / ANGSTROM).ravel().tolist()
    engine.create_atoms(
        len(types), list(range(1, len(types) + 1)), (types + 1).tolist(), inside.ravel().tolist(), velocities
    )
    engine.commands_list([f"pair_style {style}", *(f"pair_coeff {each}" for each in coefficients)])
    engine.commands_list([f"mass {k + 1} {system.mass[types == k][0]}" for k in range(len(names))])
    assert engine.get_natoms() == system.n_atoms
    return engine


def evaluated(system, style, *coefficients):
    """The energy, the forces and the virial tensor."""
    engine = loaded(system, style, *coefficients)
    engine.commands_list(
        ["compute w all pressure NULL virial", "thermo_style custom pe c_w[*]", "run 0 post no"]
    )
    forces = np.reshape(engine.gather_atoms("f", 1, 3), (-1, 3)) * EV / ANGSTROM
    virial = np.array(engine.numpy.extract_compute("w", 0, 1)) * engine.get_thermo("vol") * BAR_VOLUME * EV
    energy = engine.get_thermo("pe") * EV
    engine.close()
    return energy, forces, virial[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]]


def assert_agrees(sim, expected, tolerance):
    energy, forces, virial = expected
    assert sim.potential_energy() == pytest.approx(energy, rel=tolerance)
    scale = np.abs(forces).max() if len(forces) > 1 else abs(energy) / ANGSTROM  # a lone atom feels none
    np.testing.assert_allclose(sim.forces(), forces, atol=tolerance * scale)
    if sim.box is not None:
        momenta = np.asarray(sim.velocities) * sim.system.mass[:, None]
        own = sim.pressure_tensor() * abs(np.linalg.det(sim.box)) - momenta.T @ np.asarray(sim.velocities)
        np.testing.assert_allclose(own, virial, atol=tolerance * max(np.abs(virial).max(), abs(energy)))


def melted(system, style, *coefficients, temperature=5000.0):
    """After 200 steps of 1 fs at that temperature."""
    engine = loaded(system, style, *coefficients)
    engine.commands_list(
        [f"velocity all create {temperature} 1", "fix move all nve/limit 0.1", "timestep 0.001"]
    )
    engine.commands_list([f"fix heat all temp/rescale 10 {temperature} {temperature} 0 1", "run 200 post no"])
    positions = np.reshape(engine.gather_atoms("x", 1, 3), (-1, 3)) * ANGSTROM
    engine.close()
    return system.replace(positions=positions)
