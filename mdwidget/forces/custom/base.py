"""What the custom terms share: their text, the names of their parameters, and their tabulated functions."""

from __future__ import annotations

import inspect
import keyword
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ...base import checks
from ...base.checks import Floats
from ...expr import tabulated
from ...expr.evaluate import evaluate
from ...expr.graph import Operand, Real, constant, substitute, symbol
from ...expr.lepton import parse_lepton
from ...expr.spline import Table
from ...expr.tokens import canonical
from ..arrays import of_pair
from ..compound import coordinates_in
from ..geometry import GEOMETRIES
from ..interaction import Interaction, ParameterInfo, TracedEnergy
from ..parts import PerAtom, Values

MOST_VALUES = 2**22  # of one table
# What a term's options, or the symbols of its kind, already mean by a name.
_TAKEN = {
    *keyword.kwlist, "self", "name", "label", "expression", "tables", "indices", "particles", "per_particle",
    "cutoff", "truncation", "switch_distance", "special_scale", "tail", "groups", "computed", "energies",
    "t", "qi", "qj", "mi", "mj", "mean_over_directions",
    *(x for own in GEOMETRIES.values() for x in own.coordinates),
}  # fmt: skip
Functions = Mapping[str, Callable[..., Real]]


def parameter_key(name: str) -> str:
    """What `sim.update` calls a parameter of the text. One that is taken gets a "_", as in lambda_."""
    stem = canonical(name).rstrip("_")
    return canonical(name) + "_" * (stem in _TAKEN or bool(coordinates_in([stem])))


def as_written(key: str) -> str:
    if key.endswith("_") and parameter_key(key[:-1]) == key:
        return key[:-1]
    if parameter_key(key) != key or not key.isidentifier():
        raise ValueError(
            f"{key!r} cannot be a parameter: call it {parameter_key(key) if key.isidentifier() else 'k'}"
        )
    return key


class Tabulated(NamedTuple):
    name: str
    values: Floats  # an axis for each argument
    limits: Floats | None  # a row of the lowest and highest value for each; None if the arguments are indices
    periodic: bool


def _as_tabulated(given: Sequence[Any]) -> Tabulated:
    if not (isinstance(given, Sequence) and 2 <= len(given) <= 4 and str(given[0]).isidentifier()):
        raise TypeError(
            "a table is (name, values), (name, values, limits) or (name, values, limits, periodic)"
        )
    name, values, limits, periodic = list(given) + [None, False][len(given) - 2 :]
    values = checks.finite_array(f"the table {name}", values)
    if not (1 <= values.ndim <= 3 and 0 < values.size <= MOST_VALUES):
        raise ValueError(
            f"the table {name} has shape {values.shape}: give 1 to 3 axes, and 1 to {MOST_VALUES:,} values"
        )
    if limits is not None:
        limits = np.atleast_2d(checks.finite_array(f"the limits of {name}", limits))
        if limits.shape != (values.ndim, 2) or min(values.shape) < 2 or (np.diff(limits) <= 0).any():
            raise ValueError(
                f"the table {name} needs two or more values, and rising (low, high), for each axis"
            )
    return Tabulated(name, values, limits, checks.flag("periodic", periodic))


def taking(count: int, function: Callable[..., Real]) -> Callable[..., Real]:
    """The function, with the signature by which the parser counts its arguments."""
    names = "xyz"[:count] if count <= 3 else [f"x{k + 1}" for k in range(count)]
    arguments = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names]
    function.__signature__ = inspect.Signature(arguments)  # type: ignore[attr-defined]
    return function


class Custom(Interaction):
    """A subclass's constructor calls `_prepare`, reads its text with `_read`, and ends with `_finish`."""

    OPTIONS: ClassVar[Mapping[str, Any]] = {"expression": None, "tables": (), "label": None}
    FIXED: ClassVar[tuple[str, ...]] = ("expression", "tables")  # what the traced energy was made from
    LABEL: ClassVar[str]

    shown: tuple[Real, Sequence[str]]  # the energy as a reader should see it, and its coordinates
    _tables: dict[str, Table]
    _given: dict[str, Any]

    def _prepare(self, tables: Iterable[Any], parameters: Mapping[str, Any]) -> None:
        own = [_as_tabulated(each) for each in tables]
        values = {
            f"table {name}": Table((x if limits is None else tabulated.coefficients(x, periodic)).ravel())
            for name, x, limits, periodic in own
        }
        vars(self).update(_tables=values, _given={"tables": tuple(map(tuple, own)), **parameters})
        vars(self)["_parameters"] = {as_written(key): symbol(key) for key in parameters}

    def _read(
        self,
        text: str,
        names: Mapping[str, Operand],
        functions: Functions | None = None,
        indices: Values | None = None,
    ) -> Real:
        """`indices` has all the values of symbols that may well index a table."""

        def is_index(x: Real, count: int) -> bool:
            return x.name in (indices or {}) and bool(
                np.isin((indices or {})[x.name], np.arange(count)).all()
            )

        def function(own: Tabulated) -> Callable[..., Real]:
            table, shape = symbol(f"table {own.name}"), own.values.shape
            if (limits := own.limits) is None:
                return taking(len(shape), lambda *point: tabulated.discrete(table, shape, point, is_index))
            counts = list(map(constant, shape))
            return taking(
                len(shape), lambda *point: tabulated.interpolated(table, counts, limits, own.periodic, point)
            )

        tables = {each[0]: function(Tabulated(*each)) for each in self._given["tables"]}
        return parse_lepton(text, {**vars(self)["_parameters"], **names}, {**(functions or {}), **tables})

    def _show(
        self, text: str, names: Iterable[str], coordinates: Sequence[str], functions: Functions | None = None
    ) -> None:
        """With every name, table and function of the geometry standing for itself."""
        counts = {name: len(inspect.signature(each).parameters) for name, each in (functions or {}).items()}
        counts |= {name: values.ndim for name, values, *_ in self._given["tables"]}
        opaque = {
            name: taking(count, lambda *x, op=f"{name} ": Real(op, x)) for name, count in counts.items()
        }
        known = {name: symbol(name) for name in (*names, *coordinates)} | vars(self)["_parameters"]
        vars(self)["shown"] = parse_lepton(text, known, opaque), coordinates

    def _finish(self, energy: Real, text: str, name: str, label: str | None, **options: Any) -> None:
        parameters = {each.name: ParameterInfo() for each in vars(self)["_parameters"].values()}
        traced = TracedEnergy(type(self).__name__, self.LABEL, " ".join(text.split()), energy, parameters)
        if not isinstance(label, str | None):
            raise TypeError(f"label must be text, but got {label!r}")
        Interaction.__init__(self, traced, name, {**vars(self).pop("_given"), "label": label, **options})

    @property
    def label(self) -> str:
        return str(self.settings["label"] or super().label)

    def replace(self, /, **changes: Any) -> Self:
        if fixed := [key for key in changes if key in self.FIXED]:
            raise ValueError(f"{fixed[0]} of {self.name} cannot be changed: add a new term instead")
        return super().replace(**changes)


def as_particles(names: Iterable[str], particles: Any) -> tuple[tuple[str, ...], dict[str, Floats]]:
    """The names as written, and each one's column by its key."""
    names = (names,) if isinstance(names, str) else tuple(names)
    rows = checks.finite_array("particles", particles)
    rows = rows.reshape(-1, 1) if len(names) == 1 == rows.ndim else rows
    if len(names) != (rows.shape[1] if rows.ndim == 2 else rows.size):
        raise ValueError(
            f"particles has shape {rows.shape}: give a row of {len(names)} numbers for each atom"
        )
    return names, {parameter_key(name): rows[:, k] for k, name in enumerate(names)}


def pair_names(names: Iterable[str]) -> dict[str, Real]:
    """As the text has them: sigma1 and sigma2."""
    return {f"{name}{k}": end for name in names for k, end in enumerate(of_pair(parameter_key(name)), 1)}


def check_even(what: str, energy: Real, values: Values) -> None:
    """Refuse a pair energy that tells its atoms apart. Of symbols with no value, any will do."""
    arrays = {
        name[:-2] for name in energy.symbols if name.endswith((" i", " j")) and not name.startswith("table ")
    }
    swapped = substitute(energy, {a.name: b for x in arrays for a, b in (of_pair(x), of_pair(x)[::-1])})
    if swapped.key == energy.key:
        return
    rng, own = (
        np.random.default_rng(0),
        {key: values[key].numbers for key in arrays if isinstance(values.get(key), PerAtom)},
    )
    kinds = (
        np.unique(np.column_stack(list(own.values())), axis=0, return_index=True)[1]
        if own
        else np.zeros(1, int)
    )
    atoms = rng.choice(kinds, (2, 20_000))
    trial = {"r": rng.uniform(0.1, 1.0, atoms.shape[1]), **values}
    for key in sorted(arrays):
        both = own[key][atoms] if key in own else rng.uniform(0.1, 1.0, atoms.shape)
        trial |= {end.name: each for end, each in zip(of_pair(key), both, strict=True)}
    one, other = evaluate(energy, trial), evaluate(swapped, trial)
    if not np.allclose(one, other, rtol=1e-6, atol=1e-9, equal_nan=True):
        raise ValueError(
            f"{what} changes when particles 1 and 2 swap, but a pair has no order: make it symmetric"
        )
