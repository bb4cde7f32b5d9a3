"""Charts that need no sampling: the energies so far, the ledger, and the pair potentials."""

from __future__ import annotations

import numpy as np

from ..base.checks import Floats
from ..base.constants import BOLTZMANN, COULOMB_CONSTANT
from ..core.history import Event
from ..core.ledger import DRAG
from ..forces.evaluation import pair_energies
from ..model.system import System
from ..plotting.charts import Chart, Rule, Series
from ..plotting.style import KINETIC_COLOUR, TOTAL_COLOUR, labels_and_colours
from ..simulation import Simulation
from .base import atoms_of, check_simulation, element_pair, optional_number
from .structure import usual_reach

_ACCOUNTS = {
    "toggles": ("Toggles", "#0072b2"),
    "parameters": ("Parameters", "#009e73"),
    "edits": ("Edits", "#56b4e9"),
    DRAG: ("Your pull", "#cc6677"),
    "box": ("Box", "#999933"),
    "heat": ("Heat", "#d55e00"),
    "cutoffs": ("Cutoffs", "#e69f00"),
    "error": ("Integrator's error", "#aa4499"),
}
_NO_STEPS = "No steps yet"
_POINTS = 300


def _toggles(events: list[Event], labels: dict[str, str], colours: dict[str, str]) -> tuple[Rule, ...]:
    return tuple(
        Rule("x", event.time, f"{labels[event.name]} {'on' if event.enabled else 'off'}", colours[event.name])
        for event in events
        if event.name in labels
    )


def energy_chart(sim: Simulation) -> Chart:
    """Each term's energy, the kinetic energy and the total so far. A term has a gap while it is off."""
    with check_simulation(sim).lock:
        samples, events, (labels, colours) = (
            list(sim.history.samples),
            list(sim.history.events),
            labels_and_colours(sim.stepper),
        )
    series = [
        Series(
            name, label, np.array([sample.energies.get(name, np.nan) for sample in samples]), colours[name]
        )
        for name, label in labels.items()
        if any(name in sample.energies for sample in samples)
    ]
    kinetic = np.array([sample.kinetic for sample in samples])
    total = kinetic + [sum(sample.energies.values()) for sample in samples]
    series += (
        Series("kinetic", "Kinetic", kinetic, KINETIC_COLOUR),
        Series("total", "Total", total, TOTAL_COLOUR, "bold"),
    )
    times, rules = np.array([sample.time for sample in samples]), _toggles(events, labels, colours)
    caption = "" if samples else _NO_STEPS
    return Chart("Energy", "time", "Time (ps)", "Energy (kJ/mol)", times, tuple(series), rules, caption)


def ledger_chart(sim: Simulation) -> Chart:
    """Each account of `sim.ledger()` that has been used, and their sum: the change of the total energy."""
    with check_simulation(sim).lock:
        samples, events, names = (
            list(sim.history.samples),
            list(sim.history.events),
            labels_and_colours(sim.stepper),
        )
    accounts = {name: np.array([sample.ledger.get(name, 0.0) for sample in samples]) for name in _ACCOUNTS}
    series = [
        Series(name, label, accounts[name], colour)
        for name, (label, colour) in _ACCOUNTS.items()
        if name == "error" or accounts[name].any()
    ]
    total = np.sum(list(accounts.values()), axis=0)
    series.append(Series("total", "Total change", total, TOTAL_COLOUR, "bold"))
    caption = _NO_STEPS
    if samples:
        caption = (
            f"Total change {total[-1]:.4g} kJ/mol, of which integrator's error {accounts['error'][-1]:.2g}"
        )
    times, rules = np.array([sample.time for sample in samples]), _toggles(events, *names)
    return Chart(
        "Energy ledger", "time", "Time (ps)", "Energy (kJ/mol)", times, tuple(series), rules, caption
    )


def potential_chart(
    sim: Simulation, pair: tuple[str, str] | None = None, *, r_max: float | None = None
) -> Chart:
    """U(r) of each pair term that is on, as truncated, and their sum.

    It is between typical atoms of two elements: unless given, that of atom 0 and the next that differs.
    """
    system = check_simulation(sim).system
    pair = element_pair(system, pair if pair is not None else (2 * list(dict.fromkeys(system.elements)))[:2])
    (first, first_name), (second, second_name) = (_typical(system, element) for element in pair)
    atoms = np.array([[first, second]], np.int32)
    r = np.arange(1, _POINTS + 1) / _POINTS * (optional_number("r_max", r_max, above=0) or usual_reach(sim))
    with sim.lock:
        parts, (labels, colours) = sim.context.forcefield.parts, labels_and_colours(sim.stepper)
        kT = BOLTZMANN * (sim.integrator.temperature or 0.0)
    series = []
    for name, its_parts in parts.items():
        if name not in labels:
            continue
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
    span = _span([total, *(one.y for one in series)], r, contact, kT)
    series.append(Series("sum", "Sum", total, TOTAL_COLOUR, "bold"))
    rules = (Rule("y", 0.0, "", TOTAL_COLOUR),)
    return Chart("Pair potential", "r", "r (nm)", "U(r) (kJ/mol)", r, tuple(series), rules, caption, span)


def _typical(system: System, element: str) -> tuple[int, str]:
    """The atom nearest to its element's median charge and size, and a name that tells it from the others."""
    atoms = atoms_of(system, element)
    values = np.array([system.charge[atoms], system.sigma[atoms], system.epsilon[atoms]])
    varied = values[np.ptp(values, axis=1) > 0]
    if not len(varied):
        return int(atoms[0]), element
    misses = np.abs(varied - np.median(varied, axis=1, keepdims=True)) / np.ptp(varied, axis=1, keepdims=True)
    atom = int(atoms[misses.sum(axis=0).argmin()])
    residue = f" of {system.residue_names[atom]} {system.residue_ids[atom]}" * bool(
        system.residue_names[atom]
    )
    charge = f", {system.charge[atom]:+.2f} e" * bool(system.charge.any())
    return atom, f"{system.names[atom]}{residue} (atom {atom}{charge})"


def _span(curves: list[Floats], r: Floats, contact: float, kT: float) -> tuple[float, float]:
    """A range that shows the wells and barriers, but not the whole wall at short distance."""
    total = curves[0]
    wells = np.flatnonzero((total[1:-1] < total[:-2]) & (total[1:-1] < total[2:]) & (total[1:-1] < 0))
    outside = np.array(curves)[:, r >= (r[wells[0] + 1] if len(wells) else min(contact, r[-1]))]
    low, high = np.nanmin(outside, initial=0.0), np.nanmax(outside, initial=0.0)
    size = (-low if len(wells) else max(-low, high, 2 * kT)) or 1.0
    return float(min(1.25 * low, -0.15 * size)), float(1.25 * max(high, size))
