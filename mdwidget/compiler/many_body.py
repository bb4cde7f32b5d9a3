"""The chain rule through arrays of atoms, and the passes over the neighbours that fill those arrays.

The arrays are in the program's table. Once the passes have run, what is left is an ordinary pair term with
the same forces, which looks its two atoms' entries up, and so fuses with the tuple's other pair terms.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..expr.autodiff import derivative
from ..expr.graph import ZERO, Real, is_zero, substitute, symbol, weighted_sum
from ..expr.math import where
from ..expr.spline import lookup
from ..forces.arrays import ArrayStage, NeighbourSums, of_pair
from .differentiate import pair_builder
from .ir import Routine
from .lowering import Builder, Constants

PASS_SUMS = 4  # the most that one pass takes
INDEX, ENERGY = "index", "atom energy"  # the column that numbers the atoms, and the array of their energies
_KEPT = 32
_EXPANSIONS: dict[object, Expansion] = {}


class _Array(NamedTuple):
    name: str
    graph: Real
    is_sum: bool = False
    with_skipped: bool = False


@dataclass(frozen=True, eq=False)
class Expansion:
    """In a part's own names. A pass is its sums, and the arrays that follow from them atom by atom."""

    passes: tuple[tuple[_Array, ...], ...]
    arrays: tuple[str, ...]  # all of them, in the order of an atom's row in the table
    of_neighbours: Real  # the pair energy that has the forces
    of_skipped: Real  # the same for excluded and special pairs


def _reads(array: _Array) -> set[str]:
    return {name.removesuffix(" i").removesuffix(" j") for name in array.graph.symbols}


def _with_slopes(forward: Sequence[_Array], given: Sequence[str]) -> tuple[list[_Array], list[_Array]]:
    """The arrays, with those of the reverse pass after them; and each sum's share of the pair energy."""
    arrays, pairs, changing = list(forward), [], {array.name for array in forward}
    shares: dict[str, list[tuple[Real, float]]] = {ENERGY: [(weighted_sum([], 1.0), 1.0)]}
    for array in reversed(forward):
        if is_zero(slope := weighted_sum(shares.get(array.name, ()))):
            continue
        if not slope.symbols.isdisjoint(changing):
            arrays.append(_Array(name := f"slope by {array.name}", slope))
            slope, changing = symbol(name), changing | {name}
        sources = sorted(_reads(array) & changing)
        if not array.is_sum:
            for source in sources:
                shares.setdefault(source, []).append((slope * derivative(array.graph, source), 1.0))
            continue
        ends = [of_pair(name) for name in (*given, *sorted(changing))]
        weighted = substitute(slope, {i.name.removesuffix(" i"): i for i, _ in ends}) * array.graph
        both = weighted + substitute(
            weighted, {one.name: other for end in ends for one, other in (end, end[::-1])}
        )
        pairs.append(array._replace(graph=both))
        for source in sources:
            name = f"slope by {source} through {array.name}"
            arrays.append(array._replace(name=name, graph=derivative(both, f"{source} i")))
            shares.setdefault(source, []).append((symbol(name), 1.0))
            changing = changing | {name}
    return arrays, pairs


def expand(stages: tuple[ArrayStage, ...], energy: Real, given: Sequence[str]) -> Expansion:
    """It is cached by the stages' identity, so a term keeps them from one set of numbers to the next."""
    if (key := (stages, energy.key, *given)) not in _EXPANSIONS:
        if len(_EXPANSIONS) >= _KEPT:
            _EXPANSIONS.clear()
        forward = [
            _Array(name, graph, *((True, stage.with_skipped) if isinstance(stage, NeighbourSums) else ()))
            for stage in stages
            for name, graph in stage.terms.items()
        ]
        _EXPANSIONS[key] = _expanded([*forward, _Array(ENERGY, energy)], tuple(given))
    return _EXPANSIONS[key]


def _expanded(forward: Sequence[_Array], given: tuple[str, ...]) -> Expansion:
    """Each array goes into the first pass that it can."""
    arrays, pairs = _with_slopes(forward, given)
    passes: list[list[_Array]] = []
    ready: dict[str, int] = {}  # the pass that writes each
    for array in arrays:
        place = max((ready[name] + array.is_sum for name in _reads(array) & ready.keys()), default=0)
        while (
            array.is_sum and place < len(passes) and sum(each.is_sum for each in passes[place]) == PASS_SUMS
        ):
            place += 1
        passes += [[]] * (place == len(passes))
        passes[place], ready[array.name] = [*passes[place], array], place
    forces = (
        weighted_sum((each.graph, 1.0) for each in pairs if each.with_skipped >= only) for only in (0, 1)
    )
    return Expansion(tuple(map(tuple, passes)), (*given, *ready), *forces)


@dataclass(frozen=True, eq=False)
class ManyBodyTerm:
    """An expansion whose numbers have program-wide symbols. Its rows in the table begin at `start`."""

    identifier: str
    expansion: Expansion
    values: Mapping[str, Real]
    start: Real
    has_skipped: bool

    @property
    def key(self) -> object:
        return self.identifier, self.expansion, tuple(self.values), self.has_skipped

    def row(self, index: Real) -> Real:
        return self.start + index * len(self.expansion.arrays)

    def of_atom(self, array: str, index: Real) -> Real:
        return lookup(self.row(index) + self.expansion.arrays.index(array))

    def of_two(self, graph: Real, indices: Sequence[Real]) -> Real:
        """A pair's graph, with its entries looked up for the atoms of these numbers."""
        entries = {
            end.name: self.of_atom(array, index)
            for array in self.expansion.arrays
            for end, index in zip(of_pair(array), indices, strict=True)
        }
        return substitute(graph, {**self.values, **entries})

    def cut(self, graph: Real) -> Real:
        cutoff = self.values.get("cutoff")
        return graph if cutoff is None else where(cutoff**2 > symbol("r") ** 2, graph, 0.0)


class AtomPass(NamedTuple):
    """The pair routines take "r2", "index_i" and "index_j", and give what atom i gains in each of the sums.

    `atoms` takes "index" and "sum_0", "sum_1", ... It gives "row", and entries of the table by their place.
    """

    neighbours: Routine
    skipped: Routine | None
    atoms: Routine


def pass_routines(term: ManyBodyTerm, constants: Constants) -> list[AtomPass]:
    routines, both, index = [], [symbol(f"{INDEX}_{end}") for end in "ij"], symbol(INDEX)
    for number, arrays in enumerate(term.expansion.passes, 1):
        sums, stem = [array for array in arrays if array.is_sum], f"{term.identifier}_pass_{number}"

        def of_pairs(name: str, doc: str, only_skipped: bool, sums: Sequence[_Array] = sums) -> Routine:
            builder, outputs = pair_builder({}, constants), {}
            builder.term = term.identifier
            for k, array in enumerate(sums):
                graph = (
                    term.cut(term.of_two(array.graph, both)) if array.with_skipped >= only_skipped else ZERO
                )
                outputs[f"sum_{k}"] = builder.lower(graph, "_".join([*array.name.split(), "term"]))
            return builder.finish(name, doc, outputs)

        builder, known = Builder(constants), {array.name: symbol(f"sum_{k}") for k, array in enumerate(sums)}
        builder.term, outputs = term.identifier, {"row": builder.lower(term.row(index), "row_start")}
        for array in arrays:
            earlier = {name: term.of_atom(name, index) for name in term.expansion.arrays}
            if not array.is_sum:
                known[array.name] = substitute(array.graph, {**term.values, **earlier, **known})
            place = str(term.expansion.arrays.index(array.name))
            outputs[place] = builder.lower(known[array.name], "_".join(array.name.split()))
        skips = term.has_skipped and any(array.with_skipped for array in sums)
        routines.append(
            AtomPass(
                of_pairs(stem, "What neighbour j adds to the sums of atom i.", False),
                of_pairs(f"{stem}_skipped", "The same for an excluded or special pair.", True)
                if skips
                else None,
                builder.finish(f"{stem}_atom", "The atom's entries that follow from its sums.", outputs),
            )
        )
    return routines
