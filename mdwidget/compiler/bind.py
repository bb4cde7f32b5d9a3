"""Bind the parts of a tuple to a system: which symbols are constants, table entries or atoms' properties."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..base.checks import Floats, Indices
from ..expr.evaluate import evaluate
from ..expr.graph import ZERO, Real, is_zero, substitute, symbol
from ..expr.math import maximum
from ..expr.spline import Table
from ..forces.arrays import of_pair
from ..forces.compound import geometry_of
from ..forces.fading import faded
from ..forces.geometry import GEOMETRIES
from ..forces.parts import (
    TABLE_START,
    TIME,
    HostPart,
    ListedPart,
    ManyBodyPart,
    MeshPart,
    PairPart,
    Parts,
    PerAtom,
    TripletPart,
)
from ..forces.placement import is_uniform
from ..forces.stages import Sums
from ..model.system import System
from .differentiate import ListedTerm, PairTerm, listed_routine, pair_routine
from .lowering import Constants
from .many_body import ENERGY, PASS_SUMS, ManyBodyTerm, expand, pass_routines
from .names import Names
from .program import MOST_COLUMNS, Arguments, ListedRoutine, Program, Rows, StageArguments
from .source import print_compounds, print_module
from .stage_source import print_passes, print_stages
from .stages import TIMES, StagedTerm, compile_stages
from .timetable import Timetable
from .triplet_source import print_triplets
from .triplets import TripletTerm, arm_routines

# For each symbol that atoms supply: the System's array, and the column it becomes where atoms differ.
_SOURCES: dict[str, tuple[str, str, Callable[[Floats], Floats]]] = {
    "qi": ("charge", "charge", np.asarray),
    "qj": ("charge", "charge", np.asarray),
    "mi": ("mass", "mass", np.asarray),
    "mj": ("mass", "mass", np.asarray),
    "sigma": ("sigma", "half_sigma", lambda sigma: sigma / 2),
    "epsilon": ("epsilon", "root_epsilon", np.sqrt),
}
_MIXED = {
    "sigma": symbol("half_sigma_i") + symbol("half_sigma_j"),
    "epsilon": symbol("root_epsilon_i") * symbol("root_epsilon_j"),
}
_RESERVED = {
    "r",
    "r2",
    "listed",  # its routine would be listed_row
    *(source[0] for source in _SOURCES.values()),
    *(f"{column}_{atom}" for _, column, _ in _SOURCES.values() for atom in "ij"),
}
_RESERVED |= {
    "n_species",
    "species_i",
    "species_j",
    "species_k",
    "species_pair",
    "rij",
    "rik",
    "cos_theta",
    "length_j",
    "length_k",
}
_RESERVED |= {name for shape in GEOMETRIES.values() for name in (*shape.helpers, *shape.coordinates)}
_RESERVED |= {*TIMES, "compound", *(f"sum_{k}" for k in range(PASS_SUMS))}
_MOST_ENTRIES = 2**24  # single precision counts exactly so far


class Binder:
    def __init__(self, system: System) -> None:
        self.system = system
        self.uniform: dict[str, Any] = {}
        self.definitions: dict[str, Real] = {}
        self.columns: dict[str, Floats] = {}
        self._later: dict[str, int] = {}  # 1 for a column that a pass fills, and 2 if no pair reads it
        self.tables: list[Floats] = []
        self.identifiers: list[str] = []
        self.pairs: list[PairTerm] = []
        self.listed_terms: list[ListedTerm] = []
        self.rows: list[Rows] = []
        self.compounds: list[tuple[ListedTerm, Rows]] = []
        self.skipped_pairs: list[PairTerm] = []
        self.meshes: list[tuple[int, MeshPart]] = []
        self.reach = 0.0
        self.staged: list[StagedTerm] = []
        self.many_body: list[ManyBodyTerm] = []
        self.triplets: list[TripletTerm] = []
        self.triplet_reach = ZERO
        self.hosts: list[tuple[int, HostPart]] = []
        self.identifier = Names(_RESERVED).fresh

    @property
    def table_size(self) -> int:
        return sum(map(len, self.tables))

    def values_of(self, constants: Sequence[Real]) -> Floats:
        return np.array([evaluate(node, self.uniform) for node in constants], dtype=np.float64)

    @property
    def column_names(self) -> tuple[str, ...]:
        """Those that pairs read come first, so that they take few loads."""
        return tuple(sorted(self.columns, key=lambda name: (self._later.get(name, 0), name)))

    def constant(self, text: str, value: float | Table) -> Real:
        name = self.identifier(text)
        if isinstance(value, Table):
            self.tables.append(np.zeros(-self.table_size % 4))  # so that its rows of four are the table's
            self.uniform[name] = replace(value, start=self.table_size)
            self.tables.append(value.entries)
        else:
            self.uniform[name] = float(value)
        return symbol(name)

    def column(self, text: str, values: Floats, later: int = 0) -> str:
        """The name of a new column. The System's charges have one for all terms, and so do its species."""
        shared: dict[str, Any] = {"charge": self.system.charge, "species": self.system.species[1]}
        same = (
            key for key in shared if not later and text.endswith(key) and np.array_equal(values, shared[key])
        )
        name = next(same, None) or self.identifier(text, ("_i", "_j"))
        self.columns[name], self._later[name] = values, later
        return name

    def given(self, text: str, value: float | Floats | Table) -> Real:
        """A parameter's symbol: a constant for one number, a table look-up for one per pair of species."""
        if not isinstance(value, np.ndarray):
            return self.constant(text, value)
        name, start = self.identifier(text), self.constant(f"{text}_start", self.table_size)
        self.uniform["n_species"] = len(value)
        self.columns["species"] = self.system.species[1].astype(np.float64)
        entry = symbol("species_i") * symbol("n_species") + symbol("species_j")
        self.definitions["species_pair"] = entry
        self.definitions[name] = Real("lookup", (start + symbol("species_pair"),))
        self.tables.append(value.ravel())
        return symbol(name)

    def from_atoms(self, name: str) -> Real:
        attribute, column, convert = _SOURCES[name]
        values = getattr(self.system, attribute)
        if values.min() == values.max():
            self.uniform[attribute] = float(values[0])
            return symbol(attribute)
        self.columns[column] = convert(values)
        if name not in _MIXED:
            return symbol(f"{column}_{name[-1]}")
        self.definitions[name] = _MIXED[name]
        return symbol(name)

    def pair(self, identifier: str, slot: int, part: PairPart) -> PairTerm:
        used, bound = (part.energy.symbols | part.values.keys() & {"cutoff"}) - {"r"}, dict[str, Real]()
        for name, value in part.values.items():
            ends = [end.name for end in of_pair(name)]
            if isinstance(value, PerAtom) and not used.isdisjoint(ends):
                column = self.column(f"{identifier}_{name}", value.numbers)
                bound |= {end: symbol(f"{column}_{end[-1]}") for end in ends}
        bound |= {
            name: self.given(f"{identifier}_{name}", part.values[name])
            if name in part.values
            else self.from_atoms(name)
            for name in sorted(used - bound.keys())
        }
        energy, jump = substitute(part.energy, bound), substitute(part.jump, bound)
        return PairTerm(identifier, slot, energy, jump, bound.get("cutoff"))

    def listed(self, identifier: str, part: ListedPart) -> tuple[Real, list[str], Rows]:
        bound, parameters, columns = {}, [], []
        for name in sorted(part.energy.symbols & part.values.keys()):
            if part.driven and name == TIME:
                self.uniform |= dict.fromkeys(TIMES, float(part.values[TIME]))
            elif np.ndim(part.values[name]):
                bound[name] = symbol(self.identifier(f"{identifier}_{name}"))
                parameters.append(bound[name].name)
                columns.append(part.values[name])
            else:
                bound[name] = self.constant(f"{identifier}_{name}", part.values[name])
        values = np.array(columns, dtype=np.float64).reshape(len(columns), len(part.indices))
        return substitute(part.energy, bound), parameters, Rows(part.indices, np.ascontiguousarray(values.T))

    def triplet(self, identifier: str, slot: int, part: TripletPart) -> None:
        values = {name: self.constant(f"{identifier}_{name}", value) for name, value in part.values.items()}
        names = values | {f"species {atom}": symbol(f"species_{atom}") for atom in "ijk"}
        energy, bond, *sums = graphs = [
            substitute(x, names) for x in (part.energy, part.bond, *part.sums.values())
        ]
        if any(f"species_{atom}" in graph.symbols for graph in graphs for atom in "ijk"):
            self.column("species", self.system.species[1].astype(np.float64))
        self.triplet_reach = (
            maximum(self.triplet_reach, values["cutoff"]) if self.triplets else values["cutoff"]
        )
        self.triplets.append(
            TripletTerm(identifier, slot, energy, dict(zip(part.sums, sums, strict=True)), bond)
        )
        self.reach = max(self.reach, part.values["cutoff"])

    def with_arrays(self, identifier: str, slot: int, part: ManyBodyPart) -> None:
        """Passes that fill columns, and a pair term of those for its forces."""
        expansion, empty = expand(part.stages, part.energy, list(part.given)), np.zeros(self.system.n_atoms)
        values = {name: self.constant(f"{identifier}_{name}", value) for name, value in part.values.items()}
        columns = {
            name: self.column(
                f"{identifier}_{name}",
                part.given.get(name, empty),
                2 if name in expansion.of_atoms else int(name not in part.given),
            )
            for name in (*expansion.of_pairs, *expansion.of_atoms)
        }
        if not any(self._later.get(name, 0) == 0 for name in self.columns):
            self.column("unused", empty)  # a GPU keeps the first beside the position, where no pass writes
        has_skipped = bool(len(self.system.excluded_partners[1]))
        self.many_body.append(term := ManyBodyTerm(identifier, slot, expansion, values, columns, has_skipped))

        def forces(energy: Real) -> PairTerm:
            return PairTerm(
                identifier, slot, term.of_two(energy), ZERO, values.get("cutoff"), only_forces=True
            )

        self.pairs.append(forces(expansion.of_neighbours))
        if has_skipped and not is_zero(expansion.of_skipped):
            self.skipped_pairs.append(forces(expansion.of_skipped))
        self.reach = max(self.reach, part.values.get("cutoff", math.inf))


def skipped_pairs(system: System) -> Indices:
    """The excluded and the special ones, each once."""
    starts, partners = system.excluded_partners
    pairs = np.column_stack([np.repeat(np.arange(system.n_atoms), np.diff(starts)), partners])
    return pairs[pairs[:, 0] < pairs[:, 1]].astype(np.int32)


def bind(parts: Mapping[str, Parts], system: System) -> Binder:
    """Bind the terms in the order of their names, so that the order of adding them changes no code."""
    binder, names = Binder(system), sorted(parts)
    binder.identifiers = [binder.identifier(name) for name in names]
    external = [part for own in parts.values() for part in own.listed if part.geometry == "external"]
    springs = [part for part in external if not is_uniform(part.energy)]
    if sum(len(part.indices) for part in springs) < 2:  # one spring alone cannot strain the box
        springs = []
    for slot, (name, identifier) in enumerate(zip(names, binder.identifiers, strict=True)):
        for pair in parts[name].pair:
            binder.pairs.append(binder.pair(identifier, slot, pair))
            binder.reach = max(binder.reach, float(np.max(pair.values.get("cutoff", math.inf))))
        for part in parts[name].listed:
            if len(part.indices):
                stem = binder.identifier(f"{identifier}_{part.role}") if part.role else identifier
                energy, parameters, rows = binder.listed(stem, faded(part))
                binder.listed_terms.append(
                    ListedTerm(stem, slot, part.geometry, energy, parameters, part.driven)
                )
                binder.rows.append(replace(rows, is_stress=part not in external or part in springs))
        for part in (part for part in parts[name].compound if len(part.indices)):
            energy, parameters, rows = binder.listed(identifier, faded(part))
            binder.compounds.append((ListedTerm(identifier, slot, part.geometry, energy, parameters), rows))
        binder.meshes += [(slot, mesh) for mesh in parts[name].mesh]
        binder.staged += [StagedTerm(identifier, slot, part) for part in parts[name].staged]
        binder.hosts += [(slot, part) for part in parts[name].host]
        for triplet in parts[name].triplet:
            binder.triplet(identifier, slot, triplet)
        for each in parts[name].many_body:
            binder.with_arrays(identifier, slot, each)
    if len(binder.columns) > MOST_COLUMNS:
        raise ValueError(
            f"these terms keep {len(binder.columns)} numbers for each atom ({', '.join(binder.columns)}), "
            f"and a kernel has room for {MOST_COLUMNS}: switch a term off"
        )
    if binder.table_size > _MOST_ENTRIES:
        raise ValueError(f"these terms' tables have over {_MOST_ENTRIES:,} entries: use coarser ones")
    return binder


class _Structure:
    """Bound terms, equal to any that differ from them only in their numbers."""

    def __init__(self, names: tuple[str, ...], bound: Binder) -> None:
        self.names, self.bound = names, bound
        self._key = (
            names,
            tuple(bound.uniform),
            bound.column_names,
            tuple((name, node.key) for name, node in bound.definitions.items()),
            tuple(map(_term_key, bound.pairs)),
            tuple(map(_term_key, (*bound.listed_terms, *dict(bound.compounds)))),
            tuple(term.key for term in bound.triplets),
            tuple(slot for slot, _ in bound.meshes),
            tuple(slot for slot, _ in bound.hosts),
            tuple(term.key for term in bound.staged),
            tuple(term.key for term in bound.many_body),
        )

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Structure) and self._key == other._key


def _term_key(term: PairTerm | ListedTerm) -> str:
    return repr([value.key if isinstance(value, Real) else value for value in vars(term).values()])


@functools.lru_cache(maxsize=64)
def _program(form: _Structure) -> Program:
    """Cached, since differentiating again for each new number would take longer than a frame."""
    names, bound = form.names, form.bound
    del form.bound  # the cache keeps its key, and must not keep a system's arrays with it
    constants, columns = Constants(bound.uniform), bound.column_names
    # Rows number their constants first, so that a pair term's toggle leaves their code as it is.
    listed, compounds = (
        tuple(
            ListedRoutine(listed_routine(t, constants), geometry_of(t.geometry, t.energy), t.slot)
            for t in terms
        )
        for terms in (bound.listed_terms, dict(bound.compounds))
    )
    driven = any(term.driven for term in bound.listed_terms) or any(term.part.driven for term in bound.staged)
    timed = len(constants.expressions) if driven else None
    routines = [
        pair_routine(bound.pairs, bound.definitions, constants, energies=e)
        for e in (False, True)
        if bound.pairs
    ]
    skipped = None
    if bound.skipped_pairs:
        doc = "What is left of the force between an excluded or special pair."
        skipped = pair_routine(bound.skipped_pairs, {}, constants, energies=False)
        skipped = replace(skipped, name="skipped_force", doc=doc)
    atom_energies = tuple((term.slot, columns.index(term.columns[ENERGY])) for term in bound.many_body)
    passes = tuple(each for term in bound.many_body for each in pass_routines(term, constants))
    triplets = arm_routines(bound.triplets, bound.triplet_reach, constants) if bound.triplets else None
    mesh_slots = tuple(slot for slot, _ in bound.meshes)
    host_slots, hoisted = tuple(slot for slot, _ in bound.hosts), tuple(constants.expressions)
    source = print_module(
        bound.identifiers,
        columns,
        [*routines, *filter(None, [skipped])],
        listed,
        hoisted,
        mesh_slots,
        host_slots,
    )
    source += print_compounds(compounds, hoisted) + print_passes(passes, atom_energies, columns, hoisted)
    source += print_triplets(triplets, columns, hoisted)
    stages = compile_stages(bound.staged) if bound.staged else None
    source += print_stages(stages) if stages else ""
    force, energies = routines or (None, None)
    return Program(
        names,
        columns,
        force,
        energies,
        listed,
        mesh_slots,
        hoisted,
        source,
        stages,
        passes,
        host_slots,
        timed,
        triplets,
        compounds,
        skipped,
        atom_energies,
        all(term.cutoff is not None for term in bound.pairs),
    )


def stage_arguments(program: Program, parts: Mapping[str, Parts]) -> StageArguments | None:
    """The numbers of the staged parts alone, which are all that a hill of metadynamics changes."""
    if program.stages is None:
        return None
    staged = [part for name in program.names for part in parts[name].staged]
    variables, start = np.zeros(program.stages.size), 0
    for part, places in zip(staged, program.stages.of_terms, strict=True):
        for name, value in {**part.values, TABLE_START: start}.items():
            if name in places:
                variables[places[name]] = value
        start += len(part.table)
    stages = (staged[term].stages[place] for term, place in (each.origin for each in program.stages.sums))
    sums = tuple(stage for stage in stages if isinstance(stage, Sums))
    return StageArguments(sums, variables, np.concatenate([part.table for part in staged]))


def assemble(parts: Mapping[str, Parts], system: System) -> tuple[Program, Arguments]:
    """The program for these terms, given by name, and the numbers to run it with."""
    bound = bind(parts, system)
    program = _program(_Structure(tuple(sorted(parts)), bound))
    columns, timed = program.columns, program.timed_constants
    properties = np.array([bound.columns[column] for column in columns]).reshape(len(columns), system.n_atoms)
    arguments = Arguments(
        bound.values_of(program.constants),
        np.concatenate([np.zeros(0), *bound.tables]),
        np.ascontiguousarray(properties.T),
        tuple(bound.rows),
        tuple(part for _, part in bound.meshes),
        bound.reach,
        stage_arguments(program, parts),
        tuple(part for _, part in bound.hosts),
        None if timed is None else Timetable(program.constants[:timed], bound.uniform),
        tuple(rows for _, rows in bound.compounds),
    )
    return program, arguments
