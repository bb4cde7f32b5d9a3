"""The typeset formula, read back as a person would read it, is the energy that was traced."""

import math
import random
import re
import unicodedata
from xml.etree import ElementTree

import numpy as np
import pytest
from support import formulas
from support.catalogue import CATALOGUE, example

import mdwidget as md
from mdwidget.base.constants import COULOMB_CONSTANT
from mdwidget.expr.evaluate import evaluate
from mdwidget.expr.graph import symbol
from mdwidget.expr.math import sin
from mdwidget.expr.mathml import plain_symbol, typeset

FUNCTIONS = {name: getattr(math, name) for name in ("exp", "sin", "cos", "tanh", "erf", "erfc", "atan2")}
FUNCTIONS |= {"ln": math.log, "arctan": math.atan, "min": min, "max": max, "sqrt": math.sqrt}
SIGNS = {"\u2212": "-", "\u00d7": "*", "≤": "<=", "≥": ">=", "=": "==", "[": "(", "]": ")"}
SHORT = {"rc": "cutoff", "epsilonr": "dielectric", "phi0": "phase", "n": "periodicity"}


def spelt_out(text):
    """A Greek letter by its name in Unicode, which writes lambda without the b. Other text stays."""
    text = text.replace("cos\N{GREEK SMALL LETTER THETA}", "costheta")
    match unicodedata.name(text, "").split() if len(text) == 1 else []:
        case ["GREEK", case, "LETTER", name]:
            return name.title() if case == "CAPITAL" else name.lower()
    return text


def as_python(node):
    parts = [as_python(child) for child in node if child.tag != "mspace"]
    if node.tag in ("mi", "mn", "mo", "mtext"):
        return SIGNS.get(node.text, spelt_out(node.text.strip()).replace("\u2212", "-"))
    if node.tag == "mtable":
        (*cases, (last, _)) = ([as_python(cell) for cell in row] for row in node)
        return "(" + "".join(f"{value} {when} else " for value, when in cases) + last + ")"
    shapes = {"mfrac": "(({})/({}))", "msup": "({}**({}))", "msub": "{}{}", "msubsup": "({}{}**({}))"}
    if node.tag in shapes:
        return shapes[node.tag].format(*parts)
    if parts[0] == "|":
        return f"abs({parts[1]})"
    text = ""
    for before, part in zip(["+", *parts], parts, strict=False):
        words = (*FUNCTIONS, "if", "and", "or", "not")
        side_by_side = re.search(r"[\w)]$", before) and re.match(r"[\w(]", part)
        text += "*" if side_by_side and before not in words and part not in ("and", "or") else " "
        text += part.replace("{", "")
    return f"sqrt({text.strip()})" if node.tag == "msqrt" else text.strip()


def right_side(energy, coordinates=("r",)):
    markup = typeset(energy, coordinates, {"k_e": COULOMB_CONSTANT}, ["sigma"])
    return ElementTree.fromstring(markup.replace("&nbsp;", " "))[3]


def read_back(energy, values, coordinates=("r",)):
    scope = {key.replace("_", "").replace("ambda", "amda"): value for key, value in values.items()}
    scope = {short: values[name] for short, name in SHORT.items() if name in values} | scope
    constants = {"e": math.e, "pi": math.pi, "ke": COULOMB_CONSTANT}
    return eval(as_python(right_side(energy, coordinates)), FUNCTIONS | constants | scope)


@pytest.mark.parametrize("name", CATALOGUE)
def test_a_catalogue_formula_says_what_is_computed(name):
    energy, rng = example(name).traced.energy, np.random.default_rng(0)
    for _ in range(10):
        values = {key: rng.uniform(0.2, 1.5) for key in sorted(energy.symbols)}
        shown = read_back(energy, values, CATALOGUE[name].decorator.coordinates)
        assert shown == pytest.approx(evaluate(energy, values), rel=1e-4)


@pytest.mark.parametrize("name", ["rho", "rho0", "lambda_D", "Lambda", "Delta", "omega_max"])
def test_any_greek_letter_may_name_a_parameter(name):
    assert name not in typeset(symbol(name) / symbol("r"), ["r"])
    assert read_back(symbol(name) / symbol("r"), {name: 3.0, "r": 2.0}) == 1.5


def test_random_formulas_say_what_is_computed():
    rng, compared = random.Random(0), 0
    values = {"sigma": 0.4, "epsilon": 1.1, "qi": 0.8, "qj": -0.5, "mi": 1.2, "mj": 1.5, "cutoff": 1.6}
    for _ in range(400):
        text, at = (
            formulas.random_formula(rng, 3),
            {**values, **formulas.PARAMETERS, "r": rng.uniform(0.3, 1.4)},
        )
        try:
            energy = formulas.as_term(text).traced.energy
        except ValueError:
            continue
        truth, nearby = (evaluate(energy, {k: v * nudge for k, v in at.items()}) for nudge in (1, 1 + 1e-4))
        if abs(truth) < 1e6 and "too long" not in typeset(energy, ["r"]):
            compared += 1
            assert read_back(energy, at) == pytest.approx(truth, rel=1e-3, abs=1e-4 + abs(truth - nearby)), (
                text
            )
    assert compared > 300


@pytest.mark.parametrize(
    "name, reads",
    [
        ("LennardJones", "4ε[(\u03c3r)12\u2212(\u03c3r)6]"),
        ("Coulomb", "keqiqjr"),
        ("HarmonicAngle", "12k(θ\u2212θ0)2"),
        ("PeriodicTorsion", "k[1+cos(nφ\u2212φ0)]"),
        ("Morse", "D[e\u22122a(r\u2212r0)\u22122e\u2212a(r\u2212r0)]"),
    ],
    ids=lambda value: value if value.isalpha() else "",
)
def test_the_signs_come_in_a_textbooks_order(name, reads):
    side = right_side(example(name).traced.energy, CATALOGUE[name].decorator.coordinates)
    assert "".join(side.itertext()) == reads


def test_a_huge_expression_is_not_written_out():
    x = symbol("r")
    for _ in range(1200):
        x = sin(x) / (sin(x) + 2)
    assert len(typeset(x, ["r"])) < 300


def test_a_name_stays_text_and_two_names_never_look_alike():
    assert "<b>" not in typeset(symbol("<b>") * symbol("r"), ["r"])
    energy = md.Formula("r*cutoff/r_c", cutoff=1.0, r_c=2.0).traced.energy
    assert "cutoff" in typeset(energy, ["r"])
    assert [plain_symbol(name) for name in ("theta0", "kappa", "r_max")] == ["θ₀", "κ", "r_max"]
