"""The generated source, run as the plain Python that it is."""

import ast
import math

import numpy as np
import pytest
from support.expressions import EXPRESSIONS, X, Y
from support.oracle import pair_sum
from support.systems import THREE, mixture, three_terms

import mdwidget as md
from mdwidget.compiler.bind import assemble
from mdwidget.expr import math as traced
from mdwidget.expr.autodiff import derivative
from mdwidget.expr.evaluate import NUMERIC, evaluate
from mdwidget.expr.graph import symbol
from mdwidget.forces.decorators import pair

SCOPE = {**NUMERIC, "real": np.float64, "math": math, "reciprocal": np.reciprocal, "rsqrt": lambda x: x**-0.5}


def compiled(terms, system=None):
    system = system or mixture(8, (3, 3, 3))
    program, arguments = assemble({term.name: term.parts_in(system, None) for term in terms}, system)
    module = dict(SCOPE)
    exec(program.source, module)
    return program, arguments, module


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("varying", [False, True], ids=["parameter", "per_atom"])
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_the_source_computes_the_graph(name, varying):
    """As a parameter, y and all that follows from it is hoisted; as a charge, it is not."""
    function = EXPRESSIONS[name]
    node = function(traced, symbol("x"), symbol("y"))
    by_atom, given = (lambda r, qi, qj: function(traced, r, qi * qj)), (lambda r, y: function(traced, r, y))
    kind = pair(by_atom if varying else given)
    for x, y in zip(X[:8], Y[:8], strict=True):
        _, arguments, module = compiled([kind() if varying else kind(y=y)])
        inputs, energies = (x**2, (y,), (1.0,), arguments.constants, arguments.table), np.zeros(1)
        force = -evaluate(derivative(node, "x"), {"x": x, "y": y}) / x
        assert module["pair_force"](*inputs) == pytest.approx(force, rel=1e-11)
        assert module["pair_energies"](*inputs, energies) == pytest.approx((force, 0, 0), rel=1e-11)
        assert energies[0] == pytest.approx(evaluate(node, {"x": x, "y": y}), rel=1e-11)


def test_a_loop_over_the_source_agrees_with_openmm():
    system = mixture(27, special=[(0, 1), (2, 5), (3, 4), (7, 20)]).replace(box=None)
    program, arguments, module = compiled(three_terms(special_scale=0.5), system)
    energies, forces, atoms = np.zeros(3), np.zeros((27, 3)), arguments.columns
    for i, j in np.transpose(np.triu_indices(27, 1)).tolist():
        d = system.positions[i] - system.positions[j]
        if [i, j] not in system.special.tolist():
            f, *_ = module["pair_energies"](d @ d, atoms[i], atoms[j], arguments.constants, (), energies)
            forces[[i, j]] += f * d, -f * d
    for kind, rows in enumerate(arguments.rows):
        for (i, j), values in zip(rows.indices, rows.values, strict=True):
            a = system.positions[j] - system.positions[i]
            slot, (energy, gradient, *_) = module["listed_row"](
                kind, a, a, a, values, 0, arguments.constants, ()
            )
            energies[slot] += energy
            forces[[i, j]] += np.outer([1, -1], gradient)
    answers = [pair_sum(system, name, 0.8, 0.5) for name in program.names]
    np.testing.assert_allclose(energies, [answer.energy for answer in answers], rtol=1e-12)
    np.testing.assert_allclose(forces, sum(answer.forces for answer in answers), atol=1e-10)


def test_only_structure_reaches_the_source():
    source = compiled(three_terms())[0].source
    assert compiled(three_terms(0.6)[::-1], mixture(20, seed=3))[0].source == source
    assert compiled(three_terms(0.8, "shifted"))[0].source != source
    assert all(f"# {name}\n" in source for name in THREE)


@pytest.mark.parametrize("truncation", ["plain", "shifted", "force-shifted", "switched"])
def test_the_source_is_straight_with_no_dead_line_and_no_bare_float(truncation):
    """A bare float would turn single precision into double."""
    kinds = md.LennardJones, md.Coulomb, md.SoftSphere, md.Repulsion, md.Attraction, md.DampedCoulomb
    source = compiled([kind(cutoff=0.8, truncation=truncation) for kind in kinds])[0].source
    for function in ast.parse(source).body:
        nodes = list(ast.walk(function))
        assert not any(isinstance(node, ast.For | ast.While | ast.If | ast.IfExp) for node in nodes)
        names = [(type(node.ctx), node.id) for node in nodes if isinstance(node, ast.Name)]
        stored = [name for context, name in names if context is ast.Store]
        assert len(stored) == len(set(stored)) and all((ast.Load, name) in names for name in stored)
        floats = [node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, float)]
        assert len(floats) == names.count((ast.Load, "real"))


def test_terms_share_one_distance_and_even_powers_take_no_root():
    def operations(*terms):
        return [step.op for step in compiled(terms)[0].pair_force.steps]

    even = operations(md.LennardJones(cutoff=0.8), md.SoftSphere(cutoff=0.7), md.Repulsion(cutoff=0.6))
    assert even.count("reciprocal") == 1 and not {"sqrt", "rsqrt", "pow"} & set(even)
    assert operations(md.Coulomb(), md.Coulomb(name="again", cutoff=0.5)).count("rsqrt") == 1


@pytest.mark.parametrize(
    "name",
    ['"""; raise SystemExit #', "r", "where", "real", "constants", "class", "7", "σ-Loch", "a b", "half"],
)
def test_any_name_stays_text(name):
    def result(first):
        terms = md.LennardJones(cutoff=0.8, name=first, sigma=0.3), md.SoftSphere(cutoff=0.7, name="a-b")
        program, arguments, module = compiled(terms, mixture(8, special=[(0, 1)]))
        assert program.source.isascii() and ";" not in program.source.replace("towards;", "")
        return module["pair_force"](0.1, *arguments.columns[:2], arguments.constants, ())

    assert result(name) == pytest.approx(result("ordinary"), rel=1e-14)
