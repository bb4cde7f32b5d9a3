"""Dimensional analysis of an energy: which of its parameters are lengths, energies, or powers of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..base.checks import Floats
from .graph import CONDITIONS, Real, split_scale
from .node import walk

_LENGTHS = ("r", "rij", "rik", "sigma", "cutoff", "cutoff_ij", "cutoff_ik", "x", "y", "z", "x0", "y0", "z0")
_OTHER_KINDS = frozenset({"qi", "qj", "mi", "mj", "q", "m", "theta", "phi"})
_LITERAL_WEIGHT = 1e-3  # of the guess that a literal has no dimension: the 0.3 of r - 0.3 is a length


class Dimension(NamedTuple):
    energy: int
    length: int
    certain: bool

    @property
    def unit(self) -> str:
        """The unit as text, such as "kJ/mol/nm^2". It is empty unless the dimension is certain."""
        length = "nm" + f"^{abs(self.length)}" * (abs(self.length) != 1)
        if not self.certain or self.energy not in (0, 1):
            return ""
        if self.length < 0:
            return f"{'kJ/mol' if self.energy else '1'}/{length}"
        return " ".join(["kJ/mol"] * self.energy + [length] * (self.length > 0))


def dimensions(energy: Real, parameters: Sequence[str]) -> dict[str, Dimension]:
    """By least squares. A node's dimension is a row of exponents: of each parameter, energy and length."""
    count = len(parameters)
    basis = np.eye(count + 2)
    known = {"epsilon": basis[-2], **dict.fromkeys(_LENGTHS, basis[-1])}
    known |= dict(zip(parameters, basis, strict=False))
    pure = np.zeros(count + 2)
    found: dict[str, Floats] = {}
    zeros: list[Floats] = []
    for node in walk([energy]):
        args, own = [found[arg.key] for arg in node.args], pure
        if node.op == "symbol":
            own = known.get(node.name, pure)
        elif node.op == "product":
            own = np.array(node.weights) @ args
        elif node.op == "sqrt":
            own = args[0] / 2
        elif node.op == "pow" and node.args[1].op == "constant":
            own = args[0] * node.args[1].value
        elif node.op in ("sum", "where", "atan2", *CONDITIONS):
            sides = node.args[1:] if node.op == "where" else node.args
            alike = [found[side.key] for side in sides if side.op != "constant"] or [pure]
            zeros += [other - alike[0] for other in alike[1:]]
            if node.value or any(side.op == "constant" and split_scale(side)[0] for side in sides):
                zeros.append(_LITERAL_WEIGHT * alike[0])
            own = alike[0] if node.op in ("sum", "where") else pure
        else:
            zeros += args
        found[node.key] = np.clip(own, -1e3, 1e3)
    rows = np.array([*zeros, found[energy.key] - basis[-2]])
    unknown, given = rows[:, :count], -rows[:, count:]
    inverse = np.linalg.pinv(unknown, rcond=1e-9)
    solution = np.rint(inverse @ given)
    has_other_kinds = (energy.symbols - {*parameters}) & _OTHER_KINDS
    fits = np.abs(unknown @ solution - given).max() < 0.1 and not has_other_kinds
    determined = np.isclose(np.diag(inverse @ unknown), 1)
    return {
        name: Dimension(int(row[0]), int(row[1]), bool(fits and alone))
        for name, row, alone in zip(parameters, solution, determined, strict=True)
    }
