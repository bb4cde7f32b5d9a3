"""RATTLE: the step with constraints, in place of `drift` and `kick`. A link is one constraint.

Each lane is one cluster, and all arithmetic is in double precision. The matrix of the links' couplings is
factorised at the present positions. That projects velocities exactly, and restores distances in a few
rounds, each of which shrinks the error by about the angle through which a link turns in a step.
"""

from typing import Any

from ..simd.access import call, gather_triple, load, load_triple, scatter_triple, state_at, store
from ..simd.vectors import (
    dot,
    image_of_triple,
    lane,
    one_if_above,
    repeat,
    smaller,
    total,
    transformed_triple,
)
from ..state import ATOM_WORK, KIND_WORDS, LANES, LINK_WORK, MOVE, ROW, SPARE, TRIPLE, VELOCITY, WEIGHT

# Within a link's work, after its vector.
_IMPULSE, _INVERSE, _ERROR_SCALE = TRIPLE, TRIPLE + LANES, TRIPLE + 2 * LANES
_REDUNDANT = 1e-10  # a link with this share of its pivot left is already held by the others
_MOST_ROUNDS = 500


def _factorise(s: Any, first: int, count: int) -> None:
    atoms, work, matrix, links, couplings = s.atom_work, s.link_work, s.matrix, s.links, s.couplings
    for k in range(count - 1, -1, -1):
        link, at = 6 * (first + k), LINK_WORK * k
        i, j = ATOM_WORK * links[link], ATOM_WORK * links[link + 1]
        r = image_of_triple(load_triple(atoms, i + MOVE) - load_triple(atoms, j + MOVE), s.variables)
        own = dot(r * (load_triple(atoms, i + WEIGHT) + load_triple(atoms, j + WEIGHT)), r)
        store(work, at, r)
        store(work, at + _INVERSE, own * _REDUNDANT)
        store(matrix, LANES * k, own)
        for c in range(4 * links[link + 2], 4 * links[link + 3], 4):
            shared = r * load_triple(atoms, ATOM_WORK * couplings[c + 2] + WEIGHT)
            coupling = dot(shared, load_triple(work, LINK_WORK * couplings[c])) * couplings[c + 3]
            store(matrix, LANES * couplings[c + 1], coupling)
    updates = s.updates
    for k in range(count):
        link, at = 6 * (first + k), LINK_WORK * k
        pivot = load(matrix, LANES * k)
        needed = one_if_above(pivot, load(work, at + _INVERSE))
        inverse = needed / (pivot * needed - (needed - 1.0))
        store(work, at + _INVERSE, inverse)
        store(work, at + _ERROR_SCALE, needed / load(s.squared_distances, LANES * k))
        for u in range(3 * links[link + 4], 3 * links[link + 5], 3):
            product = load(matrix, LANES * updates[u + 1]) * load(matrix, LANES * updates[u + 2])
            store(matrix, LANES * updates[u], load(matrix, LANES * updates[u]) - product * inverse)


def _apply_impulses(s: Any, first: int, count: int, target: int) -> None:
    """Solve for the impulses that remove each link's residual, and apply them to the velocities or moves."""
    atoms, work, matrix, links, couplings = s.atom_work, s.link_work, s.matrix, s.links, s.couplings
    for k in range(count):
        link, at = 6 * (first + k), LINK_WORK * k
        share = load(work, at + _IMPULSE) * load(work, at + _INVERSE)
        for c in range(4 * links[link + 2], 4 * links[link + 3], 4):
            other = LINK_WORK * couplings[c] + _IMPULSE
            store(work, other, load(work, other) - load(matrix, LANES * couplings[c + 1]) * share)
    for k in range(count - 1, -1, -1):
        link, at = 6 * (first + k), LINK_WORK * k
        rest = load(work, at + _IMPULSE)
        for c in range(4 * links[link + 2], 4 * links[link + 3], 4):
            theirs = load(work, LINK_WORK * couplings[c] + _IMPULSE)
            rest = rest - load(matrix, LANES * couplings[c + 1]) * theirs
        size = rest * load(work, at + _INVERSE)
        store(work, at + _IMPULSE, size)
        impulse = load_triple(work, at) * size
        i, j = ATOM_WORK * links[link], ATOM_WORK * links[link + 1]
        store(atoms, i + target, load_triple(atoms, i + target) + impulse * load_triple(atoms, i + WEIGHT))
        store(atoms, j + target, load_triple(atoms, j + target) - impulse * load_triple(atoms, j + WEIGHT))


def _project(s: Any, first: int, count: int) -> None:
    atoms, work, links = s.atom_work, s.link_work, s.links
    for k in range(count):
        i, j = ATOM_WORK * links[6 * (first + k)], ATOM_WORK * links[6 * (first + k) + 1]
        closing = load_triple(atoms, j + VELOCITY) - load_triple(atoms, i + VELOCITY)
        store(work, LINK_WORK * k + _IMPULSE, dot(load_triple(work, LINK_WORK * k), closing))
    _apply_impulses(s, first, count, VELOCITY)


def _restore_distances(s: Any, first: int, count: int) -> bool:
    atoms, work, links = s.atom_work, s.link_work, s.links
    for _ in range(_MOST_ROUNDS):
        errors = repeat(0.0)
        for k in range(count):
            link, at = 6 * (first + k), LINK_WORK * k
            i, j = ATOM_WORK * links[link], ATOM_WORK * links[link + 1]
            r = load_triple(work, at) + (load_triple(atoms, i + MOVE) - load_triple(atoms, j + MOVE))
            residual = (load(s.squared_distances, LANES * k) - dot(r, r)) * 0.5
            store(work, at + _IMPULSE, residual)
            error = residual * load(work, at + _ERROR_SCALE)
            errors = errors + error * error
        if total(errors) <= s.tolerance * s.tolerance:
            return True
        _apply_impulses(s, first, count, MOVE)
    return False


def _list_clusters(s: Any) -> None:
    """A counting sort by kind of the clusters whose first atoms are in this slice."""
    order, led, starts, clusters = s.order, s.cluster_led, s.kind_starts, s.clusters
    for k in range(s.n_kinds + 2):
        starts[k] = 0
    for i in range(s.first_atom, s.end_atom):
        kind = led[2 * order[i]]
        starts[kind + 2] += kind >= 0
    for k in range(s.n_kinds):
        starts[k + 2] += starts[k + 1]
    for i in range(s.first_atom, s.end_atom):
        kind = led[2 * order[i]]
        if kind >= 0:
            clusters[starts[kind + 1]] = led[2 * order[i] + 1]
            starts[kind + 1] += 1
    s.clusters_sort = s.sorts


def _fill_batch(s: Any, kind: int, start: int, used: int) -> None:
    """Lanes past the last cluster repeat it."""
    kinds, members, places, squares, rank = s.cluster_kinds, s.members, s.places, s.squared_distances, s.rank
    all_members, all_squares, size, count = s.all_members, s.all_squares, kinds[kind], kinds[kind + 1]
    for j in range(LANES):
        cluster = s.clusters[start + smaller(j, used - 1)]
        first_member, first_square = kinds[kind + 3] + size * cluster, kinds[kind + 4] + count * cluster
        for k in range(size):
            atom = all_members[first_member + k]
            members[LANES * k + j], places[LANES * k + j] = ROW * atom, ROW * rank[atom]
        for k in range(count):
            squares[LANES * k + j] = all_squares[first_square + k]


def rattle(s: Any) -> None:
    """If `drifting`, all that comes before the forces; else the rest."""
    if s.clusters_sort != s.sorts:
        _list_clusters(s)
    for kind in range(s.n_kinds):
        end = s.kind_starts[kind + 1]
        for start in range(s.kind_starts[kind], end, LANES):
            used = smaller(end - start, LANES)
            _fill_batch(s, KIND_WORDS * kind, start, used)
            if not _move_batch(s, KIND_WORDS * kind, used):
                state_at(s, s.leader).exploded = 1
                return


def _move_batch(s: Any, kind: int, used: int) -> bool:
    """Whether its distances could be held. `MOVE` first holds a position."""
    atoms, places, members, kinds = s.atom_work, s.places, s.members, s.cluster_kinds
    size, count, first = kinds[kind], kinds[kind + 1], kinds[kind + 2]
    for k in range(size):
        at, these = ATOM_WORK * k, LANES * k
        anchor = transformed_triple(gather_triple(s.anchor, members, these), s.stretch)
        store(atoms, at + WEIGHT, gather_triple(s.weight, places, these))
        store(atoms, at + VELOCITY, gather_triple(s.velocity, places, these))
        store(atoms, at + MOVE, anchor + gather_triple(s.moved, places, these))
        store(atoms, at + SPARE, gather_triple(s.force, places, these))
    call(s.start_velocity if s.drifting else s.end_velocity, s, 0, size)
    _factorise(s, first, count)
    # Without noise, restoring the distances takes away all that this projection would.
    if not s.drifting or s.add_noise:
        _project(s, first, count)

    if s.drifting:
        for at in range(0, ATOM_WORK * size, ATOM_WORK):
            store(atoms, at + MOVE, load_triple(atoms, at + VELOCITY))
        if s.add_noise:
            for k in range(size):
                store(atoms, ATOM_WORK * k + SPARE, gather_triple(s.noise, places, LANES * k))
            call(s.add_noise, s, 0, size)
            _project(s, first, count)
            heat = repeat(0.0)
            for k in range(size):
                at = ATOM_WORK * k
                before, after = load_triple(atoms, at + MOVE), load_triple(atoms, at + VELOCITY)
                heat = heat + dot(gather_triple(s.mass, places, LANES * k) * (after - before), after + before)
            for k in range(used):
                s.heat += 0.5 * lane(heat, k)
        call(s.mean_velocity, s, 0, size)
        for at in range(0, ATOM_WORK * size, ATOM_WORK):
            move = load_triple(atoms, at + MOVE) * s.drift_time
            store(atoms, at + MOVE, move)
            store(atoms, at + SPARE, move)
        if not _restore_distances(s, first, count):
            return False
        for k in range(size):
            at, these = ATOM_WORK * k, LANES * k
            move = load_triple(atoms, at + MOVE)
            change = (move - load_triple(atoms, at + SPARE)) * (1 / s.drift_time)
            store(atoms, at + VELOCITY, load_triple(atoms, at + VELOCITY) + change)
            scatter_triple(s.moved, places, these, gather_triple(s.moved, places, these) + move)
    for k in range(size):
        scatter_triple(s.velocity, places, LANES * k, load_triple(atoms, ATOM_WORK * k + VELOCITY))
    return True


def drift(s: Any) -> None:
    if s.add_noise and not s.is_slice:  # a team has drawn it, since clusters reach into other slices
        call(s.draw_noise, s, 0, 0)
    s.drifting = 1
    call(s.rattle, s, 0, 0)


def kick(s: Any) -> None:
    s.drifting = 0
    call(s.rattle, s, 0, 0)
