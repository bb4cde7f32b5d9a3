"""Four running sums in registers, as a pass over the neighbours keeps them."""

from typing import Any

from ..intrinsics.primitives import device, where
from .externals import real


@device
def no_sums() -> Any:
    return real(0), real(0), real(0), real(0)


@device
def plus(a: Any, b: Any) -> Any:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@device
def either(is_one: bool, one: Any, other: Any) -> Any:
    return (
        where(is_one, one[0], other[0]),
        where(is_one, one[1], other[1]),
        where(is_one, one[2], other[2]),
        where(is_one, one[3], other[3]),
    )


@device
def only_if(counts: bool, terms: Any) -> Any:
    return either(counts, terms, no_sums())
