"""`md.stencil`: a periodic one-dimensional array function, differentiated as the energies are."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from .base import checks
from .compiler.stencil import Traced, point_name
from .expr.graph import Real, as_real, symbol

_INDEX = symbol("i")
_FARTHEST = 2**31 - 1
_HOW_TO_INDEX = "write u[i], u[i - 1], u[i + 2] and so on, which wrap around the ends by themselves"
# The graph words its errors for energies.
_REWORDED = {"atom to atom": "point to point", "r < a": "u[i] < 0", "an energy": "a stencil"}


class _Array:
    """Stands for `u` while the function is traced, and notes which neighbours it reads."""

    def __init__(self) -> None:
        self.offsets: set[int] = set()

    def __getitem__(self, index: Any) -> Real:
        shift = index - _INDEX if isinstance(index, Real) else None
        if shift is None or shift.op != "constant" or not shift.value.is_integer():
            what = "a slice of u" if isinstance(index, slice) else f"u[{index!r}]"
            raise TypeError(f"a stencil reads u at i plus a fixed whole number, not {what}: {_HOW_TO_INDEX}")
        if abs(shift.value) > _FARTHEST:
            raise ValueError(f"u[{index!r}] is too far from i: keep within {_FARTHEST:,} points")
        self.offsets.add(int(shift.value))
        return symbol(point_name("u", int(shift.value)))

    def _whole(self, *args: Any, **options: Any) -> Any:
        raise TypeError(f"a stencil sees single points of u, not the array or its length: {_HOW_TO_INDEX}")

    __len__ = __iter__ = __array__ = mean = sum = min = max = _whole


def _checked(what: str, value: Any, xp: Any) -> Any:
    array = xp.asarray(value) if hasattr(value, "__cuda_array_interface__") else np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{what} must hold real numbers, but its type is {array.dtype}")
    if array.ndim != 1 or array.size == 0:
        raise ValueError(
            f"{what} has shape {array.shape}: give a one-dimensional array of at least one point"
        )
    return array


def _prepare(**given: Any) -> tuple[Any, list[Any]]:
    """The backend that the arrays ask for, and the arrays."""
    backend: Any
    if any(hasattr(value, "__cuda_array_interface__") for value in given.values()):
        from .backends.gpu import stencil as backend
    else:
        from .backends import stencil as backend
    return backend, [_checked(what, value, backend.xp) for what, value in given.items()]


def _precision(u: Any) -> np.dtype[Any]:
    return np.dtype(np.float32 if u.dtype.char == "f" else np.float64)


class Stencil:
    """A function of a periodic array, from `md.stencil`. Parameters go by name in a call and its methods."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function, self._name = function, function.__name__
        arguments = list(inspect.signature(function).parameters.values())
        positional = [a for a in arguments[:2] if a.kind in (a.POSITIONAL_ONLY, a.POSITIONAL_OR_KEYWORD)]
        named = [a for a in arguments[2:] if a.kind in (a.POSITIONAL_OR_KEYWORD, a.KEYWORD_ONLY)]
        if len(positional) < 2 or positional + named != arguments:
            raise TypeError(
                f"{self._name} must take the array and the index, (u, i), then parameters by name"
            )
        self._defaults = {argument.name: argument.default for argument in named}
        if taken := self._defaults.keys() & {"u", "direction", "sparse"}:
            raise TypeError(f"{min(taken)} cannot be a parameter of {self._name}: give it another name")
        self.__signature__ = inspect.Signature(
            [arguments[0], *(a.replace(kind=a.KEYWORD_ONLY) for a in named)]
        )

    def trace(self, given: dict[str, Any]) -> Traced:
        """The function's expression graph. Each call traces anew, to pick up the present value of globals."""
        for key in given:
            checks.one_of("parameter", key, self._defaults)
        symbols, values = {}, {}
        for place, (key, value) in enumerate({**self._defaults, **given}.items()):
            if value is inspect.Parameter.empty:
                raise TypeError(f"{key} of {self._name} has no default: pass {key}=...")
            name = f"parameter_{place}"
            symbols[key], values[name] = symbol(name), checks.number(key, value)
        u = _Array()
        try:
            result = self.function(u, _INDEX, **symbols)
            if result is None:
                raise TypeError(f"{self._name} returned nothing: end it with `return` and the value at i")
            root = as_real(result)
        except TypeError as error:
            text = str(error)
            for old, new in _REWORDED.items():
                text = text.replace(old, new)
            if text.startswith(("unsupported operand type(s) for %", "unsupported operand type(s) for //")):
                text = f"a stencil cannot use % or //: {_HOW_TO_INDEX}"
            error.args = (text,)
            raise
        if _INDEX.name in root.symbols:
            raise TypeError(f"{self._name} uses i as a number, but it can only index u: {_HOW_TO_INDEX}")
        return Traced(root, tuple(sorted(u.offsets)), values)

    def __call__(self, /, u: Any, **parameters: float) -> Any:
        backend, (u,) = _prepare(u=u)
        return backend.apply(self.trace(parameters).value(), _precision(u), u, u)

    def jvp(self, /, u: Any, direction: Any, **parameters: float) -> Any:
        """The Jacobian at `u` times `direction`: how the values change as `u` moves that way."""
        backend, (u, direction) = _prepare(u=u, direction=direction)
        if len(direction) != len(u):
            raise ValueError(f"direction has {len(direction)} points and u has {len(u)}: give one for each")
        return backend.apply(self.trace(parameters).jvp(), _precision(u), u, direction)

    def jacobian(self, /, u: Any, sparse: bool = False, **parameters: float) -> Any:
        """The (N, N) Jacobian at `u`, whose row i is of value i; with `sparse`, as a CSR matrix."""
        backend, (u,) = _prepare(u=u)
        real = _precision(u)
        slopes = self.trace(parameters).slopes(len(u))
        if checks.flag("sparse", sparse):
            return backend.sparse(slopes, real, u)
        needed, free = len(u) ** 2 * real.itemsize, backend.free_bytes(u)
        if needed > 0.8 * free:
            raise MemoryError(
                f"a dense Jacobian of {len(u):,} points needs {needed / 1e9:,.1f} GB, and "
                f"{free / 1e9:,.1f} GB are free: pass sparse=True"
            )
        return backend.dense(slopes, real, u)

    def __reduce__(self) -> str:
        return self.function.__qualname__  # pickled by name, as a function is

    def __repr__(self) -> str:
        return f"<stencil {self._name}{self.__signature__}>"


def stencil(function: Callable[..., Any]) -> Stencil:
    """Turn `f(u, i)`, the value at point i of a periodic array, into a function of the whole array.

    The result also has `jvp` and `jacobian`, by automatic differentiation. NumPy arrays are worked on by the
    CPU, and CuPy arrays by the GPU.

    Args:
        function: reads `u` at i plus fixed whole numbers, as in `u[i - 1]`. Further arguments are parameters.
    """
    if not inspect.isfunction(function):
        raise TypeError(f"md.stencil takes a function of (u, i), but got {function!r}")
    return Stencil(function)
