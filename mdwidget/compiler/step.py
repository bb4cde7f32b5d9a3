"""From the operations of a step to routines: a few for each coordinate, and one for each global operation.

Neighbouring moves are fused, so that a backend has one skeleton for every integrator:

    v = start(v);  u = add_noise(v);  x += drift_time mean(v, u);  forces;  v = end(u)
"""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..base.checks import Floats
from ..expr.evaluate import evaluate
from ..expr.graph import Real, as_real, symbol
from ..integrate import variables
from ..integrate.motion import Shifts
from ..integrate.moves import Acceleration, AddNoise, Drift, Forces, Kick, Move
from ..integrate.operations import Operation, Variables
from .ir import Routine
from .lowering import Builder, Constants
from .print_python import print_body, print_function

MOST_CONSTANTS, MOST_OPERATIONS = 8, 12
# The fused moves, with their arguments and what they do.
MOVES = {
    "start_velocity": ("v, force, inverse_mass", "The kicks before the forces, on one coordinate."),
    "add_noise": ("v, normal, inverse_mass", "Friction and noise."),
    "mean_velocity": ("v, after_noise", "What the atom drifts with."),
    "end_velocity": ("v, force, inverse_mass", "The kicks after the forces."),
}
_LETTERS = {Kick: "K", Acceleration: "K", Drift: "D", AddNoise: "N", Forces: "F"}
_TENSORS = variables.NAMES[variables.MOTION : variables.KINETIC + variables.SUMS_SIZE]

# What an engine must know of a global operation, as bits.
OPENS_STEP, READS_STRESS, READS_IMPULSE, SCALES, STRAINS, EVALUATES_FORCES = _FLAGS = 1, 2, 4, 8, 16, 32


def step_facts() -> tuple[int, ...]:
    """The numbers here that engines compile into their own code."""
    return MOST_CONSTANTS, MOST_OPERATIONS, *_FLAGS


@dataclass(frozen=True, eq=False)
class Moves:
    """The fused moves of one kind of integrator. Equal `source` means equal code."""

    velocities: Mapping[str, Real]  # by the names of MOVES; "add_noise" is missing without noise
    routines: Mapping[str, Routine]  # each with the output "velocity"
    constants: tuple[Real, ...]
    source: str
    has_groups: bool  # that move at a set velocity

    @property
    def starts_with_forces(self) -> bool:
        return "force" in self.velocities["start_velocity"].symbols

    @property
    def has_noise(self) -> bool:
        return "add_noise" in self.routines


@dataclass(frozen=True, eq=False)
class Global:
    """A traced global operation, or the evaluation of the forces after one that strains the box."""

    flags: int
    equations: Mapping[str, Real]
    routine: Routine | None


@dataclass(frozen=True, eq=False)
class StepProgram:
    """The structure of a step, which is compiled."""

    moves: Moves
    operations: tuple[Global, ...]
    places: Mapping[str, int]  # of each name among the variables
    source: str  # of the global operations

    def any_has(self, flag: int) -> bool:
        return any(operation.flags & flag for operation in self.operations)


class Step(NamedTuple):
    """A step with its numbers, which are not compiled."""

    program: StepProgram
    numbers: Mapping[str, float]  # of the moves
    constants: Floats
    drift_time: float
    periods: tuple[int, ...]  # one for each of the program's operations
    shifts: Shifts | None = None  # of the groups, if its moves have any


def _routine(name: str, doc: str, outputs: Mapping[str, Real], constants: Constants) -> Routine:
    builder = Builder(constants)
    builder.term = name
    return builder.finish(name, doc, {key: builder.lower(value) for key, value in outputs.items()})


def _number_name(kind: type, place: int, field: str) -> str:
    return f"{kind.__name__.lower()}{place}_{field}"


@functools.cache
def _fused(kinds: tuple[type[Move], ...], has_groups: bool) -> Moves:
    if not re.fullmatch("K*(?=.*D)D*(ND*)?FK*", "".join(_LETTERS[kind] for kind in kinds)):
        raise ValueError(
            "a step is kicks, drifts with at most one AddNoise among them, Forces, and kicks, "
            f"but this one is {', '.join(kind.__name__ for kind in kinds)}"
        )
    v, force, weight, normal = map(symbol, ("v", "force", "inverse_mass", "normal"))
    velocities, kicks, drifts = {"start_velocity": v, "end_velocity": v}, "start_velocity", []
    names: list[str] = []
    for place, kind in enumerate(kinds):
        own = [_number_name(kind, place, field.name) for field in dataclasses.fields(kind)]
        move, names = kind(*map(symbol, own)), names + own
        match move:
            case Kick() | Acceleration():
                velocities[kicks] = move.velocity(velocities[kicks], force, weight)
            case Drift():
                drifts.append((move.time, symbol("after_noise") if "add_noise" in velocities else v))
            case AddNoise():
                velocities["add_noise"] = move.velocity(v, normal, weight)
            case Forces():
                kicks = "end_velocity"
    total = sum(time for time, _ in drifts)
    velocities["mean_velocity"] = as_real(sum(time / total * velocity for time, velocity in drifts))

    constants, routines, blocks = Constants(names), {}, []
    for name, (arguments, doc) in MOVES.items():
        if name in velocities:
            routine = routines[name] = _routine(name, doc, {"velocity": velocities[name]}, constants)
            body, outputs = print_body(routine, {}, dict(enumerate(map(repr, constants.expressions))))
            body.append(f"return {outputs['velocity']}")
            blocks.append(print_function(name, f"{arguments}, constants", doc, body))
    if len(constants.expressions) > MOST_CONSTANTS:
        raise ValueError(f"a step has room for {MOST_CONSTANTS} numbers: merge some of its moves")
    header = f"# Generated for the step ({', '.join(kind.__name__ for kind in kinds)})."
    header += " Groups of atoms move at a set velocity." * has_groups
    source = "\n\n\n".join([header, *blocks]) + "\n"
    return Moves(velocities, routines, tuple(constants.expressions), source, has_groups)


@functools.lru_cache(maxsize=64)
def _traced(equations: Callable[..., None], options: tuple[Hashable, ...], opens_step: bool) -> Global:
    equations(traced := Variables(), *options)
    assigned = {"again": as_real(0.0)} | traced.assigned
    read = {name for value in assigned.values() for name in value.symbols}
    flags = OPENS_STEP * opens_step | READS_STRESS * (not read.isdisjoint(_TENSORS))
    flags |= READS_IMPULSE * (variables.NAMES[variables.IMPULSE] in read) | SCALES * (
        "velocity_factor" in assigned
    )
    flags |= STRAINS * (variables.NAMES[variables.STRAIN] in assigned)
    doc = (equations.__doc__ or "A global operation.").splitlines()[0]
    return Global(flags, assigned, _routine(equations.__name__, doc, assigned, Constants(())))


_FORCES = Global(EVALUATES_FORCES, {}, None)


@functools.lru_cache(maxsize=64)
def _program(moves: Moves, operations: tuple[Global, ...]) -> StepProgram:
    places = {name: place for place, name in enumerate(variables.NAMES) if name}
    used = {
        name for each in operations for key, value in each.equations.items() for name in (key, *value.symbols)
    }
    places |= {name: place for place, name in enumerate(sorted(used - places.keys()), len(variables.NAMES))}
    if len(operations) > MOST_OPERATIONS or max(places.values()) >= variables.SIZE:
        raise ValueError(f"a step has room for {MOST_OPERATIONS} operations on {variables.SIZE} variables")
    where, blocks, calls = {name: f"variables[{place}]" for name, place in places.items()}, [], []
    for stage, each in enumerate(operations, 1):
        if routine := each.routine:
            body, outputs = print_body(routine, where, {})
            body += [f"{where[name]} = {text}  # {name}" for name, text in outputs.items()]
            blocks.append(print_function(routine.name, "variables", routine.doc, body))
            calls += [f"if stage == {stage}:", f"    {routine.name}(variables)"]
    if calls:
        blocks.append(print_function("operate", "stage, variables", "Run one global operation.", calls))
    return StepProgram(moves, operations, places, "".join(f"\n\n{block}\n" for block in blocks))


@functools.lru_cache(maxsize=64)
def compile_step(
    moves: tuple[Move, ...],
    operations: Sequence[Operation] = (),
    precision: str = "double",
    shifts: Shifts | None = None,
) -> Step:
    """The forces are evaluated again after an operation that strains the box, unless it opens a step."""
    traced: list[Global] = []
    periods: list[int] = []
    for operation in sorted(operations, key=lambda each: each.opens_step):
        own = _traced(operation.equations, operation.options, operation.opens_step)
        stages = [own, _FORCES] if own.flags & STRAINS and not operation.opens_step else [own]
        traced, periods = traced + stages, periods + [operation.period] * len(stages)
    fused = _fused(tuple(map(type, moves)), shifts is not None)
    # Rounded first, so that the noise balances the damping as the engine has it.
    real: Any = np.float32 if precision == "single" else np.float64
    with np.errstate(over="ignore"):
        numbers = {
            _number_name(type(move), place, field): float(real(value))
            for place, move in enumerate(moves)
            for field, value in vars(move).items()
        }
    constants = np.zeros(MOST_CONSTANTS)
    constants[: len(fused.constants)] = [evaluate(node, numbers) for node in fused.constants]
    drift_time = float(sum(move.time for move in moves if isinstance(move, Drift)))
    return Step(_program(fused, tuple(traced)), numbers, constants, drift_time, tuple(periods), shifts)
