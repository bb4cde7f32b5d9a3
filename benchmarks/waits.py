"""The waits for a toggle's first step and a GPU's first frame, and what the widget costs at full speed.

    python benchmarks/waits.py cpu|cuda [preset ...] [--json FILE]

No browser is used: the tests' driver works the controls and takes the frames. All times are wall-clock.
"""

import argparse
import contextlib
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import ipywidgets
import numpy as np

import mdwidget as md

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "ui"))
from driver import Driver, descendants, eventually

PRESETS = ("salt", "argon", "water")
TYPED, CLICKED = (
    "repulsion",
    "attraction",
)  # a step without the first does no harm, nor a while without the other
REPEATS = 5
PLAY_SECONDS = {"cpu": 1.5, "cuda": 0.5}
COLD_START = """
import sys
import mdwidget as md
from driver import Driver, eventually

view = Driver(md.explore(sys.argv[1], backend=sys.argv[2])).show()
eventually(lambda: view.frames[-1].step > view.frames[0].step)
print("moving", flush=True)
view.explorer.close()
"""


class Row(NamedTuple):
    what: str
    preset: str
    value: float
    unit: str
    limit: float
    at_most: bool = True

    @property
    def met(self) -> bool:
        return self.value <= self.limit if self.at_most else self.value >= self.limit

    @property
    def target(self) -> str:
        return f"at {'most' if self.at_most else 'least'} {self.limit:g}{self.unit}"


@contextlib.contextmanager
def empty_cache() -> Iterator[None]:
    before = os.environ.get("MDWIDGET_CACHE", "")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MDWIDGET_CACHE"] = folder
        try:
            yield
        finally:
            os.environ["MDWIDGET_CACHE"] = before


def cold_start(backend: str, preset: str, bytecode: str) -> float:
    """Seconds from the start of Python to a frame whose atoms have moved. CuPy's cache is empty too."""
    with tempfile.TemporaryDirectory() as folder:
        caches = {
            name: f"{folder}/{name}" for name in ("MDWIDGET_CACHE", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")
        }
        python = {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
        environment = os.environ | caches | python | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command, started = [sys.executable, "-P", "-c", COLD_START, preset, backend], time.perf_counter()
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as child:
            if child.stdout and "moving\n" in child.stdout:
                return time.perf_counter() - started
    raise RuntimeError(f"the widget of {preset} did not start on {backend}")


def cold_starts(backend: str, presets: list[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as bytecode:
        cold_start(backend, presets[0], bytecode)  # leaves the bytecode that pip would have installed
        for preset in presets:
            yield Row(
                "From empty caches to a moving frame", preset, cold_start(backend, preset, bytecode), " s", 5
            )


def scripted(sim: md.Simulation, name: str) -> float:
    """Milliseconds for a toggle and one step."""
    started = time.perf_counter()
    sim.toggle(name)
    sim.run(1)
    return 1e3 * (time.perf_counter() - started)


class Viewer(Driver):
    """Notes when each frame comes, and when the engine has taken its first steps with a new tuple."""

    def __init__(self, sim: md.Simulation) -> None:
        super().__init__(md.explore(sim))
        self.times: list[float] = []
        self._rng = np.random.default_rng(0)
        self._stepped, self._stepped_at, self._before = threading.Event(), 0.0, sim.enabled
        engine = sim.context.engine
        advance = engine.advance

        def watched(*args: Any) -> float:
            heat = advance(*args)
            if sim.enabled != self._before and not self._stepped.is_set():
                self._stepped_at = time.perf_counter()
                self._stepped.set()
            return heat

        engine.advance = watched  # type: ignore[method-assign,assignment]
        self.explorer._session.switcher._may_prepare = lambda: False  # or no tuple would stay new

    def _receive(self, message: Any, buffers: Any = None) -> None:
        if "sequence" in message.get("content", ()):
            self.times.append(time.perf_counter())
        super()._receive(message, buffers)

    def click(self, name: str) -> tuple[float, float]:
        """Milliseconds until the first steps are done, and the longest gap between frames meanwhile."""
        box, first = self.checkbox(name), len(self.times) - 1
        self._before = self.sim.enabled
        self._stepped.clear()
        started = time.perf_counter()
        box.value = not box.value
        if not self._stepped.wait(30):
            raise RuntimeError(f"no step followed the click on {name}. {self.alert}")
        time.sleep(0.04 + 0.035 * self._rng.random())  # so that the next click comes anywhere in a frame
        gap = np.diff([*self.times[first:], time.perf_counter()]).max()
        return 1e3 * (self._stepped_at - started), 1e3 * float(gap)

    def slide(self) -> int:
        """Open the first term's sliders, move each, and count the moves that compiled."""
        sim, switcher, count = self.sim, self.explorer._session.switcher, 0
        drawer = self.open("Terms")
        for slider in (w for w in descendants(drawer) if isinstance(w, ipywidgets.FloatSlider)):
            eventually(lambda: not switcher.busy)
            before = sim.interactions
            with empty_cache():
                slider.value -= slider.step
                eventually(lambda before=before: sim.interactions is not before)
            count += not sim.compilation.cached
        return count

    def play(self, seconds: float) -> tuple[float, float]:
        """Steps and frames per second."""
        time.sleep(0.2)
        first = len(self.times)
        time.sleep(seconds)
        last = len(self.frames) - 1
        span = self.times[last] - self.times[first]
        return (self.frames[last].step - self.frames[first].step) / span, (last - first) / span


def headless_rate(sim: md.Simulation, seconds: float) -> float:
    """Steps per second in one long run."""
    rate = 0.0
    for steps in (400, 0):
        steps = steps or int(rate * seconds)
        started = time.perf_counter()
        sim.run(steps, progress=False)
        rate = steps / (time.perf_counter() - started)
    return rate


def slower_way(waits: list[float]) -> float:
    """The median of switching on, or of switching off."""
    return max(statistics.median(waits[way::2]) for way in (0, 1))


def of_preset(backend: str, preset: str) -> Iterator[Row]:
    """Call it once in a process: a tuple is new only once."""
    gpu, seconds = backend != "cpu", PLAY_SECONDS[backend]
    new_limit, share = (500, 0.85) if gpu else (100, 0.7)
    sim = md.presets.load(preset, backend=backend)
    sim.run(2000, progress=False)  # the first samples are denser
    with empty_cache():
        yield Row("A new tuple, from a script", preset, scripted(sim, TYPED), " ms", new_limit)
    waits = [scripted(sim, TYPED) for _ in range(2 * REPEATS - 1)]
    yield Row("A known tuple, from a script", preset, slower_way(waits), " ms", 20)
    headless = headless_rate(sim, seconds)

    view = Viewer(sim).show()
    try:
        view["Speed"].value = math.inf
        rate, frames = view.play(seconds)
        yield Row("The widget at full speed against headless", preset, rate / headless, "x", share, False)
        yield Row("Its frames", preset, frames, " a second", 25, False)
        with empty_cache():
            wait, gap = view.click(CLICKED)
        yield Row("A new tuple, by checkbox", preset, wait, " ms", new_limit)
        yield Row("The longest gap between frames meanwhile", preset, gap, " ms", 150)
        waits = [view.click(CLICKED)[0] for _ in range(2 * REPEATS - 1)]
        yield Row("A known tuple, by checkbox", preset, slower_way(waits), " ms", 20)
        if preset == PRESETS[0]:
            yield Row("Compilations by a term's sliders", preset, view.slide(), "", 0)
    finally:
        view.explorer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["cpu", "cuda"])
    parser.add_argument("presets", nargs="*", default=PRESETS)
    parser.add_argument("--json", type=Path, help="write the rows here too")
    options = parser.parse_args()
    if options.backend == "cpu":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rows: dict[str, list[Row]] = {}
    measures = [of_preset(options.backend, preset) for preset in options.presets]
    if options.backend != "cpu":  # widget.py has the CPU's
        measures.append(cold_starts(options.backend, options.presets))
    for row in itertools.chain(*measures):
        print(
            f"{row.preset:6} {row.what:42} {row.value:7.3g}{row.unit} ({row.target})",
            "MISSED" * (not row.met),
        )
        sys.stdout.flush()
        rows.setdefault(row.what, []).append(row)
        if options.json:
            options.json.write_text(json.dumps([summary(options.backend, same) for same in rows.values()]))


def summary(backend: str, rows: list[Row]) -> dict[str, Any]:
    return {
        "work": f"{rows[0].what}, {'CPU' if backend == 'cpu' else 'GPU'}",
        "measured": ", ".join(f"{row.preset} {float(f'{row.value:.3g}'):g}{row.unit}" for row in rows),
        "target": rows[0].target,
        "met": all(row.met for row in rows),
    }


if __name__ == "__main__":
    main()
