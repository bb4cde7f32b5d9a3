"""The villin headpiece, from the structure and the force field that OpenMM ships."""

import functools
import importlib.util
import io
import itertools
from pathlib import Path

from .. import analysis, cv
from ..forces.interaction import Interaction
from ..importers.openmm import from_openmm
from ..integrate.integrators import LangevinMiddle
from ..model.system import System
from ..simulation import Simulation

INTEGRATOR = LangevinMiddle(dt=0.002, temperature=300.0, friction=2.0)
_RESIDUES = 35
_RESIDUE_NUMBER = slice(22, 26)  # in a PDB record
_HELICAL = 26  # the residue whose backbone torsions are observed


def is_available() -> bool:
    return importlib.util.find_spec("openmm") is not None


def path() -> Path:
    try:
        from openmm import app
    except ModuleNotFoundError as error:
        remedy = 'run pip install openmm, or in mdwidget\'s folder pip install ".[openmm]"'
        raise ModuleNotFoundError(f"the preset 'protein' needs OpenMM: {remedy}", name=error.name) from error
    return Path(app.__file__).parent / "data" / "test.pdb"


@functools.cache
def parts() -> tuple[System, tuple[Interaction, ...]]:
    """In ff14SB and OBC2. The file is a snapshot of a run in water, so it needs no minimising."""
    source = path()
    from openmm import app

    # OpenMM would take longer to read the water than to do all the rest.
    records = (line for line in source.read_text().splitlines() if line.startswith("ATOM"))
    protein = itertools.takewhile(lambda line: int(line[_RESIDUE_NUMBER]) <= _RESIDUES, records)
    model = app.PDBFile(io.StringIO("\n".join(protein)))
    field = app.ForceField("amber14/protein.ff14SB.xml", "implicit/obc2.xml")
    system = field.createSystem(model.topology, constraints=app.HBonds)
    sim = from_openmm(system, model.positions, topology=model.topology, integrator=INTEGRATOR, backend="cpu")
    return sim.system, sim.interactions


def _contacts(sim: Simulation) -> dict[str, int]:
    return {
        "Hydrogen bonds": len(analysis.hydrogen_bonds(sim)),
        "Salt bridges": len(analysis.salt_bridges(sim)),
    }


def _backbone_torsion(*atoms: tuple[int, str]) -> cv.CollectiveVariable:
    return cv.torsion(*(f"resid {_HELICAL + offset} and name {name}" for offset, name in atoms))


OBSERVED = {
    "Contacts": _contacts,
    "RMSD": cv.rmsd("name CA", "name CA"),
    "φ": _backbone_torsion((-1, "C"), (0, "N"), (0, "CA"), (0, "C")),
    "ψ": _backbone_torsion((0, "N"), (0, "CA"), (0, "C"), (1, "N")),
}
