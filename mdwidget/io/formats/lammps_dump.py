"""The text dumps of LAMMPS. ASE reads the box, in each of its three notations."""

import functools

import numpy as np

from ...base.checks import Floats
from ...model.elements import element
from ..ase import read_by_ase
from . import element_names
from .boundaries import box_with_vacuum
from .content import Content, Loaders, Source, usual_masses
from .file_units import LAMMPS_UNITS, lammps_units, too_dense_for_angstrom, units_of_velocities
from .lammps_data import flatten
from .masses import from_mass
from .parsing import brief, check_last_value, check_size, is_count, numbers

_ITEMS = ("number of atoms", "box bounds", "atoms")
_Item = tuple[list[str], list[str]]  # the words after its name, and its lines


def frames(source: Source) -> Loaders:
    lines = source.lines
    starts = [k for k, line in enumerate(lines) if line.lstrip()[:5].upper() == "ITEM:"]
    found: Loaders = []
    items: dict[str, _Item] = {}
    units, name = source.units, None
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        heading = " ".join(lines[start].lower().partition(":")[2].split())
        body = [line for line in lines[start + 1 : end] if line.strip()]
        if heading == "units" and body:
            units = units or body[0].strip()
        if name := next((item for item in _ITEMS if heading.startswith(item)), None):
            items[name] = heading[len(name) :].split(), body
        if name == "atoms":
            if len(items) < len(_ITEMS) or len(items["box bounds"][1]) != 3:
                raise ValueError(
                    f"NUMBER OF ATOMS and three lines of BOX BOUNDS should precede line {start + 1}"
                )
            if (count := " ".join(items["number of atoms"][1]).strip()) != str(len(body)) or not body:
                check_size(int(count) if is_count(count) else 0, "NUMBER OF ATOMS")
                raise ValueError(
                    f"it promises {brief(count)} atoms, but {len(body):,} follow line {start + 1}: "
                    "it is cut short, or the frame is empty. Delete that frame"
                )
            found.append(functools.partial(_frame, items["box bounds"], items["atoms"], lammps_units(units)))
            items = {}
    if name != "atoms":
        raise ValueError("it does not end with ITEM: ATOMS and their lines: it is cut short, or no dump")
    check_last_value(source, body[-20:-1])
    return found


def _frame(bounds: _Item, atoms: _Item, units: str | None) -> Content:
    heading, rows = atoms[0], [line.split() for line in atoms[1]]
    if odd := next((row for row in rows if len(row) != len(heading)), None):
        raise ValueError(
            f"the line {brief(' '.join(odd))} should have the {len(heading)} columns that ITEM: ATOMS names: "
            "it may be cut short"
        )
    if "id" in heading:
        ids = numbers([row[heading.index("id")] for row in rows], "the column id")
        rows = [rows[k] for k in np.argsort(ids, kind="stable")]
    table = dict(zip(heading, map(list, zip(*rows, strict=True)), strict=True))

    def vectors(pattern: str) -> Floats | None:
        """In two dimensions z may be left out."""
        x, y, z = (pattern.format(axis) for axis in "xyz")
        if x not in table or y not in table:
            return None
        return numbers([table[x], table[y], table.get(z, ["0"] * len(rows))], f"the columns {x}, {y}, {z}").T

    suffix = next((end for end in ("u", "su", "", "s") if {f"x{end}", f"y{end}"} <= table.keys()), None)
    if suffix is None or (coordinates := vectors("{}" + suffix)) is None:
        raise ValueError("ITEM: ATOMS names no positions: dump x y z, xs ys zs or xu yu zu")
    positions, cell, periodic = _placed(bounds, coordinates, scaled="s" in suffix)
    if f"z{suffix}" not in table:
        positions[:, 2] = 0
    if "u" not in suffix and (images := vectors("i{}")) is not None:
        positions += images @ cell
    content = _atoms(table, positions)
    if units is None and too_dense_for_angstrom(len(rows), cell):
        units = "lj"
        content.notes.append("no units are stated: took units='lj', since no matter is so dense in Å")
    content.reduced = units == "lj"
    if "mass" in table and "element" not in table and not content.reduced:
        _elements_from_masses(content)
    if units is None and not any(map(element, set(content.elements))):
        content.notes.append(
            "it states neither units nor elements: took Å. For reduced units pass units='lj'"
        )
    if (velocities := vectors("v{}")) is not None:
        mass = usual_masses(content.elements, otherwise=20.0) if content.mass is None else content.mass
        units = units or units_of_velocities(velocities, mass, content.notes)
        content.velocities = velocities * LAMMPS_UNITS[units].speed
    length = LAMMPS_UNITS[units or "real"].length
    content.positions, content.box = positions * length, cell * length
    if flatten(content, length):
        periodic[2] = periodic[0] or periodic[1]
    content.box = box_with_vacuum(content.box, periodic, content.positions, content.notes)
    return content


def _placed(bounds: _Item, coordinates: Floats, scaled: bool) -> tuple[Floats, Floats, list[bool]]:
    """Positions and cell in the file's unit. ASE gets one atom: it would take types for atomic numbers."""
    words = bounds[0] + ["pp"] * 3 * (not bounds[0] or len(bounds[0][-1].strip("pfsm")) > 0)
    head = ["ITEM: TIMESTEP", "0", "ITEM: NUMBER OF ATOMS", "1", f"ITEM: BOX BOUNDS {' '.join(words)}"]
    atoms = read_by_ase([*head, *bounds[1], "ITEM: ATOMS type x y z", "1 0 0 0"], "lammps-dump-text")
    cell = atoms.cell.array
    positions = coordinates @ cell + atoms.get_celldisp().ravel() if scaled else coordinates
    return positions, cell, atoms.pbc.tolist()


def _atoms(table: dict[str, list[str]], positions: Floats) -> Content:
    types = table.get("type") or table.get("typelabel") or table.get("element") or ["1"] * len(positions)
    # Unless dump_modify names them, LAMMPS calls every element C.
    if {name.upper() for name in table.get("element", ())} == {"C"} and len(set(types)) > 1:
        del table["element"]
    names = table.get("element") or table.get("typelabel") or types
    elements, doubtful = element_names.from_labels(names, numbers_are_types=True)
    content = Content(positions, names, elements, types=types, doubtful=doubtful)
    if "mass" in table:
        content.mass = numbers(table["mass"], "the column mass")
    if "q" in table:
        content.charge = numbers(table["q"], "the column q")
    if "mol" in table:
        content.residue_ids = numbers(table["mol"], "the column mol")
    return content


def _elements_from_masses(content: Content) -> None:
    atoms = list(zip(np.asarray(content.mass).tolist(), content.names, strict=True))
    found = {atom: from_mass(*atom) for atom in set(atoms)}
    content.elements = [found[atom][0] or element_names.type_label(atom[1]) for atom in atoms]
    content.doubtful = {name for (_, name), (_, sure) in found.items() if not sure}
