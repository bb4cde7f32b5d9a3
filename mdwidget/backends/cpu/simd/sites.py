"""Print the loops that place virtual sites and pass their forces on, eight sites at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ....compiler.ir import Routine
from ....model.sites import ARMS, FORCE
from ..state import LANES, ROW
from .assembly import DOUBLE, INT64
from .lanes import Kernel, Value, lane_numbers, tilted_image, transformed_triple, transpose
from .printer import Body


class _Eight(NamedTuple):
    """The offsets of the sites' rows, and of each of their parents'. Lanes past the last site repeat it."""

    given: list[list[Value]]  # in the System's order
    sorted: list[list[Value]]
    weights: list[Value]
    present: Value


@contextmanager
def _each_eight(kernel: Kernel, weights: int) -> Iterator[_Eight]:
    atoms, values, rank, count = (
        *map(kernel.array, ("site_atoms", "site_weights", "rank")),
        kernel.number("n_sites"),
    )
    stride = (count + (LANES - 1)) & -LANES
    with kernel.loop(count, LANES) as row:
        members = [[(atoms + (stride * k + row))[lane].to(INT64) for lane in range(LANES)] for k in range(4)]
        yield _Eight(
            [[atom * ROW for atom in column] for column in members],
            [[rank[atom].to(INT64) * ROW for atom in column] for column in members],
            [values.load(stride * k + row) for k in range(weights)],
            lane_numbers(kernel.builder) < count - row,
        )


def _arms(kernel: Kernel, parents: Sequence[Sequence[Value]], cell: str) -> dict[str, Value]:
    first, *others = parents
    arms = (tilted_image([each[k] - first[k] for k in range(3)], kernel.array(cell)) for each in others)
    return dict(zip(ARMS, (part.to(kernel.real) for arm in arms for part in arm), strict=True))


def place_loop(routine: Routine, weights: int, precision: str) -> str:
    """It sets the sites' `moved`, from their parents' unwrapped positions in double precision."""
    kernel = Kernel(precision)
    body, (anchor, moved, stretch) = Body(kernel, routine), map(kernel.array, ("anchor", "moved", "stretch"))
    with _each_eight(kernel, weights) as eight:
        own, *anchors = (
            transformed_triple(transpose(anchor.gather_rows(x))[:3], stretch) for x in eight.given
        )
        steps = (transpose(moved.gather_rows(offsets)) for offsets in eight.sorted[1:])
        parents = [
            [x[k] + step[k].to(DOUBLE) for k in range(3)] for x, step in zip(anchors, steps, strict=True)
        ]
        offset = body.outputs(_arms(kernel, parents, "variables"), parameter=eight.weights.__getitem__)
        step = [(parents[0][k] - own[k] + offset[axis]).to(kernel.real) for k, axis in enumerate("xyz")]
        for k, two in enumerate(transpose([*step, kernel.literal(0)])):
            for place, row in zip(eight.sorted[0][k::4], two.halves(), strict=True):
                moved.store(place, row)
    return kernel.finish()


def spread_loop(routine: Routine, weights: int, precision: str) -> str:
    """A site's own row of `force` stays."""
    kernel = Kernel(precision)
    body, (position, force, sums) = Body(kernel, routine), map(kernel.array, ("position", "force", "sums"))
    with _each_eight(kernel, weights) as eight:
        parents = [transpose(position.gather_rows(offsets)) for offsets in eight.sorted[1:]]
        own = [part.where(eight.present, 0) for part in transpose(force.gather_rows(eight.sorted[0]))[:3]]
        inputs = _arms(kernel, parents, "real_cell") | dict(zip(FORCE, own, strict=True))
        results = list(body.outputs(inputs, parameter=eight.weights.__getitem__).values())
        first = [own[k] - results[k] - results[3 + k] for k in range(3)]
        for offsets, share in zip(eight.sorted[1:], (first, results[:3], results[3:6]), strict=True):
            force.scatter_rows(offsets, transpose([*share, kernel.literal(0)]), "fadd")
        with kernel.builder.if_then((kernel.number("with_virial") > 0).raw):
            for k, entry in enumerate(results[6:]):
                sums.add(k * LANES, entry)
    return kernel.finish()
