"""Random formulas, with their energies and forces from mpmath, which shares no code with mdwidget."""

import mpmath
import numpy as np

import mdwidget as md

DISTANCES = np.linspace(0.31, 1.43, 11)
PARAMETERS = {"A": 1.3, "w": 0.7}
_LEAVES = ["r"] * 6 + [
    "A",
    "w",
    "sigma",
    "epsilon",
    "(qi*qj)",
    "(mi+mj)",
    "cutoff",
    "pi",
    "2",
    "0.5",
    "1e-1",
    "3.",
]
_SHAPES = [
    *["{} + {}", "{} - {}", "{} * {}", "({}) * ({})", "({}) / ({})", "{}/{}"] * 3,
    *["-{}", "({})^2", "({})**3", "({})^-1", "({})^-2", "({})^-5", "({})^6", "({})^0", "abs({})^1.5"],
    *["abs({})^-0.5", "abs({})^w", "2^({})", "r^({})", "sqrt(abs({}))", "sqrt(1 + ({})^2)", "log(abs({}))"],
    *[
        f"{name}({{}})"
        for name in ("exp", "sin", "cos", "tan", "tanh", "sinh", "cosh", "erf", "erfc", "atan")
    ],
    *["asin(tanh({})/2)", "acos(sin({})/2)", "atan2({}, {})", "minimum({}, {})", "maximum({}, {})"],
    *["where({} < 0.77, {}, {})", "where(0.4 < r <= A or {} >= 1.11 and w > 0, {}, {})", "(r > w) * ({})"],
]
_FUNCTIONS = {
    **{name: getattr(mpmath, name, None) for name in md.math.__all__},
    "abs": abs,
    "minimum": min,
    "maximum": max,
    "where": lambda test, a, b: a if test else b,
}


def random_formula(rng, depth):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(_LEAVES)
    shape = rng.choice(_SHAPES)
    return shape.format(*(random_formula(rng, depth - 1) for _ in range(shape.count("{}"))))


def as_term(text, **options):
    used = {key: value for key, value in PARAMETERS.items() if key in text.replace("where", "")}
    return md.Formula(text, **{"cutoff": 1.5, "truncation": "plain", **used, **options})


def dimers():
    """Pairs of unlike atoms at DISTANCES along x, each out of the others' reach."""
    positions = np.zeros((len(DISTANCES), 2, 3))
    positions[:, :, 1] = 2.0 * np.arange(len(DISTANCES))[:, None]
    positions[:, 1, 0] = DISTANCES
    unlike = {"sigma": [0.3, 0.5], "epsilon": [0.5, 2.0], "charge": [0.8, -0.5], "mass": [1.0, 1.5]}
    return md.System(positions.reshape(-1, 3), **{k: v * len(DISTANCES) for k, v in unlike.items()})


def exact(text, nudge=0.0):
    """The energies and forces of the dimers, or None where they are undefined or huge."""
    code = compile(text.replace("^", "**"), "<made by random_formula>", "eval")
    given = {"sigma": 0.4, "epsilon": 1.0, "qi": 0.8, "qj": -0.5, "mi": 1.0, "mj": 1.5, "cutoff": 1.5}
    given = {key: mpmath.mpf(value) * (1 + nudge) for key, value in (given | PARAMETERS).items()}

    def bounded(function):
        def call(*args):
            if any(abs(arg) > 30 for arg in args):
                raise OverflowError
            return function(*args)

        return call

    scope = {name: bounded(f) if name != "pi" else f for name, f in _FUNCTIONS.items()} | given

    def energy(r):
        return mpmath.mpf(1) * eval(code, scope, {"r": r})

    try:
        with mpmath.workdps(30):
            rows = [
                (energy(r), -mpmath.diff(energy, r)) for r in map(mpmath.mpf, DISTANCES * (1 - 2 * nudge))
            ]
            table = np.array(rows, dtype=float)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return table.T if (np.abs(table) < 1e6).all() else None


def error_in_tolerances(text, backend, precision):
    """Above 1 is a failure. The tolerance grows with the formula's own sensitivity to rounding."""
    rounding = {"single": 1e-5, "double": 1e-12}[precision]
    truth, nearby = exact(text), exact(text, rounding)
    if truth is None or nearby is None:
        return None
    sim = md.Simulation(dimers(), as_term(text), backend=backend, precision=precision)
    allowed = np.abs(nearby - truth) + 10 * rounding * (1 + np.abs(truth))
    energy = abs(sim.potential_energy() - truth[0].sum()) / allowed[0].sum()
    return float(np.max([energy, *(np.abs(sim.forces()[1::2, 0] - truth[1]) / allowed[1])]))
