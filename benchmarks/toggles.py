"""The waits with an empty kernel cache: for a preset's first steps, and for each of its terms' toggles.

    python benchmarks/toggles.py cpu|cuda [preset ...]

Each figure is from a process of its own, so each toggle is the first. It is timed with the step after it.
"""

import os
import subprocess
import sys
import tempfile

LIMITS = {"cpu": (3.0, 0.1), "cuda": (float("inf"), 1.0)}  # seconds to the first steps, and for a toggle
PROCESS = """
import sys, time
backend, preset, term = sys.argv[1:]
clock = time.process_time if backend == "cpu" else time.perf_counter
started = 0.0 if backend == "cpu" else clock()
import mdwidget as md
sim = md.presets.load(preset, backend=backend)
sim.run(10, progress=False)
if term:
    started = clock()
    sim.toggle(term)
    sim.run(1, progress=False)
print(clock() - started, *(each.name for each in sim.interactions), sep="\\n")
"""


def wait(backend: str, preset: str, term: str = "") -> tuple[float, list[str]]:
    """Seconds, of CPU time on the CPU; and the names of the preset's terms."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"MDWIDGET_CACHE": cache, "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, "-c", PROCESS, backend, preset, term]
        seconds, *terms = subprocess.check_output(command, env=environment, text=True).splitlines()
    return float(seconds), terms


def report(backend: str, preset: str) -> bool:
    start, terms = wait(backend, preset)
    toggles = {term: wait(backend, preset, term)[0] for term in terms}
    met = start <= LIMITS[backend][0] and max(toggles.values()) <= LIMITS[backend][1]
    each = ", ".join(f"{term} {1e3 * seconds:.0f}" for term, seconds in toggles.items())
    print(f"| {preset} | {start:.1f} s | {each} ms | {'met' if met else '**missed**'} |", flush=True)
    return met


if __name__ == "__main__":
    import mdwidget as md

    backend, *presets = sys.argv[1:] or ["cpu"]
    sys.exit(not all([report(backend, preset) for preset in presets or md.presets.names()]))  # noqa: C419 (run them all)
