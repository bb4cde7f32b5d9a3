"""Small motions along the surface that the constraints leave.

They are governed by the Hessian of the Lagrangian, not of the energy: a rod under tension resists turning,
which is all that makes a pendulum swing back.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..base.checks import Floats
from ..core.context import Context

_SLACK = 1e-12  # added to the diagonal, as a share of it, so that constraints may repeat others


class Surface:
    """The constraints to second order, about the present positions.

    Attributes:
        forces: (N, 3), with those of the constraints.
        curvature: (3N, 3N), what the constraints' forces add to the Hessian.
        strain: the largest share by which a distance misses its length.
    """

    def __init__(self, context: Context, forces: Floats) -> None:
        rigid, positions = context.rigid, context.array("positions")
        assert rigid
        if degenerate := rigid.diagnosis(np.zeros_like(positions), positions, context.cell, 0.0):
            raise ValueError(f"there are no normal modes here. {degenerate}")
        count, free = len(rigid.pairs), np.flatnonzero(context.mobility)
        apart = context.cell.nearest_image(np.subtract(*positions[rigid.pairs.T]))
        distances = np.linalg.norm(apart, axis=1)
        if not distances.all():
            raise ValueError("two constrained atoms are on one spot: call sim.minimize() first")
        along, self.strain = apart / distances[:, None], float(np.abs(distances / rigid.lengths - 1).max())

        entries = np.tile([1.0, -1.0], count), rigid.pairs.ravel().copy(), 2 * np.arange(count + 1)
        differences = sparse.kron(sparse.csr_array(entries, (count, len(positions))), np.eye(3), "csr")
        jacobian = _block_diagonal(along[:, None]) @ differences
        root_mobility = np.sqrt(context.mobility.ravel()[free])
        self._normals = jacobian[:, free] @ sparse.diags_array(root_mobility)
        overlaps = self._normals @ self._normals.T
        self._solve = splu((overlaps + _SLACK * sparse.diags_array(overlaps.diagonal())).tocsc()).solve
        tensions = self._solve(self._normals @ (root_mobility * forces.ravel()[free]))
        self.forces: Floats = forces - (jacobian.T @ tensions).reshape(-1, 3)
        across = (np.eye(3) - along[:, :, None] * along[:, None]) * (tensions / distances)[:, None, None]
        self.curvature = differences.T @ _block_diagonal(across) @ differences

    def normal_part(self, moves: Floats) -> Floats:
        """Of columns of mass-weighted moves of the free coordinates: the part that changes the distances."""
        return np.asarray(self._normals.T @ self._solve(self._normals @ moves))


def _block_diagonal(blocks: Floats) -> sparse.csr_array:
    return sparse.bsr_array((blocks, np.arange(len(blocks)), np.arange(len(blocks) + 1))).tocsr()
