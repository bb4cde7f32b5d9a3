"""How far a box has been strained, seen through its flips."""

import numpy as np

from ..base.checks import Floats
from ..integrate.deformation import ENTRIES, STRAIN_TIME, Deformation
from ..simulation import Simulation


def rates_of(deformation: Deformation | None) -> Floats:
    """Its rates in 1/ps, as the matrix that acts on rows from the right."""
    rates = np.zeros((3, 3))
    for name, rate in vars(deformation or Deformation()).items():
        rates[ENTRIES[name]] = rate
    return rates


def leading_rate(deformation: Deformation) -> tuple[str, float]:
    """The name of its fastest component, and that rate."""
    return max(vars(deformation).items(), key=lambda item: abs(item[1]))


def direction_of(deformation: Deformation) -> Deformation:
    """The same deformation at a leading rate of 1 or -1, rounded so that equal directions compare equal."""
    size = abs(leading_rate(deformation)[1]) or 1.0
    return Deformation(**{name: float(f"{rate / size:.12g}") for name, rate in vars(deformation).items()})


def stretches(deformation: Deformation | None) -> bool:
    """Whether it changes the length of a side. Then, unlike shear, it has no steady state."""
    return bool(rates_of(deformation).diagonal().any())


def imposed_stretch(sim: Simulation, earlier: float = 0.0) -> Floats:
    """The deformation gradient of `sim.deformation` from its beginning until `earlier` ps ago."""
    elapsed = sim.stepper.coupling.state.get(STRAIN_TIME, 0.0)
    return np.eye(3) + rates_of(sim.deformation) * (elapsed - earlier)


def stretch_since(sim: Simulation, box: Floats, time: float) -> Floats:
    """The deformation gradient F from `box`, which `sim` had at `time`: a point x is carried to x @ F.

    A flip replaces box vectors by others of the same lattice, and moves no atom. The rates tell how many
    there have been. Hold the simulation's lock.
    """
    now = sim.box
    assert now is not None
    if np.tril(rates_of(sim.deformation), -1).any():
        imposed = np.linalg.lstsq(imposed_stretch(sim, sim.time - time), imposed_stretch(sim))[0]
        flips = np.rint(now @ np.linalg.pinv(box @ imposed))
        now = np.asarray(np.linalg.solve(np.eye(3) + np.tril(flips, -1), now), np.float64)
    return np.asarray(np.linalg.solve(box, now), np.float64)
