"""An example of every interaction that mdwidget exports."""

import numpy as np

import mdwidget as md
from mdwidget.forces import listed
from mdwidget.forces.decorators import Definition
from mdwidget.forces.triplet import Triplet
from support.molecules import helices, rows

CATALOGUE = {name: getattr(md, name) for name in md.__all__ if isinstance(getattr(md, name), Definition)}
WIDTHS = {listed.Bond: 2, listed.Angle: 3, listed.Torsion: 4}


def example(name):
    """Each parameter is three tenths of the way along its slider."""
    entry = CATALOGUE[name]
    sliders = {key: info.slider for key, info in entry._parameters.items() if info.slider}
    settings = {key: low + 0.3 * (high - low) for key, (low, high) in sliders.items()}
    if "periodicity" in settings:
        settings["periodicity"] = 3  # it must be whole
    kind = entry.decorator.kind
    for family, width in WIDTHS.items():
        if issubclass(kind, family):
            return entry(rows(width), **settings)
    if issubclass(kind, listed.External):
        return entry(**settings)
    if "R" in entry._parameters:  # Tersoff's terms end there, before any two of these atoms meet
        settings |= {"R": 0.7, "D": 0.2} | {key: 10.0 for key in settings if "lambda" in key}
        settings |= {key: 1e3 for key in "AB" if key in entry._parameters}
    if "r0" in settings and "fade" in settings:
        settings |= {"r0": 0.45, "fade": 0.3}
    if issubclass(kind, Triplet):
        return entry(cutoff=0.9, strength=20.0, **settings)
    return entry(cutoff=0.9, special_scale=0.5, **settings)


def simulation(terms, backend, precision="double"):
    """Moved a little from the start, where a tether would be slack."""
    sim = md.Simulation(helices(), terms, md.VelocityVerlet(2e-4), backend, precision)
    sim.positions += np.random.default_rng(1).normal(0, 0.005, (sim.system.n_atoms, 3))
    return sim
