"""The energies so far, the toggles among them, and the samples of what is observed."""

from typing import NamedTuple

from .samples import Samples

MOST_SAMPLES = 4000
MOST_EVENTS = 1000


class Sample(NamedTuple):
    """The energies in kJ/mol at one step, with its time in ps."""

    step: int
    time: float
    kinetic: float
    energies: dict[str, float]
    ledger: dict[str, float]


class Event(NamedTuple):
    """A term was switched on or off."""

    step: int
    time: float
    name: str
    enabled: bool


class Bookmark(NamedTuple):
    """A history as it was. Its lists only grow or are replaced, so they need no copying."""

    samples: list[Sample]
    length: int
    events: list[Event]
    observed: dict[str, Samples]

    def reopen(self) -> "History":
        history = History()
        history.samples, history.events = self.samples[: self.length], list(self.events)
        history.observed = self.observed
        return history


class History:
    """The `samples` and `events` of a run. When it is full, the older samples are thinned out."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []
        self.events: list[Event] = []
        self.observed: dict[str, Samples] = {}

    def bookmark(self) -> Bookmark:
        return Bookmark(self.samples, len(self.samples), self.events, self.observed)

    def add_sample(self, sample: Sample) -> None:
        if self.samples and self.samples[-1] == sample:
            return
        self.samples.append(sample)
        if len(self.samples) > MOST_SAMPLES:
            old, recent = self.samples[: -MOST_SAMPLES // 4], self.samples[-MOST_SAMPLES // 4 :]
            spacing = (old[-1].step - old[0].step) // (MOST_SAMPLES // 2) + 1
            first_in_each = {sample.step // spacing: sample for sample in reversed(old)}
            self.samples = [*reversed(first_in_each.values()), *recent]

    def term_names(self) -> list[str]:
        """Every term that has been on or has been toggled, in the order of first appearance."""
        past = (name for sample in self.samples for name in sample.energies)
        return list(dict.fromkeys([*past, *(event.name for event in self.events)]))

    def add_event(self, event: Event) -> None:
        self.events = [*self.events[1 - MOST_EVENTS :], event]
