"""A run that carries the derivatives of the positions and velocities by one parameter along with it."""

from __future__ import annotations

import math

import numpy as np

from ..backends.engine import Exploded
from ..base.checks import Floats
from ..core.context import AT_REST, State
from ..core.coupling import _THERMOSTAT, Baths, _motion, _rng
from ..core.stability import Reference
from ..expr.dual_number import DualNumber
from ..integrate import thermostats
from ..integrate.integrators import NoseHoover, VelocityRescaling
from .hessian import SecondOrder, to_host

_STEPS_PER_CHECK = 25


class TangentRun:
    """`state` takes the steps, and the forces of `slope` are dF/d(parameter). It uses up all it is given."""

    def __init__(self, state: State, slope: State, baths: Baths, step: int) -> None:
        self._state, self._slope, self._baths, self.step = state, slope, baths, step
        self._motion, self._warming = _motion(state), thermostats.thermostat_interval(state.integrator)
        self._frictions = tuple(map(DualNumber, baths.frictions))
        self._dx, self._dv = np.zeros_like(state.mobility), np.zeros_like(state.mobility)

    def run(self, steps: int) -> Floats:
        """d(positions)/d(parameter). Raises Exploded, or OverflowError if it is no longer finite."""
        state, end, n = self._state, self.step + steps, self._state.system.n_atoms
        with np.errstate(all="ignore"):
            self._kick = self._half_kick()
            while self.step < end:
                before = state.totals()
                kinetic = before.kinetic + 1.5 * n * state.thermal_energy
                scale = sum(map(abs, before.energies.values()))
                reference = Reference.of(self.step, before.continuous, kinetic, scale, n)
                heat = sum(self._step() for _ in range(min(_STEPS_PER_CHECK, end - self.step)))
                if reference.is_broken_by(state.totals().continuous - heat, state.totals().kinetic):
                    raise Exploded
                if not np.isfinite(self._dx).all():
                    raise OverflowError
        return self._dx

    def _half_kick(self) -> Floats:
        """The derivative of dt/2 f/m: the forces change with the positions, and with the parameter itself."""
        state = self._state
        change = to_host(SecondOrder(state).jvp(self._dx)) + self._slope.forces_at(state.array("positions"))
        return np.where(state.mobility > 0, self._motion.dt / 2 * state.mobility * change, 0.0)

    def _step(self) -> float:
        """The engine's BAOAB step, differentiated. Its noise does not depend on the parameter."""
        state, motion = self._state, self._motion
        state.moved()
        heat = state.engine.advance(1, motion, self.step)
        self.step += 1
        self._dv += self._kick
        self._dx += motion.dt / 2 * (1 + motion.damping) * self._dv
        self._kick = self._half_kick()
        self._dv = motion.damping * self._dv + self._kick
        if self._warming and self.step % self._warming == 0:
            # Only a drift that no force can change is stopped, so its derivative is zero.
            heat += self._baths._stop_drift(state)
            self._rescale(self._warming * motion.dt)
            heat += self._baths._warm(state, self.step, self._warming * motion.dt)
        return heat

    def _rescale(self, time: float) -> None:
        """The derivative of the turn that the thermostat is about to take."""
        state = self._state
        thermostat, kT, freedom = state.integrator, state.thermal_energy, state.degrees_of_freedom
        assert isinstance(thermostat, VelocityRescaling | NoseHoover)
        velocities, taus = state.array("velocities"), time / thermostat.tau
        change = float(np.sum(state.system.mass[:, None] * velocities * self._dv))
        kinetic = DualNumber(state.engine.kinetic_energy(), change)
        if not math.isfinite(kinetic.value):
            raise Exploded
        if kinetic <= AT_REST * freedom * kT:
            if freedom * kT:  # the velocities are drawn afresh
                self._dv[:] = 0
            return
        if isinstance(thermostat, NoseHoover):
            frictions = (*self._frictions, *[DualNumber(0.0)] * thermostat.chain)[: thermostat.chain]
            heat = 2 * kinetic / (freedom * kT)
            self._frictions, factor = thermostats.advance_chain(frictions, heat, freedom, taus)
        else:
            rng = _rng(state, self.step, _THERMOSTAT)
            factor = (thermostats.rescaled_kinetic(kinetic, kT, freedom, taus, rng) / kinetic) ** 0.5
        self._dv = factor.value * self._dv + factor.tangent * velocities
