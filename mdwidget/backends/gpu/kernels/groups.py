"""Groups that move at a set velocity, as `integrate.motion` describes."""

import math
from typing import Any

from numba import float64

from ..intrinsics.primitives import device, like
from ..records import Moving


@device
def shifted(x: float, shift: Any, step: Any, epsilon: float) -> Any:
    digit, limit = float64(epsilon), float64(2)
    while abs(x) > limit:
        digit, limit = 2 * digit, 2 * limit
    digits = math.floor(shift * (step + 1) / digit) - math.floor(shift * step / digit)
    return x + like(x, digits * digit)


@device
def move_with_group(identity: int, x: Any, force: Any, halves: Any, step: Any, moving: Moving) -> Any:
    """Add the work of the halves of steps on either side of these forces, and return the next position."""
    (_, closing, opening), place = halves, moving.places[identity] if moving.serial else -1
    if place < 0:
        return x[0], x[1], x[2], x[3]
    a, b, c = moving.shifts[3 * place], moving.shifts[3 * place + 1], moving.shifts[3 * place + 2]
    share = (0.5 if closing else 0.0) + (0.5 if opening else 0.0)
    moving.work[place] -= share * (a * force[0] + b * force[1] + c * force[2])
    n, epsilon = float64(step), moving.epsilon
    return shifted(x[0], a, n, epsilon), shifted(x[1], b, n, epsilon), shifted(x[2], c, n, epsilon), x[3]
