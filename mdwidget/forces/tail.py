"""Tail corrections: the energy and virial that a cutoff leaves out, if the fluid beyond it is uniform.

On these long-range corrections, see Shirts, Mobley, Chodera and Pande, J. Phys. Chem. B 111, 13052, 2007.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ..base.checks import Floats, Indices
from ..expr.autodiff import derivative
from ..expr.evaluate import evaluate
from ..expr.graph import Real, symbol
from ..model.system import System
from .parts import ConstantPart, Values

ValuesFor: TypeAlias = Callable[[Indices], Values]  # for each of these pairs
MOST_KINDS = 1500
_PROPERTIES = {"sigma": "sigma", "epsilon": "epsilon", "qi": "charge", "mi": "mass"}


def _with_virial(energy: Real) -> tuple[Real, Real]:
    return energy, -symbol("r") * derivative(energy, "r")


def _integral(name: str, integrand: Callable[[float], Floats]) -> Floats:
    """The integral from 0 to 1, by adaptive quadrature."""
    from scipy.integrate import quad_vec

    # The absolute tolerance is for tails that cancel, as those of charges that add up to zero do.
    total, error = quad_vec(integrand, 0, 1, epsabs=1e-9, epsrel=1e-10, limit=100)
    if not error <= 1e-6 * (1 + np.abs(total).max()):
        raise ValueError(f"the tail of {name} does not settle to a value: pass tail=False")
    return np.asarray(total)


def tail_correction(
    name: str,
    energy: Real,
    removed: Real,
    per_atom: Sequence[Floats],
    system: System,
    values_for: ValuesFor,
) -> ConstantPart:
    """Integrated adaptively in cutoff/r, in which a power of r such as Lennard-Jones's is a polynomial.

    `removed` is what a switch or a shift of the force takes from the energy within the cutoff. Atoms differ
    in `per_atom` too, besides the System's own arrays.
    """
    used = [getattr(system, key) for symbol_name, key in _PROPERTIES.items() if symbol_name in energy.symbols]
    _, kinds, counts = np.unique(
        np.column_stack([system.species[1], *used, *per_atom]), axis=0, return_index=True, return_counts=True
    )
    if len(kinds) > MOST_KINDS:
        raise ValueError(
            f"the tail of {name} allows {MOST_KINDS} kinds of atom, not {len(kinds)}: pass tail=False"
        )
    first, second = np.indices((len(kinds),) * 2).reshape(2, -1)
    values = values_for(np.column_stack([kinds[first], kinds[second]]))
    weights, cutoff, dimensions = counts[first] * counts[second], values["cutoff"], system.dimensions

    def shell(missing: tuple[Real, Real], r: float | Floats) -> Floats:
        """Per unit of r: the energy and the virial, each times r^(dimensions - 1)."""
        at = {**values, "r": r}
        return np.array([weights * evaluate(graph, at) * r ** (dimensions - 1) for graph in missing])

    whole = _with_virial(energy)
    near, far = (np.abs(shell(whole, r)[0] * r).max() for r in (1e2 * cutoff, 1e3 * cutoff))
    if not far <= 0.2 * near:
        raise ValueError(f"{name} falls off too slowly to have a tail correction: pass tail=False")
    total = _integral(name, lambda x: (shell(whole, cutoff / x) * cutoff).sum(axis=1) / x**2)
    if removed.symbols:
        within, width = _with_virial(removed), cutoff - values.get("switch_distance", 0.0)
        total += _integral(name, lambda x: (shell(within, cutoff - x * width) * width).sum(axis=1))
    half_surface = 2 * np.pi if dimensions == 3 else np.pi
    return ConstantPart(0.0, float(half_surface * total[0]), float(half_surface * total[1]))


def openmms_tail(
    correction: Callable[[ValuesFor], ConstantPart], values_for: ValuesFor, n: int, with_itself: bool = True
) -> ConstantPart:
    """N^2 times the sum over pairs, over N (N + 1) / 2. The pairs include each atom `with_itself`, or not."""
    full, own = correction(values_for), correction(lambda pairs: values_for(pairs[:, [0, 0]]))  # each n times
    sign = 1 if with_itself else -1
    energy = (n * full.energy_volume + sign * own.energy_volume) / (n + 1)
    return ConstantPart(0.0, energy, (n * full.virial_volume + sign * own.virial_volume) / (n + 1))
