"""The terms of molecular force fields, as `from_openmm` makes them.

LennardJones, Coulomb, ReactionField and Ewald take the arguments of their namesakes, and `exceptions`: a row
for each of the System's special pairs. Those feel plain Lennard-Jones or Coulomb's law at any distance, times
`special_scale`. The custom terms take text in OpenMM's syntax.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from ...base import checks, constants
from ...base.checks import Floats
from ...expr.graph import Real, symbol
from ...model.replicate import Copies
from ...model.system import System
from .. import decorators
from ..custom.cmap import CMAP
from ..custom.listed import CustomAngle, CustomBond, CustomCompoundBond, CustomExternal, CustomTorsion
from ..custom.nonbonded import CustomGB, CustomNonbonded
from ..interaction import Parameter
from ..pair import Linear, Pair
from ..parts import ConstantPart, ListedPart, Parts
from ..tail import ValuesFor, openmms_tail
from . import electrostatics, ewald, van_der_waals
from .born import GeneralizedBorn
from .electrostatics import DIELECTRIC

__all__ = [
    "CMAP",
    "Coulomb",
    "CustomAngle",
    "CustomBond",
    "CustomCompoundBond",
    "CustomExternal",
    "CustomGB",
    "CustomNonbonded",
    "CustomTorsion",
    "Ewald",
    "GeneralizedBorn",
    "LennardJones",
    "ReactionField",
]


class WithExceptions(Pair):
    OPTIONS: ClassVar[Mapping[str, Any]] = {**Pair.OPTIONS, "truncation": "plain", "exceptions": ()}
    _COLUMNS: ClassVar[tuple[str, ...]]  # of `exceptions`, after the two atoms

    def _exception_energy(self) -> Real:
        return self.traced.energy

    def _clean(self) -> None:
        super()._clean()
        what, width = f"exceptions of {self.name}", 2 + len(self._COLUMNS)
        rows = checks.finite_array(what, self.settings["exceptions"])
        rows = rows if rows.size else rows.reshape(0, width)
        if rows.ndim != 2 or rows.shape[1] != width:
            raise ValueError(f"{what} has shape {rows.shape}: give rows of i, j, {', '.join(self._COLUMNS)}")
        checks.index_rows(what, rows[:, :2], 2)
        self.settings["exceptions"] = rows

    def replicated(self, copies: Copies) -> Self:
        pairs, rows = copies.pairs(self.exceptions[:, :2].astype(np.int32))
        pairs, kept = np.unique(np.sort(pairs, axis=1), axis=0, return_index=True)
        return self.replace(exceptions=np.column_stack([pairs, self.exceptions[rows[kept], 2:]]))

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        rows = self.exceptions
        pairs = np.sort(rows[:, :2], axis=1).astype(np.int32)
        if not np.array_equal(pairs[np.lexsort(pairs.T[::-1])], system.special):
            raise ValueError(
                f"the {len(pairs)} exceptions of {self.name} are not the System's {len(system.special)} "
                "special pairs: give one row for each of those"
            )
        values = dict(zip(self._COLUMNS, rows[:, 2:].T, strict=True), special_scale=self.special_scale)
        energy = symbol("special_scale") * self._exception_energy()
        # An Ewald sum must still take the special pairs out of its mesh.
        others = super(WithExceptions, self.replace(special_scale=0.0)).parts_in(system, box)
        return others + Parts(listed=(ListedPart("bond", energy, pairs, values, "exception"),))

    def _parts_under(
        self,
        linear: Linear,
        given: Real,
        values: Mapping[str, float | Floats],
        system: System,
        box: Floats | None,
    ) -> Parts:
        return replace(super()._parts_under(linear, given, values, system, box), listed=())


class _Dispersion(WithExceptions):
    _COLUMNS = ("sigma", "epsilon")

    def _tail(
        self, correction: Callable[[ValuesFor], ConstantPart], values_for: ValuesFor, system: System
    ) -> ConstantPart:
        return openmms_tail(correction, values_for, system.n_atoms)


class _Charges(WithExceptions):
    _COLUMNS = ("charge_product",)

    def _exception_energy(self) -> Real:
        return constants.COULOMB_CONSTANT * symbol("charge_product") / symbol("r")

    @property
    def label(self) -> str:
        return "Electrostatics" if self.name == "electrostatics" else super().label


class _SummedCharges(_Charges, ewald.EwaldSum):
    OPTIONS: ClassVar[Mapping[str, Any]] = {**ewald.EwaldSum.OPTIONS, "exceptions": ()}


@decorators.pair.of_kind(_Dispersion)(label="Lennard-Jones")
def LennardJones(r: Real, sigma: Real, epsilon: Real) -> Real:
    """A hard core and a weak attraction. Exceptions are rows of i, j, sigma, epsilon."""
    return van_der_waals.LennardJones.function(r, sigma, epsilon)


@decorators.pair.of_kind(_Charges)(label="Coulomb")
def Coulomb(r: Real, qi: Real, qj: Real) -> Real:
    """Coulomb's law in vacuum. Exceptions are rows of i, j, charge product."""
    return electrostatics.Coulomb.function(r, qi, qj)


@decorators.pair.of_kind(_Charges)(label="Reaction field")
def ReactionField(r: Real, qi: Real, qj: Real, cutoff: Real, dielectric: Real = DIELECTRIC) -> Real:
    """Coulomb's law with a dielectric beyond the cutoff. Exceptions are rows of i, j, charge product."""
    return electrostatics.ReactionField.function(r, qi, qj, cutoff, dielectric)


@decorators.pair.of_kind(_SummedCharges)(label="Ewald")
def Ewald(r: Real, qi: Real, qj: Real, cutoff: Real, tolerance: Real = Parameter(5e-4)) -> Real:
    """Coulomb's law over all periodic images. Exceptions are rows of i, j, charge product."""
    return ewald.Ewald.function(r, qi, qj, cutoff, tolerance)
