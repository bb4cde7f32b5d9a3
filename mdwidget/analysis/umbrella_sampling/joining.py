"""One free energy from all the windows, with its errors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.checks import Floats
from ...base.constants import BOLTZMANN
from ...observing.blocks import MOST_BLOCKS, standard_error
from ...observing.free_energy import FreeEnergy
from .bins import Bins
from .mbar import Weights
from .overlap import check_sampling
from .window import Window, as_windows


def umbrella(
    windows: Iterable[Mapping[str, Any]],
    *,
    bins: int | Sequence[int] | None = None,
    bounds: ArrayLike | None = None,
) -> FreeEnergy:
    """Join the windows of umbrella sampling into the free energy that their variables have with no bias.

    The samples are weighted by MBAR (Shirts and Chodera, J. Chem. Phys. 129, 124105, 2008). The errors are
    those of the difference from the lowest point, and allow for correlation in time. It raises ValueError
    if the windows do not overlap.

    Args:
        windows: a list from `umbrella_windows`, or of what `umbrella_window` returns; or the table of a sweep
            whose `measure` returns that.
        bins: how many, for all variables or for each. Left out, 72 for one variable and 36 each for two.
        bounds: the (low, high) of each variable. Left out, a whole turn for a torsion, and otherwise as far
            as the windows reach.
    """
    from scipy import sparse

    joined = as_windows(windows)
    grid, samples = Bins(joined, bins, bounds), np.concatenate([each.samples for each in joined])
    places = grid.of(samples)
    if not np.isin(places, grid.shown).any():
        reach = np.column_stack([samples.min(axis=0), samples.max(axis=0)]).squeeze().round(3).tolist()
        raise ValueError(f"no sample is within the bounds: they lie within {reach}")

    weights = Weights(joined)
    check_sampling(joined, weights.counts[:, None] * weights.overlap)
    if not weights.converged:
        raise ValueError("MBAR did not converge, as when windows barely overlap: add more, or run for longer")

    # Weights span too many powers of ten to be summed but in proportion to the largest of their bin.
    inside = np.flatnonzero(places >= 0)
    filled, rows = np.unique(places[inside], return_inverse=True)
    largest = np.full(len(filled), -np.inf)
    np.maximum.at(largest, rows, weights.unbiased[inside])
    relative = np.exp(weights.unbiased[inside] - largest[rows])
    sums = np.bincount(rows, relative)
    shares = sparse.csc_array((relative / sums[rows], (rows, inside)), shape=(len(filled), len(samples)))
    free, to_centres = grid.at_centres(-largest - np.log(sums), filled)

    temperature, (values, errors) = joined[0].temperature, np.full((2, grid.size), np.nan)
    kT, lowest = BOLTZMANN * temperature, int(np.where(np.isin(filled, grid.shown), free, np.inf).argmin())
    values[filled] = kT * (free - free[lowest])
    errors[filled] = kT * _errors(joined, weights, shares, to_centres, lowest)
    caption = f"{len(joined)} window{'s' * (len(joined) > 1)} at {temperature:g} K; {len(samples):,} samples"
    labels = tuple(variable.label for variable in joined[0].variables)
    return FreeEnergy(grid.centres, values[grid.shown], labels, caption, errors[grid.shown])


def _errors(
    windows: list[Window], weights: Weights, shares: Any, to_centres: Callable[[Floats], Floats], lowest: int
) -> Floats:
    """In kT, by the delta method: to first order, each bin's free energy is a sum over the samples.

    A sample counts through its `shares` of the bins, and through the windows' free energies, which it moves.
    The error of those sums comes from blocks of consecutive samples.
    """
    ends = np.cumsum(weights.counts)
    own = [shares[:, end - count : end] for end, count in zip(ends, weights.counts, strict=True)]
    # Windows that drew the same random numbers err together, so their blocks are summed first.
    alike: dict[tuple[int, int], list[int]] = {}
    for number, window in enumerate(windows):
        alike.setdefault(window.noise, []).append(number)
    counts = {noise: min(MOST_BLOCKS, *weights.counts[numbers]) for noise, numbers in alike.items()}
    blocks = [_blocks(len(window.samples), counts[window.noise]) for window in windows]
    in_windows, coupling = [], np.zeros((shares.shape[0], len(windows)))
    for number, (_, rows) in enumerate(weights.by_window()):
        in_windows.append(rows @ blocks[number])
        coupling += own[number] @ rows.T
    through_windows, variance = coupling * weights.counts @ weights.response, np.zeros(len(coupling))
    for numbers in alike.values():
        sums: Any = sum((own[n] @ blocks[n]).toarray() + through_windows @ in_windows[n] for n in numbers)
        changes = to_centres(sums)
        variance += standard_error((changes - changes[lowest]).T) ** 2
    return np.sqrt(variance)


def _blocks(samples: int, count: int) -> Any:
    """A matrix that gives, from each block of the samples, an estimate of the sum over them all."""
    from scipy import sparse

    member = np.arange(samples) * count // samples
    return sparse.csr_array((samples / np.bincount(member)[member], (np.arange(samples), member)))
