"""A tuple's numbers where the CPU's kernels read them: its constants, rows, columns, meshes and stages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...compiler.bind import skipped_pairs
from ...compiler.program import Arguments, Program, StageArguments
from ...compiler.stages import SHARED_SIZE, TIMES, TIMES_AT
from ...compiler.timetable import Timetable
from ...compiler.triplets import ArmRoutines
from ...forces.parts import HostPart
from ...model.system import System
from ..unchanged import same_array, same_grids
from .code import Code
from .mesh import Mesh
from .packed_rows import PackedRows, by_lanes, pack, tiles_of_shares
from .simd.triplets import scratch_numbers
from .state import FIELD_ROWS, FIRST_ENERGY, INTERNAL_ROWS, LANES, ROW, STRESS_ROWS
from .threads.slices import Slice, round_up

MOST_ARMS = 4096  # an atom with more neighbours within a triplet's cutoff and the skin has exploded
_CANDIDATES_PER_ATOM = 48  # that are kept from one sort to the next


class CpuField:
    """It fills the leader's state, and keeps whatever a new tuple leaves unchanged."""

    def __init__(self, leader: Slice, members: Sequence[Slice], system: System) -> None:
        self._leader, self._members, self._system = leader, members, system
        self._kept: object = None  # the code that `listed` and `passes` have the addresses of
        self.packed: list[PackedRows] = []  # and the rows
        self._keepable: Arguments | None = None  # that the meshes and columns were made from
        self.meshes: list[tuple[int, Mesh]] = []  # each with its slot
        self._column_places: list[int] = []
        self.hosts: list[tuple[int, HostPart]] = []
        self.timetable: Timetable | None = None
        self._stage_rows: list[tuple[NDArray[Any], ...]] = []  # that `stage_rows` has the addresses of
        for member, work in zip(members, leader.allocate("work", 1 + len(members), LANES)[1:], strict=True):
            member.state.work = work.ctypes.data
        if sites := system.placed_sites:
            leader.fill("site_atoms", by_lanes(sites.atoms, np.int32))
            leader.fill("site_weights", by_lanes(sites.weights, leader.real))
            leader.state.n_sites = len(sites.atoms)

    def install(self, program: Program, code: Code, arguments: Arguments, keep: bool) -> None:
        leader, s = self._leader, self._leader.state
        # An installation that fails halfway leaves nothing to keep.
        old, self._keepable = self._keepable if keep else None, None
        leader.fill("constants", arguments.constants)
        addresses = leader.allocate("constant_places", max(code.constant_places, default=0) + 1)
        addresses[list(code.constant_places)] = [each.ctypes.data for each in code.constant_places.values()]
        leader.fill("table", arguments.table if arguments.table.size else np.zeros(1))
        s.table_last = leader.arrays["table"].size - 1
        sums = leader.allocate("sums", 1 + len(self._members), FIRST_ENERGY + len(program.names), LANES)
        s.n_sums, s.sums_size = len(sums), sums[0].size
        for member, own in zip(self._members, sums[1:], strict=True):
            member.state.sums, member.arrays["sums"] = own.ctypes.data, own
        self._install_rows(program, code, arguments)
        if program.triplets:
            self._install_arms(program.triplets)
        self._install_meshes(program, code, arguments, old)
        places = [code.columns.index(name) for name in program.columns]
        if not (old and places == self._column_places and same_array(old.columns, arguments.columns)):
            self._column_places = places
            self._install_columns(arguments)
        self._install_stages(arguments.stages)
        leader.fill("passes", np.array([each.address if each else 0 for each in code.passes], np.int64))
        s.n_passes = len(program.passes)
        if not s.n_skipped_pairs and any(each.skipped for each in program.passes):
            leader.fill("skipped_pairs", by_lanes(pairs := skipped_pairs(self._system), np.int32))
            s.n_skipped_pairs = len(pairs)
        self.hosts = list(zip(program.host_slots, arguments.hosts, strict=True))
        self._keepable, self.timetable = arguments, arguments.timetable

    def _install_stages(self, arguments: StageArguments | None) -> None:
        self.update_stages(arguments or StageArguments((), np.zeros(SHARED_SIZE), np.zeros(0)))
        self._stage_rows, entries = [], []
        for stage in arguments.sums if arguments else ():
            count = len(stage.indices)
            values = by_lanes(np.reshape(list(stage.values.values()), (-1, count)).T, np.float64)
            indices = np.where(stage.indices < 0, stage.indices[:, :1], stage.indices)
            arrays = np.ascontiguousarray(indices, np.int32), values, np.zeros((round_up(count), ROW))
            self._stage_rows.append(arrays)
            entries.append([*(array.ctypes.data for array in arrays), count])
        self._leader.fill("stage_rows", np.array(entries, np.int64))

    def update_stages(self, arguments: StageArguments) -> None:
        self._leader.fill("stage_variables", arguments.variables)
        self._leader.fill("stage_table", arguments.table)

    def set_time(self, time: float, dt: float) -> None:
        if self.timetable:
            times, constants = np.split(self.timetable.rows(np.array([time]), dt)[0], [len(TIMES)])
            self._leader.arrays["stage_variables"][TIMES_AT : TIMES_AT + len(TIMES)] = times
            with np.errstate(over="ignore"):
                self._leader.arrays["constants"][: len(constants)] = constants

    def _install_columns(self, arguments: Arguments) -> None:
        leader, s, n = self._leader, self._leader.state, len(arguments.columns)
        s.column_sets = max(self._column_places, default=-1) // ROW + 1
        given = leader.allocate("given_columns", s.column_sets, s.padded + LANES, ROW)
        for place, values in zip(self._column_places, arguments.columns.T, strict=True):
            given[place // ROW, :n, place % ROW] = values
        leader.allocate("columns", *given.shape)[:, :n] = given[:, leader.arrays["order"][:n]]

    def column(self, number: int) -> NDArray[Any]:
        """In sorted order."""
        place = self._column_places[number]
        return self._leader.arrays["columns"][place // ROW, : self._system.n_atoms, place % ROW]

    def _install_meshes(
        self, program: Program, code: Code, arguments: Arguments, old: Arguments | None
    ) -> None:
        parts = arguments.meshes
        if (
            old
            and same_grids(old.meshes, parts)
            and [a.alpha for a in old.meshes] == [a.alpha for a in parts]
        ):
            meshes = [mesh for _, mesh in self.meshes]
        else:
            self._leader.state.n_meshes, self.meshes = 0, []  # the old and the new never take memory together
            meshes = [Mesh(part, self._leader.real, max(len(self._members), 1), code) for part in parts]
        self.meshes = list(zip(program.mesh_slots, meshes, strict=True))
        for slot, mesh in self.meshes:
            mesh.state.slot = slot
        self._leader.fill("meshes", np.array([mesh.address for mesh in meshes], np.int64))
        self._leader.state.n_meshes = len(meshes)

    def _install_rows(self, program: Program, code: Code, arguments: Arguments) -> None:
        entries, packed = [], pack(arguments.rows + arguments.compounds, self._leader.real, self.packed)
        for listed, (loop, energy), places, (rows, indices, values) in zip(
            program.listed + program.compounds, code.listed, code.listed_places, packed, strict=True
        ):
            count = len(rows.indices)
            kind = INTERNAL_ROWS if listed.atoms > 1 else STRESS_ROWS if rows.is_stress else FIELD_ROWS
            entries.append(
                (
                    loop.address,
                    indices.ctypes.data,
                    values.ctypes.data,
                    count,
                    listed.slot,
                    kind,
                    places.ctypes.data,
                    energy.address,
                )
            )
        most = max((len(each.geometry.components) for each in program.listed + program.compounds), default=0)
        for part in (self._leader, *self._members):
            part.allocate("row_vectors", 2 * most, LANES)
        self._leader.fill("listed", np.array(entries, np.int64))
        self._kept, self.packed, self._leader.state.n_listed = code, packed, len(packed)
        if self._members:
            touched = tiles_of_shares(packed, len(self._members), self._leader.state.n_tiles)
            self._leader.fill("row_tiles", touched)
            self._leader.fill("source_starts", np.append(0, touched.sum(axis=0).cumsum()))
            self._leader.fill("sources", touched.T.nonzero()[1] * self._leader.arrays["row_forces"][0].size)

    def _install_arms(self, arms: ArmRoutines) -> None:
        s = self._leader.state
        s.arm_reach, s.most_arms = arms.reach, min(s.n_atoms, MOST_ARMS)
        for part in self._members or [self._leader]:
            own = part.state
            if "candidates" not in part.arrays:
                own.candidates_room = _CANDIDATES_PER_ATOM * (own.end_atom - own.first_atom)
                part.allocate("candidate_starts", own.end_atom - own.first_atom + 1)
                part.allocate("near", LANES, s.most_arms + LANES)
                part.allocate("arm_counts", LANES)
                part.allocate("candidates", own.candidates_room + LANES * (s.most_arms + 2 * LANES))
            part.allocate("arm_scratch", s.most_arms, len(scratch_numbers(arms)), LANES)
            own.candidates_sort = -1
