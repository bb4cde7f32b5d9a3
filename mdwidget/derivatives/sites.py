"""The chain rule through virtual sites, for second derivatives."""

from typing import Any

import numpy as np

from ..base.checks import Floats
from ..expr.autodiff import derivative
from ..model.box import Cell
from ..model.sites import ARMS, Sites, offset, shares


def chain_rule(sites: Sites, positions: Floats, cell: Cell, forces: Floats) -> tuple[Any, Any]:
    """Sparse J and K, such that the Hessian is J^T H J + K if it is H for sites that are free to move."""
    from scipy.sparse import coo_matrix, diags, identity

    def block_diagonal(graphs: Any) -> Any:
        slopes = [derivative(graph, arm) for graph in graphs for arm in ARMS]
        values = sites.evaluated(slopes, positions, cell, forces).reshape(count, len(graphs), len(ARMS))
        site, row, column = np.indices(values.shape).reshape(3, -1)
        return coo_matrix((values.ravel(), (site * len(graphs) + row, site * len(ARMS) + column)))

    def picking(atoms: Any) -> Any:
        return identity(positions.size, format="csr")[(3 * atoms[..., None] + np.arange(3)).ravel()]

    count, own = len(sites.atoms), picking(sites.atoms[:, 0])
    arms = picking(sites.atoms[:, 2:]) - picking(sites.atoms[:, [1, 1]])
    following = picking(sites.atoms[:, 1]) + block_diagonal(offset(sites.kind)) @ arms
    jacobian = diags(1 - np.ravel(own.sum(axis=0))) + own.T @ following
    return jacobian.tocsr(), (-arms.T @ block_diagonal(shares(sites.kind)) @ arms).tocsr()
