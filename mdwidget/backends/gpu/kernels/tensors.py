"""Sums of outer products. A symmetric tensor is (xx, yy, zz) and (xy, xz, yz); any other is three rows."""

from typing import Any

from numba import float64

from ..intrinsics.primitives import device, like, warp_size
from ..records import Doubles, Matrix
from .space import add_scaled, vector_over_lanes


@device
def no_tensor(model: float) -> Any:
    zero = like(model, 0)
    return (zero, zero, zero), (zero, zero, zero)


@device
def add_symmetric(tensor: Any, scale: float, a: Any, b: Any) -> Any:
    """Add the upper triangle of scale a b."""
    along, across = tensor
    x, y, z = scale * a[0], scale * a[1], scale * a[2]
    return (
        (along[0] + x * b[0], along[1] + y * b[1], along[2] + z * b[2]),
        (across[0] + x * b[1], across[1] + x * b[2], across[2] + y * b[2]),
    )


@device
def add_outer(rows: Matrix, scale: float, a: Any, b: Any) -> Matrix:
    return (
        add_scaled(rows[0], scale * a[0], b),
        add_scaled(rows[1], scale * a[1], b),
        add_scaled(rows[2], scale * a[2], b),
    )


@device
def put_over_warp(sums: Doubles, at: int, stride: int, vector: Any, share: float, writes: bool) -> None:
    """A share of the vector's sum over the warp, all of whose threads must call this."""
    x, y, z = vector_over_lanes(vector, warp_size())
    if writes:
        sums[at], sums[at + stride], sums[at + 2 * stride] = (
            float64(share * x),
            float64(share * y),
            float64(share * z),
        )


@device
def put_symmetric(sums: Doubles, at: int, tensor: Any, share: float, writes: bool) -> None:
    put_over_warp(sums, at, 1, tensor[0], share, writes)
    put_over_warp(sums, at + 3, 1, tensor[1], share, writes)
