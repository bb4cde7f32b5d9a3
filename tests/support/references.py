"""Energies and forces from OpenMM's Reference platform, and small proteins to take them of."""

import functools
import random
from pathlib import Path

import numpy as np
import openmm as mm
from openmm import app

REFERENCE = mm.Platform.getPlatformByName("Reference")


def by_openmm(system, positions):
    """The energy and the forces, with the virtual sites put in place and their own forces left out."""
    context = mm.Context(system, mm.VerletIntegrator(1), REFERENCE)
    context.setPositions(positions)
    context.computeVirtualSites()
    found = context.getState(energy=True, forces=True)
    is_atom = [[not system.isVirtualSite(k)] for k in range(system.getNumParticles())]
    return found.getPotentialEnergy()._value, found.getForces(asNumpy=True)._value * is_atom


def assert_agrees(sim, system, positions, tolerance):
    energy, forces = by_openmm(system, positions)
    size = sum(map(abs, sim.energies().values()))
    assert size > 0 and abs(sim.potential_energy() - energy) <= tolerance * max(abs(energy), size / 10)
    assert np.linalg.norm(sim.forces() - forces) <= tolerance * np.linalg.norm(forces)


@functools.cache
def peptide():
    """The last six residues of OpenMM's own villin headpiece."""
    random.seed(0)
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    model = app.Modeller(pdb.topology, pdb.positions)
    model.delete([residue for residue in pdb.topology.residues() if not 29 <= residue.index < 35])
    model.addHydrogens(platform=REFERENCE)
    model.topology.setPeriodicBoxVectors([(2.2, 0, 0), (0.3, 2.3, 0), (0, -0.4, 2.4)])
    return model
