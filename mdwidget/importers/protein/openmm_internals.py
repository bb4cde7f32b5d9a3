"""What OpenMM knows of residues, and has no public way to ask for."""

from typing import Any, NamedTuple


class Template(NamedTuple):
    """A force field's residue, by the names of its atoms. Virtual sites are left out."""

    elements: dict[str, str]
    bonds: list[tuple[str, str]]
    links: list[str]  # the atoms that are bonded to other residues


def usual_names(residue: str) -> tuple[str, dict[str, str]]:
    """The Protein Data Bank's name for a residue, and its names for other programs' names of the atoms."""
    from openmm.app import PDBFile

    PDBFile._loadNameReplacementTables()
    name = PDBFile._residueNameReplacements.get(residue, residue)
    return name, PDBFile._atomNameReplacements.get(name, {})


def template(field: Any, name: str) -> Template | None:
    if (found := field._templates.get(name)) is None:
        return None
    elements = {atom.name: atom.element.symbol for atom in found.atoms if atom.element}
    bonds = [(found.atoms[i].name, found.atoms[j].name) for i, j in found.bonds]
    links = [found.atoms[i].name for i in found.externalBonds]
    return Template(elements, [bond for bond in bonds if elements.keys() >= {*bond}], links)
