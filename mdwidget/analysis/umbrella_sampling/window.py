"""A window's samples and conditions, and their form as plain data, which a sweep's store can keep."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...base import checks
from ...base.checks import Floats
from ...expr.evaluate import evaluate
from ...expr.graph import Real
from ...expr.serialize import from_rows, to_rows
from ...forces.variables import CollectiveVariable

FEWEST_SAMPLES = 16
_KEYS = "samples", "conditions"


class Variable(NamedTuple):
    """What joining needs to know of a collective variable."""

    label: str
    periodic: bool
    digest: str  # of its kind and atoms

    @classmethod
    def of(cls, variable: CollectiveVariable, label: str) -> Variable:
        digest = hashlib.sha256(repr((variable.kind, variable.arguments)).encode()).hexdigest()
        return cls(label, variable.periodic, digest[:16])


@dataclass(frozen=True, eq=False)
class Window:
    samples: Floats  # a row for each, in order of time, and a column for each variable
    name: str
    variables: tuple[Variable, ...]
    bias: Real  # in kJ/mol, of the symbols s0 and s1, which are the columns
    temperature: float
    system: tuple[str, ...]  # all else that the samples depend on, as text
    noise: tuple[int, int]  # the seed and the first step, which fix the thermostat's random numbers

    def bias_at(self, samples: Floats) -> Floats:
        columns = {f"s{k}": column for k, column in enumerate(samples.T)}
        return np.broadcast_to(evaluate(self.bias, columns), len(samples))

    @property
    def periodic(self) -> list[bool]:
        return [variable.periodic for variable in self.variables]

    @property
    def mean(self) -> Floats:
        circular = np.angle(np.exp(1j * self.samples).sum(axis=0))
        return np.asarray(np.where(self.periodic, circular, self.samples.mean(axis=0)))

    @property
    def deviations(self) -> Floats:
        return displacement(self.mean, self.samples, self.periodic)

    def to_dict(self) -> dict[str, Any]:
        """Sweeps keep this in their stores, so later releases must still read it."""
        conditions = {
            "name": self.name,
            "variables": [list(variable) for variable in self.variables],
            "bias": to_rows(self.bias),
            "temperature": self.temperature,
            "system": list(self.system),
            "noise": list(self.noise),
        }
        samples = self.samples[:, 0] if len(self.variables) == 1 else self.samples
        return {"samples": samples, "conditions": conditions}

    @classmethod
    def from_dict(cls, entry: Any, number: object) -> Window:
        if isinstance(entry, Mapping):  # a sweep renames a result that is named like a parameter
            samples, given = (entry.get(f"{key}_measured", entry.get(key)) for key in _KEYS)
        if not (isinstance(entry, Mapping) and isinstance(given, Mapping) and samples is not None):
            raise TypeError(
                f"window {number} has no samples and conditions: give what md.analysis.umbrella_window "
                "returns, in a list or from the measure of a sweep"
            )
        variables = tuple(Variable(*each) for each in given["variables"])
        rows = checks.finite_array(f"samples of window {number}", samples).reshape(-1, len(variables))
        if len(rows) < FEWEST_SAMPLES:
            raise ValueError(f"window {number} has {len(rows)} samples: give at least {FEWEST_SAMPLES}")
        name, bias, (seed, step) = f"{number} ({given['name']})", from_rows(given["bias"]), given["noise"]
        return cls(rows, name, variables, bias, given["temperature"], tuple(given["system"]), (seed, step))


def displacement(start: Floats, end: Floats, periodic: list[bool]) -> Floats:
    """The short way round, for the variables that are periodic."""
    apart = end - start
    return np.where(periodic, (apart + math.pi) % math.tau - math.pi, apart)


def as_windows(given: Any) -> list[Window]:
    """From a sweep's table or a list. They must differ in their biases only."""
    if hasattr(given, "columns"):
        entries = list(zip(given.index, given.to_dict("records"), strict=True))
    elif isinstance(given, Iterable) and not isinstance(given, Mapping | str):
        entries = list(enumerate(given))
    else:
        raise TypeError(f"windows is a {type(given).__name__}: give a list of windows, or a sweep's table")
    if not entries:
        raise ValueError("there are no windows: make some with md.analysis.umbrella_windows")
    errors = [(number, entry.get("error")) for number, entry in entries if isinstance(entry, Mapping)]
    if failed := [(number, error) for number, error in errors if isinstance(error, str)]:
        raise ValueError(
            f"{len(failed)} of the sweep's {len(entries)} points failed, first row {failed[0][0]} with "
            f"{failed[0][1].rstrip('.')}. Mend that and sweep again, or join the others: "
            "table[table.error.isna()]"
        )
    windows = [Window.from_dict(entry, number) for number, entry in entries]
    for other in windows[1:]:
        _check_alike(windows[0], other)
    return windows


def _check_alike(one: Window, other: Window) -> None:
    both, remedy = f"windows {one.name} and {other.name}", "Join each set by itself, as from table.groupby"
    if not math.isclose(one.temperature, other.temperature):
        raise ValueError(
            f"{both} ran at {one.temperature:g} K and {other.temperature:g} K, and a free energy holds at "
            f"one temperature. {remedy}"
        )
    if [each.digest for each in one.variables] != [each.digest for each in other.variables]:
        first, second = (" and ".join(each.label for each in window.variables) for window in (one, other))
        raise ValueError(f"{both} bias different variables, {first} against {second}. {remedy}")
    if differences := sorted({*one.system} ^ {*other.system}):
        raise ValueError(
            f"{both} differ in more than their biases: only one of them has {differences[0]}. {remedy}"
        )
