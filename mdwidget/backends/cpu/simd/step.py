"""Print the routines of a step as LLVM IR: the moves as loops over the atoms, and the global operations."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ....compiler.ir import Routine
from ....compiler.step import Moves
from ....integrate.variables import PASSES, UNIFORM
from ..state import ATOM_WORK, LANES, MOVE, ROW, SPARE, TRIPLE, VELOCITY, WEIGHT
from .assembly import DOUBLE, INT64
from .lanes import Kernel, Value, lane_numbers
from .noise import philox
from .printer import OPERATIONS

# Where each fused move finds its inputs within an atom's work in `loops.rattle`, and leaves its result.
_IN_CLUSTERS = {"v": VELOCITY, "force": SPARE, "normal": SPARE, "inverse_mass": WEIGHT}
_MEAN_IN_CLUSTERS = {"v": MOVE, "after_noise": VELOCITY}


def _callable(kernel: Kernel, routine: Routine) -> Callable[..., Value]:
    """Make it before the loop, since it loads the constants."""
    given = kernel.array("move_constants")
    constants = {index: given[index].to(kernel.real).repeat() for index in routine.constant_indices}
    leaves = {"literal": kernel.literal, "constant": constants.__getitem__}
    return lambda **inputs: routine.run(OPERATIONS | leaves | {"input": inputs.__getitem__})["velocity"]


def move_loop(moves: Moves, precision: str, opening: bool) -> str:
    """For a slice's atoms, with no constraints: all that comes before the forces if `opening`, else after."""
    kernel = Kernel(precision)
    start, count = kernel.number("first_atom"), kernel.number("end_padded") - kernel.number("first_atom")
    names = "velocity", "force", "weight", "mass", "noise", "moved"
    velocity, force, weight, mass, noise, moved = (kernel.array(name) + start * ROW for name in names)
    run = {name: _callable(kernel, routine) for name, routine in moves.routines.items()}
    time, heated = kernel.number("drift_time"), opening and moves.has_noise
    if heated:
        kernel.call("draw_noise", kernel.first, kernel.count)
        twice_heat = kernel.accumulator()
    with kernel.loop(count * ROW, LANES) as k:
        kick = run["start_velocity" if opening else "end_velocity"]
        v = after = kick(v=velocity.load(k), force=force.load(k), inverse_mass=weight.load(k))
        if heated:
            after = run["add_noise"](v=v, normal=noise.load(k), inverse_mass=weight.load(k))
            twice_heat.add(0, (mass.load(k) * (after - v) * (after + v)).to(DOUBLE))
        velocity.store(k, after)
        if opening:
            moved.add(k, run["mean_velocity"](v=v, after_noise=after) * time)
    if heated:
        kernel.set_number("heat", kernel.number("heat") + twice_heat.load(0).total() * 0.5)
    return kernel.finish()


def cluster_loop(name: str, routine: Routine) -> str:
    """One fused move on the `count` atoms of a batch of clusters, in double precision."""
    kernel = Kernel("double")
    run, work = _callable(kernel, routine), kernel.array("atom_work")
    places = _MEAN_IN_CLUSTERS if name == "mean_velocity" else _IN_CLUSTERS
    with kernel.loop(kernel.count * ATOM_WORK, ATOM_WORK) as atom:
        for axis in range(0, TRIPLE, LANES):
            inputs = {key: work.load(atom + (place + axis)) for key, place in places.items()}
            work.store(atom + (places["v"] + axis), run(**inputs))
    return kernel.finish()


def operation_kernel(routine: Routine, places: Mapping[str, int]) -> str:
    """Pass number `count` of the operation at place `first` in the list. All lanes compute the same."""
    kernel = Kernel("double")
    variables, draw = kernel.array("variables"), kernel.number("draw").repeat()
    variables.store(PASSES, kernel.count)
    blocks = lane_numbers(kernel.builder).to(INT64) + kernel.count * 2
    words = philox([blocks, draw, draw >> 32, kernel.first.repeat()], kernel.number("seed"))
    for k, word in enumerate(words):
        uniform = (word.to(INT64, signed=False).to(DOUBLE) + 0.5) * 2.0**-32
        for block in range(2):
            variables.store(UNIFORM + 4 * block + k, uniform.lane(block))
    leaves = {"literal": kernel.literal, "input": lambda name: variables[places[name]].repeat()}
    for name, value in routine.run(OPERATIONS | leaves).items():
        variables.store(places[name], value.lane(0))
    return kernel.finish()
