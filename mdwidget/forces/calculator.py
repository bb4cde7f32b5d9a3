"""Any calculator of ASE as a term. The host calls it at every step, in ASE's angstrom and eV."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn

import numpy as np

from .. import units
from ..base.checks import Floats, Indices
from ..expr.graph import ZERO
from ..model.box import Cell, volume
from ..model.elements import element
from ..model.system import System
from .interaction import Interaction, TracedEnergy
from .parts import HostPart, HostResult, Parts

_CALLING = threading.RLock()  # a fork shares its calculator, which holds the atoms that it was last given


class Calculator(Interaction):
    """The energy and forces of an ASE calculator, such as a machine-learned or a quantum potential.

    It sees all atoms by their elements, with the System's charges and magnetic moments as its initial
    ones. It sees no virtual site, whose charge goes to the first parent. The pressure counts it if it has a
    stress.

    Args:
        calculator: such as `ase.calculators.emt.EMT()`.
        info: the `info` of the atoms that it is given, from which some read the total charge and the spin.
        name: of the term. Left out, it is that of the calculator's class, in lower case.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {"calculator": None, "info": None}

    def __init__(
        self, calculator: Any, *, info: Mapping[str, Any] | None = None, name: str | None = None
    ) -> None:
        kind = type(calculator).__name__
        traced = TracedEnergy(kind.lower(), kind, f"The energy of the ASE calculator {kind}.", ZERO, {})
        super().__init__(
            traced, kind.lower() if name is None else name, {"calculator": calculator, "info": info}
        )

    def _clean(self) -> None:
        given, info = self.calculator, self.settings["info"]
        if not isinstance(info, Mapping | None):
            raise TypeError(
                f"info of {self.name} is a {type(info).__name__}: give a dict, such as atoms.info"
            )
        self.settings["info"] = dict(info or {})
        if isinstance(given, type):
            raise TypeError(f"{given.__name__} is a kind of calculator: call it, as in {given.__name__}()")
        if not all(callable(getattr(given, key, None)) for key in ("get_potential_energy", "get_forces")):
            raise TypeError(f"a {type(given).__name__} is no ASE calculator: give one such as EMT()")
        if hasattr(given, "get_chemical_symbols"):
            raise TypeError("Calculator takes a calculator, but got an ase.Atoms: give its .calc")

    def __repr__(self) -> str:
        return f"Calculator({type(self.calculator).__name__}(...), name={self.name!r})"

    @property
    def calculator(self) -> Any:
        """The one that it was given."""
        return self.settings["calculator"]

    def variable_names(self) -> list[str]:
        return []

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        from ase import Atoms

        (real, charge), moments = system.without_sites(), system.magnetic_moments
        symbols = ["H" if label == "D" else label for label in np.array(system.elements)[real].tolist()]
        if unknown := [label for label in dict.fromkeys(symbols) if not element(label)]:
            raise ValueError(
                f"{self.name} knows atoms by their elements, and {unknown[0]!r} is none: "
                "give the System its elements, as in elements='Cu'"
            )
        atoms = Atoms(
            symbols,
            masses=system.mass[real],
            charges=charge,
            magmoms=None if moments is None else moments[real],
            info=self.info,
        )
        properties = getattr(self.calculator, "implemented_properties", ())
        has_stress = system.box is None or (system.dimensions == 3 and "stress" in properties)

        def evaluate(positions: Floats, cell: Cell, with_virial: bool) -> HostResult:
            if not np.isfinite(positions).all():
                return HostResult(np.nan, np.full_like(positions, np.nan), np.full((3, 3), np.nan))
            with _CALLING:
                atoms.positions, atoms.cell = positions[real] / units.angstrom, cell.vectors / units.angstrom
                atoms.pbc, atoms.calc = cell.periodic, self.calculator
                try:
                    return _results(
                        atoms, real, positions, cell, "free_energy" in properties, with_virial and has_stress
                    )
                except Exception as error:
                    error.add_note(f"This came from the calculator of the term {self.name!r}.")
                    raise

        return Parts(host=(HostPart(evaluate, has_stress),))

    def slope_parts(
        self, system: System, box: Floats | None, key: str, species: tuple[str, str] | None = None
    ) -> NoReturn:
        raise ValueError(f"{self.name} is a calculator, whose parameters cannot be differentiated by")


def _results(
    atoms: Any, real: Indices, positions: Floats, cell: Cell, is_smeared: bool, with_virial: bool
) -> HostResult:
    """With electronic smearing, the forces are those of the free energy."""
    forces = np.zeros_like(positions)
    forces[real] = atoms.get_forces() * (units.eV / units.angstrom)
    energy = float(atoms.get_potential_energy(force_consistent=is_smeared)) * units.eV
    if not with_virial:
        virial = np.full((3, 3), np.nan)
    elif cell.periodic.any():
        virial = -atoms.get_stress(voigt=False) * (units.eV / units.angstrom**3) * volume(cell.vectors)
    else:
        virial = np.einsum("ia,ib->ab", positions - positions.mean(axis=0), forces)
    return HostResult(energy, forces, virial)
