"""One Ewald mesh on the device, and the launches that turn positions into its forces."""

from __future__ import annotations

import copy
import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.checks import Floats
from ...compiler.step import Moves
from ...forces.parts import MeshPart
from ...forces.pme import moduli
from ..engine import tensor_of
from .kernels import mesh as kernels
from .kernels import spreading
from .records import MESH_SUMS, Lists, MeshArrays, Stepping
from .state import DeviceState, moving_kernel, static_kernel

if TYPE_CHECKING:
    from .device import Device, Kernel, Launch


_HEAVIEST_POINT = 0.22  # of an atom's charge
_MOST_UNEVEN = (
    8  # the largest charge over the root mean square, up to which a patch rounds no worse than the FFT
)


def mesh_kernels(device: Device, tilted: bool) -> list[Kernel]:
    stages = spreading.spread, kernels.unpack, kernels.convolve, kernels.gather
    return [static_kernel(device, stage, tilted) for stage in stages]


def finish_kernel(device: Device, moves: Moves, tilted: bool) -> Kernel:
    return moving_kernel(device, kernels.finish, moves, tilted)


def _units(charges: Floats, device: Device) -> tuple[float, float, int]:
    """As in `MeshArrays`: as fine as can be without overflow, even if all the charge sat on one point."""
    sizes = np.abs(charges) + 1e-12
    bits = 61 - math.ceil(math.log2(sizes.sum()))
    patch_bits = 30 - math.ceil(math.log2(spreading.ATOMS_PER_BLOCK * _HEAVIEST_POINT * sizes.max()))
    suffices = device.real is np.float32 and sizes.max() < _MOST_UNEVEN * math.sqrt(np.mean(sizes**2))
    return 2.0**bits, 2.0**patch_bits, (bits - patch_bits) * bool(suffices)


def _waves(part: MeshPart) -> int:
    return (part.shape[0] // 2 + 1) * math.prod(part.shape[1:])


def _sums_size(part: MeshPart, device: Device) -> int:
    return MESH_SUMS * math.ceil(_waves(part) / device.warp)


def meshes_for(
    state: DeviceState, parts: tuple[MeshPart, ...], forces: Any
) -> tuple[list[Mesh], tuple[Any, int]]:
    """The meshes, and the one array that holds the sums of all of them, with its size."""
    ends = np.cumsum([0, *(_sums_size(part, state.device) for part in parts)]).tolist()
    sums = state.device.zeros(ends[-1], np.float64)
    meshes = [Mesh(state, part, forces, k > 0, sums[ends[k] : ends[k + 1]]) for k, part in enumerate(parts)]
    return meshes, (sums, ends[-1])


class Mesh:
    """The first mesh of a tuple sets `forces`; any other is `adding` to them."""

    def __init__(self, state: DeviceState, part: MeshPart, forces: Any, adding: bool, sums: Any) -> None:
        device = state.device
        self._state, self._forces, self._adding = state, forces, int(adding)
        self._points = math.prod(part.shape)
        self._waves = _waves(part)
        per_charge, patch_per_charge, patch_shift = _units(part.charges, device)
        self._arrays = arrays = MeshArrays(
            shape=part.shape,
            alpha=part.alpha,
            charges=device.upload(part.charges, device.real),
            moduli=device.upload(np.concatenate([moduli(points) for points in part.shape]), device.real),
            units_per_charge=per_charge,
            patch_units_per_charge=patch_per_charge,
            patch_shift=patch_shift,
            units=device.zeros(self._points, np.int64),
            values=device.zeros(self._points, device.real),
            spectrum=device.zeros(2 * self._waves, device.real),
        )
        self._sums = sums
        self._forward, self._backward = device.transforms(arrays.values, arrays.spectrum, part.shape[::-1])
        self._kernels = functools.cache(functools.partial(mesh_kernels, device))
        self._measuring: tuple[bool, Any, Launch] | None = None  # a graph, after what it was captured for

    def with_alpha(self, alpha: float) -> Mesh:
        """The mesh for another splitting parameter, which shares this one's arrays and FFT plans."""
        if alpha == self._arrays.alpha:
            return self
        other = copy.copy(self)
        other._arrays, other._measuring = self._arrays._replace(alpha=alpha), None
        return other

    def launches(self, control: Any, parity: int, *, measuring: bool = False) -> list[Launch]:
        state, (spread, unpack, convolve, gather) = self._state, self._kernels(self._state.cell.tilted)
        launcher, where = state.device.launcher, (state.atoms, state.box, self._arrays, control, parity)
        blocks = math.ceil(state.count / spreading.ATOMS_PER_BLOCK)
        return [
            launcher(spread, blocks * spreading.BLOCK, *where, block=spreading.BLOCK),
            launcher(unpack, self._points, self._arrays),
            self._forward,
            launcher(convolve, self._waves, state.box, self._arrays, int(measuring), self._sums),
            self._backward,
            launcher(gather, state.count * kernels.LANES, *where, self._forces, self._adding),
        ]

    def measure(self, control: Any) -> None:
        """Compute forces and sums, as one graph: an interrupt halfway would leave charge on the mesh."""
        tilted, last = self._state.cell.tilted, self._measuring
        if last is None or last[0] != tilted or last[1] is not control:  # a mesh outlives a plan
            graph = self._state.device.capture(self.launches(control, 0, measuring=True))
            last = self._measuring = tilted, control, graph
        last[2]()

    def energy_and_virial(self) -> tuple[float, Floats]:
        """As of the last `measure`."""
        sums = self._state.device.read(self._sums).reshape(-1, MESH_SUMS).sum(axis=0)
        return float(sums[-1]), tensor_of(sums)

    def finishing(
        self, moves: Moves, lists: Lists, how: Stepping, control: Any, parity: int, moving: bool
    ) -> Launch:
        """Add the meshes' forces to the others and, if `moving`, move the atoms."""
        state = self._state
        args = state.atoms, state.box, lists, how, control, parity, self._forces, int(moving)
        return state.device.launcher(
            finish_kernel(state.device, moves, state.cell.tilted), state.count, *args
        )
