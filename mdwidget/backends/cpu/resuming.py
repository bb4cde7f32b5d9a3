"""Checks a checkpoint that comes from a file, since the kernels trust their indices and their box."""

from typing import Any

import numpy as np

from ..engine import same_layout


def fits(given: dict[str, Any], now: dict[str, Any], n_atoms: int) -> bool:
    """Whether `given` is laid out like the engine's present arrays, and has the same box."""
    if not same_layout(given, now):
        return False
    size, own_size = np.linalg.norm(given["vectors"]), np.linalg.norm(now["vectors"])
    factor = own_size / size if size and own_size else 1.0
    alike = [
        (given["lengths"], now["lengths"]),
        (given["sorted_lengths"] * given["stretch"], now["lengths"]),
        (given["vectors"] * factor, now["vectors"]),
        (given["planes"] / factor, now["planes"]),
    ]
    return bool(
        np.array_equal(np.sort(given["rank"][:n_atoms]), np.arange(n_atoms))
        and (given["stretch"] > 0).all()
        and all(np.abs(other - own).max() <= 1e-9 * np.abs(own).max() for other, own in alike)
    )
