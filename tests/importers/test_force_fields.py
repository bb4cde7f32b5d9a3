"""The force fields that people use, as OpenMM ships them, against its Reference platform."""

import functools
import random

import openmm as mm
import pytest
from openmm import app
from support.references import assert_agrees, peptide

import mdwidget as md

pytestmark = pytest.mark.slow

SIX = ["Bonds", "Angles", "Torsions", "Lennard-Jones", "Electrostatics", "Solvent"]
MODELS = {
    "ff14SB-OBC2": ("amber14-all.xml", "implicit/obc2.xml"),
    "ff14SB-GBn2": ("amber14-all.xml", "implicit/gbn2.xml"),
    "ff19SB-OBC2": ("amber19-all.xml", "implicit/obc2.xml"),
    "ff19SB-GBn2": ("amber19-all.xml", "implicit/gbn2.xml"),
    "ff19SB-OPC": ("amber19/protein.ff19SB.xml", "amber19/opc.xml"),
    "CHARMM36": ("charmm36.xml", "charmm36/water.xml"),
}


@functools.cache
def built(name):
    random.seed(0)
    field, model, options = (
        app.ForceField(*MODELS[name]),
        app.Modeller(peptide().topology, peptide().positions),
        {},
    )
    if "implicit" not in MODELS[name][1]:
        water = "tip4pew" if "OPC" in name else "tip3p"
        model.addSolvent(field, water, boxSize=mm.Vec3(2.1, 2.2, 2.3), neutralize=False)
        options = {"nonbondedMethod": app.PME, "nonbondedCutoff": 0.9, "ewaldErrorTolerance": 1e-6}
        options |= {"switchDistance": 0.8} if "CHARMM" in name else {}
    return field.createSystem(model.topology, constraints=app.HBonds, **options), model


def imported(name, backend, **options):
    system, model = built(name)
    return md.from_openmm(
        system, model.positions, topology=model.topology, backend=backend, seed=1, **options
    )


@pytest.mark.parametrize("name", MODELS)
def test_energy_and_forces_are_openmms(name, backend):
    assert_agrees(imported(name, backend), built(name)[0], built(name)[1].positions, 1e-4)


@pytest.mark.parametrize("name", ["ff19SB-GBn2", "CHARMM36"])
def test_energy_is_conserved(name, backend):
    sim = imported(name, backend, integrator=md.VelocityVerlet(0.001))
    sim.minimize(1000.0)
    sim.set_temperature(300.0)
    sim.run(300)
    assert abs(sim.ledger()["error"]) < 0.01 * sim.kinetic_energy()


def test_the_checkboxes_have_the_fields_names():
    assert [term.label for term in imported("ff14SB-GBn2", "cpu").interactions] == SIX
    labels = [term.label for term in imported("CHARMM36", "cpu").interactions]
    assert labels == [*SIX[:3], "Impropers", "CMAP", "Lennard-Jones", "Lennard-Jones 1-4", "Electrostatics"]


@pytest.mark.parametrize("solvent", ["hct", "obc1", "gbn"])
def test_the_other_implicit_solvents_with_salt_and_a_cutoff(solvent):
    field, model = app.ForceField("amber14/protein.ff14SB.xml", f"implicit/{solvent}.xml"), peptide()
    nm = mm.unit.nanometer
    system = field.createSystem(model.topology, app.CutoffNonPeriodic, 1.2 * nm, implicitSolventKappa=1 / nm)
    sim = md.from_openmm(system, model.positions, backend="cpu", precision="double")
    assert_agrees(sim, system, model.positions, 1e-8)
