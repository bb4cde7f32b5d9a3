"""A snapshot of a simulation, and scratch contexts on its backend that start from there."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ..backends.choice import engine_class
from ..backends.engine import Engine
from ..compiler.bind import assemble
from ..core.context import Context
from ..core.forcefield import ForceField
from ..core.supercell import in_any_box
from ..forces.interaction import Interaction
from ..forces.parts import Parts


class Workspace:
    """Make it under the simulation's lock; after that it needs none."""

    def __init__(self, context: Context, on_host: bool = False) -> None:
        """`on_host`, its contexts are the CPU's and in double precision."""
        self.system, self.forcefield = context.system, context.forcefield
        (self.positions, self._velocities), self.box = context.atoms(), context.box
        engine, self._integrator = context.engine, context.integrator
        self._engine_class, self._precision, self._seed = type(engine), engine.precision, engine.seed
        self._expected, self.time = None if on_host else engine.expected, context.time
        if on_host:
            self._engine_class, self._precision = engine_class("cpu"), "double"

    def _engine(self) -> Engine:
        system = self.system.replace(positions=self.positions, velocities=self._velocities, box=self.box)
        engine = self._engine_class(
            system, system.inverse_mass, system.dimensions, self._precision, self._seed
        )
        engine.expected, engine.time = self._expected or engine.expected, self.time
        return engine

    def enabled_term(self, name: str) -> Interaction:
        term = self.forcefield.named(name)
        if term.name not in self.forcefield.enabled:
            raise ValueError(
                f"{term.name} is off, so nothing depends on its parameters: "
                f"call sim.toggle({term.name!r}, True) first"
            )
        return term

    def slope(self, term: Interaction, key: str, species: Any = None) -> Parts:
        """The parts of dU/d(key)."""
        parts_in = partial(term.slope_parts, key=key, species=species)
        parts = in_any_box(term, parts_in, self.system, self.box).at_time(self.time)
        if placement := self.forcefield.placements.get(term.name):
            return placement.applied(term, parts, self.forcefield.box)
        own = self.forcefield.parts[term.name]
        fading = partial(replace, fades=any(part.fades for part in own.listed + own.compound))
        return replace(
            parts, listed=tuple(map(fading, parts.listed)), compound=tuple(map(fading, parts.compound))
        )

    def clone(self) -> Context:
        """The same atoms under the same forces."""
        engine, field = self._engine(), self.forcefield
        return Context(engine, replace(field, kernels=engine.compile(field.program)), self._integrator)

    def with_parts(self, parts: Mapping[str, Parts], reuse: Context | None = None) -> Context:
        """The same atoms under these parts alone, in `reuse` if there is one from an earlier call."""
        engine = reuse.engine if reuse else self._engine()
        program, arguments = assemble(parts, engine.system)
        kernels, longest = engine.compile(program), self.forcefield.longest_cutoff
        field = ForceField((), tuple(parts), dict(parts), program, arguments, kernels, self.box, longest)
        if reuse is None:
            return Context(engine, field, self._integrator)
        reuse.install(field)
        return reuse
