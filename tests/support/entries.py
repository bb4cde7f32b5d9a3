"""Files as the Protein Data Bank has them, with all their flaws, cut from OpenMM's villin headpiece."""

import dataclasses
import functools
from pathlib import Path

import gemmi
import numpy as np
from openmm import app


@dataclasses.dataclass(frozen=True)
class Record:
    name: str
    residue: str
    number: int
    position: np.ndarray  # angstrom
    element: str
    chain: str = "A"
    insertion: str = ""
    location: str = ""

    def but(self, **changes):
        return dataclasses.replace(self, **changes)


@functools.cache
def _villin():
    file = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    positions = 10 * file.getPositions(asNumpy=True)._value
    return [
        Record(atom.name, atom.residue.name, int(atom.residue.id), positions[atom.index], atom.element.symbol)
        for atom in file.topology.atoms()
        if atom.residue.index < 35
    ]


def villin(first, last, hydrogens=False):
    """Of the sequence LSDEDFKAVF GMTRSAFANL PLWKQHLKEK GLF, from 1."""
    return [a for a in _villin() if first <= a.number <= last and (hydrogens or a.element != "H")]


def atom(records, number, name):
    return next(each for each in records if (each.number, each.name) == (number, name))


def beyond(records, number, inner, outer, length):
    """The place that far beyond `outer`, in line with `inner`."""
    start, end = atom(records, number, inner).position, atom(records, number, outer).position
    return end + length * (end - start) / np.linalg.norm(end - start)


def molecule(residue, number, origin, **atoms):
    """Each atom's element is its name without the digits."""
    return [
        Record(name, residue, number, np.add(origin, offset), name.rstrip("0123456789").title())
        for name, offset in atoms.items()
    ]


def seqres(records):
    names = list({(a.number, a.insertion): a.residue for a in records}.values())
    rows = (names[k : k + 13] for k in range(0, len(names), 13))
    return [f"SEQRES {k:3} A {len(names):4}  {' '.join(row)}" for k, row in enumerate(rows, 1)]


def text(*models, header=()):
    lines = [*header]
    for number, records in enumerate(models, 1):
        lines += [f"MODEL     {number:4}"] * (len(models) > 1)
        for serial, a in enumerate(records, 1):
            kind = "ATOM  " if gemmi.find_tabulated_residue(a.residue).is_standard() else "HETATM"
            name = a.name if len(a.name) == 4 or len(a.element) == 2 else f" {a.name}"
            x, y, z = a.position
            place = f"{a.chain:1}{a.number:4}{a.insertion:1}"
            lines.append(
                f"{kind}{serial:5} {name:4}{a.location:1}{a.residue:>3} {place}"
                f"   {x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00          {a.element.upper():>2}"
            )
        lines += ["ENDMDL"] * (len(models) > 1)
    return "\n".join([*lines, "END", ""])


def as_mmcif(pdb):
    structure = gemmi.read_pdb_string(pdb)
    structure.setup_entities()
    structure.assign_label_seq_id()
    return structure.make_mmcif_document().as_string()
