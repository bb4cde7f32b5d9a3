"""The catalogue's potentials for materials, as their papers write them.

The functions that are compiled guard against overflow and spell out their cutoffs, which no one could read.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from ...expr.graph import Real, symbol
from ...expr.math import exp
from ...forces.catalogue import covalent, metallic, potentials

_FADES = "The last factor, f, fades from 1 to 0 at the cutoff."


class Form(NamedTuple):
    graph: Real
    where: tuple[tuple[str, Real], ...] = ()  # what some of its symbols stand for
    words: str = ""
    fixed: tuple[str, ...] = ()  # parameters with no slider: they must match the cutoff, or choose a form


def key_of(function: Callable[..., Any]) -> str:
    graph: Real = function(*map(symbol, inspect.signature(function).parameters))
    return graph.key


@functools.cache
def forms() -> dict[str, Form]:
    """By the key of the function's own graph."""
    r, rij, rik, p, q, A, B, x = map(symbol, ("r", "rij", "rik", "p", "q", "A", "B", "x(r)"))
    size, c, d, n, b, g = map(symbol, ("size", "c", "d", "n", "b(zeta)", "g(theta)"))
    fading, fading_ij, fading_ik = (symbol(f"f_c({each})") for each in ("r", "rij", "rik"))
    bend, lambda2 = (symbol("cos_theta") - symbol("cos_theta0")) ** 2, symbol("lambda2")
    stretch = (("x(r)", r / symbol("r0") - 1),)
    angular = (("g(theta)", symbol("gamma") * (1 + c**2 / d**2 - c**2 / (d**2 + bend))),)
    order = (("b(zeta)", (1 + (symbol("beta") * symbol("zeta")) ** n) ** (-1 / (2 * n))),)
    bond = symbol("repulsion") * exp(-p * x) - symbol("attraction") * exp(-2 * q * x)

    def three_body(end: str) -> Real:
        ij, ik = (
            symbol(f"decay_{arm}") / (symbol(f"r{arm}") - symbol(f"{end}_{arm}")) for arm in ("ij", "ik")
        )
        arms: Real = exp(ij + ik)
        return symbol("strength") * bend * arms

    by_function: dict[Callable[..., Any], Form] = {
        metallic.SecondMomentPair.function: Form(bond * fading, stretch, _FADES),
        metallic.density: Form(symbol("share") * exp(-2 * q * x) * fading, stretch, _FADES, ("reach",)),
        covalent.StillingerWeberPair.function: Form(
            A * (B * (size / r) ** p - (size / r) ** q) * exp(size / (r - symbol("cutoff")))
        ),
        potentials.ShortenedTriplet.function: Form(three_body("end"), fixed=("end",)),
        covalent.StillingerWeberTriplet.function: Form(three_body("cutoff")),
        metallic.embedding: Form(metallic.embedding(symbol("rho"), symbol("band"))),
        covalent.TersoffRepulsion.function: Form(
            A * exp(-symbol("lambda1") * r) * fading, (), _FADES, ("R", "D")
        ),
        covalent.TersoffAttraction.function: Form(-B * exp(-lambda2 * r) * fading, (), _FADES, ("R", "D")),
        covalent.tersoff_environment: Form(
            g * exp((symbol("lambda3") * (rij - rik)) ** symbol("m")) * fading_ik,
            angular,
            _FADES,
            ("R", "D", "m"),
        ),
        covalent.tersoff_weakening: Form(
            (1 - b) * B * exp(-lambda2 * rij) * fading_ij / 2, order, _FADES, ("R", "D")
        ),
    }
    return {key_of(function): form for function, form in by_function.items()}
