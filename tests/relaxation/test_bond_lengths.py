"""Explosions and relax=True where there are bonds."""

import functools
import json

import numpy as np
import pytest
from support.ensembles import FOLDER, water

import mdwidget as md


def villin(backend):
    path = FOLDER / "forces" / "villin_amber.json"
    if not path.exists():
        pytest.skip(f"no villin in {FOLDER}: set MDWIDGET_REFERENCE")
    case = json.loads(path.read_text())
    stored = {term["kind"]: term for term in case["terms"]}
    pairs = {key: case[key] for key in ("exclusions", "special")}
    kinds = {
        "harmonic_bond": (md.HarmonicBond, "indices", "r0", "k"),
        "harmonic_angle": (md.HarmonicAngle, "indices", "theta0", "k"),
        "periodic_torsion": (md.PeriodicTorsion, "indices", "periodicity", "phase", "k"),
        "lennard_jones": (md.LennardJones, "cutoff", "special_scale"),
    }
    terms = [kind(**{key: stored[name][key] for key in keys}) for name, (kind, *keys) in kinds.items()]
    system = md.System(case["positions"], case["box"], **case["atoms"], **pairs)
    return md.Simulation(system, terms, md.Langevin(0.001, 300.0, 20.0), backend)


@functools.cache
def equilibrated(make):
    sim = make("cpu")
    sim.run(500)
    return sim


@pytest.fixture(params=[water, villin], ids=["water", "villin"])
def molecule(request, backend):
    sim = request.param(backend)
    sim.stepper.restore(equilibrated(request.param).stepper.checkpoint())
    return sim


@pytest.mark.slow
@pytest.mark.parametrize("dt", [0.0002, 0.001])
def test_relax_leaves_a_healthy_molecule_alone(molecule, dt):
    for integrator in (md.Langevin(dt, 400.0, 20.0), md.VelocityVerlet(dt)):
        molecule.integrator = integrator
        for _ in range(10):
            molecule.run(30)
            positions = np.array(molecule.positions)
            molecule.select(molecule.enabled, relax=True)
            assert np.array_equal(molecule.positions, positions)


@pytest.mark.slow
@pytest.mark.parametrize("steps", [30, 3000])
def test_relax_lets_bonds_return(molecule, steps):
    names, healthy = molecule.enabled, molecule.energies()["harmonic_bond"]
    molecule.select(["lennard_jones"])
    molecule.run(steps)
    molecule.select(names, relax=True)
    molecule.run(1000)
    assert molecule.temperature() < 360 and molecule.energies()["harmonic_bond"] < 2 * healthy


@pytest.mark.slow
def test_bonds_that_snap_back_are_named_and_the_remedy_works(molecule):
    names, healthy = molecule.enabled, molecule.energies()["harmonic_bond"]
    molecule.select(["lennard_jones"])
    molecule.run(300)
    molecule.select(names)
    with pytest.raises(md.UnstableError, match=r"natural length.*'harmonic_bond', True, relax=True"):
        molecule.run(100)
    molecule.toggle("harmonic_bond", True, relax=True)
    molecule.run(1000)
    assert molecule.temperature() < 360 and molecule.energies()["harmonic_bond"] < 2 * healthy


@pytest.mark.slow
@pytest.mark.parametrize("dt", [0.003, 0.01])
def test_a_step_too_long_for_a_bond(molecule, dt):
    molecule.integrator = md.VelocityVerlet(dt)
    with pytest.raises(md.UnstableError, match=r"too long for harmonic_bond.*Try 0\.00(1|09) ps"):
        molecule.run(2000)
