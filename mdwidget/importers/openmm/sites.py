"""OpenMM's virtual sites as the rows of a System's."""

from typing import Any

import numpy as np

from ...base.checks import Floats
from ...model.sites import IN_FRAME
from .forces import plain


def virtual_sites(system: Any, problems: list[str]) -> Floats:
    """Those that cannot be represented are added to `problems`, each kind once."""
    rows, refused = [], dict[str, int]()
    for index in filter(system.isVirtualSite, range(system.getNumParticles())):
        site = system.getVirtualSite(index)
        parents, weights = list(map(site.getParticle, range(site.getNumParticles()))), _weights(site)
        if weights is None or len(parents) > 3:
            refused.setdefault(f"{type(site).__name__} of {len(parents)} particles", index)
        elif any(map(system.isVirtualSite, parents)):
            refused.setdefault("a virtual site that depends on another", index)
        else:
            rows.append(
                [
                    index,
                    *parents,
                    *parents[-1:] * (3 - len(parents)),
                    *weights,
                    *[0] * (IN_FRAME - len(weights)),
                ]
            )
    remedy = "use an average, out-of-plane or local-coordinates site of up to three atoms"
    problems += [f"{what} (first at particle {index}): {remedy}" for what, index in refused.items()]
    return np.array(rows, np.float64).reshape(-1, 4 + IN_FRAME)


def _weights(site: Any) -> list[float] | None:
    kind = type(site).__name__
    if kind in ("TwoParticleAverageSite", "ThreeParticleAverageSite"):
        weights = list(map(site.getWeight, range(site.getNumParticles())))
        return weights[1:] if abs(sum(weights) - 1) < 1e-4 else None
    if kind == "OutOfPlaneSite":
        return [site.getWeight12(), site.getWeight13(), site.getWeightCross()]
    if kind == "LocalCoordinatesSite":
        origin, x, y = (
            [*own, 0.0][1:3] for own in (site.getOriginWeights(), site.getXWeights(), site.getYWeights())
        )
        return [*origin, 0.0, *x, *y, *plain(site.getLocalPosition())]
    return None
