"""The thermostats that the widget offers, with settings that suit a simulation."""

import dataclasses
import math
from typing import Any

from ...integrate.brownian import Brownian
from ...integrate.integrators import Integrator, Langevin, VelocityVerlet
from ...integrate.thermostats import NoseHoover, VelocityRescaling
from ...simulation import Simulation

KINDS: dict[str, Any] = {
    "Langevin": Langevin,
    "Velocity rescaling": VelocityRescaling,
    "Nosé–Hoover": NoseHoover,
    "Brownian": Brownian,
}
_FRICTION, _COUPLING = 0.005, 100  # per step, and steps: of a thermostat that the simulation never had
# Brownian dynamics diffuses as the square of its Verlet step. The presets all bear three times their own.
_PRESETS_MARGIN = 2.5


def verlet_step(integrator: Integrator) -> float:
    """The time step at which velocity Verlet is as stable as this integrator."""
    if isinstance(integrator, Brownian):
        return math.sqrt(integrator.dt / integrator.step_like(1.0))
    return integrator.dt


class Thermostats:
    """Each kind comes back as it last was, at the present time step."""

    def __init__(self, simulation: Simulation) -> None:
        self._sim, self._opening_dt = simulation, verlet_step(simulation.integrator)
        self._last: dict[str, Any] = {}
        self.kind = "Langevin"  # the last one that was on

    def follow(self) -> None:
        for name, kind in KINDS.items():
            if isinstance(integrator := self._sim.integrator, kind):
                self.kind, self._last[name] = name, integrator

    def integrator(self, name: str | None, temperature: float) -> Integrator:
        """With this kind of thermostat, or with none."""
        present = self._sim.integrator
        dt = min(present.dt, verlet_step(present))  # a Brownian step may be far too long for any other
        if name is None:
            return VelocityVerlet(dt)
        if name == "Brownian":
            return Brownian(dt=present.dt, temperature=temperature, friction=self._brownian_friction())
        usual = self._opening_dt
        coupling = {"friction": _FRICTION / usual} if name == "Langevin" else {"tau": _COUPLING * usual}
        last: Integrator = self._last.get(name) or KINDS[name](dt=usual, **coupling)
        return dataclasses.replace(last, dt=dt, temperature=temperature)

    def _brownian_friction(self) -> float:
        """The least that is known to be stable, which gives the fastest diffusion."""
        dt, preset, last = self._sim.integrator.dt, self._sim.stepper.preset, self._last.get("Brownian")
        if last and last.dt == dt:
            return float(last.friction)
        stable = _PRESETS_MARGIN * min(dt, preset.integrator.dt) if preset else min(dt, self._opening_dt)
        return float(f"{dt / Brownian(friction=1.0).step_like(stable):.3g}")
