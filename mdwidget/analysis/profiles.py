"""The density and the flow velocity along an axis."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..expr.autodiff import derivative
from ..expr.graph import is_zero
from ..forces.evaluation import external_energies
from ..forces.placement import home_corner
from ..model.box import period_along_z, stacks_along_z
from ..observing.blocks import Blocks, Estimate
from ..plotting.charts import Chart, Series
from ..simulation import Simulation
from .arguments import atoms_of, check_simulation, massive_atoms_of, moving_atoms_of, optional_number
from .base import MEASURED_COLOUR, THEORY_COLOUR
from .conditional import ConditionalAnalysis, holding_terms, optional_interval
from .propagation import estimate_of, propagated
from .strain import imposed_stretch, rates_of

_MOST_BINS = 4000
# The structure factor of the box's longest wave at which a slab appears and vanishes. A gas has about 1.
_SLAB_FORMS, _SLAB_VANISHES = 20.0, 5.0
_SHIFTS = (0.0, 0.37, 1e4, -1e4)  # nm
_MOST_OUTSIDE = 0.01  # of the atoms


def _axis_number(what: str, name: object, sim: Simulation) -> int:
    if name == "z" and sim.system.dimensions == 2:
        raise ValueError(f"{what} is 'z', which a plane does not have: give 'x' or 'y'")
    return "xyz".index(checks.one_of(what, name, "xyz"[: sim.system.dimensions]))


class Profile(ConditionalAnalysis):
    """Sums over the atoms in layers across an axis, in a frame that follows their drift.

    The layers are shares of the box, so they stretch with it.
    """

    _rows: int  # how many sums a layer has

    def __init__(
        self,
        sim: Simulation,
        axis: str | None,
        atoms: Any,
        bins: int,
        centre: bool | str,
        limits: tuple[float, float] | None,
    ) -> None:
        super().__init__(sim)
        system = sim.system
        self._axis = system.dimensions - 1 if axis is None else _axis_number("axis", axis, sim)
        self._name, self._atoms = "xyz"[self._axis], self._on_device(atoms)
        self._bins = checks.whole_number("bins", bins, at_least=2)
        if self._bins > _MOST_BINS:
            raise ValueError(f"bins is {bins}: give at most {_MOST_BINS}")
        self._limits = optional_interval("limits", limits, "the lowest and the highest coordinate in nm")
        if limits is not None and sim.box is not None:
            raise ValueError("a profile spans the whole of a periodic box: leave limits out")
        self._centre = centre if isinstance(centre, str) else checks.flag("centre", centre)
        weights, chosen = (
            np.zeros(system.n_atoms),
            massive_atoms_of(system, centre if isinstance(centre, str) else None),
        )
        weights[chosen] = system.mass[chosen] / system.mass[chosen].sum()
        self._weights, self._device_weights = weights, self._on_device(weights)

    def _clear(self) -> None:
        self._blocks = Blocks(self._rows, self._bins + 1)  # the last layer is for atoms beyond the limits
        self._lengths = Blocks()
        self._follows = self._slab = False
        self._drift, self._before = 0.0, math.nan  # as shares of the length
        self._displaced: Floats | None = None

    def _prepare(self) -> None:
        sim, axis, system = self._sim, self._axis, self._sim.system
        held = bool(len(system.fixed)) or any(map(self._acts_along_axis, holding_terms(sim)))
        self._follows = isinstance(self._centre, str) or (self._centre and not held)
        if sim.box is None:
            along = sim.context.array("positions")[:, axis]
            along = along - self._follows * (along @ self._weights)
            margin = float(np.ptp(along)) / 2 or 1.0
            low, high = self._limits or (along.min() - margin, along.max() + margin)
            self._start, self._open_length = float(low / (high - low)), float(high - low)
            return
        causes = [cause for cause in (sim.barostat, sim.deformation) if cause]
        modes = [np.array(mode) for cause in causes for mode in cause.modes(system.dimensions)]
        if any(np.delete(mode[:, axis], axis).any() for mode in modes) or not stacks_along_z(self._turned()):
            raise ValueError(
                f"the box tilts along {self._name}, so layers across {self._name} do not join their periodic "
                "images: choose another axis"
            )
        self._start = float(home_corner(system)[np.argmax(np.abs(sim.box[:, axis]))])

    def _acts_along_axis(self, name: str) -> bool:
        """Whether this external term minds a shift along the axis. The walls of a channel do not."""
        context = self._sim.context
        part, direction = context.forcefield.fields[name], np.eye(3)[self._axis]
        if part.driven:  # it may be at zero just now
            return not is_zero(derivative(part.energy, "xyz"[self._axis]))
        points = context.array("positions")[part.indices[:, 0]]
        here, *shifted = (
            external_energies(part.energy, part.values, points + x * direction) for x in _SHIFTS
        )
        return not all(np.allclose(here, there, rtol=1e-9, atol=1e-12) for there in shifted)

    def _turned(self) -> Floats:
        """The box, with the axis in the place of z."""
        assert self._sim.box is not None
        return np.roll(self._sim.box, 2 - self._axis, axis=1)

    def _offset(self, shares: Any) -> float:
        """How far the frame has moved, as a share of the length."""
        sim, xp, weights = self._sim, self._observer.xp, self._device_weights
        angles = 2 * math.pi * shares
        sums = xp.stack([(weights * values).sum() for values in (shares, xp.cos(angles), xp.sin(angles))])
        middle, cosine, sine = self._observer.to_host(sums).tolist()
        if sim.box is None:
            return float(middle)
        # Centring a uniform fluid on its densest part would give it a hump.
        strength = (cosine**2 + sine**2) / np.sum(self._weights**2)
        if (slab := bool(strength > (_SLAB_VANISHES if self._slab else _SLAB_FORMS))) != self._slab:
            self._clear()
            self._samples, self._follows, self._slab = 0, True, slab
        if slab:  # its circular mean, which vapour that crosses the faces does not move
            return math.atan2(sine, cosine) / (2 * math.pi) - (self._start + 0.5)
        displaced = sim.stepper.displacements.total()
        if displaced is self._displaced and not math.isnan(self._before):
            self._drift += middle - self._before
        self._before, self._displaced = middle, displaced  # an edit, such as wrapping, is no drift
        return self._drift

    def _add(self) -> None:
        sim, xp = self._sim, self._observer.xp
        length = self._open_length if sim.box is None else period_along_z(self._turned())
        shares = self._observer.positions()[:, self._axis] / length
        shares = shares[self._atoms] - (self._offset(shares) if self._follows else 0.0) - self._start
        if sim.box is None:
            layers = xp.where((shares >= 0) & (shares < 1), shares * self._bins, self._bins)
        else:
            shares = shares - xp.floor(shares)
            layers = xp.minimum(shares * self._bins, self._bins - 1)
        layers, rows = layers.astype(np.int32), self._values((shares + self._start) * length, length)
        sums = xp.stack([xp.bincount(layers, weights=row, minlength=self._bins + 1) for row in rows])
        self._blocks.add(self._observer.to_host(sums))
        self._lengths.add(length)

    @abstractmethod
    def _values(self, coordinates: Any, length: float) -> list[Any]:
        """What each atom adds to the sums of its layer, of which the first is its weight."""

    def _doubt(self) -> str:
        weights = self._blocks.mean()[0]
        if (outside := weights[-1] / weights.sum()) > _MOST_OUTSIDE:
            return f"{outside:.0%} of the atoms are beyond the ends: give wider limits"
        return ""

    def _middles(self) -> Floats:
        """Those of the layers, in nm. There are none before the first sample."""
        if not self._lengths.count:
            return np.zeros(0)
        return np.asarray(((np.arange(self._bins) + 0.5) / self._bins + self._start) * self._lengths.mean())

    def _frame(self) -> str:
        if self._slab:
            return "centred on the slab"
        return "following the centre of mass" if self._follows else "in fixed layers"

    def _chart(self, title: str, label: str, series: tuple[Series, ...], caption: str) -> tuple[Chart, ...]:
        return (Chart(title, "position", f"{self._name} (nm)", label, self._middles(), series, (), caption),)


class DensityProfile(Profile):
    """The number density in layers across an axis, in 1/nm^3; in a plane 1/nm^2, and in open space 1/nm.

    Args:
        axis: "x", "y" or "z"; by default z, or y in a plane.
        element: count only the atoms of this element, or of this selection.
        bins: the number of layers.
        centre: True keeps a slab in the middle of the box, and otherwise follows the centre of mass, unless
            walls, tethers or fixed atoms hold it along the axis. An element's name follows its atoms in any
            case. False keeps the layers where they are.
        limits: the lowest and highest coordinate in open space, in nm; by default twice the atoms' extent.
    """

    _rows = 1

    def __init__(
        self,
        sim: Simulation,
        axis: str | None = None,
        element: str | None = None,
        *,
        bins: int = 100,
        centre: bool | str = True,
        limits: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(sim, axis, atoms_of(check_simulation(sim).system, element), bins, centre, limits)
        self._element = element
        self._begin()

    def _values(self, coordinates: Any, length: float) -> list[Any]:
        size = length if self._sim.box is None else self._sim.context.volume
        return [self._observer.xp.full(len(coordinates), self._bins / size)]

    def _charts(self) -> tuple[Chart, ...]:
        shown, sim = len(self._middles()), self._sim
        density, error = self._blocks.mean()[0, :shown], self._blocks.error()[0, :shown]
        unit = "/nm" if sim.box is None else "/nm²" if sim.system.dimensions == 2 else "/nm³"
        result = f"Highest density {density.max():.4g} {unit}, {self._frame()}" if shown else ""
        series = (Series("density", self._element or "Measured", density, MEASURED_COLOUR, error=error),)
        return self._chart("Density profile", f"Density (1{unit})", series, self._caption(result))


class VelocityProfile(Profile):
    """The flow velocity in layers across an axis: the momentum of their moving atoms over their mass.

    Unlike `sim.velocities`, it includes the flow of a deformation, as far as that varies along the axis.

    Args:
        axis: across the layers; by default as the deformation shears, or else z, or y in a plane.
        component: of the velocity; by default as the deformation shears, or else the first other axis.
        element: take only the atoms of this element, or of this selection.
        bins: the number of layers.
        fit: the lowest and highest coordinate to fit the shear rate between, in nm; by default all.
        centre: as for `DensityProfile`.
        limits: as for `DensityProfile`.
        published: the shear rate in 1/ps, to show beside the measured one.
    """

    _rows = 3

    def __init__(
        self,
        sim: Simulation,
        axis: str | None = None,
        component: str | None = None,
        element: str | None = None,
        *,
        bins: int = 20,
        fit: tuple[float, float] | None = None,
        centre: bool | str = True,
        limits: tuple[float, float] | None = None,
        published: float | None = None,
    ) -> None:
        atoms = moving_atoms_of(check_simulation(sim).system, element)
        shears = np.abs(np.tril(rates_of(sim.deformation), -1))
        if axis is None and shears.any():
            axis = "xyz"[int(shears.max(axis=1).argmax())]
        super().__init__(sim, axis, atoms, bins, centre, limits)
        usual = int(shears[self._axis].argmax()) if self._axis else 1
        self._component = usual if component is None else _axis_number("component", component, sim)
        self._element, self._mass = element, self._on_device(sim.system.mass[atoms])
        self._range = optional_interval("fit", fit, "the lowest and the highest coordinate in nm")
        self._published = optional_number("published", published)
        self._begin()

    def _values(self, coordinates: Any, length: float) -> list[Any]:
        gradient = np.linalg.solve(imposed_stretch(self._sim), rates_of(self._sim.deformation))
        flow = float(gradient[self._axis, self._component]) * coordinates
        velocities = self._observer.velocities()[self._atoms, self._component] + flow
        return [self._mass, self._mass * coordinates, self._mass * velocities]

    def _fitted(self) -> Any:
        """The layers with atoms in them, within the range of the fit."""
        middles, (low, high) = self._middles(), self._range or (-math.inf, math.inf)
        filled = self._blocks.mean()[0, : len(middles)] > 0
        return np.flatnonzero(filled & (middles >= low) & (middles <= high))

    def _line(self) -> tuple[Estimate, Floats]:
        """The slope and the values of a straight line, by least squares weighted with the layers' masses."""
        layers, middles = self._fitted(), self._middles()
        line = np.full(len(middles), np.nan)
        if len(layers) < 2:
            return Estimate(math.nan, math.nan), line

        def slope(sums: Floats) -> Any:
            mass, moment, momentum = sums[:, layers]
            # Leaving out a block may empty a layer, which then has no place and no weight.
            arms = np.where(mass > 0, moment / mass - moment.sum() / mass.sum(), 0.0)
            return np.sum(arms * momentum) / np.sum(arms**2 * mass)

        rate = estimate_of(slope, self._blocks)
        mass, moment, momentum = self._blocks.mean()[:, layers].sum(axis=1)
        line[layers] = momentum / mass + rate.value * (middles[layers] - moment / mass)
        return rate, line

    @property
    def shear_rate(self) -> Estimate:
        """The slope of a straight line through the profile, in 1/ps."""
        with self._sim.lock:
            return self._line()[0]

    def _doubt(self) -> str:
        if len(self._fitted()) < 2:
            return "fewer than two layers have atoms to fit a shear rate to: give more bins, or a wider fit"
        return super()._doubt()

    def _charts(self) -> tuple[Chart, ...]:
        (rate, line), label = self._line(), f"Velocity along {'xyz'[self._component]} (nm/ps)"
        velocity, error = propagated(lambda sums: (sums[2] / sums[0])[: len(line)], self._blocks)
        result = f"Shear rate {rate} /ps, {self._frame()}" if math.isfinite(rate.value) else ""
        series = (
            Series("velocity", self._element or "Measured", velocity, MEASURED_COLOUR, "points", error),
            Series("fit", "Fit", line, THEORY_COLOUR, "dashed"),
        )
        published = "" if self._published is None else f"{self._published:g}"
        return self._chart("Velocity profile", label, series, self._caption(result, published))
