"""Proteins in water as OpenMM Systems: its own villin headpiece, and the DHFR that everyone times."""

import os
from pathlib import Path

import openmm
from openmm import app, unit

REFERENCE = Path(os.environ.get("MDWIDGET_REFERENCE") or Path(__file__).parents[2] / "shared" / "reference")
FILES = {
    "villin": Path(app.__file__).parent / "data" / "test.pdb",
    "dhfr": REFERENCE / "proteins" / "5dfr_solv-cube_equil.pdb",  # from OpenMM's examples/benchmarks
}


def solvated(name: str, **options) -> tuple[openmm.System, app.PDBFile]:
    """Amber 99SB and rigid TIP3P, with PME at 0.9 nm and the bonds to hydrogen constrained."""
    pdb = app.PDBFile(str(FILES[name]))
    system = app.ForceField("amber99sb.xml", "tip3p.xml").createSystem(
        pdb.topology, app.PME, 0.9 * unit.nanometer, app.HBonds, **options
    )
    return system, pdb


def _on(backend: str, system: openmm.System, integrator) -> openmm.Context:
    name, properties = {"cuda": ("CUDA", {"UseBlockingSync": "false"}), "cpu": ("CPU", {})}[backend]
    return openmm.Context(system, integrator, openmm.Platform.getPlatformByName(name), properties)


def context(system: openmm.System, pdb: app.PDBFile, integrator, backend: str) -> openmm.Context:
    made = _on(backend, system, integrator)
    made.setPositions(pdb.positions)
    return made


def in_state_of(sim, system: openmm.System, integrator) -> openmm.Context:
    """On our simulation's device, with its box, positions and velocities."""
    made = _on(sim.backend, system, integrator)
    if sim.box is not None:
        made.setPeriodicBoxVectors(*sim.box)
    made.setPositions(sim.context.array("positions"))
    made.setVelocities(sim.context.array("velocities"))
    return made
