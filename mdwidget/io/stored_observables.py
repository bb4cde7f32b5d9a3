"""What a run observes, with its samples, as plain data. Of a Python function only the samples are kept."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base import checks
from ..core.observables import Observable, ObservedVariable, observables_of
from ..core.samples import VALUES, Samples
from ..core.schedule import Trigger
from ..core.stepper import Stepper
from .stored_terms import restored_variable, stored_variable


def stored(stepper: Stepper) -> list[dict[str, Any]]:
    """Hold the lock."""
    entries = []
    for name, observable in observables_of(stepper).items():
        samples = observable.samples(stepper.history)
        entry = {
            "name": name,
            "every": observable.trigger.every,
            "keys": samples.keys,
            "rows": samples.rows(),
            "outdated": samples.outdated,
        }
        variable = observable.variable and stored_variable(observable.variable)
        entries.append(entry | {"since": samples.since, "stride": samples.stride, "variable": variable})
    return entries


def restore(stepper: Stepper, entry: Mapping[str, Any]) -> None:
    name, trigger = str(entry["name"]), Trigger(checks.whole_number("every", entry["every"], at_least=1), 0)
    observable = Observable(name, trigger)
    if entry["variable"]:
        observable = ObservedVariable(name, trigger, restored_variable(entry["variable"]), stepper)
    keys = tuple(map(str, entry["keys"]))
    rows = np.asarray(entry["rows"], float).reshape(-1, VALUES + len(keys))
    since = checks.whole_number("since", entry["since"])
    stride = checks.whole_number("stride", entry["stride"], at_least=1)
    samples = Samples(
        observable.token, keys, (rows,) * bool(len(rows)), since, stride, bool(entry["outdated"])
    )
    observable.is_loaded = True
    observable.replace_samples(stepper.history, samples)
    observable.restored(stepper)
    stepper.observables = [*stepper.observables, observable]
