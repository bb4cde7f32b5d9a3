"""Stencils against exact matrices and SymPy, on NumPy and CuPy arrays."""

import math

import numpy as np
import pytest
import scipy.sparse
import sympy
from support.kernels import linked

import mdwidget as md
from mdwidget.backends.gpu import machine_code


@md.stencil
def upwind(u, i):
    return -0.2 * (u[i] - u[i - 1])


def rough(u, i, nu, m, where):
    flux = where(u[i] > 0, u[i] * (u[i] - u[i - 1]), u[i] * (u[1 + i] - u[i]))
    return -flux + nu**2 * m.exp(u[i + 2]) * m.sin(u[i - 2]) / m.sqrt(1 + u[i + 1] ** 2) + m.tanh(nu * u[i])


@md.stencil
def nonlinear(u, i, nu=0.3):
    return rough(u, i, nu, np, md.math.where)


def by_sympy(values, nu):
    """The values and the Jacobian."""
    n, symbols = len(values), sympy.symbols(f"u:{len(values)}", real=True)
    ring = {k: symbols[k % n] for k in range(-2, n + 2)}
    at = dict(zip(symbols, map(float, values), strict=True))
    rows = sympy.Matrix([rough(ring, i, nu, sympy, lambda c, a, b: a if c.subs(at) else b) for i in range(n)])
    return np.array(rows.subs(at), float).ravel(), np.array(rows.jacobian(symbols).subs(at), float)


@pytest.fixture(params=["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def xp(request):
    return __import__(request.param)


def host(xp, result):
    """Checks that the result is of the kind that went in."""
    if hasattr(result, "nnz"):
        assert type(result).__module__.startswith("scipy." if xp is np else "cupyx.")
        assert result.format == "csr"
    else:
        assert isinstance(result, xp.ndarray)
    return result if xp is np else result.get()


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_upwind_on_201_points_is_exact(xp, real):
    u, seed = np.random.default_rng(0).random(201).astype(real), np.eye(201, dtype=real)[0]
    exact = (0.2 * (np.eye(201, k=-1) + np.eye(201, k=200) - np.eye(201))).astype(real)
    value, change = upwind(xp.asarray(u)), upwind.jvp(xp.asarray(u), xp.asarray(seed))
    dense, sparse = (upwind.jacobian(xp.asarray(u), sparse=sparse) for sparse in (False, True))
    assert value.dtype == change.dtype == dense.dtype == sparse.dtype == real
    np.testing.assert_allclose(host(xp, value), -0.2 * (u - np.roll(u, 1)), rtol=0, atol=np.finfo(real).eps)
    np.testing.assert_array_equal(host(xp, change), np.array([-0.2, 0.2] + [0] * 199, real))
    np.testing.assert_array_equal(host(xp, dense), exact)
    np.testing.assert_array_equal(host(xp, sparse).toarray(), exact)


def test_upwind_on_a_million_points(xp):
    n = 1_000_000
    u, direction = np.random.default_rng(1).random((2, n))
    exact = scipy.sparse.diags([-0.2, 0.2, 0.2], [0, -1, n - 1], shape=(n, n), format="csr")
    matrix = host(xp, upwind.jacobian(xp.asarray(u), sparse=True))
    for part in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(matrix, part), getattr(exact.sorted_indices(), part))
    np.testing.assert_allclose(host(xp, upwind(xp.asarray(u))), exact @ u, rtol=0, atol=1e-15)
    change = upwind.jvp(xp.asarray(u), xp.asarray(direction))
    np.testing.assert_allclose(host(xp, change), exact @ direction, rtol=0, atol=1e-15)
    with pytest.raises(MemoryError, match=r"8,000\.0 GB.*sparse=True"):
        upwind.jacobian(xp.asarray(u))


@pytest.mark.parametrize("n, real", [(1, "f8"), (2, "f8"), (4, "f8"), (9, "f8"), (9, "f4")])
def test_nonlinear_stencil_matches_sympy(xp, n, real):
    """It is five points wide, so on the shorter arrays several of its points are one."""
    u, direction = np.random.default_rng(n).normal(size=(2, n)).astype(real)
    value, jacobian = by_sympy(u, 0.7)
    given, close = xp.asarray(u), {"rtol": 0, "atol": 1e-12 if real == "f8" else 1e-5}
    np.testing.assert_allclose(host(xp, nonlinear(given, nu=0.7)), value, **close)
    change = nonlinear.jvp(given, xp.asarray(direction), nu=0.7)
    np.testing.assert_allclose(host(xp, change), jacobian @ direction, **close)
    np.testing.assert_allclose(host(xp, nonlinear.jacobian(given, nu=0.7)), jacobian, **close)
    sparse = host(xp, nonlinear.jacobian(given, sparse=True, nu=0.7))
    assert sparse.nnz == n * min(n, 5)
    np.testing.assert_allclose(sparse.toarray(), jacobian, **close)


def test_strided_and_integer_arrays_and_lists(xp):
    squares = np.arange(20) ** 2
    expected = -0.2 * (squares[::-2] - np.roll(squares[::-2], 1))
    for u in (xp.asarray(squares)[::-2], xp.asarray(squares.astype(float))[::-2]):
        for result in (upwind(u), upwind.jvp(u, squares[::-2].tolist()), upwind.jvp(u.tolist(), u)):
            assert result.dtype == np.float64
            np.testing.assert_allclose(host(xp, result), expected)
        np.testing.assert_array_equal(host(xp, u), squares[::-2])
    np.testing.assert_array_equal(upwind([1, 0, 0]), [-0.2, 0.2, 0])


def test_constant_result(xp):
    three, u = md.stencil(lambda u, i: 3), xp.ones(4)
    np.testing.assert_array_equal(host(xp, three(u)), [3.0] * 4)
    np.testing.assert_array_equal(host(xp, three.jvp(u, u)), np.zeros(4))
    np.testing.assert_array_equal(host(xp, three.jacobian(u)), np.zeros((4, 4)))
    np.testing.assert_array_equal(host(xp, three.jacobian(u, sparse=True)).toarray(), np.zeros((4, 4)))


def test_the_branch_not_taken_may_be_undefined(xp):
    root = md.stencil(lambda u, i: md.math.where(u[i] > 0, np.sqrt(u[i]), 0))
    np.testing.assert_array_equal(host(xp, root.jvp(xp.asarray([-1.0, 0, 4]), xp.ones(3))), [0, 0, 0.25])


# Each is infinitely steep, or overflows, at x = 0.
STEEP = {
    "root": np.sqrt,
    "power": lambda x: x**0.3,
    "inverse-root": lambda x: x**-0.5,
    "log": np.log,
    "inverse": lambda x: 1 / x,
    "acos": lambda x: np.arccos(1 - x),
    "asin": lambda x: np.arcsin(x - 1),
    "cbrt": np.cbrt,
    "angle": lambda x: np.arctan2(x, x**2),
    "nested": lambda x: np.sin(np.sqrt(np.sqrt(x))),
    "entropy": lambda x: x * np.log(x),
    "overflow": lambda x: np.exp(1 / (x + 1e-3)),
}


@pytest.mark.parametrize("name", STEEP)
def test_a_point_at_rest_adds_nothing_however_steep(xp, name):
    steep = md.stencil(lambda u, i: STEEP[name](u[i]) + 3 * u[i + 1])
    u = xp.asarray([0.0, 0.5, 0.25])
    np.testing.assert_array_equal(host(xp, steep.jvp(u, xp.zeros(3))), 0)
    assert host(xp, steep.jvp(u, xp.asarray([0.0, 1, 0])))[0] == 3
    assert not np.isfinite(host(xp, steep.jvp(u, xp.asarray([1.0, 0, 0])))[0])


# A function of x, y and a parameter that is 0, and its slopes along x and y at x = y = 0.
AT_ZERO = {
    "root-times-zero": (lambda x, y, p: np.sqrt(x) * y, [0, 0]),
    "root-times-one": (lambda x, y, p: np.sqrt(x) * (1 + y), [math.inf, 0]),
    "root-of-product": (lambda x, y, p: np.sqrt(x * y), [0, 0]),
    "root-switched-off": (lambda x, y, p: p * np.sqrt(x) + y, [0, 1]),
    "three-halves": (lambda x, y, p: x * np.sqrt(x) + np.sqrt(y) ** 3, [0, 0]),
    "root-squared": (lambda x, y, p: np.sqrt(x) ** 2 * (2 + y), [2, 0]),
    "zeroth-power": (lambda x, y, p: x**p + y, [0, 1]),
}


@pytest.mark.parametrize("name", AT_ZERO)
def test_jvp_and_jacobian_are_right_where_a_root_is_zero(xp, name):
    function, slopes = AT_ZERO[name]
    stencil, u = md.stencil(lambda u, i, p=0.0: function(u[i], u[i + 1], p)), xp.zeros(2)
    assert host(xp, stencil.jacobian(u))[0].tolist() == slopes
    assert [host(xp, stencil.jvp(u, direction))[0] for direction in xp.eye(2)] == slopes


def test_the_guards_change_no_finite_derivative(xp):
    def formula(x, y):
        return (
            np.sqrt(x) ** 3 * y / np.log(1 + x) + x**y + y**y * np.sqrt(y) + np.arctan2(x, x) + np.arccos(y)
        )

    stencil = md.stencil(lambda u, i: formula(u[i], u[i - 1]))
    u, direction = np.random.default_rng(0).uniform(0.1, 0.9, (2, 20))
    differences = (stencil(u + 1e-6 * direction) - stencil(u - 1e-6 * direction)) / 2e-6
    np.testing.assert_allclose(host(xp, stencil.jvp(xp.asarray(u), xp.asarray(direction))), differences, 1e-6)


BAD_FUNCTIONS = {
    "fixed-point": (lambda u, i: u[0], r"not u\[0\]: write u\[i\]"),
    "stride": (lambda u, i: u[2 * i], r"not u\[2 ?\* ?i\]"),
    "half": (lambda u, i: u[i + 0.5], r"whole number, not u\[.*0\.5"),
    "slice": (lambda u, i: u[i - 1 : i + 1], "not a slice"),
    "if": (lambda u, i: u[i] if u[i] > 0 else 0, r"point to point: write md\.math\.where\(u\[i\]"),
    "length": (lambda u, i: u[(i + 1) % len(u)], "wrap around"),
    "modulo": (lambda u, i: u[(i + 1) % 5], "cannot use %.*wrap around"),
    "whole-array": (lambda u, i: np.roll(u, 1)[i], "single points"),
    "index-as-number": (lambda u, i: i * u[i], "uses i as a number"),
    "no-return": (lambda u, i: None, "returned nothing"),
    "two-results": (lambda u, i: (u[i], u[i]), "a stencil is built from single real numbers"),
    "no-index": (lambda u: 1, r"\(u, i\)"),
    "no-default": (lambda u, i, c: c, r"pass c=\.\.\."),
    "taken-name": (lambda u, i, sparse=1: 1, "another name"),
}


@pytest.mark.parametrize("case", BAD_FUNCTIONS)
def test_bad_function(case):
    function, message = BAD_FUNCTIONS[case]
    with pytest.raises(TypeError, match=message):
        md.stencil(function)(np.ones(5))


def test_bad_arguments(xp):
    for shape in ((3, 3), (0,), ()):
        with pytest.raises(ValueError, match="one-dimensional"):
            upwind(xp.ones(shape))
    with pytest.raises(ValueError, match="direction has 4 points and u has 3"):
        upwind.jvp(xp.ones(3), xp.ones(4))
    with pytest.raises(TypeError, match="real numbers"):
        upwind(xp.ones(3, complex))
    with pytest.raises(ValueError, match="did you mean 'nu'"):
        nonlinear(xp.ones(3), nuu=1)


def test_a_new_parameter_value_or_length_compiles_nothing():
    one, other = nonlinear.trace({}).slopes(5), nonlinear.trace({"nu": 2}).slopes(10**6)
    assert one.source() == other.source()
    assert not np.array_equal(one.constants, other.constants)


@pytest.fixture
def toolchain():
    pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
    from mdwidget.backends.gpu import toolchain

    return toolchain


@pytest.mark.slow
@pytest.mark.parametrize(
    "function, precision",
    [
        (nonlinear, "single"),
        (nonlinear, "double"),
        (md.stencil(lambda u, i: 3), "double"),
        (md.stencil(lambda u, i, p=2.0: p * u[i - 1] * np.sqrt(u[i]) + u[i] ** p), "single"),
    ],
    ids=["nonlinear-single", "nonlinear-double", "constant-double", "roots-single"],
)
def test_kernels_compile_with_no_gpu(toolchain, function, precision):
    traced = function.trace({})
    for name, formulas in (
        ("apply", traced.jvp()),
        ("dense", traced.slopes(9)),
        ("sparse", traced.slopes(9)),
    ):
        kernel = linked(f"stencil.{name}", formulas.source(), precision)
        assert machine_code.build(kernel, precision, (7, 5))[:4] == b"\x7fELF"


@pytest.mark.slow
@pytest.mark.parametrize("n", [3, 9])
def test_kernels_as_plain_python_match_sympy(toolchain, n):
    from mdwidget.backends.gpu.kernels import externals
    from mdwidget.backends.gpu.kernels import stencil as kernels

    def launch(name, formulas, *results):
        scope = {**vars(math), "real": float, "where": md.math.where, "reciprocal": np.reciprocal}
        scope["rsqrt"] = lambda x: x**-0.5
        exec(formulas.source(), scope)
        threads = iter(range(n + 2)).__next__
        definitions = {externals.stencil_point: scope["stencil_point"], kernels.thread_index: threads}
        kernel = toolchain.link(getattr(kernels, name), definitions)
        for _ in range(n + 2):
            kernel(u, direction, n, formulas.constants, *results)
        return results

    u, direction = np.random.default_rng(n).normal(size=(2, n))
    (value, jacobian), traced, size = by_sympy(u, 0.3), nonlinear.trace({}), n * min(n, 5)
    np.testing.assert_allclose(*launch("apply", traced.value(), np.zeros(n)), value)
    np.testing.assert_allclose(*launch("apply", traced.jvp(), np.zeros(n)), jacobian @ direction)
    np.testing.assert_allclose(*launch("dense", traced.slopes(n), np.zeros(n * n)), jacobian.ravel())
    rows = launch("sparse", traced.slopes(n), np.zeros(size), np.zeros(size, int), np.zeros(n + 1, int))
    matrix = scipy.sparse.csr_matrix(rows, shape=(n, n))
    assert matrix.has_canonical_format
    np.testing.assert_allclose(matrix.toarray(), jacobian)
