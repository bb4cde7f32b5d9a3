"""The harmonic bias of umbrella sampling and of steered dynamics."""

import math
import operator
from collections.abc import Callable

from ...expr.graph import Real
from ...expr.math import wrap
from ..bias import Bias, as_variables
from ..decorators import bias
from ..interaction import Parameter
from ..variables import CollectiveVariable


def Restraint(
    variable: CollectiveVariable, k: float, s0: float, *, speed: float = 0.0, name: str = "restraint"
) -> Bias:
    """A spring on a collective variable: `k (s - s0 - speed t)**2 / 2`. A torsion takes the short way round.

    Args:
        variable: from `md.cv`.
        k: the stiffness, in kJ/mol over the square of the variable's unit.
        s0: where it holds the variable, at the time 0.
        speed: how fast that place moves, per ps of `sim.time`.
        name: of the term.
    """
    (variable,) = as_variables("Restraint", [variable])
    unit, (low, high) = variable.unit, variable.bounds
    stiffness = Parameter(None, f"kJ/mol/{unit}^2" if unit else "kJ/mol")
    centre = Parameter(None, unit, (low, high) if high < math.inf else None)
    apart: Callable[[Real], Real] = wrap if variable.periodic else operator.pos

    def restraint(s: Real, k: Real = stiffness, s0: Real = centre) -> Real:
        """A spring that holds the variable near s0."""
        return k * apart(s - s0) ** 2 / 2

    def pull(
        s: Real, t: Real, k: Real = stiffness, s0: Real = centre, speed: Real = Parameter(None, f"{unit}/ps")
    ) -> Real:
        """A spring whose end moves from s0 at a steady speed."""
        return k * apart(s - s0 - speed * t) ** 2 / 2

    moving = {"speed": speed} if speed else {}
    pull.__name__ = restraint.__name__
    term: Bias = bias(label="Restraint")(pull if moving else restraint)(
        variable, k=k, s0=s0, name=name, **moving
    )
    return term
