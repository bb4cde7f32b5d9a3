"""Two systems in one box: side by side, or one within the other."""

import numpy as np

from ..base import checks
from ..base.checks import Floats, Indices
from ..model import editing
from ..model.box import cell_of, describe, fractional, volume
from ..model.molecules import molecules
from ..model.neighbours import close_pairs, near
from ..model.residues import in_order_of_appearance
from ..model.system import System

_LEAST_WIDENING = 0.005  # nm
_ROUNDING = 1e-6  # nm


def _check_systems(first: System, second: System) -> None:
    for each in (first, second):
        if not isinstance(each, System):
            raise TypeError(
                f"a {type(each).__name__} is no System: for a Simulation, give sim.current_system()"
            )
    editing.check_dimensions(first.dimensions, second.dimensions)


def insert(host: System, guest: System, *, clearance: float = 0.25) -> System:
    """`host + guest`, without the host's atoms that are in the guest's way, nor the rest of their molecules.

    Args:
        host: such as a liquid, or a crystal. The result has its box.
        guest: such as a solute, or a grain. It stays where it is, and its atoms come last.
        clearance: in nm. No atom of the host is left within this of one of the guest.
    """
    _check_systems(host, guest)
    clearance, cell = checks.number("clearance", clearance, above=0), cell_of(host.box, host.dimensions)
    if host.box is None or guest.box is None or not editing.are_same_vectors(host.box, guest.box):
        guest = _unboxed(guest)
    positions = np.vstack([host.positions, guest.positions])
    close = near(clearance, np.arange(len(positions)) >= len(host), positions, cell)[: len(host)]
    label, _, endless = molecules(host.positions, host.links, cell)
    gone = close | (np.isin(label, label[close]) & ~endless)  # a bonded crystal is one molecule
    if gone.all():
        raise ValueError(
            f"all of the host is within {clearance:g} nm of the guest: give the larger one first"
        )
    return host.without(gone) + guest


def stack(
    first: System, second: System, axis: str = "z", *, gap: float | None = None, fit: bool = False
) -> System:
    """Two periodic systems side by side, in a box that is as long as both.

    Each is first wrapped into its own box, with molecules whole.

    Args:
        first, second: their boxes must have the same cross-section.
        axis: "x", "y" or "z": the box's first, second or third vector.
        gap: in nm, at each of the two interfaces. Left out, it is just so wide that no atoms are closer
            across an interface than such atoms are within the systems. Between like crystals that is 0.
        fit: strain the second to the first's cross-section, at constant volume. That suits a liquid.
    """
    _check_systems(first, second)
    along = "xyz".index(checks.one_of("axis", axis, tuple("xyz"[: first.dimensions])))
    if first.box is None or second.box is None:
        raise ValueError("a System in open space has no box to stack: give it one, system.replace(box=...)")
    across, box = np.arange(3) != along, np.array(first.box)
    box[along] = second.box[along]
    if checks.flag("fit", fit):
        box[along] = first.box[along] * volume(second.box) / volume(first.box)
    elif not editing.are_same_vectors(first.box[across], second.box[across]):
        boxes = " and ".join(describe(each, first.dimensions) for each in (first.box, second.box))
        raise ValueError(
            f"the boxes, {boxes}, differ across {axis}: make them match there, or pass fit=True to strain "
            "the second"
        )
    lower, upper = _wrapped(first, first.box), _wrapped(second, box)
    one, other = first.box[along], box[along].copy()
    unit = one / np.linalg.norm(one)

    def placed(width: float) -> tuple[Floats, Floats]:
        box[along] = one + other + 2 * width * unit
        return np.vstack([lower, upper + one + width * unit]), box

    if gap is None:
        width, least = 0.0, _LeastDistances(first, second)
        while (shortfall := least.shortfall(*placed(width))) > _ROUNDING:
            width += max(shortfall, _LEAST_WIDENING)
    else:
        width = checks.number("gap", gap, at_least=0)
    positions, box = placed(width)
    _check_links(first, positions[: len(first)], box, along)
    _check_links(second, positions[len(first) :], box, along)
    return first.replace(positions=lower, box=box) + second.replace(
        positions=positions[len(first) :], box=box
    )


def _unboxed(system: System) -> System:
    """With molecules whole, so that they do not depend on the box that it had."""
    _, whole, endless = molecules(system.positions, system.links, cell_of(system.box, system.dimensions))
    if endless.any():
        raise ValueError(
            "the guest's bonds reach round its box, and so fit no other: give the host the same box"
        )
    return system.replace(positions=whole, box=None)


def _wrapped(system: System, box: Floats) -> Floats:
    """Each molecule whole, with its centre at the same fractions of this box as of the system's own."""
    assert system.box is not None
    label, whole, endless = molecules(system.positions, system.links, cell_of(system.box, system.dimensions))
    label = in_order_of_appearance(np.where(endless, len(label) + np.arange(len(label)), label))
    centres = (np.column_stack([np.bincount(label, x) for x in whole.T]) / np.bincount(label)[:, None])[label]
    fractions = fractional(centres, system.box)
    fractions -= np.floor(fractions + 1e-9)
    return np.asarray(np.einsum("ia,ab->ib", fractions, box) + (whole - centres))


def _check_links(system: System, positions: Floats, box: Floats, along: int) -> None:
    """Refuse bonds through the faces that are parted."""
    assert system.box is not None
    (i, j), own = system.links.T, cell_of(system.box, system.dimensions)
    before = np.linalg.norm(own.nearest_image(system.positions[i] - system.positions[j]), axis=1)
    after = np.linalg.norm(cell_of(box, system.dimensions).nearest_image(positions[i] - positions[j]), axis=1)
    if len(cut := np.flatnonzero(after > 1.5 * before + _ROUNDING)):
        raise ValueError(
            f"bonds reach round the box along {'xyz'[along]}, so stacking would stretch that between atoms "
            f"{i[cut[0]]} and {j[cut[0]]}: stack along another axis, or take those bonds out"
        )


class _LeastDistances:
    """How close atoms of each two elements come in either system, outside molecules. At most it is sigma."""

    def __init__(self, first: System, second: System) -> None:
        labels, self._kinds = np.unique(first.elements + second.elements, return_inverse=True)
        self._sigma, self._first = np.append(first.sigma, second.sigma), first
        self._reach, table = float(self._sigma.max()), np.full((len(labels), len(labels)), np.inf)
        for system, start in ((first, 0), (second, len(first))):
            i, j, distances = self._pairs(system.positions, system.box)
            label, _, endless = molecules(
                system.positions, system.links, cell_of(system.box, system.dimensions)
            )
            apart = (label[i] != label[j]) | endless[i]
            np.minimum.at(
                table, (self._kinds[start + i[apart]], self._kinds[start + j[apart]]), distances[apart]
            )
        table = np.minimum(table, table.T)
        self._table = np.where(
            np.isfinite(table), table, np.add.outer(table.diagonal(), table.diagonal()) / 2
        )

    def _pairs(self, positions: Floats, box: Floats | None) -> tuple[Indices, Indices, Floats]:
        cell = cell_of(box, self._first.dimensions)
        i, j = close_pairs(self._reach, positions, cell).T
        return i, j, np.linalg.norm(cell.nearest_image(positions[i] - positions[j]), axis=1)

    def shortfall(self, positions: Floats, box: Floats) -> float:
        """The most by which atoms of the two systems are too close, at these positions of both."""
        is_first, cell = np.arange(len(positions)) < len(self._first), cell_of(box, self._first.dimensions)
        i, j, distances = editing.pairs_across(self._reach, is_first, positions, cell)
        least = np.minimum(self._table[self._kinds[i], self._kinds[j]], (self._sigma[i] + self._sigma[j]) / 2)
        return float((least - distances).max(initial=0.0))
