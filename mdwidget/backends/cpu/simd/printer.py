"""Print a Routine as LLVM IR for eight lanes, and as the loop that takes eight pairs at a time."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ....compiler.ir import Routine, Step
from ....expr.functions import FUNCTIONS
from ..state import FIRST_ENERGY, JUMP, LANES, PAIR_VALUES, ROW
from . import maths
from .assembly import INT32
from .lanes import (
    Kernel,
    Memory,
    Value,
    join,
    transpose,
)

# Coincident atoms are taken to be this far apart, squared (nm^2): 1 / r^3 is still finite.
SMALLEST_R2 = {"single": 1e-20, "double": 1e-40}

OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / maths.sqrt(x),
    **{name: getattr(maths, name) for name in FUNCTIONS},
    "gaussian": maths.gaussian,
    "less": operator.lt,
    "less_equal": lambda a, b: a.compare("<=", b),
    "equal": Value.equals,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "where": lambda condition, a, b: a.where(condition, b),
}


def sharing_gaussians(routine: Routine) -> Routine:
    """With one exponential for erfc and its slope, which together are most of an Ewald pair's work."""
    steps = list(routine.steps)
    for erfc, gaussian in routine.gaussians:
        x = steps[erfc].args[0]
        if gaussian < erfc:
            steps[erfc] = Step("erfc", (x, gaussian))
        else:  # LLVM sees that erfc has the same
            steps[gaussian] = Step("gaussian", (x,))
    return replace(routine, steps=tuple(steps), gaussians=())


class Body:
    """A loop's body. Make it before the loop, since it loads what is the same for every row.

    Where its constants lie is looked up at `places`, so that another term's toggle leaves its code as it is.
    """

    def __init__(self, kernel: Kernel, routine: Routine, places: Value | None = None) -> None:
        self.kernel, self.routine = kernel, routine
        constants = kernel.array("constants")
        where = range(0) if places is None else Memory.at_address(places, INT32)
        self.constants = {
            index: constants[where[k]].repeat() for k, index in enumerate(routine.constant_indices)
        }
        self.table, self.table_last = kernel.array("table"), kernel.number("table_last").to(kernel.real)

    def _lookup(self, position: Value) -> Value:
        # Padding lanes, and the side of a `where` that is not chosen, may ask for anything.
        index = position.where(position > 0, 0).at_most(self.table_last).to(INT32)
        return join([self.table[index.lane(k)] for k in range(LANES)])

    def _row(self, row: Value) -> list[Value]:
        offsets = row.to(INT32) * ROW
        return transpose(self.table.gather_rows([offsets.lane(k) for k in range(LANES)]))

    def outputs(self, inputs: Mapping[str, Value], **more: Callable[[int], Value]) -> dict[str, Value]:
        """A listed routine needs `parameter=`, which reads a column of the rows' values."""
        leaves: dict[str, Callable[..., Any]] = {
            "input": inputs.__getitem__,
            "literal": self.kernel.literal,
        }
        leaves |= {"constant": self.constants.__getitem__, "lookup": self._lookup, "row": self._row}
        return self.routine.run(OPERATIONS | leaves | more)


def body_of(kernel: Kernel, routine: Routine, number: int) -> Body:
    """For the routine with this number in `constant_places`."""
    return Body(kernel, routine, kernel.array("constant_places")[number])


def column_set(kernel: Kernel, number: int) -> Memory:
    """Rows of four of the atoms' columns."""
    return kernel.array("columns") + (kernel.number("padded") + LANES) * (ROW * number)


class Columns:
    """Those that a routine reads. Make it before the loop."""

    def __init__(self, kernel: Kernel, routine: Routine, columns: Sequence[str]) -> None:
        self._read = {step.data for step in routine.steps if step.op == "input"}
        self._sets = [
            (column_set(kernel, k // ROW), columns[k : k + ROW]) for k in range(0, len(columns), ROW)
        ]

    def gather(self, end: str, offsets: Sequence[Value]) -> dict[str, Value]:
        """The inputs of atom i or j, for eight atoms."""
        inputs: dict[str, Value] = {}
        for rows, names in self._sets:
            if not self._read.isdisjoint(own := [f"{name}_{end}" for name in names]):
                inputs.update(zip(own, transpose(rows.gather_rows(offsets)), strict=False))
        return inputs

    def repeat(self, end: str, offset: Value) -> dict[str, Value]:
        """Likewise for one atom in every lane."""
        places = ((f"{name}_{end}", rows + k) for rows, names in self._sets for k, name in enumerate(names))
        return {name: place[offset].repeat() for name, place in places if name in self._read}


def pair_loop(routine: Routine, number: int, columns: Sequence[str], precision: str) -> str:
    """Takes `count` groups from `first`, with their r2 in `pair_values`.

    The force's routine leaves force / r there. The energies' leaves r2, puts impulse / r after it, and adds
    the rest to `sums`. The slot of its "energy_k" is the k-th after its constants' places.
    """
    kernel = Kernel(precision)
    body = body_of(kernel, routine, number)
    values, sums = kernel.array("pair_values"), kernel.array("sums")
    neighbours = kernel.array("neighbours") + kernel.first * LANES
    owners = kernel.array("owners") + kernel.first
    end = (kernel.number("n_atoms") * ROW).to(INT32).repeat()
    own = Columns(kernel, routine, columns)
    slots = Memory.at_address(kernel.array("constant_places")[number], INT32) + len(routine.constant_indices)
    with kernel.loop(kernel.count) as group:
        at = group * LANES
        inputs = {"r2": values.load(at).at_least(SMALLEST_R2[precision])} | own.repeat("i", owners[group])
        inputs |= own.gather("j", [(neighbours + at)[k] for k in range(LANES)])
        present = neighbours.load(at) < end
        outputs = {name: value.where(present, 0) for name, value in body.outputs(inputs).items()}
        if "force_over_r" in outputs:
            values.store(at, outputs.pop("force_over_r"))
        else:
            values.store(at + PAIR_VALUES, outputs.pop("impulse_over_r"))
        for name, value in outputs.items():
            place = JUMP if name == "jump" else slots[int(name.removeprefix("energy_"))] + FIRST_ENERGY
            sums.add(place * LANES, value)
    return kernel.finish()
