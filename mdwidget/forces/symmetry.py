"""A pair of atoms has no first and second, so its energy must not tell them apart."""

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
