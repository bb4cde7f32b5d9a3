"""The widget in JupyterLab on one core: its start, frame rate and clicks, on a good link and a bad one.

    python benchmarks/widget.py [preset ...]

The server and its kernel share one core, as on Binder. Each preset starts with empty caches, then with warm
ones. The browser may use any core. Needs Linux, Chromium and the test extra.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from slow_link import slow_link
from ui.lab import Lab, Notebook, jupyterlab

ONE_CORE = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
BAD_WIFI = 2e6, 0.1  # bits per second, and seconds for a round trip
AT_MOST = {"cold start (s)": 10, "warm start (s)": 3, "tick (ms)": 150, "Play (ms)": 150, "kernel (MB)": 500}
AT_LEAST = {"frames/s": 25, "frames/s, bad wifi": 20}

# Milliseconds from a click until the browser has painted a change of the watched element.
CLICK = """([control, watched]) => new Promise(resolve => {
    const read = () => { const e = document.querySelector(watched); return e.dataset.step ?? e.textContent; };
    const before = read(), start = performance.now();
    const look = () => read() === before ? requestAnimationFrame(look) : resolve(performance.now() - start);
    control.click();
    look();
})"""


@contextmanager
def playing(lab: Lab, preset: str, cache: Path) -> Iterator[tuple[Notebook, float]]:
    """A notebook whose atoms move, and the seconds that took from running its cell in a new kernel."""
    cell = f"import mdwidget as md\nexplorer = md.explore({preset!r}, backend='cpu')\nexplorer"
    with lab.notebook(cell) as notebook:
        caches = {"MDWIDGET_CACHE": str(cache / "kernels"), "NUMBA_CACHE_DIR": str(cache / "numba")}
        notebook.execute(f"import os; os.environ.update({caches!r})")
        started = time.perf_counter()
        notebook.run_cell(0)
        notebook.wait_for_motion()
        yield notebook, time.perf_counter() - started


def kernel_megabytes(notebook: Notebook) -> float:
    return float(notebook.value("__import__('psutil').Process().memory_info().rss")) / 1e6


def click_times(notebook: Notebook) -> dict[str, float]:
    """The median of six clicks each."""
    page, ticks, plays = notebook.page, [], []
    tick = page.get_by_role("checkbox", name="Attraction").or_(page.get_by_role("checkbox").last).first
    for _ in range(6):
        ticks.append(page.evaluate(CLICK, [tick.element_handle(), ".mdw-status code"]))
        page.wait_for_timeout(400)
    for _ in range(6):
        page.get_by_role("button", name="Pause").click()
        page.wait_for_timeout(600)
        play = page.get_by_role("button", name="Play").first.element_handle()
        plays.append(page.evaluate(CLICK, [play, ".mdw-scene[data-step]"]))
    return {"tick (ms)": statistics.median(ticks), "Play (ms)": statistics.median(plays)}


def measure(lab: Lab, preset: str, cache: Path) -> dict[str, float]:
    with playing(lab, preset, cache) as (notebook, seconds):
        figures = {"cold start (s)": seconds}
        notebook.frame_rate(10)  # the tuples one click away are compiled meanwhile
    with playing(lab, preset, cache) as (notebook, seconds):
        figures |= {"warm start (s)": seconds, "frames/s": notebook.frame_rate(10), **click_times(notebook)}
        figures["kernel (MB)"] = kernel_megabytes(notebook)
    with slow_link(urlsplit(lab.url).port or 80) as link:
        far = Lab(lab.folder, f"http://127.0.0.1:{link.port}/", lab.token, lab.browser)
        with playing(far, preset, cache) as (notebook, _):
            link.throttle(*BAD_WIFI)
            notebook.frame_rate(2)
            figures["frames/s, bad wifi"] = notebook.frame_rate(10)
    return figures


def main() -> int:
    missed = False
    with tempfile.TemporaryDirectory() as folder, jupyterlab(folder, launcher=ONE_CORE) as lab:
        for preset in sys.argv[1:] or ["salt", "argon"]:
            for name, value in measure(lab, preset, Path(folder) / f".{preset}").items():
                met = value <= AT_MOST[name] if name in AT_MOST else value >= AT_LEAST[name]
                target = f"at most {AT_MOST[name]}" if name in AT_MOST else f"at least {AT_LEAST[name]}"
                print(f"{preset:12} {name:20} {value:7.1f}  {target}{'' if met else ': MISSED'}", flush=True)
                missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
