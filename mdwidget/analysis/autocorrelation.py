"""The velocity autocorrelation function, its spectrum, and the diffusion coefficient from its integral."""

import math

import numpy as np

from ..base.checks import Floats
from ..base.constants import LIGHT_SPEED
from ..forces.listed import Bond
from ..forces.pair import Pair
from ..observing.blocks import UNKNOWN, Estimate, scaled, standard_error
from ..plotting.charts import Chart, Series
from ..simulation import Simulation
from .arguments import moving_atoms_of
from .base import MEASURED_COLOUR, NO_SAMPLES
from .correlation import Curve
from .green_kubo import GreenKubo, centre_of_mass_weights, is_finely_sampled

_MOST_ATOMS = 20_000
_PLAIN, _MASS_WEIGHTED = range(2)
# The share of the curvature at no lag that the samples must show. At the Nyquist frequency it is 0.41.
_LEAST_CURVATURE = 0.6
_MOST_DAMPING = 0.5  # friction times the interval. The trapezoidal rule is then 2% off.
_DISPLAY_UNIT = 1e3  # from nm^2/ps to 1e-5 cm^2/s
_ANGULAR = 2 * math.pi * LIGHT_SPEED  # from 1/cm to rad/ps


class VelocityAutocorrelation(GreenKubo):
    """The velocity autocorrelation function ``<v(0) . v(t)>``, its spectrum, and D from its integral.

    By the Green-Kubo relation, D is that integral over the number of dimensions. Samples may come at any
    intervals that resolve the motion. Velocities are from the centre of mass, unless some atoms are fixed;
    those are left out. Under a deformation they are relative to the flow.

    Args:
        element: follow only the atoms of this element, or of this selection.
        max_lag: the longest lag in ps, which sets the spectrum's resolution; by default 2,000 steps.
        plateau: the shortest and longest lag to read D between, in ps; by default where the integral levels.
        published: D in nm^2/ps, to show beside the measured one.
    """

    MOST_ORIGINS, WINDOWS = 64, 4
    NO_PLATEAU = "the integral has no plateau so far: run for longer, or raise max_lag"

    def __init__(
        self,
        sim: Simulation,
        element: str | None = None,
        *,
        max_lag: float | None = None,
        plateau: tuple[float, float] | None = None,
        published: float | None = None,
    ) -> None:
        super().__init__(sim, max_lag, plateau, published)
        atoms = moving_atoms_of(sim.system, element)
        if len(atoms) > _MOST_ATOMS:
            atoms = np.sort(np.random.default_rng(0).choice(atoms, _MOST_ATOMS, replace=False))
        mass = sim.system.mass[atoms]
        self._element, self._followed, self._atoms = element, atoms, self._on_device(atoms)
        self._weights = self._on_device(centre_of_mass_weights(sim)[:, None])
        self._mass = self._on_device(mass.repeat(3) / mass.sum()) if np.ptp(mass) else None
        self._channels = 1 if self._mass is None else 2
        self._begin()

    def _prepare(self) -> None:
        super()._prepare()
        sim = self._sim
        self._tumbles = sim.box is None and any(
            isinstance(term, Pair | Bond) for term in sim.interactions if term.name in sim.enabled
        )

    def _add(self) -> None:
        velocities = self._observer.velocities()
        now = (velocities[self._atoms] - (velocities * self._weights).sum(axis=0)).ravel()
        channels = [now / len(self._followed), *([] if self._mass is None else [now * self._mass])]
        self._correlate(now, channels, self._followed, self._observer)

    def _correlation(self) -> Curve:
        return self._correlator.curve(_PLAIN, self.WINDOWS).times(1 / self._sim.system.dimensions)

    def _is_resolved(self, correlation: Curve) -> bool:
        """Whether the function falls at first as fast as the forces say that it must.

        The samples alone cannot tell: a vibration that is sampled once a period seems to stand still.
        """
        step, frequency = correlation.first_step, self._rms_frequency()
        lag, start = float(correlation.lags[step]), correlation.values[0]
        if self._friction * correlation.spacing > _MOST_DAMPING:
            return False
        damping = math.exp(-self._friction * lag)
        noise = standard_error(damping * correlation.scatter[:, 0] - correlation.scatter[:, step])
        fall = damping - (correlation.values[step] - 2 * np.nan_to_num(noise)) / start
        expected = math.sqrt(damping) * (frequency * lag) ** 2 / 2
        return is_finely_sampled(frequency, lag) or bool(fall >= _LEAST_CURVATURE * expected)

    def _plateau(self, correlation: Curve) -> tuple[float, float] | None:
        return None if self._tumbles else super()._plateau(correlation)

    def _doubt(self) -> str:
        if self._tumbles and not self._sampling_problem(self._correlation()):
            return "no D, since with no box the atoms also turn as a whole: give the System a box"
        return super()._doubt()

    @property
    def diffusion(self) -> Estimate:
        """D in nm^2/ps, of which one is 0.01 cm^2/s. It is NaN while there is a `problem`."""
        with self._sim.lock:
            return self._coefficient()

    def _density_of_states(self) -> tuple[Floats, Floats, Floats]:
        """The wavenumbers up to the Nyquist limit, the density, and its scatter between blocks."""
        from scipy.fft import dct  # slow to import
        from scipy.interpolate import CubicSpline

        if self._sampling_problem(self._correlation()):
            return np.zeros(0), np.zeros(0), np.zeros((0, 0))
        curve = self._correlator.curve(_PLAIN if self._mass is None else _MASS_WEIGHTED, self.WINDOWS)
        lags, start = curve.lags, curve.values[0]
        values = curve.values / start
        scatter = (curve.scatter - curve.scatter[:, :1] * values) / start
        even = np.linspace(0, lags[-1], round(lags[-1] / curve.spacing) + 1)
        hann = np.cos(math.pi / 2 * np.arange(len(even)) / len(even)) ** 2
        rows = CubicSpline(lags, np.vstack([values, scatter]), axis=1)(even) * hann
        rows = dct(rows, type=1, n=2 * len(even) - 1) * (even[1] * _ANGULAR / math.pi)
        return np.linspace(0, math.pi / even[1] / _ANGULAR, rows.shape[1]), rows[0], rows[1:]

    @property
    def peak(self) -> Estimate:
        """The wavenumber of the spectrum's highest maximum away from zero, in 1/cm."""
        with self._sim.lock:
            return _highest_peak(*self._density_of_states())

    def spectrum(self) -> Chart:
        """A chart of the vibrational density of states against the wavenumber in 1/cm, with an area of 1.

        It is the cosine transform of the mass-weighted function under a Hann window, and is empty if the
        samples are too sparse for the motion.
        """
        with self._sim.lock:
            wavenumbers, density, scatter = self._density_of_states()
            problem = self._refusal or self._sampling_problem(self._correlation())
            problem = problem if self._samples else NO_SAMPLES
        peak = _highest_peak(wavenumbers, density, scatter)
        caption = f"Highest peak at {peak} cm⁻¹" if math.isfinite(peak.value) else "No peak"
        caption, label = problem[:1].upper() + problem[1:] or caption, self._element or "Measured"
        series = (
            Series("density_of_states", label, density, MEASURED_COLOUR, error=standard_error(scatter)),
        )
        axes = "wavenumber", "Wavenumber (1/cm)", "Density of states (cm)"
        return Chart("Vibrational spectrum", *axes, wavenumbers, series, (), caption)

    def arrays(self) -> dict[str, Floats]:
        with self._sim.lock:
            arrays = super().arrays() | self.spectrum().arrays()
        return arrays | {key: arrays[key] / _DISPLAY_UNIT for key in ("diffusion", "diffusion_error")}

    def _charts(self) -> tuple[Chart, ...]:
        correlation, diffusion = self._correlation(), scaled(self.diffusion, _DISPLAY_UNIT)
        vacf, running = correlation.times(self._sim.system.dimensions), correlation.integral()
        running = running.times(math.nan if self._sampling_problem(correlation) else _DISPLAY_UNIT)
        caption = self._caption(
            f"D = {diffusion} × 10⁻⁵ cm²/s" if math.isfinite(diffusion.value) else "",
            f"{self._published * _DISPLAY_UNIT:.4g} × 10⁻⁵ cm²/s" if self._published else "",
        )
        if self._published and self._friction:
            caption += "; the thermostat's friction lowers D"
        label, x = self._element or "Measured", ("lag", "Lag (ps)")
        first = (Series("vacf", label, vacf.values, MEASURED_COLOUR, error=vacf.errors),)
        second = (Series("diffusion", label, running.values, MEASURED_COLOUR, error=running.errors),)
        marks = self._marks(_DISPLAY_UNIT)
        return (
            Chart("Velocity autocorrelation", *x, "VACF (nm²/ps²)", vacf.lags, first, (), caption),
            Chart("Running integral", *x, "D (10⁻⁵ cm²/s)", vacf.lags, second, *marks),
        )


def _highest_peak(x: Floats, y: Floats, scatter: Floats) -> Estimate:
    """The top of a parabola through the highest maximum that stands out of the noise and the side lobes."""
    least = np.fmax(3 * standard_error(scatter), 0.05 * y.max(initial=0))
    rise = y - np.minimum.accumulate(y)
    tops = 1 + np.flatnonzero((y[1:-1] > y[:-2]) & (y[1:-1] >= y[2:]) & (rise > least)[1:-1])
    if not len(tops):
        return UNKNOWN
    top = tops[np.argmax(y[tops])]
    left, middle, right = y[top - 1 : top + 2]
    bend = 2 * middle - left - right
    shift = (right - left) / (2 * bend)
    error = standard_error(scatter[:, top - 1 : top + 2] @ [shift - 0.5, -2 * shift, shift + 0.5] / bend)
    return Estimate(float(x[top] + shift * x[1]), float(error * x[1]))
