"""The Terms and Conditions drawers in JupyterLab, by mouse and by keyboard."""

import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect

pytestmark = pytest.mark.browser

CELL = """import mdwidget as md
explorer = md.explore("argon", backend="cpu")
sim = explorer.simulation
explorer"""


@pytest.fixture(scope="module")
def notebook(shared_notebook):
    with shared_notebook.showing(CELL) as notebook:
        notebook.pause()
        yield notebook


def slider(drawer, label):
    return drawer.locator(".mdw-slider", has=drawer.page.get_by_text(label, exact=True))


def enter(slider, value):
    slider.locator(".widget-readout").fill(str(value))
    slider.page.keyboard.press("Enter")


def becomes(notebook, expression, value):
    notebook.eventually(lambda: notebook.value(expression) == value)


def test_a_term_shows_its_formula_and_its_sliders_work(notebook):
    drawer = notebook.open_drawer("Terms")
    drawer.get_by_role("button", name="Attraction").press("Enter")
    expect(drawer.locator("mtr").first).to_contain_text("\u22121")
    one, other = (drawer.locator("mtr").nth(row).bounding_box() for row in (0, 1))
    assert other["y"] >= one["y"] + one["height"] - 1  # laid out as mathematics, not as a run of text

    depth = slider(drawer, "ε")
    expect(depth).to_contain_text("1.00kJ/mol")
    depth.get_by_role("slider").press("ArrowRight")
    becomes(notebook, "getattr(sim.interactions[1], 'epsilon', None)", pytest.approx(1.01))
    track = slider(drawer, "cutoff").locator(".noUi-base")
    track.click(position={"x": 0.9 * track.bounding_box()["width"], "y": 2})
    becomes(notebook, "sim.interactions[1].cutoff", pytest.approx(1.33, abs=0.05))

    notebook.execute("sim.update('attraction', epsilon=12.345)")
    expect(depth).to_contain_text("12.3kJ/mol")
    assert notebook.value("sim.interactions[1].epsilon") == 12.345  # the browser sent nothing back
    drawer.get_by_role("button", name="Restore").click()
    expect(depth).to_contain_text("1.00kJ/mol")
    assert notebook.value("sim.interactions[1].cutoff") == 0.85


def test_a_formula_is_typed_refused_mended_adjusted_and_removed(notebook):
    page, drawer = notebook.page, notebook.open_drawer("Terms")
    box, name = drawer.get_by_placeholder("New term"), "<b>$x$</b>"
    drawer.get_by_placeholder("Name").fill(name)
    box.fill("A*sqrt(r \u2212 a)")
    drawer.get_by_role("button", name="Add").click()
    expect(drawer.get_by_role("alert")).to_contain_text("position 10")
    expect(box).to_have_value("A*sqrt(r \u2212 a)")

    page.get_by_role("button", name="Play").click()
    box.fill("")
    box.press_sequentially("A*sqrt(r - a); a = 0.1")
    box.press("Enter")
    checkbox = page.get_by_role("checkbox", name="<b>")
    expect(checkbox).to_be_checked()
    notebook.wait_for_motion()
    page.get_by_role("button", name="Pause").click()
    assert notebook.value("sim.enabled[-1]") == name
    expect(drawer.locator("msqrt")).to_be_visible()
    expect(drawer.locator("b, mjx-container")).to_have_count(0)

    enter(slider(drawer, "a"), 0.3)
    expect(drawer.get_by_role("alert")).to_contain_text("a was left as it was")
    expect(slider(drawer, "a").locator(".widget-readout")).to_have_text("0.100")
    drawer.get_by_role("button", name="Remove").click()
    expect(checkbox).to_have_count(0)


def test_the_conditions(notebook):
    drawer = notebook.open_drawer("Conditions")
    drawer.get_by_role("button", name="Heat").click()
    expect(notebook.page.locator(".mdw-temperature .widget-readout")).to_have_text("142")
    drawer.get_by_role("button", name="Quench").press("Enter")
    becomes(notebook, "sim.temperature()", pytest.approx(14.16, rel=1e-3))
    drawer.get_by_role("button", name="Reverse time").click()
    expect(drawer.get_by_role("alert")).to_contain_text("thermostat")

    drawer.get_by_role("checkbox", name="Thermostat").press("Space")
    becomes(notebook, "sim.integrator.temperature", None)
    before = notebook.value("float(sim.velocities[0, 0])")
    drawer.get_by_role("button", name="Reverse time").click()
    expect(drawer.get_by_role("status")).to_contain_text("retrace")
    assert notebook.value("float(sim.velocities[0, 0])") == -before
    drawer.get_by_role("checkbox", name="Thermostat").click()
    becomes(notebook, "type(sim.integrator).__name__", "Langevin")

    slider(drawer, "Time step").get_by_role("slider").press("ArrowLeft")
    becomes(notebook, "sim.integrator.dt", pytest.approx(0.007))
    enter(slider(drawer, "Density"), 1.0)
    becomes(notebook, "float(sim.box[0, 0])", pytest.approx(3.213, abs=1e-3))
    notebook.page.get_by_role("button", name="Reset").click()
    expect(slider(drawer, "Density")).to_contain_text("1.37g/cm³")
