"""One Ewald mesh on the device, and the launches that turn positions into its forces."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ...forces.parts import MeshPart
from ...forces.pme import ORDER, SPLINE, moduli
from .kernels import mesh as kernels
from .records import Lists, MeshArrays, Stepping
from .state import DeviceState, static_kernel

if TYPE_CHECKING:
    from .device import Device, Kernel, Launch


def mesh_kernels(device: Device, tilted: bool) -> list[Kernel]:
    stages = kernels.spread, kernels.unpack, kernels.convolve, kernels.gather, kernels.finish
    return [static_kernel(device, stage, tilted) for stage in stages]


class Mesh:
    """The first mesh of a tuple sets `forces`; any other is `adding` to them."""

    def __init__(self, state: DeviceState, part: MeshPart, forces: Any, adding: bool) -> None:
        device = state.device
        self._state, self._forces, self._adding = state, forces, int(adding)
        self._points = math.prod(part.shape)
        self._waves = math.prod(part.shape[:2]) * (part.shape[2] // 2 + 1)
        self._arrays = arrays = MeshArrays(
            shape=part.shape,
            alpha=part.alpha,
            charges=device.upload(part.charges, device.real),
            spline=device.upload(SPLINE, device.real),
            moduli=device.upload(np.concatenate([moduli(points) for points in part.shape]), device.real),
            # As fine as can be without overflow, even if all the charge sat on one point.
            units_per_charge=2.0 ** (61 - math.ceil(math.log2(np.abs(part.charges).sum() + 1e-9))),
            units=device.zeros(self._points, np.int64),
            values=device.zeros(self._points, device.real),
            spectrum=device.zeros(2 * self._waves, device.real),
        )
        self._sums = device.zeros(2 * math.ceil(self._waves / device.warp), np.float64)
        self._forward, self._backward = device.transforms(arrays.values, arrays.spectrum, part.shape)
        self._kernels = functools.cache(functools.partial(mesh_kernels, device))
        self._measuring: tuple[Any, Launch] | None = None  # the space that it is for, and its graph

    def launches(self, control: Any, parity: int, *, measuring: bool = False) -> list[Launch]:
        state, (spread, unpack, convolve, gather, _) = self._state, self._kernels(self._state.cell.tilted)
        launcher, where = state.device.launcher, (state.atoms, state.space, self._arrays, control, parity)
        return [
            launcher(spread, state.count * ORDER, *where),
            launcher(unpack, self._points, self._arrays),
            self._forward,
            launcher(convolve, self._waves, state.space, self._arrays, int(measuring), self._sums),
            self._backward,
            launcher(gather, state.count * kernels.LANES, *where, self._forces, self._adding),
        ]

    def measure(self, control: Any) -> None:
        """Compute forces and sums, as one graph: an interrupt halfway would leave charge on the mesh."""
        state = self._state
        if self._measuring is None or self._measuring[0] != state.space:
            self._measuring = state.space, state.device.capture(self.launches(control, 0, measuring=True))
        self._measuring[1]()

    def energy_and_virial(self) -> tuple[float, float]:
        """As of the last `measure`."""
        energy, virial = self._state.device.read(self._sums).reshape(-1, 2).sum(axis=0)
        return float(energy), float(virial)


def with_meshes(
    step: Launch, meshes: list[Mesh], lists: Lists, how: Stepping, control: Any, parity: int, moving: bool
) -> list[Launch]:
    """Run the meshes' kernels beside `step`. Then add both forces and, if `moving`, move the atoms."""
    if not meshes:
        return [step]
    state, forces = meshes[0]._state, meshes[0]._forces
    launches = [launch for mesh in meshes for launch in mesh.launches(control, parity)]
    finish = meshes[0]._kernels(state.cell.tilted)[-1]
    args = state.atoms, state.space, lists, how, control, parity, forces, int(moving)
    return [*state.device.beside(launches, step), state.device.launcher(finish, state.count, *args)]
