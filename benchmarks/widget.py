"""The widget in JupyterLab on one core: seconds until atoms move, and frames per second at about 500 atoms.

    python benchmarks/widget.py [preset ...]

The server and its kernel share one core, as on Binder, and each preset starts with empty caches. The browser
may use any core. Needs Linux, Chromium and the test extra.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from ui.lab import Lab, jupyterlab

MOST_SECONDS, LEAST_FRAMES_PER_SECOND = 10, 20


def measure(lab: Lab, preset: str, cache: Path) -> tuple[int, float, float, float]:
    """Atoms, seconds to motion, and the frame rate in the first and the next eight seconds."""
    cell = f"import mdwidget as md\nexplorer = md.explore({preset!r}, backend='cpu')\nexplorer"
    with lab.notebook(cell) as notebook:
        caches = {"MDWIDGET_CACHE": str(cache / "kernels"), "NUMBA_CACHE_DIR": str(cache / "numba")}
        notebook.execute(f"import os; os.environ.update({caches!r})")
        started = time.perf_counter()
        notebook.run_cell(0)
        notebook.wait_for_motion()
        seconds = time.perf_counter() - started
        # The tuples one click away are compiled during the first of these.
        early, later = notebook.frame_rate(8), notebook.frame_rate(8)
        return notebook.value("explorer.simulation.system.n_atoms"), seconds, early, later


def main() -> int:
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    missed = False
    print(f"{'preset':12} {'cache':6} {'atoms':>6} {'to motion':>10} {'fps, 0-8 s':>11} {'fps, 8-16 s':>12}")
    with tempfile.TemporaryDirectory() as folder, jupyterlab(folder, launcher=one_core) as lab:
        for preset in sys.argv[1:] or ["salt", "argon", "three-terms"]:
            for cache in ("empty", "warm"):
                atoms, seconds, early, later = measure(lab, preset, Path(folder) / f".{preset}")
                print(f"{preset:12} {cache:6} {atoms:6} {seconds:8.1f} s {early:11.1f} {later:12.1f}")
                missed |= seconds > MOST_SECONDS or min(early, later) < LEAST_FRAMES_PER_SECOND
    print(f"Targets, {MOST_SECONDS} s and {LEAST_FRAMES_PER_SECOND} fps:", "MISSED" if missed else "met")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
