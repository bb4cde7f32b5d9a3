"""A run's history of energies, as curves and marks."""

from typing import NamedTuple, Self

import numpy as np

from ..base.checks import Floats
from ..core.history import Event, Sample
from ..core.stepper import Stepper
from .chart_data import Rule, Series
from .style import KINETIC_COLOUR, TOTAL_COLOUR, labels_and_colours


class EnergyHistory(NamedTuple):
    samples: list[Sample]
    toggles: list[Event]
    labels: dict[str, str]  # by term, as are the colours
    colours: dict[str, str]

    @classmethod
    def of(cls, stepper: Stepper) -> Self:
        with stepper.lock:
            labels, colours = labels_and_colours(stepper)
            toggles = [event for event in stepper.history.events if event.name in labels]
            return cls(list(stepper.history.samples), toggles, labels, colours)

    def times(self) -> Floats:
        return np.array([sample.time for sample in self.samples])

    def series(self) -> tuple[Series, ...]:
        """Each term's energy, with a gap while it is off, then the kinetic energy and the total."""
        energies = [sample.energies for sample in self.samples]
        terms = (
            Series(name, label, np.array([each.get(name, np.nan) for each in energies]), self.colours[name])
            for name, label in self.labels.items()
            if any(name in each for each in energies)
        )
        kinetic = np.array([sample.kinetic for sample in self.samples])
        total = Series("total", "Total", kinetic + [sum(e.values()) for e in energies], TOTAL_COLOUR, "bold")
        return *terms, Series("kinetic", "Kinetic", kinetic, KINETIC_COLOUR), total

    def rules(self) -> tuple[Rule, ...]:
        """A labelled line at each toggle."""
        return tuple(
            Rule("x", e.time, f"{self.labels[e.name]} {'on' if e.enabled else 'off'}", self.colours[e.name])
            for e in self.toggles
        )
