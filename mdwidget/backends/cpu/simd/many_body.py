"""Print the routines of a pass over arrays of atoms. An atom's sums are its row of `force`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ....compiler.ir import Routine
from ....compiler.many_body import PASS_SUMS
from ..state import LANES, MEASURED, ROW
from .assembly import INT32, INT64
from .lanes import Kernel, Value, lane_numbers, outer_product, tilted_image, transpose
from .printer import SMALLEST_R2, Columns, body_of, column_set


def _as_rows(kernel: Kernel, outputs: Mapping[str, Value], end: str, present: Value) -> list[Value]:
    """What each of eight pairs adds to the sums of its atom i or j."""
    names = (f"sum_{k}_{end}" for k in range(PASS_SUMS))
    return transpose([outputs[x].where(present, 0) if x in outputs else kernel.literal(0) for x in names])


def neighbour_loop(routine: Routine, number: int, columns: Sequence[str], precision: str) -> str:
    """Takes `count` groups from `first`, with their r2 in `pair_values`."""
    kernel = Kernel(precision)
    body, own = body_of(kernel, routine, number), Columns(kernel, routine, columns)
    values, force = kernel.array("pair_values"), kernel.array("force")
    neighbours, owners = (
        kernel.array("neighbours") + kernel.first * LANES,
        kernel.array("owners") + kernel.first,
    )
    end = (kernel.number("n_atoms") * ROW).to(INT32).repeat()
    with kernel.loop(kernel.count) as group:
        at, owner = group * LANES, owners[group]
        offsets, present = [(neighbours + at)[k] for k in range(LANES)], neighbours.load(at) < end
        r2 = values.load(at).at_least(SMALLEST_R2[precision])
        outputs = body.outputs({"r2": r2} | own.repeat("i", owner) | own.gather("j", offsets))
        mine, theirs = (_as_rows(kernel, outputs, end, present) for end in "ij")
        force.scatter_rows(offsets, theirs, "fadd")
        low, high = ((mine[0] + mine[1]) + (mine[2] + mine[3])).halves()
        force.add(owner, low + high)
    return kernel.finish()


def skipped_loop(routine: Routine, number: int, columns: Sequence[str], precision: str) -> str:
    """Takes all of `skipped_pairs`, for their sums or for their forces and virial."""
    kernel = Kernel(precision)
    body, own, count = (
        body_of(kernel, routine, number),
        Columns(kernel, routine, columns),
        kernel.number("n_skipped_pairs"),
    )
    pairs, rank, position, force, cell = map(
        kernel.array, ("skipped_pairs", "rank", "position", "force", "real_cell")
    )
    virial = kernel.array("sums") + kernel.number("measuring") * (MEASURED * LANES)
    stride = (count + (LANES - 1)) & -LANES
    with kernel.loop(count, LANES) as row:
        indices = [pairs + (stride * end + row) for end in range(2)]
        i, j = ([rank[each[k]].to(INT64) * ROW for k in range(LANES)] for each in indices)
        one, other = (transpose(position.gather_rows(offsets)) for offsets in (i, j))
        x, y, z = apart = tilted_image([one[k] - other[k] for k in range(3)], cell)
        r2, present = (
            (x * x + y * y + z * z).at_least(SMALLEST_R2[precision]),
            lane_numbers(kernel.builder) < count - row,
        )
        outputs = body.outputs({"r2": r2} | own.gather("i", i) | own.gather("j", j))
        if "force_over_r" in outputs:
            push = [part * outputs["force_over_r"].where(present, 0) for part in apart]
            force.scatter_rows(i, rows := transpose([*push, kernel.literal(0)]), "fadd")
            force.scatter_rows(j, rows, "fsub")
            with kernel.builder.if_then((kernel.number("with_virial") > 0).raw):
                for k, share in enumerate(outer_product(push, apart)):
                    virial.add(k * LANES, share)
        else:
            force.scatter_rows(i, _as_rows(kernel, outputs, "i", present), "fadd")
            force.scatter_rows(j, _as_rows(kernel, outputs, "j", present), "fadd")
    return kernel.finish()


def atom_loop(routine: Routine, number: int, columns: Sequence[str], precision: str) -> str:
    """Lanes past the last atom repeat it."""
    kernel = Kernel(precision)
    body, own, count = (
        body_of(kernel, routine, number),
        Columns(kernel, routine, columns),
        kernel.number("n_atoms"),
    )
    places = {name: column_set(kernel, k // ROW) + k % ROW for k, name in enumerate(columns)}
    with kernel.loop(count, LANES) as first:
        offsets = [(first + k).at_most(count - 1) * ROW for k in range(LANES)]
        sums = {f"sum_{k}": x for k, x in enumerate(transpose(kernel.array("force").gather_rows(offsets)))}
        for name, value in body.outputs(sums | own.gather("i", offsets)).items():
            for k, offset in enumerate(offsets):
                places[name].store(offset, value.lane(k))
    return kernel.finish()
