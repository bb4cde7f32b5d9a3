"""Whether the windows have enough independent samples, and enough of them in common."""

import warnings

import numpy as np

from ...base.checks import Floats
from .mbar import statistical_inefficiency
from .window import Window, displacement

_FEWEST_SHARED = 3  # independent samples: n of them fix a difference of free energy to about kT / sqrt(n)
_FEWEST_INDEPENDENT = 20  # in a window, below which blocks cannot tell its error


def check_sampling(windows: list[Window], shared: Floats) -> None:
    """`shared` counts the samples that each two windows have in common: the overlap matrix times N."""
    inefficiency = np.array([max(map(statistical_inefficiency, each.deviations.T)) for each in windows])
    independent = np.array([len(each.samples) for each in windows]) / inefficiency
    groups = _groups(shared / np.add.outer(inefficiency, inefficiency) * 2)
    if groups.any():
        raise ValueError(_gap(windows, groups))
    if short := int(np.sum(independent < _FEWEST_INDEPENDENT)):
        warnings.warn(
            f"window {windows[independent.argmin()].name} has only about {independent.min():.0f} independent "
            f"samples, so the errors may be too small. {short} of the {len(windows)} windows have fewer than "
            f"{_FEWEST_INDEPENDENT}: run them for longer",
            RuntimeWarning,
            stacklevel=3,
        )


def _groups(shared: Floats) -> np.ndarray:
    """A number for each window. Two groups become one if, over all their windows, they share enough."""
    from scipy.sparse.csgraph import connected_components

    groups = np.arange(len(shared))
    while True:
        members = np.eye(groups.max() + 1)[groups]
        count, merged = connected_components(members.T @ shared @ members >= _FEWEST_SHARED, directed=False)
        if count == members.shape[1]:
            return groups
        groups = merged[groups]


def _gap(windows: list[Window], groups: np.ndarray) -> str:
    """Of windows in different groups, it names the two that are closest."""
    means, periodic = np.array([each.mean for each in windows]), windows[0].periodic
    spreads = np.array([each.deviations.std(axis=0) for each in windows])
    ways = displacement(means[:, None], means, periodic)
    distances = np.linalg.norm(ways / (spreads.mean(axis=0) + 1e-300), axis=2)
    distances[groups[:, None] == groups] = np.inf
    i, j = sorted(np.unravel_index(distances.argmin(), distances.shape))

    def text(values: Floats, digits: int = 3) -> str:
        numbers = ", ".join(f"{value:.{digits}g}" for value in values)
        return numbers if len(values) == 1 else f"({numbers})"

    middle = displacement(np.zeros(len(periodic)), means[i] + ways[i, j] / 2, periodic)
    return (
        f"windows {windows[i].name} and {windows[j].name} do not overlap: their samples lie at "
        f"{text(means[i])} ± {text(spreads[i], 2)} and {text(means[j])} ± {text(spreads[j], 2)}, with too "
        f"few in common. Add a window near {text(middle)}, with a stiffer bias if a barrier there "
        "pushes the samples aside; or make the biases softer, or run for longer"
        + f". In all, the windows fall into {groups.max() + 1} groups that do not overlap"
        * int(groups.max() > 1)
    )
