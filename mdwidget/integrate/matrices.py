"""3x3 matrices as lists of rows, whose entries may be traced. They act on row vectors, from the right."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

Vector: TypeAlias = Sequence[Any]
Matrix: TypeAlias = Sequence[Vector]


def matrix(entry: Callable[[int, int], Any]) -> list[list[Any]]:
    return [[entry(a, b) for b in range(3)] for a in range(3)]


IDENTITY = matrix(lambda a, b: float(a == b))


def dot(u: Vector, v: Vector) -> Any:
    return sum(a * b for a, b in zip(u, v, strict=True))


def cross(u: Vector, v: Vector) -> list[Any]:
    return [u[k - 2] * v[k - 1] - u[k - 1] * v[k - 2] for k in range(3)]


def plus(one: Matrix, other: Matrix, times: Any = 1.0) -> list[list[Any]]:
    return matrix(lambda a, b: one[a][b] + times * other[a][b])


def transposed(one: Matrix) -> list[list[Any]]:
    return matrix(lambda a, b: one[b][a])


def product(one: Matrix, other: Matrix) -> list[list[Any]]:
    return matrix(lambda a, b: dot(one[a], transposed(other)[b]))


def contract(one: Matrix, other: Matrix) -> Any:
    """The sum of the products of like entries."""
    return sum(map(dot, one, other))


def inverse(one: Matrix) -> list[list[Any]]:
    cofactors = [cross(one[k - 2], one[k - 1]) for k in range(3)]
    determinant = dot(one[0], cofactors[0])
    return matrix(lambda a, b: cofactors[b][a] / determinant)
