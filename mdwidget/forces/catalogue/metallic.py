"""The parts of the second-moment embedded atom model (Cleri and Rosato, 1993). The defaults are copper's.

Its band energy goes as the root of the density. The tangent to that root at the crystal's density is a sum
over pairs, and is counted with the repulsion. So the pair term alone holds the same crystal together, and the
embedding is just what no pair potential can do.
"""

from ... import units
from ...expr.graph import Real
from ...expr.math import exp, maximum, minimum, sqrt
from ..decorators import pair
from ..interaction import Parameter
from ..pair import PairOverImages

_Q, _R0 = Parameter(2.278, slider=(1.0, 5.0)), Parameter(0.2556, "nm", slider=(0.23, 0.36), positive=True)
_FADE = Parameter(0.0685, "nm", slider=(0.02, 0.15), positive=True)


def _fading(r: Real, end: Real, fade: Real) -> Real:
    """From 1 at `end - fade` to 0 at `end`, with no step in the slope or the curvature."""
    left: Real = minimum(maximum((end - r) / fade, 0.0), 1.0)
    return left**3 * (10 + left * (6 * left - 15))


@pair.of_kind(PairOverImages)(label="Pair", cutoff=0.5112, truncation="plain")
def SecondMomentPair(
    r: Real,
    cutoff: Real,
    repulsion: Real = Parameter(0.171 * units.eV, "kJ/mol", slider=(5.0, 60.0)),
    attraction: Real = Parameter(0.32993 * units.eV, "kJ/mol", slider=(0.0, 80.0)),
    p: Real = Parameter(10.96, slider=(8.0, 19.0)),
    q: Real = _Q,
    r0: Real = _R0,
    fade: Real = _FADE,
) -> Real:
    """The bond between two atoms of a metal, as it is in the perfect crystal."""
    stretch = r / r0 - 1
    return (repulsion * exp(-p * stretch) - attraction * exp(-2 * q * stretch)) * _fading(r, cutoff, fade)


def density(
    r: Real,
    share: Real = Parameter(0.072656, slider=(0.04, 0.1)),
    q: Real = _Q,
    r0: Real = _R0,
    reach: Real = Parameter(0.5112, "nm", positive=True),
    fade: Real = _FADE,
) -> Real:
    """What one neighbour gives. In the perfect crystal they add up to 1."""
    return share * exp(-2 * q * (r / r0 - 1)) * _fading(r, reach, fade)


def embedding(rho: Real, band: Real = Parameter(4.541 * units.eV, "kJ/mol", slider=(0.0, 1000.0))) -> Real:
    """An atom with fewer neighbours binds each more strongly. It puts no force on the perfect crystal."""
    return band * (rho / 2 - sqrt(rho))
