"""A simulation at one instant, and engines of its backend that start from there without touching it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..backends.engine import Engine
from ..compiler.bind import assemble
from ..core.context import State
from ..core.forcefield import ForceField
from ..forces.interaction import Interaction
from ..forces.listed import External
from ..forces.parts import ListedPart, Part


class Instant:
    """Make it under the simulation's lock; after that it needs none."""

    def __init__(self, state: State) -> None:
        self.forcefield, self.integrator, self.volume = state.forcefield, state.integrator, state.volume
        self.given = state.system
        self.positions, self.box = state.array("positions"), state.box
        self._velocities = state.array("velocities")
        self._kind, self._precision, self._seed = (
            type(state.engine),
            state.engine.precision,
            state.engine.seed,
        )

    def _engine(self) -> Engine:
        system = self.given.replace(positions=self.positions, velocities=self._velocities, box=self.box)
        return self._kind(system, system._inverse_mass, system.dimensions, self._precision, self._seed)

    def slope(self, term: Interaction, key: str) -> list[Part]:
        """The parts of dU/d(key)."""
        parts = term._slope(self.given, self.box, key)
        if isinstance(term, External):
            return [self.forcefield.placements[term.name].applied(term, parts[0], self.box)]
        fades = any(isinstance(part, ListedPart) and part.fades for part in self.forcefield.parts[term.name])
        return [replace(part, fades=fades) if isinstance(part, ListedPart) else part for part in parts]

    def twin(self) -> State:
        """The same atoms under the same forces."""
        engine, field = self._engine(), self.forcefield
        return State(engine, replace(field, kernels=engine.compile(field.program)), self.integrator)

    def under(self, parts: Mapping[str, list[Part]], reuse: State | None = None) -> State:
        """The same atoms under these parts alone, in `reuse` if there is one from an earlier call."""
        engine = reuse.engine if reuse else self._engine()
        program, arguments = assemble(parts, engine.system)
        kernels, longest = engine.compile(program), self.forcefield.longest_cutoff
        field = ForceField((), tuple(parts), dict(parts), program, arguments, kernels, self.box, longest)
        if reuse is None:
            return State(engine, field, self.integrator)
        reuse.install(field)
        return reuse
