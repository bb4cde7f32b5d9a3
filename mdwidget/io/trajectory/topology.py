"""The PDB file that names a trajectory's atoms: run.pdb beside run.dcd, or run.dcd.pdb if that is taken.

Its first line has a hash of the rest. So a file that was edited, or that is a user's own, is never touched.
"""

import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...base.atomic import replacing
from ...model.system import System
from ..writers import pdb
from ..writers.labels import Labels
from ..writers.state import State
from .backups import numbered
from .format import Frame

_FARTHEST = 99.0  # nm: PDB's columns hold no more in every direction


def provide(trajectory: Path, system: System, frame: Frame, is_new: bool) -> Path:
    """One that is there already serves for a trajectory that goes on."""
    own = _find(trajectory)
    if own and not is_new:
        return own
    text = "".join(f"{line}\n" for line in pdb.lines(Labels(system), _state(system, frame))).encode("ascii")
    text = _mark(trajectory, text) + text
    if own and own.read_bytes() == text:
        return own
    if own:  # its trajectory was renamed or deleted
        with numbered(own, "earlier") as name:
            own.replace(name)
    target = _vacant(trajectory)
    with replacing(target) as file:
        file.write(text)
    return target


def follow(trajectory: Path, moved: Path) -> Path | None:
    """Take it along with a trajectory that has got another name."""
    own = _find(trajectory)
    return own and own.replace(_vacant(moved))


def _state(system: System, frame: Frame) -> State:
    """Its positions are only for looking at, so none may stop a recording."""
    state = State(frame.step, frame.time, frame.positions, frame.positions, frame.box).upright()
    state = state.whole(system, wrap=bool(np.abs(state.positions).max() > _FARTHEST))
    box = state.box if state.box is not None and np.abs(state.box).max() < 50 * _FARTHEST else None
    return state._replace(positions=state.positions.clip(-_FARTHEST, 10 * _FARTHEST), box=box)


def _mark(trajectory: Path, rest: bytes) -> bytes:
    kind, digest = trajectory.suffix.lower(), hashlib.sha256(rest).hexdigest()[:16]
    return f"REMARK   1 The atoms of a {kind} file from mdwidget, {digest}\n".encode()


def _names(trajectory: Path) -> Iterator[Path]:
    yield trajectory.with_suffix(".pdb")
    yield trajectory.with_name(f"{trajectory.name}.pdb")
    for number in itertools.count(1):
        yield trajectory.with_name(f"{trajectory.name}.{number:03}.pdb")


def _vacant(trajectory: Path) -> Path:
    return next(name for name in _names(trajectory) if not os.path.lexists(name))


def _find(trajectory: Path) -> Path | None:
    start = _mark(trajectory, b"").rpartition(b" ")[0]
    for place, name in enumerate(_names(trajectory)):
        if place and not os.path.lexists(name):
            break
        if name.is_file() and not name.is_symlink() and os.access(name, os.R_OK):
            with name.open("rb") as file:
                first = file.readline(len(start) + 20)
                if first.startswith(start) and first == _mark(trajectory, file.read()):
                    return name
    return None
