"""`md.protein`: a file from the Protein Data Bank as a Simulation. OpenMM is imported only then."""

import contextlib
import dataclasses
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ...base import checks
from ...base.constants import BAR
from ...base.progress import screen
from ...build import maxwell_boltzmann
from ...core.seeding import as_seed
from ...integrate.barostat import Barostat
from ...integrate.integrators import DefaultStep, LangevinMiddle, check_integrator
from ...simulation import Simulation
from ..openmm import from_openmm
from .contents import UnknownResiduesError
from .entry import Entry
from .force_field import ForceField
from .preparation import Options, Prepared, prepare
from .residues import counted, listing
from .stereochemistry import Stereochemistry

__all__ = ["UnknownResiduesError", "protein"]

_TEMPERATURE = 300.0  # K
_STEP, _LONG_STEP, _HEAVY_HYDROGEN = 0.002, 0.004, 3.0  # ps, and amu for the long step
_FRICTION = 2.0  # 1/ps: a start from a minimum loses half its heat, and has it back in 2 ps
_RELAXED = 250.0  # kJ/mol/nm: far below the forces that heat brings


def protein(
    path: str | os.PathLike[str],
    forcefield: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = "amber14",
    solvent: str | None = "implicit",
    *,
    leave_out: str | None = None,
    keep: str | None = None,
    ph: float | None = None,
    model: int = 1,
    ionic_strength: float = 0.0,
    padding: float = 1.5,
    hydrogen_mass: float | None = None,
    format: str | None = None,
    progress: bool | Callable[[str], object] = True,
    **keywords: Any,
) -> Simulation:
    """A minimised Simulation of a protein at 300 K, from a PDB or mmCIF file. It never uses the network.

    It prints what was added and removed, which `sim.report` keeps.

    Args:
        path: the file, which may be packed.
        forcefield: "amber14", "amber19", "charmm36", an XML file of OpenMM's or your own, or a list.
        solvent: "implicit", which is "obc2"; "gbn2"; "water"; or None for a vacuum.
        leave_out: a selection of the file's atoms to do without, such as a ligand or a chain.
        keep: a selection of water, salt, buffer or modified residues to keep as they are.
        ph: place all hydrogens anew for this pH. Left out, the file's stay, and the rest are for pH 7.
        model: which of the file's models, from 1; -1 is the last.
        ionic_strength: in mol/L, of NaCl in water, or for Debye screening in implicit solvent.
        padding: in water, the least distance in nm between the solute and its images, however it turns.
        hydrogen_mass: in amu, taken from the atoms that they are bonded to. From 3, the step is 4 fs.
        format: as for `md.read`.
        progress: False shows nothing. A function is called with the name of each stage instead.
        **keywords: those of Simulation, such as `integrator`, `backend` and `seed`.

    Raises:
        ValueError: naming each residue that the force field has no parameters for, and the remedy.
    """
    _require_libraries()
    if "temperature" in keywords:
        example = f"integrator=md.LangevinMiddle(temperature=310, friction={_FRICTION:g})"
        raise TypeError(f"protein() has no keyword 'temperature': pass {example}")
    if unknown := keywords.keys() - [*inspect.signature(Simulation).parameters][2:]:
        known = [*inspect.signature(protein).parameters][:-1] + [*inspect.signature(Simulation).parameters][
            2:
        ]
        raise TypeError(f"protein() has no keyword {min(unknown)!r}: {checks.suggest(min(unknown), known)}")
    model = checks.whole_number("model", model, at_least=-sys.maxsize)
    ph = None if ph is None else _between("ph", ph, 0, 14)
    hydrogen_mass = None if hydrogen_mass is None else _between("hydrogen_mass", hydrogen_mass, 1, 4)
    ionic_strength = _between("ionic_strength", ionic_strength, 0, 5)
    seed = 0 if keywords.get("seed") is None else as_seed(keywords["seed"])
    step = _LONG_STEP if (hydrogen_mass or 0) >= _HEAVY_HYDROGEN else _STEP
    check_integrator(integrator := keywords.pop("integrator", LangevinMiddle(step, _TEMPERATURE, _FRICTION)))
    if isinstance(integrator.dt, DefaultStep):
        integrator = dataclasses.replace(integrator, dt=step)
    printed = not callable(progress) and checks.flag("progress", progress)
    report: list[str] = []
    with _stages(progress) as stage:
        stage("Reading")
        entry = Entry(path, model, format, report)
        field = ForceField(forcefield, solvent, ionic_strength)
        options = Options(leave_out, keep, ph, _between("padding", padding, field.cutoff, 10), hydrogen_mass)
        prepared = prepare(entry, field, options, seed, stage, report)
        stage("Compiling")
        if field.in_water:
            keywords.setdefault("barostat", Barostat(BAR))
        rough = from_openmm(
            prepared.system,
            prepared.model.positions,
            topology=prepared.model.topology,
            integrator=integrator,
            **keywords,
        )
        stage("Minimising")
        built = Stereochemistry(prepared.model.topology, prepared.residues)
        built.restore(rough, _RELAXED)
        rough.minimize(_RELAXED, progress=False)
        report += built.faults(np.array(rough.positions))
        simulation = _started(rough, prepared, seed, keywords)
    simulation.stepper.report = _report(simulation, entry, field, report)
    if printed:
        print(simulation.report)
    return simulation


def _require_libraries() -> None:
    try:
        import openmm  # noqa: F401
        import pdbfixer  # noqa: F401
    except ModuleNotFoundError as error:
        remedy = 'run pip install openmm pdbfixer, or in mdwidget\'s folder pip install ".[openmm]"'
        raise ModuleNotFoundError(
            f"a protein needs OpenMM and PDBFixer: {remedy}", name=error.name
        ) from error


def _between(what: str, value: Any, lowest: float, highest: float) -> float:
    if not lowest <= (number := checks.number(what, value)) <= highest:
        raise ValueError(f"{what} is {number:g}: give {lowest:g} to {highest:g}")
    return number


@contextlib.contextmanager
def _stages(progress: bool | Callable[[str], object]) -> Iterator[Callable[[str], Any]]:
    """A function that shows the stage, on a line that erases itself."""
    if callable(progress) or not (progress and (watched := screen())):
        yield progress if callable(progress) else lambda _: None
        return
    from tqdm import tqdm

    with tqdm(file=watched, bar_format="{desc}… {elapsed}", desc="Starting", leave=False) as line:
        yield line.set_description_str


def _started(rough: Simulation, prepared: Prepared, seed: int, keywords: dict[str, Any]) -> Simulation:
    """Another Simulation, which starts from the minimum with thermal velocities, so that Reset goes there."""
    owners = [prepared.residues[atom.residue.index] for atom in prepared.model.topology.atoms()]
    temperature = _TEMPERATURE if rough.integrator.temperature is None else rough.integrator.temperature
    rough.velocities = maxwell_boltzmann(rough.system, temperature, seed=seed).velocities
    if temperature:
        rough.set_temperature(temperature)  # the constraints have taken their share
    system = rough.system.replace(
        positions=rough.positions,
        velocities=rough.velocities,
        chains=[residue.chain for residue in owners],
        residue_ids=[residue.number for residue in owners],
        insertion_codes=[residue.insertion for residue in owners]
        if any(r.insertion for r in owners)
        else None,
    )
    return Simulation(system, rough.interactions, rough.integrator, **{"remove_drift": True, **keywords})


def _report(simulation: Simulation, entry: Entry, field: ForceField, lines: list[str]) -> str:
    system = simulation.system
    own = system.residue_kinds.ion & [chain in entry.system.chains for chain in system.chains]
    if ions := dict.fromkeys(f"{system.residue_names[i]} ({system.charge[i]:+g})" for i in own.nonzero()[0]):
        lines.append(
            f"Kept {counted(int(own.sum()), 'ion')} as point charges with no bonds: {listing(ions)}."
        )
    if cutoff := field.long_cutoff(system.n_atoms):
        lines.append(f"Pairs are cut off at {cutoff:g} nm, because of the size.")
    charge = round(float(system.charge.sum()), 2) + 0.0
    title = f"{entry.path.name}: {system.n_atoms:,} atoms, {field.name} in {field.medium}"
    return "\n- ".join([title + f", net charge {charge:+g}" * bool(charge) + ".", *lines])
