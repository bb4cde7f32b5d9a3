"""The Terms drawer: formulas, sliders, and the box for typing a term."""

import ipywidgets
import pytest
from ui.driver import descendants, eventually

import mdwidget as md
from mdwidget.backends.choice import engine_class
from mdwidget.forces.custom.cmap import CMAP


class Drawer:
    def __init__(self, driver):
        self.driver, self.sim, self.box = driver, driver.sim, driver.open("Terms")

    def all(self, kind):
        return [widget for widget in descendants(self.box) if isinstance(widget, kind)]

    def __getitem__(self, label):
        return eventually(
            lambda: [w for w in descendants(self.box) if getattr(w, "description", "") == label]
        )[0]

    def term(self, name):
        return next(term for term in self.sim.interactions if term.name == name)

    def choose(self, label):
        self[label].click()
        eventually(lambda: "mdw-current" in self[label]._dom_classes)
        self.settle()

    def settle(self):
        for _ in range(2):
            self.driver.wait_for_runner()
            eventually(lambda: not self.driver.session.switcher.busy)

    def slide(self, label, value):
        self[label].set_state({"value": value})  # as the browser does
        self.settle()

    def type(self, text, name=""):
        formula, title = self.all(ipywidgets.Text)
        formula.value, title.value = text, name
        self["Add"].click()
        self.settle()

    @property
    def sliders(self):
        boxes = (w.children for w in self.all(ipywidgets.HBox) if "mdw-slider" in w._dom_classes)
        return {slider.description: (slider.value, unit.value) for slider, unit in boxes}

    @property
    def refusal(self):
        return self.driver.text("mdw-refusal")


@pytest.fixture
def terms(drive):
    def open_drawer(source="argon"):
        drawer = Drawer(drive(source))
        drawer.settle()
        return drawer

    return open_drawer


SIGMA, EPSILON = "\u03c3", "ε"


def test_a_cmap_says_what_its_map_is(terms):
    system = md.System([(0, 0, 0), (0.1, 0, 0), (0.1, 0.1, 0), (0.1, 0.1, 0.1), (0.2, 0.1, 0.1)])
    term = CMAP([(0, 1, 2, 3, 1, 2, 3, 4)] * 2, [[[0.0] * 4] * 4])
    markup = terms(md.Simulation(system, [term], backend="cpu")).driver.markup
    assert "table of energies" in markup and "in 2 places" in markup


def test_argon_has_a_formula_and_sliders_with_units(terms):
    drawer = terms()
    assert "<mtable" in drawer.driver.markup
    assert drawer.sliders == {SIGMA: (0.34, "nm"), EPSILON: (1.0, "kJ/mol"), "cutoff": (0.85, "nm")}


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["argon", "salt"])
def test_the_depth_slider_scales_the_energy_and_restore_undoes_it(terms, preset):
    drawer = terms(preset)
    drawer.choose("Attraction")
    before, opening = drawer.sim.energies(), drawer.term("attraction")
    depth = drawer.sim.system.epsilon[0] if preset == "argon" else 1.0
    drawer.slide(EPSILON, 0.5)
    assert drawer.sim.energies()["attraction"] == pytest.approx(0.5 / depth * before["attraction"], rel=1e-4)
    assert drawer.sim.energies()["repulsion"] == pytest.approx(before["repulsion"], rel=1e-4)
    assert drawer.sim.ledger()["parameters"] > 0
    drawer.slide(EPSILON, 1.0)  # the nearest stop stands for the first value
    assert drawer.sim.energies() == pytest.approx(before, rel=1e-4)
    drawer["Restore"].click()
    eventually(lambda: drawer.term("attraction") is opening and drawer["Restore"].disabled)


@pytest.mark.slow
@pytest.mark.parametrize("preset", md.presets.names())
def test_no_slider_compiles(terms, backend, preset, monkeypatch):
    sources, compile_ = set(), engine_class(backend).compile
    monkeypatch.setattr(
        engine_class(backend), "compile", lambda e, p: (sources.add(p.source), compile_(e, p))[1]
    )
    drawer = terms(preset)
    for term in drawer.sim.interactions:
        drawer.choose(term.label)
        for label in drawer.sliders:
            ready, slider, before = set(sources), drawer[label], drawer.term(term.name)
            drawer.slide(label, slider.value + slider.step * (1 if slider.value < slider.max else -1))
            assert drawer.term(term.name) is not before, drawer.refusal
            assert drawer.sim.kernel_source in ready, (term.name, label)


def chain(*terms):
    system = md.System([(0, 0, 0), (0.15, 0, 0), (0.2, 0.15, 0), (0.35, 0.15, 0.1), (0.4, 0.3, 0.1)])
    return md.Simulation(system, terms, backend="cpu")


@pytest.mark.slow
def test_values_per_row_get_a_factor_and_periodicity_whole_steps(terms):
    bonds = md.HarmonicBond([(0, 1), (1, 2)], r0=[0.15, 0.15], k=[100.0, 300.0])
    drawer = terms(chain(bonds, md.PeriodicTorsion([(0, 1, 2, 3)], periodicity=3, k=2.0)))
    assert drawer.sliders == {"r₀": (0.15, "nm"), "k": (1.0, "\u00d7")}
    for factor in (0.0, 2.0):
        drawer.slide("k", factor)
        assert drawer.term("harmonic_bond").k == pytest.approx([100 * factor, 300 * factor])
    drawer.choose("Torsions")
    assert (drawer["n"].step, drawer["n"].min) == (1, 1)
    drawer.slide("n", 4.4)  # typed into the read-out
    assert drawer.term("periodic_torsion").periodicity == drawer["n"].value == 4


@pytest.mark.slow
def test_a_decorated_function_gets_its_units_from_its_formula(terms):
    @md.pair
    def well(r, depth=2.0, width=0.2):
        return -depth * md.math.exp(-((r / width) ** 2))

    assert terms(chain(well())).sliders == {"depth": (2.0, "kJ/mol"), "width": (0.2, "nm")}


def test_sliders_follow_another_cell_and_a_rewind(terms):
    drawer = terms()
    checkpoint = drawer.sim.stepper.checkpoint()
    drawer.sim.update("repulsion", epsilon=50.0)
    drawer.settle()
    assert drawer[EPSILON].value == 50.0
    drawer.sim.stepper.restore(checkpoint)
    drawer.settle()
    assert (drawer[EPSILON].value, drawer[EPSILON].max) == (1.0, pytest.approx(3, abs=0.02))
    assert drawer.sim.interactions == checkpoint.forcefield.interactions


@pytest.mark.slow
def test_a_refused_value_shows_its_reason_and_springs_back(terms):
    drawer = terms(chain(md.Formula("sqrt(r - a)", a=0.1), md.Mie(n=5.0, m=4.5)))
    drawer.slide("a", 0.3)
    assert "undefined at r =" in drawer.refusal and drawer["a"].value == 0.1
    drawer.slide("a", 0.05)
    assert drawer.refusal == "" and drawer.term("formula").a == 0.05
    drawer.choose("Mie")
    drawer.slide("m", 7.0)
    assert "give an n above m" in drawer.refusal and drawer["m"].value == 4.5
    assert drawer.driver.alert == ""


def test_larger_atoms_are_eased_apart_and_the_cutoff_fits_the_starting_box(terms, small_argon):
    drawer = terms(small_argon)
    drawer.sim.box = 1.2 * drawer.sim.box
    drawer.slide(SIGMA, 0.5)
    drawer.slide("cutoff", drawer["cutoff"].max)
    assert drawer.refusal == "" and drawer.term("repulsion").sigma == 0.5
    assert drawer.term("repulsion").cutoff == pytest.approx(drawer.sim.system.box[0, 0] / 2, abs=0.01)
    drawer.sim.run(200)
    drawer.sim.reset()


@pytest.mark.slow
def test_a_typed_formula_becomes_a_checkbox_mid_run_and_can_be_replaced_and_removed(terms):
    drawer = terms()
    driver = drawer.driver.show()
    drawer.type("D*exp(-r^2/w^2); D = 2", "bump")
    (checkbox,) = eventually(lambda: [c for c in driver.all(ipywidgets.Checkbox) if c.description == "bump"])
    eventually(lambda: drawer.sliders == {"D": (2, "kJ/mol"), "w": (0.34, "nm"), "cutoff": (0.85, "nm")})
    assert checkbox.value and drawer.sim.energies()["bump"] > 0
    driver.wait_for_motion()
    drawer.type("-A/r", "bump")
    eventually(lambda: "A" in drawer.sliders)
    assert len(drawer.sim.interactions) == 3 and drawer.sim.energies()["bump"] < 0
    remove = drawer["Remove"]
    remove.click(), remove.click()
    eventually(lambda: checkbox not in driver.all(ipywidgets.Checkbox) and SIGMA in drawer.sliders)
    driver.wait_for_motion()
    assert drawer.sim.enabled == ("repulsion", "attraction") and driver.alert == ""


def test_an_error_shows_beside_the_box_and_loses_nothing(terms):
    drawer = terms()
    drawer.type("D*exp(-r^2", "mine")
    assert "never closed" in drawer.refusal and drawer.driver.alert == ""
    assert [field.value for field in drawer.all(ipywidgets.Text)] == ["D*exp(-r^2", "mine"]


def test_names_and_formulas_stay_text(terms):
    drawer, name = terms(), '<img src=x> $\\x$ """'
    drawer.type("r*<img src=x>", name)
    assert "<img src=x>" in drawer.refusal and "<img" not in drawer.driver.markup
    drawer.type("exp(-r)", name)
    assert name in drawer.sim.enabled and "<img" not in drawer.driver.markup + drawer.sim.kernel_source
    assert name in [button.description for button in drawer.all(ipywidgets.Button)]  # buttons typeset nothing
