"""Which entry of the catalogue, or which decorator, an interaction came from."""

import functools
from collections.abc import Callable

from . import decorators
from .catalogue import bonded, covalent, electrostatics, ewald, external, gravity, molecular, van_der_waals
from .decorators import Decorator, Definition
from .interaction import Interaction, TracedEnergy
from .metadynamics import Metadynamics
from .tabulated import Tabulated
from .two_functions import BondOrder, Embedding

CATALOGUE: dict[str, Definition] = {
    name: entry
    for module in (bonded, covalent, electrostatics, ewald, external, gravity, van_der_waals)
    for name, entry in vars(module).items()
    if isinstance(entry, Definition)
}
# The built-in terms that are no single energy function. Each is made again from its settings and its name.
CLASSES: dict[str, Callable[..., Interaction]] = {
    kind.__name__: kind for kind in (BondOrder, Embedding, Metadynamics, Tabulated)
}
for _name in molecular.__all__:
    _entry = getattr(molecular, _name)
    (CATALOGUE if isinstance(_entry, Definition) else CLASSES)[f"molecular.{_name}"] = _entry
DECORATORS: dict[str, Decorator] = {
    name: entry for name, entry in vars(decorators).items() if isinstance(entry, Decorator)
}


@functools.cache
def _traced(name: str) -> TracedEnergy:
    return CATALOGUE[name].trace()


def catalogue_name(term: Interaction) -> str | None:
    """Its name after `md.`; None for a user's own term, even one that is named like a built-in one."""
    name = "molecular." * isinstance(term, molecular.WithExceptions) + term.traced.title
    entry = CATALOGUE.get(name)
    if entry is None or type(term) is not entry.decorator.kind:
        return None
    known, own = _traced(name), term.traced
    same = known.energy.key == own.energy.key and known.parameters.keys() == own.parameters.keys()
    return name if same else None


def class_name(term: Interaction) -> str | None:
    return next((name for name, kind in CLASSES.items() if type(term) is kind), None)


def decorator_name(term: Interaction) -> str:
    return next(name for name, decorator in DECORATORS.items() if isinstance(term, decorator.kind))
