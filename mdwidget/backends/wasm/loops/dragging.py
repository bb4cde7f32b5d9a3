"""Pulls one atom by a spring, as the widget's drag does. The spring is the last layer that has forces."""

import math
from typing import Any

from ....forces.transient import TOO_FAST_KT
from ...cpu.loops.coupling import unwrapped
from ...cpu.simd.access import call, load_row, state_at, store
from ...cpu.simd.vectors import count_from, image_of_row, lane, larger, smaller, total, widen
from ...cpu.state import ROW
from ..numbers import ANCHOR, PULL_STIFFNESS
from .atoms import add_velocity, centre_velocity, project, thermal_energy, update_forces
from .primitives import array_at, exp

# The rows of `drag`. The page gives the first two, as it draws them.
TO, START, IMAGE, LAST_TO, DRIFT, THERMAL, DRAG_SIZE = range(0, 7 * ROW, ROW)


def grab(s: Any) -> None:
    drag = s.drag
    away = unwrapped(s, s.pulled) - load_row(drag, START)
    store(drag, IMAGE, away - image_of_row(away, s.variables))
    store(drag, LAST_TO, load_row(drag, TO))
    store(drag, DRIFT, centre_velocity(s))
    drag[THERMAL], s.pulled_at = thermal_energy(s), s.draw


def pull(s: Any) -> None:
    """Put the anchor near the atom, and damp that while the pointer moves or it is far too fast."""
    drag, at, position = s.drag, ROW * s.rank[s.pulled], unwrapped(s, s.pulled)
    stiffness, stretch, to = s.springs[2 * s.pulled], s.springs[2 * s.pulled + 1], load_row(drag, TO)
    reach = (to + load_row(drag, IMAGE) - position) * smaller(widen(load_row(s.weight, at)) * 1e30, 1.0)
    anchor = position + reach * (stretch / larger(stretch, math.sqrt(total(reach * reach))))
    for axis in range(3):
        s.numbers[ANCHOR + axis] = lane(anchor, axis)
    s.numbers[PULL_STIFFNESS] = stiffness
    store(array_at(s.order, state_at(s, s.layers[s.n_layers - 1]).listed[1]), 0, count_from(s.pulled, 0))
    velocity, moved = widen(load_row(s.velocity, at)), to - load_row(drag, LAST_TO)
    if total(moved * moved) or s.mass[at] * total(velocity * velocity) / 2 > TOO_FAST_KT * drag[THERMAL]:
        frequency = math.sqrt(stiffness * s.weight[at])
        store(s.velocity, at, velocity * exp(-frequency * (s.draw - s.pulled_at) * s.dt))
        project(s)
    store(drag, LAST_TO, to)
    s.pulled_at = s.draw
    call(s.derive, s, 0, 0)
    update_forces(s)
    call(s.settle, s, 0, 0)


def release(s: Any) -> None:
    """Once the spring's layer has gone. Left in, the drag's momentum would pass for heat ever after."""
    if not s.is_external:
        add_velocity(s, load_row(s.drag, DRIFT) - centre_velocity(s))
    call(s.settle, s, 0, 0)
