"""Print the two kernels of listed rows, which pass vectors and gradients to each other in `row_vectors`.

Most of the code moves numbers from and to the atoms. It depends on the geometry alone, so a new energy
compiles only its own arithmetic.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

from ....compiler.ir import Routine
from ....integrate.variables import HEIGHTS, INVERSE_HEIGHTS
from ..state import FIRST_ENERGY, LANES, LISTED_WORDS, MEASURED, ROW, TRIPLE
from .assembly import DOUBLE, INT32, INT64
from .lanes import (
    Kernel,
    Memory,
    Value,
    call_kernel,
    lane_numbers,
    nearest_image,
    outer_product,
    tilted_image,
    transformed_triple,
    transpose,
)
from .printer import Body

Arms = Sequence[tuple[int, int]]  # the tail and the head of each vector, among a row's atoms


def _stride(count: Value) -> Value:
    """Indices and values are stored column by column, each padded to a multiple of eight rows."""
    return (count + (LANES - 1)) & -LANES


def energy_kernel(routine: Routine, components: Sequence[str], precision: str) -> str:
    """Takes the eight rows from `count` of entry `first` of `listed`, and adds up their energy and work.

    It finds the `components` of their vectors in `row_vectors`, and leaves the gradients after them.
    """
    kernel = Kernel(precision)
    entry, row = kernel.array("listed") + kernel.first * LISTED_WORDS, kernel.count
    vectors, values = kernel.array("row_vectors"), Memory.at_address(entry[2], kernel.real) + row
    stride, present = _stride(entry[3]), lane_numbers(kernel.builder) < (entry[3] - row)
    inputs = {name: vectors.load(k * LANES) for k, name in enumerate(components)}
    outputs = Body(kernel, routine, entry[6]).outputs(inputs, parameter=lambda k: values.load(stride * k))
    for k, name in enumerate(components, len(components)):
        vectors.store(k * LANES, outputs[f"gradient_{name}"].where(present, 0))
    kernel.array("sums").add((entry[4] + FIRST_ENERGY) * LANES, outputs["energy"].where(present, 0))
    if "work" in outputs:
        kernel.array("work").add(0, outputs["work"].where(present, 0))
    return kernel.finish()


def _unwrapped(kernel: Kernel, atoms: Sequence[Value], offsets: Sequence[Value]) -> list[Value]:
    anchors = transpose(kernel.array("anchor").gather_rows(atoms))
    anchors = transformed_triple(anchors[:3], kernel.array("stretch"))
    steps = transpose(kernel.array("moved").gather_rows(offsets))
    return [(anchors[k] + steps[k].to(DOUBLE)).to(kernel.real) for k in range(3)]


def _image(apart: Sequence[Value], cell: Memory, tilted: bool) -> list[Value]:
    if tilted:
        return tilted_image(apart, cell)
    return [nearest_image(apart[k], cell[HEIGHTS + k], cell[INVERSE_HEIGHTS + k]) for k in range(3)]


def rows_loop(atoms: int, arms: Arms, precision: str, tilted: bool) -> str:
    """Adds the forces, and if asked the virial, of the `count` rows of entry `first` of `listed`.

    A slice takes an even share of the groups of eight, and its `force` is in the System's order.
    """
    kernel = Kernel(precision)
    entry, stride = kernel.array("listed") + kernel.first * LISTED_WORDS, _stride(kernel.count)
    indices, energy = Memory.at_address(entry[1], INT32), entry[7]
    rank, position, force, cell, passed = map(
        kernel.array, ("rank", "position", "force", "real_cell", "row_vectors")
    )
    virial = kernel.array("sums") + kernel.number("measuring") * (MEASURED * LANES)
    with_virial, is_slice = kernel.number("with_virial") > 0, kernel.number("is_slice") > 0
    n_shares = kernel.number("n_slices").where(is_slice, 1)
    start, end = (
        ((stride >> 3) * (kernel.number("number") + k)).apply("udiv", n_shares) * LANES for k in (0, 1)
    )

    def triple(number: int) -> list[Value]:
        return [passed.load(number * TRIPLE + k * LANES) for k in range(3)]

    with kernel.builder.if_then((start < end).raw), kernel.loop(end - start, LANES) as past_start:
        row = start + past_start
        columns = [indices + (stride * k + row) for k in range(atoms)]
        members = [[each[lane].to(INT64, signed=False) for lane in range(LANES)] for each in columns]
        offsets = [[rank[atom].to(INT64, signed=False) * ROW for atom in each] for each in members]
        given = [[atom * ROW for atom in each] for each in members]
        if atoms == 1:
            vectors = [_unwrapped(kernel, given[0], offsets[0])]
        else:
            points = [transpose(position.gather_rows(each)) for each in offsets]
            vectors = [
                _image([points[head][k] - points[tail][k] for k in range(3)], cell, tilted)
                for tail, head in arms
            ]
        for k, component in enumerate(each for vector in vectors for each in vector):
            passed.store(k * LANES, component)
        call_kernel(energy, kernel.state.pointer, kernel.first, row)

        gradients = [triple(len(vectors) + k) for k in range(len(vectors))]
        as_rows = [transpose([*each, kernel.literal(0)]) for each in gradients]
        targets = [
            [own.where(is_slice, at) for own, at in zip(*each, strict=True)]
            for each in zip(given, offsets, strict=True)
        ]
        if atoms == 1:
            force.scatter_rows(targets[0], as_rows[0], "fsub")
        else:
            with kernel.builder.if_then(with_virial.raw):
                products = (outer_product(triple(k), each) for k, each in enumerate(gradients))
                for k, shares in enumerate(zip(*products, strict=True)):
                    virial.add(k * LANES, -reduce(operator.add, shares))
            for place, column in enumerate(targets):
                pulls = [
                    rows if tail == place else [-each for each in rows]
                    for rows, (tail, head) in zip(as_rows, arms, strict=True)
                    if place in (tail, head)
                ]
                if pulls:
                    force.scatter_rows(
                        column, [reduce(operator.add, x) for x in zip(*pulls, strict=True)], "fadd"
                    )
    return kernel.finish()
