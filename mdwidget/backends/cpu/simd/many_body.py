"""Print the routines of a pass over arrays of atoms. An atom's sums are its row of `force`."""

from __future__ import annotations

from collections.abc import Sequence

from ....compiler.ir import Routine
from ....compiler.many_body import INDEX, PASS_SUMS
from ..state import LANES, ROW
from .lanes import INT32, INT64, Kernel, Value, join, lane_numbers, tilted_image, transpose
from .printer import SMALLEST_R2, Body


def _both_ways(body: Body, r2: Value, indices: Sequence[Value], present: Value) -> list[list[Value]]:
    """What each of eight pairs adds to its first atom, and to its second, as rows."""
    kernel, rows = body.kernel, []
    for one, other in (indices, indices[::-1]):
        inputs = {"r2": r2, f"{INDEX}_i": one.to(kernel.real), f"{INDEX}_j": other.to(kernel.real)}
        terms = [value.where(present, 0) for value in body.outputs(inputs).values()]
        rows.append(transpose([*terms, *[kernel.literal(0)] * (PASS_SUMS - len(terms))]))
    return rows


def neighbour_loop(routine: Routine, precision: str) -> str:
    """Takes `count` groups from `first`, with their r2 in `pair_values`."""
    kernel = Kernel(precision)
    body, values, force, order = Body(kernel, routine), *map(kernel.array, ("pair_values", "force", "order"))
    neighbours, owners = (
        kernel.array("neighbours") + kernel.first * LANES,
        kernel.array("owners") + kernel.first,
    )
    end = (kernel.number("n_atoms") * ROW).to(INT32).repeat()
    with kernel.loop(kernel.count) as group:
        at, owner = group * LANES, owners[group]
        offsets = [(neighbours + at)[k] for k in range(LANES)]
        indices = order[owner >> 2].repeat(), join([order[offset >> 2] for offset in offsets])
        r2 = values.load(at).at_least(SMALLEST_R2[precision])
        mine, theirs = _both_ways(body, r2, indices, neighbours.load(at) < end)
        force.scatter_rows(offsets, theirs, "fadd")
        low, high = ((mine[0] + mine[1]) + (mine[2] + mine[3])).halves()
        force.add(owner, low + high)
    return kernel.finish()


def skipped_loop(routine: Routine, precision: str) -> str:
    """Takes all of `skipped_pairs`."""
    kernel = Kernel(precision)
    body, count = Body(kernel, routine), kernel.number("n_skipped_pairs")
    pairs, rank, position, force, cell = map(
        kernel.array, ("skipped_pairs", "rank", "position", "force", "real_cell")
    )
    stride = (count + (LANES - 1)) & -LANES
    with kernel.loop(count, LANES) as row:
        indices = [pairs.load(stride * end + row) for end in range(2)]
        offsets = [[rank[each.lane(k)].to(INT64) * ROW for k in range(LANES)] for each in indices]
        one, other = (transpose(position.gather_rows(column)) for column in offsets)
        x, y, z = tilted_image([one[k] - other[k] for k in range(3)], cell)
        r2, present = (
            (x * x + y * y + z * z).at_least(SMALLEST_R2[precision]),
            lane_numbers(kernel.builder) < count - row,
        )
        for column, rows in zip(offsets, _both_ways(body, r2, indices, present), strict=True):
            force.scatter_rows(column, rows, "fadd")
    return kernel.finish()


def atom_loop(routine: Routine, precision: str) -> str:
    """Lanes past the last atom repeat it."""
    kernel = Kernel(precision)
    body, count = Body(kernel, routine), kernel.number("n_atoms")
    rank, force, table = map(kernel.array, ("rank", "force", "table"))
    with kernel.loop(count, LANES) as first:
        index = (lane_numbers(kernel.builder) + first).at_most(count - 1)
        sums = transpose(force.gather_rows([rank[index.lane(k)].to(INT64) * ROW for k in range(LANES)]))
        outputs = body.outputs({INDEX: index.to(kernel.real)} | {f"sum_{k}": x for k, x in enumerate(sums)})
        rows = outputs.pop("row").to(INT32)
        for place, value in outputs.items():
            for k in range(LANES):
                table.store(rows.lane(k) + int(place), value.lane(k))
    return kernel.finish()
