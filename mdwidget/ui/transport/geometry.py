"""What is drawn of a simulation: which atoms, their bonds, and the walls around them."""

import itertools
from typing import Any

import numpy as np

from ...analysis.strain import rates_of
from ...base.checks import Floats, Indices
from ...forces.catalogue.external import SoftWalls, SphericalContainer
from ...forces.listed import Bond
from ...model.box import Cell, cell_of, minimum_image
from ...model.system import System
from ...plotting import style
from ...simulation import Simulation

MOST_DRAWN_ATOMS = 32_768  # beyond this a browser cannot keep up, and only a slab is drawn
_FAR = 1e8  # nm: a wall beyond this is no wall
_MOST_TILT = 0.55  # about where a box flips, as a share of the vector that it tilts along
_BRACE = 1.1  # times as long as both other sides of a triangle


def drawn_atoms(simulation: Simulation) -> Indices | slice:
    """Every atom, or of a huge system those now nearest its middle: a slab, or in a plane a square.

    Their number never changes. Hold the simulation's lock.
    """
    system = simulation.system
    if system.n_atoms <= MOST_DRAWN_ATOMS:
        return slice(None)
    axes, box = [2] if system.dimensions == 3 else [0, 1], simulation.box
    positions = np.asarray(simulation.positions)
    if box is None:
        offsets = positions[:, axes] - np.median(positions[:, axes], axis=0)
    else:  # the slab is parallel to the box's first two vectors
        offsets = np.einsum("ai,ij->aj", positions, np.linalg.inv(box)[:, axes]) % 1.0 - 0.5
        offsets = offsets if system.dimensions == 3 else np.einsum("ai,ij->aj", offsets, box[:2, :2])
    nearest = np.argpartition(np.abs(offsets).max(axis=1), MOST_DRAWN_ATOMS)[:MOST_DRAWN_ATOMS]
    return np.sort(nearest).astype(np.int32)


def kinds_and_radii(simulation: Simulation, drawn: Indices | slice) -> dict[str, bytes]:
    """Per drawn atom: its uint16 place among the elements, and its float32 radius in nm."""
    system = simulation.system
    return {
        "kinds": system.species[1][drawn].astype("<u2").tobytes(),
        "radii": style.display_radii(system.sigma[drawn]).astype("<f4").tobytes(),
    }


def bonds(simulation: Simulation) -> Indices:
    """The pairs to draw a stick between, each once: the constraints, and the bonds.

    The bonds are those that the System lists, less any whose terms are all off. If it lists none, they are
    the pairs that an enabled bond term joins.
    """
    system, terms = simulation.system, [t for t in simulation.interactions if isinstance(t, Bond)]

    def numbers(*tables: Indices) -> Indices:
        pairs = np.sort(np.concatenate([np.empty((0, 2), np.int64), *tables]), axis=1)
        return np.unique(pairs[:, 0] * system.n_atoms + pairs[:, 1])

    sticks = numbers(*(term.indices for term in terms if term.name in simulation.enabled))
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


def among(pairs: Indices, drawn: Indices | slice, n_atoms: int) -> Indices:
    """Those of the pairs whose atoms are both drawn, as places among the drawn atoms."""
    if isinstance(drawn, slice):
        return pairs
    place = np.full(n_atoms, -1, np.int32)
    place[drawn] = np.arange(len(drawn))
    places: Indices = place[pairs]
    return places[(places >= 0).all(axis=1)]


def walls(simulation: Simulation) -> list[dict[str, Any]]:
    """The enabled walls and containers, in nm. A side with no wall is None."""
    colours = style.term_colours(term.name for term in simulation.interactions)
    found: list[dict[str, Any]] = []
    for term in simulation.interactions:
        if term.name not in simulation.enabled:
            continue
        if isinstance(term, SoftWalls):  # type: ignore[arg-type]
            low = [_wall(np.min(getattr(term, f"{axis}_min"))) for axis in "xyz"]
            high = [_wall(np.max(getattr(term, f"{axis}_max"))) for axis in "xyz"]
            found.append({"colour": colours[term.name], "low": low, "high": high})
        elif isinstance(term, SphericalContainer):  # type: ignore[arg-type]
            centre = [float(np.mean(getattr(term, f"c{axis}"))) for axis in "xyz"]
            radius = float(np.max(term.radius))
            found.append({"colour": colours[term.name], "centre": centre, "radius": radius})
    return found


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
    """What a scene is told once. Hold the simulation's lock."""
    system, drawn = simulation.system, drawn_atoms(simulation)
    colours = style.element_colours(system.species[0])
    return {
        "total": system.n_atoms,
        "dimensions": system.dimensions,
        "elements": [{"symbol": symbol, "colour": colour} for symbol, colour in colours.items()],
        **kinds_and_radii(simulation, drawn),
        "fixed": system.fixed.astype("<u4").tobytes(),
    }
