"""The atoms: where they start, what they are, and which pairs do not interact."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base import checks
from ..base.checks import Floats, Indices
from . import editing, residues, selection
from .box import as_box, cell_of, describe
from .constraints import Clusters, as_constraints, clusters_of
from .elements import default_values, lacking_epsilon
from .replicate import Copies, as_counts
from .sites import Sites, as_virtual_sites

Atoms = str | ArrayLike | Iterable[int]  # a selection, indices, or one True or False per atom


class System:
    """Atoms in a box. A System never changes; a Simulation copies its state from it.

    Args:
        positions: (N, 3), nm. They may lie outside the box.
        box: three lengths or a 3x3 of row vectors, which may be tilted, nm; None for open space.
        mass, charge, sigma, epsilon: one value or one per atom, in amu, e, nm and kJ/mol.
            Left out, mass and sigma follow the elements, and so does epsilon for a noble gas.
        elements: one symbol or one per atom. Other labels, such as "A", stand for atoms like argon.
        velocities: (N, 3), nm/ps; None starts at rest.
        exclusions: pairs of indices that every pair term leaves out.
        special: pairs of indices whose energy each pair term multiplies by its `special_scale`.
        dimensions: 2 keeps the atoms in the plane z = 0. Then (N, 2) arrays and two box lengths will do.
        fixed: atoms that no force moves, as a selection, as indices or as one True or False per atom.
        bonds: pairs of indices that are chemically bonded. They exert no force by themselves.
        constraints: rows of two indices and a distance in nm, which is held fixed.
            In these four lists, a selection of one atom may stand for an index.
        names, residue_names, residue_ids, chains: one value or one per atom, as a structure file has them.
        insertion_codes: likewise, the letters that tell residue 52A from 52.
        magnetic_moments: one value, or a value or vector per atom, in Bohr magnetons, for a calculator.
        virtual_sites: rows of a massless site, its parents a, b and c, and two weights. It stays at
            a + w1 (b - a) + w2 (c - a), and passes its forces on. Longer rows place it out of that plane.
    """

    positions: Floats
    box: Floats | None
    mass: Floats
    charge: Floats
    sigma: Floats
    epsilon: Floats
    elements: tuple[str, ...]
    velocities: Floats
    exclusions: Indices
    special: Indices
    dimensions: int
    fixed: Indices
    bonds: Indices
    constraints: Floats
    names: tuple[str, ...]
    residue_names: tuple[str, ...]
    residue_ids: NDArray[np.int64]
    chains: tuple[str, ...]
    magnetic_moments: Floats | None
    virtual_sites: Floats
    insertion_codes: tuple[str, ...]

    def __init__(
        self,
        positions: ArrayLike,
        box: ArrayLike | None = None,
        *,
        mass: ArrayLike | None = None,
        charge: ArrayLike = 0.0,
        sigma: ArrayLike | None = None,
        epsilon: ArrayLike | None = None,
        elements: str | Iterable[str] = "Ar",
        velocities: ArrayLike | None = None,
        exclusions: Iterable[Iterable[int]] = (),
        special: Iterable[Iterable[int]] = (),
        dimensions: int = 3,
        fixed: Atoms = (),
        bonds: Iterable[Iterable[int]] = (),
        constraints: ArrayLike = (),
        names: str | Iterable[str] | None = None,
        residue_names: str | Iterable[str] | None = None,
        residue_ids: ArrayLike | None = None,
        chains: str | Iterable[str] | None = None,
        magnetic_moments: ArrayLike | None = None,
        virtual_sites: ArrayLike = (),
        insertion_codes: str | Iterable[str] | None = None,
    ) -> None:
        dimensions = checks.whole_number("dimensions", dimensions)
        if dimensions not in (2, 3):
            raise ValueError(f"dimensions is {dimensions}: give 2 or 3")
        positions = as_vectors("positions", positions, dimensions)
        n = len(positions)
        velocities = np.zeros((n, 3)) if velocities is None else velocities
        velocities = as_vectors("velocities", velocities, dimensions, n).copy()
        vars(self)["virtual_sites"] = as_virtual_sites(virtual_sites, n)
        elements = _labels("elements", elements, n)
        properties = {"mass": mass, "sigma": sigma, "epsilon": epsilon}
        labels = {"names": names, "residue_names": residue_names, "chains": chains}
        labels["insertion_codes"] = insertion_codes
        optional: dict[str, Any] = {**properties, **labels, "residue_ids": residue_ids}
        implied = frozenset(key for key, value in optional.items() if value is None)
        vars(self).update(positions=positions, elements=elements, _implied=implied)
        for key, value in properties.items():
            vars(self)[key] = checks.one_each(key, self._by_element(key) if value is None else value, n)
        blank = ("",) * n
        rows = {"exclusions": exclusions, "special": special, "bonds": bonds, "constraints": constraints}
        if any(map(selection.has_text, rows.values())):
            atoms = System(
                positions, box, charge=charge, elements=elements, dimensions=dimensions, **optional
            )
            exclusions, special, bonds, constraints = (selection.in_rows(k, atoms, rows[k]) for k in rows)
        vars(self).update(
            box=as_box(box, dimensions),
            charge=checks.one_each("charge", charge, n),
            exclusions=_pairs("exclusions", exclusions, n),
            special=_pairs("special", special, n),
            dimensions=dimensions,
            bonds=_pairs("bonds", bonds, n),
            constraints=as_constraints(constraints, n),
            names=elements if names is None else _labels("names", names, n),
            residue_names=blank if residue_names is None else _labels("residue_names", residue_names, n),
            residue_ids=_whole_numbers("residue_ids", 0 if residue_ids is None else residue_ids, n),
            chains=blank if chains is None else _labels("chains", chains, n),
            magnetic_moments=None if magnetic_moments is None else _moments(magnetic_moments, n),
            insertion_codes=blank
            if insertion_codes is None
            else _labels("insertion_codes", insertion_codes, n),
        )
        if self.placed_sites:
            self._settle_sites(implied | {"mass"} if np.size(mass) == 1 else implied)  # type: ignore[arg-type]
        vars(self).update(velocities=velocities, fixed=())  # a selection reads the other arguments
        vars(self)["fixed"] = checks.read_only(np.setdiff1d(self.indices("fixed", fixed), self.sites))
        velocities[self.fixed] = velocities[self.sites] = 0
        checks.read_only(velocities)
        weighs = self.mass > 0
        weighs[self.sites] = True
        checks.require("mass", self.mass, weighs, "give a positive mass in amu")
        checks.require("sigma", self.sigma, self.sigma >= 0, "give a diameter in nm, zero or positive")
        checks.require("epsilon", self.epsilon, self.epsilon >= 0, "give a well depth, zero or positive")
        pairs, counts = np.unique(np.concatenate([self.exclusions, self.special]), axis=0, return_counts=True)
        if (counts > 1).any():
            both = pairs[counts > 1][0].tolist()
            raise ValueError(f"the pair {both} is in both exclusions and special: keep it in one of them")

    def _settle_sites(self, implied: frozenset[str]) -> None:
        """Put them in their places, with no mass or well unless one is given for each atom."""
        assert self.placed_sites
        is_site = np.isin(np.arange(self.n_atoms), self.sites)
        for key in implied & {"mass", "epsilon"}:
            vars(self)[key] = checks.read_only(np.where(is_site, 0.0, getattr(self, key)))
        checks.require("mass", self.mass, (self.mass == 0) | ~is_site, "a virtual site has none, so give 0")
        if len(held := np.intersect1d(self.sites, self.constrained_pairs)):
            raise ValueError(f"the virtual site {held[0]} has a constraint: constrain its parents instead")
        placed = self.placed_sites.placed(self.positions, cell_of(self.box, self.dimensions))
        vars(self)["positions"] = as_vectors("positions", placed, self.dimensions)

    def _by_element(self, key: str) -> float | Floats:
        labels, kinds = self.species
        values = np.array(default_values(key, labels))
        return float(values[0]) if len(labels) == 1 else values[kinds]

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(
            f"a System cannot be changed: use system.replace({name}=...), or edit a running simulation"
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for value in state.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False  # pickling and copying forget this

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        space = "open space" if self.box is None else describe(self.box, self.dimensions)
        links = [(len(self.bonds), "bond"), (len(self.constraints), "constraint")]
        listing = "".join(f", {count} {noun}{'s' * (count > 1)}" for count, noun in links if count)
        return f"<System of {self.n_atoms} atoms{' in a plane' * (self.dimensions == 2)}{listing}, {space}>"

    @property
    def n_atoms(self) -> int:
        """The number of atoms."""
        return len(self.positions)

    def replace(self, **changes: Any) -> System:
        """A copy with some of the constructor's arguments changed. What was left out follows the elements."""
        current = self.arguments()
        for name in changes:
            checks.one_of("argument of System", name, current)
        changed = System(**current | changes)
        if changed.n_atoms == self.n_atoms:
            vars(changed)["atoms_per_copy"] = self.atoms_per_copy
        if "epsilon" not in changes:
            vars(changed)["mixing_conflict"] = self.mixing_conflict
        return changed

    def arguments(self) -> dict[str, Any]:
        """What the constructor needs to make this System again: None for what was left out."""
        implied = vars(self)["_implied"]
        return {name: None if name in implied else getattr(self, name) for name in System.__annotations__}

    def select(self, text: str, *, now: Any = None) -> Indices:
        """The ascending indices of the atoms that a selection such as "name CA and resid 2:10" matches.

        Distances and coordinates are this System's, or the present ones of the Simulation `now`.
        """
        if now is None:
            return selection.select(self, text, self.positions, self.box)
        if not hasattr(now, "lock"):
            raise TypeError(f"now is a {type(now).__name__}: give a Simulation of these atoms")
        with now.lock:
            positions, box = checks.vectors("positions of now", now.positions, self.n_atoms), now.box
        return selection.select(self, text, positions, box)

    def indices(self, what: str, atoms: Atoms) -> Indices:
        """For the argument `what`: the ascending indices that it stands for. A selection must match some."""
        if isinstance(atoms, str):
            return selection.required(what, self, atoms)
        return _selection(what, atoms, self.n_atoms)

    def elements_without_epsilon(self) -> list[str]:
        """The elements whose epsilon reads 0 because it was left out and has no usual value."""
        return lacking_epsilon(self.species[0]) if "epsilon" in vars(self)["_implied"] else []

    def replicate(self, nx: int | Iterable[int], ny: int | None = None, nz: int | None = None) -> System:
        """A supercell: nx, ny and nz copies along the box's vectors, or nx along each of them.

        Atom i of copy c is number `c * n_atoms + i`. Bonds, constraints, exclusions and special pairs that
        cross a face of the box join the neighbouring copy. `Simulation.replicate` copies the terms too.
        """
        return self.from_copies(Copies(self.arguments(), as_counts(nx, ny, nz, self.dimensions)))

    def from_copies(self, copies: Copies) -> System:
        """The supercell that `copies` describes."""
        larger = self.replace(**copies.arguments())
        vars(larger)["atoms_per_copy"] = self.n_atoms if copies.count > 1 else self.atoms_per_copy
        vars(larger)["mixing_conflict"] = self.mixing_conflict
        return larger

    def translated(self, shift: ArrayLike) -> System:
        """A copy with every atom moved by this vector, in nm. The box stays."""
        vector = checks.finite_array("shift", shift)
        if vector.shape not in ((3,), (self.dimensions,)):
            raise ValueError(f"shift has shape {vector.shape}: give one vector of {self.dimensions} lengths")
        return self.replace(positions=self.positions + as_vectors("shift", [vector], self.dimensions))

    def without(self, atoms: Atoms) -> System:
        """A copy that lacks these atoms: a selection, indices or a mask. The others keep their order.

        Their bonds, constraints, exclusions and special pairs go with them, and the rest are renumbered.
        """
        removed = self.indices("without", atoms)
        smaller = self.replace(**editing.without(self.arguments(), removed))
        return smaller._keeping({key: np.delete(getattr(self, key), removed) for key in editing.BY_ELEMENT})

    def __add__(self, other: System) -> System:
        """The atoms of both where they are, with the second's numbered on from the first's.

        They must have the same box, or one of them none. Atoms on top of each other are refused.
        """
        if not isinstance(other, System):
            return NotImplemented
        editing.check_dimensions(self.dimensions, other.dimensions)
        box = editing.common_box(self.box, other.box, self.dimensions)
        both = System(**editing.joined(*editing.completed(self, other)), box=box, dimensions=self.dimensions)
        vars(both)["mixing_conflict"] = self.mixing_conflict or other.mixing_conflict
        both = both._keeping(
            {key: np.append(getattr(self, key), getattr(other, key)) for key in editing.BY_ELEMENT}
        )
        editing.check_apart(both.positions, both.sigma, self.n_atoms, cell_of(box, self.dimensions))
        return both

    def _keeping(self, values: dict[str, Floats]) -> System:
        """What follows the elements may change with their company: B is boron unless there is an A."""
        changed = {key: own for key, own in values.items() if not np.array_equal(own, getattr(self, key))}
        return self.replace(**changed) if changed else self

    @cached_property
    def mixing_conflict(self) -> str:
        """Why the Lorentz-Berthelot rules do not give the unlike pairs of its file; empty if they do."""
        return ""

    @cached_property
    def atoms_per_copy(self) -> int:
        """How many atoms it had before it was replicated."""
        return self.n_atoms

    @cached_property
    def inverse_mass(self) -> Floats:
        """1/mass of each atom in 1/amu, and zero for a fixed one or a virtual site."""
        inverse = np.divide(1, self.mass, out=np.zeros(self.n_atoms), where=self.mass > 0)
        inverse[self.fixed] = 0
        return inverse

    @cached_property
    def constrained_pairs(self) -> Indices:
        """The two atoms of each constraint."""
        return self.constraints[:, :2].astype(np.int32)

    @cached_property
    def links(self) -> Indices:
        """The pairs that are bonded or constrained, and each virtual site with its first parent."""
        return np.vstack([self.bonds, self.constrained_pairs, self.site_pairs])

    @cached_property
    def site_pairs(self) -> Indices:
        """Each virtual site with its first parent, to whose molecule it belongs."""
        return checks.read_only(self.virtual_sites[:, :2].astype(np.int32))

    def without_sites(self) -> tuple[Indices, Floats]:
        """The atoms that are no virtual sites, and their charges with each site's on its first parent."""
        real, charge = np.delete(np.arange(self.n_atoms, dtype=np.int32), self.sites), np.array(self.charge)
        np.add.at(charge, self.site_pairs[:, 1], charge[self.sites])
        return real, charge[real]

    @cached_property
    def sites(self) -> Indices:
        """The atoms that are virtual sites, ascending."""
        return checks.read_only(self.virtual_sites[:, 0].astype(np.int32))

    @cached_property
    def placed_sites(self) -> Sites | None:
        """For the engines: how the sites are placed, if there are any."""
        return Sites.of(self.virtual_sites)

    @cached_property
    def constraint_clusters(self) -> Clusters:
        """The constraints, in groups that share no atom."""
        return clusters_of(self.constraints, self.n_atoms)

    @cached_property
    def species(self) -> tuple[tuple[str, ...], Indices]:
        """The distinct elements, sorted, and each atom's place among them."""
        return self.distinct("elements")

    def distinct(self, key: str) -> tuple[tuple[str, ...], Indices]:
        """As `species`, for any of the labels, such as "residue_names"."""
        if (found := vars(self).get(f"_distinct_{key}")) is None:
            labels = getattr(self, key)
            place = {name: index for index, name in enumerate(sorted(set(labels)))}
            found = tuple(place), np.fromiter(map(place.__getitem__, labels), np.int32, self.n_atoms)
            vars(self)[f"_distinct_{key}"] = found
        return found

    @cached_property
    def residue_indices(self) -> Indices:
        """Each atom's residue, counted from 0 whatever its id. Without residues, each molecule is one."""
        return residues.residue_indices(self)

    @cached_property
    def residue_kinds(self) -> residues.Kinds:
        """For each atom, whether its residue is `protein`, `nucleic`, `water` or an `ion`."""
        return residues.kinds(self)

    @cached_property
    def excluded_partners(self) -> tuple[Indices, Indices]:
        """Each atom's excluded and special partners: `partners[starts[i]:starts[i + 1]]`, ascending."""
        pairs = np.concatenate([self.exclusions, self.special])
        both_ways = np.unique(np.concatenate([pairs, pairs[:, ::-1]]), axis=0)
        starts = np.searchsorted(both_ways[:, 0], np.arange(self.n_atoms + 1))
        return starts.astype(np.int32), np.ascontiguousarray(both_ways[:, 1])


def as_vectors(what: str, value: Any, dimensions: int, count: int | None = None) -> Floats:
    """(N, 3), with z = 0 in two dimensions."""
    array = checks.finite_array(what, value)
    if dimensions == 2 and array.ndim == 2 and array.shape[1] == 2:
        array = np.pad(array, ((0, 0), (0, 1)))
    array = checks.vectors(what, array, count)
    if dimensions == 2:
        checks.require(f"{what}: z", array[:, 2], array[:, 2] == 0, "in two dimensions it must be 0")
    return array


def _selection(what: str, value: Any, n_atoms: int) -> Indices:
    """Ascending indices, from indices or a mask."""
    if isinstance(value, Iterable) and not isinstance(value, np.ndarray | str):
        value = list(value)
    if np.asarray(value).dtype == bool:
        if np.shape(value) != (n_atoms,):
            raise ValueError(
                f"{what} is a mask of shape {np.shape(value)} for {n_atoms} atoms: "
                "give one True or False per atom, or a list of indices"
            )
        value = np.flatnonzero(value)
    rows = checks.index_rows(what, value, 1)
    checks.check_in_range(what, rows, n_atoms)
    return checks.read_only(np.unique(rows))


def _pairs(what: str, value: Any, n_atoms: int) -> Indices:
    rows = checks.index_rows(what, value, 2)
    checks.check_in_range(what, rows, n_atoms)
    return checks.read_only(np.unique(np.sort(rows, axis=1), axis=0))


def _whole_numbers(what: str, value: Any, n_atoms: int) -> NDArray[np.int64]:
    values = checks.one_each(what, value, n_atoms)
    checks.require(what, values, (values % 1 == 0) & (np.abs(values) < 2**53), "give a whole number")
    return np.broadcast_to(np.asarray(value).astype(np.int64), (n_atoms,))


def _moments(value: ArrayLike, n: int) -> Floats:
    given = checks.finite_array("magnetic_moments", value)
    return given if given.shape == (n, 3) else checks.one_each("magnetic_moments", given, n)


def _labels(what: str, value: Any, n_atoms: int) -> tuple[str, ...]:
    if isinstance(value, str):
        return (str(value),) * n_atoms
    labels = tuple(value) if isinstance(value, Iterable) else (value,)
    if not all(isinstance(label, str) for label in labels):
        raise TypeError(f"{what} must be text such as 'Ar': give one, or one per atom")
    if len(labels) != n_atoms:
        raise ValueError(f"{what} has {len(labels)} values for {n_atoms} atoms: give one, or one per atom")
    return tuple(map(str, labels))
