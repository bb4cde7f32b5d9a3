"""OpenMM's force fields by name or by file, and the Systems that they make."""

import functools
import math
import os
import re
from collections.abc import Iterable
from typing import Any

from ...base import checks
from . import openmm_internals
from .residues import CAPS, STANDARD, Residue

# Each with the water model that it was made for, whose file has the ions too.
NAMED = {
    "amber14": ("Amber ff14SB", "TIP3P water", ("amber14-all.xml", "amber14/tip3p.xml")),
    "amber19": ("Amber ff19SB", "OPC water", ("amber19-all.xml", "amber19/opc.xml")),
    "charmm36": ("CHARMM36", "its TIP3P water", ("charmm36.xml", "charmm36/water.xml")),
}
IMPLICIT = {"implicit": "OBC2", "obc2": "OBC2", "gbn2": "GBn2"}
_MOST_WITHOUT_CUTOFF, _LONG_CUTOFF = 6000, 2.0  # atoms, and nm beyond that many
_DEBYE = 3.29  # 1/nm: the inverse screening length of water at 1 mol/L and room temperature


class NoTemplateError(Exception):
    """The force field has no template for the residue of this index, or several that differ."""

    def __init__(self, index: int) -> None:
        self.index = index


def _refuse(_field: Any, residue: Any) -> bool:
    """OpenMM asks a template generator once it has tried every template and patch."""
    raise NoTemplateError(residue.index)


def _loaded(files: tuple[str, ...]) -> Any:
    from openmm.app import ForceField

    try:
        field = ForceField(*files)
    except Exception as error:  # OpenMM raises plain Exceptions, and KeyErrors for unknown types
        raise ValueError(
            f"cannot load the force field from {', '.join(files)}: {error}. Give files in OpenMM's XML "
            "format, with one water model among them"
        ) from error
    field.registerTemplateGenerator(_refuse)
    return field


_shipped = functools.cache(_loaded)  # CHARMM36 takes seconds to load. A user's file may change.


class ForceField:
    """The force field together with its solvent."""

    def __init__(self, forcefield: Any, solvent: str | None, ionic_strength: float = 0.0) -> None:
        given = _as_names(forcefield)
        if solvent == "explicit":  # the nearest spelling is its opposite
            raise ValueError("unknown solvent 'explicit': for water molecules, pass solvent='water'")
        if solvent is not None:
            solvent = checks.one_of("solvent", solvent, [*IMPLICIT, "water"])
        elif ionic_strength:
            raise ValueError(
                "with solvent=None there is nothing to dissolve salt in: leave out ionic_strength"
            )
        self.in_water, self._implicit = solvent == "water", IMPLICIT.get(solvent or "")
        self.ionic_strength = ionic_strength
        files = [file for name in given for file in (NAMED[name][2] if name in NAMED else [name])]
        files += [f"implicit/{self._implicit.lower()}.xml"] if self._implicit else []
        self.openmm = (_shipped if NAMED.keys() >= {*given} else _loaded)(tuple(dict.fromkeys(files)))
        self.name = " with ".join(
            NAMED[name][0] if name in NAMED else os.path.basename(name) for name in given
        )
        self.medium = f"implicit solvent ({self._implicit})" if self._implicit else "vacuum"
        if self.in_water:
            self.medium = next((NAMED[name][1] for name in given if name in NAMED), "water")
        self._is_charmm = any("charmm" in os.path.basename(file).lower() for file in files)
        self.cutoff = 1.2 if self._is_charmm else 0.9  # nm, in water

    def template(self, residue: Residue) -> openmm_internals.Template | None:
        """The template that has its name and the names of its heavy atoms."""
        found = openmm_internals.template(self.openmm, residue.name)
        heavy = sorted((atom.name, atom.element) for atom in residue.heavy)
        return (
            found
            if found and heavy == sorted(each for each in found.elements.items() if each[1] != "H")
            else None
        )

    def by_name(self, topology: Any) -> dict[Any, str]:
        """Templates that have a residue's name and atoms. Only the name tells Fe(II) from Fe(III)."""
        found = {}
        for residue in (residue for residue in topology.residues() if residue.name not in STANDARD):
            template = openmm_internals.template(self.openmm, residue.name)
            elements = sorted(atom.element.symbol for atom in residue.atoms() if atom.element)
            if template and sorted(template.elements.values()) == elements:
                found[residue] = residue.name
        return found

    def add_sites(self, model: Any) -> None:
        """Give a Modeller its virtual sites, for which every residue must match one template."""
        try:
            model.addExtraParticles(self.openmm, residueTemplates=self.by_name(model.topology))
        except Exception as error:  # OpenMM raises plain Exceptions
            if found := re.search(r"(?:templates found for|does not match the) residue (\d+)", str(error)):
                raise NoTemplateError(int(found[1])) from error
            raise

    def matchable(self, topology: Any) -> Any:
        """The same atoms. Where caps are patches, as in CHARMM, each is part of the residue that it caps."""
        from openmm.app import Topology

        if openmm_internals.template(self.openmm, "ACE") or not any(
            r.name in CAPS for r in topology.residues()
        ):
            return topology
        merged = Topology()
        made: dict[Any, Any] = {}
        merged.setPeriodicBoxVectors(topology.getPeriodicBoxVectors())
        for chain in topology.chains():
            own, before = merged.addChain(chain.id), None
            for residue in chain.residues():
                if before is None or not (before.name == "ACE" or residue.name in ("NME", "NH2")):
                    added = merged.addResidue(residue.name, own, residue.id, residue.insertionCode)
                added.name = residue.name if added.name == "ACE" else added.name
                made |= {atom: merged.addAtom(atom.name, atom.element, added) for atom in residue.atoms()}
                before = residue
            if [residue.name for residue in chain.residues()] == ["ACE", "ALA", "NME"]:
                added.name = "ALAD"  # CHARMM's own alanine dipeptide, beside which CGenFF has another
        for one, other in topology.bonds():
            merged.addBond(made[one], made[other])
        return merged

    def long_cutoff(self, n_atoms: int) -> float | None:
        """Of a large protein in open space."""
        return _LONG_CUTOFF if n_atoms > _MOST_WITHOUT_CUTOFF and not self.in_water else None

    def system(self, topology: Any, hydrogen_mass: float | None = None) -> Any:
        """An `openmm.System` with rigid water, and constraints on the bonds to hydrogen."""
        from openmm import CustomGBForce, GBSAOBCForce, NonbondedForce, app, unit

        options: dict[str, Any] = {
            "constraints": app.HBonds,
            "rigidWater": True,
            "hydrogenMass": hydrogen_mass,
        }
        if topology.getPeriodicBoxVectors() is not None:
            options |= {"nonbondedMethod": app.PME, "nonbondedCutoff": self.cutoff * unit.nanometer}
            options |= {"switchDistance": 1.0 * unit.nanometer} if self._is_charmm else {}
        elif cutoff := self.long_cutoff(topology.getNumAtoms()):
            options |= {"nonbondedMethod": app.CutoffNonPeriodic, "nonbondedCutoff": cutoff * unit.nanometer}
        if self._implicit and self.ionic_strength:
            options["implicitSolventKappa"] = _DEBYE * math.sqrt(self.ionic_strength) / unit.nanometer
        topology = self.matchable(topology)
        system = self.openmm.createSystem(topology, residueTemplates=self.by_name(topology), **options)
        solvents = sum(isinstance(force, CustomGBForce | GBSAOBCForce) for force in system.getForces())
        if solvents + self.in_water > 1:
            raise ValueError(f"{self.name} has an implicit solvent of its own: pass solvent=None")
        for force in system.getForces():
            if isinstance(force, NonbondedForce):
                force.setReactionFieldDielectric(1.0)  # by default a cutoff would put water beyond it
        return system


def _as_names(forcefield: Any) -> list[str]:
    single = isinstance(forcefield, str | os.PathLike) or not isinstance(forcefield, Iterable)
    given = [forcefield] if single else list(forcefield)
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise TypeError(
            f"forcefield is {checks.stable_repr(forcefield)}: give one of {', '.join(NAMED)}, an XML file, "
            "or a list of those"
        )
    names = [os.path.expanduser(each) for each in given]
    for name in names:
        if not name.lower().endswith(".xml") and not os.path.isfile(name):
            checks.one_of("forcefield", name, NAMED)
    return names
