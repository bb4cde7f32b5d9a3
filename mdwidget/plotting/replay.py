"""A py3Dmol animation of a stretch of a run, which works offline and stays in a saved notebook."""

import base64
import json
from collections.abc import Callable, Sequence
from importlib import resources

import numpy as np
import py3Dmol

from ..base import checks
from ..base.checks import Floats
from ..base.interrupts import HeldInterrupt
from ..core.stepper import Stepper
from ..model.system import System
from .snapshot import as_drawn, scene

MOST_POSITIONS = 1_000_000  # atoms times frames: 8 MB of notebook
_LEVELS = 2**16 - 1  # a coordinate is stored in two bytes


def run_and_replay(stepper: Stepper, run: Callable[[int], None], steps: int, every: int) -> py3Dmol.view:
    """Take the steps with `run`, and animate them. Every frame is scaled into the last one's box."""
    steps = checks.whole_number("steps", steps, at_least=1)
    every = checks.whole_number("every", every, at_least=1)
    _check_size(stepper.context.system.n_atoms, -(-steps // every) + 1)

    def state() -> tuple[Floats, Floats | None]:
        with HeldInterrupt():
            return stepper.context.array("positions"), stepper.context.box

    with stepper.lock:
        states = [state()]
        for done in range(0, steps, every):
            run(min(every, steps - done))
            states.append(state())
    last = states[-1][1]
    frames = [x if box is None or last is None else x @ np.linalg.solve(box, last) for x, box in states]
    return replay(stepper.context.system, frames, last)


def replay(system: System, frames: Sequence[Floats], box: Floats | None) -> py3Dmol.view:
    """An animation of these frames, which are unwrapped positions in nm."""
    _check_size(system.n_atoms, len(frames))
    drawn = as_drawn(np.array(frames, dtype=np.float64), box)
    low = float(drawn.min())
    unit = (float(drawn.max()) - low) / _LEVELS or 1.0
    packed = base64.b64encode(np.rint((drawn - low) / unit).astype("<u2").tobytes()).decode()
    player = (resources.files("mdwidget") / "static" / "replay.js").read_text(encoding="utf-8")
    animation = json.dumps({"low": low, "unit": unit, "packed": packed})
    view = scene(system, drawn, box)
    view.startjs += f"{player}\nmdwidgetReplay.play(viewer_UNIQUEID, {animation});\n"
    return view


def _check_size(atoms: int, frames: int) -> None:
    if atoms * frames > MOST_POSITIONS:
        raise ValueError(
            f"a replay stores every frame in the notebook, and {frames:,} frames of {atoms:,} atoms are more "
            f"than its limit of {MOST_POSITIONS:,} positions: take fewer steps, or a larger `every`"
        )
