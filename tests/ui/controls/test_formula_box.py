"""From typed text to a term."""

import numpy as np
import pytest

import mdwidget as md
from mdwidget.ui.controls.formula_box import typed_term


@pytest.fixture(scope="module")
def argon():
    return md.presets.load("argon", backend="cpu")


SAME = {
    "spaces": "  D * exp( -r^2 / w^2 ) ; D = 1.5 ; ",
    "pasted_spaces": "D\u00a0*\u2009exp(-r^2/w^2);\u202fD\u00a0=\u00a01.5\r\n",
    "python": "D*exp(-r**2/w**2); D=15e-1",
}


@pytest.mark.parametrize("case", SAME)
def test_another_spelling_gives_the_same_term(argon, case):
    plain, other = typed_term(argon, "D*exp(-r^2/w^2);D=1.5"), typed_term(argon, SAME[case])
    assert (other.traced.energy.key, other.parameters) == (plain.traced.energy.key, plain.parameters)


MISTAKES = {
    "minus": ("exp(\u2212r)", "keyboard's -"),
    "minus_in_value": ("D/r; D=\u22121", "such as -1.5"),
    "times": ("2\u00d7r", "write *"),
    "superscript": ("1/r²", "r^2"),
    "superscript_letter": ("1/rⁿ", "^ for a power"),
    "subscript": ("r - r₀", "plain digits"),
    "decimal_comma": ("1,5*r", "1.5"),
    "decimal_comma_in_value": ("D*r; D=1,5", "such as -1.5"),
    "zero_width_space": ("D*\u200br", "position 3"),
    "left_side": ("U(r) = 1/r", "right-hand side"),
    "no_star": ("4epsilon/r", "write *"),
    "greek": ("(\u03c3/r)^12", "write sigma"),
    "pi": ("sin(π*r)", "write pi"),
    "e": ("e^(-r)", "exp(x)"),
    "charges": ("q1*q2/r", "qi and qj"),
    "capital_r": ("1/R^2", "distance r"),
    "unknown_value": ("D/r; E=2", "one of D, cutoff"),
    "not_a_number": ("D/r; D=nan", "ordinary size"),
    "undefined": ("log(0.5 - r)", "undefined at r = 0.5"),
    "long_cutoff": ("1/r; cutoff = 2", "at most 1.44"),
    "empty": ("", "there is nothing"),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_names_its_remedy(argon, case):
    text, remedy = MISTAKES[case]
    with pytest.raises(ValueError) as error:
        typed_term(argon, text)
    assert remedy in str(error.value)


@pytest.mark.parametrize("name", ["repulsion", " Attraction ", "mdwidget:hand"])
def test_a_typed_term_cannot_take_anothers_name(argon, name):
    with pytest.raises(ValueError, match="is taken"):
        typed_term(argon, "1/r", name)


@pytest.mark.parametrize(
    "text, units",
    [
        ("A*exp(-B*r) - C/r^6", ["kJ/mol", "1/nm", "kJ/mol nm^6"]),
        ("k*(r - r0)^2/2", ["kJ/mol/nm^2", "nm"]),
        ("epsilon*(s/r)^n", ["nm", ""]),
        ("a*b*exp(-r/sigma)", ["", ""]),
        ("k_e*qi*qj/(d*r)", [""]),
    ],
    ids=["buckingham", "spring", "power", "ambiguous", "charges"],
)
def test_units_are_shown_only_where_the_formula_settles_them(argon, text, units):
    term = typed_term(argon, text)
    assert [info.unit for info in term.traced.parameters.values()] == units
    assert np.isfinite(list(term.parameters.values())).all()
