"""A tuple's numbers on the device: its constants, table, listed rows, meshes and stages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...base.checks import Floats
from ...compiler.program import Arguments, Program, Rows
from ...compiler.stages import TENSOR_AXES, TIMES
from ...compiler.timetable import MOST_TIMED_STEPS
from ..unchanged import same_array, same_grids, same_layout_of_rows
from . import memory
from .mesh import Mesh, meshes_for
from .records import FIRST_CONSTANTS, HOST_ROW, TENSOR, VIRIAL_ROWS, ForceArrays
from .stages import no_stages, upload_stages
from .state import DeviceState
from .toolchain import energy_count

if TYPE_CHECKING:
    from .device import Device

_WORTH_CHECKING = 2**22  # bytes: asking the driver what is free would slow a small system's toggle


class DeviceField(NamedTuple):
    arguments: Arguments
    arrays: ForceArrays
    meshes: list[Mesh]
    mesh_sums: tuple[Any, int]

    def send_times(self, device: Device, times: Floats, dt: float) -> None:
        """One for each phase of the next run, if anything depends on the time."""
        if self.arguments.timetable:
            of_stages, of_rows = np.hsplit(self.arguments.timetable.rows(times, dt), [len(TIMES)])
            if self.arguments.stages:
                device.write(self.arrays.stages.times, of_stages)
            if self.arrays.timetable.size > 1:
                with np.errstate(over="ignore"):
                    device.write(self.arrays.timetable, of_rows)

    def collect_work(self, device: Device) -> float:
        """What the steps have added up since the last call."""
        total = 0.0
        for array in (self.arrays.work, self.arrays.stages.work) if self.arguments.timetable else ():
            total += float(device.read(array).sum())
            device.write(array, np.zeros(array.size))
        return total

    def send_host_forces(self, state: DeviceState, front: int, with_virial: bool) -> None:
        positions, device = state.positions(front), state.device
        results = [host.evaluate(positions, state.cell, with_virial) for host in self.arguments.hosts]
        with np.errstate(over="ignore"):
            device.write(self.arrays.host_forces, np.pad(sum(r.forces for r in results), ((0, 0), (0, 1))))
        virial = np.sum([result.virial for result in results], axis=0)
        device.write(self.arrays.virials[TENSOR * HOST_ROW :], np.array([virial[at] for at in TENSOR_AXES]))


def upload_field(
    state: DeviceState, program: Program, new: Arguments, earlier: DeviceField | None
) -> DeviceField:
    """Sends only what differs from `earlier`. That stays usable, should the device have no room."""
    device = state.device

    def reals(values: Floats) -> Any:
        with np.errstate(over="ignore"):
            return device.upload(values, device.real)

    same_rows = earlier and same_layout_of_rows(earlier.arguments.rows, new.rows)
    same_meshes = earlier and same_grids(earlier.arguments.meshes, new.meshes)
    rows = [
        (*each.indices.shape, each.values.shape[1])
        for each in (*(() if same_rows else new.rows), *new.compounds)
    ]
    if (more := memory.term_bytes(rows, () if same_meshes else new.meshes, device)) > _WORTH_CHECKING:
        memory.check(device, state.count, 0, 0, for_terms=more)
    same_table = earlier and same_array(earlier.arguments.table, new.table)
    table = earlier.arrays.table if earlier and same_table else reals(new.table)
    if earlier and same_rows:
        starts, entries = earlier.arrays.row_starts, earlier.arrays.rows
        values = _changed_values(state, new.rows, earlier)
    else:
        starts, entries = (device.upload(each, np.int32) for each in _entries(new.rows, state.count))
        values = reals(np.concatenate([np.zeros(0), *(rows.values.ravel() for rows in new.rows)]))
    if earlier and same_meshes:
        forces, sums = earlier.arrays.mesh_forces, earlier.mesh_sums
        meshes = [mesh.with_alpha(part.alpha) for mesh, part in zip(earlier.meshes, new.meshes, strict=True)]
    else:
        forces = device.zeros(4 * state.count * bool(new.meshes), device.real)
        meshes, sums = meshes_for(state, new.meshes, forces)
    with np.errstate(over="ignore"):
        first = np.append(new.constants, np.zeros(FIRST_CONSTANTS))[:FIRST_CONSTANTS].astype(device.real)
    if program.stages and new.stages:
        stages = upload_stages(device, program.stages, new.stages, state.count)
    else:
        stages = earlier.arrays.stages if earlier and not earlier.arguments.stages else no_stages(device)
    driven, with_arms = program.rows_are_driven, state.count * bool(program.triplets)
    arrays = ForceArrays(
        *(reals(new.constants), table, starts, entries, values, forces, tuple(first.tolist()), stages),
        host_forces=device.zeros(4 * state.count * bool(new.hosts), device.real),
        virials=device.zeros(TENSOR * VIRIAL_ROWS * bool(new.hosts or new.stages), np.float64),
        timetable=device.zeros((MOST_TIMED_STEPS + 1) * (program.timed_constants or 0) * driven, device.real),
        work=device.zeros(state.count * driven, np.float64),
        arm_units=device.zeros(3 * with_arms, np.int64),
        arm_totals=device.zeros((3 + TENSOR + energy_count(program)) * with_arms, device.real),
        **_compound_arrays(state, program, new, earlier),
    )
    return DeviceField(new, arrays, meshes, sums)


def _compound_arrays(
    state: DeviceState, program: Program, new: Arguments, earlier: DeviceField | None
) -> dict[str, Any]:
    """An atom has one entry for a row, however many of its vectors it is an end of."""
    names, device = ("compound_starts", "compounds", "compound_ends", "compound_values"), state.device
    if earlier and not (earlier.arguments.compounds or new.compounds):
        return {name: getattr(earlier.arrays, name) for name in names}
    entries, ends, values = [np.zeros((0, 5), int)], [np.zeros(0, int)], [np.zeros(0)]
    for kind, (routine, rows) in enumerate(zip(program.compounds, new.compounds, strict=True)):
        arms, numbers = routine.geometry.arms, np.arange(len(rows.indices))
        own, first_value, first_end = (
            rows.indices[:, np.ravel(arms)],
            sum(map(len, values)),
            sum(map(len, ends)),
        )
        atom, row = np.divmod(np.unique(own.astype(np.int64) * len(own) + numbers[:, None]), len(own))
        places = first_value + row * rows.values.shape[1], first_end + row * own.shape[1]
        entries.append(np.column_stack(np.broadcast_arrays(atom, kind, *places, len(arms))))
        ends.append(own.ravel())
        values.append(rows.values.ravel())
    table = np.concatenate(entries)
    table = table[np.argsort(table[:, 0], kind="stable")]
    starts = np.searchsorted(table[:, 0], np.arange(state.count * bool(new.compounds) + 1))
    indices = (device.upload(each, np.int32) for each in (starts, table[:, 1:], np.concatenate(ends)))
    return dict(zip(names, (*indices, device.upload(np.concatenate(values), device.real)), strict=True))


def _changed_values(state: DeviceState, kinds: Sequence[Rows], earlier: DeviceField) -> Any:
    """The earlier values or, if any differ, a copy made on the device with those replaced."""
    device, values, start = state.device, earlier.arrays.values, 0
    for rows, old in zip(kinds, earlier.arguments.rows, strict=True):
        if not same_array(rows.values, old.values):
            if values is earlier.arrays.values:
                values = device.zeros(values.size, device.real)
                device.copy(values, earlier.arrays.values)
            with np.errstate(over="ignore"):
                device.write(values[start:], rows.values)
        start += rows.values.size
    return values


def _entries(kinds: Sequence[Rows], n_atoms: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each atom's entries start; and the entries, which are the listed rows that it is in."""
    entries, offset = [np.zeros((0, 8), np.int64)], 0
    for kind, rows in enumerate(kinds):
        count, size = rows.indices.shape
        for place in range(size):
            block = np.zeros((count, 8), np.int64)
            block[:, 1], block[:, :size] = rows.is_stress, rows.indices
            block[:, 4:] = kind, place, offset, size
            block[:, 6] += np.arange(count) * rows.values.shape[1]
            entries.append(block)
        offset += rows.values.size
    table = np.concatenate(entries)
    owners = table[np.arange(len(table)), table[:, 5]]
    starts = np.append(0, np.cumsum(np.bincount(owners, minlength=n_atoms)))
    return starts, table[np.argsort(owners, kind="stable")]
