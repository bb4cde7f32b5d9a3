"""Which backend runs, and why."""

from __future__ import annotations

import functools
import platform
from importlib import metadata
from typing import NamedTuple

from ..compiler.cache import cache_directory
from ..physics.checks import one_of
from .engine import Engine
from .gpu.probe import probe

_PACKAGES = ("mdwidget", "numpy", "numba", "numba-cuda", "cupy-cuda12x", "cupy-cuda13x")


class Choice(NamedTuple):
    name: str
    reason: str
    wasted_gpu: bool = False  # one is present, but unusable


@functools.cache
def _automatic() -> Choice:
    gpu = probe()
    if gpu.usable:
        return Choice("cuda", f"Running on {gpu.summary}.")
    return Choice("cpu", f"Running on the CPU: {gpu.summary}.", gpu.present)


def choose(backend: str) -> Choice:
    one_of("backend", backend, ("auto", "cuda", "gpu", "cpu"))
    if backend == "cpu":
        return Choice("cpu", "Running on the CPU, as asked.")
    choice = _automatic()
    if backend != "auto" and choice.name != "cuda":
        raise RuntimeError(
            f"backend={backend!r} cannot run: {probe().summary}. For the CPU, pass backend='cpu'."
        )
    return choice


def engine_class(name: str) -> type[Engine]:
    if name == "cpu":
        from .cpu.engine import CpuEngine

        return CpuEngine
    from .gpu.engine import GpuEngine

    return GpuEngine


def report() -> str:
    """What `mdwidget doctor` prints."""
    choice = choose("auto")
    installed = {package.name.lower(): package.version for package in [*metadata.distributions()][::-1]}
    return "\n".join(
        [
            f"backend: {choice.name}",
            choice.reason,
            "",
            f"Python {platform.python_version()} on {platform.system()} {platform.machine()}",
            *(f"{name} {installed.get(name, 'is not installed')}" for name in _PACKAGES),
            f"kernel cache: {cache_directory()}",
        ]
    )
