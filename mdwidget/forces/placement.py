"""Which periodic image of each atom an external term acts on: the drawn one, however far it has diffused."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..base.checks import Floats
from ..expr.autodiff import derivative
from ..expr.graph import Real, substitute, symbol
from ..model.box import fractional
from ..model.system import System
from .evaluation import external_energies
from .interaction import Interaction
from .listed import External
from .parts import TIME, ListedPart, Parts

ANCHORS = ("x0", "y0", "z0")
OFFSETS = ("x offset", "y offset", "z offset")  # with their spaces, these can be no parameter's name
FAR_EDIT = 0.25  # boxes: an atom that an edit moves farther gets a new image
_FAR = 20  # boxes
_PRESSED = 25.0  # kJ/mol: an atom that starts this far into a wall may just be bouncing off it


@dataclass(frozen=True, eq=False)
class Placement:
    """The chosen images, with a row for each atom of an external term. They stay as the atoms cross faces."""

    start: Floats  # where the atom was when the term was added: x0, y0 and z0, unless the term has its own
    images: Floats  # how many of each box vector lie between its unwrapped position and where the term acts

    def recounted(self, old: Floats | None, new: Floats | None) -> "Placement":
        """The same offsets in the vectors of another box, of which they need be no whole number."""
        if old is None or new is None or old is new or not self.images.any():
            return self
        return Placement(self.start, fractional(self.images @ old, new))

    def applied(self, term: Interaction, parts: Parts, box: Floats | None) -> Parts:
        """The term's parts, acting on these images."""
        return Parts(listed=tuple(self._shifted(term, part, box) for part in parts.listed))

    def _shifted(self, term: Interaction, part: ListedPart, box: Floats | None) -> ListedPart:
        values = dict(part.values)
        values |= {key: self.start[:, k] for k, key in enumerate(ANCHORS) if key not in term.settings}
        if box is None or not self.images.any():
            return replace(part, values=values)
        offsets = (self.images @ box).T
        if is_anchored(term.traced.energy):
            for key, offset in zip(ANCHORS, offsets, strict=True):
                alone = len(offset) == 1 and not np.ndim(values[key])  # a number stays one: the same kernel
                values[key] = values[key] + (float(offset[0]) if alone else offset)
            return replace(part, values=values)
        return with_offsets(replace(part, values=values), offsets)


def with_offsets(part: ListedPart, offsets: Floats) -> ListedPart:
    """It acts on each atom's position less its offset, (3, rows)."""
    moved = {axis: symbol(axis) - symbol(key) for axis, key in zip("xyz", OFFSETS, strict=True)}
    values = {**part.values, **dict(zip(OFFSETS, offsets, strict=True))}
    return replace(part, energy=substitute(part.energy, moved), values=values)


def external_terms(terms: Iterable[Interaction]) -> list[External]:
    """The terms that need a placement."""
    return [term for term in terms if isinstance(term, External)]


def is_anchored(energy: Real) -> bool:
    """Whether it depends on where the atom started, as a tether does."""
    return not energy.symbols.isdisjoint(ANCHORS)


def is_uniform(energy: Real) -> bool:
    """Whether its force is the same everywhere."""
    return not {name for axis in "xyz" for name in derivative(energy, axis).symbols} & {*"xyz"}


def home_corner(system: System) -> Floats:
    """The drawn box's corner in box vectors: 0, or -1/2 along one where the atoms start about the origin."""
    assert system.box is not None
    fractions = fractional(system.positions, system.box)
    return np.where(((fractions < 0).mean(axis=0) > 0.4) & (np.ptp(fractions, axis=0) < 1.5), -0.5, 0.0)


def place(
    term: External,
    system: System,
    positions: Floats,
    box: Floats | None,
    start: Floats | None = None,
    time: float = 0.0,
) -> Placement:
    """Choose images for atoms at `positions`. The System's own are taken as given if they fit in one box."""
    rows = term.rows_in(system)
    here, energy = positions[rows[:, 0]], term.traced.energy
    start, untouched = here if start is None else start, positions is system.positions
    if box is None or is_uniform(energy):
        return Placement(start, np.zeros_like(here))
    span = np.ptp(fractional(positions, box), axis=0)
    spread, pressed = span > 1, untouched and span.max() < 1.25
    if untouched and (is_anchored(energy) or not spread.any()):
        return Placement(start, np.zeros_like(here))
    flat, fractions = np.arange(3) < system.dimensions, fractional(here, box)
    if is_anchored(energy):
        anchors = [np.broadcast_to(term.settings.get(ANCHORS[k], start[:, k]), len(here)) for k in range(3)]
        return Placement(start, np.rint(fractional(here - np.transpose(anchors), box)) * flat)

    values = term.values_in(system, rows) | {TIME: time}
    drawn = np.floor(fractions - home_corner(system)) * flat

    def energies(images: Floats) -> Floats:
        found = external_energies(energy, values, here - images @ box)
        return np.where(np.isnan(found), np.inf, found)

    afar = (energies(drawn + sign * _FAR * axis) for axis in np.eye(3)[flat] for sign in (1, -1))
    if not any((energy_afar > energies(drawn).max()).all() for energy_afar in afar):
        # The term confines nothing. Atoms that are still together stay so, even across a face.
        middle = np.median(fractions, axis=0)
        return Placement(
            start, np.where(spread, drawn, np.floor(middle) * (np.abs(middle - 0.25) > 0.75)) * flat
        )
    # It confines the atoms, so each is in the image that is farthest inside.
    images, lowest = np.zeros_like(here), energies(np.zeros_like(here)) - _PRESSED * pressed
    for step in neighbouring_cells(system.dimensions):
        lower = (found := energies(drawn + step)) < lowest
        images, lowest = np.where(lower[:, None], drawn + step, images), np.minimum(found, lowest)
    return Placement(start, images)


def after_edit(
    term: External,
    old: Placement,
    system: System,
    before: Floats,
    positions: Floats,
    box: Floats | None,
    time: float,
) -> Placement:
    """Choose new images for the atoms that an edit has moved far. Returns `old` if nothing changes."""
    atoms = term.rows_in(system)[:, 0]
    if box is None or not (far := np.abs(fractional(positions[atoms] - before[atoms], box)) > FAR_EDIT).any():
        return old
    images = np.where(far, place(term, system, positions, box, old.start, time).images, old.images)
    return old if np.array_equal(images, old.images) else Placement(old.start, images)


def neighbouring_cells(dimensions: int) -> Floats:
    """The offsets of the box and its neighbours in box vectors, with the box itself first."""
    return np.array(list(itertools.product(*[(0, -1, 1)] * dimensions, *[(0,)] * (3 - dimensions))), float)
