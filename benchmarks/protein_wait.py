"""The wait from starting Python to a protein that moves in the widget, on one core.

    python benchmarks/protein_wait.py FILE [SOLVENT]

Run it twice: the first run fills the kernel cache. No browser is used. All times are wall-clock.
"""

import os
import sys
import time
from pathlib import Path

import psutil

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "ui"))
LIMIT = 10.0  # seconds, for Trp-cage


def main(path: str, solvent: str = "implicit") -> None:
    started = psutil.Process().create_time()

    def note(stage: str) -> None:
        print(f"{time.time() - started:5.1f} s  {stage}", flush=True)

    import mdwidget as md

    sim = md.protein(path, solvent=solvent, backend="cpu", progress=note)
    note("Opening the widget")
    from driver import Driver

    view = Driver(md.explore(sim)).show()
    view.wait_for_motion()
    note(f"Its {sim.system.n_atoms:,} atoms move (Trp-cage's target: {LIMIT:g} s)")
    first = sim.step
    time.sleep(5)
    print(f"It plays {(sim.step - first) / 5:.0f} steps a second")
    view.explorer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
