"""Forward sensitivity analysis: a run that also integrates the derivative of the state by one parameter."""

import copy

import numpy as np

from ..backends.engine import Clock, Exploded
from ..base import checks
from ..base.checks import Floats
from ..base.interrupts import HeldInterrupt
from ..compiler.step_tangent import move_tangent, operation_tangent
from ..core.context import Context
from ..core.coupling import Coupling
from ..core.deposition import depositing
from ..core.stability import Reference, UnstableError
from ..core.stepper import Stepper
from ..forces.interaction import Interaction
from .hessian import Hessian, to_host
from .workspace import Workspace

_STEPS_PER_CHECK = 25


def sensitivity(stepper: Stepper, name: str, parameter: str, steps: int) -> Floats:
    with stepper.lock, HeldInterrupt():
        stepper.settle_seed()
        now, coupling, step = Workspace(stepper.context), copy.copy(stepper.coupling), stepper.step
        clock = stepper.clock
    term = now.enabled_term(name)
    _check_variable(term, parameter)
    for cause in coupling.straining:
        raise ValueError(f"a sensitivity is taken at constant volume: set sim.{cause} = None first")
    for each in depositing(now.forcefield):
        raise ValueError(f"a sensitivity cannot follow the hills of {each.name}: switch it off first")
    slope = now.with_parts({parameter: now.slope(term, parameter)})
    run = _TangentRun(now.clone(), slope, coupling, clock, step)
    try:
        return run.run(steps)
    except Exploded:
        raise UnstableError(
            f"The run would explode within {run.step - step + 1} steps, so it has no sensitivity. "
            f"The simulation is unchanged, and sim.run({steps}) names the likely cause."
        ) from None
    except OverflowError:
        is_single = stepper.engine.precision == "single"
        raise ValueError(
            f"the derivative by {parameter} of {term.name} is not finite after {run.step - step} steps. "
            "Chaos makes it grow exponentially: take fewer steps. Or the energy has no slope at this "
            f"{parameter}, as a root has none at 0: look at sim.parameter_gradient({term.name!r})"
            + ". Or a second derivative overflows: try precision='double'"
            * is_single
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

    def __init__(self, context: Context, slope: Context, coupling: Coupling, clock: Clock, step: int) -> None:
        self._clock = clock
        self._context, self._slope, self._coupling, self.step = context, slope, coupling, step
        self._compiled = coupling.step_with(
            context.integrator, context.engine.dimensions, context.engine.precision
        )
        self._changes: dict[str, float] = {}  # the derivatives of the global operations' variables
        self._dx, self._dv = np.zeros_like(context.mobility), np.zeros_like(context.mobility)

    def run(self, steps: int) -> Floats:
        """d(positions)/d(parameter). Raises Exploded, or OverflowError if it is no longer finite."""
        context, end = self._context, self.step + steps
        with np.errstate(all="ignore"):
            # Only a drift that no force can change is stopped, so its derivative is zero.
            self._coupling.stop_drift(context)
            self._df = self._force_change()
            while self.step < end:
                reference = Reference.of(context, self.step, context.totals().continuous)
                heat = sum(self._step() for _ in range(min(_STEPS_PER_CHECK, end - self.step)))
                if reference.is_broken_by(context.totals().continuous - heat, context.totals().kinetic):
                    raise Exploded
                if not np.isfinite(self._dx).all():
                    raise OverflowError
        return self._dx

    def _force_change(self) -> Floats:
        """The forces change with the positions, and with the parameter itself."""
        context = self._context
        change = to_host(Hessian(context).jvp(self._dx)) + self._slope.forces_at(context.array("positions"))
        return np.where(context.mobility > 0, change, 0.0)

    def _moved(self, name: str, **changes: Floats) -> Floats:
        return move_tangent(self._compiled, name, self._context.mobility, changes)

    def _step(self) -> float:
        """The engine's step, and its derivative, in which the noise has no part. Returns heat and work."""
        context, coupling, compiled = self._context, self._coupling, self._compiled
        inputs = coupling.inputs(context)
        advanced, values = coupling.take_steps(context, self._clock, self.step, 1)
        self.step += 1
        self._slope.set_time(context.time)
        kicked = heated = self._moved("start_velocity", v=self._dv, force=self._df)
        if compiled.program.moves.has_noise:
            heated = self._moved("add_noise", v=kicked)
        self._dx += compiled.drift_time * self._moved("mean_velocity", v=kicked, after_noise=heated)
        self._df = self._force_change()
        self._dv = self._moved("end_velocity", v=heated, force=self._df)
        due = [stage for stage, period in enumerate(compiled.periods, 1) if self.step % period == 0]
        if due and (factor := values["velocity_factor"]):
            (stage,), before = due, context.array("velocities") / factor
            self._changes["kinetic"] = float(np.sum(context.system.mass[:, None] * before * self._dv))
            inputs["kinetic"], draw = values["kinetic"], (context.engine.seed, self.step, stage)
            self._changes = operation_tangent(
                compiled.program.operations[stage - 1], inputs, self._changes, draw
            )
            self._dv = factor * self._dv + self._changes["velocity_factor"] * before
        if due and (values.get("at_rest") or not factor):  # the velocities are drawn afresh, or are zero
            self._dv[:] = 0
        return (
            advanced.heat
            + advanced.work
            + values.get("heat", 0.0)
            + coupling.warm_if_at_rest(context, self.step, values)
        )
