"""Solve a cluster of any size with one block, by successive over-relaxation (SOR), a batch at a time."""

from typing import Any

from ..intrinsics.primitives import block_vote, device, like, load4, place_in_block, store4
from ..records import LargeClusters
from .space import add_scaled, dot

MOST_SWEEPS = 4000


@device
def correct(
    link: int, large: LargeClusters, dt: float, restoring: bool, boost: float, tolerance: float
) -> Any:
    """Apply one constraint's impulse; say whether it was violated. NaN shows later, as the atoms move."""
    first, second, _, _ = load4(large.links, link)
    a, b, r = load4(large.work, first), load4(large.work, second), load4(large.bonds, link)
    relative, length2 = add_scaled(a, like(dt, -1), b), r[3] * r[3]
    if restoring:
        s = add_scaled(r, dt, relative)
        excess, slope = like(dt, 0.5) * (dot(s, s) - length2), dot(s, r)
        violated = abs(excess) > tolerance * length2 or slope <= like(dt, 0)  # or reversed
    else:
        excess, slope = dt * dot(r, relative), length2
        # Measured by the atoms' own speeds, which set the rounding, unless they are all but at rest.
        travel2 = (dot(a, a) + dot(b, b)) * dt * dt + like(dt, 1e-4) * length2
        violated = excess * excess / length2 > tolerance * tolerance * travel2
    impulse = boost * excess / (slope * dt * (a[3] + b[3]))
    va, vb = add_scaled(a, -impulse * a[3], r), add_scaled(b, impulse * b[3], r)
    store4(large.work, first, (va[0], va[1], va[2], a[3]))
    store4(large.work, second, (vb[0], vb[1], vb[2], b[3]))
    return violated


@device
def solve_by_sor(large: LargeClusters, batches: Any, dt: float, restoring: bool) -> bool:
    """Make the velocities in `work` stretch nothing or, if `restoring`, end a step on the constraints.

    The whole block must call it, and gets the same answer: whether it converged.
    """
    _, thread, width = place_in_block()
    block_vote(False)
    for sweep in range(MOST_SWEEPS):
        # A cluster that is slow to converge is stiff: it gains from overshooting, and magnifies rounding.
        boost = like(dt, 1) + like(dt, 0.95) * like(dt, sweep) / like(dt, sweep + 30)
        tolerance = large.tolerance * (like(dt, 1) + like(dt, 0.01) * like(dt, sweep))
        violated = False
        for batch in range(batches[0], batches[1]):
            for link in range(large.link_starts[batch] + thread, large.link_starts[batch + 1], width):
                violated |= correct(link, large, dt, restoring, boost, tolerance)
            violated = block_vote(violated)
        if not violated:
            return True
    return False
