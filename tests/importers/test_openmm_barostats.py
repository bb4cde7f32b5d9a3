"""Imported barostats sample the boxes that OpenMM's do. Run this file to take OpenMM's figures again."""

import dataclasses

import numpy as np
import openmm as mm
import pytest
from support.ensembles import BAR, block_average, series
from support.systems import lattice

import mdwidget as md

Membrane = mm.MonteCarloMembraneBarostat


def argon(positions, side, cutoff, barostat, corrected=False):
    system, force = mm.System(), mm.NonbondedForce()
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(cutoff)
    force.setUseDispersionCorrection(corrected)
    for _ in positions:
        system.addParticle(39.95)
        force.addParticle(0, 0.34, 0.996)
    system.setDefaultPeriodicBoxVectors(*side * np.eye(3))
    system.addForce(force)
    system.addForce(barostat)
    return system, positions


def liquid(corrected):
    return argon(lattice(216, (2.22,) * 3, 0.03), 2.22, 0.85, mm.MonteCarloBarostat(100, 100), corrected)


def crystal(barostat):
    barostat.setFrequency(2)
    system, positions = argon(md.build.lattice("fcc", 3, constant=0.535).positions, 1.605, 0.66, barostat)
    system.getForce(0).setUseSwitchingFunction(True)
    system.getForce(0).setSwitchingDistance(0.55)
    return system, positions


def membrane(xy, z):
    return crystal(Membrane(500, 300, 40, getattr(Membrane, xy), getattr(Membrane, z)))


CASES = {
    "liquid": lambda: liquid(False),
    "corrected liquid": lambda: liquid(True),
    "anisotropic": lambda: crystal(mm.MonteCarloAnisotropicBarostat((300, 0, 600), 40, True, False, True)),
    "membrane": lambda: membrane("XYIsotropic", "ZFree"),
    "membrane of fixed height": lambda: membrane("XYAnisotropic", "ZFixed"),
    "membrane of fixed volume": lambda: membrane("XYIsotropic", "ConstantVolume"),
    "flexible": lambda: crystal(mm.MonteCarloFlexibleBarostat(500, 40)),
}
# OpenMM 8.6.1: the means of `shape`, and their standard errors.
OPENMM = {
    "liquid": ([11.01604, 2.22497, 2.22497], [0.01054, 0.00071, 0.00071]),
    "corrected liquid": ([10.60455, 2.19693, 2.19693], [0.00948, 0.00065, 0.00065]),
    "anisotropic": ([4.23041, 1.64525, 1.60212], [0.00129, 0.00074, 0.00069]),
    "membrane": ([4.26022, 1.63461, 1.59453], [0.00141, 0.00067, 0.0012]),
    "membrane of fixed height": ([4.261, 1.63013, 1.605], [0.00128, 0.00081, 0.0]),
    "membrane of fixed volume": ([4.13452, 1.61657, 1.58224], [0.0, 0.00055, 0.00107]),
    "flexible": ([4.22777, 1.61674, 1.61523], [0.00243, 0.00165, 0.00136]),
}


def shape(box):
    """The volume in nm^3, and the sides along x and z in nm."""
    return np.linalg.det(box), box[0][0], box[2][2]


def by_openmm(case):
    system, positions = CASES[case]()
    integrator = mm.LangevinMiddleIntegrator(system.getForce(1).getDefaultTemperature(), 2, 0.01)
    context = mm.Context(system, integrator, mm.Platform.getPlatformByName("CPU"), {"Threads": "1"})
    context.setPositions(positions)
    integrator.step(3000)
    shapes = []
    for _ in range(3000 if "liquid" in case else 1000):
        integrator.step(100 if "liquid" in case else 20)
        shapes.append(shape(context.getState().getPeriodicBoxVectors(asNumpy=True)._value))
    return block_average(np.array(shapes), 20)


def by_us(case, backend, samples=200):
    sim = md.from_openmm(*CASES[case](), backend=backend, seed=1)
    sim.integrator = md.Langevin(0.01, sim.integrator.temperature, 2.0)
    sim.barostat = dataclasses.replace(sim.barostat, tau=0.2)
    sim.run(2000)
    return block_average(series(sim, lambda: shape(sim.box), samples, 100 if "liquid" in case else 70), 20)


@pytest.mark.slow
@pytest.mark.parametrize("case", OPENMM)
def test_the_mean_box_is_openmms(case, backend):
    (found, error), (expected, their_error) = by_us(case, backend), OPENMM[case]
    both = np.hypot(error, their_error)
    assert (np.abs(found - expected) <= 5 * both + 1e-5).all() and (both < 0.007 * found).all()


def imported(barostat):
    system, positions = argon([[0, 0, 0], [1, 1, 1]], 3.0, 0.85, barostat)
    return md.from_openmm(system, positions, backend="cpu")


@pytest.mark.parametrize(
    ("xy", "coupling"), [("XYIsotropic", "semi-isotropic"), ("XYAnisotropic", "anisotropic")]
)
@pytest.mark.parametrize("z", ["ZFree", "ZFixed", "ConstantVolume"])
def test_every_mode_of_the_membrane_barostat(xy, coupling, z):
    sim = imported(Membrane(2, 200, 310, getattr(Membrane, xy), getattr(Membrane, z)))
    assert sim.barostat.targets(3) == pytest.approx((2 * BAR, 2 * BAR, None if z == "ZFixed" else 2 * BAR))
    assert sim.barostat.surface_tension == pytest.approx(200 * BAR)
    assert (sim.barostat.coupling, sim.barostat.constant_volume) == (coupling, z == "ConstantVolume")
    assert sim.integrator.temperature == 310


def test_a_barostat_that_openmm_would_not_run_is_left_out():
    for off in (
        mm.MonteCarloBarostat(1, 300, 0),
        mm.MonteCarloAnisotropicBarostat((1, 1, 1), 300, *[False] * 3),
    ):
        sim = imported(off)
        assert sim.barostat is None and sim.integrator.temperature is None


if __name__ == "__main__":
    for name in CASES:
        print(f"{name!r}: {tuple(each.round(5).tolist() for each in by_openmm(name))},", flush=True)
