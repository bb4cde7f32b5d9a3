"""Distances that are held fixed, checked and grouped into clusters that share no atom."""

from typing import Any, NamedTuple

import numpy as np

from ..base import checks
from ..base.checks import Floats, Indices


class ConstraintError(ValueError):
    """No positions were found that satisfy the constraints."""


class Clusters(NamedTuple):
    """Cluster c has `atoms[atom_starts[c]:atom_starts[c + 1]]`, and likewise its `pairs` and `lengths`.

    Every atom is in one cluster, so an atom with no constraint is one by itself. The `n_rigid` clusters that
    have constraints come first, and those of one size are together.
    """

    n_rigid: int
    atom_starts: Indices
    atoms: Indices
    pair_starts: Indices
    pairs: Indices  # (M, 2), indices in the System
    lengths: Floats


class Trees(NamedTuple):
    """A spanning tree for each cluster with constraints. An atom comes after its parent, or is its own."""

    starts: Indices
    members: Indices
    parents: Indices


def as_constraints(value: Any, n_atoms: int) -> Floats:
    """(M, 3) rows of (i, j, distance), with i < j, sorted, and each pair once."""
    rows = checks.finite_array("constraints", value)
    rows = rows if rows.size else np.zeros((0, 3))
    if rows.ndim != 2 or rows.shape[1] != 3 or (rows[:, :2] % 1).any():
        raise ValueError("constraints must be rows of two atoms and a distance in nm, as in [(0, 1, 0.1)]")
    pairs = checks.index_rows("constraints", rows[:, :2].astype(np.int64), 2)
    checks.check_in_range("constraints", pairs, n_atoms)
    checks.require("distance of constraints", rows[:, 2], rows[:, 2] > 0, "give a positive distance in nm")
    unique: Floats = np.unique(np.column_stack([np.sort(pairs, axis=1), rows[:, 2]]), axis=0)
    twice = (unique[1:, :2] == unique[:-1, :2]).all(axis=1)
    if twice.any():
        pair = unique[1:][twice][0, :2].astype(int).tolist()
        raise ValueError(f"the pair {pair} is constrained to two different distances: keep one of them")
    return checks.read_only(unique)


def clusters_of(constraints: Floats, n_atoms: int) -> Clusters:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = constraints[:, :2].astype(np.int32)
    count, label = connected_components(coo_array((constraints[:, 2], pairs.T), shape=(n_atoms,) * 2))
    sizes, links = np.bincount(label, minlength=count), np.bincount(label[pairs[:, 0]], minlength=count)
    order = np.lexsort((-sizes, -links))
    label = np.argsort(order)[label]
    by_cluster = np.argsort(label[pairs[:, 0]], kind="stable")
    return Clusters(
        int(np.count_nonzero(links)),
        np.append(0, np.cumsum(sizes[order])).astype(np.int32),
        np.argsort(label, kind="stable").astype(np.int32),
        np.append(0, np.cumsum(links[order])).astype(np.int32),
        pairs[by_cluster],
        constraints[by_cluster, 2],
    )


def trees_of(constraints: Floats, sites: Floats, n_atoms: int) -> Trees:
    """A virtual site belongs to its first parent's cluster."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import breadth_first_order

    carried = sites[np.isin(sites[:, 1], constraints[:, :2]), :2]
    clusters = clusters_of(
        np.vstack([constraints, np.pad(carried, ((0, 0), (0, 1)), constant_values=1)]), n_atoms
    )
    n, starts = len(clusters.atoms), clusters.atom_starts[: clusters.n_rigid + 1]
    roots = clusters.atoms[starts[:-1]]  # an extra node holds them all
    ends = np.append(clusters.pairs[:, 0], np.full(len(roots), n)), np.append(clusters.pairs[:, 1], roots)
    order, parents = breadth_first_order(coo_array((np.ones(len(ends[0])), ends), (n + 1,) * 2), n, False)
    parents[roots] = roots
    cluster = np.searchsorted(starts, np.argsort(clusters.atoms), "right")
    members = order[1:][np.argsort(cluster[order[1:]], kind="stable")]
    return Trees(starts, members.astype(np.int32), parents[members].astype(np.int32))
