"""A system's constraints on the device, and the launches that move its atoms under them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.checks import Floats, Indices
from ...compiler.step import Moves
from ...model.constraints import Clusters, clusters_of
from ...model.system import System
from .kernels import rattle
from .kernels.rattle_small import LANES
from .records import LargeClusters, Lists, SmallClusters, Stepping
from .state import DeviceState, moving_kernel

if TYPE_CHECKING:
    from .device import Device, Kernel, Launch

_TOLERANCES = {4: 1e-6, 8: 1e-13}  # relative, by the bytes in a real
_WIDEST_BLOCK = 512


def rattle_for(state: DeviceState, system: System, inverse_mass: Floats) -> Rattle | None:
    """None if the step's own kernel can move the atoms: no constraint holds one, and none is a site."""
    movable = inverse_mass[system.constrained_pairs].any(axis=1)
    if not (movable.any() or len(system.sites)):
        return None
    return Rattle(state, clusters_of(system.constraints[movable], state.count), inverse_mass)


def unconstrained(state: DeviceState, system: System) -> Rattle:
    """For a plan whose kernels move all atoms as clusters."""
    return Rattle(state, clusters_of(np.zeros((0, 3)), state.count), system.inverse_mass)


class Rattle:
    def __init__(self, state: DeviceState, clusters: Clusters, inverse_mass: Floats) -> None:
        self._state, device = state, state.device
        self._n_large = int(np.count_nonzero(np.diff(clusters.pair_starts) >= LANES))  # these come first
        self.has_large_clusters = self._n_large > 0
        tolerance = _TOLERANCES[np.dtype(device.real).itemsize]
        self.small = small = _small_clusters(device, clusters, self._n_large, inverse_mass, tolerance)
        self.small_threads = math.ceil(LANES * small.n / device.warp) * device.warp + small.free_count
        self._large, widest = _large_clusters(device, clusters, self._n_large, tolerance)
        self._width = min(math.ceil(widest / device.warp) * device.warp, _WIDEST_BLOCK)

    def kernels(self, moves: Moves, tilted: bool) -> tuple[Kernel | None, Kernel | None]:
        device = self._state.device
        return (
            moving_kernel(device, rattle.move_small, moves, tilted) if self.small_threads else None,
            moving_kernel(device, rattle.move_large, moves, tilted) if self._n_large else None,
        )

    def launches(self, moves: Moves, lists: Lists, how: Stepping, control: Any, parity: int) -> list[Launch]:
        state, device, launches = self._state, self._state.device, []
        small, large = self.kernels(moves, state.cell.tilted)
        where, when = (state.atoms, state.box, lists), (how, control, parity)
        if small:
            launches.append(device.launcher(small, self.small_threads, *where, self.small, *when))
        if large:
            block = min(self._width, large.most_threads)
            launches.append(
                device.launcher(large, self._n_large * block, *where, self._large, *when, block=block)
            )
        return launches


def _padded(values: Any, starts: Indices, width: int, padding: float) -> Any:
    """A row of this width for each range of `values` between two `starts`."""
    at = starts[:-1, None] + np.arange(width)
    return np.where(at < starts[1:, None], values[np.minimum(at, len(values) - 1)], padding)


def _small_clusters(
    device: Device, clusters: Clusters, first: int, inverse_mass: Floats, tolerance: float
) -> SmallClusters:
    links = clusters.pair_starts[first : clusters.n_rigid + 1]
    members = _padded(clusters.atoms, clusters.atom_starts[first : clusters.n_rigid + 1], LANES, -1)
    # Padding joins a member to itself, so that its signs and its separation are zero.
    ends = np.stack([_padded(atoms, links, LANES, -1) for atoms in clusters.pairs.T], axis=1)
    ends = np.where(ends < 0, members[:, :1, None], ends)
    signs = (members[:, :, None] == ends[:, None, 0]) * 1.0 - (members[:, :, None] == ends[:, None, 1])
    couplings = np.einsum("cia,ci,cib->cab", signs[:, :, :3], inverse_mass[members], signs)
    couplings[:, :, 3] = _padded(clusters.lengths, links, 3, 0)
    free = clusters.atoms[clusters.atom_starts[clusters.n_rigid] :]
    return SmallClusters(
        len(members),
        device.upload(members, np.int32),
        device.upload(signs, device.real),
        device.upload(ends, np.int32),
        device.upload(couplings, device.real),
        len(free),
        device.upload(free, np.int32),
        tolerance,
    )


def _colours(pairs: Indices, n_atoms: int) -> Indices:
    """Greedy edge colouring: for each pair, the lowest number that no earlier pair of its atoms has."""
    taken, colours = [0] * n_atoms, []
    for first, second in pairs.tolist():
        either = taken[first] | taken[second]
        bit = ~either & (either + 1)
        taken[first] |= bit
        taken[second] |= bit
        colours.append(bit.bit_length() - 1)
    return np.array(colours, np.int32)


def _large_clusters(
    device: Device, clusters: Clusters, count: int, tolerance: float
) -> tuple[LargeClusters, int]:
    """The arrays of the first `count` clusters, and the size of their largest batch."""
    members = clusters.atoms[: clusters.atom_starts[count]]
    pairs = clusters.pairs[: clusters.pair_starts[count]]
    places = np.argsort(clusters.atoms).astype(np.int32)[pairs]
    owners = np.repeat(np.arange(count), np.diff(clusters.pair_starts[: count + 1]))
    keys = owners * len(pairs) + _colours(places, len(members))
    order, (batches, sizes) = np.argsort(keys, kind="stable"), np.unique(keys, return_counts=True)
    arrays = LargeClusters(
        device.upload(clusters.atom_starts[: count + 1], np.int32),
        device.upload(members, np.int32),
        device.upload(np.searchsorted(batches, np.arange(count + 1) * len(pairs)), np.int32),
        device.upload(np.append(0, np.cumsum(sizes)), np.int32),
        device.upload(np.column_stack([places, pairs])[order], np.int32),
        device.upload(clusters.lengths[order], device.real),
        device.zeros(4 * len(pairs), device.real),
        device.zeros(4 * len(members), device.real),
        tolerance,
    )
    return arrays, int(sizes.max(initial=0))
