"""Turn what users pass into clean values, or say what is wrong and what to do."""

import difflib
import math
import numbers
import re
from collections.abc import Iterable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int32]
_Array = TypeVar("_Array", bound=NDArray[Any])


def read_only(array: _Array) -> _Array:
    array.flags.writeable = False
    return array


def suggest(word: object, known: Iterable[str]) -> str:
    """The remedy for a misspelt name."""
    names = list(known)
    close = difflib.get_close_matches(str(word).lower(), names, n=1)
    close = close or difflib.get_close_matches(str(word), names, n=1)
    listing = f"choose from {', '.join(map(repr, names))}" if names else "there are none"
    return f"did you mean {close[0]!r}? Otherwise {listing}" if close else listing


def one_of(what: str, value: object, known: Iterable[str]) -> str:
    names = list(known)
    if not isinstance(value, str) or value not in names:
        raise ValueError(f"unknown {what} {value!r}: {suggest(value, names)}")
    return value


def number(what: str, value: Any, *, above: float | None = None, at_least: float | None = None) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{what} must be one number, but got {_brief(value)}")
    result = float(value)
    if not math.isfinite(result):
        raise ValueError(f"{what} is {result}: give a finite number")
    if above is not None and result <= above:
        raise ValueError(f"{what} is {result:g}: give a number above {above:g}")
    if at_least is not None and result < at_least:
        raise ValueError(f"{what} is {result:g}: give a number of at least {at_least:g}")
    return result


def whole_number(what: str, value: Any, *, at_least: int = 0) -> int:
    if isinstance(value, float) and value.is_integer():  # 1e5 steps
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{what} must be a whole number, but got {_brief(value)}")
    if int(value) < at_least:
        raise ValueError(f"{what} is {value}: give a whole number of at least {at_least}")
    return int(value)


def flag(what: str, value: Any) -> bool:
    if not isinstance(value, numbers.Integral | np.bool_) or value not in (0, 1):
        raise TypeError(f"{what} must be True or False, but got {_brief(value)}")
    return bool(value)


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"a {type(value).__name__}"


def _on_host(value: Any) -> Any:
    return value.get() if hasattr(value, "__cuda_array_interface__") and hasattr(value, "get") else value


def finite_array(what: str, value: Any) -> Floats:
    """A read-only float64 copy."""
    if hasattr(value, "unit") or hasattr(value, "units"):
        raise TypeError(f"{what} carries units: pass plain numbers in nm, ps, amu, e and kJ/mol")
    try:
        given = np.asarray(_on_host(value))
    except ValueError:
        raise ValueError(f"{what} has rows of different lengths: give a rectangular array") from None
    if given.dtype.kind not in "iuf":
        raise TypeError(f"{what} must hold real numbers, but got {_brief(value)}")
    array = np.array(given, dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        at = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        bad = "NaN" if np.isnan(array[at]) else "infinite"
        raise ValueError(f"{what}{list(at) or ''} is {bad}: give finite numbers")
    return read_only(array)


def vectors(what: str, value: Any, count: int | None = None) -> Floats:
    array = finite_array(what, value)
    if array.ndim != 2 or array.shape[1] != 3 or len(array) == 0 or count not in (None, len(array)):
        raise ValueError(
            f"{what} has shape {array.shape}: give one row of x, y, z per atom, shape ({count or 'N'}, 3)"
        )
    return array


def one_each(what: str, value: Any, count: int, of: str = "atom") -> Floats:
    array = finite_array(what, value)
    if array.shape not in ((), (count,)):
        size = f"{len(array)} values" if array.ndim == 1 else f"shape {array.shape}"
        raise ValueError(f"{what} has {size} for {count} {of}s: give one value, or one per {of}")
    return np.broadcast_to(array, (count,))


def require(what: str, values: Floats, good: NDArray[np.bool_], remedy: str) -> None:
    """Name the first atom whose value is not `good`."""
    if not good.all():
        atom = int(np.argmin(good))
        raise ValueError(f"{what} of atom {atom} is {values[atom]:g}: {remedy}")


def index_rows(what: str, value: Any, width: int) -> Indices:
    """Rows of `width` different atoms each."""
    example = [tuple(range(width))] if width > 1 else [0, 5]
    if isinstance(value, Iterable) and not isinstance(value, np.ndarray | str):
        value = list(value)
    array = finite_array(what, value)
    if array.size == 0 or (width == 1 and array.ndim <= 1):
        array = array.reshape(-1, width)
    if array.ndim != 2 or array.shape[1] != width:
        raise ValueError(
            f"{what} has shape {array.shape}: give rows of {width} atom indices, as in {example}"
        )
    bad = (array != np.round(array)) | (array < 0) | (array >= 2**31)
    if bad.any():
        raise ValueError(f"{what} holds the index {array[bad][0]:g}: atoms are numbered 0, 1, 2, ...")
    rows = array.astype(np.int32)
    repeats = (np.diff(np.sort(rows, axis=1), axis=1) == 0).any(axis=1)
    if repeats.any():
        raise ValueError(f"{what} holds {rows[repeats][0].tolist()}, which repeats an atom: remove that row")
    return read_only(rows)


def check_in_range(what: str, rows: Indices, n_atoms: int) -> None:
    if rows.size and rows.max() >= n_atoms:
        raise ValueError(
            f"{what} holds the index {rows.max()}, but there are {n_atoms} atoms: use 0 to {n_atoms - 1}"
        )


def stable_repr(value: object) -> str:
    """Its repr without memory addresses, which differ between processes."""
    return re.sub(" at 0x[0-9a-fA-F]+", "", repr(value))
