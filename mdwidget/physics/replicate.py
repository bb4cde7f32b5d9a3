"""Copies of a periodic system side by side, with each pair of atoms joined to the right copy."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from . import checks
from .box import Cell, cell_of
from .checks import Floats, Indices
from .molecules import molecules

if TYPE_CHECKING:
    from .system import System

MOST_ATOMS, MOST_PAIRS = 20_000_000, 50_000_000
_NUMBERS, _LABELS = ("mass", "charge", "sigma", "epsilon"), ("elements", "names", "residue_names", "chains")
_EQUAL = 2e-3  # images whose distances differ by less than this share are equally near: files round


def as_counts(given: tuple[Any, ...], dimensions: int) -> tuple[int, ...]:
    """Three counts, from one, from one per dimension, or from a sequence of those."""
    if len(given) == 1 and np.iterable(given[0]):
        given = tuple(given[0])
    counts = tuple(checks.whole_number("the number of copies", count, at_least=1) for count in given)
    counts = counts * dimensions if len(counts) == 1 else counts
    if len(counts) not in (dimensions, 3) or math.prod(counts[dimensions:]) != 1:
        raise ValueError(
            f"replicate got the counts {counts} in {dimensions} dimensions: give one number, or one for "
            f"each of the box's vectors, as in system.replicate{(2,) * dimensions}"
        )
    return (*counts, 1)[:3]


def replicated(system: System, counts: tuple[int, ...]) -> dict[str, Any]:
    """The arguments of the larger System. Atom i of copy c is number c * N + i."""
    box, n, copies = system.box, system.n_atoms, math.prod(counts)
    if box is None:
        raise ValueError("a System in open space has no box to repeat: give it one, system.replace(box=...)")
    held = system.constraints[:, :2].astype(np.int32)
    listed = len(system.exclusions) + len(system.special) + len(system.bonds) + len(held)
    for what, each, most in (("atoms", n, MOST_ATOMS), ("listed pairs", listed, MOST_PAIRS)):
        if each * copies > most:
            raise ValueError(
                f"{copies:,} copies would have {each * copies:,} {what}, and {most:,} is the most: "
                "ask for fewer copies"
            )
    corners = np.indices(counts).reshape(3, -1).T
    cell, positions, starts = cell_of(box, system.dimensions), system.positions, n * np.arange(copies)

    # In a small cell, the far end of a molecule may be further off than one of its images.
    links = np.concatenate([system.bonds, held])
    label, whole, endless = molecules(positions, links, cell)
    ways = np.bincount(_nearest_images(positions[links[:, 1]] - positions[links[:, 0]], cell)[0])
    finite = ~endless & ~np.isin(label, label[links[ways > 1, 0]])

    def joined(pairs: Indices) -> tuple[Indices, Indices]:
        """The new pairs, and the row that each came from."""
        i, j = pairs.T
        inside = finite[i] & (label[i] == label[j])
        rows, arms = _nearest_images((positions[j] - positions[i])[~inside], cell)
        rows = np.append(np.flatnonzero(~inside)[rows], np.flatnonzero(inside))
        arms, i, j = np.concatenate([arms, (whole[j] - whole[i])[inside]]), i[rows], j[rows]
        steps = np.rint((positions[i] + arms - positions[j]) @ np.linalg.inv(box)).astype(np.int64)
        others = np.ravel_multi_index(tuple(corners.T[:, :, None] + steps.T[:, None]), counts, mode="wrap")
        new = np.stack([starts[:, None] + i, starts[others] + j], axis=-1)
        return new.reshape(-1, 2), np.tile(rows, copies)

    pairs, rows = joined(held)
    given = {key: value for key, value in system._arguments().items() if value is not None}
    per_atom = {key: np.tile(given[key], copies) for key in _NUMBERS if key in given}
    if "residue_ids" in given:  # each copy's residues are numbered on from the last one's
        ids = system.residue_ids
        per_atom["residue_ids"] = ((np.ptp(ids) + 1) * np.arange(copies)[:, None] + ids).ravel()
    return {
        "positions": ((corners @ box)[:, None] + positions).reshape(-1, 3),
        "box": box * np.array(counts)[:, None],
        **per_atom,
        **{key: given[key] * copies for key in _LABELS if key in given},
        "velocities": np.tile(system.velocities, (copies, 1)),
        "fixed": (starts[:, None] + system.fixed).ravel(),
        **{key: joined(getattr(system, key))[0] for key in ("exclusions", "special", "bonds")},
        "constraints": np.column_stack([pairs, system.constraints[rows, 2]]),
    }


def _nearest_images(separations: Floats, cell: Cell) -> tuple[Indices, Floats]:
    """Every nearest image of each row, and its row. In diamond's smallest cell one pair is four bonds."""
    near = cell.nearest_image(separations)
    sure = np.linalg.norm(near, axis=1) < cell.longest_cutoff * (1 - _EQUAL)
    vectors = cell.vectors[cell.periodic]
    steps = range(-2, 3) if cell.tilted else range(-1, 2)
    images = near[~sure, None] + np.array(list(itertools.product(steps, repeat=len(vectors)))) @ vectors
    distances = np.linalg.norm(images, axis=2)
    rows, which = np.nonzero(distances <= distances.min(axis=1, keepdims=True) * (1 + _EQUAL))
    found = np.append(np.flatnonzero(sure), np.flatnonzero(~sure)[rows])
    return found.astype(np.int32), np.concatenate([near[sure], images[rows, which]])
