"""What is drawn of a simulation: which atoms, their bonds, and the walls around them."""

import itertools
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ...analysis.strain import rates_of
from ...base.checks import Floats, Indices
from ...forces.catalogue.external import SoftWalls, SphericalContainer
from ...forces.interaction import Interaction
from ...forces.listed import Bond
from ...model.box import Cell, cell_of, minimum_image, wrapped
from ...model.system import System
from ...plotting import style
from ...simulation import Simulation

MOST_DRAWN_ATOMS = 32_768  # beyond this a browser cannot keep up, and only a slice is drawn
_FAR = 1e8  # nm: a wall beyond this is no wall
_MOST_TILT = 0.55  # about where a box flips, as a share of the vector that it tilts along
_BRACE = 1.1  # times as long as both other sides of a triangle


def patch(positions: Floats, box: Floats | None) -> Indices:
    """Of too many atoms in a plane, the square of those nearest the middle."""
    if box is None:
        offsets = positions - np.median(positions, axis=0)
    else:
        offsets = wrapped(positions, box) - box.sum(axis=0) / 2
    away = np.abs(offsets[:, :2]).max(axis=1)
    return np.sort(np.argpartition(away, MOST_DRAWN_ATOMS)[:MOST_DRAWN_ATOMS])


def bonds(simulation: Simulation, enabled: Collection[str] | None = None) -> Indices:
    """The pairs to draw a stick between, each once: the constraints, and the bonds.

    The bonds are those that the System lists, less any whose terms are all off. If it lists none, they are
    the pairs that an enabled bond term joins.
    """
    system, terms = simulation.system, [t for t in simulation.interactions if isinstance(t, Bond)]

    def numbers(*tables: Indices) -> Indices:
        pairs = np.sort(np.concatenate([np.empty((0, 2), np.int64), *tables]), axis=1)
        return np.unique(pairs[:, 0] * system.n_atoms + pairs[:, 1])

    enabled = simulation.enabled if enabled is None else enabled
    sticks = numbers(*(term.indices for term in terms if term.name in enabled))
    if len(system.bonds):
        switched_off = np.setdiff1d(numbers(*(term.indices for term in terms)), sticks)
        sticks = np.setdiff1d(numbers(system.bonds), switched_off)
    return np.column_stack(np.divmod(np.union1d(sticks, numbers(_drawn_constraints(system))), system.n_atoms))


def _drawn_constraints(system: System) -> Indices:
    """The constraints, less those that only brace an angle, as between the hydrogens of rigid water."""
    held = system.constrained_pairs
    if not len(held):
        return held
    from scipy.sparse import csr_array  # slow to import

    def length(i: Indices, j: Indices) -> Floats:
        offsets = minimum_image(system.positions[i] - system.positions[j], system.box)
        return np.asarray(np.linalg.norm(offsets, axis=1))

    links = np.concatenate([held, held[:, ::-1], system.bonds, system.bonds[:, ::-1]])
    linked = csr_array((np.ones(len(links)), links.T), shape=(system.n_atoms,) * 2)
    rows, third = linked[held[:, 0]].multiply(linked[held[:, 1]]).nonzero()
    others = np.maximum(length(held[rows, 0], third), length(held[rows, 1], third))
    return np.delete(held, rows[system.constraints[rows, 2] > _BRACE * others], axis=0)


def walls(simulation: Simulation, shift: Floats) -> list[dict[str, Any]]:
    """The enabled walls and containers in nm, moved as the atoms are. A side with no wall is None."""
    along = dict(
        zip("xyz", minimum_image(shift, simulation.box).tolist() if shift.any() else [0.0] * 3, strict=True)
    )
    colours = style.term_colours(term.name for term in simulation.interactions)
    on = (term for term in simulation.interactions if term.name in simulation.enabled)
    return [{"colour": colours[term.name], **shape} for term in on if (shape := wall_of(term, along))]


def wall_of(term: Interaction, along: Mapping[str, float]) -> dict[str, Any] | None:
    """The shape of walls or a container, moved so far along each axis."""
    if isinstance(term, SoftWalls):  # type: ignore[arg-type]
        return {
            key: [_wall(pick(getattr(term, f"{axis}_{end}")) + along[axis]) for axis in "xyz"]
            for key, pick, end in (("low", np.min, "min"), ("high", np.max, "max"))
        }
    if isinstance(term, SphericalContainer):  # type: ignore[arg-type]
        centre = [float(np.mean(getattr(term, f"c{axis}"))) + along[axis] for axis in "xyz"]
        return {"centre": centre, "radius": float(np.max(term.radius))}
    return None


def _wall(limit: Floats) -> float | None:
    return float(limit) if abs(limit) < _FAR else None


def images(box: Floats | None, dimensions: int) -> list[list[list[float]]]:
    """Each box vector with its reciprocal, in the order that gives the minimum image: see Cell."""
    cell = cell_of(box, dimensions)
    return [[cell.vectors[k].tolist(), cell.planes[k].tolist()] for k in np.flatnonzero(cell.periodic)[::-1]]


def swept_boxes(simulation: Simulation) -> list[list[list[float]]]:
    """Under shear, the most tilted boxes between which the box flips. A flip leaves them as they are."""
    box, shear = simulation.box, np.tril(rates_of(simulation.deformation), -1)
    if box is None or not shear.any():
        return []
    tilts, later = (each @ Cell.of_vectors(each).planes.T for each in (box, box + box @ shear))
    uprights, moving = np.linalg.solve(tilts, box), np.tril(np.abs(later - tilts) > 1e-12, -1)
    moving[2, 0] |= moving[2, 1] and abs(tilts[1, 0]) > 1e-9  # a flip by the second vector brings its tilt
    boxes = []
    for ends in itertools.product((-_MOST_TILT, _MOST_TILT), repeat=int(moving.sum())):
        tilts[moving] = ends
        boxes.append((tilts @ uprights)[: simulation.system.dimensions].tolist())
    return boxes


def opening_atoms(simulation: Simulation) -> dict[str, Any]:
    """What a scene is told once."""
    system = simulation.system
    return {
        "total": system.n_atoms,
        "dimensions": system.dimensions,
        "fixed": system.fixed.astype("<u4").tobytes(),
    }
