"""Charts that need no sampling: the energies so far, the ledger, and the pair potentials."""

import numpy as np

from ..base.checks import Floats
from ..base.constants import BOLTZMANN, COULOMB_CONSTANT
from ..core.ledger import DRAG, WORK
from ..forces.evaluation import pair_energies
from ..model.system import System
from ..plotting.charts import Chart, Rule, Series
from ..plotting.energies import EnergyHistory
from ..plotting.style import TOTAL_COLOUR, labels_and_colours
from ..simulation import Simulation
from .arguments import atoms_of, check_simulation, element_pair, optional_number
from .structure import default_r_max

_ACCOUNTS = {
    "toggles": ("Toggles", "#0072b2"),
    "parameters": ("Parameters", "#009e73"),
    "edits": ("Edits", "#56b4e9"),
    DRAG: ("Your pull", "#cc6677"),
    WORK: ("Work", "#332288"),
    "box": ("Box", "#999933"),
    "heat": ("Heat", "#d55e00"),
    "cutoffs": ("Cutoffs", "#e69f00"),
    "error": ("Integrator's error", "#aa4499"),
}
_POINTS = 300


def energy_chart(sim: Simulation) -> Chart:
    """A chart of the energies so far, in kJ/mol: each term's while it was on, the kinetic and the total."""
    history = EnergyHistory.of(check_simulation(sim).stepper)
    return _against_time("Energy", history, history.series(), "")


def ledger_chart(sim: Simulation) -> Chart:
    """A chart of the used accounts of `sim.ledger()`, and of their sum: the change of the total energy."""
    history = EnergyHistory.of(check_simulation(sim).stepper)
    accounts = {name: np.array([s.ledger.get(name, 0.0) for s in history.samples]) for name in _ACCOUNTS}
    series = [
        Series(name, label, accounts[name], colour)
        for name, (label, colour) in _ACCOUNTS.items()
        if name == "error" or accounts[name].any()
    ]
    total = np.sum(list(accounts.values()), axis=0)
    series.append(Series("total", "Total change", total, TOTAL_COLOUR, "bold"))
    change, error = total[-1:].sum(), accounts["error"][-1:].sum()
    caption = f"Total change {change:.4g} kJ/mol, of which integrator's error {error:.2g}"
    return _against_time("Energy ledger", history, tuple(series), caption)


def _against_time(title: str, history: EnergyHistory, series: tuple[Series, ...], caption: str) -> Chart:
    times, caption = history.times(), caption if history.samples else "No steps yet"
    return Chart(title, "time", "Time (ps)", "Energy (kJ/mol)", times, series, history.rules(), caption)


def potential_chart(
    sim: Simulation, pair: tuple[str, str] | None = None, *, r_max: float | None = None
) -> Chart:
    """A chart of U(r) in kJ/mol between two typical atoms: each enabled pair term as truncated, and the sum.

    Args:
        pair: their elements, or selections; by default the system's first two.
        r_max: the longest distance, in nm; by default as for `RadialDistribution`.
    """
    system = check_simulation(sim).system
    pair = element_pair(system, pair if pair is not None else (2 * list(dict.fromkeys(system.elements)))[:2])
    (first, first_name), (second, second_name) = (_typical_atom(system, element) for element in pair)
    atoms = np.array([[first, second]], np.int32)
    r = np.arange(1, _POINTS + 1) / _POINTS * (optional_number("r_max", r_max, above=0) or default_r_max(sim))
    with sim.lock:
        field, box, (labels, colours) = (
            sim.context.forcefield,
            sim.context.box,
            labels_and_colours(sim.stepper),
        )
        kT = BOLTZMANN * (sim.integrator.temperature or 0.0)
    series = []
    for name in filter(labels.__contains__, field.parts):
        its_parts = field.own_parts(name, system, box)
        if its_parts.mesh:  # the two halves of an Ewald sum, together
            energy = COULOMB_CONSTANT * system.charge[atoms].prod() / r
        elif pieces := [pair_energies(part, system, atoms, r) for part in its_parts.pair]:
            energy = np.sum(np.where(np.isfinite(pieces), pieces, np.nan), axis=0)
        else:
            continue
        series.append(Series(name, labels[name], energy, colours[name]))
    total = sum((one.y for one in series), np.zeros(_POINTS))
    caption = f"{first_name}–{second_name}" if series else "No pair term is on"
    contact = float(system.sigma[atoms].mean()) or r[-1] / 4
    y_range = _y_range([total, *(one.y for one in series)], r, contact, kT)
    series.append(Series("sum", "Sum", total, TOTAL_COLOUR, "bold"))
    rules = (Rule("y", 0.0, "", TOTAL_COLOUR),)
    return Chart("Pair potential", "r", "r (nm)", "U(r) (kJ/mol)", r, tuple(series), rules, caption, y_range)


def _typical_atom(system: System, element: str) -> tuple[int, str]:
    """The atom nearest to its element's median charge and size, and a name that tells it from the others."""
    atoms = atoms_of(system, element)
    values = np.array([system.charge[atoms], system.sigma[atoms], system.epsilon[atoms]])
    varied = values[np.ptp(values, axis=1) > 0]
    if not len(varied):
        return int(atoms[0]), element
    misses = np.abs(varied - np.median(varied, axis=1, keepdims=True)) / np.ptp(varied, axis=1, keepdims=True)
    atom = int(atoms[misses.sum(axis=0).argmin()])
    residue = f" of {name} {system.residue_ids[atom]}" if (name := system.residue_names[atom]) else ""
    charge = f", {system.charge[atom]:+.2f} e" * bool(system.charge.any())
    return atom, f"{system.names[atom]}{residue} (atom {atom}{charge})"


def _y_range(curves: list[Floats], r: Floats, contact: float, kT: float) -> tuple[float, float]:
    """A range that shows the wells and barriers, but not the whole wall at short distance."""
    total = curves[0]
    wells = np.flatnonzero((total[1:-1] < total[:-2]) & (total[1:-1] < total[2:]) & (total[1:-1] < 0))
    outside = np.array(curves)[:, r >= (r[wells[0] + 1] if len(wells) else min(contact, r[-1]))]
    low, high = np.nanmin(outside, initial=0.0), np.nanmax(outside, initial=0.0)
    size = (-low if len(wells) else max(-low, high, 2 * kT)) or 1.0
    return float(min(1.25 * low, -0.15 * size)), float(1.25 * max(high, size))
