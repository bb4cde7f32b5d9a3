"""Print a Routine as an LLVM loop that takes eight pairs, or eight listed rows, at a time."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from ....compiler.ir import Routine
from ....expr.functions import FUNCTIONS
from ....forces.geometry import Geometry
from ....integrate.variables import HEIGHTS, INVERSE_HEIGHTS
from ..state import FIRST_ENERGY, JUMP, LANES, LISTED_WORDS, MEASURED, PAIR_VALUES, ROW
from . import maths
from .assembly import DOUBLE, INT32, INT64
from .lanes import (
    Kernel,
    Memory,
    Value,
    join,
    lane_numbers,
    nearest_image,
    outer_product,
    tilted_image,
    transformed_triple,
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
    "less": operator.lt,
    "less_equal": lambda a, b: a.compare("<=", b),
    "equal": Value.equals,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "where": lambda condition, a, b: a.where(condition, b),
}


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

    A routine that gives only the force leaves force / r there. One with energies leaves r2, puts force / r
    and impulse / r after it, and adds the rest to `sums`.
    """
    kernel = Kernel(precision)
    body = body_of(kernel, routine, number)
    values, sums = kernel.array("pair_values"), kernel.array("sums")
    neighbours = kernel.array("neighbours") + kernel.first * LANES
    owners = kernel.array("owners") + kernel.first
    end = (kernel.number("n_atoms") * ROW).to(INT32).repeat()
    own = Columns(kernel, routine, columns)
    with kernel.loop(kernel.count) as group:
        at = group * LANES
        inputs = {"r2": values.load(at).at_least(SMALLEST_R2[precision])} | own.repeat("i", owners[group])
        inputs |= own.gather("j", [(neighbours + at)[k] for k in range(LANES)])
        present = neighbours.load(at) < end
        outputs = {name: value.where(present, 0) for name, value in body.outputs(inputs).items()}
        force_over_r = outputs.pop("force_over_r")
        if outputs:
            values.store(at + PAIR_VALUES, force_over_r)
            values.store(at + 2 * PAIR_VALUES, outputs.pop("impulse_over_r"))
        else:
            values.store(at, force_over_r)
        for name, value in outputs.items():
            sums.add((JUMP if name == "jump" else FIRST_ENERGY + int(name.split("_")[1])) * LANES, value)
    return kernel.finish()


def listed_loop(routine: Routine, geometry: Geometry, precision: str, tilted: bool) -> str:
    """Adds the forces, the energy and if asked the virial of the `count` rows of entry `first` of `listed`.

    Indices and values are stored column by column, each padded to a multiple of eight rows. A slice takes
    an even share of the groups of eight, and its `force` is in the System's order.
    """
    kernel = Kernel(precision)
    entry = kernel.array("listed") + kernel.first * LISTED_WORDS
    body = Body(kernel, routine, entry[6])
    indices, values = Memory.at_address(entry[1], INT32), Memory.at_address(entry[2], kernel.real)
    stride = (kernel.count + (LANES - 1)) & -LANES
    rank, position, force, sums = map(kernel.array, ("rank", "position", "force", "sums"))
    virial, with_virial = (
        sums + kernel.number("measuring") * (MEASURED * LANES),
        kernel.number("with_virial") > 0,
    )
    anchor, moved, stretch, cell = map(kernel.array, ("anchor", "moved", "stretch", "real_cell"))
    energy, work = sums + (entry[4] + FIRST_ENERGY) * LANES, kernel.array("work")
    atoms, vectors = geometry.atoms, [name[:-1] for name in geometry.components[::3]]
    is_slice = kernel.number("is_slice") > 0
    n_shares = kernel.number("n_slices").where(is_slice, 1)
    start, end = (
        ((stride >> 3) * (kernel.number("number") + k)).apply("udiv", n_shares) * LANES for k in (0, 1)
    )

    with kernel.builder.if_then((start < end).raw), kernel.loop(end - start, LANES) as past_start:
        row = start + past_start
        members = [[(indices + (stride * k + row))[lane] for lane in range(LANES)] for k in range(atoms)]
        offsets = [[rank[atom].to(INT64, signed=False) * ROW for atom in column] for column in members]
        inputs = {}
        if atoms == 1:
            anchors = transpose(anchor.gather_rows([atom * ROW for atom in members[0]]))
            anchors = transformed_triple(anchors[:3], stretch)
            steps = transpose(moved.gather_rows(offsets[0]))
            for k, axis in enumerate("xyz"):
                inputs["a" + axis] = (anchors[k] + steps[k].to(DOUBLE)).to(kernel.real)
        else:
            points = [transpose(position.gather_rows(column)) for column in offsets]
            for vector, tail, head in zip(vectors, *zip(*geometry.arms, strict=True), strict=True):
                apart = [points[head][k] - points[tail][k] for k in range(3)]
                if tilted:
                    image = tilted_image(apart, cell)
                else:
                    image = [
                        nearest_image(apart[k], cell[HEIGHTS + k], cell[INVERSE_HEIGHTS + k])
                        for k in range(3)
                    ]
                inputs |= {vector + axis: part for axis, part in zip("xyz", image, strict=True)}

        present = lane_numbers(kernel.builder) < (kernel.count - row)
        outputs = body.outputs(inputs, parameter=lambda column: values.load(stride * column + row))
        gradient = {name: outputs[f"gradient_{name}"].where(present, 0) for name in inputs}
        energy.add(0, outputs["energy"].where(present, 0))
        if "work" in outputs:
            work.add(0, outputs["work"].where(present, 0))
        as_rows = [transpose([*(gradient[v + axis] for axis in "xyz"), kernel.literal(0)]) for v in vectors]
        targets = [
            [(atom.to(INT64, signed=False) * ROW).where(is_slice, at) for atom, at in zip(*each, strict=True)]
            for each in zip(members, offsets, strict=True)
        ]
        if atoms == 1:
            force.scatter_rows(targets[0], as_rows[0], "fsub")
        else:
            with kernel.builder.if_then(with_virial.raw):
                arms, slopes = (
                    [[part[v + axis] for axis in "xyz"] for v in vectors] for part in (inputs, gradient)
                )
                for k, shares in enumerate(zip(*map(outer_product, arms, slopes), strict=True)):
                    virial.add(k * LANES, -reduce(operator.add, shares))
            for place, column in enumerate(targets):
                pulls = [
                    rows if tail == place else [-each for each in rows]
                    for rows, (tail, head) in zip(as_rows, geometry.arms, strict=True)
                    if place in (tail, head)
                ]
                if pulls:
                    force.scatter_rows(
                        column, [reduce(operator.add, x) for x in zip(*pulls, strict=True)], "fadd"
                    )
    return kernel.finish()
