"""Routines for forces and energies, from energies alone. This is where the terms are unrolled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..expr.autodiff import derivative, tangent
from ..expr.graph import ZERO, Real, is_zero, symbol, weighted_sum
from ..expr.math import sqrt, where
from ..expr.node import walk
from ..forces.compound import geometry_of
from .ir import Routine, Step
from .lowering import Builder, Constants, lowered_once
from .stages import TIMES, work_of

_R = symbol("r")
_SHELL = 0.08  # of the cutoff's square


@dataclass(frozen=True, eq=False)
class PairTerm:
    """A pair part whose symbols have their program-wide names."""

    identifier: str
    slot: int
    energy: Real
    jump: Real
    cutoff: Real | None
    only_forces: bool = False  # what is left of a many-body term, whose energy is its atoms'

    def cut(self, value: Real) -> Real:
        """`value` within the cutoff, and zero beyond."""
        return value if self.cutoff is None else where(self.cutoff**2 > _R**2, value, 0.0)

    def impulse_over_r(self) -> Real:
        """jump delta(r - cutoff) / r, by a one-sided kernel, exact where g(r) has a steady slope."""
        if self.cutoff is None or is_zero(self.jump):
            return ZERO
        depth = (1 - _R**2 / self.cutoff**2) / _SHELL
        return self.cut(where(depth < 1, self.jump * (8 - 12 * depth) / (_SHELL * self.cutoff**2), 0.0))


@dataclass(frozen=True, eq=False)
class ListedTerm:
    """A listed part with such names. `parameters` are the symbols for a row's values, in their order."""

    identifier: str
    slot: int
    geometry: str
    energy: Real
    parameters: Sequence[str]
    driven: bool = False


def pair_builder(
    definitions: Mapping[str, Real], constants: Constants, shares_roots: bool = False
) -> Builder:
    builder = Builder(constants, shares_roots)
    builder.define("r", sqrt(symbol("r2")))
    for name, meaning in definitions.items():
        builder.define(name, meaning)
    return builder


def pair_routine(
    terms: Sequence[PairTerm], definitions: Mapping[str, Real], constants: Constants, *, energies: bool
) -> Routine:
    """The force between a pair, and if asked its energies. All terms share their common subexpressions."""
    graphs = [
        *(
            x
            for term in terms
            for x in (term.energy, term.jump, ZERO if term.cutoff is None else term.cutoff)
        ),
        *definitions.values(),
    ]
    forms = ((term.identifier, term.cutoff is None, term.only_forces) for term in terms)
    symbols = {name for each in graphs for name in each.symbols}
    key = "pair", energies, *forms, *definitions, *(each.key for each in graphs)
    routine, places = lowered_once(
        key, symbols, constants, lambda own: _of_pairs(terms, definitions, own, energies)
    )
    slots = {f"energy_{k}": f"energy_{term.slot}" for k, term in enumerate(terms)}
    outputs = {slots.get(name, name): step for name, step in routine.outputs.items()}
    return replace(routine.renumbered(places), outputs=outputs)


def _of_pairs(
    terms: Sequence[PairTerm], definitions: Mapping[str, Real], constants: Constants, energies: bool
) -> Routine:
    """Its energies are numbered as the terms are here."""
    # With erfc, a pair has so many roots, reciprocals and exponentials that their unit sets a GPU's pace.
    has_erfc = any(node.op == "erfc" for node in walk([term.energy for term in terms]))
    builder = pair_builder(definitions, constants, has_erfc or any(term.only_forces for term in terms))
    virials, jumps, outputs = [], [], {}
    for k, term in enumerate(terms):
        builder.begin(term.identifier, term.identifier)
        # Seeding r with -r gives -r dU/dr, in which powers of r keep their exponent.
        virials.append(term.cut(tangent(term.energy, {"r": -_R})))
        builder.lower(virials[-1], f"{term.identifier}_r_times_force")
        if energies and not term.only_forces:
            outputs[f"energy_{k}"] = builder.lower(term.cut(term.energy), f"{term.identifier}_energy")
            jumps.append(term.cut(term.jump))
            builder.lower(jumps[-1], f"{term.identifier}_at_cutoff")
    builder.begin("all", "The force on atom i is force_over_r * (position_i - position_j).")
    force = builder.lower(total(builder, virials, "r_times_force") / _R**2, "force_over_r")
    if not energies:
        return builder.finish("pair_force", "Runs for each pair at each step.", {"force_over_r": force})
    outputs = {"force_over_r": force, "jump": builder.lower(total(builder, jumps, "jump")), **outputs}
    impulses = [term.impulse_over_r() for term in terms]
    outputs["impulse_over_r"] = builder.lower(total(builder, impulses, "impulse"), "impulse_over_r")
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
    symbols = *term.energy.symbols, *TIMES
    key = "listed", term.identifier, term.geometry, term.energy.key, tuple(term.parameters), term.driven
    routine, places = lowered_once(key, symbols, constants, lambda own: _lowered(term, own))
    return routine.renumbered(places)


def _lowered(term: ListedTerm, constants: Constants) -> Routine:
    geometry, identifier, energy = geometry_of(term.geometry, term.energy), term.identifier, term.energy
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
    if term.driven:
        outputs["work"] = builder.lower(work_of(energy), "work")
    doc = f"One {term.geometry} row: its energy, and the gradient by each of its vectors."
    return builder.finish(f"{identifier}_row", doc, outputs)
