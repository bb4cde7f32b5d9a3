"""A pair of atoms has no first and second, so its energy must not tell them apart."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..expr.evaluate import evaluate
from ..expr.graph import Real, substitute, symbol

_SWAP = {"qi": symbol("qj"), "qj": symbol("qi"), "mi": symbol("mj"), "mj": symbol("mi")}
_SAMPLES = 64


def check_symmetric(what: str, energy: Real) -> None:
    """Refuse an energy that changes when i and j swap: its forces would depend on the list's order."""
    swapped = substitute(energy, _SWAP)
    if swapped.key == energy.key:
        return
    # Equal expressions may be written differently, as minimum(qi, qj) and minimum(qj, qi) are.
    rng = np.random.default_rng(0)
    values = {name: rng.uniform(0.2, 2.0, _SAMPLES) for name in sorted({*energy.symbols, *_SWAP})}
    for charge in ("qi", "qj"):
        values[charge] *= rng.choice([-1, 1], _SAMPLES)
    one, other = evaluate(energy, values), evaluate(swapped, values)
    if np.mean(np.isclose(one, other, rtol=1e-9, atol=0, equal_nan=True)) < 0.9:
        raise ValueError(
            f"{what} changes when atoms i and j swap, but a pair has no order: "
            "combine their properties evenly, as in qi*qj or mi + mj"
        )


def check_symmetric_arms(what: str, energy: Real, values: Mapping[str, Any]) -> None:
    """The same for the two neighbours of a triplet, within the cutoff."""
    rng = np.random.default_rng(0)
    arms, cosine = rng.uniform(0.4, 1.0, (2, _SAMPLES)) * values["cutoff"], rng.uniform(-1, 1, _SAMPLES)
    one, other = (
        evaluate(energy, {**values, "rij": rij, "rik": rik, "cos_theta": cosine})
        for rij, rik in (arms, arms[::-1])
    )
    if not np.allclose(one, other, rtol=1e-9, atol=1e-12 * np.nanmax(np.abs(one)), equal_nan=True):
        raise ValueError(
            f"{what} changes when rij and rik swap, but two neighbours have no order: "
            "add the same expression with the two swapped"
        )
