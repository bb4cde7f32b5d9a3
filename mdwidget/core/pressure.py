"""The pressure and the pressure tensor of a context."""

import numpy as np

from ..base.checks import Floats
from ..forces.evaluation import external_gradients
from ..forces.parts import Parts
from ..forces.placement import is_uniform
from ..integrate.barostat import Barostat
from .context import Context


def pressure(context: Context, barostat: Barostat | None) -> float:
    virial, volume = _virial_and_volume(context, barostat)
    return float(2 * context.totals().kinetic + np.trace(virial)) / (context.engine.dimensions * volume)


def pressure_tensor(context: Context, barostat: Barostat | None) -> Floats:
    (virial, volume), velocities = _virial_and_volume(context, barostat), context.array("velocities")
    motion = np.einsum("i,ia,ib->ab", context.system.mass, velocities, velocities)
    if trace := np.trace(motion):  # what was written reads back with more digits than the engine has
        motion *= 2 * context.totals().kinetic / trace
    return np.asarray((motion + virial) / volume)


def static_virial(context: Context) -> Floats:
    """(3, 3): the virial that a barostat would balance if the atoms were at rest."""
    virial, positions = context.totals().virial + _external_virial(context), context.array("positions")
    if context.rigid:
        virial += context.rigid.virial(
            context.engine.forces(), np.zeros_like(positions), positions, context.cell
        )
    return virial


def pressure_volume(context: Context, barostat: Barostat | None) -> float:
    """The volume that the pressure is per: what walls leave of the box, or under a barostat all of it."""
    is_walled = barostat is None and context.forcefield.fields
    return context.volume * (context.walls.share(context.kT) if is_walled else 1)


def _virial_and_volume(context: Context, barostat: Barostat | None) -> tuple[Floats, float]:
    """Under a barostat the virial is the one that it balances."""
    virial, dimensions = context.virial(), context.engine.dimensions
    if barostat is None:
        return virial, pressure_volume(context, barostat)
    axes = np.diag(np.arange(3) < dimensions)
    virial = virial + axes @ _external_virial(context) @ axes
    if (
        barostat.impulsive
    ):  # the jumps are then measured, where a tail correction takes them for a uniform fluid's
        energy, uniform = context.forcefield.tail
        virial += context.totals().impulse + axes * (energy - uniform / dimensions) / context.volume
    return virial, context.volume


def _external_virial(context: Context) -> Floats:
    """The symmetric part of the sum of x f, about the origin, which a barostat scales positions about."""
    rows, total = Parts.join(context.parts.values()).listed, np.zeros((3, 3))
    fields = [part for part in rows if part.geometry == "external" and not is_uniform(part.energy)]
    if sum(len(part.indices) for part in fields) < 2:  # one spring alone cannot strain the box
        return total
    for part in fields:
        points = context.array("positions")[part.indices[:, 0]]
        total -= np.einsum("ia,bi->ab", points, external_gradients(part.energy, part.values, points))
    return (total + total.T) / 2
