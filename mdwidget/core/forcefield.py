"""A tuple of interactions with its switches, checked against a system and compiled."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from ..backends.engine import Engine, Kernels
from ..base import checks
from ..base.checks import Floats
from ..base.interrupts import HeldInterrupt
from ..compiler.bind import assemble, stage_arguments
from ..compiler.hessian import Curvature, curvature
from ..compiler.program import Arguments, Program
from ..forces import transient
from ..forces.bias import OfVariables
from ..forces.decorators import Definition
from ..forces.fading import enabled_parts
from ..forces.hills import Hills
from ..forces.interaction import Interaction
from ..forces.listed import check_copies_are_covered
from ..forces.metadynamics import Metadynamics, metadynamics_terms
from ..forces.parts import ListedPart, Parts
from ..forces.placement import Placement, after_edit, external_terms, is_uniform, place
from ..model.system import System
from .supercell import in_any_box


class Compilation(NamedTuple):
    """The seconds that a kernel took to get, and whether it came from the cache."""

    seconds: float
    cached: bool


@dataclass(frozen=True, eq=False)
class ForceField:
    interactions: tuple[Interaction, ...]
    enabled: tuple[str, ...]
    parts: dict[str, Parts]  # of the enabled terms
    program: Program
    arguments: Arguments
    kernels: Kernels
    box: Floats | None  # that it was built for
    longest_cutoff: tuple[float, str]  # of any term, on or off, and that term's name
    all_parts: dict[str, Parts] = field(default_factory=dict)  # the parts of all terms, on or off
    placements: Mapping[str, Placement] = field(default_factory=dict)  # of the external terms
    hills: Mapping[str, Hills] = field(default_factory=dict)  # of the metadynamics that has left any

    def rebuilt(self, engine: Engine, box: Floats | None, strained_to: Floats | None = None) -> ForceField:
        """For `box`. External terms act where they did, and follow only a change from `strained_to` on."""
        placements = self.placements_in(box if strained_to is None else strained_to)
        return build(engine, box, self.interactions, self.enabled, placements, hills=self.hills)

    def placements_in(self, box: Floats | None) -> dict[str, Placement]:
        """Counted in the box that steps have made of its own. They move no term that is on."""
        return {
            name: own.recounted(self.box, box) if name in self.enabled else own
            for name, own in self.placements.items()
        }

    def reusable_parts(self, terms: Iterable[Interaction], box: Floats | None) -> dict[str, Parts]:
        """Those of these very terms, if that is its box. An external term's depend on its placement too."""
        own = {term.name: term for term in self.interactions if term.name not in self.placements}
        same = (term.name for term in terms if box is self.box and own.get(term.name) is term)
        return {name: self.all_parts[name] for name in same}

    def after_edit(self, engine: Engine, before: Floats, positions: Floats, box: Floats | None) -> ForceField:
        """The force field after an edit: atoms that have moved far are placed anew in external terms."""
        old = self.placements_in(box)
        placed = {
            term.name: after_edit(term, old[term.name], engine.system, before, positions, box, engine.time)
            for term in external_terms(self.interactions)
        }
        same = placed == old
        return self if same else build(engine, box, self.interactions, self.enabled, placed, hills=self.hills)

    def with_hills(self, term: Metadynamics, hills: Hills) -> ForceField:
        """Of a term that is on. Only the stages' numbers differ."""
        own = {term.name: term.with_hills(self.parts[term.name], hills)}
        arguments = replace(self.arguments, stages=stage_arguments(self.program, self.parts | own))
        every = {**self.hills, term.name: hills}
        return replace(
            self, parts=self.parts | own, all_parts=self.all_parts | own, arguments=arguments, hills=every
        )

    def reported(self, name: str, variables: Floats) -> Floats:
        """The `reports` of a term's staged part, from a measurement's variables."""
        assert self.program.stages
        staged = [(key, part) for key in self.program.names for part in self.parts[key].staged]
        terms = zip(staged, self.program.stages.of_terms, strict=True)
        return next(variables[[at[key] for key in part.reports]] for (own, part), at in terms if own == name)

    @cached_property
    def fields(self) -> dict[str, ListedPart]:
        """The external terms that are on, and whose force depends on the position."""
        own = {name: self.parts[name].listed[0] for name in self.placements if name in self.parts}
        return {name: part for name, part in own.items() if not is_uniform(part.energy)}

    @cached_property
    def is_external(self) -> bool:
        """Whether some force comes from outside, so that momentum is not conserved."""
        return any(part.geometry == "external" for own in self.parts.values() for part in own.listed)

    @cached_property
    def without_virial(self) -> str | None:
        """A term that is on, and whose virial cannot be had."""
        return next(
            (name for name, own in self.parts.items() if not all(h.has_virial for h in own.host)), None
        )

    @cached_property
    def tail(self) -> tuple[float, float]:
        """The energy and the virial that go as 1 / V, times V."""
        constant = [part for own in self.parts.values() for part in own.constant]
        return sum(part.energy_volume for part in constant), sum(part.virial_volume for part in constant)

    def biases_on(self, variables: Iterable[object]) -> list[OfVariables]:
        """The terms, on or off, that act on any of these collective variables."""
        wanted, biases = set(variables), (term for term in self.interactions if isinstance(term, OfVariables))
        return [term for term in biases if wanted.intersection(term.variables)]

    def own_parts(self, name: str, system: System, box: Floats | None) -> Parts:
        """Of a term that is on. In a small box, those that its host part stands for."""
        parts = self.parts[name]
        return term.parts_in(system, box) if parts.host and (term := self.named(name)).TAKES_IMAGES else parts

    def named(self, name: object) -> Interaction:
        by_name = {term.name: term for term in self.interactions}
        return by_name[checks.one_of("interaction", getattr(name, "name", name), by_name)]

    def curvature(self, engine: Engine) -> Curvature:
        """The second derivatives' code, generated when it is first asked for."""
        time = engine.time if self.program.rows_are_driven else 0.0
        if vars(self).get("_curvature", [None])[0] != time:
            parts = {name: own.at_time(time) for name, own in self.parts.items()}
            vars(self)["_curvature"] = time, curvature(parts, engine.system, engine.derivative_precision)
        found: Curvature = vars(self)["_curvature"][1]
        return found

    def persistent(self) -> tuple[list[Interaction], list[str]]:
        """The terms that are not transient, and the names of those among them that are on."""
        enabled = [name for name in self.enabled if not transient.is_transient(name)]
        return transient.persistent(self.interactions), enabled


def as_interactions(value: object) -> tuple[Interaction, ...]:
    """A potential's tuple of terms may stand among the others."""
    given = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    terms = tuple(term for each in given for term in (each if isinstance(each, tuple | list) else [each]))
    names = set()
    for term in terms:
        if isinstance(term, Definition):
            raise TypeError(f"{term.__name__} is a kind of interaction: call it, as in {term.__name__}(...)")
        if not isinstance(term, Interaction):
            raise TypeError(f"{term!r} is no interaction: give ones such as md.LennardJones(cutoff=0.9)")
        if term.name in names:
            raise ValueError(f"two interactions are named {term.name!r}: pass name= to one of them")
        names.add(term.name)
    return terms


def parts_of(term: Interaction, system: System, box: Floats | None, shears: bool) -> Parts:
    return in_any_box(term, term.parts_under_shear if shears else term.parts_in, system, box)


def build(
    engine: Engine,
    box: Floats | None,
    interactions: tuple[Interaction, ...],
    enabled: Iterable[str],
    placements: Mapping[str, Placement] | None = None,
    earlier: ForceField | None = None,
    hills: Mapping[str, Hills] | None = None,
    made: Mapping[str, Parts] | None = None,
) -> ForceField:
    """Terms that are off are checked too, so that switching one on later cannot fail.

    An external term that has no placement gets that of the starting positions. A term that is in
    `earlier`, which is this engine's, keeps its parts if the box is the same. So does one in `made`.
    """
    system, placed = engine.system, {}
    kept = earlier.reusable_parts(interactions, box) if earlier else made or {}
    all_parts = {
        term.name: kept.get(term.name) or parts_of(term, system, box, engine.shears) for term in interactions
    }
    for term in external_terms(interactions):
        own = (placements or {}).get(term.name) or place(term, system, system.positions, system.box)
        placed[term.name], all_parts[term.name] = own, own.applied(term, all_parts[term.name], box)
    hills = hills or {}
    for each in metadynamics_terms(interactions):
        all_parts[each.name] = each.with_hills(all_parts[each.name], hills.get(each.name) or each.no_hills())
    check_copies_are_covered(system, interactions)
    parts = enabled_parts(all_parts, set(enabled))
    program, arguments = assemble(parts, system)
    cutoffs = [(cutoff or 0.0, name) for name, own in all_parts.items() for cutoff in own.cutoffs]
    longest = max(cutoffs, default=(0.0, ""))
    if earlier and earlier.program is program and engine.expects(earlier.kernels):
        kernels = Kernels(earlier.kernels.code, 0.0, cached=True)
    else:
        with HeldInterrupt():  # an interrupt could leave the compiler's own locks held
            kernels = engine.compile(program)
    return ForceField(
        interactions, tuple(parts), parts, program, arguments, kernels, box, longest, all_parts, placed, hills
    )


def longest_given_cutoff(terms: Iterable[Interaction]) -> float:
    """The longest cutoff that is one number, known before the terms meet any atoms."""
    cutoffs = [getattr(term, "cutoff", None) for term in terms]
    return max((cutoff for cutoff in cutoffs if isinstance(cutoff, float)), default=0.0)
