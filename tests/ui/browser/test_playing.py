"""The widget in real JupyterLab, in a browser that can reach nothing but the server."""

import re

import numpy as np
import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect
from ui.lab import picture

pytestmark = pytest.mark.browser

CELL = (
    'import mdwidget as md\nexplorer = md.explore("salt", backend="cpu")\nsim = explorer.simulation\nexplorer'
)
THREADS = "[t.name for t in __import__('threading').enumerate() if t.name.startswith('mdwidget-')]"


@pytest.fixture
def notebook(shared_notebook):
    with shared_notebook.showing(CELL, "print(6 * 7)") as notebook:
        yield notebook


def coloured_share(locator):
    """Atoms and curves have colour; backgrounds, axes and text are grey."""
    return (np.ptp(picture(locator), axis=2) > 0.15).mean()


def atoms_move(notebook):
    """Judged by the pixels below the clock."""
    scene = notebook.page.locator(".mdw-scene")
    before = picture(scene)
    notebook.wait_for_motion()
    return coloured_share(scene) > 0.2 and np.abs(picture(scene) - before)[40:].mean() > 0.001


def plotted(notebook, what):
    return int(notebook.page.locator(f".mdw-strip[data-{what}]").first.get_attribute(f"data-{what}"))


def test_the_first_screen_and_its_controls(notebook):
    page = notebook.page
    status = page.locator(".mdw-status")
    expect(status).to_contain_text(re.compile(r"CPU.*\(repulsion, attraction, damped_coulomb\).*steps/s"))
    expect(page.locator(".mdw-explorer")).to_be_in_viewport(ratio=1)
    notebook.eventually(lambda: atoms_move(notebook))
    labels = [*notebook.value("[term.label for term in sim.interactions]"), "Kinetic", "Total"]
    expect(page.locator(".mdw-label")).to_have_text(labels)
    notebook.eventually(
        lambda: all(coloured_share(plot) > 0.003 for plot in page.locator(".uplot").all()[:4])
    )

    notebook.pause()
    step = notebook.drawn_step
    notebook.press("Step")
    notebook.eventually(lambda: notebook.drawn_step == step + 1)
    notebook.press("Reset")
    notebook.eventually(lambda: notebook.drawn_step == 0 and plotted(notebook, "points") == 1)

    temperature, speed = page.locator(".mdw-explorer .widget-slider").all()
    temperature.locator(".widget-readout").fill("2000")
    page.keyboard.press("Enter")
    expect(page.locator(".mdw-clock")).to_contain_text("2000 K")
    track = speed.locator(".noUi-base").bounding_box()
    page.mouse.click(track["x"] + track["width"] - 1, track["y"] + track["height"] / 2)
    expect(speed).to_contain_text("max")
    notebook.press("Play")
    notebook.wait_for_motion()


def test_toggles_keep_the_camera_and_the_plots(notebook):
    page = notebook.page
    status = page.locator(".mdw-status")
    opening = notebook.camera
    scene = page.locator(".mdw-scene")
    scene.drag_to(scene, source_position={"x": 8, "y": 60}, target_position={"x": 60, "y": 90})
    turned, points = notebook.camera, plotted(notebook, "points")
    assert turned != opening

    page.get_by_label("Attraction").click()
    expect(status).to_contain_text("(repulsion, damped_coulomb)")
    expect(page.locator(".mdw-reading").nth(1)).to_have_text("off")
    assert plotted(notebook, "markers") == 1
    assert plotted(notebook, "points") > points
    assert notebook.camera == turned

    # Ten clicks, 30 ms apart: seven on Attraction and three on the Coulomb term.
    page.evaluate("""async () => {
        const boxes = document.querySelectorAll(".mdw-explorer input[type=checkbox]");
        for (const index of [1, 2, 1, 1, 2, 1, 1, 2, 1, 1]) {
            boxes[index].click();
            await new Promise(resolve => setTimeout(resolve, 30));
        }
    }""")
    notebook.eventually(lambda: notebook.value("sim.enabled") == ["repulsion", "attraction"])
    expect(status).to_contain_text(re.compile(r"\(repulsion, attraction\)(cached|compiled in)"))
    assert [box.is_checked() for box in page.locator(".mdw-explorer input[type=checkbox]").all()] == [
        True,
        True,
        False,
    ]
    notebook.wait_for_motion()

    page.get_by_text("Kernel source", exact=True).click()
    sources = notebook.value("[sim.kernel_source, sim.context.engine.expected[0].moves.source]")
    forces, heading, step = page.locator(".mdw-source").inner_text().partition("# Generated for the step")
    assert [forces.strip(), (heading + step).strip()] == [source.strip() for source in sources]


def test_a_blow_up_and_an_error_are_shown(notebook):
    page = notebook.page
    page.get_by_label("Repulsion").click()
    expect(page.get_by_role("alert").filter(has_text="Reset")).to_be_visible()
    page.get_by_label("Repulsion").click()
    expect(page.locator(".mdw-alert")).to_have_count(0)
    notebook.wait_for_motion()

    notebook.execute("def fail(steps): raise RuntimeError('<i>no memory</i>')\nsim.run = fail")
    expect(page.locator(".mdw-alert")).to_contain_text("RuntimeError: <i>no memory</i>")


def test_the_notebook_stays_usable_and_the_widget_follows_it(notebook):
    page = notebook.page
    notebook.run_cell(1)
    expect(page.locator(".jp-OutputArea-output").last).to_have_text("42")
    notebook.execute("sim.toggle('attraction', False); sim.add(md.SoftSphere(cutoff=0.8))")
    expect(page.get_by_label("Attraction")).not_to_be_checked()
    expect(page.locator(".mdw-explorer input[type=checkbox]")).to_have_count(4)
    expect(page.locator(".mdw-strip")).to_have_count(6)

    # This cell ends only if the widget plays on during it, for many more frames than fit in the window.
    notebook.execute(
        "import time\nlast, deadline = sim.history.samples[-1].time + 3, time.monotonic() + 50\n"
        "while sim.time < last: time.sleep(0.05); assert time.monotonic() < deadline"
    )
    notebook.wait_for_motion()


def test_it_pauses_when_hidden_and_survives_a_lost_context_and_a_reload(notebook):
    page = notebook.page
    page.get_by_label("Attraction").click()
    notebook.eventually(lambda: plotted(notebook, "markers") == 1)

    notebook.command("launcher:create")
    notebook.eventually(lambda: notebook.value(THREADS) == [])
    notebook.command("application:close")
    notebook.wait_for_motion()

    # Headless Chromium never hides a tab, so tell the page what a real one would.
    visibility = """state => {
        Object.defineProperty(document, "visibilityState", {value: state, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.evaluate(visibility, "hidden")
    notebook.eventually(lambda: notebook.value(THREADS) == [])
    page.evaluate(visibility, "visible")
    notebook.wait_for_motion()

    page.locator(".mdw-canvas canvas").evaluate(
        "c => c._3dmol_viewer.getRenderer().getContext().getExtension('WEBGL_lose_context').loseContext()"
    )
    notebook.eventually(lambda: atoms_move(notebook))

    step, points = notebook.drawn_step, plotted(notebook, "points")
    notebook.reload()
    notebook.eventually(lambda: notebook.drawn_step > step and plotted(notebook, "points") > points)
    notebook.wait_for_motion()
    assert plotted(notebook, "markers") == 1
    assert atoms_move(notebook)
    expect(page.get_by_label("Attraction")).not_to_be_checked()
    page.get_by_label("Attraction").click()
    expect(page.locator(".mdw-status")).to_contain_text("attraction")


def test_twenty_runs_of_the_cell_leave_one_loop_and_a_live_view(shared_notebook):
    """A browser keeps 16 WebGL contexts. Until the last run the widget is the cheapest there is."""
    cell = (
        "import mdwidget as md\nsims = globals().get('sims', [])\n"
        "preset, controls = ('salt', None) if len(sims) == 20 else ('dimer', [])\n"
        "explorer = md.explore(preset, backend='cpu', controls=controls)\n"
        "sims.append(explorer.simulation)\nexplorer"
    )
    with shared_notebook.showing(cell) as notebook:
        warnings = []
        notebook.page.on("console", lambda message: warnings.append(message.text))
        for run in range(20):
            notebook.run_cell(0)
            if run % 4:  # every fourth run is cut short, perhaps before its view is up
                notebook.wait_for_motion()
        notebook.eventually(lambda: notebook.value(THREADS) == ["mdwidget-runner"])
        steps = notebook.value("[old.step for old in sims[:20]]")
        notebook.wait_for_motion()
        assert notebook.value("[old.step for old in sims[:-1]]") == steps
        assert atoms_move(notebook)
        assert not [warning for warning in warnings if "WebGL contexts" in warning]


def test_it_follows_the_dark_theme(notebook):
    notebook.pause()
    parts = [notebook.page.locator(part) for part in (".mdw-scene", ".mdw-energies")]
    assert all(picture(part)[:8, -20:-10].mean() > 0.9 for part in parts)
    notebook.command("apputils:change-theme", theme="JupyterLab Dark")
    try:
        expect(notebook.page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
        expect(notebook.page.locator("#jupyterlab-splash")).to_have_count(0)
        assert all(picture(part)[:8, -20:-10].mean() < 0.2 for part in parts)
        # The axis labels are painted on a canvas, out of the style sheet's reach.
        assert picture(notebook.page.locator(".uplot").first)[:, :45].max() > 0.4
    finally:
        notebook.command("apputils:change-theme", theme="JupyterLab Light")


def test_showing_a_temperature_between_the_sliders_stops_does_not_change_it(shared_notebook):
    with shared_notebook.showing(CELL.replace("salt", "argon")) as notebook:
        for temperature in (94.4, 87.3, 1234.5):
            if temperature != 94.4:
                notebook.execute(f"sim.set_temperature({temperature})")
            readout = notebook.page.locator(".mdw-temperature .widget-readout")
            expect(readout).to_have_text(f"{temperature:.0f}")
            target = notebook.drawn_step + 200
            notebook.eventually(lambda target=target: notebook.drawn_step > target)
            assert notebook.value("sim.integrator.temperature") == temperature


def test_terms_added_while_it_plays_all_show_and_a_growing_box_stays_in_view(notebook):
    page, names = notebook.page, [*(f"term {i}" for i in range(6)), "<b>$x$</b>"]
    notebook.execute(f"for name in {names}: sim.add(md.Formula('exp(-r^2)/9', name=name, cutoff=0.8))")
    expect(page.locator(".mdw-explorer .widget-checkbox")).to_have_count(10)
    expect(page.locator(".mdw-explorer .widget-checkbox").last).to_have_text("<b>$x$</b>")
    expect(page.locator(".mdw-strip")).to_have_count(12)
    notebook.eventually(lambda: page.locator(".mdw-strips").evaluate("e => e.scrollHeight <= e.clientHeight"))

    before = notebook.camera
    notebook.execute("sim.box = 2 * sim.box")
    expect(page.locator(".mdw-clock")).to_contain_text("nm")
    notebook.eventually(lambda: np.allclose(notebook.camera[:3], 2 * np.array(before[:3])))
    assert 150 - notebook.camera[3] > 1.8 * (150 - before[3])
    assert notebook.camera[4:] == pytest.approx(before[4:])


def test_modes_are_animated_chosen_recomputed_and_survive_a_reload(shared_notebook):
    cell = (
        "import mdwidget as md\n"
        "md.explore(md.Simulation(*md.build.water(1, periodic=False), md.Langevin(0.0005, 300), 'cpu'))"
    )
    with shared_notebook.showing(cell) as notebook:
        page = notebook.page
        scene, caption, summary = (page.locator(f".mdw-{name}") for name in ("scene", "clock", "summary"))

        def vibrates():
            before = picture(scene)
            notebook.eventually(lambda: np.abs(picture(scene) - before)[40:].mean() > 0.002)
            return coloured_share(scene) > 0.02

        run_camera = notebook.camera
        notebook.press("Modes")
        expect(caption).to_have_text("Mode 7 · 2341 cm⁻¹")
        assert vibrates()
        page.locator(".mdw-spectrum").click(position={"x": 2, "y": 50})
        expect(caption).to_have_text("Mode 1 · 0 cm⁻¹, no restoring force")
        page.keyboard.press("End")
        page.keyboard.press("ArrowDown")
        expect(caption).to_have_text("Mode 8 · 3685 cm⁻¹")
        notebook.press("Play")
        expect(page.locator(".mdw-energies")).to_be_visible()
        assert notebook.camera[3:] == pytest.approx(run_camera[3:])  # its centre follows the free molecule

        notebook.press("Modes")
        page.get_by_label("Angles").uncheck()
        expect(summary).to_have_text("2 vibrations and 7 zero modes.")
        page.get_by_title("Mode 9").click()
        expect(caption).to_contain_text("Mode 9")
        notebook.reload()
        expect(summary).to_have_text("2 vibrations and 7 zero modes.")
        expect(caption).to_contain_text("Mode 9")
        assert vibrates()
        notebook.press("Play")
        expect(page.get_by_label("Angles")).to_be_checked()
        notebook.wait_for_motion()
