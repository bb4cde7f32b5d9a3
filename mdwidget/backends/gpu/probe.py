"""Find out whether there is an NVIDIA GPU, and whether kernels run on it."""

import ctypes
import functools
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

_NVIDIA_VENDOR, _DISPLAY_CLASS = "0x10de", "0x03"


class Gpu(NamedTuple):
    present: bool
    usable: bool
    summary: str  # the device's name, or the trouble and its remedy


def _driver() -> tuple[int, int, int] | None:
    """The driver's status code, its number of devices and its CUDA major version."""
    try:
        library = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    count, version = ctypes.c_int(), ctypes.c_int()
    status = library.cuInit(0) or library.cuDeviceGetCount(ctypes.byref(count))
    library.cuDriverGetVersion(ctypes.byref(version))
    return status, count.value, version.value // 1000


def _card_on_bus() -> bool:
    return any(
        (device / "vendor").read_text().startswith(_NVIDIA_VENDOR)
        and (device / "class").read_text().startswith(_DISPLAY_CLASS)
        for device in Path("/sys/bus/pci/devices").glob("*")
    )


def _trouble(major: int) -> str | None:
    if major < 12:
        return f"its driver supports only CUDA {major}: update the NVIDIA driver"
    install = f'in mdwidget\'s folder, run pip install ".[cuda{min(major, 13)}]" and restart Python'
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") != "0":
        return "NUMBA_ENABLE_CUDASIM is set: unset it and restart Python"
    missing = [name for name in ("numba_cuda", "cupy") if find_spec(name) is None]
    if missing:
        return f"{' and '.join(missing)} cannot be imported: {install}"
    if np.lib.NumpyVersion(np.__version__) >= "2.5.0":
        return f'numba-cuda cannot compile with NumPy {np.__version__}: run pip install "numpy<2.5"'
    try:
        from .device import Device

        Device().self_test()
    except Exception as error:  # whatever three vendor libraries raise, the user needs the same advice
        detail = " ".join(str(error).split())[:300]
        return f"a test kernel failed ({type(error).__name__}: {detail}): {install}"
    return None


@functools.cache
def probe() -> Gpu:
    status, count, major = _driver() or (None, 0, 0)
    if count:
        trouble = _trouble(major)
        if trouble:
            return Gpu(True, False, f"there is an NVIDIA GPU, but {trouble}")
        from .device import Device

        return Gpu(True, True, Device().name)
    if status is not None and os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return Gpu(False, False, "CUDA_VISIBLE_DEVICES hides every GPU")
    if _card_on_bus():
        state = "is not installed" if status is None else f"does not start (CUDA error {status})"
        remedy = "install it and reboot, or start the container with --gpus all"
        return Gpu(True, False, f"there is an NVIDIA GPU, but its driver {state}: {remedy}")
    return Gpu(False, False, "no NVIDIA GPU was found")
