"""The text under which a store keeps a point. It is a stored format, and the same in every process."""

from __future__ import annotations

import dataclasses
import enum
import hashlib
import json
import numbers
import reprlib
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from ...calculus.rows import to_rows
from ...physics.definition import Definition
from ...physics.interaction import Interaction
from ...physics.kinds import CATALOGUE
from ...physics.system import System
from ..files.stored_terms import stored
from .grid import Point

Key = tuple[str, int]  # the point, and how often it has come before in the grid
_LONGEST = 200  # characters, past which a value is known by its hash


def keys_of(points: list[Point]) -> list[Key]:
    texts: dict[int, str] = {}  # a value that many points share is described once
    seen: Counter[str] = Counter()
    keys = []
    for point in points:
        for name, value in point.items():
            if id(value) not in texts:
                texts[id(value)] = _short_text(name, value)
        text = (
            "{" + ", ".join(f"{json.dumps(name)}: {texts[id(point[name])]}" for name in sorted(point)) + "}"
        )
        keys.append((text, seen[text]))
        seen[text] += 1
    return keys


def _short_text(name: str, value: Any) -> str:
    try:
        text = json.dumps(_plain(value))
    except TypeError as error:
        raise TypeError(
            f"a store could not recognise {name}={reprlib.repr(value)} in a later session, since {error}: "
            "put a name or a number in the grid, and look the object up in make_simulation"
        ) from None
    return (
        text if len(text) <= _LONGEST else json.dumps({"sha256": hashlib.sha256(text.encode()).hexdigest()})
    )


def _plain(value: Any) -> Any:
    """Equal numbers give the same, whatever their types, and so do lists, tuples and arrays."""
    if isinstance(value, enum.Enum):
        return {"enum": [type(value).__qualname__, value.name, _plain(value.value)]}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcUO":
        value = value.tolist()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, numbers.Real):
        return int(value) if value % 1 == 0 else float(value)  # type: ignore[call-overload]
    if isinstance(value, complex):
        return {"complex": _plain([value.real, value.imag])}
    if isinstance(value, list | tuple | range):
        return [_plain(entry) for entry in value]
    if isinstance(value, set | frozenset):
        return {"set": sorted(map(_plain, value), key=json.dumps)}
    if isinstance(value, Mapping):
        return {"dict": sorted(map(_plain, value.items()), key=lambda pair: json.dumps(pair[0]))}
    if isinstance(value, PurePath):
        return value.as_posix()
    return _object(value)


def _object(value: Any) -> Any:
    if isinstance(value, Interaction):
        entry = stored(value)
        del entry["label"], entry["description"]
        return {"interaction": _plain(entry | {"settings": dict(entry["settings"])})}
    if isinstance(value, Definition):
        if name := next((name for name, kind in CATALOGUE.items() if kind is value), None):
            return {"kind": name}
        form = value._trace()
        defaults = {key: info.default for key, info in form.parameters.items()}
        return {"kind": _plain([form.title, to_rows(form.energy), defaults, form.options])}
    if isinstance(value, System):
        return {"system": _plain({name: getattr(value, name) for name in System.__annotations__})}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):  # such as an integrator
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"object": [type(value).__qualname__, _plain(fields)]}
    raise TypeError(f"a {type(value).__name__} has no lasting identity")
