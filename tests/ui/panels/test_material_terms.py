"""The widget with many-body terms and tables: their cards, their sliders, and what unticking them does."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from support.lammps import potential
from ui.driver import eventually
from ui.panels.test_terms import Drawer

import mdwidget as md
from mdwidget.expr.evaluate import evaluate
from mdwidget.forces.catalogue import covalent, metallic, potentials
from mdwidget.ui.physics import materials, parameters, textbook
from mdwidget.ui.physics.changes import risky_changes
from mdwidget.ui.physics.diagnosis import in_plain_words

R = np.linspace(0.15, 0.5, 50)


def metal(cells=4, elements=("Cu",)):
    crystal = md.build.lattice("fcc", cells, constant=0.36, elements="Cu")
    return crystal.replace(elements=np.resize(elements, len(crystal)))


def carbide(cells=3):
    return md.build.lattice("zincblende", cells, constant=0.432, elements=["Si", "C"])


def from_file(name):
    return md.read_potential(potential(name))


def users_own():
    @md.triplet
    def bend(rij, rik, cos_theta, cutoff_ij, cutoff_ik, k=5.0, width_ij=0.1, width_ik=0.1):
        return k * cos_theta**2 * (cutoff_ij - rij) * (cutoff_ik - rik) / (width_ij * width_ik)

    def density(r, reach=0.45):
        return md.math.maximum(reach - r, 0.0) ** 2

    cutoffs = {("<b>", "<b>"): 0.3, ("<b>", "B"): 0.31, ("B", "B"): 0.32}
    return metal(3, ("<b>", "B")).replace(mass=60.0), (
        md.Tabulated(R, 1e3 * (R - 0.5) ** 2, cutoff=0.48),
        md.Embedding(density, {"<b>": lambda rho, depth=9.0: -depth * rho, "B": (R, -R)}, 0.45),
        bend(cutoff=cutoffs, k={"<b>": 1.0, "B": 2.0}),
    )


CASES = {
    "alloy": lambda: (metal(4, ("Cu", "Ag")), md.EmbeddedAtom("Cu", "Ag")),
    "alloy-file": lambda: (metal(4, ("Cu", "Ni")), from_file("CuNi.eam.alloy")),
    "small-box": lambda: (metal(2), from_file("Cu_u3.eam")),
    "tersoff": lambda: (carbide(), md.Tersoff("Si", "C")),
    "own": users_own,
}


def simulation(case):
    return md.Simulation(*CASES[case](), md.Langevin(0.001, 300.0, 5.0), backend="cpu", seed=0)


@pytest.fixture
def drawer(drive):
    return lambda case: Drawer(drive(simulation(case)))


def test_each_textbook_form_is_the_function_that_is_compiled():
    rng, checked = np.random.default_rng(0), set()
    shortened = potentials.ShortenedTriplet(strength=2.0, cos_theta0=0.1, decay=0.2, end=0.4, cutoff=0.39)
    tersoff = md.Tersoff()
    terms = [
        *md.EmbeddedAtom(),
        *md.StillingerWeber(),
        *tersoff[:2],
        tersoff[2].replace(lambda3=9.0),
        shortened,
    ]
    for term in terms:
        values = {key: term.settings[key] for key in (*term.traced.parameters, "cutoff")}
        values |= {f"{key}_{arm}": x for key, x in values.items() for arm in ("ij", "ik")}
        values |= {key: rng.uniform(0.5, 1, 50) * term.cutoff for key in ("r", "rij", "rik")}
        values |= {"cos_theta": rng.uniform(-1, 1, 50), "rho": 0.7, "zeta": 4e4}
        for r in ("r", "rij", "rik"):
            if "fade" in values:
                values[f"f_c({r})"] = metallic._fading(values[r], term.cutoff, term.fade)
            elif "R" in values:
                values[f"f_c({r})"] = covalent._fading(values[r], term.R, term.D)
        for graph in materials._graphs(term):
            form = textbook.forms()[graph.key]
            named = {name: evaluate(meaning, values) for name, meaning in form.where}
            assert evaluate(form.graph, values | named) == pytest.approx(evaluate(graph, values), rel=1e-6)
            checked.add(graph.key)
    assert checked == set(textbook.forms())


@pytest.mark.parametrize("case", CASES)
def test_a_card_is_well_formed_and_shows_every_function(case):
    system, terms = CASES[case]()
    for term in terms:
        page = ElementTree.fromstring(parameters.formula(term, system).replace("&nbsp;", " "))
        text = "".join(page.itertext())
        assert "too long" not in text and page.find(".//b") is None
        assert ("∑" in text) == isinstance(term, md.Embedding | md.BondOrder)
        assert (page.find(".//polyline") is not None) == ("table" in materials.scope(term, ""))


def test_a_tables_curve_is_drawn_with_its_well_in_view():
    well = md.Tabulated(R, 50 * ((0.3 / R) ** 12 - 2 * (0.3 / R) ** 6))
    (points,) = re.findall(r'points="([^"]*)"', parameters.formula(well, metal()))
    x, y = np.array([point.split(",") for point in points.split()], float).T
    assert np.interp(x[y == y.max()].mean(), (0, x.max()), R[[0, -1]]) == pytest.approx(0.3, abs=0.005)
    assert 65 < y.max() <= 72


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_every_slider_changes_the_energy_and_restore_undoes_it(drawer, case):
    card = drawer(case)
    card.sim.run(20)
    start = card.sim.stepper.checkpoint()
    for term in card.sim.interactions:
        card.choose(term.label)
        assert card.sliders and "calculator" not in card.driver.markup
        for label in card.sliders:
            slider, before = card[label], card.sim.energies()[term.name]
            card.slide(label, slider.value + ((slider.min - slider.value) / 20 or slider.max / 2))
            assert card.sim.energies()[term.name] != before, (term.name, label, card.refusal)
        card.sim.run(2)
        (change,) = risky_changes(start, card.sim.stepper.checkpoint(), card.sim)
        assert change.term == term.name
        card["Restore"].click()
        eventually(lambda term=term: card.term(term.name) is term)


@pytest.mark.slow
def test_no_slider_puts_a_step_at_the_cutoff_or_passes_a_tables_end(drawer):
    card = drawer("own")
    assert card["cutoff"].max == pytest.approx(0.5)
    card.choose("Embedding")
    assert "cutoff" not in card.sliders
    card.slide("reach", 0.6)
    assert "would jump" in card.refusal and card.term("embedding").reach == 0.45
    for term in md.Tersoff():
        assert not {"R", "D", "m", "cutoff"} & {spec.key for spec in parameters.slider_specs(term, carbide())}


@pytest.mark.slow
@pytest.mark.parametrize(
    "case, off, pulling", [("small-box", "Pair", "Embedding"), ("tersoff", "Repulsion", "Attraction")]
)
def test_a_collapse_names_the_term_that_is_off_and_ticking_it_recovers(case, off, pulling):
    sim = simulation(case)
    sim.run(20)
    sim.toggle(off.lower(), False)
    with pytest.raises(md.UnstableError) as caught:
        sim.run(500)
    assert f"{pulling} pulls them together, and only {off} held them apart" in in_plain_words(
        caught.value, sim
    )
    sim.toggle(off.lower(), True, relax=True)
    sim.run(600)
    assert sim.temperature() < 1000 and sim.potential_energy() < 0


def test_compare_offers_to_switch_the_embedding_before_the_container(drive):
    driver = drive("copper")
    driver.open("Compare")
    assert driver["Switch in B"].value == "embedding"
