"""Keep the forces of angles and torsions finite where their coordinate has no meaning.

That is where an angle's arm vanishes, or three atoms of a torsion fall in line. They fade only while a term
that would keep the atoms from there is switched off, so a whole force field is exactly as it is written.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..expr.evaluate import evaluate
from ..expr.graph import symbol
from .compound import COMPOUND, KINDS, coordinates_in
from .parts import ListedPart, Parts

HOLDING = "bond", "angle"
_HELD_BY = {"angle": HOLDING[:1], "torsion": HOLDING, COMPOUND: HOLDING}
_STEPS = (np.arange(14)[:, None] + 0.5) / 14
# Each geometry's coordinate, and its values for directions that are spread evenly.
_SAMPLES = {"angle": ("theta", np.arccos(2 * _STEPS - 1)), "torsion": ("phi", np.pi * (2 * _STEPS - 1))}


def geometries_of(parts: Parts) -> set[str]:
    return {part.geometry for part in parts.listed if not part.role}


def fading(parts: Parts, off: Collection[str]) -> Parts:
    """With `fades` set, while terms of those geometries are off."""

    def mark(part: ListedPart) -> ListedPart:
        is_loose = any(geometry in off for geometry in _HELD_BY.get(part.geometry, ()))
        return replace(part, fades=True) if is_loose else part

    return replace(parts, listed=tuple(map(mark, parts.listed)), compound=tuple(map(mark, parts.compound)))


def enabled_parts(terms: dict[str, Parts], enabled: Collection[str]) -> dict[str, Parts]:
    """The parts of the enabled terms, with `fades` set."""
    off = {geometry for name in terms.keys() - enabled for geometry in geometries_of(terms[name])}
    return {name: fading(own, off) for name, own in terms.items() if name in enabled}


def faded(part: ListedPart) -> ListedPart:
    """The energy U of an angle or torsion becomes U - degeneracy (U - its mean over all directions).

    Fading to zero instead would dig a narrow well there, too stiff for the time step.
    """
    shapes = _shapes(part)
    if not (part.fades and shapes and {*shapes.values()} <= _SAMPLES.keys()):
        return part
    # Several coordinates take their samples in different orders.
    samples = {
        name: _SAMPLES[shape][1][np.arange(len(_STEPS)) * 3**k % len(_STEPS)]
        for k, (name, shape) in enumerate(shapes.items())
    }
    energies = np.asarray(evaluate(part.energy, {**part.values, **samples}))
    means = np.where(np.isfinite(energies), energies, 0.0).mean(axis=0)
    per_row = any(np.ndim(part.values[name]) for name in part.energy.symbols & part.values.keys())
    energy = part.energy
    for name in shapes:
        degeneracy = symbol(f"{name}_degeneracy" if part.geometry == COMPOUND else "degeneracy")
        energy -= degeneracy * (energy - symbol("mean_over_directions"))
    values = {**part.values, "mean_over_directions": means if per_row else float(means[0])}
    return replace(part, energy=energy, values=values)


def _shapes(part: ListedPart) -> dict[str, str]:
    """The geometry of each coordinate of its energy."""
    if part.geometry == COMPOUND:
        return {
            name: KINDS[kind][0] if kind in KINDS else kind
            for name, kind in coordinates_in(part.energy.symbols).items()
        }
    name, _ = _SAMPLES.get(part.geometry, ("", None))
    return {name: part.geometry} if name in part.energy.symbols else {}
