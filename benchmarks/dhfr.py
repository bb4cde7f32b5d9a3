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


def build(case: Case) -> tuple[openmm.System, app.Modeller]:
    """With the settings of OpenMM's own benchmark."""
    pdb = app.PDBFile(str(proteins.FILES["dhfr"]))
    model, box = (
        app.Modeller(app.Topology(), []),
        pdb.topology.getPeriodicBoxVectors().value_in_unit(unit.nanometer),
    )
    for corner in itertools.product(range(case.copies), repeat=3):
        model.add(
            pdb.topology,
            pdb.positions + [openmm.Vec3(*np.dot(corner, box))] * len(pdb.positions) * unit.nanometer,
        )
    model.topology.setPeriodicBoxVectors([side * case.copies for side in box])
    method, cutoff = (app.PME, 0.9) if case.has_mesh else (app.CutoffPeriodic, 1.0)
    system = app.ForceField("amber99sb.xml", "tip3p.xml").createSystem(
        model.topology, method, cutoff * unit.nanometer, app.HBonds, hydrogenMass=1.5 * unit.amu
    )
    if case.has_barostat:
        system.addForce(openmm.MonteCarloBarostat(1.0, KELVIN))
    return system, model


def match_errors(sim: md.Simulation, context: openmm.Context) -> tuple[float, float]:
    """Set our mesh's tolerance. Returns both root-mean-square errors, as shares of the forces'."""
    exact = md.Simulation(sim.current_system(), sim.interactions, backend=sim.backend, precision="double")
    has_mesh = "tolerance" in sim.context.forcefield.named("electrostatics").settings
    if has_mesh:
        exact.update("electrostatics", tolerance=5e-6)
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
    system, model = build(case)
    options = {"integrator": md.LangevinMiddle(DT, KELVIN, FRICTION), "backend": backend, "seed": 1}
    sim = md.from_openmm(system, model.positions, topology=model.topology, **options)
    sim.set_temperature(KELVIN)
    sim.run(1000 if backend == "cuda" else 100, progress=False)
    return sim, proteins.in_state_of(sim, system, openmm.LangevinMiddleIntegrator(KELVIN, FRICTION, DT))


def compare(name: str, backend: str) -> bool:
    case = CASES[name]
    sim, context = pair(case, backend)
    errors = match_errors(sim, context)
    runs = lambda steps: sim.run(steps, progress=False), stepping(context)
    own, peer = (86.4 * DT / each for each in step_times(runs, 1.0, trial=20, rounds=3, fewest=(100, 100)))
    floor = case.floor if backend == "cuda" else 3 if os.environ.get("MDWIDGET_THREADS") == "1" else 2
    figures = f"{own:,.2f} ns/day | OpenMM {peer:,.2f} | {own / peer:.2f} | {floor}"
    figures += " | errors {:.1e} and {:.1e}".format(*errors)
    if not case.has_barostat and case.copies == 1:
        figures += " | drifts {:.2g} and {:.2g}".format(*drifts(context.getSystem(), sim))
    print(f"| {name} | {figures} |", flush=True)
    return own / peer >= floor


if __name__ == "__main__":
    backend, *starts = sys.argv[1:] or ["cuda"]
    names = [
        name for name in CASES if name.startswith(tuple(starts or (CASES if backend == "cuda" else ["PME"])))
    ]
    sys.exit(not all([compare(name, backend) for name in names]))  # noqa: C419 (run them all)
