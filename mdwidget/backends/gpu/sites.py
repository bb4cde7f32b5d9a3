"""A system's virtual sites on the device, and their launches."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from ...compiler.sites import site_program
from ...model.sites import LINEAR, Sites
from . import toolchain
from .kernels import sites as kernels
from .machine_code import entry_of
from .records import Lists, SiteArrays
from .state import DeviceState

if TYPE_CHECKING:
    from .device import Kernel, Launch


class DeviceSites:
    def __init__(self, state: DeviceState, sites: Sites) -> None:
        self._state, self._source, device = state, site_program(sites.kind).source, state.device
        parents, counts = np.unique(sites.atoms[:, 1:], return_counts=True)
        entries, starts = (
            np.argsort(sites.atoms[:, 1:], axis=None, kind="stable"),
            np.append(0, counts.cumsum()),
        )
        indices = (device.upload(each, np.int32) for each in (sites.atoms, parents, starts, entries))
        weights = device.upload(sites.weights, device.real)
        self._arrays = SiteArrays(len(sites.atoms), len(parents), sites.kind, weights, *indices)

    def _kernel(self, function: toolchain.Function, tilted: bool) -> Kernel:
        device = self._state.device
        link = functools.partial(
            toolchain.link_generated, function, self._source, device.precision, device.portable
        )
        return device.kernel((entry_of(function), self._source), link, tilted)

    def compile(self, tilted: bool) -> None:
        for function in (kernels.place, kernels.spread):
            self._kernel(function, tilted)

    def _launch(self, function: toolchain.Function, threads: int, *arguments: Any) -> Launch:
        state = self._state
        kernel = self._kernel(function, state.cell.tilted)
        return state.device.launcher(kernel, threads, state.atoms, state.box, *arguments)

    def placing(self, lists: Lists, control: Any, parity: int) -> Launch:
        return self._launch(kernels.place, self._arrays.n, lists, self._arrays, control, parity)

    def spreading(self, stresses: Any, with_virial: bool, control: Any, parity: int) -> Launch:
        own, adds = self._arrays, int(with_virial and self._arrays.width != LINEAR)
        return self._launch(kernels.spread, own.n_parents, own, stresses, adds, control, parity)
