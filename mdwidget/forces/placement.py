"""Where an external energy finds its atoms: in the box as it is drawn, however far they had wandered."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

import numpy as np

from ..base.checks import Floats
from ..expr.autodiff import derivative
from ..expr.evaluate import evaluate
from ..expr.graph import Real, substitute, symbol
from ..model.system import System
from .listed import External
from .parts import ListedPart, Parts

ANCHORS = ("x0", "y0", "z0")
OFFSETS = ("x offset", "y offset", "z offset")  # with their spaces, these can be no parameter's name
_FAR = 20  # boxes
_PRESSED = 25.0  # kJ/mol: an atom that starts this far into a wall may just be bouncing off it


@dataclass(frozen=True, eq=False)
class Placement:
    """One row for each atom of an external term. From here on the term follows it across the box's faces."""

    start: Floats  # where it was when the term was added: x0, y0 and z0, unless the term has its own
    images: Floats  # how many of each box vector lie between its unwrapped position and where the term acts

    def applied(self, term: External, parts: Parts, box: Floats | None) -> Parts:
        return Parts(listed=tuple(self._shifted(term, part, box) for part in parts.listed))

    def _shifted(self, term: External, part: ListedPart, box: Floats | None) -> ListedPart:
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
        moved = {axis: symbol(axis) - symbol(key) for axis, key in zip("xyz", OFFSETS, strict=True)}
        values |= dict(zip(OFFSETS, offsets, strict=True))
        return replace(part, energy=substitute(part.energy, moved), values=values)


def is_anchored(energy: Real) -> bool:
    return not energy.symbols.isdisjoint(ANCHORS)


def is_uniform(energy: Real) -> bool:
    """Whether its force is the same everywhere."""
    return all(derivative(energy, axis).symbols.isdisjoint("xyz") for axis in "xyz")


def home_corner(system: System) -> Floats:
    """In box vectors: 0, or -1/2 along one where the atoms start in a box centred on the origin."""
    assert system.box is not None
    fractions = _fractions(system.positions, system.box)
    return np.where(((fractions < 0).mean(axis=0) > 0.4) & (np.ptp(fractions, axis=0) < 1.5), -0.5, 0.0)


def place(
    term: External, system: System, positions: Floats, box: Floats | None, start: Floats | None = None
) -> Placement:
    """For atoms that are at `positions` now. The System's own mean what they say, if they fit in one box."""
    rows = term.rows_in(system)
    here, energy = positions[rows[:, 0]], term.traced.energy
    start, untouched = here if start is None else start, positions is system.positions
    if box is None or is_uniform(energy):
        return Placement(start, np.zeros_like(here))
    span = np.ptp(_fractions(positions, box), axis=0)
    spread, pressed = span > 1, untouched and span.max() < 1.25
    if untouched and (is_anchored(energy) or not spread.any()):
        return Placement(start, np.zeros_like(here))
    flat, fractions = np.arange(3) < system.dimensions, _fractions(here, box)
    if is_anchored(energy):
        anchors = [np.broadcast_to(term.settings.get(ANCHORS[k], start[:, k]), len(here)) for k in range(3)]
        return Placement(start, np.rint(_fractions(here - np.transpose(anchors), box)) * flat)

    values, drawn = term.values_in(system, rows), np.floor(fractions - home_corner(system)) * flat

    def energies(images: Floats) -> Floats:
        with np.errstate(all="ignore"):
            found = evaluate(energy, values | dict(zip("xyz", (here - images @ box).T, strict=True)))
        return np.where(np.isnan(found), np.inf, found + np.zeros(len(here)))

    afar = (energies(drawn + sign * _FAR * axis) for axis in np.eye(3)[flat] for sign in (1, -1))
    if not any((energy_afar > energies(drawn).max()).all() for energy_afar in afar):
        # It has no inside. Atoms that are still together stay so, even across a face.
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
    term: External, old: Placement, system: System, before: Floats, positions: Floats, box: Floats | None
) -> Placement:
    """An atom that was put far from where it had been is found again. `old` itself, if nothing changes."""
    atoms = term.rows_in(system)[:, 0]
    if box is None or not (far := np.abs(_fractions(positions[atoms] - before[atoms], box)) > 0.25).any():
        return old
    images = np.where(far, place(term, system, positions, box, old.start).images, old.images)
    return old if np.array_equal(images, old.images) else Placement(old.start, images)


def neighbouring_cells(dimensions: int) -> Floats:
    """In box vectors, with the box itself first."""
    return np.array(list(itertools.product(*[(0, -1, 1)] * dimensions, *[(0,)] * (3 - dimensions))), float)


def _fractions(vectors: Floats, box: Floats) -> Floats:
    fractions: Floats = np.einsum("ai,ij->aj", vectors, np.linalg.inv(box))
    return fractions
