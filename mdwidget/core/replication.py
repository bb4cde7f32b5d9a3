"""Supercells: the atoms and terms of a simulation, in copies side by side."""

from __future__ import annotations

import numpy as np

from ..base.checks import Floats
from ..expr.autodiff import derivative
from ..expr.evaluate import evaluate
from ..forces.interaction import Interaction
from ..forces.listed import External
from ..forces.parts import ListedPart
from ..forces.placement import ANCHORS, OFFSETS, is_anchored, is_uniform
from ..model.replicate import Copies
from ..model.system import System
from . import switching
from .checkpoint import Checkpoint
from .stepper import Stepper


def replicate(stepper: Stepper, counts: tuple[int, ...]) -> Stepper:
    now, engine = stepper.checkpoint(), stepper.engine
    system, terms = _replicated(engine.system, now, counts)
    seed = now.seed if now.seed_given else None
    larger = Stepper.create(
        system,
        (),
        now.integrator,
        stepper.choice,
        engine.precision,
        seed,
        remove_drift=now.coupling.remove_drift,
    )
    switching.change(larger, lambda _: (tuple(terms), now.forcefield.enabled))
    larger.set_barostat(now.coupling.barostat)
    larger.restart()  # so that the history shows no toggle
    return larger


def _replicated(system: System, now: Checkpoint, counts: tuple[int, ...]) -> tuple[System, list[Interaction]]:
    field, positions = now.forcefield, now.positions
    external = [term for term in field.interactions if isinstance(term, External)]
    fixed_in_space = [
        t for t in external if not (is_anchored(t.traced.energy) or is_uniform(t.traced.energy))
    ]
    if fixed_in_space and now.box is not None:
        images = np.zeros_like(positions)
        for wall in sorted(fixed_in_space, key=lambda term: term.name in field.enabled):
            images[wall.rows_in(system)[:, 0]] = field.placements[wall.name].images
        positions = positions - images @ now.box
    one = system.replace(positions=positions, velocities=now.velocities, box=now.box)
    copies, terms = Copies(one.arguments(), counts), []
    for term in field.interactions:
        copy = term.replicated(copies)
        if term in external:
            (part,) = field.all_parts[term.name].listed
            atoms = part.indices[:, 0]
            if term in fixed_in_space:
                _check_repeats(term.name, part, positions[atoms], copies.shifts)
            else:
                moves = copies.shifts[:, None] + (positions - now.positions)[atoms]
                used = [(k, key) for k, key in enumerate(ANCHORS) if key in part.energy.symbols]
                copy = copy.replace(**{key: (part.values[key] + moves[:, :, k]).ravel() for k, key in used})
        terms.append(copy)
    return one.from_copies(copies), terms


def _check_repeats(name: str, part: ListedPart, positions: Floats, shifts: Floats) -> None:
    values = {**part.values, **dict.fromkeys(OFFSETS, 0.0)}

    def slopes(shift: Floats) -> Floats:
        place = values | dict(zip("xyz", (positions + shift).T, strict=True))
        along = (evaluate(derivative(part.energy, axis), place) for axis in "xyz")
        return np.array([np.broadcast_to(slope, len(positions)) for slope in along])

    first = slopes(shifts[0])
    if not all(np.allclose(slopes(shift), first, atol=1e-6 * np.abs(first).max()) for shift in shifts[1:]):
        raise ValueError(
            f"{name} stands at one place, so the copies would not feel it as the first does: replicate only "
            f"along it, or call sim.remove({name!r}) first and add one that fits the larger box"
        )
