"""Take from CuPy on NVIDIA what CuPy 14.2 lacks on ROCm, so that the portable plan cannot lean on it."""

import importlib
from types import SimpleNamespace

import pytest


def lacking(what):
    def refuse(*args, **kwargs):
        pytest.fail(f"the portable plan used {what}, which CuPy lacks on ROCm")

    return refuse


def impose(monkeypatch):
    import cupy
    from cupyx import cusparse

    class Stream(cupy.cuda.Stream):
        begin_capture = lacking("stream capture")  # as its docstring says

    monkeypatch.setattr(cupy.cuda, "Stream", Stream)
    # The FFTs, but not CuPy's compiler, take their ways for ROCm.
    runtime = SimpleNamespace(**vars(cupy.cuda.runtime) | {"is_hip": True})
    on_rocm = SimpleNamespace(
        **vars(cupy) | {"cuda": SimpleNamespace(**vars(cupy.cuda) | {"runtime": runtime})}
    )
    for name in ("cupy.fft._fft", "cupyx.scipy.fftpack._fft"):
        monkeypatch.setattr(importlib.import_module(name), "cupy", on_rocm)
    # cupy_backends/hip/cupy_hip.h answers it with an error.
    monkeypatch.setattr(cupy.cuda.driver, "funcSetAttribute", lacking("funcSetAttribute"))
    # The installation guide lists these as not yet supported.
    monkeypatch.setattr(cupy.linalg, "eigh", lacking("eigh"))
    for name in ("spmm", "csrmm", "csrmm2", "denseToSparse", "dense2csr"):
        monkeypatch.setattr(cusparse, name, lacking(f"cusparse.{name}"))
    monkeypatch.setattr(cupy, "median", lacking("median (its partition is for warps of 32)"))
