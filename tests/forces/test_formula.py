"""md.Formula: what it accepts, what it says about mistakes, and that it computes what was typed."""

import pickle
import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import formulas

import mdwidget as md
from mdwidget.expr.evaluate import evaluate

# The text, the part of it that the error points at, and a piece of the remedy.
MISTAKES = {
    "no_star": ("2r", "r", "2*r"),
    "no_star_before_bracket": ("4(1/r)", "(1/r)", "write *"),
    "value_called": ("r(1+r)", "r(1+r)", "r*(...)"),
    "e_to_the": ("e^(-r)", "e^(-r)", "exp(x)"),
    "ln": ("1 + ln(r)", "ln(r)", "log("),
    "capital": ("Exp(r)", "Exp(r)", "write exp"),
    "prefix": ("np.exp(r)", ".exp(r)", "no prefix"),
    "no_brackets": ("exp r", "r", "exp(r)"),
    "bare_function": ("exp^r", "exp^r", "exp(...)"),
    "minus": ("r^2 \u2212 1", "\u2212 1", "keyboard"),
    "times": ("2\u00d7r", "\u00d7r", "write *"),
    "dot": ("r\u00b7r", "\u00b7r", "write *"),
    "superscript": ("1/r²", "²", "r^2"),
    "decimal_comma": ("1,5*r", ",5*r", "1.5"),
    "decimal_comma_in_call": ("r*exp(1,5)", "exp(1,5)", "1.5"),
    "left_side": ("U = r", "= r", "right-hand side"),
    "square_brackets": ("2*[r]", "[r]", "round"),
    "unclosed": ("exp(-(r^2)", "(-(r^2)", "add its ')'"),
    "unopened": ("r^2)", ")", "closes nothing"),
    "dangling": ("r^2 +", "+", "missing after"),
    "doubled": ("r^^2", "^2", "missing before"),
    "if": ("r if r < 1 else 0", "if r < 1 else 0", "where("),
    "after_carets_and_spaces": ("  \tr^2^1 +\n oops", "oops", "oops=1.0"),
    "greek": ("r/\u03c3", "\u03c3", "sigma?"),
    "wrong_case": ("1/R", "R", "mean r?"),
    "option": ("r*tail", "tail", "an option"),
    "empty": (" ", " ", "exp(-r^2)"),
    "tower": ("r + 9^9^9^9", "9^9^9", "infinite"),
    "over_zero": ("1 + r/0", "r/0", "division by zero"),
    "code": ("__import__('os')", "'os')", "use numbers"),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_is_shown_at_its_place_with_a_remedy(case):
    text, rest, remedy = MISTAKES[case]
    with pytest.raises(ValueError, match=f"position {len(text) - len(rest) + 1} of") as error:
        md.Formula(text)
    sentence, shown, pointer = str(error.value).split("\n")
    assert remedy in sentence
    assert shown[pointer.index("^") :] == rest


def test_positions_count_characters_and_names_may_be_greek_or_keywords():
    with pytest.raises(ValueError, match="position 9 of"):
        md.Formula("\u03bb^2*\u03bb + y", **dict.fromkeys("\u03bb", 1.0))
    term = md.Formula("\u00b5*lambda*self*text*r", **{"\u03bc": 2, "lambda": 3, "self": 5, "text": 7})
    assert evaluate(term.traced.energy, {"r": 1, **term.replace(self=1).parameters}) == 42


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"D": 1}, "D is given, but"),
        ({"sigma": 1}, "sigma is given, but"),
        ({"cutof": 1}, "option cutoff"),
        ({"exp": 1}, "is a function"),
        ({"qi": 1}, "supplied"),
        ({"truncation": "shift"}, "'shifted'"),
    ],
)
def test_bad_parameters(settings, message):
    with pytest.raises(ValueError, match=message):
        md.Formula("1/r", **settings)


@pytest.mark.parametrize(
    "text",
    ["r+" * 500 + "r", "(" * 33 + "r" + ")" * 33, "-" * 999 + "r", "r^" * 499 + "r"],
    ids=["long", "brackets", "signs", "powers"],
)
def test_limits(text):
    with pytest.raises(ValueError, match=r"limit (is 1000|of 32)"):
        md.Formula(text)


@pytest.mark.parametrize(
    "text",
    ["r+" * 499 + "r", "sin(" * 32 + "r" + ")" * 32, "(" * 30 + "r" + "^128)" * 30],
    ids=["long", "deep", "power"],
)
def test_text_just_within_the_limits_compiles(text):
    assert "def pair_force" in md.Simulation(formulas.dimers(), md.Formula(text), backend="cpu").kernel_source


@pytest.mark.parametrize(
    "text, value", [("-r^2", -4), ("r^3^2", 512), ("r^-1*3", 1.5), ("8/r/r", 2), ("007", 7)]
)
def test_precedence_is_that_of_mathematics(text, value):
    assert evaluate(md.Formula(text).traced.energy, {"r": 2}) == value


PIECES = [*"r()+-*/^,<> .=[]'\\\n\0#_²é19e", "**", "exp(", "where(", " and ", " not ", "lambda", "1e308"]


@pytest.mark.slow
@given(
    st.one_of(
        st.text(st.characters(exclude_characters="ij"), max_size=20),
        st.lists(st.sampled_from(PIECES), max_size=8).map("".join),
    )
)
def test_any_text_gives_a_term_or_a_position(text):
    try:
        term = md.Formula(text)
    except ValueError as error:
        assert 1 <= int(re.search(r"at position (\d+) of the formula", str(error))[1]) <= max(1, len(text))
    else:
        assert term.traced.energy.symbols <= {"r"}


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["single", "double"])
def test_random_formulas_compile_to_the_right_forces(precision):
    rng = random.Random(0)
    texts = [formulas.random_formula(rng, 3) for _ in range(25)]
    errors = {text: formulas.error_in_tolerances(text, "cpu", precision) for text in texts}
    assert sum(error is not None for error in errors.values()) > 15
    assert {text: error for text, error in errors.items() if error is not None and not error < 1} == {}


@pytest.mark.parametrize("precision", ["single", "double"])
def test_every_function_at_once(backend, precision):
    text = (
        "tan(r/2) + sinh(r)*cosh(w*r) - tanh(A*r) + erf(r)*erfc(w*r) + log(r)*sqrt(r) + r^A + 2^r"
        " + asin(r/2)*acos(r/3)*atan(r) + where(0.5 < r < 1 or r >= 1.3, sin(r), cos(r)) + abs(r - w)*qi*qj"
        " + minimum(r, 1)*maximum(r, sigma) + exp(-r)*epsilon*mi*mj/cutoff + atan2(r, w)"
    )
    assert formulas.error_in_tolerances(text, backend, precision) < 1


@pytest.mark.slow
@pytest.mark.parametrize("truncation", ["shifted", "plain", "force-shifted", "switched"])
def test_it_is_the_built_in_term_with_every_option_and_after_pickling(truncation):
    system = md.build.random(60, (2, 2, 2), elements=["A", "B"] * 30, charge=[1, -1] * 30, special=[(0, 1)])
    sigma = {("A", "A"): 0.3, ("A", "B"): 0.25, ("B", "B"): 0.2}
    options = {"cutoff": 0.9, "truncation": truncation, "special_scale": 0.5}
    typed = (
        md.Formula("4*epsilon*((sigma/r)^12 - (sigma/r)**6)", name="a", sigma=sigma, tail=True, **options),
        md.Formula("k_e*qi*qj*exp(-s*r)/r", name="b", s=md.Parameter(2.0, "1/nm"), **options),
    )
    known = (
        md.LennardJones(name="a", sigma=sigma, tail=True, **options),
        md.Yukawa(name="b", kappa=2, **options),
    )
    ours, theirs = (
        md.Simulation(system, terms, backend="cpu", precision="double")
        for terms in (pickle.loads(pickle.dumps(typed)), known)
    )
    assert ours.energies() == pytest.approx(theirs.energies(), rel=1e-10)
    np.testing.assert_allclose(ours.forces(), theirs.forces(), atol=1e-8)


@pytest.mark.parametrize(
    "text", ["sqrt(maximum(1 - r, 0))", "maximum(1 - r, 0)^0.3", "maximum(1 - r, 0)^2.5"]
)
def test_a_root_of_a_clamped_value_exerts_no_force_beyond_the_clamp(text):
    assert formulas.error_in_tolerances(text, "cpu", "double") < 1


def test_an_energy_must_not_tell_the_two_atoms_apart():
    md.Formula("minimum(qi, qj) * (mi - mj)^2 * abs(qi - qj) / r")
    for text in ("qi/r", "qi/qj", "(mi - mj)*r", "where(qi > 0, 1/r, 0)"):
        with pytest.raises(ValueError, match="i and j swap"):
            md.Formula(text)
    with pytest.raises(ValueError, match="i and j swap"):
        md.pair(lambda r, mi: mi / r)()


def test_it_shows_as_it_was_typed():
    term = md.Formula("D*exp(-r^2)", name="mine", cutoff=1.0, D=2.0)
    assert (term.label, term.description) == ("mine", "D*exp(-r^2)")
    assert repr(term) == "Formula('D*exp(-r^2)', name='mine', cutoff=1.0, D=2.0)"
