"""A context as the minimiser sees it. Each move is one step of the engine, which keeps its neighbour list.

The velocities carry the move in, and the forces over the masses out. So the engine's own RATTLE holds the
constraints, and projects the forces onto them.
"""

import math

import numpy as np

from ..backends.engine import Exploded
from ..base import interrupts
from ..base.checks import Floats, read_only
from ..compiler.step import compile_step
from ..integrate.barostat import Barostat
from ..integrate.moves import Acceleration, Drift, Forces
from ..integrate.operations import Operation, Variables
from ..integrate.strain import deform
from ..integrate.variables import SIZE, VIRIAL, matrix_names
from ..model.box import period_along_z
from ..relaxation.lbfgs import VECTORS
from . import straining
from .context import Context

_MOVES = Drift(1.0), Forces(), Acceleration()
_STRAIN_PER_MOVE = 3.0  # a strain counts as this many times the move that it makes between neighbours


def given_strain(v: Variables, dimensions: int) -> None:
    """Strain the box as the host has asked."""
    deform(v, v.matrix("wanted"), dimensions)


def read_stress(v: Variables) -> None:
    """Leave the virial among the variables."""
    v.set_matrix("virial", v.matrix("virial"))


def _scales(context: Context) -> Floats:
    """Each atom's scale. RATTLE weighs a cluster's atoms by mass, so the minimiser must too."""
    mass = np.where(context.system.mass > 0, context.system.mass, 1.0)  # a virtual site takes no part
    if context.rigid is None:
        return np.ones(len(mass))
    heaviest = np.zeros(len(mass))
    np.maximum.at(heaviest, context.rigid.cluster, mass)
    return np.asarray(np.sqrt(mass / heaviest[context.rigid.cluster]))


class Atoms:
    """The positions, in a box that stays. It spoils the velocities."""

    def __init__(self, context: Context) -> None:
        self._context, self._engine = context, context.engine
        self._vectors = context.engine.descent_vectors(VECTORS, _scales(context))
        self._step = compile_step(_MOVES, (), context.engine.precision)
        self.combine, self.mark, self.go_back = (
            self._vectors.combine,
            context.set_savepoint,
            context.roll_back,
        )

    def move(
        self, step: int, times: float, gradient: int, variables: Floats | None = None
    ) -> tuple[Floats, float]:
        interrupts.deliver()
        self._vectors.to_velocities(step, times)
        self._context.invalidate()
        try:
            self._engine.advance(1, self._step, 0, variables)
        except Exploded:  # too long a move for the constraints
            return np.zeros(VECTORS), math.inf
        return self._vectors.from_velocities(gradient)

    def energy(self) -> float:
        return sum(self._context.totals().energies.values())


class AtomsAndCell(Atoms):
    """With one more coordinate for each of a barostat's modes, and the enthalpy at its pressure."""

    def __init__(self, context: Context, barostat: Barostat) -> None:
        super().__init__(context)
        self._barostat, self._dimensions, self._sides = barostat, context.engine.dimensions, context.sides
        operations = (
            Operation(given_strain, 1, (self._dimensions,), opens_step=True),
            Operation(read_stress, 1),
        )
        self._step = compile_step(_MOVES, operations, context.engine.precision)
        self._spacing = spacing(context)
        # Scaled so that a mode is about as stiff as an atom.
        self._modes = np.array(barostat.modes(self._dimensions)) / (
            math.sqrt(context.system.n_atoms) * self._spacing
        )
        self._own = np.zeros((VECTORS, len(self._modes)))
        self.combine = self._combine

    def _combine(self, target: int, weights: Floats) -> tuple[Floats, float]:
        products, longest = self._vectors.combine(target, weights)
        self._own[target] = weights @ self._own
        strain = float(np.abs(np.tensordot(self._own[target], self._modes, 1)).max())
        return products + self._own @ self._own[target], max(
            longest, _STRAIN_PER_MOVE * strain * self._spacing
        )

    def move(
        self, step: int, times: float, gradient: int, variables: Floats | None = None
    ) -> tuple[Floats, float]:
        context, places = self._context, self._step.program.places
        assert context.box is not None
        if (
            not straining.fits(context)
            or context.engine.cell.longest_cutoff < context.forcefield.longest_cutoff[0]
        ):
            straining.refit(context, "minimiser", self._sides, flip=False)
        wanted, box = (
            [places[name] for row in matrix_names(each) for name in row] for each in ("wanted", "box")
        )
        variables = np.zeros(SIZE)
        variables[wanted] = np.tensordot(times * self._own[step], self._modes, 1).ravel()
        variables[box] = context.box.ravel()
        products, force = super().move(step, times, gradient, variables)
        virial = variables[VIRIAL : VIRIAL + 9].reshape(3, 3)
        if not (force < math.inf and np.isfinite(virial).all()):
            return products, math.inf
        context.box = read_only(variables[box].reshape(3, 3))
        excess = excess_virial(context, self._barostat, virial + context.tail_virial())
        self._own[gradient] = -np.tensordot(self._modes, excess, 2)
        return products + self._own @ self._own[gradient], max(
            force, cell_force(context, self._barostat, excess, self._spacing)
        )

    def energy(self) -> float:
        return super().energy() + self._barostat.mean_pressure * self._context.volume


def spacing(context: Context) -> float:
    """The typical distance between atoms."""
    return float((context.volume / context.system.n_atoms) ** (1 / context.engine.dimensions))


def excess_virial(context: Context, barostat: Barostat, virial: Floats) -> Floats:
    """(3, 3): what is left of the virial, once it has balanced the barostat's pressure."""
    assert context.box is not None
    targets = np.array([each or 0.0 for each in barostat.targets(context.engine.dimensions)]) * context.volume
    targets[:2] -= barostat.surface_tension * context.volume / period_along_z(context.box)
    return np.asarray(virial - np.diag(targets))


def cell_force(context: Context, barostat: Barostat, excess: Floats, least_spacing: float) -> float:
    """The largest stress that is left along a mode, times the area that an atom has, or had at the start.

    With the present area alone, a box that collapses would pass for relaxed.
    """
    dimensions = context.engine.dimensions
    along = np.tensordot(np.array(barostat.modes(dimensions)), excess, 2)
    area = max(spacing(context), least_spacing) ** (dimensions - 1)
    return float(np.abs(along).max() / context.volume * area)
