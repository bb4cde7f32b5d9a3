"""The engine of a page that `to_html` writes, in Chromium, beside the CPU backend."""

import numpy as np
import pytest

pytest.importorskip("playwright")

from ui import web
from ui.pages import PHI, PSI, pentane

import mdwidget as md

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def opened(lab, tmp_path_factory):
    tab = web.Chromium(lab.browser)

    def open_page(sim, **options):
        sim.to_html(path := tmp_path_factory.mktemp("page") / "page.html", **options)
        tab.open(path).call("hideStage")
        return tab

    yield open_page
    tab.context.close()


def preset(name, **options):
    return md.presets.load(name, backend="cpu", **options)


def assert_agrees(tab, sim, tuples, steps=100):
    for ticks, found in zip(tuples, tab.call("energies", tuples, steps), strict=True):
        assert (comparison := web.compared(sim, ticks, found, steps)).agrees, (ticks, comparison)
    assert not tab.evaluate("hands.errors")


def some_tuples(sim, count):
    """The whole one, and others at random. benchmarks/web_page.py goes through all."""
    n = len(sim.interactions)
    others = np.random.default_rng(0).choice(np.arange(2**n - 1), min(count, 2**n - 1), replace=False)
    return [[bool(bits >> k & 1) for k in range(n)] for bits in (2**n - 1, *others.tolist())]


@pytest.mark.parametrize("name", ["salt", "polymer", "gas-2d", "copper", "silicon", "protein"])
def test_a_presets_energies_are_pythons_at_the_start_and_after_100_steps(name, opened):
    sim = preset(name)
    assert_agrees(opened(sim), sim, some_tuples(sim, 1 if name == "protein" else 7))


def test_a_browser_without_fused_multiply_adds_runs_the_other_kernels(opened, tmp_path):
    sim = preset("salt")
    tab, path = opened(sim), tmp_path / "page.html"
    sim.to_html(path)
    text = path.read_text(encoding="utf-8")
    assert text.count("WebAssembly.validate(") == 1
    path.write_text(text.replace("WebAssembly.validate(", "(() => false)("), encoding="utf-8")
    assert_agrees(tab.open(path), sim, some_tuples(sim, 0))


def rigid_water():
    water = md.build.water(64, model="tip4p/2005")
    terms = md.LennardJones(cutoff=0.6, tail=True), md.Ewald(cutoff=0.6)
    sim = md.Simulation(water.system, terms, md.VelocityRescaling(0.002, 300.0), "cpu", seed=1)
    sim.run(50)
    return sim


def tilted_and_double():
    system = preset("argon").system
    system = system.replace(box=system.box + np.array([[0, 0, 0], [0.8, 0, 0], [-0.4, 0.6, 0]]))
    integrator = md.NoseHoover(0.004, 120.0)
    sim = md.Simulation(system, md.SoftSphere(cutoff=0.7), integrator, "cpu", "double", seed=1)
    sim.minimize(max_evaluations=20, progress=False)
    sim.run(30)
    return sim


def driven():
    sim = pentane("cpu")
    sim.add(md.external(lambda x, y, z, t, a=30.0: a * x * md.math.sin(20 * t))(name="shaking"))
    sim.add(md.bias(lambda s, t, k=900.0: k * (s - 0.1 - t) ** 2)(md.cv.gyration(range(5)), name="swelling"))
    sim.run(37)
    return sim


def flooded():
    sim = pentane("cpu")
    sim.add(md.Metadynamics([PHI, PSI], every=10, name="torsions"))
    sim.add(md.Metadynamics([md.cv.distance(0, 4)], width=0.02, every=15, name="ends"))
    sim.run(40)
    return sim


def sliding():
    system = preset("argon").system
    sim = md.Simulation(
        system.replace(fixed=range(20)), md.LennardJones(cutoff=0.8), md.Langevin(0.004), "cpu", seed=1
    )
    sim.move(range(10), (0.1, 0, 0))
    sim.run(20)
    return sim


@pytest.mark.filterwarnings("ignore:minimize stopped")
@pytest.mark.parametrize("make", [rigid_water, tilted_and_double, driven, flooded, sliding])
def test_a_page_goes_on_from_the_present_state(make, opened):
    sim = make()
    assert_agrees(opened(sim), sim, some_tuples(sim, 5))


def twelve_terms():
    """Bonded ones fade while others are off, whichever groups they are in."""
    sim = pentane("cpu")
    for k in range(9):
        sim.add(
            md.Formula(f"a * exp(-{k + 1} * r) * r^{k}", a=k + 1.0, name=f"own {k}", cutoff=0.3 + 0.1 * k)
        )
    return sim


def test_twelve_terms_of_a_users_own_come_along_and_those_that_are_off_are_absent(opened):
    sim = twelve_terms()
    tab, tuples = opened(sim), some_tuples(sim, 20)
    assert_agrees(tab, sim, tuples, 30)
    tab.page.get_by_role("button", name="Kernel source").click()
    source = tab.page.locator(".mdw-source").inner_text()
    assert [term.name.replace(" ", "_") in source for term in sim.interactions] == tuples[-1]
    assert len(tab.page.content()) < 1.2e6


@pytest.mark.parametrize(
    "name, slider, term, setting, value",
    [
        ("argon", "σ", "repulsion", "sigma", 0.33),
        ("argon", "cutoff", "attraction", "cutoff", 1.4),
        ("water", "k", "harmonic_angle", "k", 300.0),
        ("cluster", "radius", "spherical_container", "radius", 0.7),
        ("silicon", "strength", "three_body", "strength", 3000.0),
        ("salt", "α", "damped_coulomb", "alpha", 1.0),
    ],
)
def test_a_slider_does_what_update_does(name, slider, term, setting, value, opened):
    sim = preset(name)
    tab, number = opened(sim), [each.name for each in sim.interactions].index(term)
    tab.page.get_by_role("button", name="Terms").click()
    tab.page.locator("button.mdw-term").nth(number).click()
    field = tab.page.locator(".mdw-card").nth(number).get_by_label(f"{slider}, as a number", exact=True)
    field.fill(str(value)), field.press("Enter")
    before = sim.energies()[term]
    sim.update(term, **{setting: value})
    assert sim.energies()[term] != pytest.approx(before, rel=1e-3)
    assert_agrees(tab, sim, some_tuples(sim, 0), 30)


def test_a_slider_multiplies_the_sigmas_of_all_elements(opened):
    sim = preset("salt")
    tab = opened(sim)
    tab.call("type", 0, 0.9)
    pairs = {("Na", "Na"): 0.235, ("Na", "Cl"): 0.3375, ("Cl", "Cl"): 0.44}
    sim.update("repulsion", sigma={pair: 0.9 * sigma for pair, sigma in pairs.items()})
    assert_agrees(tab, sim, some_tuples(sim, 0), 30)


@pytest.mark.parametrize("name", ["argon", "dimer"])
def test_a_new_temperature_is_set_temperature(name, opened):
    sim = preset(name)
    tab = opened(sim)
    tab.call("restart"), tab.call("steps", 10), sim.run(10)
    assert tab.call("type", "Temperature", 150)["temperature"] == pytest.approx(150)
    sim.set_temperature(150), sim.run(50)
    assert tab.call("steps", 50)["kinetic"] == pytest.approx(sim.kinetic_energy(), rel=1e-4)


def test_atoms_at_rest_get_velocities(opened):
    sim = rigid_water()
    tab = opened(sim)
    tab.call("restart")
    assert tab.call("type", "Temperature", 0)["kinetic"] == 0
    assert tab.call("type", "Temperature", 200)["temperature"] == pytest.approx(200)
    sim.set_temperature(0), sim.set_temperature(200), sim.run(20)  # with other random numbers
    assert tab.call("steps", 20)["temperature"] == pytest.approx(sim.temperature(), rel=0.15)


def test_observed_variables_are_pythons(opened):
    sim = pentane("cpu")
    variables = PHI, md.cv.gyration(range(5)), md.cv.distance([0, 1], [3, 4])
    for k, variable in enumerate(variables):
        sim.observe(f"v{k}", variable)
    sim.observe("function", lambda sim: 1.0)
    tab = opened(sim)
    tab.call("restart"), sim.run(50)
    assert tab.call("steps", 50)["energies"][3:] == pytest.approx([each(sim) for each in variables], abs=1e-4)


@pytest.mark.parametrize("make", [lambda: preset("argon"), rigid_water], ids=["argon", "constraints"])
def test_a_core_that_comes_back_eases_the_overlaps(make, opened):
    sim = make()
    tab, n = opened(sim), len(sim.interactions)
    tab.call("restart", [False] * n)
    free = tab.call("steps", 300)
    back, *_ = [tab.call("tick", k) for k in range(n)]
    moves = np.abs(np.subtract(back["positions"], free["positions"]))
    assert back["notice"] is None and 0.01 < moves.max() < 0.6
    later = tab.call("steps", 300)
    assert later["notice"] is None and later["temperature"] < 3 * sim.integrator.temperature


@pytest.mark.parametrize("kind", ["well", "trap", "tether"])
def test_an_external_term_that_comes_back_acts_on_the_images_that_python_takes(kind, opened):
    term = {
        "well": lambda: md.external(
            lambda x, y, z: -10 * np.exp(-((x - 1.5) ** 2 + (y - 1.5) ** 2 + z**2))
        )(),
        "trap": lambda: md.external(lambda x, y, z: 2 * ((x - 0.75) ** 2 + y**2 + (z - 3) ** 2))(),
        "tether": lambda: md.Tether([3, 50, 90], k=2.0),
    }[kind]()
    sim = md.Simulation(
        md.build.lattice("fcc", 3, constant=1.0), term, md.Langevin(0.05, 300.0, 0.1), "cpu", seed=1
    )
    tab = opened(sim)
    tab.call("restart", [False]), tab.call("steps", 600)
    sim.toggle(term.name), sim.run(600), sim.toggle(term.name)
    back = tab.call("tick", 0)
    assert back["notice"] is None and back["energies"] == pytest.approx([sim.potential_energy()], rel=1e-4)
    tab.call("restart"), sim.reset()
    assert tab.evaluate("hands.report.energies[0]") == pytest.approx(
        sim.potential_energy(), rel=1e-4, abs=1e-6
    )


def test_the_core_that_a_collapse_lacked_mends_it(opened):
    tab = opened(preset("water"))
    for steps in (10, 47, 80, 121):
        tab.call("restart", [True] * 6), tab.call("steps", steps), tab.call("tick", 0)
        assert tab.call("steps", 5000)["notice"] == "blown up"
        later = tab.call("until", tab.call("tick", 0)["step"] + 500)
        assert later["notice"] != "blown up" and later["temperature"] < 1500


def test_molecules_that_have_come_apart_start_afresh(opened):
    sim = preset("water")
    tab = opened(sim)
    tab.call("restart", [False] * 6), tab.call("steps", 500)
    back = tab.call("tick", 3)
    assert back["notice"] == "restarted" and back["step"] == 500
    assert np.reshape(back["positions"], (-1, 4))[:, :3] == pytest.approx(np.array(sim.positions), abs=1e-6)
