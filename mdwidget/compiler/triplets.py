"""Routines for the energies of an atom's arms, which are the vectors to its near neighbours.

A backend keeps a few numbers for each arm of the atom at hand, and runs these over them:

    arm          for each arm, whatever depends on that one alone
    environment  for each two arms, what they add to each other's sums
    bond         for each arm, its energy from its sums, and the slopes by those: its weights
    triplet      for each two arms, the slopes of the triplets' energy and of the weighted sums

The middle two are only for bond orders. All terms of a tuple share the arms, and so do their routines.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..expr.autodiff import derivative
from ..expr.graph import CONDITIONS, Real, is_zero, product, rebuild, substitute, symbol, weighted_sum
from ..expr.node import walk
from .differentiate import pair_builder
from .ir import Routine
from .lowering import Builder, Constants

DIRECTION = "unit_x", "unit_y", "unit_z"
_SWAP = {
    "rij": symbol("rik"),
    "rik": symbol("rij"),
    "species_j": symbol("species_k"),
    "species_k": symbol("species_j"),
}


@dataclass(frozen=True, eq=False)
class TripletTerm:
    """A triplet part whose symbols have their program-wide names."""

    identifier: str
    slot: int
    energy: Real
    sums: Mapping[str, Real]
    bond: Real

    @property
    def key(self) -> object:
        sums = ((name, graph.key) for name, graph in self.sums.items())
        return self.identifier, self.slot, self.energy.key, self.bond.key, *sums


class ArmRoutines(NamedTuple):
    """An arm's `numbers` are its DIRECTION, its "length", and what `arm` and `bond` give it.

    The routines read them as "<number>_j" and "<number>_k", beside "species_i" and "cos_theta".
    """

    numbers: tuple[str, ...]
    sums: int
    reach: int  # the constant that is the square of the longest cutoff
    arm: Routine  # of "r2" and "species_j"
    environment: Routine | None  # gives "sum_0_j", "sum_0_k" and so on
    bond: Routine | None  # of "sum_0" and so on; gives the weights, its "slope" by the length, and energies
    triplet: Routine  # gives "by_cosine", "by_length_j", "by_length_k" and energies, as "energy_<slot>"

    @property
    def routines(self) -> list[Routine]:
        return [each for each in (self.arm, self.environment, self.bond, self.triplet) if each]


class _ArmValues:
    """Takes out of graphs whatever depends on one arm alone."""

    def __init__(self, constants: Constants) -> None:
        self._uniform = constants.uniform
        self._names = {symbol("r").key: "length", symbol("species_j").key: "species"}
        self.meanings = {"length": symbol("r"), "species": symbol("species_j")}

    def _arm_of(self, node: Real) -> str | None:
        varying = node.symbols - self._uniform - {"species_i"}
        own = (arm for arm in "jk" if varying and varying <= {f"ri{arm}", f"species_{arm}"})
        return None if node.op in CONDITIONS else next(own, None)

    def _value(self, node: Real, arm: str) -> Real:
        meaning = substitute(node, {f"ri{arm}": symbol("r"), f"species_{arm}": symbol("species_j")})
        name = self._names.setdefault(meaning.key, f"arm{len(self._names)}")
        self.meanings[name] = meaning
        return symbol(f"{name}_{arm}")

    def taken_from(self, root: Real) -> Real:
        def is_mixed(node: Real) -> bool:
            return not (node.symbols <= self._uniform or self._arm_of(node))

        done: dict[str, Real] = {}
        for node in walk([root], is_mixed):
            if arm := self._arm_of(node):
                done[node.key] = self._value(node, arm)
            elif not (node.args and is_mixed(node)):
                done[node.key] = node
            elif node.op == "product":
                factors = list(zip(node.args, node.weights, strict=True))
                shared = [(done[base.key], power) for base, power in factors if not self._arm_of(base)]
                own = {arm: [each for each in factors if self._arm_of(each[0]) == arm] for arm in "jk"}
                values = [(self._value(product(own[arm]), arm), 1) for arm in own if own[arm]]
                done[node.key] = product([*shared, *values])
            else:
                done[node.key] = rebuild(node, [done[arg.key] for arg in node.args])
        return done[root.key]


def arm_routines(terms: Sequence[TripletTerm], reach: Real, constants: Constants) -> ArmRoutines:
    environment: dict[str, Real] = {}
    bond, slopes, shares, energies = {}, [], [], {}
    for term in terms:
        numbers = {name: len(environment) // 2 + k for k, name in enumerate(term.sums)}
        known = {name: symbol(f"sum_{k}") for name, k in numbers.items()} | {"rij": symbol("length_j")}
        for name, k in numbers.items():
            environment |= {f"sum_{k}_j": term.sums[name], f"sum_{k}_k": substitute(term.sums[name], _SWAP)}
            bond[f"weight{k}"] = substitute(derivative(term.bond, name), known)
            shares += [symbol(f"weight{k}_{arm}") * environment[f"sum_{k}_{arm}"] for arm in "jk"]
        if term.sums:
            bond[f"energy_{term.slot}"] = substitute(term.bond, known)
            slopes.append(substitute(derivative(term.bond, "rij"), known))
        if not is_zero(term.energy):
            energies[f"energy_{term.slot}"] = term.energy
    if bond:
        bond["slope"] = weighted_sum((slope, 1.0) for slope in slopes)
    whole = weighted_sum((each, 1.0) for each in (*energies.values(), *shares))
    by = {"by_cosine": "cos_theta", "by_length_j": "rij", "by_length_k": "rik"}
    triplet, values = {key: derivative(whole, x) for key, x in by.items()} | energies, _ArmValues(constants)
    environment, triplet = (
        {k: values.taken_from(x) for k, x in own.items()} for own in (environment, triplet)
    )
    read = {
        x[:-2]
        for own in (environment, bond, triplet)
        for graph in own.values()
        for x in graph.symbols
        if x.endswith(("_j", "_k"))
    }
    arm = {name: meaning for name, meaning in values.meanings.items() if name in read or name == "length"}

    def routine(name: str, doc: str, graphs: Mapping[str, Real], builder: Builder | None = None) -> Routine:
        builder = builder or Builder(constants)
        builder.term = terms[0].identifier if len(terms) == 1 else "arms"
        return builder.finish(name, doc, {key: builder.lower(graph, key) for key, graph in graphs.items()})

    return ArmRoutines(
        (*DIRECTION, *arm, *(name for name in bond if not name.startswith("energy_"))),
        len(environment) // 2,
        constants.index(reach**2),
        routine(
            "arm_values",
            "What depends on the arm from atom i to atom j alone.",
            arm,
            pair_builder({}, constants),
        ),
        routine("bond_sums", "What arm k adds to the sums of arm j.", environment) if bond else None,
        routine("bond_slopes", "An arm's energy, and its slopes by the sums and by the length.", bond)
        if bond
        else None,
        routine(
            "triplet_slopes", "The slopes by the cosine between two arms, and by the first's length.", triplet
        ),
    )
