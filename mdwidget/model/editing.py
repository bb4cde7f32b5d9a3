"""Removing and joining atoms, on the arguments of Systems. Every list of indices is renumbered."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base.checks import Floats, Indices
from .box import Cell, describe
from .neighbours import close_pairs, near

Arguments = Mapping[str, Any]
BY_ELEMENT = ("mass", "sigma", "epsilon")
LABELS = ("elements", "names", "residue_names", "chains", "insertion_codes")
PER_ATOM = ("positions", "velocities", "charge", *BY_ELEMENT, "residue_ids", "magnetic_moments", *LABELS)
# The lists, with how many of their first columns are atoms.
_LISTS = {"exclusions": 2, "special": 2, "bonds": 2, "constraints": 2, "virtual_sites": 4}
_SAME_BOX = 1e-6  # of its longest side
_OVERLAP = 0.3  # of the mean of two atoms' sigma: shorter than any bond


def without(given: Arguments, removed: Indices) -> dict[str, Any]:
    """The per-atom arguments and the lists. Rows that name a removed atom go too."""
    stays = np.ones(len(given["positions"]), bool)
    stays[removed] = False
    if not stays.any():
        raise ValueError(f"that would remove all {len(stays):,} atoms: leave at least one")
    sites = given["virtual_sites"][:, :4].astype(np.int32)
    if len(orphans := sites[stays[sites[:, 0]] & ~stays[sites].all(axis=1)]):
        site, parent = orphans[0, 0], orphans[0][~stays[orphans[0]]][0]
        raise ValueError(
            f"the virtual site {site} would lose its parent, atom {parent}: remove the site too, or whole "
            "residues, as in 'same residue as (...)'"
        )
    kept, numbers = np.flatnonzero(stays), np.cumsum(stays) - 1
    found = {"fixed": numbers[given["fixed"][stays[given["fixed"]]]]}
    for key in PER_ATOM:
        if (values := given[key]) is not None:
            found[key] = [values[k] for k in kept.tolist()] if key in LABELS else values[kept]
    for key, width in _LISTS.items():
        atoms = given[key][:, :width].astype(np.int32)
        found[key] = np.hstack([numbers[atoms], given[key][:, width:]])[stays[atoms].all(axis=1)]
    return found


def joined(first: Arguments, second: Arguments) -> dict[str, Any]:
    """Likewise. A per-atom argument is None in both or in neither."""
    n = len(first["positions"])
    found = {"fixed": np.append(first["fixed"], second["fixed"] + n)}
    for key in PER_ATOM:
        if first[key] is not None:
            found[key] = (
                first[key] + second[key] if key in LABELS else np.concatenate([first[key], second[key]])
            )
    for key, width in _LISTS.items():
        later = np.array(second[key])
        later[:, :width] += n
        widest = max(first[key].shape[1], later.shape[1])  # a site's further weights are 0
        found[key] = np.vstack(
            [np.pad(rows, ((0, 0), (0, widest - rows.shape[1]))) for rows in (first[key], later)]
        )
    return found


def completed(first: Any, second: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments of two Systems, with what only one was given filled in for the other."""
    both = first.arguments(), second.arguments()
    for system, own, other in ((first, *both), (second, *both[::-1])):
        for key in PER_ATOM:
            if own[key] is None and other[key] is not None:
                own[key] = _stand_in(system, key, other[key])
    moments, ids = ([own[key] for own in both] for key in ("magnetic_moments", "residue_ids"))
    if np.ndim(moments[0]) != np.ndim(moments[1]):
        raise ValueError(
            "one system's magnetic_moments are vectors and the other's numbers: make them alike with replace"
        )
    if ids[0] is not None and set(first.chains) & set(second.chains) and np.isin(ids[1], ids[0]).any():
        both[1]["residue_ids"] = ids[1] - ids[1].min() + ids[0].max() + 1
    return both


def _stand_in(system: Any, key: str, others: Any) -> Any:
    if key == "epsilon" and (lacking := system.elements_without_epsilon()):
        raise ValueError(
            f"one system has epsilon, and the other has none for {', '.join(lacking)}: give it one first, "
            "with system.replace(epsilon=...), or 0 if no term is to read it"
        )
    if key == "magnetic_moments":
        return np.zeros((len(system), *others.shape[1:]))
    return system.residue_indices + 1 if key == "residue_ids" else getattr(system, key)


def are_same_vectors(one: Floats, other: Floats) -> bool:
    return bool(np.abs(one - other).max() <= _SAME_BOX * np.abs(one).max())


def common_box(one: Floats | None, other: Floats | None, dimensions: int) -> Floats | None:
    if one is None or other is None:
        return other if one is None else one
    if not are_same_vectors(one, other):
        raise ValueError(
            f"the two systems have different boxes, {describe(one, dimensions)} and "
            f"{describe(other, dimensions)}: put them side by side with md.build.stack(a, b), or the "
            "second into the first with md.build.insert(a, b)"
        )
    return one


def check_dimensions(one: int, other: int) -> None:
    if one != other:
        raise ValueError(
            "one system lies in a plane and the other does not: use system.replace(dimensions=3)"
        )


def pairs_across(reach: float, is_first: Any, positions: Floats, cell: Cell) -> tuple[Any, Any, Floats]:
    """The atoms i < j within reach of which the mask has only one, and their distances."""
    facing = np.where(
        is_first, near(reach, ~is_first, positions, cell), near(reach, is_first, positions, cell)
    )
    atoms = np.flatnonzero(facing)
    pairs = atoms[close_pairs(reach, positions[atoms], cell)] if len(atoms) else np.zeros((0, 2), int)
    i, j = pairs[is_first[pairs].sum(axis=1) == 1].T
    return i, j, np.linalg.norm(cell.nearest_image(positions[i] - positions[j]), axis=1)


def check_apart(positions: Floats, sigma: Floats, n_first: int, cell: Cell) -> None:
    """Refuse an atom among the first so many that lies on top of a later one."""
    is_first = np.arange(len(positions)) < n_first
    i, j, distances = pairs_across(_OVERLAP * float(sigma.max()), is_first, positions, cell)
    if len(clashes := np.flatnonzero(distances < _OVERLAP * (sigma[i] + sigma[j]) / 2)):
        worst = clashes[np.argmin(distances[clashes])]
        raise ValueError(
            f"the two systems overlap: atom {i[worst]} of the first is {distances[worst]:.3g} nm from atom "
            f"{j[worst] - n_first} of the second. Move one with system.translated(...), put them side by "
            "side with md.build.stack(a, b), or make room with md.build.insert(a, b)"
        )
