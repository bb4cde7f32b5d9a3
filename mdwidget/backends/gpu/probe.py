"""Find out whether there is a GPU, NVIDIA's or AMD's, and whether kernels run on it."""

import ctypes
import functools
import os
import shutil
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import installed

_NVIDIA_VENDOR, _AMD_VENDOR = "0x10de", "0x1002"
_CARD_CLASSES = "0x03", "0x12"  # display controllers, and processing accelerators such as the MI300
_PCI_DEVICES, _AMD_DRIVER = Path("/sys/bus/pci/devices"), Path("/dev/kfd")
_HIP_MAJOR = 7  # of the runtime that CuPy's wheel is linked to
_INSTALL = 'in mdwidget\'s folder, run pip install ".[{}]" and restart Python'
_VENDORS = {"cuda": "NVIDIA", "hip": "AMD"}
_HIDING = "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"


class Gpu(NamedTuple):
    present: bool
    usable: bool
    summary: str  # the device's name, or the trouble and its remedy
    backend: str = "cuda"


class Untried(NamedTuple):
    """GPUs with nothing known against them, on which no kernel has run yet."""

    backend: str
    devices: int
    remedy: Callable[[], str]  # should one fail


class Driver(NamedTuple):
    status: int
    devices: int
    major: int  # CUDA's or HIP's version


def _cuda_driver() -> Driver | None:
    try:
        library = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    count, version = ctypes.c_int(), ctypes.c_int()
    status = library.cuInit(0) or library.cuDeviceGetCount(ctypes.byref(count))
    library.cuDriverGetVersion(ctypes.byref(version))
    return Driver(status, count.value, version.value // 1000)


def _rocm_home() -> str:
    return os.environ.get("ROCM_PATH") or os.environ.get("ROCM_HOME") or "/opt/rocm"


def _hip_driver() -> Driver | None:
    """Try the dynamic linker's library first, which CuPy gets, and then where numba-hip looks."""
    for name in (f"libamdhip64.so.{_HIP_MAJOR}", f"{_rocm_home()}/lib/libamdhip64.so", "libamdhip64.so"):
        try:
            library = ctypes.CDLL(name)
        except OSError:
            continue
        count, version = ctypes.c_int(), ctypes.c_int()
        status = library.hipGetDeviceCount(ctypes.byref(count))
        library.hipRuntimeGetVersion(ctypes.byref(version))
        return Driver(status, count.value, version.value // 10_000_000)
    return None


def _card_on_bus(vendor: str) -> bool:
    return any(
        (device / "vendor").read_text().startswith(vendor)
        and (device / "class").read_text().startswith(_CARD_CLASSES)
        for device in _PCI_DEVICES.glob("*")
    )


def _cuda_trouble(major: int, install: str) -> str | None:
    if major < 12:
        return f"its driver supports only CUDA {major}: update the NVIDIA driver"
    if os.environ.get("NUMBA_ENABLE_CUDASIM", "0") != "0":
        return "NUMBA_ENABLE_CUDASIM is set: unset it and restart Python"
    if installed.compiles_for_amd():
        return installed.mixture() or f"this environment is for AMD's: make a new one, and {install}"
    missing = [name for name in ("numba_cuda", "cupy") if find_spec(name) is None]
    if missing:
        return f"{' and '.join(missing)} cannot be imported: {install}"
    if np.lib.NumpyVersion(np.__version__) >= "2.5.0":
        return f'numba-cuda cannot compile with NumPy {np.__version__}: run pip install "numpy<2.5"'
    return None


def _hip_trouble(major: int) -> str | None:
    install, (cuda, rocm) = _INSTALL.format("rocm"), installed.gpu_packages()
    if cuda:
        return installed.mixture() or (
            f"this environment has NVIDIA's packages ({', '.join(cuda)}): make a new one, and {install}"
        )
    if major != _HIP_MAJOR:
        return f"its ROCm has HIP {major}, and CuPy needs HIP {_HIP_MAJOR}: install a ROCm that has it"
    has = {"numba-hip": "numba-hip" in rocm, "cupy": find_spec("cupy")}
    missing = [name for name in has if not has[name]]
    if missing:
        return f"{' and '.join(missing)} cannot be imported: {install}"
    if not shutil.which("hipcc"):
        return f"CuPy runs hipcc, which is not on PATH: add {_rocm_home()}/bin to PATH and restart Python"
    return None


def _hip_remedy() -> str:
    """AMD's bindings hold an LLVM that needs the libraries of one release, whose number begins theirs."""
    bindings = installed.versions().get("rocm-bindings-compiler", "")
    release = ".".join(bindings.split(".")[:2]) or "it is not installed"
    return (
        f"check that {_rocm_home()} holds the ROCm release that rocm-bindings-compiler is for ({release}), "
        "and that its lib and lib/rocm_sysdeps/lib are on LD_LIBRARY_PATH"
    )


def _unusable(backend: str, trouble: str) -> Gpu:
    return Gpu(True, False, f"there is an {_VENDORS[backend]} GPU, but {trouble}", backend)


def _nvidia() -> Gpu | Untried | None:
    driver = _cuda_driver()
    if driver and driver.devices:
        install = _INSTALL.format(f"cuda{min(driver.major, 13)}")
        trouble = _cuda_trouble(driver.major, install)
        return _unusable("cuda", trouble) if trouble else Untried("cuda", driver.devices, lambda: install)
    if driver and os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return Gpu(False, False, "CUDA_VISIBLE_DEVICES hides every GPU")
    if _card_on_bus(_NVIDIA_VENDOR):
        state = f"does not start (CUDA error {driver.status})" if driver else "is not installed"
        remedy = "install it and reboot, or start the container with --gpus all"
        return _unusable("cuda", f"its driver {state}: {remedy}")
    return None


def _amd() -> Gpu | Untried | None:
    driver = _hip_driver()
    if driver and driver.devices:
        trouble = _hip_trouble(driver.major)
        return _unusable("hip", trouble) if trouble else Untried("hip", driver.devices, _hip_remedy)
    hiding = [name for name in _HIDING if os.environ.get(name) in ("", "-1")]
    if driver and hiding:
        return Gpu(False, False, f"{hiding[0]} hides every GPU", "hip")
    if not _card_on_bus(_AMD_VENDOR):
        return Gpu(False, False, f"ROCm (HIP {driver.major}) finds no AMD GPU", "hip") if driver else None
    if not driver:
        trouble = "ROCm was not found: install it, or set ROCM_PATH to its folder"
    elif not _AMD_DRIVER.exists():
        trouble = (
            f"{_AMD_DRIVER} is missing: load the amdgpu driver, "
            "or start the container with --device /dev/kfd --device /dev/dri"
        )
    elif not os.access(_AMD_DRIVER, os.R_OK | os.W_OK):
        trouble = f"you may not open {_AMD_DRIVER}: join the groups render and video, and log in again"
    else:
        trouble = f"ROCm does not list it (HIP error {driver.status}): check that ROCm supports this card"
    # Many laptops have AMD graphics. Only someone who installed for them is warned that they lie idle.
    return _unusable("hip", trouble)._replace(present=installed.compiles_for_amd())


def _survey() -> Gpu | Untried:
    """Find a GPU without opening it. With cards of both vendors, the installed packages decide."""
    absent = []
    for find in (_amd, _nvidia) if installed.compiles_for_amd() else (_nvidia, _amd):
        found = find()
        if isinstance(found, Untried) or (found and found.present):
            return found
        absent += [found] if found else []
    return absent[0] if absent else Gpu(False, False, "no NVIDIA or AMD GPU was found")


@functools.cache
def probe() -> Gpu:
    found = _survey()
    if isinstance(found, Gpu):
        return found
    try:
        from .device import Device

        device = Device()
        device.self_test()
    except Exception as error:  # whatever three vendor libraries raise, the user needs the same advice
        # CuPy names a missing library only at the end of a long message.
        cause = error.__cause__ if isinstance(error, ImportError) and error.__cause__ else error
        detail, remedy = " ".join(str(cause).split())[:300], installed.mixture() or found.remedy()
        return _unusable(found.backend, f"a test kernel failed ({type(error).__name__}: {detail}): {remedy}")
    conflict = installed.cupy_conflict()  # one kernel ran, but another may load the other build's files
    return Gpu(True, True, f"{device.name}, but {conflict}" if conflict else device.name, found.backend)


def visible_devices() -> list[dict[str, str]]:
    """For each GPU, the environment in which a new process sees it alone. This opens none of them."""
    found = _survey()
    if isinstance(found, Gpu):
        return []
    # HIP counts among the devices that ROCR_VISIBLE_DEVICES leaves, and reads CUDA's list if it has none.
    variable = f"{found.backend.upper()}_VISIBLE_DEVICES"
    listed = os.environ.get(variable) or os.environ.get("CUDA_VISIBLE_DEVICES")
    names = listed.split(",")[: found.devices] if listed else range(found.devices)
    return [{variable: str(name).strip()} for name in names]
