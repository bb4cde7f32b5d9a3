"""All that a window's samples depend on beside its biases, as lines of text to compare."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base.checks import stable_repr
from ...forces.calculator import Calculator
from ...forces.interaction import Interaction
from ...io.stored_terms import stored
from ...simulation import Simulation

_OF_ATOMS = (
    "elements",
    "charge",
    "sigma",
    "epsilon",
    "exclusions",
    "special",
    "constraints",
    "fixed",
    "magnetic_moments",
)


def model_of(sim: Simulation, biases: Sequence[Interaction]) -> tuple[str, ...]:
    system = sim.system
    facts = [
        f"{system.n_atoms} atoms",
        *(f"the atoms' {key} {_digest(getattr(system, key))}" for key in _OF_ATOMS),
    ]
    for term in (term for term in sim.interactions if term.name in sim.enabled and term not in biases):
        settings = (
            [getattr(term.calculator, "parameters", None), term.info]
            if isinstance(term, Calculator)
            else stored(term)
        )
        facts.append(f"{term!r} {_digest(settings)}")
    if sim.barostat is not None:
        facts.append(repr(sim.barostat))
    elif sim.box is not None:
        facts.append(f"a box of {abs(np.linalg.det(sim.box)):.5g} nm^3")
    return tuple(facts)


def _digest(value: object) -> str:
    def plain(part: Any) -> Any:
        return part.tolist() if hasattr(part, "tolist") else stable_repr(part)

    text = json.dumps(value, default=plain, skipkeys=True)
    return f"(with the hash {hashlib.sha256(text.encode()).hexdigest()[:8]})"
