"""The energy of a test atom that is added to a simulation's atoms."""

import itertools
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..backends.observer import Observer
from ..base import checks
from ..base.checks import Floats
from ..expr.graph import Real
from ..forces.bias import OfVariables
from ..forces.custom.listed import CustomExternal
from ..forces.custom.nonbonded import CustomNonbonded
from ..forces.evaluation import external_energies, pair_energies
from ..forces.interaction import Interaction
from ..forces.listed import External, Listed
from ..forces.pair import Pair
from ..forces.parts import PairPart
from ..forces.placement import home_corner, is_anchored
from ..forces.transient import persistent
from ..model.box import Cell, nearest_by_axes
from ..model.elements import NOBLE_GASES
from ..model.system import System
from ..simulation import Simulation
from .arguments import is_selection, moving_atoms_of

_PROPERTIES = ("mass", "charge", "sigma", "epsilon")
_PAIRS_IN_CACHE, _PAIRS_ON_GPU = 2**15, 2**22  # at once
_FAR = 20  # boxes


class Insertion:
    """What the terms that are on now add to the energy when one more atom appears."""

    def __init__(self, sim: Simulation, like: int | str | None) -> None:
        system, box = sim.system, sim.box
        enabled = (term for term in persistent(sim.interactions) if term.name in sim.enabled)
        terms = [term for term in enabled if not isinstance(term, OfVariables)]
        for term in terms:
            if isinstance(term, CustomExternal | CustomNonbonded):
                raise ValueError(f"{term.label} has no parameters for a test atom: switch it off")
            if not isinstance(term, Pair | Listed):
                raise ValueError(
                    f"{term.label} is neither a pair term nor an external one, so its energy with a test "
                    "atom cannot be counted: switch it off"
                )
        models = _models(system, like, terms)
        self._system = larger = _with_test_atom(system, models, like)
        self._corner = home_corner(system)
        self._pairs: list[PairPart] = []
        self._fields: list[tuple[Real, dict[str, float]]] = []
        self._constant = self._tail = 0.0  # the tail is over the volume
        for term in terms:
            before = sim.context.forcefield.parts[term.name]
            if isinstance(term, External):
                self._fields += _fields_on(term, larger, models)
            elif before.mesh and larger.charge[-1]:
                raise ValueError(
                    f"the test atom has a charge of {larger.charge[-1]:g} e, whose energy on the mesh of "
                    f"{term.name} cannot be counted: insert a neutral atom"
                )
            elif isinstance(term, Pair) and not before.mesh:
                after = term.parts_in(larger, box)
                self._pairs += after.pair
                for sign, parts in ((1, after.constant), (-1, before.constant)):
                    self._constant += sign * sum(part.energy for part in parts)
                    self._tail += sign * sum(part.energy_volume for part in parts)
        self._reach = max((float(np.max(part.values["cutoff"])) for part in self._pairs), default=0.0)

    def random_points(self, rng: np.random.Generator, count: int, box: Floats) -> Floats:
        """Uniform in the box as it is drawn, which is where external terms act."""
        fractions = (rng.random((count, 3)) + self._corner) * (np.arange(3) < self._system.dimensions)
        return np.asarray(np.einsum("ai,ij->aj", fractions, box))

    def pair_energies(self, points: Floats, observer: Observer, cell: Cell, volume: float) -> Floats:
        """With all the atoms, at each point, in kJ/mol. Tail corrections are included."""
        energies, last = np.full(len(points), self._constant + self._tail / volume), self._system.n_atoms - 1
        for point, atom, r in _neighbours(points, observer, cell, self._reach) if self._pairs else ():
            pairs = np.column_stack([atom, np.full_like(atom, last)])
            for part in self._pairs:
                energies += np.bincount(point, pair_energies(part, self._system, pairs, r), len(points))
        return energies

    def external_energies(self, points: Floats, box: Floats) -> Floats:
        """(images, points), in kJ/mol. An atom pressed into a wall may be beyond a face of the box."""

        def at(shift: Any) -> Floats:
            total = sum(
                (external_energies(*field, points + shift) for field in self._fields), 0 * points[:, 0]
            )
            return np.where(np.isnan(total), np.inf, total)

        if not self._fields:
            return np.zeros((1, len(points)))
        highest, vectors = at(0.0).max(), box[: self._system.dimensions]
        confined = [min(at(_FAR * each).min(), at(-_FAR * each).min()) > highest for each in vectors]
        images = itertools.product(*((0, -1, 1) if closed else (0,) for closed in confined))
        return np.array([at(np.array(image) @ vectors) for image in images])


def _models(system: System, like: object, terms: list[Interaction]) -> Any:
    """The atoms that the test atom is like. There are none if it is of a new element."""
    if isinstance(like, str) and like not in system.species[0] and not is_selection(system, like):
        checks.one_of("element", like, dict.fromkeys([*system.species[0], *NOBLE_GASES]))
        return np.zeros(0, int)
    if isinstance(like, numbers.Number):
        atoms = np.array([checks.whole_number("like", like)])
        checks.check_in_range("like", atoms, system.n_atoms)
    else:
        atoms = moving_atoms_of(system, like)
    links: list[Any] = [system.links, system.exclusions, system.special]
    links += [
        term.rows_in(system) for term in terms if isinstance(term, Listed) and term.GEOMETRY != "external"
    ]
    free = np.setdiff1d(atoms, np.concatenate([rows.ravel() for rows in links]))
    if not len(free):
        raise ValueError(
            f"atom {atoms[0]} ({system.elements[atoms[0]]}) is bonded into a molecule, and only single atoms "
            "can be inserted: give like= a free atom, or an element such as 'Ar'"
        )
    values = [system.species[1], *(getattr(system, key) for key in _PROPERTIES)]
    if any(np.ptp(each[free]) for each in values):
        raise ValueError(
            f"the atoms{'' if like is None else f' of {like}'} differ, so it is not clear which to insert: "
            f"give like= {'an element or ' * (like is None)}the index of an atom, such as {free[0]}"
        )
    return free


def _with_test_atom(system: System, models: Any, like: Any) -> System:
    """The system with the test atom at its end, as far as pair terms need it."""
    source, atom = (system, models[0]) if len(models) else (System([[0, 0, 0]], elements=like), 0)
    values: dict[str, Any] = {
        key: np.append(getattr(system, key), getattr(source, key)[atom]) for key in _PROPERTIES
    }
    return System(
        np.vstack([system.positions, np.zeros(3)]),
        system.box,
        elements=(*system.elements, source.elements[atom]),
        exclusions=system.exclusions,
        special=system.special,
        virtual_sites=system.virtual_sites,
        dimensions=system.dimensions,
        **values,
    )


def _fields_on(term: External, larger: System, models: Any) -> list[tuple[Real, dict[str, float]]]:
    """The term's energy and values for the test atom, if it acts on all atoms or on all that it is like."""
    rows = np.arange(larger.n_atoms - 1) if term.indices is None else term.indices[:, 0]
    if term.indices is not None and not (len(models) and np.isin(models, rows).all()):
        return []
    if is_anchored(term.traced.energy):
        raise ValueError(
            f"{term.name} ties each atom to a place of its own, which a test atom has not: switch it off, or "
            "give like= an atom that it leaves free"
        )
    own, values = np.isin(rows, models), {"q": float(larger.charge[-1]), "m": float(larger.mass[-1])}
    for key in term.variable_names():
        given = term.settings[key]
        distinct = np.unique(given[own] if np.ndim(given) else given)
        if len(distinct) != 1:
            raise ValueError(f"{key} of {term.name} differs between atoms: give like= the index of an atom")
        values[key] = float(distinct[0])
    return [(term.traced.energy, values)] * (int(own.sum()) // len(models) if len(models) else 1)


def _neighbours(
    points: Floats, observer: Observer, cell: Cell, reach: float
) -> Iterator[tuple[Any, Any, Floats]]:
    """The points, atoms and distances of the pairs within reach. Only those leave the device."""
    xp, axes = observer.xp, np.flatnonzero(cell.periodic).tolist()
    atoms, planes, vectors = (
        xp.ascontiguousarray(observer.positions().T),
        cell.planes.tolist(),
        cell.vectors.tolist(),
    )
    count = atoms.shape[1]
    each = max((_PAIRS_IN_CACHE if xp is np else _PAIRS_ON_GPU) // count, 1)
    for first in range(0, len(points), each):
        some = xp.asarray(points[first : first + each])
        d = nearest_by_axes([some[:, axis, None] - atoms[axis] for axis in axes], planes, vectors, xp)
        squares: Any = sum(along * along for along in d)
        near = xp.flatnonzero(squares < reach**2)
        if len(near):
            places, r2 = observer.to_host(xp.stack([near.astype(np.float64), squares.ravel()[near]]))
            point, atom = np.divmod(places.astype(np.int64), count)
            yield first + point, atom, np.sqrt(r2)
