"""What every reader is given and hands back, and helpers for filling it in.

A reader takes a file's lines and returns one function per frame. Its ValueError gives only the cause.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...base.checks import Floats
from ...model.elements import element
from .file_units import ANGSTROM

# System's labels, as arrays of ASE and columns of extended XYZ. ASE's own readers fill the first three.
ASE_ARRAYS = {"names": "atomtypes", "residue_names": "residuenames", "residue_ids": "residuenumbers"}
ASE_ARRAYS |= {"chains": "chains", "insertion_codes": "insertioncodes"}
BLANK = "."  # stands for no label there, since spaces part the columns


class PairCoeffs(NamedTuple):
    values: dict[tuple[str, str], tuple[float, float]]  # sigma and epsilon, by pair of types
    arithmetic: bool  # whether the style mixes sigma as a System does


@dataclass
class Content:
    """One frame, in nm, ps, amu and e."""

    positions: Floats
    names: Sequence[str]  # as the file has them
    elements: Sequence[str]
    box: Floats | None = None
    velocities: Floats | None = None
    mass: Floats | None = None
    charge: Floats | None = None
    bonds: Any = ()
    fixed: Any = ()
    dimensions: int = 3
    residue_names: Sequence[str] | None = None
    residue_ids: Any = None
    insertion_codes: Sequence[str] = ()
    chains: Sequence[str] | None = None
    types: Sequence[str] = ()  # where the file has them beside the names
    pair_coeffs: PairCoeffs | None = None
    unmixable: str = ""  # why the atoms cannot carry those, if they cannot
    reduced: bool = False  # whether it is in Lennard-Jones units
    names_only: bool = False  # whether one column serves for both names and elements
    doubtful: set[str] = field(default_factory=set)  # names or types whose element is a guess
    notes: list[str] = field(default_factory=list)


@dataclass
class Source:
    """A file's text."""

    lines: list[str]  # without the blank ones at the end
    finished: bool  # whether the last of them has its line end
    units: str | None
    notes: list[str] = field(default_factory=list)  # about the whole file
    blank_end: bool = False  # whether a whole blank line followed


Loaders: TypeAlias = list[Callable[[], Content]]


def listing(words: Iterable[str]) -> str:
    ordered = sorted(words)
    return ", ".join(ordered[:8]) + (f" and {len(ordered) - 8} more" if len(ordered) > 8 else "")


def usual_masses(labels: Sequence[str], otherwise: float = 1.0) -> Floats:
    masses = {label: found.mass if (found := element(label)) else otherwise for label in set(labels)}
    return np.array([masses[label] for label in labels])


def box_from(lengths: Sequence[float], angles: Sequence[float]) -> Floats | None:
    """The box in nm from angstrom and degrees, with a along x and b in the xy plane; None for a dummy."""
    import gemmi

    if not any(lengths) or tuple(lengths) == (1, 1, 1):
        return None
    possible = all(0 < x < np.inf for x in lengths) and 0 < 2 * max(angles) < sum(angles) < 360
    if not possible:
        raise ValueError(f"no cell has the lengths {list(lengths)} and the angles {list(angles)}")
    columns: Floats = np.array(gemmi.UnitCell(*lengths, *angles).orth.mat.tolist())
    return columns.T * ANGSTROM


def one_location(
    residues: Sequence[object], locations: Sequence[str], occupancies: Floats, notes: list[str]
) -> list[int]:
    """The atoms to keep: each residue's first alternate location, so that a chain keeps one conformation."""
    first: dict[object, str] = {}
    kept = [
        index
        for index, (residue, location) in enumerate(zip(residues, locations, strict=True))
        if not location or first.setdefault(residue, location) == location
    ]
    if len(kept) < len(residues):
        notes.append(
            f"some atoms have alternate locations: kept the first ({listing({*first.values()})}), "
            f"and left out {len(residues) - len(kept)} of {len(residues)} atom records"
        )
        occupancies = occupancies[[index for index in kept if not locations[index]]]
    note_occupancy(occupancies, notes)
    return kept


def note_occupancy(occupancies: Floats, notes: list[str]) -> None:
    # Simulation programs write 0 for no value.
    if partial := np.count_nonzero((occupancies > 0) & (occupancies < 0.995)):
        notes.append(f"{partial} sites are only partly occupied, and each was read as a whole atom")
