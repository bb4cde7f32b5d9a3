"""An energy as a list of stages. Each is traced over one domain, and reads and writes named globals.

The compiler applies the chain rule between them. A global's name has a space in it unless a user chose it.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ..base.checks import Floats, Indices
from ..expr.evaluate import evaluate
from ..expr.graph import ZERO, Real, call, symbol, weighted_sum
from ..expr.math import where
from ..model.box import nearest_by_axes

AXES = "xyz"
CELL_MATRICES = "vectors", "planes", "reciprocal"  # as in `model.box.Cell`
_SETTLED = 1e-15  # the host ends an iteration early, whose globals are of order 1
Vector: TypeAlias = Sequence[Real]


class Domain(IntEnum):
    """What a row's x, y and z are."""

    CHAIN = 0  # an atom, at the image that is nearest to the row before
    AROUND = 1  # an atom, at the image that is nearest to the stage's `centre`
    PAIRS = 2  # the minimum-image vector to an atom from another


@dataclass(frozen=True, eq=False)
class Sums:
    """For each global of `terms`, a sum over rows. The forces do not pass through other globals in it."""

    domain: Domain
    indices: Indices  # (rows, 2): the atom, and the one that it is measured from or -1
    values: Mapping[str, Floats]  # one for each row
    terms: Mapping[str, Real]
    centre: str = ""  # a vector of globals
    has_slope: bool = True

    @cached_property
    def reads(self) -> frozenset[str]:
        own = {*AXES, *self.values}
        return _symbols(self.terms.values()) - own | {*(names_of(self.centre) if self.centre else ())}

    @cached_property
    def key(self) -> object:
        return self.domain, tuple(self.values), _keys(self.terms), self.centre, self.has_slope


@dataclass(frozen=True, eq=False)
class Scalars:
    """Globals, each from those before it. `partials` gives the derivatives of some, in place of autodiff."""

    terms: Mapping[str, Real]
    partials: Mapping[str, Mapping[str, Real]] = field(default_factory=dict)

    @cached_property
    def reads(self) -> frozenset[str]:
        return _symbols(self.terms.values()) - {*self.terms}

    @cached_property
    def key(self) -> object:
        return _keys(self.terms), tuple((name, _keys(own)) for name, own in self.partials.items())


@dataclass(frozen=True, eq=False)
class Iteration:
    """Globals that are replaced all at once, so many times. The energy must be stationary in the result."""

    terms: Mapping[str, Real]
    repeats: int

    @cached_property
    def reads(self) -> frozenset[str]:
        return _symbols(self.terms.values())

    @cached_property
    def key(self) -> object:
        return _keys(self.terms), self.repeats


Stage: TypeAlias = Sums | Scalars | Iteration


def _symbols(graphs: Iterable[Real]) -> frozenset[str]:
    return frozenset().union(*(graph.symbols for graph in graphs))


def _keys(graphs: Mapping[str, Real]) -> tuple[tuple[str, str], ...]:
    return tuple((name, graph.key) for name, graph in graphs.items())


def names_of(vector: str) -> list[str]:
    return [f"{vector} {axis}" for axis in AXES]


def vector(name: str) -> list[Real]:
    return [symbol(each) for each in names_of(name)]


def cell_row(matrix: str, row: int) -> str:
    """The name of a vector of globals that the engine fills in."""
    return f"cell {matrix} {AXES[row]}"


def dot(one: Vector, other: Vector) -> Real:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


def nearest_image(name: str, apart: Vector) -> dict[str, Real]:
    """The globals that take a vector to its minimum image, as `Cell.nearest_image` does, under `name`."""
    terms: dict[str, Real] = {}
    for row in (2, 1, 0):
        boxes, result = f"{name} boxes {AXES[row]}", f"{name} less {AXES[row]}" if row else name
        terms[boxes] = call("floor", dot(apart, vector(cell_row("planes", row))) + 0.5)
        shifts = zip(names_of(result), apart, vector(cell_row("vectors", row)), strict=True)
        terms |= {key: part - symbol(boxes) * side for key, part, side in shifts}
        apart = vector(result)
    return terms


def nearest_of_all(name: str, apart: Vector, dimensions: int) -> dict[str, Real]:
    """As `nearest_image`, but also beyond a tilted cell's longest cutoff, by trying the cells around."""
    terms, near = nearest_image(f"{name} near", apart), vector(f"{name} near")
    sides = [vector(cell_row("vectors", row)) for row in range(dimensions)]
    most, best = ZERO, [ZERO] * dimensions
    for steps in (
        each for each in itertools.product((-1, 0, 1), repeat=dimensions) if each > (0,) * dimensions
    ):
        shift = [weighted_sum(zip(parts, steps, strict=True)) for parts in zip(*sides, strict=True)]
        along = dot(near, shift)
        gain, sign = 2 * abs(along) - dot(shift, shift), where(along > 0, 1.0, -1.0)
        best = [where(gain > most, step * sign, kept) for step, kept in zip(steps, best, strict=True)]
        most = where(gain > most, gain, most)
    more = {
        f"{name} more {AXES[row]}": call("floor", boxes) for row, boxes in enumerate(best)
    }  # it has no slope
    terms |= more
    for axis, key in enumerate(names_of(name)):
        terms[key] = near[axis] - sum(
            symbol(boxes) * side[axis] for boxes, side in zip(more, sides, strict=True)
        )
    return terms


def value_of(name: str, stages: Sequence[Stage], positions: Floats, cell: Mapping[str, Floats]) -> Floats:
    """One global in NumPy, for each frame of `positions`, which are (frames, atoms, 3).

    `cell` has each of CELL_MATRICES, as (frames, 3, 3) or (1, 3, 3).
    """
    known: dict[str, Any] = {
        key: cell[matrix][:, row, axis]
        for matrix in CELL_MATRICES
        for row in range(3)
        for axis, key in enumerate(names_of(cell_row(matrix, row)))
    }
    needed, axes = {name}, [np.ascontiguousarray(positions[:, :, k]) for k in range(3)]
    for stage in reversed(stages):
        for key, graph in reversed(list(stage.terms.items())):
            if key in needed or not isinstance(stage, Scalars):
                needed |= {key} | (graph.symbols if isinstance(stage, Scalars) else stage.reads)
    for stage in stages:
        if isinstance(stage, Sums):
            points = _points(stage, axes, cell, known)
            row = {key: np.asarray(known[key])[..., None] for key in stage.reads}
            row |= {**stage.values, **dict(zip(AXES, points, strict=True))}
            known |= {key: evaluate(graph, row).sum(axis=-1) for key, graph in stage.terms.items()}
        elif isinstance(stage, Iteration):
            for _ in range(stage.repeats):
                later = {key: evaluate(graph, known) for key, graph in stage.terms.items()}
                change, known = max(np.abs(later[key] - known[key]).max() for key in later), known | later
                if change < _SETTLED:
                    break
        else:
            for key in filter(needed.__contains__, stage.terms):
                known[key] = evaluate(stage.terms[key], known)
    return np.asarray(known[name])


def _points(
    stage: Sums, axes: Sequence[Floats], cell: Mapping[str, Floats], known: Mapping[str, Any]
) -> list[Floats]:
    """The rows' x, y and z, from the atoms'. Each is (frames, rows)."""
    atoms, others = stage.indices.T
    if stage.domain is Domain.AROUND:
        centre = [known[key][:, None] for key in names_of(stage.centre)] if stage.centre else [0.0] * 3
        apart = [x[:, atoms] - own for x, own in zip(axes, centre, strict=True)]
    else:
        apart = [x[:, atoms] - x[:, others] * (others >= 0) for x in axes]
    planes, vectors = (np.moveaxis(cell[matrix], 0, -1)[..., None] for matrix in ("planes", "vectors"))
    apart = nearest_by_axes(apart, planes, vectors)
    if stage.domain is Domain.AROUND:
        return [x + own for x, own in zip(apart, centre, strict=True)]
    return [np.cumsum(x, axis=1) for x in apart] if stage.domain is Domain.CHAIN else apart
