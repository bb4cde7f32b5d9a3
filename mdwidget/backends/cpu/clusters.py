"""Lays out a System's constraints for `rattle`: kinds of clusters, each of which are linked alike.

The impulses along a cluster's links solve a sparse symmetric system, in which two links are coupled if
they share an atom. A plan is the order of its elimination, which depends on the topology alone.
"""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...model.constraints import Clusters
from .state import ATOM_WORK, LANES, LINK_WORK
from .threads.slices import Slice


def _eliminate(pairs: list[list[int]]) -> dict[int, set[int]]:
    """Minimum-degree ordering: each link, with the later ones that it is coupled to when eliminated."""
    at_atom = defaultdict(set)
    for link, pair in enumerate(pairs):
        for atom in pair:
            at_atom[atom].add(link)
    coupled = [(at_atom[i] | at_atom[j]) - {link} for link, (i, j) in enumerate(pairs)]
    queue = sorted((len(others), link) for link, others in enumerate(coupled))
    done: dict[int, set[int]] = {}
    while queue:
        count, link = heapq.heappop(queue)
        if link not in done and count == len(coupled[link]):
            done[link] = coupled[link]
            for other in coupled[link]:
                coupled[other] = (coupled[other] | coupled[link]) - {link, other}
                heapq.heappush(queue, (len(coupled[other]), other))
    return done


def _plan(pairs: list[list[int]], tables: dict[str, list[Any]]) -> list[int]:
    """Appends to the tables, whose rows `state` describes. Returns the links in their new order."""
    later = _eliminate(pairs)
    number = {link: k for k, link in enumerate(later)}
    columns = [sorted(others, key=number.__getitem__) for others in later.values()]
    slots = {(link, link): k for link, k in number.items()}
    for link, column in zip(later, columns, strict=True):
        for other in column:
            slots[link, other] = len(slots)
    links, couplings, updates = tables["links"], tables["couplings"], tables["updates"]
    for link, column in zip(later, columns, strict=True):
        first_coupling, first_update = len(couplings), len(updates)
        for other in column:
            atom, sign = 0, 0
            for shared in set(pairs[link]) & set(pairs[other]):
                atom, sign = shared, 1 if pairs[link].index(shared) == pairs[other].index(shared) else -1
            couplings.append((number[other], slots[link, other], atom, sign))
        for a, b in itertools.combinations_with_replacement(column, 2):
            updates.append((slots[a, b], slots[link, a], slots[link, b]))
        links.append((*pairs[link], first_coupling, len(couplings), first_update, len(updates)))
    return list(later)


def _alike(clusters: Clusters) -> Iterator[tuple[NDArray[Any], list[list[int]], NDArray[Any]]]:
    """For each topology: the atoms of its clusters, its pairs numbered within one, and their lengths."""
    sizes, counts = np.diff(clusters.atom_starts), np.diff(clusters.pair_starts)
    within = np.empty_like(clusters.atoms)
    within[clusters.atoms] = np.arange(len(within)) - clusters.atom_starts[:-1].repeat(sizes)
    for size, count in sorted(set(zip(sizes.tolist(), counts.tolist(), strict=True))):
        (chosen,) = np.nonzero((sizes == size) & (counts == count))
        atoms = clusters.atoms[clusters.atom_starts[chosen, None] + np.arange(size)]
        links = clusters.pair_starts[chosen, None] + np.arange(count)
        by_topology = defaultdict(list)
        for k, pairs in enumerate(within[clusters.pairs[links]]):
            by_topology[pairs.tobytes()].append(k)
        for same in by_topology.values():
            yield atoms[same], within[clusters.pairs[links[same[0]]]].tolist(), clusters.lengths[links[same]]


def lay_out(clusters: Clusters, leader: Slice, slices: Sequence[Slice]) -> None:
    """Fill the leader's tables, and give each slice room for one batch of eight clusters."""
    tables: dict[str, list[Any]] = {"cluster_kinds": [], "links": [], "couplings": [], "updates": []}
    members, squares, led = [], [], np.full((len(clusters.atoms), 2), -1)
    n_members = n_squares = most_atoms = most_links = most_slots = 0
    for kind, (atoms, pairs, lengths) in enumerate(_alike(clusters)):
        count, size = atoms.shape
        first_link, first_coupling = len(tables["links"]), len(tables["couplings"])
        members.append(atoms.ravel())
        squares.append(lengths[:, _plan(pairs, tables)].ravel() ** 2)
        led[atoms[:, 0], 0], led[atoms[:, 0], 1] = kind, np.arange(count)
        tables["cluster_kinds"].append((size, len(pairs), first_link, n_members, n_squares))
        n_members, n_squares = n_members + atoms.size, n_squares + lengths.size
        most_atoms, most_links = max(most_atoms, size), max(most_links, len(pairs))
        most_slots = max(most_slots, len(pairs) + len(tables["couplings"]) - first_coupling)
    for name, rows in tables.items():
        leader.fill(name, np.array(rows, np.int64))
    leader.fill("cluster_led", led)
    leader.fill("all_members", np.concatenate(members))
    leader.fill("all_squares", np.concatenate(squares))
    leader.state.n_kinds = len(members)
    sizes = {
        "kind_starts": len(members) + 2,
        "members": LANES * most_atoms,
        "places": LANES * most_atoms,
        "squared_distances": LANES * most_links,
        "atom_work": ATOM_WORK * most_atoms,
        "link_work": LINK_WORK * most_links,
        "matrix": LANES * most_slots,
    }
    for part in slices:
        part.state.clusters_sort = -1
        part.allocate("clusters", part.state.end_atom - part.state.first_atom)
        for name, size in sizes.items():
            part.allocate(name, size)
