"""Custom energies of all pairs in range: a plain one, and one with values that are computed first."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ...base import checks
from ...base.checks import Floats
from ...expr.graph import ZERO, Real, symbol, weighted_sum
from ...expr.spline import Table, entry
from ...model.replicate import Copies
from ...model.system import System
from ..arrays import ArrayStage, AtomValues, NeighbourSums, of_pair
from ..pair import Linear, Pair, check_reach
from ..parts import ConstantPart, ManyBodyPart, Parts, PerAtom, Values
from ..tail import ValuesFor, openmms_tail
from .base import Custom, as_particles, check_even, pair_names, parameter_key

SCOPES = "atom", "neighbours", "all pairs"  # of a computed value or an energy
_R = symbol("r")
_MOST_CLASSES = 1024  # of atoms, by the interaction groups that they are in


class _OfParticles(Custom):
    """With a row of numbers for each atom."""

    OPTIONS: ClassVar[Mapping[str, Any]] = {**Custom.OPTIONS, "per_particle": (), "particles": ()}
    FIXED = (*Custom.FIXED, "per_particle", "particles", "computed", "energies", "groups")

    _columns: dict[str, Floats]

    def _take_particles(self, per_particle: Iterable[str], particles: ArrayLike) -> tuple[str, ...]:
        names, vars(self)["_columns"] = as_particles(per_particle, particles)
        rows = np.column_stack(list(self._columns.values())) if names else ()
        self._given.update(per_particle=names, particles=rows)
        return names

    def _read_pair(self, text: str, names: Mapping[str, Real]) -> Real:
        indices = {end.name: own for key, own in self._columns.items() for end in of_pair(key)}
        return self._read(text, {**names, "r": _R}, indices=indices)

    def _columns_in(self, system: System) -> dict[str, Floats]:
        if lengths := {len(own) for own in self._columns.values()} - {system.n_atoms}:
            raise ValueError(
                f"{self.name} has {lengths.pop()} particles for {system.n_atoms} atoms: give a row for each"
            )
        return self._columns

    def replicated(self, copies: Copies) -> Self:
        settings = copy.copy(self.settings)
        if len(settings["particles"]):
            settings["particles"] = np.tile(settings["particles"], (copies.count, 1))
        if "groups" in settings:
            settings["groups"] = [
                [copies.rows(x[:, None]).ravel() for x in two] for two in settings["groups"]
            ]
        return type(self)(name=self.name, **settings)


class CustomNonbonded(_OfParticles, Pair):
    """An energy of the distance `r`, for each pair that is neither excluded nor special.

    Args:
        expression: the energy in kJ/mol, as OpenMM would take it. It has `sigma1` and `sigma2` for a
            per-particle `sigma`.
        per_particle: the names of the columns of `particles`.
        particles: a row for each atom.
        computed: pairs of a name and its expression in those, for each atom.
        groups: pairs of lists of atoms. If there are any, it counts each pair once for each group that has
            one of its atoms in each list.
        tables, label, name: as for CustomBond.
        **settings: a number for every other name in the text, and any pair term's options.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {
        **_OfParticles.OPTIONS, **Pair.OPTIONS, "truncation": "plain", "special_scale": 0.0,
        "computed": (), "groups": (),
    }  # fmt: skip
    LABEL = "Custom pairs"

    def __init__(
        self, expression: str, per_particle: Iterable[str] = (), particles: ArrayLike = (), *,
        computed: Iterable[Sequence[str]] = (), groups: Iterable[Sequence[ArrayLike]] = (),
        tables: Iterable[Any] = (), label: str | None = None, name: str = "custom_nonbonded", **settings: Any,
    ) -> None:  # fmt: skip
        options = {key: settings.pop(key) for key in Pair.OPTIONS if key in settings}
        self._prepare(tables, settings)
        own = self._take_particles(per_particle, particles)
        names, computed = pair_names(own), tuple((key, text) for key, text in computed)
        for key, text in computed:
            names |= {f"{key}{k}": self._read(text, {x: names[f"{x}{k}"] for x in own}) for k in (1, 2)}
        self._show(expression, names, "r")
        groups = tuple((self._atoms(one), self._atoms(other)) for one, other in groups)
        energy = plain = self._read_pair(expression, names)
        if groups:
            first, second = of_pair("group class")
            energy *= entry(symbol("table of groups"), first * symbol("group classes") + second)
        self._finish(
            energy,
            expression,
            name,
            label,
            expression=expression,
            computed=computed,
            groups=groups,
            **options,
        )
        check_even(f"the energy of {name}", plain, self.parameters | self._own_values())

    @staticmethod
    def _atoms(given: ArrayLike) -> Any:
        return np.unique(checks.index_rows("groups", given, 1))

    def _own_values(self) -> dict[str, Any]:
        return {key: PerAtom(own) for key, own in self._columns.items()} | dict(self._tables)

    def values_in(self, system: System) -> dict[str, Any]:
        self._columns_in(system)
        return super().values_in(system) | self._own_values() | self._group_values(system.n_atoms)

    def _group_values(self, n_atoms: int) -> dict[str, Any]:
        """Atoms in the same lists are of one class, and a table says how often two classes meet."""
        if not (groups := self.settings["groups"]):
            return {}
        lists = [atoms for two in groups for atoms in two]
        checks.check_in_range(f"groups of {self.name}", np.concatenate(lists), n_atoms)
        member = np.column_stack([np.isin(np.arange(n_atoms), atoms) for atoms in lists])
        kinds, classes = np.unique(member, axis=0, return_inverse=True)
        if len(kinds) > _MOST_CLASSES:
            raise ValueError(
                f"the groups of {self.name} make over {_MOST_CLASSES} classes of atom: merge some"
            )
        meets = (np.outer(one, other) for one, other in zip(kinds.T[::2], kinds.T[1::2], strict=True))
        counts = Table(np.sum([each | each.T for each in meets], axis=0, dtype=float).ravel())
        return {
            "group class": PerAtom(classes.ravel().astype(np.float64)),
            "group classes": float(len(kinds)),
            "table of groups": counts,
        }

    def _parts_under(
        self, linear: Linear, given: Real, values: Values, system: System, box: Floats | None
    ) -> Parts:
        parts = super()._parts_under(linear, given, values, system, box)
        return parts if self.special_scale else replace(parts, listed=())

    def _tail(
        self, correction: Callable[[ValuesFor], ConstantPart], values_for: ValuesFor, system: System
    ) -> ConstantPart:
        return openmms_tail(correction, values_for, system.n_atoms, with_itself=not self.settings["groups"])


class CustomGB(_OfParticles):
    """Values that are computed for each atom in turn, such as Born radii, and energies of those.

    A scope is "atom"; "neighbours", for a sum over the pairs that are neither excluded nor special; or
    "all pairs". The text of a pair has `r`, and `B1` and `B2` for a value or per-particle parameter `B`.

    Args:
        computed: a name, an expression and a scope for each value.
        energies: an expression and a scope for each, in kJ/mol.
        per_particle, particles: as for CustomNonbonded.
        cutoff: nm; None takes all pairs, in open space only.
        tables, label, name: as for CustomBond.
        **parameters: a number for every other name in the texts.
    """

    OPTIONS: ClassVar[Mapping[str, Any]] = {
        **{key: value for key, value in _OfParticles.OPTIONS.items() if key != "expression"},
        **dict.fromkeys(("computed", "energies", "cutoff")),
    }
    LABEL = "Solvent"

    def __init__(
        self, computed: Iterable[Sequence[str]], energies: Iterable[Sequence[str]],
        per_particle: Iterable[str] = (), particles: ArrayLike = (), cutoff: float | None = None, *,
        tables: Iterable[Any] = (), label: str | None = None, name: str = "custom_gb", **parameters: Any,
    ) -> None:  # fmt: skip
        computed = tuple((key, text, checks.one_of("scope", scope, SCOPES)) for key, text, scope in computed)
        energies = tuple((text, checks.one_of("scope", scope, SCOPES)) for text, scope in energies)
        self._prepare(tables, parameters)
        known, stages = list(self._take_particles(per_particle, particles)), list[ArrayStage]()

        def read(text: str, scope: str) -> Real:
            if scope == "atom":
                return self._read(text, {x: symbol(parameter_key(x)) for x in known})
            return self._read_pair(text, pair_names(known))

        for key, text, scope in computed:
            terms = {parameter_key(key): read(text, scope)}
            stages.append(
                AtomValues(terms) if scope == "atom" else NeighbourSums(terms, scope == "all pairs")
            )
            known.append(key)
        sums = {
            scope: weighted_sum((read(text, scope), 1) for text, own in energies if own == scope)
            for scope in SCOPES
        }
        energy, numbers = sums.pop("atom"), {key: PerAtom(own) for key, own in self._columns.items()}
        for scope, total in sums.items():
            if total.key != ZERO.key:
                check_even(f"the energy of {name}", total, parameters | numbers | self._tables)
                stages.append(NeighbourSums({f"energy of {scope}": total}, scope == "all pairs"))
                energy += symbol(f"energy of {scope}") / 2
        text, scope = max(energies or [("0", "atom")], key=lambda each: SCOPES.index(each[1]))
        self._show(text, [*known, *pair_names(known)], () if scope == "atom" else "r")
        vars(self)["_stages"] = tuple(stages)
        whole = " | ".join(
            [*(text for text, _ in energies), *(f"{key} = {text}" for key, text, _ in computed)]
        )
        self._finish(energy, whole, name, label, computed=computed, energies=energies, cutoff=cutoff)

    def _clean(self) -> None:
        self._clean_numbers()
        if self.cutoff is not None:
            self.settings["cutoff"] = checks.number("cutoff", self.cutoff, above=0)

    def variable_names(self) -> list[str]:
        return list(self.traced.parameters)

    def parts_in(self, system: System, box: Floats | None) -> Parts:
        check_reach(self.name, self.cutoff, system, box)
        values = self.parameters | self._tables | ({} if self.cutoff is None else {"cutoff": self.cutoff})
        part = ManyBodyPart(vars(self)["_stages"], self.traced.energy, self._columns_in(system), values)
        return Parts(many_body=(part,))

    def slope_parts(
        self, system: System, box: Floats | None, key: str, species: tuple[str, str] | None = None
    ) -> Parts:
        (part,) = self.parts_in(system, box).many_body
        return Parts(many_body=(part.slope(key),))
