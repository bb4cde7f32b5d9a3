"""OpenMM's Monte Carlo barostats as Barostats that sample the same ensembles."""

from collections.abc import Callable
from typing import Any

from ...base.constants import BAR
from ...integrate.barostat import Barostat


def _bar(quantity: Any) -> Any:
    """A pressure in bar, or a surface tension in bar nm, in our units."""
    return BAR * quantity.value_in_unit(quantity.unit)


def _isotropic(force: Any) -> Barostat:
    return Barostat(_bar(force.getDefaultPressure()), impulsive=True)


def _anisotropic(force: Any) -> Barostat | None:
    scaled, given = (force.getScaleX(), force.getScaleY(), force.getScaleZ()), force.getDefaultPressure()
    pressures = tuple(_bar(given[axis]) if scaled[axis] else None for axis in range(3))
    return Barostat(pressures, coupling="anisotropic", impulsive=True) if any(scaled) else None


def _membrane(force: Any) -> Barostat:
    """Its weight is exp(-(U + P V - tension A) / kT), so the tension is that of both faces together."""
    pressure = _bar(force.getDefaultPressure())
    return Barostat(
        (pressure, pressure, None) if force.getZMode() == force.ZFixed else pressure,
        coupling="semi-isotropic" if force.getXYMode() == force.XYIsotropic else "anisotropic",
        surface_tension=_bar(force.getDefaultSurfaceTension()),
        constant_volume=force.getZMode() == force.ConstantVolume,
        impulsive=True,
    )


def _flexible(force: Any) -> Barostat:
    return Barostat(_bar(force.getDefaultPressure()), coupling="full", impulsive=True)


# By the name of OpenMM's class. All are impulsive: a Monte Carlo move feels the jumps at plain cutoffs.
BAROSTATS: dict[str, Callable[[Any], Barostat | None]] = {
    "MonteCarloBarostat": _isotropic,
    "MonteCarloAnisotropicBarostat": _anisotropic,
    "MonteCarloMembraneBarostat": _membrane,
    "MonteCarloFlexibleBarostat": _flexible,
}
