"""New simulations from a running one: a fork, or a supercell with the terms of each copy."""

import dataclasses
import math

import numpy as np

from ..base.checks import Floats
from ..forces.evaluation import external_gradients
from ..forces.interaction import Interaction
from ..forces.parts import ListedPart
from ..forces.placement import ANCHORS, OFFSETS, external_terms, is_anchored, is_uniform
from ..integrate import motion
from ..model.replicate import Copies
from ..model.system import System
from . import switching
from .checkpoint import Checkpoint
from .observables import observables_of
from .stepper import Stepper


def fork(stepper: Stepper, seed: int | None) -> Stepper:
    now, system = stepper.checkpoint(), stepper.context.system
    if seed is not None:
        now = dataclasses.replace(now, seed=seed, seed_given=True)
    field = now.forcefield
    fit = system.box is field.box  # or else the terms may not fit the starting box
    terms = [term for term in field.interactions if fit and term.name in field.enabled]
    other = Stepper.create(
        system, terms, now.integrator, stepper.choice, stepper.engine.precision, 0, now.coupling
    )
    other.preset, other.report = stepper.preset, stepper.report
    other.observables = [each.forked() for each in observables_of(stepper).values()]
    other.restore(now)
    return other


def replicate(stepper: Stepper, counts: tuple[int, ...]) -> Stepper:
    now, engine = stepper.checkpoint(), stepper.engine
    system, terms = _replicated(engine.system, now, counts)
    seed = now.seed if now.seed_given else None
    groups = motion.replicated(now.coupling.groups, engine.system.n_atoms, math.prod(counts))
    coupling = dataclasses.replace(now.coupling, groups=groups)
    on = [term for term in terms if term.name in now.forcefield.enabled]
    larger = Stepper.create(system, (), now.integrator, stepper.choice, engine.precision, seed, coupling, on)
    switching.change(larger, lambda _: (tuple(terms), now.forcefield.enabled))
    larger.restart()  # so that the history shows no toggle
    return larger


def _replicated(system: System, now: Checkpoint, counts: tuple[int, ...]) -> tuple[System, list[Interaction]]:
    field, positions = now.forcefield, now.positions
    external = external_terms(field.interactions)
    walls = [t for t in external if not (is_anchored(t.traced.energy) or is_uniform(t.traced.energy))]
    if walls and now.box is not None:
        images = np.zeros_like(positions)
        for wall in sorted(walls, key=lambda term: term.name in field.enabled):
            images[wall.rows_in(system)[:, 0]] = np.rint(field.placements[wall.name].images)
        positions = positions - images @ now.box
    one = system.replace(positions=positions, velocities=now.velocities, box=now.box)
    copies, terms = Copies(one.arguments(), counts), []
    for term in field.interactions:
        copy = term.replicated(copies)
        if term in external:
            (part,) = field.all_parts[term.name].listed
            atoms = part.indices[:, 0]
            if term in walls:
                _check_repeats(term.name, part, positions[atoms], copies.shifts)
            else:
                moves = copies.shifts[:, None] + (positions - now.positions)[atoms]
                used = [(k, key) for k, key in enumerate(ANCHORS) if key in part.energy.symbols]
                copy = copy.replace(**{key: (part.values[key] + moves[:, :, k]).ravel() for k, key in used})
        terms.append(copy)
    return one.from_copies(copies), terms


def _check_repeats(name: str, part: ListedPart, positions: Floats, shifts: Floats) -> None:
    values = {**part.values, **dict.fromkeys(OFFSETS, 0.0)}
    gradients = (external_gradients(part.energy, values, positions + shift) for shift in shifts)
    first = next(gradients)
    if not all(np.allclose(other, first, atol=1e-6 * np.abs(first).max()) for other in gradients):
        raise ValueError(
            f"{name} stands at one place, so the copies would not feel it as the first does: replicate only "
            f"along it, or call sim.remove({name!r}) first and add one that fits the larger box"
        )
