"""Second derivatives of a tuple: forward-mode differentiation, applied to its forces."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import pi

from ..base.checks import Floats
from ..expr.autodiff import derivative, tangent
from ..expr.graph import ZERO, Operand, Real, is_zero, symbol, weighted_sum
from ..expr.math import where
from ..forces.geometry import GEOMETRIES, rounded_off
from ..forces.parts import Parts
from ..model.system import System
from .bind import bind
from .differentiate import ListedTerm, PairTerm, pair_builder, total
from .ir import Routine, Step
from .lowering import Builder, Constants
from .print_python import print_body, print_function
from .source import NO_VECTOR, PAIR_ARGUMENTS, by_kind, pair_inputs, vector_inputs

_R = symbol("r")
# A straight angle is treated as bent by this much, which the precision can still resolve.
_LEAST_BEND = {"single": 2e-3, "double": 1e-6}
# An angle that is _NEARLY_STRAIGHT, and whose rest angle is within _ROUNDED_PI of pi, is taken to rest at pi.
_NEARLY_STRAIGHT, _ROUNDED_PI = {"single": 4e-3, "double": 1e-4}, 4e-3
_ROW_ARGUMENTS = "a, b, c, da, db, dc, values, row, constants, table"


@dataclass(frozen=True, eq=False)
class Curvature:
    """Goes with the Program of the same parts, and reads its columns, table and rows.

    For a pair at separation d, the force on atom i changes by (force_over_r + slope d d^T) times the
    change of d. A listed routine also takes "dax", "day", ..., the change of its vectors, and gives
    "change_ax", ..., the change of each gradient.
    """

    pair: Routine | None
    listed: tuple[Routine, ...]
    constants: Floats
    source: str
    columns: int


def _pair_routine(
    terms: Sequence[PairTerm], definitions: Mapping[str, Real], constants: Constants
) -> Routine:
    builder = pair_builder(definitions, constants)
    firsts, seconds = [], []
    for term in terms:
        builder.begin(term.identifier, term.identifier)
        first = tangent(term.energy, {"r": -_R}) / _R**2
        first, second = term.cut(first), term.cut(tangent(first, {"r": _R}))
        builder.lower(first, f"{term.identifier}_force_over_r")
        builder.lower(second, f"{term.identifier}_r2_times_slope")
        firsts.append(first)
        seconds.append(second)
    builder.begin("all", "The force changes by force_over_r * change + slope * d * (d . change).")
    outputs = {
        "force_over_r": builder.lower(total(builder, firsts, "first"), "force_over_r"),
        "slope": builder.lower(total(builder, seconds, "second") / _R**2, "slope"),
    }
    return builder.finish("pair_curvature", "How the force between a pair changes as they move.", outputs)


def _without_cusp(slope: Real, precision: str) -> Real:
    """An angle's slope without the cusp at pi that a rest angle such as 3.1416 leaves."""
    bend, stiffness = symbol("theta") - pi, derivative(slope, "theta")
    rests_straight = abs(slope - stiffness * bend) < _ROUNDED_PI * stiffness
    return where((bend > -_NEARLY_STRAIGHT[precision]) & rests_straight, stiffness * bend, slope)


def _listed_routine(term: ListedTerm, constants: Constants, precision: str) -> Routine:
    geometry = rounded_off(GEOMETRIES[term.geometry], _LEAST_BEND[precision])
    builder = Builder(constants)
    builder.term = term.identifier
    for column, name in enumerate(term.parameters):
        builder.define(name, Step("parameter", data=column))
    seeds: dict[str, Operand] = {name: symbol(f"d{name}") for name in geometry.components}

    def define(name: str, meaning: Real, change: Real) -> None:
        builder.define(name, meaning)
        if not is_zero(change):
            builder.define(f"d_{name}", change)
            seeds[name] = symbol(f"d_{name}")

    for name, meaning in geometry.helpers.items():
        define(name, meaning, tangent(meaning, seeds))
    for name, meaning in geometry.coordinates.items():
        along = zip(geometry.gradients[name], geometry.components, strict=True)
        define(name, meaning, weighted_sum((slope * seeds[component], 1.0) for slope, component in along))
    for name in geometry.coordinates:
        slope = derivative(term.energy, name)
        value = _without_cusp(slope, precision) if name == "theta" else slope
        define(f"dU_d{name}", value, tangent(slope, seeds))
    outputs = {}
    for index, component in enumerate(geometry.components):
        chain = [
            (symbol(f"dU_d{name}") * geometry.gradients[name][index], 1.0) for name in geometry.coordinates
        ]
        outputs[f"change_{component}"] = builder.lower(tangent(weighted_sum(chain), seeds))
    doc = "How one row's gradients change as it moves."
    return builder.finish(f"{term.identifier}_tangent", doc, outputs)


def _print(pair: Routine | None, listed: Sequence[Routine], columns: Sequence[str]) -> str:
    """A listed function gives its changes in the places where the Program's gives its gradients."""
    blocks = [NO_VECTOR]
    if pair is not None:
        inputs = pair_inputs(columns)
        body, outputs = print_body(pair, inputs, {})
        body.append(f"return {outputs['force_over_r']}, {outputs['slope']}")
        blocks.append(print_function(pair.name, PAIR_ARGUMENTS, pair.doc, body))
    inputs = vector_inputs() | vector_inputs("d")
    for routine in listed:
        body, outputs = print_body(routine, inputs, {})
        changes = [
            f"({', '.join(outputs[f'change_{vector}{axis}'] for axis in 'xyz')})"
            if f"change_{vector}x" in outputs
            else "NO_VECTOR"
            for vector in "abc"
        ]
        body.append(f"return real(0.0), {', '.join(changes)}")
        blocks.append(print_function(routine.name, _ROW_ARGUMENTS, routine.doc, body))
    if listed:
        dispatch = by_kind([f"{routine.name}({_ROW_ARGUMENTS})" for routine in listed])
        blocks.append(print_function("listed_tangent", f"kind, {_ROW_ARGUMENTS}", "For any row.", dispatch))
    return "\n\n\n".join(blocks) + "\n"


def curvature(parts: Mapping[str, Parts], system: System, precision: str) -> Curvature:
    bound = bind(parts, system)
    constants = Constants(bound.uniform)
    # What reads the arrays of passes keeps its place, but its second derivatives come from differences.
    pairs = [replace(term, energy=ZERO) if term.only_forces else term for term in bound.pairs]
    pair = _pair_routine(pairs, bound.definitions, constants) if bound.pairs else None
    listed = tuple(_listed_routine(term, constants, precision) for term in bound.listed_terms)
    numbers = bound.values_of(constants.expressions)
    return Curvature(pair, listed, numbers, _print(pair, listed, bound.column_names), len(bound.columns))
