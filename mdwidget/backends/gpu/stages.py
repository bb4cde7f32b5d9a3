"""A tuple's stages on the device: their rows in tiles, and for each atom the rows that it is in."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ...compiler.program import StageArguments
from ...compiler.stages import MOST_SUMS, TIMES, StageProgram
from ...compiler.timetable import MOST_TIMED_STEPS
from ...forces.stages import Domain
from .machine_code import fields
from .records import Doubles, Ints, Reals, Stages

if TYPE_CHECKING:
    from .device import Device


def no_stages(device: Device) -> Stages:
    """Stands in where no kernel reads them."""
    ints, doubles = device.zeros(1, np.int32), device.zeros(1, np.float64)
    of_kind = {int: 0, Ints: ints, Doubles: doubles, Reals: device.zeros(1, device.real)}
    return Stages(*(of_kind[kind] for kind in fields(Stages)))


def _together(device: Device, dtype: DTypeLike, *arrays: ArrayLike) -> tuple[int, list[Any]]:
    """Upload arrays into one, each from a whole row of four. Returns its size, and the arrays."""
    padded = [np.pad(flat, (0, 4 - len(flat) % 4)) for flat in map(np.ravel, arrays)]
    whole, ends = device.upload(np.concatenate(padded), dtype), np.cumsum([0, *map(len, padded)]).tolist()
    return ends[-1], [whole[start:end] for start, end in itertools.pairwise(ends)]


def upload_stages(device: Device, program: StageProgram, arguments: StageArguments, n_atoms: int) -> Stages:
    warp, sums, links, values, entries = device.warp, [], [], [], [np.zeros((0, 5), np.int64)]
    tile = start = 0
    for kind, (routines, stage) in enumerate(zip(program.sums, arguments.sums, strict=True)):
        count, width = len(stage.indices), len(stage.values)
        padding, tiles, rows = ((0, -count % warp), (0, 0)), -(-count // warp), np.arange(count)
        links.append(np.pad(stage.indices, padding, constant_values=-1))
        values.append(np.pad(np.reshape(list(stage.values.values()), (width, count)).T, padding).ravel())
        counted = routines.domain, routines.first, len(routines.terms.outputs), routines.centre
        sums.append((*counted, tile, tile + tiles, start, width))
        for end in range((1 + (routines.domain is Domain.PAIRS)) * bool(routines.gradient)):
            columns = stage.indices[:, end], kind, tile * warp + rows, start + width * rows, 1 - 2 * end
            entries.append(np.column_stack(np.broadcast_arrays(*columns)))
        tile, start = tile + tiles, start + len(values[-1])

    table = np.concatenate(entries)
    table = table[np.argsort(table[:, 0], kind="stable")]
    members, starts = np.unique(table[:, 0], return_index=True)
    tile_starts = np.array([*(each[4] for each in sums), tile])
    kinds = np.searchsorted([each.level for each in program.sums], np.arange(program.levels + 1))
    levels = np.column_stack([tile_starts[kinds[:-1]], tile_starts[kinds[1:]], kinds[:-1], kinds[1:]])

    kinds_of_tiles = np.repeat(np.arange(len(sums)), np.diff(tile_starts))
    rows_of_members = members, np.append(starts, len(table)), table[:, 1:]
    n_ints, ints = _together(
        device, np.int32, levels, sums, kinds_of_tiles, np.concatenate(links), *rows_of_members
    )
    n_doubles, (variables, of_rows) = _together(
        device, np.float64, arguments.variables, np.concatenate(values)
    )
    return Stages(
        program.levels,
        len(members),
        int(any(each.domain is Domain.CHAIN for each in program.sums)),
        n_ints,
        n_doubles,
        **dict(
            zip(
                ("levels", "sums", "kinds", "links", "members", "member_starts", "entries"), ints, strict=True
            )
        ),
        is_member=device.upload(np.bincount(members, minlength=n_atoms), np.int32),
        values=of_rows,
        variables=variables,
        table=device.upload(arguments.table, np.float64),
        times=device.zeros(len(TIMES) * (MOST_TIMED_STEPS + 1), np.float64),
        work=device.zeros(1, np.float64),
        points=device.zeros(4 * warp * tile, np.float64),
        spans=device.zeros(4 * tile, np.float64),
        partial=device.zeros(MOST_SUMS * tile, np.float64),
        forces=device.zeros(4 * n_atoms, device.real),
    )


def updated(device: Device, stages: Stages, arguments: StageArguments) -> Stages:
    """The same record, unless its table has to grow."""
    if len(arguments.table) > stages.table.size:
        stages = stages._replace(table=device.zeros(2 * len(arguments.table), np.float64))
    device.write(stages.table, arguments.table)
    device.write(stages.variables, arguments.variables)
    return stages
