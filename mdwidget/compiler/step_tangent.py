"""The derivatives of a step's routines, from the same graphs, on the host."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base.checks import Floats
from ..expr.autodiff import tangent
from ..expr.evaluate import evaluate
from ..expr.graph import symbol
from .interpret import interpret
from .ir import Routine
from .lowering import Builder, Constants
from .step import Global, Step

_WORD = 2**32


def _change(name: str) -> str:
    return f"d {name}"  # with its space, it can be no variable's name


def move_tangent(step: Step, name: str, inverse_mass: Floats, changes: Mapping[str, Floats]) -> Floats:
    """How a fused move's velocity changes with its inputs, in which it is linear."""
    change = tangent(step.program.moves.velocities[name], {key: symbol(_change(key)) for key in changes})
    known = {
        **step.numbers,
        "inverse_mass": inverse_mass,
        **{_change(key): each for key, each in changes.items()},
    }
    return np.broadcast_to(evaluate(change, known), inverse_mass.shape).copy()


def philox(counter: tuple[int, int, int, int], seed: int) -> tuple[int, int, int, int]:
    """Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC11, 2011)."""
    (a, b, c, d), (high_key, low_key) = counter, divmod(seed, _WORD)
    for _ in range(10):
        first, second = divmod(a * 0xD2511F53, _WORD), divmod(c * 0xCD9E8D57, _WORD)
        a, b, c, d = second[0] ^ b ^ low_key, second[1], first[0] ^ d ^ high_key, first[1]
        low_key, high_key = (low_key + 0x9E3779B9) % _WORD, (high_key + 0xBB67AE85) % _WORD
    return a, b, c, d


@functools.lru_cache(maxsize=16)
def _with_tangents(operation: Global) -> Routine:
    seeds = {name: symbol(_change(name)) for name in ("kinetic", *operation.equations)}
    builder = Builder(Constants(()))
    outputs = {name: builder.lower(value) for name, value in operation.equations.items()}
    outputs |= {
        _change(name): builder.lower(tangent(value, seeds)) for name, value in operation.equations.items()
    }
    return builder.finish("with_tangents", "", outputs)


def operation_tangent(
    operation: Global, inputs: Mapping[str, float], changes: Mapping[str, float], draw: tuple[int, int, int]
) -> dict[str, float]:
    """How what an operation assigns changes with these. `draw` is the seed, the step and its place."""
    routine, (seed, step, stage) = _with_tangents(operation), draw
    values: dict[str, Any] = {str(each.data): 0.0 for each in routine.steps if each.op == "input"}
    values |= {**inputs, **{_change(name): change for name, change in changes.items()}, "again": 1}
    passes = 0
    while values["again"]:
        blocks = [philox((2 * passes + k, step % _WORD, step // _WORD, stage), seed) for k in range(2)]
        values |= {f"uniform_{k}": (word + 0.5) / _WORD for k, word in enumerate(blocks[0] + blocks[1])}
        values = {name: np.float64(value) for name, value in (values | {"passes": passes}).items()}
        values, passes = values | interpret(routine, values, np.zeros(0), np.zeros(0)), passes + 1
    return {name: float(values[_change(name)]) for name in operation.equations}
