"""GRO files."""

from collections.abc import Iterator

import numpy as np

from .labels import Labels, check_columns
from .state import FAR_REMEDY, State


def lines(labels: Labels, state: State) -> Iterator[str]:
    state = state.upright()
    check_columns("a coordinate", state.positions, 4, "nm", FAR_REMEDY)
    check_columns("a velocity", state.velocities, 3, "nm/ps", "write .pdb, .cif or .xyz, which have none")
    names, blank = labels.atom_names(5), [""] * len(labels.ids)
    residues = zip(
        labels.wrapped_ids(5, blank, blank),
        labels.fitted("residue names", labels.residue_names, 5),
        strict=True,
    )
    heads = [f"{number:5}{name:5}" for number, name in residues]
    yield f"Written by mdwidget, t= {state.time:.5f} step= {state.step}"
    yield f"{len(names):5}"
    rows = np.hstack([state.positions, state.velocities]).tolist()
    for atom, (residue, name, row) in enumerate(zip(labels.residue.tolist(), names, rows, strict=True), 1):
        numbers = "{:8.3f}{:8.3f}{:8.3f}{:8.4f}{:8.4f}{:8.4f}".format(*row)
        yield f"{heads[residue]}{name:>5}{atom % 100_000:5}{numbers}"
    box = np.zeros(9) if state.box is None else state.box.ravel()[[0, 4, 8, 1, 2, 3, 5, 6, 7]]
    yield "".join(f" {value:9.5f}" for value in (box if box[3:].any() else box[:3]))
