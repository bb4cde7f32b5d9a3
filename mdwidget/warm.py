"""Fill the kernel cache with what the presets and the widget will ask for, by asking for it."""

import tempfile
import time
from collections.abc import Callable
from functools import partial

import mdwidget as md

from . import analysis
from .backends.choice import choose
from .compiler.cache import cache_directory
from .forces.transient import DRAG_SPRING


def warm() -> None:
    jobs: dict[str, Callable[[], object]] = {name: partial(_preset, name) for name in md.presets.names()}
    jobs["Ewald's sum"] = _ewald
    jobs["XTC files"] = _xtc
    jobs["fonts for figures"] = _fonts
    print(f"Compiling for the {choose('auto').name} backend into {cache_directory()}", flush=True)
    for number, (title, job) in enumerate(jobs.items(), 1):
        print(f"{number:2}/{len(jobs)}  {title:18}", end="", flush=True)
        start = time.perf_counter()
        job()
        print(f"{time.perf_counter() - start:5.1f} s", flush=True)


def _preset(name: str) -> None:
    """It takes steps too, because a GPU compiles a kernel only when it first launches it."""
    md.presets.load(name, precision="double").run(1)  # as the Modes panel and the lessons use it
    sim = md.presets.load(name)
    analyses = analysis.RadialDistribution(sim), analysis.MeanSquareDisplacement(sim)
    analysis.collect(sim, *analyses, analysis.SpeedDistribution(sim), steps=2, every=1)
    for term in sim.interactions:
        sim.toggle(term.name)
        sim.run(1)
        sim.toggle(term.name)
    sim.add(md.Tether([0], name=DRAG_SPRING, k=0.0, x0=0.0, y0=0.0, z0=0.0))  # the spring that drags an atom
    sim.run(1)
    sim.remove(DRAG_SPRING)
    sim.integrator = md.VelocityVerlet(sim.integrator.dt)
    sim.run(1)


def _xtc() -> None:
    with tempfile.TemporaryDirectory() as folder:
        md.presets.load("argon").record(f"{folder}/argon.xtc").close()


def _ewald() -> None:
    """No preset has it, but it is the slowest of all to compile."""
    crystal = md.build.lattice("rock-salt", 3, constant=0.6)
    for precision in ("single", "double"):
        md.Simulation(crystal, md.Ewald(cutoff=0.85), precision=precision).run(1)


def _fonts() -> None:
    import matplotlib.font_manager  # noqa: F401  (which lists the fonts, the first time)
