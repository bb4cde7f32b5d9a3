"""The decorators, as a notebook meets them."""

import math
import pickle

import numpy as np
import pytest
import scipy.special

import mdwidget as md
from mdwidget.compiler.bind import assemble

POSITIONS = np.array([[0.1, 0.3, 0.0], [0.0, 0.0, 0.1], [0.4, 0.0, 0.1], [0.5, 0.1, 0.5]])
CHARGES = np.array([1.0, -0.5, 0.25, 2.0])
SYSTEM = md.System(POSITIONS, charge=CHARGES)
ROWS = {
    "pair": (),
    "bond": ([(0, 2)],),
    "angle": ([(0, 1, 2)],),
    "torsion": ([(0, 1, 2, 3)],),
    "external": (),
}


def simulate(*terms, backend="cpu"):
    return md.Simulation(SYSTEM, terms, backend=backend, precision="double")


def length(v):
    return np.sqrt(v @ v)


def coordinates(kind, x):
    """In a form that takes complex positions, which gives exact derivatives."""
    a, b, c = np.diff(x, axis=0)
    m, n = np.cross(a, b), np.cross(b, c)
    return {
        "pair": [length(x[i] - x[j]) for i in range(4) for j in range(i)],
        "bond": [length(a + b)],
        "angle": [np.arccos(-a @ b / length(a) / length(b))],
        "torsion": [np.sign((a @ n).real) * np.arccos(m @ n / length(m) / length(n))],
        "external": x[:, 0] * x[:, 1] + CHARGES * x[:, 2],
    }[kind]


def check(sim, energy):
    nudges = 1e-30j * np.eye(12).reshape(12, 4, 3)
    forces = [-energy(POSITIONS + nudge).imag / 1e-30 for nudge in nudges]
    assert sim.potential_energy() == pytest.approx(energy(POSITIONS), rel=1e-9)
    np.testing.assert_allclose(sim.forces().ravel(), forces, rtol=1e-8, atol=1e-9)


def shape(s, k=1.5):
    return k * np.exp(-s) + md.math.sin(2 * s) + s**3


@pytest.mark.slow
def test_all_five_kinds_fused_and_alone(backend):
    def field(x, y, z, q, k=1.5):
        return shape(x * y + q * z, k)

    terms = [
        getattr(md, kind)(field if kind == "external" else shape)(*ROWS[kind], name=kind, k=2.5)
        for kind in ROWS
    ]
    sim = simulate(*terms, backend=backend)
    for kinds in [list(ROWS), *([kind] for kind in ROWS if backend == "cpu")]:
        sim.select(kinds)
        check(sim, lambda x, kinds=kinds: sum(shape(s, 2.5) for kind in kinds for s in coordinates(kind, x)))


SPELLINGS = {
    "numpy": lambda r: np.power(r, -3) + np.square(r) * np.sqrt(r) + np.pi * np.arctan(r),
    "scipy": lambda r: scipy.special.erfc(r),
    "where": lambda r: np.where(np.real(r) < 0.45 if isinstance(r, np.number) else r < 0.45, r**2, 1 / r),
    "python_sum": lambda r: sum(c * r**n for n, c in enumerate([1, 2, 3])) + math.sqrt(2) * pow(r, 2),
    "numpy_numbers": lambda r: np.float32(2) * r + np.sum([r, r**2]) + np.int64(3) / r,
    "positional_only": lambda r, /, *, k=2.0: k * r,
    "no_r": lambda r, k=2.0: k + 0 * r,
    "number": lambda r: 3,
}


@pytest.mark.parametrize("kind", ["pair", "bond"])
@pytest.mark.parametrize("case", SPELLINGS)
def test_spellings(case, kind):
    function = SPELLINGS[case]
    sim = simulate(getattr(md, kind)(function)(*ROWS[kind]))
    check(sim, lambda x: sum(function(r) for r in coordinates(kind, x)))


def horner(r):
    total = 0
    for n in range(600):
        total = total * r + 1 / (n + 1)
    return total


def nested(r):
    for _ in range(200):
        r = 0.01 + 1 / (0.001 + 1 / r)
    return r


def roots(r):
    for _ in range(300):
        r = np.sqrt(2 * r)
    return r


@pytest.mark.slow
@pytest.mark.parametrize("function", [horner, nested, roots])
def test_long_chains_compile_and_pickle(function):
    sim = simulate(pickle.loads(pickle.dumps(md.pair(function)())))
    check(sim, lambda x: sum(function(r) for r in coordinates("pair", x)))


@pytest.mark.parametrize(
    "function, message",
    [
        (lambda r: r if r < 1 else 0, "md.math.where"),
        (lambda r: max(r, 1), "md.math.maximum"),
        (lambda r: math.exp(r), "md.math.exp"),
        (lambda r: np.floor(r), "np.floor cannot"),
        (lambda r, n=3: sum(r**k for k in range(n)), "plain number"),
        (lambda r: None, "returned nothing"),
        (lambda r: (r, -1), "single real numbers"),
        (lambda sigma, d: sigma / d, "put r first"),
        (lambda r, sigma=0.3: sigma / r, "comes from the atoms"),
        (lambda r, tail=1: r, "another name"),
        (lambda r, k: k * r, "pass k="),
    ],
)
def test_mistakes_name_their_remedy(function, message):
    with pytest.raises(TypeError, match=message):
        md.pair(function)()


def test_a_cell_that_is_run_again_gives_the_new_physics(backend):
    cell, scope = "@md.pair\ndef mine(r):\n    return depth * r**{}", {"md": md}
    sim = simulate(backend=backend)
    for depth, power in [(1, 2), (1, 3), (2, 3)]:
        scope["depth"] = depth
        exec(cell.format(power), scope)
        sim.add(scope["mine"]())
        assert sim.enabled == ("mine",)
        check(sim, lambda x, d=depth, p=power: sum(d * r**p for r in coordinates("pair", x)))


PARAMETERS = [
    "lambda_", "\u03c3", "\u03b5", "real", "a", "b", "row", "values", "energy", "table", "ax",
    "self", "_", "r2", "force", "i", "VECTOR", "label", "constant", "times_force0", "dr",
]  # fmt: skip
NAMES = [
    "real", "if", "dU", "r", "gradient", "atom", "NO", "pair", "listed", "inverse", "a", "\u03c3", "\u03b5",
    "2", 'x"""\'\\ #', "a b", "a_b",
]  # fmt: skip


def awkward_terms(kind, names):
    arguments = ", ".join(f"{key}={index + 1}" for index, key in enumerate(PARAMETERS))
    body = " + ".join(f"1 / (4 + {key} + r)" for key in PARAMETERS)
    function = eval(f"lambda r, {arguments}: {body}")
    rowwise = {key: [index + 1.0] for index, key in enumerate(PARAMETERS) if index % 2 and kind != "pair"}
    return function, [getattr(md, kind)(function)(*ROWS[kind], name=name, **rowwise) for name in names]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["pair", "bond", "torsion"])
def test_awkward_names_mean_the_same_in_the_kernel_and_in_its_source(kind):
    function, terms = awkward_terms(kind, NAMES)
    sim = simulate(*terms)
    check(sim, lambda x: len(terms) * sum(function(s) for s in coordinates(kind, x)))
    assert sim.kernel_source.isascii() and "\\" not in sim.kernel_source

    # The CPU runs another printing of the same steps. This one is what a GPU compiles.
    program, arguments = assemble({term.name: term.parts_in(SYSTEM, None) for term in terms}, SYSTEM)
    scope = {name: getattr(md.math, name) for name in md.math.__all__}
    scope |= {"real": float, "math": math, "reciprocal": lambda x: 1 / x, "rsqrt": lambda x: x**-0.5}
    exec(program.source, scope)
    if kind == "pair":
        force = scope["pair_force"](0.25, (), (), arguments.constants, arguments.table)
        assert force * 0.5 == pytest.approx(-len(terms) * function(0.5 + 1e-30j).imag / 1e-30)
    for index, rows in enumerate(arguments.rows):
        vectors = [*np.diff(POSITIONS[rows.indices[0]], axis=0), None, None][:3]
        _, (energy, gradient, *_) = scope["listed_row"](
            index, *vectors, rows.values[0], 0, arguments.constants, arguments.table
        )
        assert energy == pytest.approx(sim.potential_energy() / len(terms))
        np.testing.assert_allclose(gradient, sim.forces()[0] / len(terms), atol=1e-8)


@pytest.mark.slow
def test_awkward_names_on_every_backend(backend):
    function, pairs = awkward_terms("pair", ["atom", 'x"""\u03c3'])
    _, torsions = awkward_terms("torsion", ["gradient", "NO"])
    sim = simulate(*pairs, *torsions, backend=backend)
    check(sim, lambda x: 2 * sum(function(s) for kind in ("pair", "torsion") for s in coordinates(kind, x)))


@pytest.mark.slow
def test_awkward_names_and_formulas_compile_to_ptx():
    pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
    from mdwidget.backends.gpu import machine_code, toolchain
    from mdwidget.backends.gpu.kernels import measuring

    typed = md.Formula("where(r < 1 and r > 0.2 or 1 < 2, r^a, atan(r)) + (r > a)*erfc(r)", a=1.5)
    terms = [*awkward_terms("pair", ["atom"])[1], *awkward_terms("torsion", ["gradient"])[1], typed]
    program, _ = assemble({term.name: term.parts_in(SYSTEM, None) for term in terms}, SYSTEM)
    assert "mdwidget_measuring_measure" in machine_code.to_ptx(
        toolchain.link_program(measuring.measure, program, toolchain.StepFacts(), "single"), "single", (7, 5)
    )


def test_a_name_is_one_line():
    with pytest.raises(ValueError, match="printable"):
        md.Formula("r", name="a\nb")
