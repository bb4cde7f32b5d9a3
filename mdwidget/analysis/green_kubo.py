"""The base class of the analyses that integrate a time correlation function."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from ..backends.observer import Observer
from ..base import checks
from ..base.checks import Floats
from ..integrate.brownian import Brownian
from ..observing.blocks import UNKNOWN, Blocks, Estimate
from ..plotting.charts import Rule
from ..plotting.style import TOTAL_COLOUR
from ..simulation import Simulation
from .arguments import optional_number
from .base import THEORY_COLOUR
from .conditional import ConditionalAnalysis, optional_interval
from .correlation import Correlator, Curve, plateau_of

_WINDOW = 2000  # steps: the longest lag, unless one is given
_FORCE_SAMPLES = 64  # the forces are read at one sample in so many, and at powers of two before that
_FINE = 0.3  # radians of the root-mean-square frequency between samples: under 1% of a spectrum is aliased


class GreenKubo(ConditionalAnalysis):
    """A transport coefficient as the plateau of the running integral of a correlation function."""

    _channels: int  # how many correlation functions it keeps
    MOST_ORIGINS: ClassVar[int]
    WINDOWS: ClassVar[float]  # the run is at least this many times as long as the longest lag
    NO_PLATEAU: ClassVar[str]

    def __init__(
        self,
        sim: Simulation,
        max_lag: float | None,
        plateau: tuple[float, float] | None,
        published: float | None,
    ) -> None:
        super().__init__(sim)
        self._max_lag = optional_number("max_lag", max_lag, above=0)
        self._given = optional_interval("plateau", plateau, "the shortest and the longest lag in ps")
        if self._given:
            checks.number("the first lag of plateau", self._given[0], at_least=0)
            if self._max_lag is not None and self._given[1] > self._max_lag:
                raise ValueError(f"plateau {plateau} ends beyond max_lag ({max_lag:g} ps): raise max_lag")
        self._published = optional_number("published", published, above=0)

    def _clear(self) -> None:
        self._correlator = Correlator(self._channels, _WINDOW, self.MOST_ORIGINS, 1.0)
        self._motion = Blocks(2)  # the sums of squared accelerations and velocities
        self._dt, self._friction = self._sim.integrator.dt, 0.0

    def _prepare(self) -> None:
        integrator = self._sim.integrator
        if isinstance(integrator, Brownian):
            raise ValueError(
                "the velocities of md.Brownian say nothing of the path: use an integrator with inertia, "
                "such as md.VelocityRescaling"
            )
        self._dt, self._friction = integrator.dt, integrator.atom_friction or 0.0
        longest = self._max_lag or max(_WINDOW * self._dt, self._given[1] if self._given else 0.0)
        window = math.ceil(longest / self._dt * (1 - 1e-9))
        self._correlator = Correlator(self._channels, window, self.MOST_ORIGINS, self._dt)

    def copy(self) -> Self:
        """The copy leaves out the time origins, which are large."""
        other = super().copy()
        other._correlator = self._correlator.without_origins()
        return other

    def _correlate(self, a: Any, channels: list[Any], atoms: Any, observer: Observer | None = None) -> None:
        """Add the present vectors, and at times measure how fast these atoms vibrate."""
        sim, number = self._sim, self._samples
        if not (self._last and self._last[0] is sim.history):
            self._correlator.interrupt()  # it was reset
        self._correlator.add(sim.step, a, channels, observer)
        if number % _FORCE_SAMPLES == 0 or number & (number - 1) == 0:
            self._motion.add([np.sum(each[atoms] ** 2) for each in _accelerations_and_velocities(sim)])

    def _rms_frequency(self) -> float:
        """In rad/ps. It comes from the forces, so it sees what the samples may be too sparse for."""
        accelerations, velocities = self._motion.mean()
        return math.sqrt(accelerations / velocities) if velocities > 0 else 0.0

    @abstractmethod
    def _correlation(self) -> Curve:
        """The function whose integral is the coefficient."""

    @abstractmethod
    def _is_resolved(self, correlation: Curve) -> bool: ...

    def _sampling_problem(self, correlation: Curve) -> str:
        if len(correlation.lags) and not correlation.values[0] > 0:
            return "the atoms are at rest: give them velocities"
        if len(correlation.lags) < 2:
            if self._correlator.missed:
                return "the samples are too sparse, farther apart than max_lag: sample more often"
            return "too few samples: run for longer"
        if self._is_resolved(correlation):
            return ""
        steps, rate = correlation.spacing / self._dt, max(self._rms_frequency(), self._friction, 1e-9)
        enough = max(int(min(steps / 2, _FINE / rate / self._dt)), 1)
        return f"samples {steps:.0f} steps apart are too sparse for the motion: sample every {enough}"

    def _plateau(self, correlation: Curve) -> tuple[float, float] | None:
        if self._sampling_problem(correlation):
            return None
        if self._given is None:
            return plateau_of(correlation)
        reached = correlation.lags[-1] + correlation.spacing >= self._given[1]
        return self._given if reached and correlation.weights(*self._given).max() > 0 else None

    def _doubt(self) -> str:
        correlation = self._correlation()
        return self._sampling_problem(correlation) or ("" if self._plateau(correlation) else self.NO_PLATEAU)

    def _coefficient(self, part: Curve | None = None) -> Estimate:
        """Of the correlation function, or of a part of it over the same lags."""
        correlation = self._correlation()
        lags = self._plateau(correlation)
        return (part or correlation).integral().mean(*lags) if lags else UNKNOWN

    def _marks(self, factor: float) -> tuple[tuple[Rule, ...], str]:
        """The rules and the caption of the running integral's chart, whose unit is `factor` times smaller."""
        lags = self._plateau(self._correlation()) or ()
        rules = [Rule("x", lag, name, TOTAL_COLOUR) for lag, name in zip(lags, ("Plateau", ""), strict=False)]
        if self._published is not None:
            rules.append(Rule("y", self._published * factor, "Published", THEORY_COLOUR))
        return tuple(rules), "Plateau from {:.3g} to {:.3g} ps".format(*lags) if lags else "No plateau"


def is_finely_sampled(frequency: float, lag: float) -> bool:
    return frequency * lag <= _FINE


def _accelerations_and_velocities(sim: Simulation) -> tuple[Floats, Floats]:
    """Along any constraints, and from the centre of mass if that is free to move."""
    context = sim.context
    accelerations, velocities = sim.forces() * context.mobility, context.array("velocities")
    if context.rigid:
        accelerations = context.rigid.velocities(accelerations, context.array("positions"), context.cell)
    weights = centre_of_mass_weights(sim)[:, None]
    return (
        accelerations - (weights * accelerations).sum(axis=0),
        velocities - (weights * velocities).sum(axis=0),
    )


def centre_of_mass_weights(sim: Simulation) -> Floats:
    """Each atom's share of the mass, or zeros if there is no drift to take away."""
    system = sim.system
    return np.asarray(system.mass / system.mass.sum() * (system.n_atoms > 1 and not len(system.fixed)))
