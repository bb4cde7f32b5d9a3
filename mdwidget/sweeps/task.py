"""What a worker does for one point."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from . import values
from .modules import current_imports
from .pickling import dumps, loads
from .tracing import Trace, traced

_THREADS = "MDWIDGET_THREADS"
_LARGE = 0.5  # seconds: a shorter point holds little memory, and a full collection would slow it by a tenth
_lock = threading.Lock()
_limited: set[int] = set()  # the threads whose points run under our setting of MDWIDGET_THREADS


class Failure(NamedTuple):
    text: str

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        return cls(f"{type(error).__name__}: {error}".removesuffix(": "))


class Finished(NamedTuple):
    """A point as a store keeps it, in JSON."""

    results: str
    files: str


Answer = Finished | bytes | Failure


@contextlib.contextmanager
def _one_core() -> Iterator[None]:
    """A point keeps to its core, unless the worker's environment says otherwise. Points may overlap."""
    with _lock:
        if _limited or _THREADS not in os.environ:
            _limited.add(threading.get_ident())
            os.environ.setdefault(_THREADS, "1")
    try:
        yield
    finally:
        with _lock:
            if _limited == {threading.get_ident()}:
                os.environ.pop(_THREADS, None)
            _limited.discard(threading.get_ident())


def task_options(sources: Mapping[str, str], names: list[str] | None) -> str:
    """The options of `sweep_point`, as JSON, since Dask would search a list or a dict for its own keys.

    Args:
        sources: the hash of each of the user's modules that the worker imports.
        names: all that may name a file, if the point is for a store.
    """
    return json.dumps([sources, names])


def sweep_point(payload: bytes, options: str) -> Answer:
    """Run one point, on its own copy of everything. Its results are for a store, or else a pickle."""
    start = time.monotonic()
    try:
        sources, names = json.loads(options)
        with _one_core(), current_imports(sources):
            if names is None:
                return _pickled(_measure(payload))
            with traced(trace := Trace(names)):
                results = _measure(payload)
            return Finished(values.to_json(results), trace.files().to_json())
    except BaseException as error:  # SystemExit would close the worker
        return Failure.of(error)
    finally:
        # A simulation has cycles, and the next one may need its device's memory.
        gc.collect(2 if time.monotonic() - start > _LARGE else 1)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(OSError, ValueError, AttributeError):
                stream.flush()


def _measure(payload: bytes) -> dict[str, Any]:
    make_simulation, measure, point = loads(payload)
    simulation = make_simulation(**point)
    if simulation is None:
        raise TypeError("make_simulation returned nothing: end it with `return` and the Simulation")
    results = measure(simulation)
    if hasattr(results, "to_dict") and getattr(results, "ndim", None) == 1:  # a pandas Series
        results = results.to_dict()
    if not isinstance(results, Mapping):
        what = "nothing" if results is None else f"a {type(results).__name__}"
        raise TypeError(f"measure returned {what}: return a dict, such as {{'pressure': sim.pressure()}}")
    for key in results:
        if not isinstance(key, str):
            raise TypeError(f"measure returned the key {key!r}: name each result with text")
    return dict(values.on_host(results))


def _pickled(results: dict[str, Any]) -> bytes:
    packed = {}
    for key, value in results.items():
        try:
            packed[key] = dumps(value)
        except Exception as error:
            raise TypeError(
                f"{key!r} holds a {type(value).__name__}, which cannot be sent back from a worker: "
                "return numbers, text or arrays"
            ) from error
    return pickle.dumps(packed)


def unpack(answer: Answer) -> dict[str, Any] | Failure:
    if isinstance(answer, Failure):
        return answer
    if isinstance(answer, Finished):
        return values.from_json(answer.results)
    try:
        return {key: loads(value) for key, value in pickle.loads(answer).items()}
    except Exception as error:  # its class may exist only on the worker
        return Failure.of(error)
