"""A time step that was left out, chosen to suit the stiffest bond, angle, tether or covalent pair."""

import dataclasses
import math

import numpy as np

from ..base.checks import Floats
from ..forces.by_species import MOST_SPECIES
from ..forces.evaluation import pair_energies
from ..forces.parts import Parts
from ..forces.stiffness import HarmonicFit, harmonic_fits, squared_frequencies
from ..model.system import System
from .integrators import DefaultStep, Integrator

# With fewer, the kinetic temperature of flexible water reads over 1% low.
STEPS_PER_PERIOD = 16


def with_stable_step(integrator: Integrator, parts: dict[str, Parts], system: System) -> Integrator:
    """The integrator, with a default time step shortened to suit the fastest vibration.

    `parts` are of all terms, on or off, so that no toggle changes the step.
    """
    if not isinstance(integrator.dt, DefaultStep):
        return integrator
    fits = harmonic_fits(parts, system.positions, system.box, ["bond", "angle", "external"])
    squares = (_squared_frequencies(rows, system) for rows in fits)
    fastest = math.sqrt(max([*map(np.max, squares), _squared_dimer_frequency(parts, system)]))
    dt = _round_down(integrator.step_like(2 * math.pi / max(fastest, 1.0) / STEPS_PER_PERIOD))
    return integrator if dt >= integrator.dt else dataclasses.replace(integrator, dt=DefaultStep(dt))


def _squared_frequencies(rows: HarmonicFit, system: System) -> Floats:
    """Each row's angular frequency squared. An angle is taken as a bond between its ends."""
    if rows.indices.shape[1] == 1:  # its stiffness is summed over the axes
        return rows.stiffness / system.dimensions * system.inverse_mass[rows.indices[:, 0]]
    return squared_frequencies(rows._replace(indices=rows.indices[:, [0, -1]]), system)


def _squared_dimer_frequency(parts: dict[str, Parts], system: System) -> float:
    """Of the fastest dimer under the pair terms of a covalent potential, which lists no bonds."""
    joined = Parts.join(parts.values())
    if not (joined.triplet and joined.pair):
        return 0.0
    first = np.unique(system.species[1], return_index=True)[1][:MOST_SPECIES]
    pairs = first[np.column_stack(np.triu_indices(len(first)))].astype(np.int32)
    r, spacing = np.linspace(0.05, 0.4, 351, retstep=True)
    with np.errstate(all="ignore"):
        energies = sum(
            (pair_energies(part, system, pairs, r[:, None]) for part in joined.pair),
            np.zeros((len(r), len(pairs))),
        )
        curvatures = np.diff(energies, 2, axis=0) / spacing**2
    lowest = energies.argmin(axis=0)
    # A step at a cutoff is no well, so the curvature must be there on both sides too.
    around = np.clip(lowest - 1 + np.arange(-1, 2)[:, None], 0, len(curvatures) - 1)
    stiffness = curvatures[around, np.arange(len(pairs))].min(axis=0)
    is_bound = (lowest > 0) & (energies.min(axis=0) < 0) & np.isfinite(stiffness)
    return float(np.max(stiffness * system.inverse_mass[pairs].sum(axis=1), where=is_bound, initial=0.0))


def _round_down(dt: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = math.floor(math.log10(dt))
    return max(step for digit in (1, 2, 5) if (step := float(f"{digit}e{power}")) <= dt * (1 + 1e-9))
