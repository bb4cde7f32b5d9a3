"""Error bars of functions of means, by the jackknife."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..base.checks import Floats
from ..observing.blocks import Blocks, Estimate, standard_error


@np.errstate(all="ignore")
def propagated(function: Callable[[Floats], Any], blocks: Blocks) -> tuple[Floats, Floats]:
    """A function of the mean, and its standard error from leaving out one block at a time."""
    mean, means = blocks.mean(), blocks.block_means()
    value, others = np.asarray(function(mean), float), max(len(means) - 1, 1)
    shifts = [others * (value - function(mean + (mean - block) / others)) for block in means]
    return value, standard_error(np.reshape(shifts, (len(means), *value.shape)))


def estimate_of(function: Callable[[Floats], Any], blocks: Blocks) -> Estimate:
    value, error = propagated(function, blocks)
    return Estimate(float(value), float(error))
