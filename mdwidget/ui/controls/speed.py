"""The Speed slider."""

import math

from ..jupyter import widgets

_OPENING_RATE = 500  # steps per second: at a usual time step, atoms glide rather than jump between frames
_RATES = (8, 25_000)  # steps per second, between which the speed slider has stops


def _round_numbers(low: float, high: float) -> list[float]:
    """The numbers of the form 1, 2 or 5 times a power of ten, from low to high."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    numbers = (float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5))
    return [number for number in numbers if low <= number <= high]


def speed_stops(dt: float, steps_per_second: float = _OPENING_RATE) -> tuple[list[float], float]:
    """In ps of simulated time per second; and the one to open with."""
    speeds = _round_numbers(_RATES[0] * dt, _RATES[1] * dt)
    return speeds, min(speeds, key=lambda speed: abs(math.log(speed / (steps_per_second * dt))))


def speed_slider(dt: float, steps_per_second: float = _OPENING_RATE) -> widgets.SelectionSlider:
    """Its value is inf at the last stop."""
    speeds, opening = speed_stops(dt, steps_per_second)
    return widgets.SelectionSlider(
        description="Speed",
        options=[*((f"{speed:g} ps/s", speed) for speed in speeds), ("max", math.inf)],
        value=opening,
        tooltip="Simulated time per second",
    )
