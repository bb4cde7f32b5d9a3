"""Copies of a periodic system side by side, with each pair of atoms joined to the right copy."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base import checks
from ..base.checks import Floats, Indices
from .box import Cell, cell_of
from .molecules import molecules

MOST_ATOMS, MOST_PAIRS = 20_000_000, 50_000_000
_NUMBERS = ("mass", "charge", "sigma", "epsilon")
_LABELS = ("elements", "names", "residue_names", "chains", "insertion_codes")
_PAIRS = ("exclusions", "special", "bonds")
_EQUAL = 2e-3  # images whose distances differ by less than this share are equally near: files round


def as_counts(nx: Any, ny: Any, nz: Any, dimensions: int) -> tuple[int, ...]:
    """Three counts, from one, from one per dimension, or from a sequence of those."""
    given: tuple[Any, ...] = (nx, ny, nz) if nz is not None else (nx,) if ny is None else (nx, ny)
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


class Copies:
    """The atoms and index lists of a supercell. Atom i of copy c is number c * N + i."""

    def __init__(self, original: Mapping[str, Any], counts: tuple[int, ...]) -> None:
        """`original` are the arguments of the System that is copied."""
        self._original, self._positions = original, original["positions"]
        box, n, self.count = original["box"], len(self._positions), math.prod(counts)
        if box is None:
            raise ValueError(
                "a System in open space has no box to repeat: give it one, system.replace(box=...)"
            )
        self._constrained = original["constraints"][:, :2].astype(np.int32)
        listed = sum(len(original[key]) for key in _PAIRS) + len(self._constrained)
        for what, each, most in (("atoms", n, MOST_ATOMS), ("listed pairs", listed, MOST_PAIRS)):
            if each * self.count > most:
                raise ValueError(
                    f"{self.count:,} copies would have {each * self.count:,} {what}, and {most:,} is the "
                    "most: ask for fewer copies"
                )
        self._box, self._counts = box, counts
        self._corners, self._starts = np.indices(counts).reshape(3, -1).T, n * np.arange(self.count)
        self._cell, positions = cell_of(box, original["dimensions"]), self._positions
        self.shifts: Floats = self._corners @ box  # of each copy

        # In a small cell, the far end of a molecule may be further off than one of its images.
        self._sites = original["virtual_sites"][:, :4].astype(np.int32)
        links = np.concatenate([original["bonds"], self._constrained, self._sites[:, :2]])
        self._label, self._whole, endless = molecules(positions, links, self._cell)
        ways = np.bincount(_nearest_images(positions[links[:, 1]] - positions[links[:, 0]], self._cell)[0])
        self._finite = ~endless & ~np.isin(self._label, self._label[links[ways > 1, 0]])

    def pairs(self, pairs: Indices) -> tuple[Indices, Indices]:
        """The new pairs, and the row that each came from."""
        (i, j), positions, whole = pairs.T, self._positions, self._whole
        inside = self._finite[i] & (self._label[i] == self._label[j])
        rows, arms = _nearest_images((positions[j] - positions[i])[~inside], self._cell)
        rows = np.append(np.flatnonzero(~inside)[rows], np.flatnonzero(inside))
        arms = np.concatenate([arms, (whole[j] - whole[i])[inside]])
        return self._joined(pairs[rows], arms[:, None]), np.tile(rows, self.count)

    def rows(self, rows: Indices) -> Indices:
        """A bonded term's rows, copy by copy. Each atom is joined to the nearest image of the next."""
        arms = np.diff(self._positions[rows], axis=1)
        return self._joined(rows, self._cell.nearest_image(arms.reshape(-1, 3)).reshape(arms.shape))

    def _joined(self, rows: Indices, arms: Floats) -> Indices:
        detours = np.cumsum(arms - np.diff(self._positions[rows], axis=1), axis=1)
        steps = np.rint(np.pad(detours, ((0, 0), (1, 0), (0, 0))) @ np.linalg.inv(self._box)).astype(np.int64)
        places = np.moveaxis(self._corners[:, None, None] + steps, -1, 0)
        copies = np.ravel_multi_index(tuple(places), self._counts, mode="wrap")
        joined: Indices = (self._starts[copies] + rows).reshape(-1, rows.shape[1])
        return joined

    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments for the larger System."""
        copies, (pairs, rows) = self.count, self.pairs(self._constrained)
        given = {key: value for key, value in self._original.items() if value is not None}
        per_atom = {key: np.tile(given[key], copies) for key in _NUMBERS if key in given}
        if "magnetic_moments" in given:
            per_atom["magnetic_moments"] = np.concatenate([given["magnetic_moments"]] * copies)
        if "residue_ids" in given:  # each copy's residues are numbered on from the last one's
            ids = given["residue_ids"]
            per_atom["residue_ids"] = ((np.ptp(ids) + 1) * np.arange(copies)[:, None] + ids).ravel()
        return {
            "positions": (self.shifts[:, None] + given["positions"]).reshape(-1, 3),
            "box": self._box * np.array(self._counts)[:, None],
            **per_atom,
            **{key: given[key] * copies for key in _LABELS if key in given},
            "velocities": np.tile(given["velocities"], (copies, 1)),
            "fixed": (self._starts[:, None] + given["fixed"]).ravel(),
            **{key: self.pairs(given[key])[0] for key in _PAIRS},
            "constraints": np.column_stack([pairs, given["constraints"][rows, 2]]),
            "virtual_sites": np.hstack(
                [self.rows(self._sites), np.tile(given["virtual_sites"][:, 4:], (copies, 1))]
            ),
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
