"""`sim.write`: the present state as a structure file."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from ..base.atomic import replacing
from ..base.interrupts import HeldInterrupt
from ..core.stepper import Stepper
from .read import PACKED, format_of
from .writers import cif, gro, pdb, xyz
from .writers.labels import Labels
from .writers.state import State

WRITERS = {"pdb": pdb.lines, "cif": cif.lines, "gro": gro.lines, "xyz": xyz.lines}


def write(stepper: Stepper, path: str | os.PathLike[str], wrap: bool) -> list[str]:
    """Returns notes on what the format could not hold."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path is a {type(path).__name__}: give a file's name, such as 'now.pdb'")
    name = Path(path).name
    if (kind := format_of(name)) not in WRITERS:
        raise ValueError(
            f"cannot write {name!r}: end its name in .pdb, .cif, .gro or .xyz. For a trajectory call "
            "sim.record, and for the whole state sim.save"
        )
    with stepper.lock, HeldInterrupt():
        context = stepper.context
        positions, velocities = context.array("positions"), context.array("velocities")
        state = State(stepper.step, stepper.time, positions, velocities, context.box)
    labels = Labels(context.system)
    try:
        _store(path, WRITERS[str(kind)](labels, state.whole(context.system, wrap)))
    except OverflowError as error:
        raise ValueError(f"cannot write {name}: {error}") from None
    return [f"{name}: {note}" for note in labels.notes]


def _store(path: str | os.PathLike[str], lines: Iterable[str]) -> None:
    packed = PACKED.get(Path(path).suffix.lower())
    with replacing(path) as file, packed(file, "wb") if packed else contextlib.nullcontext(file) as stream:
        stream.writelines(f"{line}\n".encode("ascii") for line in lines)
