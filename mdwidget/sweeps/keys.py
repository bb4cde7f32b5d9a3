"""The text under which a store keeps a point. It is a stored format, and the same in every process."""

import dataclasses
import enum
import hashlib
import json
import numbers
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from ..expr.serialize import to_rows
from ..forces.calculator import Calculator
from ..forces.decorators import BiasDefinition, Definition
from ..forces.interaction import Interaction
from ..forces.registry import CATALOGUE
from ..io.stored_terms import stored
from ..model.system import System
from .fingerprint import Fingerprint, fingerprint, keyed_arguments
from .grid import Point

Key = tuple[str, int]  # the point, and how often it has come before in the grid
_LONGEST = 200  # characters, past which a value is known by its hash
# A System's other fields are in its key only if they were given, so that a new field changes no key.
_SYSTEM_FIELDS = (
    *("positions", "box", "mass", "charge", "sigma", "epsilon", "elements", "velocities"),
    *("exclusions", "special", "dimensions", "fixed", "bonds", "constraints"),
)


class Description(NamedTuple):
    text: str
    fingerprint: Fingerprint  # of what the text leaves out, such as the methods of a dataclass


def described(points: list[Point]) -> dict[int, Description]:
    """Each value's description by its id, so that one that many points share is described once."""
    values = {id(value): value for point in points for value in point.values()}
    return {identity: _Describer().describe(value) for identity, value in values.items()}


def keys_of(points: list[Point], values: Mapping[int, Description]) -> list[Key]:
    seen: Counter[str] = Counter()
    keys = []
    for point in points:
        entries = (f"{json.dumps(name)}: {values[id(point[name])].text}" for name in sorted(point))
        text = "{" + ", ".join(entries) + "}"
        keys.append((text, seen[text]))
        seen[text] += 1
    return keys


class _Describer:
    def __init__(self) -> None:
        self._found = Fingerprint()
        self._digests: dict[int, tuple[Any, str]] = {}  # holds each object, or its id could be used again

    def describe(self, value: Any) -> Description:
        text = json.dumps(self._plain(value))
        if len(text) > _LONGEST:
            text = json.dumps({"sha256": hashlib.sha256(text.encode()).hexdigest()})
        self._found.digest = " ".join(sorted({digest for _, digest in self._digests.values()}))
        return Description(text, self._found)

    def _follow(self, value: Any) -> str:
        if id(value) not in self._digests:
            self._digests[id(value)] = value, fingerprint(value, into=self._found).digest
        return self._digests[id(value)][1]

    def _plain(self, value: Any) -> Any:
        """The value as JSON data, which is the same for equal numbers or sequences of any type."""
        kind = type(value)
        if kind.__module__.partition(".")[0] not in ("builtins", "numpy", "pathlib", "mdwidget"):
            self._follow(kind)
            if isinstance(value, list | tuple | set | Mapping):  # such as a defaultdict
                self._follow(value)
        if isinstance(value, enum.Enum):
            return {"enum": [kind.__qualname__, value.name, self._plain(value.value)]}
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcUO":
            value = value.tolist()
        if isinstance(value, str):
            self._found.texts.add(str(value))
        if value is None or isinstance(value, bool | str):
            return value
        if isinstance(value, numbers.Real):
            return int(value) if value % 1 == 0 else float(value)  # type: ignore[call-overload]
        if isinstance(value, complex):
            return {"complex": self._plain([value.real, value.imag])}
        if isinstance(value, list | tuple | range):
            return [self._plain(entry) for entry in value]
        if isinstance(value, set | frozenset):
            return {"set": sorted(map(self._plain, value), key=json.dumps)}
        if isinstance(value, Mapping):
            return {"dict": sorted(map(self._plain, value.items()), key=lambda pair: json.dumps(pair[0]))}
        if isinstance(value, PurePath):
            self._found.paths.add(os.fspath(value))
            return value.as_posix()
        return self._object(value)

    def _object(self, value: Any) -> Any:
        if isinstance(value, Calculator):
            return {"calculator": [value.name, self._plain(value.calculator)]}
        if isinstance(value, Interaction):
            entry = stored(value)
            del entry["label"], entry["description"]
            return {"interaction": self._plain(entry | {"settings": dict(entry["settings"])})}
        if isinstance(value, BiasDefinition):  # it is traced only once it has its variables
            return {"bias": self._plain(value.function)}
        if isinstance(value, Definition):
            if name := next((name for name, kind in CATALOGUE.items() if kind is value), None):
                return {"kind": name}
            self._follow(value)
            traced = value.trace()
            defaults = {key: info.default for key, info in traced.parameters.items()}
            return {"kind": self._plain([traced.title, to_rows(traced.energy), defaults, traced.options])}
        if isinstance(value, System):
            self._follow(value)
            given = {name: entry for name, entry in keyed_arguments(value).items() if entry is not None}
            fields = given | {name: getattr(value, name) for name in _SYSTEM_FIELDS}
            return {"system": _Describer()._plain(fields)}  # its labels name no files
        if dataclasses.is_dataclass(value) and not isinstance(value, type):  # such as an integrator
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            if others := {k: entry for k, entry in getattr(value, "__dict__", {}).items() if k not in fields}:
                self._follow(others)
            return {"object": [type(value).__qualname__, self._plain(fields)]}
        name = getattr(value, "__qualname__", type(value).__qualname__)  # a function, or any other object
        return {"fingerprint": [str(name), self._follow(value)]}
