"""A py3Dmol animation of a stretch of a run, which works offline and stays in a saved notebook."""

import base64
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import py3Dmol

from ..base import checks
from ..base.checks import Floats, Indices
from ..base.interrupts import HeldInterrupt
from ..core.stepper import Stepper
from ..model.backbone import backbone_of
from ..model.system import System
from .snapshot import State, as_drawn, as_script, scene, script, solute, stored_atoms

MOST_POSITIONS = 1_000_000  # atoms times frames: 8 MB of notebook
_LEVELS = 2**16 - 1  # a coordinate is stored in two bytes
_SAME_SHAPE = 0.05  # a strain that hardly shows


def run_and_replay(stepper: Stepper, run: Callable[[int], None], steps: int, every: int) -> py3Dmol.view:
    """Take the steps with `run`, and animate them."""
    steps = checks.whole_number("steps", steps, at_least=1)
    every = checks.whole_number("every", every, at_least=1)
    atoms = stored_atoms(stepper.context.system)
    _check_size(len(atoms), -(-steps // every) + 1)

    def state() -> State:
        with HeldInterrupt():
            return stepper.context.array("positions"), stepper.context.box

    with stepper.lock:
        states = [state()]
        for done in range(0, steps, every):
            run(min(every, steps - done))
            states.append(state())
    return replay(stepper.context.system, atoms, states)


def _drawn(states: Sequence[State], dimensions: int) -> tuple[Floats, Floats | None]:
    """The frames, and the box to outline: the last one, which those of the same shape are scaled into.

    That would distort the atoms of a box that changes its shape. Each of those is wrapped into its own.
    """
    last, boxes = states[-1][1], [box for _, box in states if box is not None]
    if last is None:
        return as_drawn(np.array([x for x, _ in states], np.float64), None), None
    scalings = [np.linalg.solve(box, last) for box in boxes]
    shapes = np.array([each[:dimensions, :dimensions] / each[0, 0] for each in scalings])
    if np.abs(shapes - np.eye(dimensions)).max() < _SAME_SHAPE:
        return as_drawn(
            np.array([x @ each for (x, _), each in zip(states, scalings, strict=True)]), last
        ), last
    return np.array([as_drawn(*state) for state in states]), None


def replay(system: System, atoms: Indices, states: Sequence[State]) -> py3Dmol.view:
    """An animation of these atoms in these states."""
    animation: dict[str, Any] = {}
    _check_size(len(atoms), len(states))
    if len(backbone_of(system)):
        (drawn, animation["molecule"]), box = solute(system, atoms, states), None
    else:
        drawn, box = _drawn([(positions[atoms], box) for positions, box in states], system.dimensions)
    low = float(drawn.min())
    unit = (float(drawn.max()) - low) / _LEVELS or 1.0
    packed = base64.b64encode(np.rint((drawn - low) / unit).astype("<u2").tobytes()).decode()
    animation |= {"low": low, "unit": unit, "packed": packed}
    view = scene(system, atoms, drawn, box)
    view.startjs += f"{script()}\nmdwidgetReplay.play(viewer_UNIQUEID, {as_script(animation)});\n"
    return view


def _check_size(atoms: int, frames: int) -> None:
    if atoms * frames > MOST_POSITIONS:
        raise ValueError(
            f"a replay stores every frame in the notebook, and {frames:,} frames of {atoms:,} atoms are more "
            f"than its limit of {MOST_POSITIONS:,} positions: take fewer steps, or a larger `every`"
        )
