"""Steady deformation of the box: its settings and its equations."""

from dataclasses import dataclass

from ..base.checks import number
from .barostat import Mode
from .matrices import IDENTITY, inverse, matrix, plus, product
from .operations import Operation, Variables
from .strain import deform, virial_work

# Where each rate stands in a strain, which acts on rows from the right: xy adds a share of y to x.
ENTRIES = {"xx": (0, 0), "yy": (1, 1), "zz": (2, 2), "xy": (1, 0), "xz": (2, 0), "yz": (2, 1)}
STRAIN_TIME = "strain_time"


def strain_cell(v: Variables, dimensions: int) -> None:
    """From the box at the time t, which is the first one times 1 + rates t, to that a step later."""
    given = {place: v[f"rate_{name}"] for name, place in ENTRIES.items() if max(place) < dimensions}
    rates = matrix(lambda a, b: given.get((a, b), 0.0))
    per_time = product(inverse(plus(IDENTITY, rates, v[STRAIN_TIME])), rates)
    v[STRAIN_TIME] += v["dt"]
    deform(v, matrix(lambda a, b: per_time[a][b] * v["dt"]), dimensions)
    v["work"] += virial_work(v, plus(v.matrix("strain"), v.matrix("slowing"), -1.0)) / 2


@dataclass(frozen=True, kw_only=True)
class Deformation:
    """Stretch or shear the box at steady rates of engineering strain, in 1/ps.

    After a time t the side along x is 1 + xx t times what it was when the deformation began. With xy the
    flow along x grows with y, as v_x = xy y, and likewise for xz and yz. The atoms follow the SLLOD equations
    (Evans and Morriss, Phys. Rev. A 30, 1528, 1984), so their velocities are those relative to the flow.
    """

    xx: float = 0.0
    yy: float = 0.0
    zz: float = 0.0
    xy: float = 0.0
    xz: float = 0.0
    yz: float = 0.0

    def __post_init__(self) -> None:
        vars(self).update({name: number(name, rate) for name, rate in vars(self).items()})

    def __repr__(self) -> str:
        return f"Deformation({', '.join(f'{name}={rate!r}' for name, rate in vars(self).items() if rate)})"

    def modes(self, dimensions: int) -> tuple[Mode, ...]:
        """The ways in which it changes the box."""
        moving = [name for name, rate in vars(self).items() if rate]
        if across := [name for name in moving if max(ENTRIES[name]) >= dimensions]:
            raise ValueError(f"a plane has no z axis to deform along: leave out {' and '.join(across)}")
        return tuple(_only(ENTRIES[name]) for name in moving)

    def operations(self, dt: float, dimensions: int) -> tuple[Operation, ...]:
        """The strain comes with the drift of each step, so the forces are evaluated only once."""
        numbers = {f"rate_{name}": rate for name, rate in vars(self).items()} | {"dt": dt}
        return (Operation(strain_cell, 1, (dimensions,), numbers, (STRAIN_TIME,), opens_step=True),)


def _only(place: tuple[int, int]) -> Mode:
    return tuple(map(tuple, matrix(lambda a, b: float((a, b) == place))))


def check_deformation(deformation: object) -> None:
    if not isinstance(deformation, Deformation | None):
        raise TypeError(
            f"{deformation!r} is no deformation: give one such as md.Deformation(xy=0.01), or None"
        )
