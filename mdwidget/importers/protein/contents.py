"""Which of a file's residues go into the simulation, and as what."""

import functools
import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...model import selection, topology
from ...model.system import System
from .entry import Entry
from .force_field import ForceField, NoTemplateError
from .residues import STANDARD, Bond, Residue, as_openmm, by_name, counted, distance, listing, residues_of

# Buffers, precipitants and cryoprotectants, by the Protein Data Bank's names.
_ADDITIVES = frozenset(
    [
        "SO4",
        "PO4",
        "NO3",
        "NH4",
        "SCN",
        "ACT",
        "ACY",
        "FMT",
        "CIT",
        "FLC",
        "TLA",
        "MLI",
        "CAC",
        "GOL",
        "EDO",
        "PGO",
        "PEG",
        "PGE",
        "PG4",
        "1PE",
        "2PE",
        "P6G",
        "PE4",
        "MPD",
        "MRD",
        "BU3",
        "DMS",
        "EOH",
        "MOH",
        "IPA",
        "TRS",
        "EPE",
        "MES",
        "MPO",
        "BTB",
        "IMD",
        "BME",
        "DTT",
        "UNX",
    ]
)
_SALT = frozenset(("Li", "Na", "K", "Rb", "Cs", "F", "Cl", "Br", "I"))
_OTHER_VALENCE = frozenset(("CU1", "CU3", "MN3", "3CO", "3NI", "V", "YB"))  # than the element's only template
_SHELL = 0.4  # nm from the solute, within which the file's water is kept
_LARGEST_MODIFICATION = 5  # heavy atoms: a phosphate has 4, and a cofactor more
_LINK, _LONGEST_BOND = 0.22, 0.3  # nm, of a bond that is found by its length and of one that the file lists
MOST_ATOMS = 100_000


class UnknownResiduesError(ValueError):
    """The force field lacks these residues. `selection` matches them in the file, and little else."""

    def __init__(self, field: ForceField, residues: Sequence[Residue], why: str, left_out: str | None):
        parts = dict.fromkeys(_selecting(residue) for residue in residues)
        self.names = listing(dict.fromkeys(residue.given for residue in residues))
        self.selection = " or ".join([f"({left_out})"] * bool(left_out) + [*parts])
        self.problem = f"{field.name} has no parameters for {by_name(residues)}{why}"
        them = "it" if len(residues) == 1 else "them"
        super().__init__(
            f"{self.problem}. To go on without {them}, pass leave_out={self.selection!r}. To keep {them}, "
            "add a file with the parameters, as in forcefield=['amber14', 'ligand.xml']"
        )


def _selecting(residue: Residue) -> str:
    def word(text: str) -> str:
        return text if text.isalnum() else f"'{text}'"

    if residue.name not in STANDARD and residue.given:
        return f"resname {word(residue.given)}"
    return f"resindex {residue.place}"


@functools.cache
def heavy_atoms() -> dict[str, dict[str, str]]:
    """Of each of PDBFixer's templates, the elements by atom name."""
    return {
        name: {atom.name: atom.element.symbol for atom in template.topology.atoms()}
        for name, template in fixer().templates.items()
    }


def fixer() -> Any:
    """A PDBFixer, to be given a topology. Its Reference platform alone repeats bit for bit."""
    import openmm
    from pdbfixer import PDBFixer

    placeholder = io.StringIO("HETATM    1  O   HOH A   1       0.000   0.000   0.000\n")
    return PDBFixer(pdbfile=placeholder, platform=openmm.Platform.getPlatformByName("Reference"))


def chosen(
    entry: Entry, field: ForceField, leave_out: str | None, keep: str | None, report: list[str]
) -> tuple[list[Residue], list[Bond]]:
    """The residues to simulate, and the bonds among them that do not follow from standard names."""
    system = entry.system
    residues = residues_of(system)
    if not any(residue.is_polymer for residue in residues):
        raise ValueError(
            f"{entry.path.name} has no residue of a protein: md.elastic_model makes a model of any structure"
        )
    if leave_out is not None:
        residues = _without(residues, _selected("leave_out", system, leave_out), report)
    wanted = set() if keep is None else _selected("keep", system, keep)
    kept = {residue for residue in residues if any(atom.index in wanted for atom in residue.atoms)}
    residues = _without_solvent([residue for residue in residues if residue.heavy], kept, field, report)
    if not any(residue.is_polymer for residue in residues):
        raise ValueError(f"leave_out={leave_out!r} leaves nothing of the protein: select less")
    if (size := sum(len(residue.heavy) for residue in residues)) > MOST_ATOMS:
        raise ValueError(
            f"it has {size:,} heavy atoms, and the limit is {MOST_ATOMS:,}: leave some out, as with "
            "leave_out='not chain A'"
        )
    modified = [r for r in residues if r.is_polymer and not r.is_standard and r not in kept]
    _replace([r for r in modified if not _has_template(r, residues, field)], entry, report)
    _check_elements(residues)
    bonds = _bonds(system, residues)
    if unknown := _unknown(residues, bonds, field):
        raise UnknownResiduesError(field, unknown, "", leave_out)
    if others := [r for r in residues if not r.is_standard and r.kind != "ion"]:
        report.append(f"Kept {by_name(others)}.")
    return residues, bonds


def _selected(what: str, system: System, text: object) -> set[int]:
    if not isinstance(text, str):
        raise TypeError(f"{what} is a {type(text).__name__}: give a selection, such as 'resname SO4 GOL'")
    return set(selection.required(what, system, text).tolist())


def _without(residues: list[Residue], unwanted: set[int], report: list[str]) -> list[Residue]:
    before = sum(len(residue.atoms) for residue in residues)
    for residue in residues:
        residue.atoms = [atom for atom in residue.atoms if atom.index not in unwanted]
    gone = [residue for residue in residues if not residue.heavy]
    chain = sum(residue.is_polymer and residue.is_standard for residue in gone)
    whole = [counted(chain, "residue")] * bool(chain)
    whole += filter(None, [by_name(r for r in gone if not (r.is_polymer and r.is_standard))])
    atoms = counted(before - sum(len(residue.atoms) for residue in residues), "atom")
    report.append(f"Left out {atoms}, as asked" + f": {', '.join(whole)}" * bool(whole) + ".")
    return [residue for residue in residues if residue.heavy]


def _without_solvent(
    residues: list[Residue], kept: set[Residue], field: ForceField, report: list[str]
) -> list[Residue]:
    """Without additives. Water and salt stay only in explicit water, where they touch the solute."""
    from scipy.spatial import KDTree

    salt = [r for r in residues if r.kind == "ion" and r.heavy[0].element in _SALT and r not in kept]
    water = [r for r in residues if r.kind == "water" and r not in kept]
    additives = [r for r in residues if r.kind == "other" and r.name in _ADDITIVES and r not in kept]
    dropped = {*salt, *water, *additives}
    if field.in_water and (solute := [a.position for r in residues if r not in dropped for a in r.heavy]):
        tree = KDTree(solute)
        dropped -= {r for r in (*salt, *water) if tree.query(r.heavy[0].position)[0] < _SHELL}
    if count := len(dropped.intersection(water)):
        far = f" farther than {_SHELL} nm from the solute" * field.in_water
        report.append(f"Removed {counted(count, 'water molecule')}{far}.")
    if others := [residue for residue in (*additives, *salt) if residue in dropped]:
        report.append(f"Removed as buffer or salt: {by_name(others)}.")
    residues = [residue for residue in residues if residue not in dropped]
    if waters := [residue for residue in residues if residue.kind == "water"]:
        report.append(f"Kept {counted(len(waters), 'water molecule')} of the file.")
    for residue in waters:
        hydrogens = [atom for atom in residue.atoms if atom.element == "H"]
        residue.atoms = [*residue.heavy, *hydrogens[:2]]
        for atom, name in zip(residue.atoms, ("O", "H1", "H2"), strict=False):
            atom.name = name
    return residues


def _has_template(residue: Residue, residues: list[Residue], field: ForceField) -> bool:
    """For its place in the chain: one for the middle is no use at an end."""
    if (template := field.template(residue)) is None:
        return False
    others = np.array([atom.position for r in residues if r is not residue for atom in r.heavy]).reshape(
        -1, 3
    )
    links = (atom.position for atom in residue.atoms if atom.name in template.links)
    return all((np.linalg.norm(others - place, axis=1) < _LINK).any() for place in links)


def _replace(modified: list[Residue], entry: Entry, report: list[str]) -> None:
    """Cut each back to the standard residue that it stems from, unless too much would be lost."""
    changes: dict[tuple[str, str], list[Residue]] = {}
    for residue in modified:
        if (parent := entry.parent(residue.name) or "") not in heavy_atoms():
            continue
        if residue.name == "MSE" and (selenium := residue.atom("SE")):
            selenium.name, selenium.element = "SD", "S"
        usual = heavy_atoms()[parent] | {"OXT": "O"}
        lost = [atom.name for atom in residue.heavy if usual.get(atom.name) != atom.element]
        if len(lost) <= _LARGEST_MODIFICATION:
            residue.name, residue.atoms = parent, residue.heavy
            residue.discard(*lost)
            changes.setdefault((parent, " ".join(lost)), []).append(residue)
    for (parent, names), own in changes.items():
        report.append(f"Replaced {listing(own)} by {parent}" + f", without {names}" * bool(names) + ".")


def _check_elements(residues: list[Residue]) -> None:
    from openmm.app import Element

    for element, residue in {atom.element: r for r in residues for atom in r.atoms}.items():
        try:
            Element.getBySymbol(element)
        except KeyError:
            raise ValueError(
                f"the atom {element} of {residue} is of no known element: write its element in the file, "
                f"or pass leave_out={_selecting(residue)!r}"
            ) from None


def _bonds(system: System, residues: list[Residue]) -> list[Bond]:
    """The file's and, by distance, those of disulfides and of other than standard residues.

    A metal is bonded only within its residue.
    """
    owners = {atom.index: (residue, atom) for residue in residues for atom in residue.atoms}
    metal, bonds = topology.metals(system), []
    for stated, pairs in (True, system.bonds), (False, topology.find_bonds(system)):
        for i, j in np.asarray(pairs).tolist():
            if i not in owners or j not in owners:
                continue
            (first, one), (second, other) = owners[i], owners[j]
            standard = first.is_standard and second.is_standard
            if first is second:
                bonded = not standard
            elif metal[i] or metal[j] or {first.kind, second.kind} & {"water", "ion"}:
                bonded = False
            else:
                bonded = stated or not standard or one.name == other.name == "SG"
                bonded &= "H" not in (one.element, other.element)
            if bonded and distance(one, other) < _LONGEST_BOND:
                bonds.append((one, other))
    return bonds


def _unknown(residues: list[Residue], bonds: list[Bond], field: ForceField) -> list[Residue]:
    """Those that surely have no template, found before the slow work starts."""
    from openmm.app import Modeller

    known: dict[object, bool] = {}

    def matches(residue: Residue) -> bool:
        model = Modeller(*as_openmm([[residue]], bonds))
        if residue.name in _OTHER_VALENCE and not field.by_name(model.topology):
            return False
        try:
            field.add_sites(model)
        except NoTemplateError:
            return False
        return True

    def is_known(residue: Residue) -> bool:
        key = residue.name, *(atom.name for atom in residue.atoms)
        if key not in known:
            known[key] = bool(field.template(residue)) or (not residue.is_polymer and matches(residue))
        return known[key]

    return [residue for residue in residues if not (residue.is_standard or is_known(residue))]
