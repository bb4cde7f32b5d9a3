"""The energies and stresses of a simulation's atoms, from a copy of its state that needs no lock."""

from collections.abc import Iterable

import numpy as np

from ..backends.engine import tensor_of
from ..base.checks import Floats
from ..forces.parts import Parts
from ..model.sites import LINEAR, extra_virial
from .atom_shares import COMPONENTS, AtomShares
from .context import Context


def without_shares(context: Context) -> list[str]:
    """The terms that are on, and whose energy belongs to no atoms: calculators, and biases with stages."""
    field = context.forcefield
    whole = (name for name, parts in field.parts.items() if parts.staged or parts.host)
    return [name for name in whole if not field.named(name).TAKES_IMAGES]


class PerAtom:
    """Make it with the simulation's lock. With no `terms` it is of all that are on, and the constraints."""

    def __init__(self, context: Context, terms: object = None, *, constraints: bool | None = None) -> None:
        field, parts = context.forcefield, context.parts
        names = list(parts)
        if terms is not None:
            given = terms if isinstance(terms, Iterable) and not isinstance(terms, str) else [terms]
            names = list(dict.fromkeys(field.named(term).name for term in given))
        if off := [name for name in names if name not in parts]:
            raise ValueError(f"{off[0]} is switched off: switch it on, or leave it out of terms")
        if whole := [name for name in names if name in without_shares(context)]:
            others = [name for name in names if name not in whole]
            raise ValueError(
                f"the energy of {' and '.join(whole)} cannot be shared among atoms: pass terms={others}"
            )
        self._system, self._cell = context.system, context.cell
        own = Parts.join(field.own_parts(name, self._system, context.box) for name in names)
        self._parts = own.at_time(context.time)
        self._positions, self._velocities = (np.array(context.array(x)) for x in ("positions", "velocities"))
        held = terms is None if constraints is None else constraints
        sites = self._system.placed_sites
        self._rigid = context.rigid if held else None
        self._sites = sites if held and sites and sites.kind != LINEAR else None
        self._forces = np.array(context.engine.forces()) if self._rigid or self._sites else np.zeros((0, 3))

    def _shares(self, *, with_virials: bool) -> AtomShares:
        return AtomShares(self._system, self._positions, self._cell, with_virials=with_virials).add(
            self._parts
        )

    def energies(self) -> Floats:
        return self._shares(with_virials=False).energies

    def stresses(self, *, kinetic: bool) -> Floats:
        """(N, 3, 3): stress times volume, positive in tension."""
        shares, velocities = self._shares(with_virials=True), self._velocities
        if self._rigid:
            along, virials = self._rigid.virials(self._forces, velocities, self._positions, self._cell)
            shares.share_virial(self._rigid.pairs, along[:, None], (virials[:, None] * along)[:, None])
        if sites := self._sites:
            extra = sites.evaluated(extra_virial(sites.kind), self._positions, self._cell, self._forces)
            shares.virials[:, sites.atoms[:, 0]] += extra.T
        if kinetic:
            shares.virials += [self._system.mass * velocities[:, a] * velocities[:, b] for a, b in COMPONENTS]
        return np.ascontiguousarray(np.moveaxis(-tensor_of(shares.virials), 2, 0))
