"""External potentials: energies of an atom's position."""

import numpy as np

from ...base.checks import Floats, Indices
from ...expr.graph import Real
from ...expr.math import sqrt, where
from ...model.system import System
from ..decorators import external
from ..interaction import Parameter
from ..listed import External

NO_WALL = 1e9  # nm
_ACCELERATION = Parameter(0.0, "nm/ps^2", slider=(-0.1, 0.1))
_FIELD = Parameter(0.0, "kJ/mol/nm/e", slider=(-200, 200))
_STIFFNESS = Parameter(1000.0, "kJ/mol/nm^2", slider=(0, 5000))
_LOW, _HIGH = Parameter(-NO_WALL, "nm", slider=(0, 1)), Parameter(NO_WALL, "nm", slider=(1, 5))
_CENTRE = Parameter(0.0, "nm", slider=(0, 2))


@external(label="Uniform field")
def UniformField(
    x: Real, y: Real, z: Real, q: Real, m: Real,
    gx: Real = _ACCELERATION, gy: Real = _ACCELERATION, gz: Real = _ACCELERATION,
    Ex: Real = _FIELD, Ey: Real = _FIELD, Ez: Real = _FIELD,
) -> Real:  # fmt: skip
    """Gravity g and an electric field E, which pull with the force m g + q E.

    U = -(m g + q E) . (x, y, z).
    """
    return -((m * gx + q * Ex) * x + (m * gy + q * Ey) * y + (m * gz + q * Ez) * z)


class _Facing(External):
    def values_in(self, system: System, rows: Indices) -> dict[str, float | Floats]:
        values = super().values_in(system, rows)
        for axis in "xyz":
            if np.any(values[f"{axis}_min"] > values[f"{axis}_max"]):
                raise ValueError(f"{axis}_min of {self.name} is above its {axis}_max: swap them")
        return values


@external.of_kind(_Facing)(label="Walls")
def SoftWalls(
    x: Real, y: Real, z: Real, k: Real = _STIFFNESS,
    x_min: Real = _LOW, x_max: Real = _HIGH,
    y_min: Real = _LOW, y_max: Real = _HIGH,
    z_min: Real = _LOW, z_max: Real = _HIGH,
) -> Real:  # fmt: skip
    """Flat walls wherever a limit is given: k d^2 / 2 at a depth d beyond one."""

    def depth2(position: Real, low: Real, high: Real) -> Real:
        below = where(position < low, (low - position) ** 2, 0)
        return below + where(position > high, (position - high) ** 2, 0)

    return k / 2 * (depth2(x, x_min, x_max) + depth2(y, y_min, y_max) + depth2(z, z_min, z_max))


@external(label="Container")
def SphericalContainer(
    x: Real, y: Real, z: Real,
    radius: Real = Parameter(None, "nm", slider=(0.5, 5), positive=True), k: Real = _STIFFNESS,
    cx: Real = _CENTRE, cy: Real = _CENTRE, cz: Real = _CENTRE,
) -> Real:  # fmt: skip
    """A round wall about the point (cx, cy, cz): k d^2 / 2 at a depth d beyond the radius."""
    distance2 = (x - cx) ** 2 + (y - cy) ** 2 + (z - cz) ** 2
    return where(distance2 > radius**2, k / 2 * (sqrt(distance2) - radius) ** 2, 0)


@external(label="Tether")
def Tether(x: Real, y: Real, z: Real, x0: Real, y0: Real, z0: Real, k: Real = _STIFFNESS) -> Real:
    """A spring from each atom to (x0, y0, z0), which is where it started unless given.

    U = k ((x - x0)^2 + (y - y0)^2 + (z - z0)^2) / 2.
    """
    return k / 2 * ((x - x0) ** 2 + (y - y0) ** 2 + (z - z0) ** 2)
