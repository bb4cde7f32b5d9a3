"""Minimise a copy of a simulation, find its normal modes, and say in words what was found."""

import math
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ...analysis.thermodynamics import pressure_unit
from ...base.checks import Floats
from ...base.constants import LIGHT_SPEED
from ...forces.calculator import Calculator
from ...integrate.barostat import Barostat
from ...model.box import describe
from ...model.centring import as_displayed
from ...model.system import System
from ...simulation import Simulation
from .changes import listed

MOST_FOR_ALL_MODES = 700  # atoms: the dense form takes one core a few seconds
MOST_ATOMS = 10_000  # the eigensolver cannot be interrupted, so its work is bounded too
MOST_WITH_A_MESH = 1_000  # atoms on a CPU: an Ewald mesh leaves only the dense form
LOWEST = 16  # modes shown for a system between those sizes

_TOLERANCE = 1e-6  # kJ/mol/nm; any force that is left gives the rotations a frequency
_AT_REST = 1e-3  # kJ/mol/nm
_ROUND = 400  # force evaluations between two chances to give up
_FEWEST_ROUNDS, _MOST_ROUNDS, _ATOM_ROUNDS = 8, 40, 80_000  # a protein needs about 20
_ZERO, _ZERO_AMONG_LOWEST = 3e-4, 1e-4  # of the system's largest wavenumber
_MOLECULE = 30  # atoms, up to which a free structure is turned to face the viewer


class NoModesError(Exception):
    """There is no spectrum, for a reason that the message gives in plain words."""


@dataclass(frozen=True)
class Vibrations:
    positions: Floats  # (atoms, 3) in nm, as drawn
    wavenumbers: Floats  # 1/cm, ascending; exactly 0 for a zero mode, negative for an imaginary one
    vectors: Floats  # (modes, atoms, 3)
    summary: str
    caution: str
    box: Floats | None = None  # if it was relaxed too


def find(
    sim: Simulation, names: Sequence[str], report: Callable[[str], None], cell: bool | Barostat = False
) -> Vibrations:
    """The modes of `sim` under the named terms. `report` hears of progress, and may raise to end the work.

    `cell` is as for `Simulation.minimize`.
    """
    with sim.lock:
        system = sim.system.replace(positions=np.array(sim.positions), box=sim.box)
        terms, integrator = [term for term in sim.interactions if term.name in names], sim.integrator
    if system.n_atoms > MOST_ATOMS:
        raise NoModesError(
            f"This panel takes up to {MOST_ATOMS:,} atoms. For these {system.n_atoms:,}, call "
            "sim.minimize() and sim.normal_modes(count=10) in a cell."
        )
    if calculators := [term.label for term in terms if isinstance(term, Calculator)]:
        raise NoModesError(f"A calculator gives no second derivatives. Untick {listed(calculators)}.")
    changing = [term for term in terms if term.changes_with_time]
    terms = [term for term in terms if term not in changing]
    if changing and not terms:
        raise NoModesError("Every ticked term changes with time, so there is no minimum to vibrate about.")
    if not terms:
        raise NoModesError("No term is ticked, so nothing vibrates.")
    if len(system.fixed) == system.n_atoms:
        raise NoModesError("Every atom is fixed, so nothing vibrates.")
    # The panel says what these would. catch_warnings is no use: it acts on every thread.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module=re.escape(__name__))
    copy = Simulation(system, terms, integrator, sim.backend, "double")
    if not (total := copy.context.free):
        raise NoModesError("The constraints hold every atom still, so nothing vibrates.")
    has_mesh = copy.context.forcefield.program.mesh_slots
    if has_mesh and sim.backend == "cpu" and system.n_atoms > MOST_WITH_A_MESH:
        raise NoModesError(
            f"Ewald couples every pair, so with it a CPU takes up to {MOST_WITH_A_MESH:,} atoms here. "
            "Untick it, or call sim.minimize() and sim.normal_modes() in a cell."
        )
    force = _minimise(copy, report, cell)

    count = None if system.n_atoms <= MOST_FOR_ALL_MODES else LOWEST
    count = count if total > 2 * LOWEST else None
    report("Finding the modes…" if count is None else f"Finding the lowest {count} modes…")
    try:
        modes = copy.normal_modes(count=count)
    except MemoryError as error:
        raise NoModesError(f"The modes do not fit in memory: {error}") from error
    wavenumbers = np.array(modes.wavenumbers)
    noise = _ZERO * np.abs(wavenumbers).max() if count is None else _ZERO_AMONG_LOWEST * _highest(copy)
    wavenumbers[(np.abs(wavenumbers) <= noise) | (_rigid_shares(copy, modes.vectors) > 0.5)] = 0.0
    order = np.argsort(wavenumbers, kind="stable")
    wavenumbers, vectors = wavenumbers[order], modes.vectors[order]

    positions = as_displayed(system, np.array(copy.positions), copy.box)
    if system.box is None and system.dimensions == 3 and system.n_atoms <= _MOLECULE:
        rotation = _principal_axes(system)
        positions, vectors = (positions - positions.mean(axis=0)) @ rotation, vectors @ rotation
    summary = _summary(wavenumbers, total) + _relaxed_box(copy, cell)
    if changing:
        summary += f" They leave out what changes with time: {listed([term.label for term in changing])}."
    return Vibrations(
        positions, wavenumbers, vectors, summary, _caution(wavenumbers, force), copy.box if cell else None
    )


def _relaxed_box(copy: Simulation, cell: bool | Barostat) -> str:
    if not cell or copy.box is None:
        return ""
    unit, size = pressure_unit(copy)
    aim = f"{cell.mean_pressure / size:,.4g} {unit}" if isinstance(cell, Barostat) else "zero stress"
    return f" At {aim} the box is {describe(copy.box, copy.system.dimensions).replace(' x ', ' × ')}."


def _minimise(copy: Simulation, report: Callable[[str], None], cell: bool | Barostat) -> float:
    """Minimise in rounds, reporting before each. Return the largest force that is left."""
    force = energy = math.inf
    for _ in range(min(max(_ATOM_ROUNDS // copy.system.n_atoms, _FEWEST_ROUNDS), _MOST_ROUNDS)):
        report("Minimising…" if math.isinf(force) else f"Minimising… the largest force is {_force(force)}")
        try:
            force = copy.minimize(_TOLERANCE, max_evaluations=_ROUND, cell=cell, progress=False)
        except ValueError as error:
            if cell and "no minimum" not in str(error):
                reason = re.split(r"\. |: ", str(error))[0].rstrip(".")  # the rest is advice for a cell
                raise NoModesError(f"The box cannot be relaxed: {reason[:1].lower()}{reason[1:]}.") from error
            if "no minimum" not in str(error):
                raise
            raise NoModesError(
                "There is no minimum: with these terms the atoms fall into each other. Tick a repulsive term."
            ) from error
        before, energy = energy, sum(copy.energies().values())
        if force <= _TOLERANCE or abs(before - energy) <= 1e-12 * abs(energy):
            break
    return force


def _highest(copy: Simulation) -> float:
    """Roughly the largest wavenumber, by power iteration."""
    mobility = copy.context.mobility
    motion, square = np.random.default_rng(0).normal(size=mobility.shape) * (mobility > 0), 0.0
    for _ in range(8):
        motion = mobility * copy.jvp(motion / (np.linalg.norm(motion) or 1.0))
        square = float(np.linalg.norm(motion))
    return math.sqrt(square) / (2 * math.pi * LIGHT_SPEED)


def _rigid_shares(copy: Simulation, vectors: Floats) -> Floats:
    """How much of each mode is a rigid translation or rotation. Any force left gives those a frequency."""
    system, axes = copy.system, np.eye(3)[: copy.system.dimensions]
    motions = [np.tile(axis, (system.n_atoms, 1)) for axis in axes]
    if len(system.fixed) or any(np.abs(copy.jvp(motion)).max() > _AT_REST for motion in motions):
        return np.zeros(len(vectors))  # something outside holds it
    energies = copy.energies()
    in_a_field = any(
        energies.get(name) for name in copy.context.forcefield.placements
    )  # which turns a dipole
    if system.box is None and not in_a_field:
        offsets = np.asarray(copy.positions) - np.mean(copy.positions, axis=0)
        motions += [np.cross(axis, offsets) for axis in (axes if len(axes) == 3 else np.eye(3)[2:])]
    rigid, modes = (
        (np.sqrt(system.mass)[:, None] * x).reshape(len(x), -1) for x in (np.array(motions), vectors)
    )
    _, sizes, basis = np.linalg.svd(rigid, full_matrices=False)
    basis = basis[sizes > 1e-4 * sizes[0]]  # a straight molecule cannot rotate about its axis
    return np.asarray(((modes @ basis.T) ** 2).sum(axis=1) / (modes**2).sum(axis=1))


def _principal_axes(system: System) -> Floats:
    """The rotation that lays the longest axis along x and the shortest along the line of sight."""
    offsets = system.positions - system.positions.mean(axis=0)
    axes = np.linalg.svd(offsets)[2].T
    if ((offsets @ axes[:, 1]) ** 3).sum() < 0:
        axes[:, 1] *= -1
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    return np.asarray(axes, dtype=np.float64)


def _force(force: float) -> str:
    return f"{float(f'{force:.2g}'):g} kJ/mol/nm"


def _counted(count: int, noun: str) -> str:
    return {0: f"no {noun}s", 1: f"1 {noun}"}.get(count, f"{count:,} {noun}s")


def _summary(wavenumbers: Floats, total: int) -> str:
    parts = [_counted(int((wavenumbers > 0).sum()), "vibration")]
    if imaginary := int((wavenumbers < 0).sum()):
        parts.append(_counted(imaginary, "imaginary mode"))
    kinds = f"{', '.join(parts)} and {_counted(int((wavenumbers == 0).sum()), 'zero mode')}."
    if len(wavenumbers) < total:
        return f"Only the lowest {len(wavenumbers)} of {total:,} modes are shown: {kinds}"
    return kinds[0].upper() + kinds[1:]


def _caution(wavenumbers: Floats, force: float) -> str:
    if force > _AT_REST:
        return f"Not at a minimum: a force of {_force(force)} is left, so the lowest modes are approximate."
    if (wavenumbers < 0).any():
        return "Not at a minimum: the forces vanish, but the energy falls along each imaginary mode."
    return ""
