"""Routines for forces and energies, from energies alone. This is where the tuple is unrolled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..expr.autodiff import derivative, tangent
from ..expr.graph import ZERO, Real, is_zero, symbol, weighted_sum
from ..expr.math import sqrt, where
from ..forces.geometry import GEOMETRIES
from .ir import Routine, Step
from .lowering import Builder, Constants

_R = symbol("r")


@dataclass(frozen=True, eq=False)
class PairTerm:
    """A pair part whose symbols have their program-wide names."""

    identifier: str
    slot: int
    energy: Real
    jump: Real
    cutoff: Real | None


@dataclass(frozen=True, eq=False)
class ListedTerm:
    """A listed part likewise. `parameters` are the symbols that the row's values give, in their order."""

    identifier: str
    slot: int
    geometry: str
    energy: Real
    parameters: Sequence[str]


def pair_routine(
    terms: Sequence[PairTerm], definitions: Mapping[str, Real], constants: Constants, *, energies: bool
) -> Routine:
    """All terms share one distance, and whatever else they have in common."""
    builder = Builder(constants)
    builder.define("r", sqrt(symbol("r2")))
    for name, meaning in definitions.items():
        builder.define(name, meaning)
    virials, jumps, outputs = [], [], {}
    for term in terms:
        builder.begin(term.identifier, term.identifier)

        def cut(value: Real, cutoff: Real | None = term.cutoff) -> Real:
            return value if cutoff is None else where(cutoff**2 > _R**2, value, 0.0)

        # Seeding r with -r gives -r dU/dr, in which powers of r keep their exponent.
        virials.append(cut(tangent(term.energy, {"r": -_R})))
        builder.lower(virials[-1], f"{term.identifier}_r_times_force")
        if energies:
            outputs[f"energy_{term.slot}"] = builder.lower(cut(term.energy), f"{term.identifier}_energy")
            jumps.append(cut(term.jump))
            builder.lower(jumps[-1], f"{term.identifier}_at_cutoff")
    builder.begin("all", "The force on atom i is force_over_r * (position_i - position_j).")
    force = builder.lower(total(builder, virials, "r_times_force") / _R**2, "force_over_r")
    if not energies:
        return builder.finish("pair_force", "Runs for each pair at each step.", {"force_over_r": force})
    outputs = {"force_over_r": force, "jump": builder.lower(total(builder, jumps, "jump")), **outputs}
    return builder.finish("pair_energies", "The same with each term's energy, when it is asked for.", outputs)


def total(builder: Builder, terms: Sequence[Real], name: str) -> Real:
    """A sum that reuses its already lowered terms as they stand."""
    pieces = []
    for index, term in enumerate(terms):
        if not is_zero(term):
            builder.define(f"{name}{index}", term)
            pieces.append((symbol(f"{name}{index}"), 1.0))
    return weighted_sum(pieces) if pieces else ZERO


def listed_routine(term: ListedTerm, constants: Constants) -> Routine:
    geometry, identifier, energy = GEOMETRIES[term.geometry], term.identifier, term.energy
    builder = Builder(constants)
    builder.term = identifier
    for name, meaning in {**geometry.helpers, **geometry.coordinates}.items():
        builder.define(name, meaning)
    for column, name in enumerate(term.parameters):
        builder.define(name, Step("parameter", data=column))
    outputs = {"energy": builder.lower(energy, "energy")}
    slopes = {name: derivative(energy, name) for name in geometry.coordinates}
    for name, slope in slopes.items():
        builder.define(f"dU_d{name}", slope)
    for index, component in enumerate(geometry.components):
        chain = [(symbol(f"dU_d{name}") * geometry.gradients[name][index], 1.0) for name in slopes]
        outputs[f"gradient_{component}"] = builder.lower(weighted_sum(chain))
    doc = f"One {term.geometry} row: its energy, and the gradient by each of its vectors."
    return builder.finish(f"{identifier}_row", doc, outputs)
