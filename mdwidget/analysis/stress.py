"""The pressure tensor through time, and the stress against the strain of a deformation."""

import math

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..base.constants import AVOGADRO
from ..core.pressure import pressure_volume
from ..integrate.deformation import ENTRIES, Deformation
from ..model.box import cell_of
from ..model.crystal_structure import crystal_volume
from ..observing.blocks import UNKNOWN, Blocks, Estimate, scaled
from ..plotting.charts import Chart, Rule, Series
from ..simulation import Simulation
from ..units import GPa
from .base import MEASURED_COLOUR, NO_SAMPLES, THEORY_COLOUR, Analysis
from .strain import direction_of, imposed_stretch, leading_rate, stretch_since, stretches
from .thermodynamics import pressure_unit, without_stress
from .trace import Trace

_COLOURS = dict(zip(ENTRIES, (MEASURED_COLOUR, THEORY_COLOUR, "#009e73") * 2, strict=True))
_START_UP = 0.25  # of shear strain, within which the response is still elastic and no viscosity
_FULL = 0.9  # of the box: a crystal that takes less has vacuum around it
_MILLIPASCAL_SECONDS = 1e21 / AVOGADRO  # in one kJ/mol/nm^3 ps


def _require_stress(sim: Simulation) -> None:
    if sim.box is None:
        raise ValueError("open space has no volume, and so no pressure tensor or stress")
    if name := without_stress(sim):
        raise ValueError(f"{name} gives no stress, so there is no pressure tensor while it is on")


class PressureTensor(Analysis):
    """The components of `sim.pressure_tensor()`: their curves against time, and their means.

    The curves are thinned, and go on through changes. The means hold every sample since the last change.
    """

    def __init__(self, sim: Simulation) -> None:
        super().__init__(sim)
        _require_stress(sim)
        self._names = tuple(name for name, place in ENTRIES.items() if max(place) < sim.system.dimensions)
        self.clear()

    def _clear(self) -> None:
        self._trace = Trace(1 + len(self._names))
        self._restart()

    def _restart(self) -> None:
        self._blocks, self._samples = Blocks(len(self._names)), 0

    def _sample(self) -> None:
        tensor = np.full((3, 3), np.nan) if without_stress(self._sim) else self._sim.pressure_tensor()
        values = [float(tensor[ENTRIES[name]]) for name in self._names]
        self._blocks.add(values)
        self._trace.add(self._sim.time, *values)

    @property
    def components(self) -> dict[str, Estimate]:
        """The means in kJ/mol/nm^3, by the names "xx", "yy", "zz", "xy", "xz" and "yz"."""
        with self._sim.lock:
            means, errors = self._blocks.mean().tolist(), self._blocks.error().tolist()
        return dict(zip(self._names, map(Estimate, means, errors), strict=True))

    def arrays(self) -> dict[str, Floats]:
        with self._sim.lock:
            return dict(zip(("time", *self._names), self._trace.columns(), strict=True))

    def _charts(self) -> tuple[Chart, ...]:
        (unit, size), curves = pressure_unit(self._sim), self.arrays()
        means = {name: scaled(mean, 1 / size) for name, mean in self.components.items()}

        def chart(title: str, names: tuple[str, ...]) -> Chart:
            series = tuple(Series(name, name, curves[name] / size, _COLOURS[name]) for name in names)
            rules = tuple(Rule("y", means[name].value, f"Mean {name}", _COLOURS[name]) for name in names)
            caption = f"{', '.join(f'{name} {means[name]}' for name in names)} {unit}"
            if not self.samples:
                rules, caption = (), NO_SAMPLES
            if name := without_stress(self._sim):
                rules, caption = (), f"No {title.lower()}, since {name} gives no stress"
            return Chart(
                title, "time", "Time (ps)", f"{title} ({unit})", curves["time"], series, rules, caption
            )

        axes = self._sim.system.dimensions
        return chart("Normal pressure", self._names[:axes]), chart("Shear pressure", self._names[axes:])


class StressStrain(Analysis):
    """The stress against the engineering strain of `sim.deformation`, and under steady shear the viscosity.

    Both are those of the deformation's fastest component, and count as positive in its direction. The stress
    is minus that component of `sim.pressure_tensor()`. The viscosity is the mean shear stress over the rate
    (Evans and Morriss, Phys. Rev. A 30, 1528, 1984).

    The curve goes on through changes, also of the rate, and stays when the deformation stops. It starts
    afresh with the next deformation, or with one in another direction.

    Args:
        material: True reports it as a test of a material does. The stress of a crystal with vacuum around it,
            such as a wire, is then per the crystal's own volume as the curve starts, and not the box's. The
            chart of a crystal, or of any stretch, is in GPa.
    """

    def __init__(self, sim: Simulation, *, material: bool = False) -> None:
        super().__init__(sim)
        self._material = checks.flag("material", material) and sim.system.dimensions == 3
        _require_stress(sim)
        self.clear()

    def _clear(self) -> None:
        self._trace, self._stretch = Trace(2), np.eye(3)
        self._direction: Deformation | None = None  # of the curve
        self._before: tuple[Floats, float] | None = None  # the box and the time, while the curve goes on
        self._blocks = Blocks()
        self._is_solid = False
        self._own_volume: float | None = None  # of a crystal that does not fill the box

    def _restart(self) -> None:
        """The last viscosity stays, beside its curve, once the deformation has stopped."""
        self._samples = 0
        if self._deformation():
            self._blocks = Blocks()

    def _deformation(self) -> Deformation | None:
        deformation = self._sim.deformation
        return None if deformation == Deformation() else deformation

    def _sample(self) -> None:
        sim, deformation = self._sim, self._deformation()
        if deformation is None or sim.box is None:
            self._before = None
            return
        direction, (name, rate) = direction_of(deformation), leading_rate(deformation)
        same_run = self._last is None or self._last[0] is sim.history
        if self._before and same_run and direction == self._direction:
            self._stretch = self._stretch @ stretch_since(sim, *self._before)
        else:
            self._clear()
            self._direction, self._stretch = direction, imposed_stretch(sim)
            if self._material:
                self._measure_sample(sim.box)
        self._before, sign = (sim.box, sim.time), math.copysign(1.0, rate)
        strain = sign * float((self._stretch - np.eye(3))[ENTRIES[name]])
        stress = -sign * float(sim.pressure_tensor()[ENTRIES[name]])
        if self._own_volume:
            stress *= pressure_volume(sim.context, sim.barostat) / self._own_volume
        self._trace.add(strain, stress)
        if _is_simple_shear(deformation) and strain >= _START_UP:
            self._blocks.add(stress / abs(rate))

    def _measure_sample(self, box: Floats) -> None:
        sim = self._sim
        each = crystal_volume(np.asarray(sim.positions), cell_of(box))
        self._is_solid = each is not None or stretches(sim.deformation)
        if each and each * sim.system.n_atoms < _FULL * sim.context.volume:
            self._own_volume = each * sim.system.n_atoms

    @property
    def viscosity(self) -> Estimate:
        """In kJ/mol/nm^3 ps, of which one is 0.00166 mPa s, from a strain of 0.25 on.

        It is NaN unless the deformation is a shear with one component.
        """
        with self._sim.lock:
            blocks = self._blocks
            return Estimate(float(blocks.mean()), float(blocks.error())) if blocks.count else UNKNOWN

    def arrays(self) -> dict[str, Floats]:
        with self._sim.lock:
            return dict(zip(("strain", "stress"), self._trace.columns(), strict=True))

    def _charts(self) -> tuple[Chart, ...]:
        unit, size = ("GPa", GPa) if self._is_solid else pressure_unit(self._sim)
        strain, stress = self._trace.columns()
        label, caption, stress = "Stress", "The box has not been deformed", stress / size
        if self._direction and len(strain):
            name, sign = leading_rate(self._direction)
            label = f"{'Tensile' if sign > 0 else 'Compressive'} stress along {name[0]}"
            label = label if name[0] == name[1] else f"Shear stress {name}"
            top = int(np.argmax(stress))
            digits = 0 if abs(stress[top]) > 100 else 3 if self._is_solid and abs(stress[top]) < 1 else 1
            caption = f"Largest stress {stress[top]:,.{digits}f} {unit}, at a strain of {strain[top]:.3f}"
            if self._own_volume:
                caption += f", per the crystal's own {self._own_volume:,.1f} nm³"
            elif self._is_solid:
                caption += ", per the box's volume"
        if self._blocks.count:
            flat = self._sim.system.dimensions == 2
            viscosity = scaled(self.viscosity, 1.0 if flat else _MILLIPASCAL_SECONDS)
            caption = (
                f"{caption}. " * self._is_solid
                + f"Viscosity {viscosity} {'ps kJ/mol/nm²' if flat else 'mPa s'}"
            )
        series = (Series("stress", label, stress, MEASURED_COLOUR),)
        return (
            Chart("Stress and strain", "strain", "Strain", f"{label} ({unit})", strain, series, (), caption),
        )


def _is_simple_shear(deformation: Deformation) -> bool:
    return not stretches(deformation) and sum(map(bool, vars(deformation).values())) == 1
