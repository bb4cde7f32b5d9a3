"""Stochastic cell rescaling: the barostat's settings and its equations."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from ..base import checks
from ..base.constants import BAR
from ..expr.math import exp, maximum, minimum, sqrt, where
from .matrices import Matrix, contract, matrix, plus
from .operations import Operation, Variables, period_for
from .strain import deform, virial_work, volume
from .variables import AXES

COUPLINGS = ("isotropic", "semi-isotropic", "anisotropic", "full")
_LONGEST_PERIOD, _RESCALINGS_PER_TAU = 40, 10
_FIRST_STRAIN, _LEAST_STRAIN, _LARGEST_DRIFT = 1e-3, 1e-5, 0.02  # of ln V
_MEMORY = 0.9  # the weight of the earlier moves in the estimate of the bulk modulus
PISTONS = tuple(f"piston_{k}" for k in range(6))  # for each mode, the half of its next move that is known
# A way in which the box may change: the entries of a strain, whose squares add up to 1.
Mode: TypeAlias = tuple[tuple[float, ...], ...]


def _mode(entries: Mapping[tuple[int, int], float]) -> Mode:
    size = math.hypot(*entries.values())
    return tuple(map(tuple, matrix(lambda a, b: entries.get((a, b), 0.0) / size)))


def _dilation(modes: tuple[Mode, ...]) -> tuple[Mode, int]:
    """The mode that stretches all coupled axes at once, and their number. It is usually the stiffest."""
    entries = {(a, a): mode[a][a] for mode in modes for a in range(3) if mode[a][a]}
    keeps_volume = min(entries.values()) < 0
    return modes[0] if keeps_volume else _mode(dict.fromkeys(entries, 1.0)), len(entries)


def pressure_of(v: Variables, dimensions: int, impulsive: bool = False) -> Matrix:
    """The pressure tensor of the clusters' centres of mass."""
    total = plus(v.matrix("motion"), v.matrix("virial"))
    total = plus(total, v.matrix("impulse")) if impulsive else total
    # The tail's virial holds a uniform fluid's jumps, which must not be counted twice.
    tail = v["tail_energy"] if impulsive else v["tail_virial"] / dimensions
    return matrix(lambda a, b: (total[a][b] + (a == b < dimensions) * tail / volume(v)) / volume(v))


def _half_drift(v: Variables, excess: Any) -> Any:
    return minimum(maximum(v["mobility"] * excess, -v["limit"]), v["limit"]) / 2


def rescale_cell(v: Variables, modes: tuple[Mode, ...], dimensions: int, impulsive: bool) -> None:
    """Each mode drifts with the pressure's excess along it, and diffuses.

    Half of the drift and of the noise is left over from the last move, as in `Brownian`. So the volumes'
    distribution is right to second order in the time between two moves.
    """
    (dilation, axes), size, smooth = _dilation(modes), volume(v), pressure_of(v, dimensions)
    kT = where(v["kT"] < 0, 2 * v["kinetic"] / maximum(v["freedom"], 1.0), v["kT"])
    v["last_pressure"] = contract(smooth, dilation) / math.sqrt(axes)
    pressure = pressure_of(v, dimensions, impulsive)
    height = reduce(maximum, (abs(vector[2]) for vector in v.matrix("box")))  # as `model.box.period_along_z`
    targets = [v.vector("target")[a] - (a < 2) * v["surface_tension"] / height for a in range(3)]
    excess = matrix(lambda a, b: pressure[a][b] - (a == b) * targets[a])

    modulus = maximum(v["modulus"], maximum(v["atoms"] * kT / size / 2, v["largest_target"]))
    v["mobility"] = where((modulus > 0) & (v["weight"] > 0), v["taus_per_move"] / (axes * modulus), 0.0)
    spread = sqrt(2 * kT / size * v["mobility"])
    v["limit"] = maximum(_LARGEST_DRIFT / math.sqrt(axes), spread)
    logarithm = matrix(lambda a, b: 0.0)
    for k, mode in enumerate(modes):
        noise = spread * v.normal(k) / 2
        logarithm = plus(logarithm, mode, v[PISTONS[k]] + _half_drift(v, contract(excess, mode)) + noise)
        v[PISTONS[k]], v[f"offset_{k}"] = noise, contract(plus(excess, smooth, -1.0), mode)
    # The first move measures the modulus.
    probe = matrix(lambda a, b: dilation[a][b] * _FIRST_STRAIN / math.sqrt(axes))
    logarithm = matrix(lambda a, b: where(v["weight"] > 0, logarithm[a][b], probe[a][b]))
    v["last_dilation"] = contract(logarithm, dilation) * math.sqrt(axes)
    strain = matrix(lambda a, b: exp(logarithm[a][a]) - 1 if a == b else logarithm[a][b])
    deform(v, strain, dimensions)
    v["work"] += virial_work(v, v.matrix("strain")) / 2


def finish_move(v: Variables, modes: tuple[Mode, ...], dimensions: int) -> None:
    """With the pressure after the move: its work, half of the next drift, and the estimate of the modulus."""
    v["work"] -= virial_work(v, v.matrix("slowing")) / 2
    (dilation, axes), pressure = _dilation(modes), pressure_of(v, dimensions)
    for k, mode in enumerate(modes):
        v[PISTONS[k]] += _half_drift(v, contract(pressure, mode) + v[f"offset_{k}"])
    now = contract(pressure, dilation) / math.sqrt(axes)
    old = where(v["weight"] > 0, v["modulus"], -1.0)
    # The response to a tiny move, as in a cold solid, is mostly rounding: the estimate then stays.
    response = v["modulus"] * _LEAST_STRAIN**2 - (now - v["last_pressure"]) * v["last_dilation"]
    v["response"] = _MEMORY * v["response"] + response
    v["weight"] = _MEMORY * v["weight"] + v["last_dilation"] ** 2 + _LEAST_STRAIN**2
    measured = abs(v["response"]) / v["weight"]
    # A rate that followed every fluctuation would bias the volume.
    v["modulus"] = where((old / 4 <= measured) & (measured <= 2 * old), old, measured)


@dataclass(frozen=True, repr=False)
class Barostat:
    """Stochastic cell rescaling holds the pressure, by changing the box.

    With isotropic coupling d ln V = (P - pressure) dt / (B tau) + sqrt(2 kT / (B V tau)) dW, where the bulk
    modulus B is estimated during the run (Bernetti and Bussi, J. Chem. Phys. 153, 114107, 2020). With
    another, each way in which the box may change follows its own part of the pressure tensor.

    Args:
        pressure: in kJ/mol/nm^3, where one bar is `1 * md.units.bar`. Or one for each axis, where None
            holds that axis.
        tau: the relaxation time of a gas's volume in ps; a liquid's is longer. None is 400 time steps.
        coupling: "isotropic" scales all axes alike, "semi-isotropic" x and y alike and z by itself, and
            "anisotropic" each by itself. "full" also shears the box.
        surface_tension: in kJ/mol/nm^2, summed over the interfaces, which lie across z.
        constant_volume: z makes up for x and y, as for a membrane under tension.
        impulsive: count the jumps of the energy at plain cutoffs in the pressure. It then samples the volumes
            that a Monte Carlo barostat does.
    """

    pressure: float | tuple[float | None, ...]
    tau: float | None = None
    _: KW_ONLY
    coupling: str = "isotropic"
    surface_tension: float = 0.0
    constant_volume: bool = False
    impulsive: bool = False

    def __post_init__(self) -> None:
        own = vars(self)
        own["pressure"] = _as_pressure(self.pressure)
        own["tau"] = None if self.tau is None else checks.number("tau", self.tau, above=0)
        own["surface_tension"] = checks.number("surface_tension", self.surface_tension)
        own |= {key: checks.flag(key, own[key]) for key in ("constant_volume", "impulsive")}
        checks.one_of("coupling", self.coupling, COUPLINGS)
        x, y, z = self.targets(3 if isinstance(self.pressure, float) else len(self.pressure))
        if self.coupling == "isotropic" and len({x, y, z} - {None}) > 1:
            raise ValueError(
                f"pressure {self.pressure} differs between the axes: pass coupling='anisotropic'"
            )
        if self.coupling == "semi-isotropic" and x != y:
            raise ValueError(
                f"semi-isotropic coupling scales x and y alike, but their pressures are {x} and {y}: "
                "give (lateral, lateral, normal), or pass coupling='anisotropic'"
            )
        if self.coupling == "isotropic" and (
            self.constant_volume or (self.surface_tension and z is not None)
        ):
            raise ValueError("a membrane needs z to move by itself: pass coupling='semi-isotropic'")
        if self.surface_tension and x is None and y is None:
            raise ValueError("a surface tension acts along x and y, which are both held: give one a pressure")
        if self.constant_volume and None in (x, y, z):
            raise ValueError("at constant volume z makes up for x and y: give all three axes a pressure")

    def __repr__(self) -> str:
        def written(unit: float, digits: int) -> str:
            given = self.pressure if isinstance(self.pressure, tuple) else (self.pressure,)
            text = ", ".join("None" if each is None else f"{each / unit:.{digits}g}" for each in given)
            return f"({text})" if len(given) > 1 else text

        usual = vars(Barostat(0.0)) | {"pressure": self.pressure, "tau": self.tau}
        options = [f", {key}={value!r}" for key, value in vars(self).items() if value != usual[key]]
        tau = "" if self.tau is None else f", tau={self.tau:g} ps"
        rest = tau + "".join(options)
        return f"<Barostat at {written(1, 6)} kJ/mol/nm^3, which is {written(BAR, 5)} bar{rest}>"

    @property
    def mean_pressure(self) -> float:
        """Over the axes that it does not hold."""
        given = self.pressure if isinstance(self.pressure, tuple) else (self.pressure,)
        return statistics.fmean(each for each in given if each is not None)

    def targets(self, dimensions: int) -> tuple[float | None, ...]:
        """The pressure along x, y and z; None where the axis is held."""
        given = self.pressure if isinstance(self.pressure, tuple) else (self.pressure,) * dimensions
        if len(given) != dimensions:
            raise ValueError(
                f"the barostat has {len(given)} pressures: give one, or {dimensions}, for each axis"
            )
        return (*given, None)[:3]

    def modes(self, dimensions: int) -> tuple[Mode, ...]:
        """The ways in which it changes the box. They are orthogonal."""
        axes = [a for a, target in enumerate(self.targets(dimensions)) if target is not None]
        if dimensions == 2 and (
            self.coupling == "semi-isotropic" or self.surface_tension or self.constant_volume
        ):
            raise ValueError("a plane has no z axis: use coupling='anisotropic', with a pressure for x and y")
        groups = {"isotropic": [axes], "semi-isotropic": [[a for a in axes if a < 2], [2] * (2 in axes)]}
        stretches: list[dict[tuple[int, int], float]] = [
            {(a, a): 1.0 for a in group} for group in groups.get(self.coupling, [[a] for a in axes]) if group
        ]
        if self.constant_volume:
            stretches = [{(0, 0): 1.0, (1, 1): 1.0, (2, 2): -2.0}]
            stretches += [{(0, 0): 1.0, (1, 1): -1.0}] * (self.coupling != "semi-isotropic")
        shears = [{(a, b): 1.0} for a in axes for b in axes if b < a and self.coupling == "full"]
        return tuple(map(_mode, stretches + shears))

    def operations(self, dt: float, dimensions: int) -> tuple[Operation, ...]:
        """The move, and what follows from the forces after it."""
        period = period_for(self.tau or math.inf, dt, _RESCALINGS_PER_TAU, _LONGEST_PERIOD)
        targets, modes = [each or 0.0 for each in self.targets(dimensions)], self.modes(dimensions)
        numbers = {f"target_{axis}": target for axis, target in zip(AXES, targets, strict=True)} | {
            "largest_target": max(map(abs, targets)),
            "surface_tension": self.surface_tension,
            "taus_per_move": min(period * dt / self.tau if self.tau else 1, 1 / _RESCALINGS_PER_TAU),
        }
        state = "modulus", "response", "weight", *PISTONS[: len(modes)]
        return (
            Operation(rescale_cell, period, (modes, dimensions, self.impulsive), numbers),
            Operation(finish_move, period, (modes, dimensions), state=state),
        )


def _as_pressure(given: Any) -> float | tuple[float | None, ...]:
    if (
        isinstance(given, str)
        or not isinstance(given, Iterable)
        or (isinstance(given, np.ndarray) and not given.ndim)
    ):
        return checks.number("pressure", given)
    each = tuple(None if value is None else checks.number("pressure", value) for value in given)
    if len(each) not in (2, 3):
        raise ValueError(f"the barostat has {len(each)} pressures: give one, or one for each axis")
    if not set(each) - {None}:
        raise ValueError(
            "the barostat holds every axis: give one of them a pressure, or set sim.barostat = None"
        )
    return each


def check_barostat(barostat: object) -> None:
    if not isinstance(barostat, Barostat | None):
        raise TypeError(
            f"{barostat!r} is no barostat: give one such as md.Barostat(1 * md.units.bar), or None"
        )
