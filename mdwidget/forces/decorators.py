"""The decorators that turn an energy function into a kind of interaction."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, overload

from ..base import checks
from ..expr.graph import Real, as_real, symbol
from .bias import Bias, as_variables
from .by_species import stem_of
from .interaction import Interaction, ParameterInfo, TracedEnergy, snake_case
from .listed import ATOM_PROPERTIES, Angle, Bond, External, Torsion
from .pair import Pair
from .parts import PAIR_PROPERTIES, TIME
from .symmetry import check_symmetric
from .triplet import Triplet

EnergyFunction = Callable[..., Any]
# A coordinate may have any name, except one that is known to mean something else.
_MISTAKEN_FOR = {
    "cos_theta": (r"(theta|angle|phi)_?[ijk]*|r_?(jk|kj)", "the cosine of the angle between the two arms"),
    "theta": (r"cos(ine)?_?(theta|angle)?", "the angle itself, in radians"),
    "phi": (r"cos(ine)?_?(phi|theta|angle)?", "the angle itself, in radians"),
    "rho": (r"r|r_?ij|distance", "the sum of the density over the neighbours"),
    "zeta": (r"r_?ik|cos_?theta|b_?ij", "the sum of the environment over the other neighbours"),
}


class Definition:
    """A kind of interaction: call it with parameter values to get one."""

    def __init__(
        self, function: EnergyFunction, decorator: Decorator, label: str | None, options: Mapping[str, Any]
    ) -> None:
        self.__name__ = function.__name__.strip("<>")
        self.__doc__ = inspect.getdoc(function)
        self.__module__ = function.__module__
        self.function: Callable[..., Real] = function
        self.decorator, self.options = decorator, options
        self._label = label or self.__name__
        self._symbols: dict[str, str] = {}
        self._parameters: dict[str, ParameterInfo] = {}
        self._read_signature()

    def _read_signature(self) -> None:
        kind, coordinates = self.decorator.kind, self.decorator.coordinates
        arguments = list(inspect.signature(self.function).parameters.values())
        variable = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        if len(arguments) < len(coordinates) or any(argument.kind in variable for argument in arguments):
            raise TypeError(
                f"{self.__name__} must take {', '.join(coordinates)} first, then its parameters by name"
            )
        if TIME in self.decorator.supplied:  # it may stand anywhere
            arguments.sort(key=lambda argument: argument.name == TIME)
        for argument, coordinate in zip(arguments, coordinates, strict=False):
            if argument.name in {*coordinates, *self.decorator.supplied} - {coordinate}:
                raise TypeError(
                    f"{self.__name__} has {argument.name} in the place of {coordinate}: "
                    f"put {', '.join(coordinates)} first"
                )
            mistaken, meaning = _MISTAKEN_FOR.get(coordinate, ("", ""))
            if argument.name != coordinate and re.fullmatch(mistaken, argument.name):
                raise TypeError(
                    f"{self.__name__} has {argument.name} in the place of {coordinate}, which is {meaning}: "
                    f"write it as a function of {', '.join(coordinates)}"
                )
            self._symbols[argument.name] = coordinate
        for argument in arguments[len(coordinates) :]:
            key, default = argument.name, argument.default
            self._symbols[key] = key
            if key == TIME and key in self.decorator.supplied:
                if default is not argument.empty and not (isinstance(default, int | float) and default == 0):
                    raise TypeError(
                        f"t of {self.__name__} is the time, so its default would be ignored: remove the "
                        "default, or give the parameter another name"
                    )
            elif key in self.decorator.supplied:
                if default is not argument.empty:
                    raise TypeError(
                        f"{key} of {self.__name__} comes from the atoms or the options, so its default would "
                        f"be ignored: remove the default, or give the parameter another name"
                    )
            elif (stem := stem_of(key) if kind.BY_ARM else key) in (*coordinates, *kind.OPTIONS, "name"):
                raise TypeError(f"{key} cannot be a parameter of {self.__name__}: give it another name")
            else:
                if not isinstance(default, ParameterInfo):
                    default = ParameterInfo(
                        None if default is argument.empty else checks.number(key, default)
                    )
                if self._parameters.setdefault(stem, default) != default:
                    raise TypeError(
                        f"{stem}_ij and {stem}_ik of {self.__name__} are one parameter: give both one default"
                    )

    def __call__(self, /, *indices: Any, name: str | None = None, **settings: Any) -> Any:
        if indices:
            if len(indices) > 1 or "indices" not in self.decorator.kind.OPTIONS or "indices" in settings:
                first = next(iter({**self._parameters, **self.decorator.kind.OPTIONS}))
                raise TypeError(f"{self.__name__} takes its parameters by name, as in {first}=...")
            settings["indices"] = indices[0]
        name = snake_case(self.__name__) if name is None else name
        return self.decorator.kind(self.trace(), name, settings)

    def trace(self) -> TracedEnergy:
        """Tracing at each call picks up the present value of every global that the function reads."""
        call = inspect.signature(self.function).bind_partial()
        call.arguments.update({key: symbol(role) for key, role in self._symbols.items()})
        result: Real | None = self.function(*call.args, **call.kwargs)
        if result is None:
            raise TypeError(f"{self.__name__} returned nothing: end it with `return` and the energy")
        summary = " ".join((self.__doc__ or "").split("\n\n")[0].split())
        energy = as_real(result)
        if issubclass(self.decorator.kind, Pair):
            check_symmetric(f"the energy of {self.__name__}", energy)
        arguments = self.decorator.coordinates if issubclass(self.decorator.kind, Bias) else ()
        return TracedEnergy(
            self.__name__, self._label, summary, energy, self._parameters, self.options, arguments
        )

    @property
    def __signature__(self) -> inspect.Signature:
        """What Jupyter's help and the reference show."""
        kind, Argument = self.decorator.kind, inspect.Parameter
        defaults = {key: parameter.default for key, parameter in self._parameters.items()}
        defaults = {**defaults, **kind.OPTIONS, **self.options, "name": None}
        required = {*self._symbols.values(), *kind.REQUIRED}  # with the cutoff, if the function takes it
        arguments = [
            Argument(
                key,
                Argument.POSITIONAL_OR_KEYWORD if key == "indices" else Argument.KEYWORD_ONLY,
                default=Argument.empty if default is None and key in required else default,
            )
            for key, default in defaults.items()
        ]
        return inspect.Signature(sorted(arguments, key=lambda argument: argument.kind))

    def __reduce__(self) -> str:
        return self.function.__qualname__  # pickled by name, as a function or a class is

    def __instancecheck__(self, other: object) -> bool:
        return isinstance(other, self.decorator.kind) and other.traced.title == self.__name__

    def __repr__(self) -> str:
        return f"<interaction {self.__name__}{self.__signature__}>"


class BiasDefinition(Definition):
    """A kind of bias: call it with collective variables, and parameter values by name, to get one."""

    def _read_signature(self) -> None:
        """Which arguments are variables is known only once it is called."""
        self._arguments = dict(inspect.signature(self.function).parameters)
        self._arguments.pop(TIME, None)
        self._with_variables(1)

    def _with_variables(self, count: int) -> Definition:
        leading = list(self._arguments.values())[:count]
        if len(leading) < count or any(argument.default is not argument.empty for argument in leading):
            raise TypeError(
                f"{self.__name__} cannot take {count} collective variable{'s' * (count > 1)}: it needs a "
                "leading argument with no default for each, and takes its parameters by name"
            )
        decorator = Decorator(Bias, tuple(argument.name for argument in leading), (TIME,))
        return Definition(self.function, decorator, self._label, self.options)

    def __call__(self, /, *variables: Any, name: str | None = None, **settings: Any) -> Any:
        if not variables:
            variables = (settings.pop("variables", None),)
        given = as_variables(self.__name__, variables[0] if len(variables) == 1 else variables)
        return self._with_variables(len(given))(name=name, variables=given, **settings)

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.Signature(list(self._arguments.values()))


class Decorator:
    """Turns an energy function, in kJ/mol, into a kind of interaction.

    Use it bare, or with `label=` for the checkbox and defaults for options such as `truncation=`.
    """

    def __init__(
        self, kind: type[Interaction], coordinates: tuple[str, ...], supplied: tuple[str, ...]
    ) -> None:
        self.kind, self.coordinates, self.supplied = kind, coordinates, supplied
        self.__doc__ = f"{inspect.getdoc(Decorator)}\n\n{inspect.getdoc(kind)}"

    @overload
    def __call__(self, function: EnergyFunction, /) -> Definition: ...

    @overload
    def __call__(
        self, /, *, label: str | None = None, **options: Any
    ) -> Callable[[EnergyFunction], Definition]: ...

    def __call__(self, function: Any = None, /, *, label: str | None = None, **options: Any) -> Any:
        if not isinstance(label, str | None):
            raise TypeError(f"label must be text, but got {label!r}")
        for key in options:
            checks.one_of("option", key, self.kind.OPTIONS)

        def define(function: EnergyFunction) -> Definition:
            if not inspect.isfunction(function):
                raise TypeError(f"this decorator takes an energy function, but got {function!r}")
            return (BiasDefinition if self.kind is Bias else Definition)(function, self, label, options)

        return define if function is None else define(function)

    def of_kind(self, kind: type[Interaction]) -> Decorator:
        return Decorator(kind, self.coordinates, self.supplied)


pair = Decorator(Pair, ("r",), (*PAIR_PROPERTIES, "cutoff"))
triplet = Decorator(Triplet, ("rij", "rik", "cos_theta"), ("cutoff", "cutoff_ij", "cutoff_ik"))
bond = Decorator(Bond, ("r",), ())
angle = Decorator(Angle, ("theta",), ())
torsion = Decorator(Torsion, ("phi",), ())
external = Decorator(External, ("x", "y", "z"), (*ATOM_PROPERTIES, TIME))
bias = Decorator(Bias, (), (TIME,))
