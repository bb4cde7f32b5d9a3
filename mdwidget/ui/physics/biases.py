"""A restraint or metadynamics on observed variables, with settings that suit the run."""

from collections.abc import Sequence

import numpy as np

from ...base.constants import BOLTZMANN
from ...forces.catalogue.restraint import Restraint
from ...forces.interaction import LONGEST_NAME, Interaction
from ...forces.metadynamics import Metadynamics
from ...forces.variables import CollectiveVariable
from ...observing.series import TimeSeries
from ...simulation import Simulation
from .parameters import atom_size

_RESOLUTION = 0.15  # of an atom's diameter, a radian or a neighbour
_TORSION_WIDTH = 0.35  # rad
_COLDEST = 10.0  # K, so that a bias on atoms at rest has some strength
_PHASE = 0.2  # radians of a restraint's vibration per step, at most. Verlet fails at 2.
_SHORTEST_ARM = 0.1  # nm, of an angle
_HILL_HEIGHT, _HILL_EVERY = 0.5, 100  # in kT, and in steps: several hills a second at the opening speed
_FEWEST_SAMPLES, _RECENT = 30, 2000


def restraint(sim: Simulation, series: TimeSeries) -> Interaction:
    """It holds the variable where it is now, and lets heat move it by about `_resolution`."""
    variable = _variable(series)
    mass = sim.system.mass[variable.atoms_in(sim.system)]
    inertia = float(mass[mass > 0].min()) / 2  # a group may hold virtual sites
    inertia *= 1.0 if variable.unit == "nm" else _SHORTEST_ARM**2
    k = min(
        _thermal_energy(sim) / _resolution(sim, variable) ** 2, inertia * (_PHASE / sim.integrator.dt) ** 2
    )
    return Restraint(variable, _rounded(k), _rounded(variable(sim), 3), name=term_name("Restraint", [series]))


def metadynamics(sim: Simulation, observed: Sequence[TimeSeries]) -> Interaction:
    widths = [_rounded(_hill_width(sim, series)) for series in observed]
    return Metadynamics(
        [_variable(series) for series in observed],
        height=_rounded(_HILL_HEIGHT * _thermal_energy(sim)),
        width=widths if len(set(widths)) > 1 else widths[0],
        every=_HILL_EVERY,
        name=term_name("Metadynamics", observed),
    )


def term_name(kind: str, observed: Sequence[TimeSeries]) -> str:
    return f"{kind} on {' and '.join(series.name for series in observed)}"[:LONGEST_NAME]


def _variable(series: TimeSeries) -> CollectiveVariable:
    if series.variable is None:
        raise ValueError(f"{series.name} is a function, which has no forces: observe a variable from md.cv")
    return series.variable


def _hill_width(sim: Simulation, series: TimeSeries) -> float:
    """Half the variable's spread so far, so that hills resolve the well that it is in."""
    variable, values = _variable(series), series.values[-_RECENT:]
    if variable.periodic:
        return _TORSION_WIDTH
    widest = _resolution(sim, variable)
    spread = float(np.nan_to_num(np.std(values))) if len(values) >= _FEWEST_SAMPLES else widest
    return min(max(spread / 2, widest / 10), widest)


def _resolution(sim: Simulation, variable: CollectiveVariable) -> float:
    return _RESOLUTION * (atom_size(sim.system) if variable.unit == "nm" else 1.0)


def _thermal_energy(sim: Simulation) -> float:
    return max(sim.context.kT, BOLTZMANN * _COLDEST)


def _rounded(value: float, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}")
