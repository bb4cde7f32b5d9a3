"""Many independent runs, on Dask. The `sweep` extra is imported when a sweep starts."""

import os
from collections.abc import Callable, Iterable, Mapping
from importlib.util import find_spec
from typing import Any


def sweep(
    make_simulation: Callable[..., Any],
    grid: Mapping[str, Any] | Iterable[Mapping[str, Any]],
    measure: Callable[[Any], Mapping[str, Any]],
    client: Any = None,
    *,
    store: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    progress: bool = True,
    rerun_changed: bool = True,
) -> Any:
    """Call `measure(make_simulation(**point))` for each point of a grid, on many processes.

    Args:
        make_simulation: takes a point's parameters by name, and returns a Simulation.
        grid: a dict of each parameter's values, for all their combinations; or a list of dicts, one a point.
        measure: runs the simulation, and returns a dict of results.
        client: a Dask Client. None starts a cluster on this machine, with a worker per GPU or per core.
        store: a file or a folder that keeps finished points, which run again only if their inputs change.
        workers: how many workers to start, when there is no client.
        progress: show a bar.
        rerun_changed: False takes stored results even if the code, values or files have changed since.

    Returns:
        A pandas DataFrame with a row per point: its parameters, its results, and `error` if it failed.
    """
    needed = ["distributed", "pandas"] + ["cryptography"] * (client is None)
    if missing := [name for name in needed if not find_spec(name)]:
        remedy = 'in mdwidget\'s folder, run pip install ".[sweep]"'
        raise ImportError(f"md.sweep needs {' and '.join(missing)}: {remedy}")
    from .running import run

    return run(make_simulation, grid, measure, client, store, workers, progress, rerun_changed)
