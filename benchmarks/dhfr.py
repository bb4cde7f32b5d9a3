"""DHFR in water, the benchmark that the field quotes, beside OpenMM on the same device at equal force error.

python benchmarks/dhfr.py [cuda|cpu] [the first letters of some cases]

On the CPU, set MDWIDGET_THREADS and OPENMM_CPU_THREADS alike, to 1 or to 8.
"""

import itertools
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import openmm
import proteins
from contest import step_times
from openmm import app, unit

import mdwidget as md

DT, KELVIN, FRICTION = 0.004, 300.0, 1.0
TOLERANCES = 0.004, 0.003, 0.0025, 0.002, 0.0015, 0.001, 0.0005  # ours is the first that is as good as theirs
DRIFT_STEPS, DRIFT_SAMPLES = {"cuda": 25_000, "cpu": 500}, 25

ROWS = {
    "Particle": 0,
    "Exception": 2,
    "Bond": 2,
    "Angle": 3,
    "Torsion": 4,
}  # of a force, with the atoms in each


class Case(NamedTuple):
    floor: float  # on a GPU
    has_mesh: bool = True
    has_barostat: bool = False
    copies: int = 1  # along each axis


CASES = {
    "PME": Case(1.5),
    "Constant pressure": Case(1.5, has_barostat=True),
    "Reaction field": Case(2, has_mesh=False),
    "2x2x2": Case(1.5, copies=2),
    "3x3x3": Case(1.5, copies=3),
}


def build(case: Case) -> tuple[openmm.System, app.PDBFile]:
    """One copy, with the settings of OpenMM's own benchmark."""
    pdb = app.PDBFile(str(proteins.FILES["dhfr"]))
    method, cutoff = (app.PME, 0.9) if case.has_mesh else (app.CutoffPeriodic, 1.0)
    system = app.ForceField("amber99sb.xml", "tip3p.xml").createSystem(
        pdb.topology, method, cutoff * unit.nanometer, app.HBonds, hydrogenMass=1.5 * unit.amu
    )
    if case.has_barostat:
        system.addForce(openmm.MonteCarloBarostat(1.0, KELVIN))
    return system, pdb


def add_copies(system: openmm.System, count: int) -> None:
    """Of all its atoms and their terms. The force field would take minutes to assign them anew."""
    n, rows = system.getNumParticles(), [(system, "Constraint", 2)]
    masses = [system.getParticleMass(k)._value for k in range(n)]
    for mass in masses * count:
        system.addParticle(mass)
    for force in system.getForces():
        rows += [(force, kind, atoms) for kind, atoms in ROWS.items() if hasattr(force, f"add{kind}")]
    for owner, kind, atoms in rows:
        get, add = getattr(owner, f"get{kind}Parameters"), getattr(owner, f"add{kind}")
        own = [[getattr(x, "_value", x) for x in get(k)] for k in range(getattr(owner, f"getNum{kind}s")())]
        for first, row in itertools.product(range(n, n * (count + 1), n), own):
            add(*(first + atom for atom in row[:atoms]), *row[atoms:])


def match_errors(sim: md.Simulation, context: openmm.Context) -> tuple[float, float]:
    """Set our mesh's tolerance. Returns both root-mean-square errors, as shares of the forces'."""
    exact = md.Simulation(sim.current_system(), sim.interactions, backend=sim.backend, precision="double")
    has_mesh = "tolerance" in sim.context.forcefield.named("electrostatics").settings
    if has_mesh:
        exact.update("electrostatics", tolerance=5e-6, cutoff=1.5)  # or the largest mesh would be too fine
    reference = exact.forces()

    def error(forces: Any) -> float:
        return float(np.linalg.norm(forces - reference) / np.linalg.norm(reference))

    peer = error(context.getState(forces=True).getForces(asNumpy=True)._value)
    for tolerance in TOLERANCES if has_mesh else ():
        sim.update("electrostatics", tolerance=tolerance)
        if error(sim.forces()) <= peer:
            break
    return error(sim.forces()), peer


def stepping(context: openmm.Context) -> Callable[[int], float]:
    """Takes steps, waits for them, and gives the total energy."""

    def run(steps: int) -> float:
        context.getIntegrator().step(steps)
        state = context.getState(energy=True)
        return (state.getPotentialEnergy() + state.getKineticEnergy())._value

    return run


def drifts(system: openmm.System, sim: md.Simulation) -> list[float]:
    """With no thermostat, in kT per ns and degree of freedom."""
    sim.integrator, every = md.VelocityVerlet(DT), DRIFT_STEPS[sim.backend] // DRIFT_SAMPLES

    def ours(steps: int) -> float:
        sim.run(steps, progress=False)
        return sim.potential_energy() + sim.kinetic_energy()

    runs = ours, stepping(proteins.in_state_of(sim, system, openmm.VerletIntegrator(DT)))
    energies = np.transpose([[run(every) for _ in range(DRIFT_SAMPLES)] for run in runs])
    slopes = np.polyfit(np.arange(DRIFT_SAMPLES) * every * DT / 1000, energies, 1)[0]
    return (slopes / (md.units.kB * KELVIN * sim.context.degrees_of_freedom)).tolist()


def pair(case: Case, backend: str) -> tuple[md.Simulation, openmm.Context]:
    system, pdb = build(case)
    options = {"integrator": md.LangevinMiddle(DT, KELVIN, FRICTION), "backend": backend, "seed": 1}
    sim = md.from_openmm(system, pdb.positions, topology=pdb.topology, **options)
    sim.set_temperature(KELVIN)
    sim.run(1000 if backend == "cuda" else 100, progress=False)
    if case.copies > 1:
        sim = sim.replicate(*[case.copies] * 3)
        sim.run(200, progress=False)
        add_copies(system, case.copies**3 - 1)
        system.setDefaultPeriodicBoxVectors(*sim.box)
    return sim, proteins.in_state_of(sim, system, openmm.LangevinMiddleIntegrator(KELVIN, FRICTION, DT))


def compare(name: str, sim: md.Simulation, context: openmm.Context, errors: tuple[float, float]) -> bool:
    case = CASES[name]
    runs = lambda steps: sim.run(steps, progress=False), stepping(context)
    trial = 200 if sim.backend == "cuda" else 20
    own, peer = (86.4 * DT / each for each in step_times(runs, 1.0, trial, rounds=3, fewest=(100, 100)))
    floor = case.floor if sim.backend == "cuda" else 3 if os.environ.get("MDWIDGET_THREADS") == "1" else 2
    figures = f"{own:,.2f} ns/day | OpenMM {peer:,.2f} | {own / peer:.2f} | {floor}"
    figures += " | errors {:.1e} and {:.1e}".format(*errors)
    if not case.has_barostat and case.copies == 1:
        figures += " | drifts {:.2g} and {:.2g}".format(*drifts(context.getSystem(), sim))
    print(f"| {name} | {figures} |", flush=True)
    return own / peer >= floor


def meets_floor(name: str, backend: str) -> bool:
    sim, context = pair(CASES[name], backend)
    return compare(name, sim, context, match_errors(sim, context))


if __name__ == "__main__":
    backend, *starts = sys.argv[1:] or ["cuda"]
    names = [
        name for name in CASES if name.startswith(tuple(starts or (CASES if backend == "cuda" else ["PME"])))
    ]
    sys.exit(not all([meets_floor(name, backend) for name in names]))  # noqa: C419 (run them all)
