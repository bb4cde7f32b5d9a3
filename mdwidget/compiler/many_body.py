"""The chain rule through arrays of atoms, and the passes over the neighbours that fill those arrays.

The arrays are among the atoms' columns. Once the passes have run, what is left is an ordinary pair term with
the same forces, which reads its two atoms' columns, and so fuses with the tuple's other pair terms.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..expr.autodiff import derivative
from ..expr.graph import ZERO, Real, is_zero, substitute, symbol, weighted_sum
from ..expr.math import where
from ..forces.arrays import ArrayStage, NeighbourSums, of_pair
from .differentiate import pair_builder
from .ir import Routine
from .lowering import Builder, Constants, lowered_once

PASS_SUMS = 4  # the most that one pass takes
ENERGY = "atom energy"  # the array of the atoms' energies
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
    of_pairs: tuple[str, ...]  # the arrays that pairs read
    of_atoms: tuple[str, ...]  # those that only a later pass reads, of the atom itself; and its energy
    of_neighbours: Real  # the pair energy that has the forces
    of_skipped: Real  # the same for excluded and special pairs


def _reads(graph: Real) -> set[str]:
    return {name.removesuffix(" i").removesuffix(" j") for name in graph.symbols}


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
        sources = sorted(_reads(array.graph) & changing)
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
    forward = [
        _Array(name, graph, *((True, stage.with_skipped) if isinstance(stage, NeighbourSums) else ()))
        for stage in stages
        for name, graph in stage.terms.items()
    ]
    if (key := (*((x.name, x.graph.key, *x[2:]) for x in forward), energy.key, *given)) not in _EXPANSIONS:
        if len(_EXPANSIONS) >= _KEPT:
            _EXPANSIONS.clear()
        _EXPANSIONS[key] = _expanded([*forward, _Array(ENERGY, energy)], tuple(given))
    return _EXPANSIONS[key]


def _expanded(forward: Sequence[_Array], given: tuple[str, ...]) -> Expansion:
    """Each array goes into the first pass that it can."""
    arrays, pairs = _with_slopes(forward, given)
    passes: list[list[_Array]] = []
    ready: dict[str, int] = {}  # the pass that writes each
    for array in arrays:
        place = max((ready[name] + array.is_sum for name in _reads(array.graph) & ready.keys()), default=0)
        while (
            array.is_sum and place < len(passes) and sum(each.is_sum for each in passes[place]) == PASS_SUMS
        ):
            place += 1
        passes += [[]] * (place == len(passes))
        passes[place], ready[array.name] = [*passes[place], array], place
    forces = [
        weighted_sum((each.graph, 1.0) for each in pairs if each.with_skipped >= only) for only in (0, 1)
    ]
    by_pairs = set().union(*map(_reads, [*forces, *(array.graph for array in arrays if array.is_sum)]))
    kept = {ENERGY, *(x for each in arrays for x in _reads(each.graph) if ready.get(x) != ready[each.name])}
    names = *given, *ready
    of_atoms = tuple(name for name in names if name in kept - by_pairs)
    return Expansion(
        tuple(map(tuple, passes)), tuple(filter(by_pairs.__contains__, names)), of_atoms, *forces
    )


@dataclass(frozen=True, eq=False)
class ManyBodyTerm:
    """An expansion whose numbers have program-wide symbols, and whose arrays have `columns`."""

    identifier: str
    slot: int
    expansion: Expansion
    values: Mapping[str, Real]
    columns: Mapping[str, str]
    has_skipped: bool

    @property
    def key(self) -> object:
        return (
            self.identifier,
            self.slot,
            self.expansion,
            *self.values,
            *self.columns.values(),
            self.has_skipped,
        )

    def of_two(self, graph: Real, ends: str = "ij") -> Real:
        """A pair's graph, of the columns of these two atoms."""
        entries = {
            end.name: symbol(f"{column}_{atom}")
            for array, column in self.columns.items()
            for end, atom in zip(of_pair(array), ends, strict=True)
        }
        return substitute(graph, {**self.values, **entries})

    def cut(self, graph: Real) -> Real:
        cutoff = self.values.get("cutoff")
        return graph if cutoff is None else where(cutoff**2 > symbol("r") ** 2, graph, 0.0)


class AtomPass(NamedTuple):
    """The pair routines take what the pair force does, and give "sum_0_i", "sum_0_j" and so on.

    Each is what that atom gains in that sum. `atoms` takes "sum_0", "sum_1", ... and the columns of atom i,
    and gives new columns.
    """

    neighbours: Routine
    skipped: Routine | None
    atoms: Routine
    force_width: int  # so many of its first sums bear on the forces, and the rest only on the energy


def pass_routines(term: ManyBodyTerm, constants: Constants) -> list[AtomPass]:
    symbols = [each.name for each in term.values.values()]
    key = "passes", replace(term, slot=0).key, *symbols
    known, places = lowered_once(key, symbols, constants, lambda own: _lowered(term, own))
    passes = []
    for neighbours, skipped, atoms, width in known:
        moved = {each: each.renumbered(places) for each in (neighbours, skipped, atoms) if each}
        passes.append(AtomPass(moved[neighbours], skipped and moved[skipped], moved[atoms], width))
    return passes


def _lowered(term: ManyBodyTerm, constants: Constants) -> list[AtomPass]:
    routines, needed = [], _behind_forces(term.expansion)
    for number, arrays in enumerate(term.expansion.passes, 1):
        sums = sorted((each for each in arrays if each.is_sum), key=lambda each: each.name not in needed)
        stem = f"{term.identifier}_pass_{number}"
        doc = "What a pair adds to the sums of atom i, and to those of atom j."
        neighbours, skipped = _pair_sums(term, sums, constants, stem, doc), None
        if term.has_skipped and any(array.with_skipped for array in sums):
            own = [array if array.with_skipped else array._replace(graph=ZERO) for array in sums]
            doc = "The same for an excluded or special pair."
            skipped = (
                neighbours
                if all(array.with_skipped for array in sums)
                else _pair_sums(term, own, constants, f"{stem}_skipped", doc)
            )
        builder, outputs = Builder(constants), {}
        builder.term = term.identifier
        known = {name: symbol(f"{column}_i") for name, column in term.columns.items()}
        known |= {array.name: symbol(f"sum_{k}") for k, array in enumerate(sums)}
        for array in arrays:
            if not array.is_sum:
                known[array.name] = substitute(array.graph, {**term.values, **known})
            if column := term.columns.get(array.name):
                outputs[column] = builder.lower(known[array.name], column)
        atoms = builder.finish(f"{stem}_atom", "The atom's columns that follow from its sums.", outputs)
        routines.append(AtomPass(neighbours, skipped, atoms, sum(each.name in needed for each in sums)))
    return routines


def _behind_forces(expansion: Expansion) -> set[str]:
    needed = _reads(expansion.of_neighbours) | _reads(expansion.of_skipped)
    for array in reversed([array for arrays in expansion.passes for array in arrays]):
        needed |= _reads(array.graph) if array.name in needed else set()
    return needed


def _pair_sums(
    term: ManyBodyTerm, sums: Sequence[_Array], constants: Constants, name: str, doc: str
) -> Routine:
    builder = pair_builder({}, constants, shares_roots=True)
    builder.term = term.identifier
    outputs = {
        f"sum_{k}_{ends[0]}": builder.lower(term.cut(term.of_two(array.graph, ends)), f"term_{k}_{ends[0]}")
        for ends in ("ij", "ji")
        for k, array in enumerate(sums)
    }
    return builder.finish(name, doc, outputs)
