"""Interactions as plain data. A built-in one is stored by name, and a user's own as its expression."""

import dataclasses
import keyword
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import cv
from ..base import checks
from ..expr.serialize import from_rows, to_rows
from ..forces.bias import Bias
from ..forces.by_species import names_in, stem_of
from ..forces.decorators import Decorator
from ..forces.formula import Formula
from ..forces.interaction import Interaction, ParameterInfo, TracedEnergy
from ..forces.pair import Pair
from ..forces.registry import CATALOGUE, CLASSES, DECORATORS, catalogue_name, class_name, decorator_name
from ..forces.symmetry import check_symmetric
from ..forces.variables import CollectiveVariable

_BY_SPECIES, _VARIABLES, _FUNCTION = "by species", "collective variables", "function"


def stored(term: Interaction) -> dict[str, Any]:
    traced = term.traced
    entry: dict[str, Any] = {"name": term.name, "settings": _stored_values(term.settings)}
    entry |= {"label": traced.label, "description": traced.description}
    if kind := class_name(term):
        return entry | {"class": kind}
    if kind := catalogue_name(term):
        return entry | {"catalogue": kind}
    entry["parameters"] = [[key, dataclasses.asdict(info)] for key, info in traced.parameters.items()]
    if isinstance(term, Formula):
        return entry | {"formula": traced.description}
    return entry | {
        "acts on": decorator_name(term),
        "energy": to_rows(traced.energy),
        "title": traced.title,
        "options": _stored_values(traced.options),
        **({"arguments": traced.arguments} if traced.arguments else {}),
    }


def restored(entry: Mapping[str, Any]) -> Interaction:
    name, settings = entry["name"], _values(entry["settings"])
    label, description = str(entry["label"]), str(entry["description"])
    if "class" in entry:
        return CLASSES[checks.one_of("kind", entry["class"], CLASSES)](name=name, **settings)
    if "catalogue" in entry:
        kind = CATALOGUE[checks.one_of("kind", entry["catalogue"], CATALOGUE)]
        traced = dataclasses.replace(kind.trace(), label=label, description=description)
        return kind.decorator.kind(traced, name, settings)
    parameters = {key: _parameter(**info) for key, info in entry["parameters"]}
    if "formula" in entry:
        described: dict[str, Any] = {k: dataclasses.replace(p, default=1.0) for k, p in parameters.items()}
        traced = Formula(entry["formula"], **settings | described).traced
        term = Formula.__new__(Formula)
        Pair.__init__(term, dataclasses.replace(traced, parameters=parameters), name, settings)
        return term

    decorator = DECORATORS[checks.one_of("kind", entry["acts on"], DECORATORS)]
    arguments = tuple(entry.get("arguments", ()))
    if decorator.kind is Bias:
        decorator = Decorator(Bias, arguments, decorator.supplied)
    supplied, energy = {*decorator.coordinates, *decorator.supplied}, from_rows(entry["energy"])
    for k, key in enumerate(names := (*arguments, *parameters)):
        taken = *names[:k], *(supplied - {*arguments}), *decorator.kind.OPTIONS
        if not key.isidentifier() or keyword.iskeyword(key) or key in taken:
            raise ValueError(f"{key!r} cannot be a parameter of {name!r}")
    used = {stem_of(key) if decorator.kind.BY_ARM else key for key in energy.symbols}
    if unknown := used - supplied - parameters.keys():
        raise ValueError(f"the energy of {name!r} uses {sorted(unknown)}, which have no values")
    if decorator.kind is Pair:
        check_symmetric(f"the energy of {name!r}", energy)
    title, options = str(entry["title"]), _values(entry["options"])
    traced = TracedEnergy(title, label, description, energy, parameters, options, arguments)
    return decorator.kind(traced, name, settings)


def stored_variable(variable: CollectiveVariable) -> list[Any]:
    """Its function's name in `md.cv`, and what that takes."""
    return [variable.kind, *map(np.asarray, variable.arguments)]


def restored_variable(entry: list[Any]) -> CollectiveVariable:
    kind = checks.one_of("collective variable", entry[0], CollectiveVariable.KINDS)
    variable: CollectiveVariable = getattr(cv, kind)(*(argument.tolist() for argument in entry[1:]))
    return variable


def _parameter(default: Any, unit: Any, slider: Any, positive: Any) -> ParameterInfo:
    return ParameterInfo(default, str(unit), slider and (float(slider[0]), float(slider[1])), bool(positive))


def _stored_values(values: Mapping[str, Any]) -> list[list[Any]]:
    def plain(value: Any) -> Any:
        if isinstance(value, tuple) and value and isinstance(value[0], CollectiveVariable):
            return {_VARIABLES: list(map(stored_variable, value))}
        if isinstance(value, TracedEnergy):
            parameters = [[key, dataclasses.asdict(info)] for key, info in value.parameters.items()]
            return {_FUNCTION: [value.title, value.description, to_rows(value.energy), parameters]}
        is_table = isinstance(value, Mapping)
        return {_BY_SPECIES: [[*names_in(key), plain(x)] for key, x in value.items()]} if is_table else value

    return [[key, plain(value)] for key, value in values.items()]


def _values(pairs: list[list[Any]]) -> dict[str, Any]:
    def given(value: Any) -> Any:
        if isinstance(value, dict) and _VARIABLES in value:
            return tuple(map(restored_variable, value[_VARIABLES]))
        if isinstance(value, dict) and _FUNCTION in value:
            title, description, rows, described = value[_FUNCTION]
            parameters = {key: _parameter(**info) for key, info in described}
            if unusable := [key for key in parameters if not key.isidentifier() or keyword.iskeyword(key)]:
                raise ValueError(f"{unusable[0]!r} cannot be a parameter of {title!r}")
            return TracedEnergy(str(title), str(title), str(description), from_rows(rows), parameters)
        return {tuple(key): given(x) for *key, x in value[_BY_SPECIES]} if isinstance(value, dict) else value

    return {key: given(value) for key, value in pairs}


def from_version_3(entry: dict[str, Any]) -> dict[str, Any]:
    """An external energy could have a parameter named t, which is now the time. It becomes t_."""
    keys = [key for key, _ in entry.get("parameters", ())]
    if entry.get("acts on") == "external" and "t" in keys:
        new = next(name for count in range(1, len(keys) + 1) if (name := "t" + "_" * count) not in keys)
        renamed = {
            part: [[new if k == "t" else k, x] for k, x in entry[part]] for part in ("parameters", "settings")
        }
        rows = [["symbol", new] if row == ["symbol", "t"] else row for row in entry["energy"]]
        return entry | renamed | {"energy": rows}
    return entry
