"""From lists of stages to routines, with the chain rule between them by reverse-mode differentiation.

Every backend runs the same skeleton on one array of variables, in double precision:

    for each level:  its sums over rows;  its scalar routines, of which the last ends with the slopes
    for each sum:    the gradient of each row, from the slopes of the energy by what it sums into
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..expr.autodiff import derivative
from ..expr.graph import Real, is_zero, substitute, symbol, weighted_sum
from ..forces.parts import TABLE_START, TIME, StagedPart
from ..forces.stages import AXES, CELL_MATRICES, Domain, Iteration, Scalars, Stage, Sums, cell_row, names_of
from ..integrate import variables as of_steps
from .ir import Routine, Step
from .lowering import Builder, Constants
from .names import Names

# A step's work is the change of the energy from half a step before its end to half a step after.
TIMES = TIME, "t_early", "t_late"
TENSOR_AXES = (0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)
_VIRIAL = [f"cell_virial_{AXES[a]}{AXES[b]}" for a, b in TENSOR_AXES]
# The variables begin with the cell, as a step's do. NOWHERE is a vector of zeros.
_SHARED = [*of_steps.NAMES[: of_steps.CELL_SIZE], *TIMES, "work", *_VIRIAL, "", "", ""]
TIMES_AT, WORK_AT, CELL_VIRIAL_AT = map(_SHARED.index, (TIME, "work", _VIRIAL[0]))
NOWHERE, SHARED_SIZE = len(_SHARED) - 3, len(_SHARED)
MOST_SUMS = 16  # of one stage
_CELL = {
    key: name
    for matrix in CELL_MATRICES
    for row, names in enumerate(of_steps.matrix_names(matrix))
    for key, name in zip(names_of(cell_row(matrix, row)), names, strict=True)
}


def stage_facts() -> tuple[int, ...]:
    """The numbers here that engines compile into their own code."""
    return TIMES_AT, WORK_AT, CELL_VIRIAL_AT, MOST_SUMS, *map(int, Domain)


def work_of(energy: Real) -> Real:
    """Of an energy that depends on the time."""
    early, late = (substitute(energy, {TIME: symbol(name)}) for name in TIMES[1:])
    return late - early


class StagedTerm(NamedTuple):
    identifier: str
    slot: int
    part: StagedPart

    @property
    def key(self) -> object:
        """The same for terms that differ only in their numbers and their atoms."""
        part, stages = self.part, tuple(stage.key for stage in self.part.stages)
        return self.identifier, self.slot, stages, part.energy.key, part.reports, part.driven


class SumRoutines(NamedTuple):
    """Both take "x", "y", "z", a row's values and variables. The sums go to consecutive variables."""

    origin: tuple[int, int]  # the term, and its stage
    domain: Domain
    level: int
    centre: int
    first: int
    terms: Routine
    gradient: Routine | None  # outputs "x", "y" and "z"


class ScalarRoutine(NamedTuple):
    """Its inputs and outputs are variables, and it may look up the table."""

    level: int
    routine: Routine
    repeats: int


@dataclass(frozen=True, eq=False)
class StageProgram:
    sums: tuple[SumRoutines, ...]  # by level
    scalars: tuple[ScalarRoutine, ...]
    places: Mapping[str, int]  # of the names in the routines
    of_terms: tuple[Mapping[str, int], ...]  # of those in each term's own stages
    energies: tuple[tuple[int, int], ...]  # each term's slot, and the place of its energy
    size: int

    @property
    def levels(self) -> int:
        return self.scalars[-1].level + 1


class _Pass(NamedTuple):
    level: int
    stage: Stage
    identifier: str
    origin: tuple[int, int] = (0, 0)


def _renamed(stage: Stage, names: Mapping[str, str]) -> Stage:
    symbols = {key: symbol(name) for key, name in names.items()}
    read = {key: symbols[key] for key in stage.reads} if isinstance(stage, Sums) else symbols
    terms = {names[key]: substitute(graph, read) for key, graph in stage.terms.items()}
    if isinstance(stage, Sums):
        return Sums(stage.domain, stage.indices[:0], dict(stage.values), terms, has_slope=stage.has_slope)
    if isinstance(stage, Iteration):
        return Iteration(terms, stage.repeats)
    partials = {
        names[key]: {names[by]: substitute(slope, symbols) for by, slope in own.items()}
        for key, own in stage.partials.items()
    }
    return Scalars(terms, partials)


def _slopes(
    passes: Sequence[_Pass], energies: Sequence[str], names: Names
) -> tuple[Scalars, dict[str, Real]]:
    """The reverse pass over the scalars; and the slope of the energy by each global that it depends on."""
    vectors = of_steps.matrix_names("vectors")
    active, partials = {*itertools.chain(*vectors)}, {}
    for _, stage, *_ in passes:
        for name, graph in stage.terms.items():
            if isinstance(stage, Scalars):
                own = stage.partials.get(name)
                partials[name] = (
                    {by: derivative(graph, by) for by in graph.symbols & active} if own is None else own
                )
            follows = stage.has_slope if isinstance(stage, Sums) else isinstance(stage, Scalars)
            if follows and (name not in partials or not all(map(is_zero, partials[name].values()))):
                active.add(name)
            else:
                active.discard(name)

    shares: dict[str, list[tuple[Real, float]]] = {name: [(weighted_sum([], 1.0), 1.0)] for name in energies}
    terms: dict[str, Real] = {}
    slopes: dict[str, Real] = {}
    for name in [*reversed(partials), *sorted(active - partials.keys())]:
        if name in active and not is_zero(slope := weighted_sum(shares.get(name, ()))):
            if name not in energies:
                terms[key := names.fresh(f"dU_by_{name}")] = slope
                slope = slopes[name] = symbol(key)
            for by, partial in sorted(partials.get(name, {}).items(), key=lambda item: item[0]):
                shares.setdefault(by, []).append((slope * partial, 1.0))
    for name, (a, b) in zip(_VIRIAL, TENSOR_AXES, strict=True):
        terms[name] = weighted_sum((symbol(row[a]) * slopes.get(row[b], 0.0), -1.0) for row in vectors)
    return Scalars(terms), slopes


def _row_routine(name: str, doc: str, stage: Sums, outputs: Mapping[str, Real]) -> Routine:
    builder = Builder(Constants(()))
    for column, key in enumerate(stage.values):
        builder.define(key, Step("parameter", data=column))
    return builder.finish(name, doc, {key: builder.lower(graph) for key, graph in outputs.items()})


def _row_routines(own: _Pass, slopes: Mapping[str, Real], names: Names) -> tuple[Routine, Routine | None]:
    stage = own.stage
    assert isinstance(stage, Sums) and len(stage.terms) <= MOST_SUMS
    name, thing = names.fresh(f"{own.identifier}_sums"), "pair" if stage.domain is Domain.PAIRS else "atom"
    terms = _row_routine(name, f"What one {thing} adds to the sums.", stage, stage.terms)
    if not (sloped := stage.terms.keys() & slopes.keys()):
        return terms, None
    chain = weighted_sum((slopes[key] * stage.terms[key], 1.0) for key in sloped)
    gradient = {axis: derivative(chain, axis) for axis in AXES}
    return terms, _row_routine(f"{name}_gradient", f"The energy's gradient by one {thing}.", stage, gradient)


def _inputs(routine: Routine) -> list[str]:
    return [str(step.data) for step in routine.steps if step.op == "input"]


def _scalar_routines(passes: Sequence[_Pass], needed: set[str], names: Names) -> list[ScalarRoutine]:
    """Neighbours are fused, and store only what a later routine reads."""
    scalars = sorted(
        (each for each in passes if not isinstance(each.stage, Sums)), key=lambda each: each.level
    )
    groups = itertools.groupby(scalars, lambda each: (each.level, isinstance(each.stage, Iteration) and each))
    routines = []
    for (level, iteration), group in reversed([(key, list(group)) for key, group in groups]):
        builder, first = Builder(Constants(())), group[0].stage
        terms = {name: graph for each in group for name, graph in each.stage.terms.items()}
        if iteration:
            outputs, doc = {name: builder.lower(graph) for name, graph in terms.items()}, "One iteration."
        else:
            for name, graph in terms.items():
                builder.define(name, graph)
            outputs = {name: builder.lower(symbol(name)) for name in terms if name in needed}
            doc = "From the sums towards the energy, and back to its slopes by them."
        routine = builder.finish(names.fresh(f"{group[0].identifier}_scalars"), doc, outputs)
        routines.append(ScalarRoutine(level, routine, first.repeats if isinstance(first, Iteration) else 1))
        needed = needed | {*_inputs(routine)}
    return routines[::-1]


def compile_stages(terms: Sequence[StagedTerm]) -> StageProgram:
    names, passes, energies, work = Names(_SHARED), [], {}, []
    renamings: list[dict[str, str]] = []
    for index, term in enumerate(terms):
        part, own = term.part, {**_CELL, **({TIME: TIME} if term.part.driven else {})}
        used = [*(key for stage in part.stages for key in (*sorted(stage.reads), *stage.terms))]
        for key in (*used, *sorted(part.energy.symbols), TABLE_START):
            own[key] = own.get(key) or names.fresh(f"{term.identifier}_{key}")
        ready: dict[str, int] = {}  # the level at which each global is written
        for place, stage in enumerate(part.stages):
            waits = isinstance(stage, Sums)
            level = max((ready[key] + waits for key in stage.reads & ready.keys()), default=0)
            ready |= dict.fromkeys(stage.terms, level)
            passes.append(_Pass(level, _renamed(stage, own), term.identifier, (index, place)))
        energy = substitute(part.energy, {key: symbol(name) for key, name in own.items()})
        energies[names.fresh(f"{term.identifier}_energy")] = energy
        work += [(work_of(energy), 1.0)] * part.driven
        renamings.append(own)

    last, identifier = max(each.level for each in passes), terms[0].identifier
    passes.append(_Pass(last, Scalars(energies | {"work": weighted_sum(work)}), identifier))
    backward, slopes = _slopes(passes, list(energies), names)
    passes.append(_Pass(last, backward, identifier))
    summing = sorted((each for each in passes if isinstance(each.stage, Sums)), key=lambda each: each.level)
    of_rows = [_row_routines(each, slopes, names) for each in summing]

    centres = []
    for index, place in (each.origin for each in summing):
        given = terms[index].part.stages[place]
        assert isinstance(given, Sums)
        centres.append([renamings[index][key] for key in names_of(given.centre)] if given.centre else [])
    read = [name for routines in of_rows for each in routines if each for name in _inputs(each)]
    reported = [own[key] for term, own in zip(terms, renamings, strict=True) for key in term.part.reports]
    stored = [
        *itertools.chain(*(each.stage.terms for each in summing), *centres),
        *read,
        *reported,
        *energies,
    ]
    scalars = _scalar_routines(passes, {*stored, "work", *_VIRIAL}, names)
    stored += [name for each in scalars for name in (*_inputs(each.routine), *each.routine.outputs)]
    layout = [*_SHARED, *(name for name in dict.fromkeys(stored) if name not in (*_SHARED, *AXES))]
    places = {name: place for place, name in enumerate(layout) if name}

    sums = []
    for each, centre, routines in zip(summing, centres, of_rows, strict=True):
        assert isinstance(each.stage, Sums)
        at = places[centre[0]] if centre else NOWHERE, places[next(iter(each.stage.terms))]
        sums.append(SumRoutines(each.origin, each.stage.domain, each.level, *at, *routines))
    return StageProgram(
        tuple(sums),
        tuple(scalars),
        places,
        tuple({key: places[name] for key, name in own.items() if name in places} for own in renamings),
        tuple((term.slot, places[name]) for term, name in zip(terms, energies, strict=True)),
        len(layout),
    )
