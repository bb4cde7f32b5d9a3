"""Extended XYZ, with a column for each label that the System was given."""

from collections.abc import Iterator

from ..ase import label_arrays
from ..trajectory.xyz import head, species
from .labels import Labels
from .state import State

_WIDEST = 80


def lines(labels: Labels, state: State) -> Iterator[str]:
    system, columns, properties = labels.system, [], ""
    for name, values in label_arrays(system).items():
        properties += f":{name}:{'S' if isinstance(values[0], str) else 'I'}:1"
        columns.append(labels.fitted("labels", list(map(str, values)), _WIDEST))
    yield head(system, state.box, state.step, state.time, properties)
    for label, (x, y, z), *more in zip(
        species(system), (10 * state.positions).tolist(), *columns, strict=True
    ):
        yield " ".join([f"{label} {x:.6f} {y:.6f} {z:.6f}", *more])
