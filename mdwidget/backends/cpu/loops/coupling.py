"""Around a step's global operations: the sums that they read, and the scaling that they ask for."""

import math
from typing import Any

from ....compiler.step import EVALUATES_FORCES, OPENS_STEP, READS_STRESS, SCALES, STRAINS
from ....integrate.variables import (
    AGAIN,
    CELL_SIZE,
    FIELD_VIRIAL,
    HALT,
    IMPULSE,
    KINETIC,
    LEAST_STRETCH,
    MOST_PASSES,
    MOTION,
    SLOWING,
    STRAIN,
    SUMS_SIZE,
    VELOCITY_FACTOR,
    VIRIAL,
)
from ..simd.access import call, load, load_row, store
from ..simd.vectors import image_of_row, lane, smaller, total, transformed, widen
from ..state import FIELD_ROWS, LANES, LEAST, LISTED_WORDS, ROW, STRAINED, STRESS_ROWS, TENSOR


def couple(s: Any) -> None:
    """Run the operations that are due at step `draw`: those that open a step, or the others."""
    variables, table = s.variables, s.operations
    for k in range(s.n_operations):
        kernel, period, flags = table[3 * k], table[3 * k + 1], table[3 * k + 2]
        if flags & OPENS_STEP != s.opening * OPENS_STEP or s.draw % period:
            continue
        if flags & EVALUATES_FORCES:
            call(s.place, s, 0, 0)
            if not s.exploded:
                call(s.forces, s, 0, 0)
            if s.exploded:
                return
            if s.n_sites:
                call(s.spread_sites, s, 0, 0)
            continue
        call(s.sum_kinetic, s, 0, 0)
        variables[KINETIC] = s.kinetic
        if flags & READS_STRESS:
            call(s.sum_stress, s, 0, 0)
        for passes in range(MOST_PASSES):
            call(kernel, s, k + 1, passes)
            if not variables[AGAIN]:
                break
        if flags & STRAINS:
            call(s.strain, s, 0, 0)
        elif flags & SCALES:
            velocity, factor = s.velocity, variables[VELOCITY_FACTOR]
            for at in range(0, ROW * s.padded, LANES):
                store(velocity, at, load(velocity, at) * factor)
    if variables[HALT]:
        s.steps_left = smaller(s.steps_left, s.opening)


def _add_outer(variables: Any, start: int, one: Any, other: Any) -> None:
    for a in range(3):
        for b in range(3):
            variables[start + 3 * a + b] += lane(one, a) * lane(other, b)


def unwrapped(s: Any, atom: int) -> Any:
    anchor = transformed(load_row(s.anchor, ROW * atom), s.stretch, 0)
    return anchor + widen(load_row(s.moved, ROW * s.rank[atom]))


def _find_centres(s: Any) -> None:
    """For each atom of a cluster: where it is from the centre of mass, and that centre's velocity."""
    offsets, members, starts = s.offsets, s.tree_members, s.tree_starts
    zero = load_row(s.stretch, 0) * 0.0
    for tree in range(s.n_trees):
        moment, momentum, cluster_mass = zero, zero, 0.0
        store(offsets, ROW * members[starts[tree]], zero)
        for member in range(starts[tree], starts[tree + 1]):
            atom, parent = members[member], s.tree_parents[member]
            link = image_of_row(unwrapped(s, atom) - unwrapped(s, parent), s.variables)
            offset, mass = load_row(offsets, ROW * parent) + link, s.given_mass[ROW * atom]
            store(offsets, ROW * atom, offset)
            momentum = momentum + widen(load_row(s.velocity, ROW * s.rank[atom])) * mass
            moment, cluster_mass = moment + offset * mass, cluster_mass + mass
        for member in range(starts[tree], starts[tree + 1]):
            at = ROW * members[member]
            store(offsets, at, load_row(offsets, at) - moment / cluster_mass)
            store(s.centre_velocities, at, momentum / cluster_mass)


def _centre_velocity(s: Any, i: int) -> Any:
    if s.n_trees and s.in_tree[s.order[i]]:
        return load_row(s.centre_velocities, ROW * s.order[i])
    return widen(load_row(s.velocity, ROW * i))


def _add_external(s: Any, kind: int, start: int) -> None:
    """The virial of one kind of external rows, whose forces are found again for this."""
    force, scratch, found = s.force, s.noise, False
    for k in range(s.n_listed):
        if s.listed[LISTED_WORDS * k + 5] == kind:
            for at in range(0 if found else ROW * s.padded):
                scratch[at] = 0
            s.force, found = scratch, True
            call(s.listed[LISTED_WORDS * k], s, k, s.listed[LISTED_WORDS * k + 3])
    s.force = force
    for atom in range(s.n_atoms if found else 0):
        own, centre = widen(load_row(scratch, ROW * s.rank[atom])), unwrapped(s, atom)
        if s.n_trees:
            offset = load_row(s.offsets, ROW * atom)
            centre = centre - offset
            _add_outer(s.variables, VIRIAL, offset, own)  # it was taken for a force between atoms
        _add_outer(s.variables, start, centre, own)


def sum_stress(s: Any) -> None:
    """The tensors among the variables. The last evaluation of the forces has left its virial in `sums`."""
    variables, sums = s.variables, s.sums
    for k in range(MOTION, KINETIC + SUMS_SIZE):
        variables[k] = 0
    for k in range(9):
        a, b = k // 3, k % 3
        entry = a if a == b else 2 + a + b
        variables[VIRIAL + k] = s.host_virial[k]
        for first in range(0, s.n_sums * s.sums_size, s.sums_size):
            variables[VIRIAL + k] += total(load(sums, first + LANES * entry))
            variables[IMPULSE + k] += total(load(sums, first + LANES * (TENSOR + entry)))
    _find_centres(s)
    x = y = z = load_row(s.stretch, 0) * 0.0
    for i in range(s.n_atoms):
        v = _centre_velocity(s, i)
        momentum = v * s.mass[ROW * i]
        x, y, z = x + momentum * lane(v, 0), y + momentum * lane(v, 1), z + momentum * lane(v, 2)
        if s.n_trees and s.in_tree[s.order[i]]:
            offset = load_row(s.offsets, ROW * s.order[i])
            _add_outer(variables, VIRIAL, offset * -1.0, widen(load_row(s.force, ROW * i)))
    for b in range(3):
        variables[MOTION + b], variables[MOTION + 3 + b] = lane(x, b), lane(y, b)
        variables[MOTION + 6 + b] = lane(z, b)
    _add_external(s, STRESS_ROWS, VIRIAL)
    _add_external(s, FIELD_ROWS, FIELD_VIRIAL)


def strain(s: Any) -> None:
    """Strain the clusters that `sum_stress` has found. The list stays, with what is left of its skin."""
    variables, stretch, moved, velocity = s.variables, s.stretch, s.moved, s.velocity
    for k in range(0, CELL_SIZE, LANES):
        store(s.real_cell, k, load(variables, k))
    for k in range(0, 3 * ROW, ROW):
        store(stretch, k, load_row(stretch, k) + transformed(load_row(stretch, k), variables, STRAIN))
    stretch[LEAST] *= variables[LEAST_STRETCH]
    stretch[STRAINED] = 1
    if s.radius < math.inf:
        s.slack = s.skin - s.radius * (1 - stretch[LEAST])
    factor = variables[VELOCITY_FACTOR]
    for i in range(s.n_atoms):
        step = centre = widen(load_row(moved, ROW * i))
        if s.n_trees:
            centre = step - load_row(s.offsets, ROW * s.order[i])
        store(moved, ROW * i, step + transformed(centre, variables, STRAIN))
        change = transformed(_centre_velocity(s, i), variables, SLOWING)
        store(velocity, ROW * i, (widen(load_row(velocity, ROW * i)) + change) * factor)
    if s.n_sites:
        call(s.place_sites, s, 0, 0)
