"""What an engine can keep of the forces that it has, when it is given others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.program import Rows
from ..forces.parts import MeshPart


def same_array(one: NDArray[Any], other: NDArray[Any]) -> bool:
    return one is other or np.array_equal(one, other)


def same_layout_of_rows(old: Sequence[Rows], new: Sequence[Rows]) -> bool:
    """Whether they differ at most in their values."""
    return len(old) == len(new) and all(
        (a.is_stress, a.values.shape) == (b.is_stress, b.values.shape) and same_array(a.indices, b.indices)
        for a, b in zip(old, new, strict=True)
    )


def same_grids(old: Sequence[MeshPart], new: Sequence[MeshPart]) -> bool:
    """Whether they differ at most in alpha."""
    return len(old) == len(new) and all(
        a.shape == b.shape and same_array(a.charges, b.charges) for a, b in zip(old, new, strict=True)
    )
