"""A simulation at one instant, and engines of its backend that start from there without touching it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..backends.engine import Engine
from ..compiler.bind import assemble
from ..core.context import Context
from ..core.forcefield import ForceField
from ..forces.interaction import Interaction
from ..forces.listed import External
from ..forces.parts import Parts


class Workspace:
    """Make it under the simulation's lock; after that it needs none."""

    def __init__(self, context: Context) -> None:
        self.forcefield, self.integrator, self.volume = context.forcefield, context.integrator, context.volume
        self.given = context.system
        self.positions, self.box = context.array("positions"), context.box
        self._velocities = context.array("velocities")
        self._kind, self._precision, self._seed = (
            type(context.engine),
            context.engine.precision,
            context.engine.seed,
        )

    def _engine(self) -> Engine:
        system = self.given.replace(positions=self.positions, velocities=self._velocities, box=self.box)
        return self._kind(system, system.inverse_mass, system.dimensions, self._precision, self._seed)

    def enabled_term(self, name: str) -> Interaction:
        term = self.forcefield.named(name)
        if term.name not in self.forcefield.enabled:
            raise ValueError(
                f"{term.name} is off, so nothing depends on its parameters: "
                f"call sim.toggle({term.name!r}, True) first"
            )
        return term

    def slope(self, term: Interaction, key: str) -> Parts:
        """The parts of dU/d(key)."""
        parts = term.slope_parts(self.given, self.box, key)
        if isinstance(term, External):
            return self.forcefield.placements[term.name].applied(term, parts, self.box)
        fades = any(part.fades for part in self.forcefield.parts[term.name].listed)
        return replace(parts, listed=tuple(replace(part, fades=fades) for part in parts.listed))

    def twin(self) -> Context:
        """The same atoms under the same forces."""
        engine, field = self._engine(), self.forcefield
        return Context(engine, replace(field, kernels=engine.compile(field.program)), self.integrator)

    def under(self, parts: Mapping[str, Parts], reuse: Context | None = None) -> Context:
        """The same atoms under these parts alone, in `reuse` if there is one from an earlier call."""
        engine = reuse.engine if reuse else self._engine()
        program, arguments = assemble(parts, engine.system)
        kernels, longest = engine.compile(program), self.forcefield.longest_cutoff
        field = ForceField((), tuple(parts), dict(parts), program, arguments, kernels, self.box, longest)
        if reuse is None:
            return Context(engine, field, self.integrator)
        reuse.install(field)
        return reuse
