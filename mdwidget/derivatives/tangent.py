"""Forward sensitivity analysis: a run that also integrates the derivative of the state by one parameter."""

import copy
import math
from functools import partial

import numpy as np

from ..backends.engine import Exploded
from ..base import checks
from ..base.checks import Floats
from ..base.interrupts import HeldInterrupt
from ..core.context import AT_REST, Context
from ..core.coupling import THERMOSTAT_STREAM, Coupling, motion_of, random_stream
from ..core.stability import Reference, UnstableError
from ..core.stepper import Stepper
from ..expr.dual import Dual
from ..forces.interaction import Interaction
from .hessian import Hessian, to_host
from .workspace import Workspace

_STEPS_PER_CHECK = 25


def sensitivity(stepper: Stepper, name: str, parameter: str, steps: int) -> Floats:
    with stepper.lock, HeldInterrupt():
        now, coupling, step = Workspace(stepper.context), copy.copy(stepper.coupling), stepper.step
    term = now.enabled_term(name)
    _check_variable(term, parameter)
    if coupling.barostat is not None:
        raise ValueError("a sensitivity is taken at constant volume: set sim.barostat = None first")
    slope = now.with_parts({parameter: now.slope(term, parameter)})
    run = _TangentRun(now.clone(), slope, coupling, step)
    try:
        return run.run(steps)
    except Exploded:
        raise UnstableError(
            f"The run would explode within {run.step - step + 1} steps, so it has no sensitivity. "
            f"The simulation is unchanged, and sim.run({steps}) names the likely cause."
        ) from None
    except OverflowError:
        raise ValueError(
            f"the derivative by {parameter} of {term.name} is not finite after {run.step - step} steps. "
            "Chaos makes it grow exponentially: take fewer steps. Or the energy has no slope at this "
            f"{parameter}, as a root has none at 0: look at sim.parameter_gradient({term.name!r})"
        ) from None


def _check_variable(term: Interaction, parameter: object) -> None:
    known = term.variable_names()
    if not known:
        raise ValueError(f"{term.name} has no physical parameter to differentiate by: choose another term")
    if isinstance(parameter, str) and parameter in term.OPTIONS:
        raise ValueError(f"{parameter} is an option of {term.name}, not a parameter: use {', '.join(known)}")
    checks.one_of(f"parameter of {term.name}", parameter, known)


class _TangentRun:
    """`context` takes the steps, and the forces of `slope` are dF/d(parameter). It changes its arguments."""

    def __init__(self, context: Context, slope: Context, coupling: Coupling, step: int) -> None:
        self._context, self._slope, self._coupling, self.step = context, slope, coupling, step
        self._motion, self._interval = motion_of(context), context.integrator.rescaling_interval
        self._chain = tuple(Dual(friction, 0.0) for friction in coupling.chain)
        self._dx, self._dv = np.zeros_like(context.mobility), np.zeros_like(context.mobility)

    def run(self, steps: int) -> Floats:
        """d(positions)/d(parameter). Raises Exploded, or OverflowError if it is no longer finite."""
        context, end = self._context, self.step + steps
        with np.errstate(all="ignore"):
            self._kick = self._half_kick()
            while self.step < end:
                reference = Reference.of(context, self.step, context.totals().continuous)
                heat = sum(self._step() for _ in range(min(_STEPS_PER_CHECK, end - self.step)))
                if reference.is_broken_by(context.totals().continuous - heat, context.totals().kinetic):
                    raise Exploded
                if not np.isfinite(self._dx).all():
                    raise OverflowError
        return self._dx

    def _half_kick(self) -> Floats:
        """The derivative of dt/2 f/m: the forces change with the positions, and with the parameter itself."""
        context = self._context
        change = to_host(Hessian(context).jvp(self._dx)) + self._slope.forces_at(context.array("positions"))
        return np.where(context.mobility > 0, self._motion.dt / 2 * context.mobility * change, 0.0)

    def _step(self) -> float:
        """The engine's BAOAB step, differentiated. Its noise does not depend on the parameter."""
        context, motion = self._context, self._motion
        context.invalidate()
        heat = context.engine.advance(1, motion, self.step)
        self.step += 1
        self._dv += self._kick
        self._dx += motion.dt / 2 * (1 + motion.damping) * self._dv
        self._kick = self._half_kick()
        self._dv = motion.damping * self._dv + self._kick
        if self._interval and self.step % self._interval == 0:
            # Only a drift that no force can change is stopped, so its derivative is zero.
            heat += self._coupling.zero_momentum(context)
            self._rescale()
            heat += self._coupling.apply_thermostat(context, self.step)
        return heat

    def _rescale(self) -> None:
        """The derivative of the rescaling that the thermostat is about to do."""
        context, velocities = self._context, self._context.array("velocities")
        kT, freedom = context.thermal_energy, context.degrees_of_freedom
        change = float(np.sum(context.system.mass[:, None] * velocities * self._dv))
        kinetic = Dual(context.engine.kinetic_energy(), change)
        if not math.isfinite(kinetic.value):
            raise Exploded
        if kinetic <= AT_REST * freedom * kT:
            if freedom * kT:  # the velocities are drawn afresh
                self._dv[:] = 0
            return
        rng = partial(random_stream, context, self.step, THERMOSTAT_STREAM)
        self._chain, factor = context.integrator.rescale(self._chain, kinetic, kT, freedom, rng)
        self._dv = factor.value * self._dv + factor.tangent * velocities
