"""The energy and virial that a cutoff leaves out, if the fluid beyond it is uniform."""

from collections.abc import Callable, Mapping

import numpy as np

from ..calculus.dual import derivative
from ..calculus.evaluate import evaluate
from ..calculus.graph import Real, symbol
from .checks import Floats, Indices
from .parts import ConstantPart
from .system import System

MOST_KINDS = 1500
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2
_PROPERTIES = {"sigma": "sigma", "epsilon": "epsilon", "qi": "charge", "mi": "mass"}


def tail_correction(
    name: str,
    energy: Real,
    switched: Real | None,
    values_for: Callable[[Indices], Mapping[str, float | Floats]],
    system: System,
) -> ConstantPart:
    """Integrated by Gauss's rule in cutoff/r, which is exact for powers of r such as Lennard-Jones's.

    `switched` is the energy after switching, where the switch takes some away before the cutoff too.
    """
    used = [getattr(system, key) for symbol_name, key in _PROPERTIES.items() if symbol_name in energy.symbols]
    _, kinds, counts = np.unique(
        np.column_stack([system._species[1], *used]), axis=0, return_index=True, return_counts=True
    )
    if len(kinds) > MOST_KINDS:
        raise ValueError(
            f"the tail of {name} allows {MOST_KINDS} kinds of atom, not {len(kinds)}: pass tail=False"
        )
    first, second = np.indices((len(kinds),) * 2).reshape(2, -1)
    values = values_for(np.column_stack([kinds[first], kinds[second]]))
    weights, cutoff, dimensions = counts[first] * counts[second], values["cutoff"], system.dimensions

    def shell(missing: Real, r: float | Floats) -> Floats:
        """Per unit of r: the energy and the virial, each times r^(dimensions - 1)."""
        at = {**values, "r": r}
        both = evaluate(missing, at), evaluate(-symbol("r") * derivative(missing, "r"), at)
        return np.array([weights * value * r ** (dimensions - 1) for value in both])

    near, far = (np.abs(shell(energy, r)[0] * r).max() for r in (1e2 * cutoff, 1e3 * cutoff))
    if not far <= 0.2 * near:
        raise ValueError(f"{name} falls off too slowly to have a tail correction: pass tail=False")
    total = np.zeros(2)
    for x, w in zip(_NODES, _WEIGHTS, strict=True):
        total += w * (shell(energy, cutoff / x) * cutoff).sum(axis=1) / x**2
    if switched is not None:
        start = values["switch_distance"]
        for x, w in zip(_NODES, _WEIGHTS, strict=True):
            total += w * (shell(energy - switched, start + x * (cutoff - start)) * (cutoff - start)).sum(
                axis=1
            )
    half_surface = 2 * np.pi if dimensions == 3 else np.pi
    return ConstantPart(0.0, float(half_surface * total[0]), float(half_surface * total[1]))
