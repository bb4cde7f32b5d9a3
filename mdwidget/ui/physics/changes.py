"""The changes between two checkpoints that could make a run blow up, in words."""

import math
from typing import NamedTuple

import numpy as np

from ...analysis.strain import rates_of
from ...analysis.thermodynamics import pressure_unit
from ...base.constants import BOLTZMANN
from ...core.checkpoint import Checkpoint
from ...expr.mathml import plain_symbol
from ...forces.interaction import Interaction, same_setting
from ...integrate.brownian import Brownian
from ...model.system import System
from ...simulation import Simulation
from .parameters import settings
from .straining import in_words

_HOTTER, _DENSER = 1.3, 1.01  # factors below which a change is harmless


class Change(NamedTuple):
    # "ticks", "parameters", "step", "thermostat", "temperature", "density", "pressure", "coupling",
    # "deformation", "speed" or "drag"
    kind: str
    words: str  # to follow "you"
    term: str = ""


def femtoseconds(dt: float) -> str:
    return f"{1000 * dt:.4g} fs"


def temperature_of(checkpoint: Checkpoint, sim: Simulation) -> float:
    """The thermostat's temperature, or without one the kinetic temperature."""
    if checkpoint.integrator.temperature is not None:
        return checkpoint.integrator.temperature
    twice_kinetic = float(np.sum(sim.system.mass[:, None] * checkpoint.velocities**2))
    return twice_kinetic / (max(sim.context.degrees_of_freedom, 1) * BOLTZMANN)


def risky_changes(before: Checkpoint, now: Checkpoint, sim: Simulation) -> list[Change]:
    changes = _of_terms(before, now, sim.system)
    if (dt := now.integrator.dt) > before.integrator.dt:
        longer = f"lengthened the time step from {femtoseconds(before.integrator.dt)} to {femtoseconds(dt)}"
        changes.append(Change("step", longer))
    if isinstance(now.integrator, Brownian) and not isinstance(before.integrator, Brownian):
        changes.append(Change("thermostat", "chose Brownian dynamics"))
    cold = temperature_of(before, sim)
    if (hot := now.integrator.temperature) is not None and hot > _HOTTER * cold:
        changes.append(Change("temperature", f"raised the temperature from {cold:,.0f} K to {hot:,.0f} K"))
    elif hot is None and _added_heat(before, now, sim) > (_HOTTER - 1) * cold:
        changes.append(Change("temperature", "raised the temperature"))
    changes += _of_box(before, now, sim)
    if (speed := _top_speed(now)) > _top_speed(before):
        changes.append(Change("speed", f"set a group's speed to {1000 * speed:,.4g} m/s"))
    if len(now.forcefield.persistent()[1]) < len(now.forcefield.enabled):
        changes.append(Change("drag", "pulled an atom"))
    return changes


def _top_speed(checkpoint: Checkpoint) -> float:
    return max((math.hypot(*group.velocity) for group in checkpoint.coupling.groups), default=0.0)


def _of_box(before: Checkpoint, now: Checkpoint, sim: Simulation) -> list[Change]:
    old, new, changes = before.coupling, now.coupling, []
    was, barostat, (unit, size) = old.barostat, new.barostat, pressure_unit(sim)
    if barostat and barostat != was:
        alike = new.deformation == old.deformation  # or else it may have taken axes from the barostat
        coupled = barostat.coupling != (was.coupling if was else "isotropic") and (alike or not was)
        if not was or not math.isclose(barostat.mean_pressure, was.mean_pressure) or (alike and not coupled):
            pressure = f"{barostat.mean_pressure / size:,.4g} {unit}"
            changes.append(Change("pressure", f"set the pressure to {pressure}"))
        if coupled:
            changes.append(Change("coupling", f"chose {barostat.coupling} coupling"))
    elif not barostat and new.given_sides[0] * _DENSER < old.given_sides[0]:
        changes.append(Change("density", "raised the density"))
    rates, earlier = rates_of(new.deformation), rates_of(old.deformation)
    if new.deformation and (np.abs(rates) > np.sign(rates) * earlier).any():
        changes.append(Change("deformation", f"began to {in_words(new.deformation)}"))
    return changes


def _added_heat(before: Checkpoint, now: Checkpoint, sim: Simulation) -> float:
    """The energy that edits of the velocities have added, as a temperature in K."""
    added = now.ledger.accounts["edits"] - before.ledger.accounts["edits"]
    return 2 * added / (max(sim.context.degrees_of_freedom, 1) * BOLTZMANN)


def _of_terms(before: Checkpoint, now: Checkpoint, system: System) -> list[Change]:
    old, new = (
        {term.name: term for term in field.persistent()[0] if term.name in field.enabled}
        for field in (before.forcefield, now.forcefield)
    )
    known = {term.name for term in before.forcefield.interactions}
    changes = [Change("ticks", f"unticked {old[name].label}", name) for name in old if name not in new]
    for name, term in new.items():
        if name not in old:
            changes.append(Change("ticks", f"{'ticked' if name in known else 'added'} {term.label}", name))
        elif term.traced.energy.key != old[name].traced.energy.key:
            changes.append(Change("parameters", f"changed the formula of {term.label}", name))
        elif keys := _changed_settings(old[name], term, system):
            changes.append(Change("parameters", f"changed {' and '.join(keys)} of {term.label}", name))
    return changes


def _changed_settings(old: Interaction, new: Interaction, system: System) -> list[str]:
    if old is new:
        return []
    first, second = settings(old, system), settings(new, system)
    keys = [key for key in second if key not in first or not same_setting(first[key], second[key])]
    return [plain_symbol(key, new.traced.energy.symbols) for key in keys]


def listed(words: list[str], conjunction: str = "and") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)
