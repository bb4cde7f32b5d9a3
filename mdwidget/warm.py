"""Fill the kernel cache with what the presets and the widget will ask for, by asking for it."""

import importlib.util
import itertools
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial

import mdwidget as md

from . import analysis
from .backends.choice import choose
from .compiler.cache import cache_directory
from .forces.transient import DRAG_SPRING
from .integrate.barostat import Barostat
from .integrate.deformation import Deformation
from .presets import villin
from .ui.physics import straining
from .ui.physics.thermostats import KINDS, Thermostats


def warm() -> None:
    jobs: dict[str, Callable[[], object]] = {name: partial(_preset, name) for name in md.presets.names()}
    if villin.is_available() and importlib.util.find_spec("pdbfixer"):
        jobs["md.protein"] = _protein
    jobs["barostats"] = _barostats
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
    barostat, shear, stretch = md.Barostat(md.units.bar), md.Deformation(xy=1e-3), md.Deformation(xx=1e-3)
    held = straining.beside(barostat, stretch, sim.system.dimensions, sim.integrator.dt)
    boxes = [
        (None, None),
        (barostat, None),
        (None, stretch),
        (held, stretch),
        (None, shear),
        (barostat, shear),
    ]
    _steps(sim, [*KINDS, None], boxes[: 1 if sim.box is None else None])


def _barostats() -> None:
    """Each coupling with each deformation, under the presets' own kind of thermostat."""
    for name in ("argon", "crystal-2d"):
        sim = md.presets.load(name)
        dimensions = sim.system.dimensions
        barostats = [md.Barostat(md.units.bar, coupling=each) for each in straining.couplings(dimensions)]
        deformations = [straining.at_rate(each, 1e-3) for each in straining.directions(dimensions).values()]
        pairs = itertools.product(barostats, [None, *deformations])
        _steps(
            sim,
            ["Langevin"],
            [(straining.beside(*pair, dimensions, sim.integrator.dt), pair[1]) for pair in pairs],
        )


def _steps(
    sim: md.Simulation,
    thermostats: list[str | None],
    boxes: Sequence[tuple[Barostat | None, Deformation | None]],
) -> None:
    offered, temperature = Thermostats(sim), sim.integrator.temperature or 100.0
    for (barostat, deformation), kind in itertools.product(boxes, thermostats):
        with sim.lock:
            straining.set_both(sim, barostat, deformation)
            sim.reset()
            sim.integrator = offered.integrator(kind, temperature)
        sim.run(1)


def _protein() -> None:
    """Its default force field and solvent, and its minimiser."""
    md.protein(villin.path(), progress=False).run(1)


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
