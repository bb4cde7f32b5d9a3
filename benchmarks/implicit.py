"""Proteins in implicit solvent, beside OpenMM on the same device.

python benchmarks/implicit.py [cuda|cpu] [the first letters of some cases]

For one CPU core, set MDWIDGET_THREADS and OPENMM_CPU_THREADS to 1.
"""

import sys
from collections.abc import Callable

import openmm
import proteins
from contest import step_times
from openmm import app

import mdwidget as md

FLOOR = 2.0
DT, KELVIN, FRICTION = 0.004, 300.0, 1.0
FILES = {"Trp-cage": "1l2y_model1.pdb", "DHFR": "5dfr_minimized.pdb"}
# The force field's files, and the cutoff. OpenMM runs the first two by hand-written kernels, its fastest.
MODELS = {
    "OBC2": (("amber99sb.xml", "amber99_obc.xml"), None),
    "OBC2, 2 nm cutoff": (("amber99sb.xml", "amber99_obc.xml"), 2.0),
    "GBn2": (("amber14-all.xml", "implicit/gbn2.xml"), None),
}
CASES = {f"{protein}, {model}": (protein, model) for protein in FILES for model in MODELS}


def build(protein: str, model: str) -> tuple[openmm.System, app.PDBFile]:
    pdb, (files, cutoff) = app.PDBFile(str(proteins.REFERENCE / "proteins" / FILES[protein])), MODELS[model]
    method = {"nonbondedMethod": app.CutoffNonPeriodic, "nonbondedCutoff": cutoff} if cutoff else {}
    hydrogens = {"constraints": app.HBonds, "hydrogenMass": 1.5 * openmm.unit.amu}
    return app.ForceField(*files).createSystem(pdb.topology, **method, **hydrogens), pdb


def ours(system: openmm.System, pdb: app.PDBFile, backend: str) -> md.Simulation:
    options = {"integrator": md.LangevinMiddle(DT, KELVIN, FRICTION), "backend": backend, "seed": 1}
    sim = md.from_openmm(system, pdb.positions, topology=pdb.topology, **options)
    sim.minimize(2000.0, progress=False)
    sim.set_temperature(KELVIN)
    return sim


def theirs(system: openmm.System, start: md.Simulation) -> Callable[[int], None]:
    integrator = openmm.LangevinMiddleIntegrator(KELVIN, FRICTION, DT)
    context = proteins.in_state_of(start, system, integrator)

    def run(steps: int) -> None:
        integrator.step(steps)
        context.getState(positions=True)  # waits for the device

    return run


def compare(case: str, backend: str, span: float = 1.0, rounds: int = 3) -> float:
    """The two take turns, and each time is the median of its rounds."""
    system, pdb = build(*CASES[case])
    sim = ours(system, pdb, backend)
    runs = lambda steps: sim.run(steps, progress=False), theirs(system, sim)
    trial, fewest = 200 if backend == "cuda" else 1, (50, 1)  # our runs measure energies at each end
    own, other = (DT * 86.4 / each for each in step_times(runs, span, trial, rounds, fewest))
    print(f"| {case} | {own:,.1f} ns/day | OpenMM {other:,.1f} | {own / other:.1f} |", flush=True)
    return own / other


if __name__ == "__main__":
    backend, *starts = sys.argv[1:] or ["cuda"]
    ratios = [compare(case, backend) for case in CASES if case.startswith(tuple(starts or CASES))]
    sys.exit(min(ratios) < FLOOR)
