"""The quantities that a run follows. Their samples are in its history, and so go back and fork with it."""

from __future__ import annotations

import contextlib
import copy
import inspect
import numbers
import traceback
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..base.interrupts import HeldInterrupt
from ..forces.interaction import LONGEST_NAME
from ..forces.variables import CollectiveVariable
from ..model.box import Cell
from .frames import FrameCopies
from .history import History
from .samples import ALONE, MOST_KEYS, VALUES, Samples
from .schedule import Task, Trigger
from .stepper import Stepper

MOST_OBSERVABLES = 200
_MOST_WAITING = 2**16  # positions, before their variable is worked out for all of them at once

_OTHER = -1  # conditions, which no ensemble has


class Observable(Task):
    """By itself it only holds samples, as for a function that was observed before the run was saved."""

    variable: CollectiveVariable | None = None
    is_loaded = False  # from a file. Observing the same again then goes on with its samples.

    def __init__(self, name: str, trigger: Trigger) -> None:
        self.name, self.trigger, self.token = name, trigger, object()
        self.error: Exception | None = None  # the first that its function raised
        self.kept: Samples | None = None  # once it is over
        self._conditions: int | None = None

    def samples(self, history: History) -> Samples:
        own = history.observed.get(self.name)
        if self.kept is not None:
            return self.kept
        return own if own is not None and own.owner is self.token else Samples(self.token)

    def replace_samples(self, history: History, samples: Samples) -> None:
        history.observed = history.observed | {self.name: samples}

    def end(self, history: History) -> None:
        if not self.is_over:
            self.kept, self.is_over = self.samples(history), True
            history.observed = {name: own for name, own in history.observed.items() if name != self.name}

    def forked(self) -> Self:
        return copy.copy(self)

    @property
    def quantity(self) -> CollectiveVariable | Callable[[Any], Any] | None:
        return self.variable

    def follow(self, other: Observable) -> None:
        """Count as a fork of the other, which gets its samples if its run goes on from this one."""
        self.token = other.token

    def follows(self, other: Observable) -> bool:
        return self.token is other.token

    def before_checkpoint(self, stepper: Stepper) -> None:
        samples = self.samples(stepper.history)
        if not self.is_over and self._conditions not in (None, stepper.ensemble().number):
            self.replace_samples(stepper.history, replace(samples, outdated=True))

    def restored(self, stepper: Stepper) -> None:
        """The run is back at a checkpoint."""
        self._conditions = _OTHER if self.samples(stepper.history).outdated else stepper.ensemble().number

    def take_over(self, other: Observable, history: History) -> None:
        """Go on with the samples that the other has ended with."""
        self._conditions = other._conditions
        self.replace_samples(history, replace(other.samples(history), owner=self.token))

    def _note_conditions(self, stepper: Stepper, step: int) -> None:
        """Before the sample of that step."""
        earlier, self._conditions = self._conditions, stepper.ensemble().number
        if earlier not in (None, self._conditions):
            self.replace_samples(
                stepper.history, replace(self.samples(stepper.history), since=step, outdated=False)
            )


class ObservedVariable(Observable):
    """The engine copies its atoms out while the steps go on."""

    def __init__(self, name: str, trigger: Trigger, variable: CollectiveVariable, stepper: Stepper) -> None:
        super().__init__(name, trigger)
        self.variable = self._variable = variable
        self._system = stepper.context.system
        self.atoms = self._atoms = variable.atoms_in(self._system)
        self._waiting: list[tuple[Floats, Floats, Cell]] = []  # steps and times, positions, and the cell
        self._history, self._count = stepper.history, 0  # that they belong to, and how many positions

    def forked(self) -> Self:
        other = super().forked()
        other._waiting, other._count = [], 0
        return other

    def samples(self, history: History) -> Samples:
        self.settle()
        return super().samples(history)

    def settle(self) -> None:
        if waiting := self._waiting:
            with HeldInterrupt():
                self._waiting, self._count = [], 0
                whens, positions, cells = zip(*waiting, strict=True)
                each = [cell for cell, own in zip(cells, positions, strict=True) for _ in own]
                same = all(cell is cells[0] or (cell.vectors == cells[0].vectors).all() for cell in cells)
                frames = np.concatenate(positions)
                values = self._variable.values(self._system, self._atoms, frames, each[:1] if same else each)
                rows, known = np.column_stack([np.concatenate(whens), values]), super().samples(self._history)
                self.replace_samples(self._history, known.with_keys([ALONE]).plus(rows, self.trigger.every))

    def _add(self, stepper: Stepper, steps: Any, positions: Floats, cell: Cell) -> None:
        if stepper.history is not self._history or self._count > _MOST_WAITING:
            self.settle()
        self._note_conditions(stepper, int(steps[0]))
        self._history, self._count = stepper.history, self._count + positions.size // 3
        self._waiting.append((np.column_stack([steps, stepper.time_at(steps)]), positions, cell))

    def before(self, stepper: Stepper) -> None:
        step, context = stepper.step, stepper.context
        if self.trigger.is_due(step) and not self.is_over:
            waits = self._waiting and self._history is stepper.history
            if step != (self._waiting[-1][0][-1, 0] if waits else self.samples(stepper.history).last_step):
                self._add(stepper, np.array([step]), context.some_positions(self._atoms)[None], context.cell)

    def after(self, stepper: Stepper, copies: FrameCopies, is_last: bool) -> None:
        for due, positions, cell in copies.watched:
            assert copies.watch
            steps = np.arange(due.start, due.stop, due.step)
            if (own := self.trigger.is_due(steps)).any():
                places = np.searchsorted(copies.watch.atoms, self._atoms)
                self._add(stepper, steps[own], positions[own][:, places], cell)


class ObservedFunction(Observable):
    """A sample at which the function fails is left out, and only the first failure is shown."""

    wants_stops = True

    def __init__(self, name: str, trigger: Trigger, function: Callable[[Any], Any]) -> None:
        super().__init__(name, trigger)
        self.function = function
        self._called: tuple[History, int] | None = None

    @property
    def quantity(self) -> Callable[[Any], Any]:
        return self.function

    def at_stop(self, stepper: Stepper, subject: object) -> None:
        history, step = now = stepper.history, stepper.step
        if self.is_over or not self.trigger.is_due(step) or now == self._called:
            return
        self._called, time = now, stepper.time
        if self.samples(history).last_step == step:
            return
        try:
            values = _as_numbers(self.function(subject), self.samples(history).keys)
        except Exception as error:
            return self._report(error, step)
        except BaseException:
            self._called = None  # the next run takes this sample
            raise
        if (stepper.history, stepper.step) != now:
            return self._report(
                RuntimeError("it has run or reset the simulation: do that in a callback"), step
            )
        with HeldInterrupt():
            self._note_conditions(stepper, step)
            samples = self.samples(history).with_keys(list(values))
            row = np.full((1, VALUES + len(samples.keys)), np.nan)
            row[0] = step, time, *(values.get(key, np.nan) for key in samples.keys)
            self.replace_samples(history, samples.plus(row, self.trigger.every))

    def _report(self, error: Exception, step: int) -> None:
        if self.error is None:
            frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename != __file__]
            line = f" in `{frames[0].line}`" if frames and frames[0].line else ""
            traceback.clear_frames(error.__traceback__)  # or they would keep the simulation alive
            self.error = error
            warnings.warn(
                f"the function that is observed as {self.name!r} failed at step {step}{line}: "
                f"{type(error).__name__}: {error}. The run goes on, without the samples at which it fails",
                RuntimeWarning,
                stacklevel=5,
            )


def observables_of(stepper: Stepper) -> dict[str, Observable]:
    known = [each for each in stepper.observables if isinstance(each, Observable)]
    return {each.name: each for each in known if not each.is_over}


def start(stepper: Stepper, name: str, quantity: Any, every: int, subject: object) -> Observable:
    """In place of any of that name. Triggers count from step 0, so that series share their steps."""
    if not isinstance(name, str):
        raise TypeError(
            f"observe takes a name first, as in sim.observe('phi', phi), but got a {type(name).__name__}"
        )
    if not name.strip() or not name.isprintable() or len(name) > LONGEST_NAME:
        raise ValueError(f"name {name[:40]!r} is unusable: give 1 to {LONGEST_NAME} printable characters")
    trigger, others = Trigger(checks.whole_number("every", every, at_least=1), 0), observables_of(stepper)
    if len({*others, name}) > MOST_OBSERVABLES:
        raise ValueError(
            f"{MOST_OBSERVABLES} quantities are observed already, which is the limit: close some"
        )
    observable: Observable
    if isinstance(quantity, CollectiveVariable):
        quantity = quantity.selected(stepper.context.system)
        known = any(each.variable == quantity for each in others.values())
        if not (known or stepper.context.forcefield.biases_on([quantity])):
            quantity.check_start(stepper.context.system, stepper.context.box)
        observable = ObservedVariable(name, trigger, quantity, stepper)
    else:
        observable = ObservedFunction(name, trigger, _as_function(quantity))
    with HeldInterrupt():
        if old := others.pop(name, None):
            old.end(stepper.history)
            if old.is_loaded and old.variable == observable.variable:
                observable.take_over(old, stepper.history)
        stepper.observables = [*others.values(), observable]
        observable.before(stepper)
    observable.at_stop(stepper, subject)
    return observable


def name_of(stepper: Stepper, variable: CollectiveVariable) -> str:
    """The name that it is observed under, or else its kind and atoms."""
    names = (name for name, each in observables_of(stepper).items() if each.variable == variable)
    return next(names, variable.label)


def _as_function(quantity: Any) -> Callable[[Any], Any]:
    remedy = (
        "give a variable from md.cv, or a function of the simulation, as in lambda sim: sim.temperature()"
    )
    if not callable(quantity):
        raise TypeError(f"a {type(quantity).__name__} cannot be observed: {remedy}")
    try:
        with contextlib.suppress(ValueError):  # it has no signature
            inspect.signature(quantity).bind(None)
    except TypeError:
        raise TypeError(
            f"{getattr(quantity, '__name__', 'it')} does not take one argument: {remedy}"
        ) from None
    function: Callable[[Any], Any] = quantity
    return function


def _as_numbers(result: Any, keys: tuple[str, ...]) -> dict[str, float]:
    values = dict(result) if isinstance(result, Mapping) else {ALONE: result}
    if isinstance(result, Mapping) and not all(isinstance(key, str) and key for key in values):
        raise TypeError(f"its dict has the keys {list(values)[:4]}: use names")
    if keys and (ALONE in keys) != (ALONE in values):
        raise TypeError("it gives now a number and now a dict: keep to one of them")
    if len({*keys, *values}) > MOST_KEYS:
        raise ValueError(f"it gives more than {MOST_KEYS} numbers: observe a few, or use md.analysis")
    for key, value in values.items():
        if hasattr(value, "error") and hasattr(value, "value"):
            value = value.value  # of an Estimate
        elif getattr(value, "size", 0) == 1:
            value = value.item()
        if not isinstance(value, numbers.Real):
            what = "nothing" if value is None else f"a {type(value).__name__}"
            raise TypeError(
                f"it gives {what}{f' for {key!r}' * bool(key)}: return a number, or a dict of them"
            )
        values[key] = float(value)
    return values
