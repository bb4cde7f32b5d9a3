"""What it costs to observe a collective variable and to bias it, and metadynamics beside OpenMM's.

python benchmarks/steering.py [cuda|cpu] [variables] [metadynamics]

For one CPU core, set MDWIDGET_THREADS and OPENMM_CPU_THREADS to 1.
"""

import math
import statistics
import sys
import time
from collections.abc import Callable

import ensembles
import numpy as np
import openmm
import proteins
from openmm import app

import mdwidget as md

OBSERVED_FLOOR, BIASED_FLOOR, METADYNAMICS_FLOOR = 0.9, 0.8, 3.0
EVERY, DT = 50, 0.002
PHI, PSI = (4, 6, 8, 14), (6, 8, 14, 16)
HILLS = {"height": 1.2, "width": 0.35, "bias_factor": 8, "every": 500}


def dipeptide_system() -> tuple[openmm.System, app.PDBFile]:
    """Alanine dipeptide in vacuum, under Amber 99SB, with the bonds to hydrogen constrained."""
    pdb = app.PDBFile(str(proteins.REFERENCE / "proteins" / "alanine-dipeptide.pdb"))  # from openmmtools
    return app.ForceField("amber99sb.xml").createSystem(pdb.topology, constraints=app.HBonds), pdb


def dipeptide(backend: str) -> md.Simulation:
    system, pdb = dipeptide_system()
    options = {"integrator": md.Langevin(DT, 300.0, 1.0), "backend": backend, "seed": 1}
    return md.from_openmm(system, pdb.positions, topology=pdb.topology, **options)


def melt_with_dimers(n_atoms: int, backend: str) -> tuple[md.Simulation, md.cv.CollectiveVariable]:
    """Each of the two groups is held together, in the plain run too, so that it has a definite centre."""
    sim = ensembles.melt_with(n_atoms, backend)
    near = np.argsort(
        np.linalg.norm(sim.context.cell.nearest_image(sim.positions - sim.positions[0]), axis=1)
    )
    sim.add(md.HarmonicBond([near[:2], near[2:4]], r0=1.2, k=20.0))
    return sim, md.cv.distance(near[:2], near[2:4])


def polymer(backend: str) -> tuple[md.Simulation, md.cv.CollectiveVariable]:
    sim = md.presets.load("polymer", backend=backend)
    for series in sim.observables.values():
        series.close()
    return sim, md.cv.gyration(range(sim.system.n_atoms))


def villin(backend: str) -> tuple[md.Simulation, md.cv.CollectiveVariable]:
    system, pdb = proteins.solvated("villin")
    options = {"integrator": md.Langevin(DT, 300.0, 1.0), "backend": backend, "seed": 1}
    sim = md.from_openmm(system, pdb.positions, topology=pdb.topology, **options)
    return sim, md.cv.rmsd(np.equal(sim.system.names, "CA"), sim)


CASES: dict[str, Callable[[str], tuple[md.Simulation, md.cv.CollectiveVariable]]] = {
    "Dipeptide, 22 atoms: a torsion": lambda backend: (dipeptide(backend), md.cv.torsion(*PHI)),
    "Dipeptide: the distance of two groups": lambda backend: (
        dipeptide(backend),
        md.cv.distance([0, 1], [7, 8]),
    ),
    "Polymer: its radius of gyration": polymer,
    "Melt, 500 atoms: a distance": lambda backend: (ensembles.melt_with(500, backend), md.cv.distance(0, 1)),
    "Melt, 500 atoms: the distance of two groups": lambda backend: melt_with_dimers(500, backend),
    "Melt, 32,000 atoms: a distance": lambda backend: (
        ensembles.melt_with(32_000, backend),
        md.cv.distance(0, 1),
    ),
    "Melt, 32,000 atoms: the distance of two groups": lambda backend: melt_with_dimers(32_000, backend),
    "Villin in water, 8,867 atoms: the RMSD": villin,
}


def three_runs(case: str, backend: str) -> list[md.Simulation]:
    """The plain run, the observed one, and the biased one."""
    plain, variable = CASES[case](backend)
    observed, biased = plain.fork(), plain.fork()
    observed.observe("s", variable, every=EVERY)
    biased.add(md.Restraint(variable, k=5.0, s0=variable(biased)))
    for sim in (plain, observed, biased):
        sim.run(2 * EVERY, progress=False)
    return [plain, observed, biased]


def seconds(sim: md.Simulation, steps: int) -> float:
    """With the reading of the samples, since they are worked out only then."""
    start = time.perf_counter()
    sim.run(steps, progress=False)
    [series.values for series in sim.observables.values()]
    return time.perf_counter() - start


def variables(backend: str, span: float = 0.1, rounds: int = 15) -> bool:
    """The three runs take turns, and each share is the median of its rounds."""
    met = True
    for case in CASES:
        sims = three_runs(case, backend)
        steps = EVERY * math.ceil(span * ensembles.speed(sims[0], span / 2) / EVERY)
        times = [[seconds(sim, steps) for sim in sims] for _ in range(1 + rounds)][1:]
        observed, biased = (statistics.median(each[0] / each[k] for each in times) for k in (1, 2))
        step = 1e6 * min(each[0] for each in times) / steps
        print(
            f"| {case} | {step:,.1f} us a step | observed {observed:.2f} | biased {biased:.2f} |", flush=True
        )
        met &= observed >= OBSERVED_FLOOR and biased >= BIASED_FLOOR
    return met


def openmm_metadynamics(platform: str) -> Callable[[int], None]:
    system, pdb = dipeptide_system()
    torsions = []
    for atoms in (PHI, PSI):
        (force := openmm.CustomTorsionForce("theta")).addTorsion(*atoms)
        torsions.append(app.BiasVariable(force, -math.pi, math.pi, HILLS["width"], True))
    meta = app.Metadynamics(system, torsions, 300.0, HILLS["bias_factor"], HILLS["height"], HILLS["every"])
    integrator = openmm.LangevinMiddleIntegrator(300.0, 1.0, DT)
    options = {"UseBlockingSync": "false"} if platform == "CUDA" else {}
    sim = app.Simulation(
        pdb.topology, system, integrator, openmm.Platform.getPlatformByName(platform), options
    )
    sim.context.setPositions(pdb.positions)
    return lambda steps: meta.step(sim, steps)


def metadynamics(backend: str) -> bool:
    """On a CPU, OpenMM's Reference platform is the faster here, so both are tried, in turns with ours."""

    def rate(run: Callable[[int], object], steps: int) -> float:
        run(HILLS["every"])
        start = time.perf_counter()
        run(steps)
        return steps / (time.perf_counter() - start)

    sim, met = dipeptide(backend), True
    sim.add(md.Metadynamics([md.cv.torsion(*PHI), md.cv.torsion(*PSI)], **HILLS))
    for platform, steps in (
        {"CUDA": 2000}.items() if backend == "cuda" else (("CPU", 500), ("Reference", 10_000))
    ):
        run = openmm_metadynamics(platform)
        rounds = [(rate(lambda n: sim.run(n, progress=False), 20_000), rate(run, steps)) for _ in range(9)]
        ours, theirs = np.median(rounds, axis=0)
        print(f"| Metadynamics | {ours:,.0f} | OpenMM, {platform} {theirs:,.0f} | {ours / theirs:.1f} |")
        met &= ours >= METADYNAMICS_FLOOR * theirs
    return met


if __name__ == "__main__":
    backend, *names = sys.argv[1:] or ["cuda"]
    works = {"variables": variables, "metadynamics": metadynamics}
    sys.exit(not all([works[name](backend) for name in names or works]))  # noqa: C419 (run them all)
