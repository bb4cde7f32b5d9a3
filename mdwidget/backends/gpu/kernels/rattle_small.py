"""Solve up to three constraints at once, in registers: rigid water, or an atom and its hydrogens.

`geometry` is the cluster's three separations and its couplings, and this lane's signs and inverse mass.
The whole warp must make each call.
"""

from typing import Any

from ..intrinsics.primitives import device, like, reciprocal
from ..records import Matrix, Vector
from .space import add_scaled, combine, dot, project, sum_over_lanes, times

LANES = 4
MOST_ITERATIONS = 30


@device
def inverse_pivot(pivot: float, diagonal: float) -> Any:
    """Zero for a constraint that is padding, or that follows from those before it."""
    return reciprocal(pivot) if abs(pivot) > like(pivot, 1e-6) * abs(diagonal) else like(pivot, 0)


@device
def solve(matrix: Matrix, wanted: Vector) -> Vector:
    a, b, c = matrix
    per_a = inverse_pivot(a[0], a[0])
    b1, wanted_b = add_scaled(b, -b[0] * per_a, a), wanted[1] - b[0] * per_a * wanted[0]
    c1, wanted_c = add_scaled(c, -c[0] * per_a, a), wanted[2] - c[0] * per_a * wanted[0]
    per_b = inverse_pivot(b1[1], b[1])
    z = (wanted_c - c1[1] * per_b * wanted_b) * inverse_pivot(c1[2] - c1[1] * per_b * b1[2], c[2])
    y = (wanted_b - b1[2] * z) * per_b
    return (wanted[0] - a[1] * y - a[2] * z) * per_a, y, z


@device
def response(along: Matrix, geometry: Any) -> Matrix:
    """How an impulse on each constraint (columns) changes each separation (rows), along these vectors."""
    bonds, couplings, _, _ = geometry
    return (
        times(couplings[0], project(along[0], bonds)),
        times(couplings[1], project(along[1], bonds)),
        times(couplings[2], project(along[2], bonds)),
    )


@device
def summed(share: float, v: Any) -> Vector:
    x, y, z = share * v[0], share * v[1], share * v[2]
    return sum_over_lanes(x, LANES), sum_over_lanes(y, LANES), sum_over_lanes(z, LANES)


@device
def project_velocity(v: Vector, geometry: Any) -> Any:
    bonds, _, signs, inverse_mass = geometry
    rates = summed(like(inverse_mass, 1), times(signs, project(v, bonds)))
    return add_scaled(v, -inverse_mass, combine(times(signs, solve(response(bonds, geometry), rates)), bonds))


@device
def shake_correction(v: Vector, geometry: Any, dt: float, tolerance: float) -> Any:
    """What to add to v for the step to end on the constraints, by Newton's method; and if it converged."""
    bonds, couplings, signs, inverse_mass = geometry
    zero, one, one_half = like(dt, 0), like(dt, 1), like(dt, 0.5)
    free_a = add_scaled(bonds[0], dt, summed(signs[0], v))
    free_b = add_scaled(bonds[1], dt, summed(signs[1], v))
    free_c = add_scaled(bonds[2], dt, summed(signs[2], v))
    lengths = couplings[0][3], couplings[1][3], couplings[2][3]
    wanted, moves, converged = times(lengths, lengths), (zero, zero, zero), False
    for _ in range(MOST_ITERATIONS):
        a = add_scaled(free_a, one, combine(times(couplings[0], moves), bonds))
        b = add_scaled(free_b, one, combine(times(couplings[1], moves), bonds))
        c = add_scaled(free_c, one, combine(times(couplings[2], moves), bonds))
        short = wanted[0] - dot(a, a), wanted[1] - dot(b, b), wanted[2] - dot(c, c)
        moves = add_scaled(moves, one_half, solve(response((a, b, c), geometry), short))
        allowed = add_scaled((zero, zero, zero), like(dt, 20) * tolerance, wanted)  # Newton squares the error
        if abs(short[0]) <= allowed[0] and abs(short[1]) <= allowed[1] and abs(short[2]) <= allowed[2]:
            # The other root has a bond reversed.
            converged = min(dot(a, bonds[0]), dot(b, bonds[1]), dot(c, bonds[2])) >= zero
            break
    return add_scaled((zero, zero, zero), inverse_mass / dt, combine(times(signs, moves), bonds)), converged
