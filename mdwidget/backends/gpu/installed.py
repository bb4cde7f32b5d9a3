"""Which vendor's packages this Python has, found without importing any, and so which plans it runs."""

from __future__ import annotations

import functools
import os
import re
from importlib import metadata

_CUDA = re.compile(r"numba-cuda|cuda-bindings|cupy-cuda\w+")
_CUPY = re.compile(r"cupy(-cuda\w+|-rocm[\w-]+)?")
_ROCM = re.compile(r"numba-hip|hip-python-interop|cupy-rocm[\w-]+")


def versions() -> dict[str, str]:
    """The version of every distribution. Of one that is on the path twice, the first is imported."""
    found = [*metadata.distributions()][::-1]
    return {re.sub(r"[_.]", "-", (each.name or "").lower()): each.version for each in found}


def gpu_packages() -> tuple[list[str], list[str]]:
    """The installed packages for NVIDIA, and those for AMD."""
    names = sorted(versions())
    return [*filter(_CUDA.fullmatch, names)], [*filter(_ROCM.fullmatch, names)]


@functools.cache
def compiles_for_amd() -> bool:
    has = {name: any(metadata.distributions(name=name)) for name in ("numba-hip", "numba-cuda")}
    return has["numba-hip"] and not has["numba-cuda"]


def is_portable() -> bool:
    """Whether a simulation that is made now keeps to what both vendors have."""
    asked = os.environ.get("MDWIDGET_GPU_PLAN") or "auto"
    if asked not in ("auto", "portable"):
        raise ValueError(f"MDWIDGET_GPU_PLAN is {asked!r}: set it to portable or auto, or unset it")
    return asked == "portable" or compiles_for_amd()


def cupy_conflict() -> str | None:
    """The remedy, if two builds of CuPy are installed. They share one folder, and pip does not object."""
    builds = sorted(filter(_CUPY.fullmatch, versions()))
    if len(builds) < 2:
        return None
    return (
        f"builds of CuPy are installed over each other ({', '.join(builds)}): run pip uninstall -y "
        f"{' '.join(builds)}, install only the one for your driver, and restart Python. On Colab, choose "
        "Runtime > Disconnect and delete runtime, and install mdwidget without a cuda extra"
    )


def mixture() -> str | None:
    """The trouble with an environment whose GPU packages overwrite each other, and its remedy."""
    cuda, rocm = gpu_packages()
    if not (cuda and rocm):
        return cupy_conflict()
    return (
        f"this environment mixes CUDA packages ({', '.join(cuda)}) with ROCm ones ({', '.join(rocm)}), "
        "which install over each other's files. Uninstalling one side breaks the other, so make a new "
        'environment, with only pip install ".[cuda13]" (or cuda12) for NVIDIA, or ".[rocm]" for AMD'
    )
