"""The end of OpenMM's own villin headpiece under Amber, as notebooks/peptide.ipynb builds it."""

import functools
import random
from pathlib import Path

import openmm
from openmm import app

import mdwidget as md

BONDED = ("harmonic_bond", "harmonic_angle", "periodic_torsion")


@functools.cache
def _model(wet):
    random.seed(0)
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    model = app.Modeller(pdb.topology, pdb.positions)
    model.delete([residue for residue in pdb.topology.residues() if not 31 <= residue.index < 35])
    model.addHydrogens(platform=openmm.Platform.getPlatformByName("Reference"))
    amber, options = app.ForceField("amber14-all.xml", "amber14/tip3p.xml"), {}
    if wet:
        model.addSolvent(amber, boxSize=openmm.Vec3(2.0, 2.0, 2.0))
        options = {"nonbondedMethod": app.CutoffPeriodic, "nonbondedCutoff": 0.7}
    return amber.createSystem(model.topology, constraints=app.HBonds, **options), model


def peptide(backend, wet=False):
    """Lys-Gly-Leu-Phe, which has chiral centres, peptide bonds and a ring."""
    system, model = _model(wet)
    options = {"integrator": md.Langevin(0.002, 300.0, 5.0), "backend": backend, "seed": 1}
    sim = md.from_openmm(system, model.positions, topology=model.topology, **options)
    sim.select(sim.enabled, relax=True)
    sim.set_temperature(300.0)
    return sim
