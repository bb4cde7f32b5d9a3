"""Which backend runs, and why."""

from __future__ import annotations

import functools
import platform
from typing import NamedTuple

from ..base.checks import one_of
from ..compiler.cache import cache_directory
from .engine import Engine
from .gpu import installed
from .gpu.probe import probe

_PACKAGES = {
    "cuda": ("numba-cuda", "cupy-cuda12x", "cupy-cuda13x"),
    "hip": ("numba-hip", "cupy-rocm-7-0", "rocm-bindings-compiler"),
}


class Choice(NamedTuple):
    name: str
    reason: str
    wasted_gpu: bool = False  # one is present, but unusable


@functools.cache
def _automatic() -> Choice:
    gpu = probe()
    if gpu.usable:
        return Choice(gpu.backend, f"Running on {gpu.summary}.")
    return Choice("cpu", f"Running on the CPU: {gpu.summary}.", gpu.present)


def choose(backend: str) -> Choice:
    one_of("backend", backend, ("auto", "cuda", "gpu", "hip", "cpu"))
    if backend == "cpu":
        return Choice("cpu", "Running on the CPU, as asked.")
    choice = _automatic()
    if backend != "auto" and choice.name == "cpu":
        raise RuntimeError(
            f"backend={backend!r} cannot run: {probe().summary}. For the CPU, pass backend='cpu'."
        )
    if backend == "hip" and choice.name != "hip":
        raise RuntimeError(
            f"backend='hip' needs an AMD GPU, and this is {probe().summary}: pass backend='gpu'."
        )
    if choice.name != "cpu" and installed.is_portable():
        return choice._replace(reason=f"{choice.reason.removesuffix('.')}, with the portable plan.")
    return choice


def engine_class(name: str) -> type[Engine]:
    if name == "cpu":
        from .cpu.engine import CpuEngine

        return CpuEngine
    from .gpu.engine import GpuEngine

    return GpuEngine


def report() -> str:
    """What `mdwidget doctor` prints."""
    choice, versions, mixture = choose("auto"), installed.versions(), installed.mixture()
    cuda, rocm = installed.gpu_packages()
    expected = _PACKAGES["hip" if installed.compiles_for_amd() else probe().backend]
    names = dict.fromkeys(["mdwidget", "numpy", "numba", *expected, *cuda, *rocm])
    return "\n".join(
        [
            f"backend: {choice.name}",
            choice.reason,
            *([f"Warning: {mixture}."] if mixture and mixture not in choice.reason else []),
            "",
            f"Python {platform.python_version()} on {platform.system()} {platform.machine()}",
            *(f"{name} {versions.get(name, 'is not installed')}" for name in names),
            f"kernel cache: {cache_directory()}",
        ]
    )
