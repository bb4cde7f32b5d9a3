"""Results as they leave a worker, and as the JSON that a store holds. That JSON is a stored format."""

import base64
import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.views import Excerpt, StateView
from ..observing.blocks import Estimate


def on_host(value: Any) -> Any:
    """A copy that refers to neither the simulation nor its device."""
    if type(value).__module__.partition(".")[0] == "cupy":
        value = value.get()
    elif isinstance(value, StateView | Excerpt):
        value = np.array(value)
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0 and value.dtype.kind in "biufcUS":
        return np.nan if np.ma.is_masked(value) else value.item()  # which would be 0
    if isinstance(value, Estimate):
        return Estimate(*map(float, value))
    if isinstance(value, Mapping):
        return {on_host(key): on_host(entry) for key, entry in value.items()}
    return type(value)(map(on_host, value)) if type(value) in (list, tuple) else value


def to_json(results: Mapping[str, Any]) -> str:
    """The results in Python's dialect of JSON, which has NaN and Infinity."""
    return json.dumps({key: _encoded(value, key) for key, value in results.items()})


def from_json(text: str) -> dict[str, Any]:
    return {key: _decoded(value) for key, value in json.loads(text).items()}


def _encoded(value: Any, name: str) -> Any:
    kind = type(value)  # a subclass would come back as something else
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [_encoded(entry, name) for entry in value]
    if kind is tuple:
        return {"tuple": _encoded(list(value), name)}
    if kind is dict:
        return {"dict": [_encoded(list(pair), name) for pair in value.items()]}
    if kind is Estimate:
        return {"estimate": list(value)}
    if kind is complex:
        return {"complex": [value.real, value.imag]}
    if kind is np.ndarray and not value.dtype.hasobject:
        file = io.BytesIO()
        np.save(file, value, allow_pickle=False)
        return {"npy": base64.b64encode(file.getvalue()).decode()}
    what = "an array of objects" if kind is np.ndarray else f"a value of type {kind.__name__}"
    raise TypeError(
        f"{name!r} holds {what}, which a store cannot keep: "
        "return numbers, text and arrays, or lists, tuples and dicts of them"
    )


def _decoded(value: Any) -> Any:
    match value:
        case list():
            return [_decoded(entry) for entry in value]
        case {"tuple": entries}:
            return tuple(_decoded(entries))
        case {"dict": pairs}:
            return dict(_decoded(pairs))
        case {"estimate": [mean, error]}:
            return Estimate(mean, error)
        case {"complex": [real, imaginary]}:
            return complex(real, imaginary)
        case {"npy": text}:
            return np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
        case dict():
            raise ValueError(f"{str(value)[:40]} is no stored value")
    return value
