"""Functions of x and y that between them use every operation. `m` is md.math, or SymPy in its clothes."""

import numpy as np

EXPRESSIONS = {
    "polynomial": lambda m, x, y: 3 * x**4 - x * y + 2 - y / 7,
    "quotient": lambda m, x, y: (x - y) / (1 + x * y) ** 2 + 2 / x,
    "cancellation": lambda m, x, y: x * y / x - y + (-x) ** 3 + (x + y) - (y + x),
    "lennard_jones": lambda m, x, y: 4 * ((y / x) ** 12 - (y / x) ** 6),
    "odd_powers": lambda m, x, y: x**-7 + (2 * x * y) ** 5 - (y / x) ** -9 + (x + y) ** -3,
    "half_powers": lambda m, x, y: x**0.5 * y**-1.5 + (x + y) ** 2.5,
    "real_powers": lambda m, x, y: x**1.7 + 2**x + x**y + (y / x) ** y,
    "morse": lambda m, x, y: (1 - m.exp(-2 * (x - y))) ** 2,
    "roots_and_logs": lambda m, x, y: m.sqrt(x**2 + y) * m.log(x * y + 1) / m.sqrt(x),
    "circular": lambda m, x, y: m.sin(x * y) * m.cos(x) + m.tan(x / 3),
    "inverse_circular": lambda m, x, y: m.asin(x / 3) + m.acos(x * y / 5) * m.atan(x) + m.atan2(y - 1, -x),
    "hyperbolic": lambda m, x, y: m.sinh(x) * m.tanh(x * y) - m.cosh(x - y),
    "error_functions": lambda m, x, y: m.erfc(x * y) / x + m.erf(x - y),
    "where": lambda m, x, y: m.where((x < y) & ~(x <= 0.8) | (y >= 1.7), x**2 * y, m.sin(x)),
    "undefined_branch": lambda m, x, y: m.where(x > y, m.sqrt(x - y), m.log(y - x)),
    "extremes": lambda m, x, y: m.minimum(x**2, y) * m.maximum(x, 1.1) + m.abs(x - y) * x,
}
X, Y = np.random.default_rng(0).uniform(0.5, 2.0, (2, 40))
