"""Normal modes: the eigenvectors of the mass-weighted Hessian, over the moves that the atoms can make."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.checks import Floats
from ..base.constants import LIGHT_SPEED
from ..base.interrupts import HeldInterrupt
from ..core.context import Context
from .hessian import Hessian, to_host

DENSE_UP_TO = 900  # coordinates; so few are quicker to solve whole
MOST_ROUNDS = 300
_LONGEST_FILTER, _MOST_GAIN = 120, 1e7
_RESIDUAL = {"single": 1e-6, "double": 1e-8}  # as a share of the highest eigenvalue
# A force counts as zero below both of these: in kJ/mol/nm, and as a move in nm against the stiffest bond.
_LEAST_FORCE, _LEAST_MOVE = 5e-3, 1e-6
_MOST_STRAIN = 1e-3  # of a constrained distance; single precision and files round it by less
_LIFTED_ZERO = 1e-11  # of the lift: what the slack of the projection leaves of an eigenvalue of zero


@dataclass(frozen=True, eq=False)
class Modes:
    """Normal modes in ascending order, with an imaginary frequency given as a negative one.

    Attributes:
        frequencies: angular, in rad/ps.
        vectors: (modes, N, 3); how the atoms move, scaled to unit length.
    """

    frequencies: Floats
    vectors: Floats

    @property
    def wavenumbers(self) -> Floats:
        """The frequencies as wavenumbers, in 1/cm."""
        return self.frequencies / (2 * math.pi * LIGHT_SPEED)

    def __repr__(self) -> str:
        listing = np.array2string(self.wavenumbers, precision=1, suppress_small=True, threshold=20)
        return f"<Modes at {listing} 1/cm>"


def _lowest(
    xp: Any, apply: Callable[[Any], Any], size: int, count: int, highest: float, tolerance: float
) -> tuple[Any, Any, bool]:
    """Chebyshev-filtered subspace iteration which, unlike Lanczos's, finds every degenerate mode.

    Zhou, Saad, Tiago and Chelikowsky, J. Comput. Phys. 219, 172 (2006).
    """
    basis = xp.asarray(np.random.default_rng(0).normal(size=(size, min(size, count + max(12, count // 2)))))
    for _ in range(MOST_ROUNDS):
        basis = xp.linalg.qr(basis)[0]
        image = apply(basis)
        values, rotation = xp.linalg.eigh(basis.T @ image)
        basis, image = basis @ rotation, image @ rotation
        done = float(xp.linalg.norm(image - basis * values, axis=0)[:count].max()) <= tolerance * highest
        found = values[:count], basis[:, :count], done
        if done:
            break
        # A polynomial that is small from the top of the block upwards, and grows fast below it.
        low, edge = float(values[0]), max(float(values[-1]), float(values[count - 1]) + 1e-6 * highest)
        centre, width = (highest + edge) / 2, (highest - edge) / 2
        degree = math.acosh(_MOST_GAIN) / math.acosh((centre - low) / width)
        previous, basis = basis, (image - centre * basis) / width
        for _ in range(min(int(degree), _LONGEST_FILTER) - 1):
            previous, basis = basis, 2 * (apply(basis) - centre * basis) / width - previous
    return found


def _stiffest(row_sums: Any) -> float:
    """The largest of the Hessian's absolute row sums. An eigensolver would silently turn inf into NaN."""
    sums = to_host(row_sums)
    if not np.isfinite(sums).all():
        atom = np.flatnonzero(~np.isfinite(sums))[0] // 3
        raise ValueError(
            f"the energy has no finite second derivative at atom {atom}, so there are no modes: "
            "move it off the cusp or the other atom that it sits on, or smooth the term"
        )
    return float(sums.max())


def _all_along(surface: Any, matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` eigenpairs within the surface. The moves across it are lifted above them, and dropped."""
    lift = 2 * float(np.abs(matrix).sum(axis=1).max()) or 1.0
    matrix -= surface.normal_part(matrix)
    matrix -= surface.normal_part(matrix.T).T
    matrix += lift * surface.normal_part(np.eye(len(matrix)))
    values, vectors = np.linalg.eigh(matrix)
    return np.where(np.abs(values) < _LIFTED_ZERO * lift, 0.0, values)[:count], vectors[:, :count]


def solve(hessian: Hessian, context: Context, count: int | None) -> tuple[Modes, list[str]]:
    """The modes, and what to warn of. Hold the simulation's lock."""
    mobility, precision = context.mobility, context.engine.derivative_precision
    free = np.flatnonzero(mobility)
    if not len(free):
        raise ValueError("every atom is fixed, so there are no modes: free some")
    if not context.free:
        raise ValueError("the constraints hold every atom still, so there are no modes: remove some")
    if count is not None and count > context.free:
        raise ValueError(f"count is {count}, but there are {context.free} modes: ask for at most that many")
    with HeldInterrupt():
        forces = context.forces()
    if not np.isfinite(forces).all():
        raise ValueError("the forces are not finite here: call sim.minimize() first")
    surface = None
    if context.rigid:
        from .constrained import Surface  # SciPy is slow to import

        surface = Surface(context, forces)
        forces = surface.forces
    on_device = hessian.solves_on_device and not surface
    xp, root_mobility = hessian.xp if on_device else np, np.sqrt(mobility.ravel()[free])
    weights, places = xp.asarray(root_mobility)[:, None], xp.asarray(free)
    if count is None or len(free) <= max(DENSE_UP_TO, 5 * count) or hessian.is_dense:
        remedy = "sim.normal_modes(count=10) for the lowest few"
        hessian.check_dense_fits(on_host=True, copies=6 if surface else 5, remedy=remedy)
        matrix = hessian.dense() if on_device else to_host(hessian.dense())
        matrix = matrix + surface.curvature if surface else matrix
        stiffest = _stiffest(xp.abs(matrix).sum(axis=1))
        matrix = weights * matrix[xp.ix_(places, places)] * weights.T
        values, vectors = _all_along(surface, matrix, context.free) if surface else xp.linalg.eigh(matrix)
        highest, done = float(xp.abs(values).max()), True
    else:
        matrix = hessian.sparse(on_device).astype(np.float64)
        matrix = (matrix + surface.curvature).tocsr() if surface else matrix
        magnitudes = type(matrix)((xp.abs(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)

        def weighted(operator: Any, block: Any) -> Any:
            whole = xp.zeros((mobility.size, block.shape[1]))
            whole[places] = weights * block
            return weights * (operator @ whole)[places]

        def apply(block: Any) -> Any:
            if not surface:
                return weighted(matrix, block)
            # The moves that the constraints forbid become the stiffest of all.
            normal = surface.normal_part(block)
            image = weighted(matrix, block - normal)
            return image - surface.normal_part(image) + highest * normal

        stiffest = _stiffest(magnitudes.copy() @ xp.ones(mobility.size))
        bound = float(weighted(magnitudes.copy(), xp.ones_like(weights)).max()) or 1.0  # Gershgorin's
        highest = 1.005 * bound
        values, vectors, done = _lowest(xp, apply, len(free), count, 1.01 * bound, _RESIDUAL[precision])
    values, vectors = to_host(values[:count]), to_host(vectors[:, :count])
    moves = np.zeros((len(values), mobility.size))
    moves[:, free] = vectors.T * root_mobility
    moves /= np.linalg.norm(moves, axis=1, keepdims=True)
    modes = Modes(np.sign(values) * np.sqrt(np.abs(values)), moves.reshape(len(values), -1, 3))

    warnings = [] if done else ["the lowest modes have not converged: ask for more of them, or for all"]
    force = float(np.abs(forces.ravel()[free]).max())
    # What force is left makes a rigid rotation slightly unstable, over a lever of about 0.01 nm at the least.
    noise = 10 * _RESIDUAL[precision] * highest + force * mobility.max() / 0.01
    if surface and surface.strain > _MOST_STRAIN:
        warnings.append(
            f"the structure misses a constraint by {surface.strain:.2%}, so these are not its vibrations: "
            "call sim.minimize() first"
        )
    elif force > max(_LEAST_FORCE, _LEAST_MOVE * stiffest):
        warnings.append(
            f"the structure is not at a minimum (a force of {force:.3g} kJ/mol/nm is left), so these are not "
            "its vibrations: call sim.minimize() first"
        )
    elif values[0] < -noise:
        warnings.append(
            f"this is not a minimum but a saddle, with a mode at {modes.wavenumbers[0]:.3g}/cm: "
            "move the atoms a little along modes.vectors[0], then call sim.minimize()"
        )
    return modes, warnings
