"""What is drawn of a simulation: which atoms, their bonds, and the walls around them."""

from typing import Any

import numpy as np

from ..physics.box import side_lengths
from ..physics.catalogue.external import SoftWalls, SphericalContainer
from ..physics.checks import Floats, Indices
from ..physics.listed import Bond
from ..simulation.simulation import Simulation
from ..uses import appearance

MOST_DRAWN_ATOMS = 32_768  # beyond this a browser cannot keep up, and only a slab is drawn
_FAR = 1e8  # nm: a wall beyond this is no wall


def drawn_atoms(simulation: Simulation) -> Indices | slice:
    """Every atom, or of a huge system those now nearest its middle: a slab across z, or in a plane a square.

    Their number never changes. Hold the simulation's lock.
    """
    system = simulation.system
    if system.n_atoms <= MOST_DRAWN_ATOMS:
        return slice(None)
    axes = [2] if system.dimensions == 3 else [0, 1]
    places, sides = np.asarray(simulation.positions)[:, axes], side_lengths(simulation.box)[axes]
    offsets = places - np.median(places, axis=0) if simulation.box is None else places % sides - sides / 2
    nearest = np.argpartition(np.abs(offsets).max(axis=1), MOST_DRAWN_ATOMS)[:MOST_DRAWN_ATOMS]
    return np.sort(nearest).astype(np.int32)


def looks(simulation: Simulation, drawn: Indices | slice) -> dict[str, bytes]:
    """Per drawn atom: its uint16 place among the elements, and its float32 radius in nm."""
    system = simulation.system
    return {
        "kinds": system._species[1][drawn].astype("<u2").tobytes(),
        "radii": appearance.display_radii(system.sigma[drawn]).astype("<f4").tobytes(),
    }


def bonds(simulation: Simulation, drawn: Indices | slice = slice(None)) -> Indices:
    """The pairs that an enabled bond term joins, each once, as places among the drawn atoms."""
    rows = [
        t.indices for t in simulation.interactions if isinstance(t, Bond) and t.name in simulation.enabled
    ]
    if not rows:
        return np.empty((0, 2), np.int32)
    place = np.full(simulation.system.n_atoms, -1, np.int32)
    place[drawn] = np.arange(len(place[drawn]))
    pairs = np.sort(place[np.concatenate(rows)], axis=1)
    unique: Indices = np.unique(pairs[pairs[:, 0] >= 0], axis=0)
    return unique


def walls(simulation: Simulation) -> list[dict[str, Any]]:
    """The enabled walls and containers, in nm. A side with no wall is None."""
    colours = appearance.term_colours(term.name for term in simulation.interactions)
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
            found.append(
                {"colour": colours[term.name], "centre": centre, "radius": float(np.max(term.radius))}
            )
    return found


def _wall(limit: Floats) -> float | None:
    return float(limit) if abs(limit) < _FAR else None


def opening_atoms(simulation: Simulation) -> dict[str, Any]:
    """What a scene is told once. Hold the simulation's lock."""
    system, drawn = simulation.system, drawn_atoms(simulation)
    colours = appearance.element_colours(system._species[0])
    return {
        "total": system.n_atoms,
        "dimensions": system.dimensions,
        "elements": [{"symbol": symbol, "colour": colour} for symbol, colour in colours.items()],
        **looks(simulation, drawn),
        "fixed": system.fixed.astype("<u4").tobytes(),
    }
