"""A simulation's set-up as the text of a Python script. Users' text enters it only as quoted strings."""

from __future__ import annotations

import dataclasses
import inspect
import keyword
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..backends.choice import choose
from ..base.constants import BOLTZMANN
from ..base.interrupts import HeldInterrupt
from ..core.checkpoint import Checkpoint
from ..core.observables import observables_of
from ..core.stepper import Stepper
from ..expr.text import as_python
from ..forces.bias import Bias
from ..forces.by_species import ARMS
from ..forces.calculator import Calculator
from ..forces.formula import Formula
from ..forces.interaction import Interaction, ParameterInfo, TracedEnergy, same_setting, snake_case
from ..forces.registry import DECORATORS, catalogue_name, class_name, decorator_name
from ..forces.two_functions import TwoFunctions
from ..forces.variables import CollectiveVariable
from ..model.box import cell_of
from ..model.system import System

MOST_ATOMS = 20_000  # that a script lists one by one
_WIDTH = 100
_LONGEST_PATTERN = 8  # of per-atom values that repeat, as those of a salt or of water do
_LABELS = ("elements", "names", "residue_names", "residue_ids", "chains", "insertion_codes")
_PER_ATOM = ("mass", "charge", "sigma", "epsilon", *_LABELS)
_OWN_NAMES = {"md", "np", "sim", "system"}


def script(stepper: Stepper) -> str:
    """A script for the atoms as they started, with the present terms, box, integrator and coupling."""
    with stepper.lock, HeldInterrupt():
        now, temperature = stepper.checkpoint(), stepper.context.kinetic_kT() / BOLTZMANN
        changed, scaled_to = stepper.revision > 1, stepper.scaled_to
    system, precision, preset = stepper.engine.system, stepper.engine.precision, stepper.preset
    terms, on = now.forcefield.persistent()
    calculators = [term for term in terms if isinstance(term, Calculator)]
    terms = [term for term in terms if term not in calculators]
    enabled = [term.name for term in terms if term.name in on]
    options: dict[str, Any] = {} if precision == "single" else {"precision": precision}
    if now.seed_given and (now.seed or preset is None):  # a preset's is 0 unless given
        options["seed"] = now.seed
    if now.coupling.remove_drift:
        options["remove_drift"] = True
    writer = _TermWriter()

    if preset is None:
        start = _from_atoms(system, now, options)
        edits = [_call("sim.add", [writer.call(term)]) for term in terms]
        enabled_at_start, integrator = [term.name for term in terms], now.integrator
    else:
        if stepper.choice.name != "cpu":
            options["backend"] = "cuda"
        elif choose("auto").name != "cpu":
            options["backend"] = "cpu"  # a preset's size follows its backend
        start = [_call("sim = md.presets.load", [repr(preset.name), *_keywords(options)])]
        edits = list(_changes(preset.interactions, terms, writer))
        off = {term.name for term in preset.interactions} - set(preset.enabled)
        enabled_at_start = [term.name for term in terms if term.name not in off]
        integrator = preset.integrator

    box = now.coupling.given_box if now.coupling.deformation else now.box  # the script deforms it again
    if box is not None and system.box is not None and not np.array_equal(box, system.box):
        room, before = (cell_of(each, system.dimensions).longest_cutoff for each in (box, system.box))
        edits.insert(0 if room > before else len(edits), f"sim.box = {_box(box, system.dimensions)}")
    if now.integrator != integrator:
        edits.append(f"sim.integrator = {_settings(now.integrator)}")
    edits += [f"sim.{name} = {_settings(each)}" for name, each in now.coupling.straining.items()]
    edits += [_call("sim.move", [_literal(each.atoms), repr(each.velocity)]) for each in now.coupling.groups]
    if enabled != enabled_at_start or writer.definitions or (changed and edits):
        edits.append(_call("sim.select", [repr(enabled), *["relax=True"] * changed]))
    if now.integrator.temperature is None and now.ledger.accounts["edits"]:
        edits.append(f"sim.set_temperature({temperature:.4g})")
    elif scaled_to is not None or (now.ledger.accounts["edits"] and not system.velocities.any()):
        start_at = scaled_to if now.integrator.temperature is None else now.integrator.temperature
        edits.append(f"sim.set_temperature({start_at!r})")

    for term in calculators:
        edits.append(f"# Make its calculator, and call: sim.add(md.Calculator(..., name={term.name!r}))")
    observables, at_start = observables_of(stepper), preset.observed if preset else {}
    edits += [f"sim.observables[{name!r}].close()" for name in at_start if name not in observables]
    for name, observable in observables.items():
        if observable.variable and at_start.get(name) != (observable.variable, observable.trigger.every):
            arguments = [repr(name), _literal(observable.variable), f"every={observable.trigger.every}"]
            edits.append(_call("sim.observe", arguments))

    body = "\n".join([*start, *edits])
    imports = "import numpy as np\n" * ("np." in body) + "import mdwidget as md"
    return ("\n\n\n" if writer.definitions else "\n\n").join([imports, *writer.definitions, body]) + "\n"


def _from_atoms(system: System, now: Checkpoint, options: Mapping[str, Any]) -> list[str]:
    if system.n_atoms > MOST_ATOMS:
        raise ValueError(
            f"a script lists every atom, and {system.n_atoms:,} is more than its limit of {MOST_ATOMS:,}: "
            "keep the code that built this system instead"
        )
    arguments = [_literal(system.positions)]
    if system.box is not None:
        arguments.append(f"box={_box(system.box, system.dimensions)}")
    given = system.arguments()
    for key, default in inspect.signature(System).parameters.items():
        if (value := given[key]) is None or key in ("positions", "box"):
            continue
        if key in _PER_ATOM:
            arguments.append(f"{key}={_per_atom(np.asarray(value))}")
        elif key == "velocities":
            arguments += [f"{key}={_literal(value)}"] * bool(value.any())
        elif np.size(value) and not np.array_equal(value, default.default):
            arguments.append(f"{key}={_literal(value)}")
    running = ["system", f"integrator={_settings(now.integrator)}", *_keywords(options)]
    return [_call("system = md.System", arguments), _call("sim = md.Simulation", running)]


def _changes(before: Iterable[Interaction], terms: list[Interaction], writer: _TermWriter) -> Iterator[str]:
    old = {term.name: term for term in before}
    yield from (f"sim.remove({name!r})" for name in old if name not in [term.name for term in terms])
    for term in terms:
        was = old.get(term.name)
        same_kind = was and type(was) is type(term) and was.traced.energy.key == term.traced.energy.key
        if not (was and same_kind and was.settings.keys() <= term.settings.keys()):
            yield from [f"sim.remove({term.name!r})"] * bool(was)
            yield _call("sim.add", [writer.call(term)])
        elif changes := _differences(term.settings, was.settings):
            yield _call("sim.update", [repr(term.name), *_keywords(writer.named(term, changes))])


def _differences(settings: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    return {key: v for key, v in settings.items() if key not in base or not same_setting(v, base[key])}


class _Name(str):
    """Of a function that the script defines."""

    def __repr__(self) -> str:
        return str(self)


class _TermWriter:
    """Writes the call that makes a term, and collects the functions that users' own terms need."""

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self._taken = set(_OWN_NAMES)

    def call(self, term: Interaction) -> str:
        traced, first, title = term.traced, [], term.traced.title
        defaults = {**term.OPTIONS, **traced.options}
        if isinstance(term, Formula):
            function, first = "md.Formula", [repr(traced.description)]
        elif known := class_name(term) or catalogue_name(term):
            function = f"md.{known}"
        else:
            function = title = self._define(term)
        settings = self.named(term, _differences(term.settings, defaults))
        first += map(_literal, settings.pop("variables")) if isinstance(term, Bias) else []
        if term.name != snake_case(title):
            settings["name"] = term.name
        return _call(function, [*first, *_keywords(settings)])

    def named(self, term: Interaction, settings: Mapping[str, Any]) -> dict[str, Any]:
        """With each function among them defined, and its name in its place."""

        def name_of(key: str, value: Any) -> Any:
            if isinstance(value, dict):
                return {species: name_of(key, each) for species, each in value.items()}
            if not (isinstance(term, TwoFunctions) and isinstance(value, TracedEnergy)):
                return value
            supplied = DECORATORS["triplet"].supplied
            title, definition = self._function(
                dataclasses.replace(value, title=key), term.FUNCTIONS[key], supplied
            )
            self.definitions.append(definition)
            return _Name(title)

        return {key: name_of(key, value) for key, value in settings.items()}

    def _define(self, term: Interaction) -> str:
        traced, name = term.traced, decorator_name(term)
        title, definition = self._function(traced, DECORATORS[name].coordinates, DECORATORS[name].supplied)
        options = _keywords({"label": traced.label} if traced.label != title else {}) + _keywords(
            traced.options
        )
        heading = _call(f"@md.{name}", options) if options else f"@md.{name}"
        self.definitions.append(f"{heading}\n{definition}")
        return title

    def _function(
        self, traced: TracedEnergy, coordinates: Iterable[str], supplied: Iterable[str]
    ) -> tuple[str, str]:
        """A name that is free, and the definition."""
        title = (
            traced.title if traced.title.isidentifier() and not keyword.iskeyword(traced.title) else "energy"
        )
        while title in self._taken:
            title += "_"
        self._taken.add(title)
        module, used = (
            "md.math" if "md" not in traced.parameters else '__import__("mdwidget").math',
            traced.energy.symbols,
        )
        arguments = [*coordinates, *traced.arguments, *(name for name in supplied if name in used)]
        for key, info in traced.parameters.items():
            arms = [key + arm for arm in ARMS if key + arm in used - traced.parameters.keys()]
            arguments += [f"{name}={_parameter(info)}" for name in [key] * (key in used or not arms) + arms]
        body = [repr(traced.description)] * bool(traced.description) + as_python(traced.energy, module)
        return title, "\n    ".join([f"{_call(f'def {title}', arguments)}:", *body])


def _parameter(info: ParameterInfo) -> str:
    if info.default is not None and info == ParameterInfo(info.default):
        return _literal(info.default)
    given = _differences(dataclasses.asdict(info), dataclasses.asdict(ParameterInfo()))
    return f"md.Parameter({', '.join(_keywords(given))})"


def _settings(value: Any) -> str:
    """Of its options that can only be given by name, those that differ from their defaults."""
    shown = [
        key for key in dataclasses.fields(value) if not key.kw_only or getattr(value, key.name) != key.default
    ]
    return _call(
        f"md.{type(value).__name__}", _keywords({key.name: getattr(value, key.name) for key in shown})
    )


def _box(box: Any, dimensions: int) -> str:
    sides = np.diag(box)
    return _literal(tuple(sides[:dimensions].tolist()) if np.array_equal(box, np.diag(sides)) else box)


def _per_atom(values: Any) -> str:
    for period in range(1, min(_LONGEST_PATTERN, len(values) // 2) + 1):
        if np.array_equal(values[period:], values[:-period]):
            pattern = values[:period].tolist()
            return repr(pattern[0]) if period == 1 else f"np.resize({pattern!r}, {len(values)})"
    return _literal(values)


def _keywords(values: Mapping[str, Any]) -> list[str]:
    return [
        f"{key}={_literal(value)}"
        if key.isascii() and key.isidentifier() and not keyword.iskeyword(key)
        else f"**{{{key!r}: {_literal(value)}}}"
        for key, value in values.items()
    ]


def _literal(value: Any) -> str:
    if isinstance(value, CollectiveVariable):
        return _call(f"md.cv.{value.kind}", [_literal(np.asarray(each)) for each in value.arguments])
    if isinstance(value, tuple) and value and isinstance(value[0], CollectiveVariable):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, tuple) and any(isinstance(each, tuple | np.ndarray) for each in value):
        return "[\n" + textwrap.indent("".join(f"{_literal(each)},\n" for each in value), "    ") + "]"
    if isinstance(value, dict) and any(isinstance(each, np.ndarray) for each in value.values()):
        entries = "".join(f"{key!r}: {_literal(each)},\n" for key, each in value.items())
        return "{\n" + textwrap.indent(entries, "    ") + "}"
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value.item()
    if not isinstance(value, np.ndarray):
        return repr(value)
    text = repr(value.tolist())
    if len(text) <= _WIDTH // 2:
        return text
    if value.dtype.kind == "U":  # a line must not break inside a string
        return "[\n" + "".join(f"    {item!r},\n" for item in value.tolist()) + "]"
    lines = textwrap.wrap(text[1:-1], _WIDTH - 8, break_on_hyphens=False, break_long_words=False)
    return "[\n" + "".join(f"    {line}\n" for line in lines) + "]"


def _call(function: str, arguments: list[str]) -> str:
    line = f"{function}({', '.join(arguments)})"
    if len(line) <= _WIDTH and "\n" not in line:
        return line
    return f"{function}(\n" + textwrap.indent("".join(f"{a},\n" for a in arguments), "    ") + ")"
