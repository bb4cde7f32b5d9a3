"""Leaves the hills of metadynamics, as `forces.hills` does, on a grid that cannot grow."""

import math
from typing import Any

from ....forces.hills import REACH
from ...cpu.simd.vectors import larger, smaller
from .atoms import thermal_energy
from .primitives import exp

# In `hill_numbers`: these two, and then AXIS_SIZE for each of two axes. With one variable, the second has one
# node and no width.
HEIGHT, BIAS_FACTOR, FIRST_AXIS = range(3)
PLACE, WIDTH, SPACING, FIRST, NODES, TURNS, AXIS_SIZE = range(7)


def _profile(s: Any, numbers: Any, axis: int, node: int) -> float:
    width, spacing, turns = numbers[axis + WIDTH], numbers[axis + SPACING], int(numbers[axis + TURNS])
    if not width:
        return 1.0
    variance, centre = width * width - spacing * spacing / 3, s.stage_variables[int(numbers[axis + PLACE])]
    height = 0.0
    for turn in range(-turns, turns + 1):
        apart = (numbers[axis + FIRST] + node) * spacing - centre + math.tau * turn
        height += exp(-apart * apart / (2 * variance))
    return height * width / math.sqrt(variance)  # type: ignore[no-any-return]


def _reached(s: Any, numbers: Any, axis: int) -> tuple[int, int]:
    """The first and the end of the nodes."""
    nodes = numbers[axis + NODES]
    if numbers[axis + TURNS] or not numbers[axis + WIDTH]:
        return 0, int(nodes)
    middle = s.stage_variables[int(numbers[axis + PLACE])] / numbers[axis + SPACING] - numbers[axis + FIRST]
    reach = REACH * numbers[axis + WIDTH] / numbers[axis + SPACING]
    return int(smaller(larger(middle - reach, 0.0), nodes)), int(smaller(larger(middle + reach, 0.0), nodes))


def deposit(s: Any, layer: Any) -> None:
    """The layer is entered, and has just been measured."""
    numbers, table, second = layer.hill_numbers, s.stage_table, FIRST_AXIS + AXIS_SIZE
    scale, bias = (numbers[BIAS_FACTOR] - 1) * thermal_energy(s), s.energies[layer.hill_term]
    height = numbers[HEIGHT] * (exp(-larger(bias, 0.0) / scale) if scale else 1.0 * (bias <= 0))
    (first_row, end_row), (first, end) = _reached(s, numbers, FIRST_AXIS), _reached(s, numbers, second)
    for row in range(first_row, end_row):
        along = height * _profile(s, numbers, FIRST_AXIS, row)
        for node in range(first, end):
            table[row * int(numbers[second + NODES]) + node] += along * _profile(s, numbers, second, node)
