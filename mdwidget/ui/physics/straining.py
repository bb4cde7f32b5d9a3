"""The barostats and deformations that the widget offers, and how the two are made to go together."""

import dataclasses
from typing import Any

import numpy as np

from ...analysis.strain import direction_of, leading_rate, rates_of, stretches
from ...integrate.barostat import COUPLINGS, Barostat
from ...integrate.deformation import Deformation
from ...model.box import fractional, sides_of
from ...simulation import Simulation

# The usual strain per time step. A liquid's shear stress then stands out of the noise, and a crystal
# yields within a few thousand steps.
_SHEAR_PER_STEP, _STRETCH_PER_STEP = 5e-4, 5e-5
# The barostat's tau beside a stretch. Its pressure lags by about the modulus times the strain in that time.
_TENSILE_STEPS = 40
_VACUUM = 0.6  # nm with no atom, which is more than lies between a crystal's layers
_FEWEST_ATOMS, _MOST_ATOMS = 100, 50_000  # in which to look for that: fewer leave gaps by chance


def couplings(dimensions: int) -> list[str]:
    return [each for each in COUPLINGS if dimensions == 3 or each != "semi-isotropic"]


def directions(dimensions: int) -> dict[str, Deformation]:
    """Deformations at a rate of 1, by name."""
    axes, planes = "xyz"[:dimensions], ("xy", "xz", "yz")[: 3 if dimensions == 3 else 1]
    return {
        **{f"Shear {plane}": Deformation(**{plane: 1.0}) for plane in planes},
        **{f"Stretch {axis}": Deformation(**{2 * axis: 1.0}) for axis in axes},
        **{f"Compress {axis}": Deformation(**{2 * axis: -1.0}) for axis in axes},
    }


def opening_direction(sim: Simulation) -> str:
    """Shear, unless there is vacuum beside the atoms: a wire or a slab is pulled along its length."""
    assert sim.box is not None
    dimensions, sample = sim.system.dimensions, np.asarray(sim.positions)
    if len(sample) < _FEWEST_ATOMS:
        return "Shear xy"
    depths = np.sort(
        fractional(sample[:: 1 + len(sample) // _MOST_ATOMS], sim.box)[:, :dimensions] % 1, axis=0
    )
    gaps = np.diff(depths, axis=0, append=depths[:1] + 1).max(axis=0) * sides_of(sim.box)[:dimensions]
    whole = np.flatnonzero(gaps < _VACUUM)
    return f"Stretch {'xyz'[whole[0]]}" if 0 < len(whole) < dimensions else "Shear xy"


def usual_rate(direction: Deformation, dt: float) -> float:
    return float(f"{(_STRETCH_PER_STEP if stretches(direction) else _SHEAR_PER_STEP) / dt:.1g}")


def at_rate(direction: Deformation, rate: float) -> Deformation:
    return Deformation(**{name: share * rate for name, share in vars(direction).items()})


def in_words(deformation: Deformation) -> str:
    """To follow "began to"."""
    name, rate = leading_rate(deformation)
    what = f"{'stretch' if rate > 0 else 'compress'} the box along {name[0]}"
    what = what if name[0] == name[1] else "shear the box"
    is_simple = np.count_nonzero(rates_of(direction_of(deformation))) == 1
    return f"{what if is_simple else 'deform the box'} at {abs(rate):.3g} per ps"


def shifted(barostat: Barostat, old: float, new: float) -> Barostat:
    """With every pressure moved as from `old` to `new`, so that differences between the axes stay."""
    given = barostat.pressure
    if isinstance(given, tuple):
        return dataclasses.replace(barostat, pressure=tuple(p if p is None else p - old + new for p in given))
    return dataclasses.replace(barostat, pressure=new)


def with_coupling(barostat: Barostat, coupling: str) -> Barostat:
    try:
        return dataclasses.replace(barostat, coupling=coupling)
    except ValueError:
        membrane = coupling == "isotropic" and (barostat.surface_tension or barostat.constant_volume)
        has = "a membrane's settings" if membrane else "different pressures for the axes"
        raise ValueError(f"it has {has}, which {coupling} coupling cannot keep") from None


def beside(barostat: Barostat, deformation: Deformation | None, dimensions: int, dt: float) -> Barostat:
    """The barostat, less what the deformation changes: it holds a stretched axis, as in a tensile test."""
    rates, coupling = rates_of(deformation), barostat.coupling
    given = barostat.targets(dimensions)[:dimensions]
    targets = tuple(None if rates[axis, axis] else target for axis, target in enumerate(given))
    if all(target is None for target in targets):
        raise ValueError("the deformation would leave the barostat no axis to change")
    if barostat.constant_volume and targets != given:
        raise ValueError("a barostat at constant volume needs all three axes")
    sheared = any(None not in (targets[a], targets[b]) for a, b in np.argwhere(np.tril(rates, -1)))
    if (coupling == "full" and sheared) or (coupling == "semi-isotropic" and targets[0] != targets[1]):
        coupling = "anisotropic"
    if targets == given:
        return dataclasses.replace(barostat, coupling=coupling)
    tau = barostat.tau or _TENSILE_STEPS * dt
    return dataclasses.replace(barostat, pressure=targets, tau=tau, coupling=coupling)


def changes_for(
    sim: Simulation, barostat: Barostat | None, deformation: Deformation | None
) -> dict[str, Any]:
    """The settings that differ. A deformation that is set again would start from the present box."""
    wanted = {"barostat": barostat, "deformation": deformation}
    return {name: each for name, each in wanted.items() if each != getattr(sim, name)}


def set_both(sim: Simulation, barostat: Barostat | None, deformation: Deformation | None) -> None:
    """In one change, since either alone may clash with what the other was."""
    with sim.lock:
        if changes := changes_for(sim, barostat, deformation):
            with sim.stepper.transaction(moves_atoms=True):
                sim.stepper.set_straining(**changes)
