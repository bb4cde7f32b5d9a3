"""The Export drawer, and the explorer's methods behind it."""

import csv
import io
import re

import numpy as np
import pytest
from support.proteins import coasting, villin
from ui.driver import eventually

import mdwidget as md
from mdwidget.ui.physics.measurements import PANELS


@pytest.fixture
def exporter(drive):
    """A paused explorer with its Export drawer open. `press` returns what the browser would be handed."""

    def open_exporter(source="argon", play=True):
        driver = drive(source)
        if play:
            driver.show().wait_for_motion(8)
            driver.pause()
        driver.open("Export")
        driver.downloader = driver.feature("export")._downloader
        messages = []
        driver.downloader.send = lambda content, buffers=(b"",): messages.append((content, buffers[0]))

        def press(label):
            driver[label].click()
            assert len(eventually(lambda: messages)) == 1
            return messages.pop()

        driver.press = press
        return driver

    return open_exporter


def table(content):
    headings, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    return dict(
        zip(headings, np.array([[float(cell or "nan") for cell in row] for row in rows]).T, strict=True)
    )


@pytest.mark.slow
def test_each_panel_has_arrays_a_csv_and_a_figure_of_the_same_numbers(exporter):
    driver = exporter()
    pairs = {
        "energy": ("kinetic", "Kinetic: Energy (kJ/mol)"),
        "structure": ("g", "g(r)"),
        "diffusion": ("msd", "Measured: MSD (nm²)"),
        "speeds": ("density", "Measured: Probability (ps/nm)"),
        "thermodynamics": ("temperature", "Temperature (K)"),
        "ledger": ("heat", "Heat: Energy (kJ/mol)"),
        "tensor": ("time", "Time (ps)"),
        "stress": ("strain", "Strain"),
    }
    assert list(pairs) == list(PANELS)
    driver.sim.deformation = md.Deformation(xy=0.05)
    driver["Play"].click()
    eventually(lambda: all(len(driver.explorer.data(panel)[key]) > 1 for panel, (key, _) in pairs.items()))
    driver.pause().hide()
    driver.wait_for_rest()
    for panel, (key, heading) in pairs.items():
        driver["Panel"].value = panel
        message, content = driver.press("CSV")
        values = driver.explorer.data(panel)[key]
        assert message["name"] == f"argon-{panel}.csv" and len(values) > 1
        np.testing.assert_allclose(table(content)[heading][: len(values)], values, rtol=1e-12)
        axis = int(panel not in ("tensor", "stress"))  # their arrays are not in bar
        lines = [line.get_data()[axis] for axes in driver.explorer.figure(panel).axes for line in axes.lines]
        assert any(np.array_equal(line, values) for line in lines)
    assert driver.press("Figure")[1].startswith(b"\x89PNG")
    assert 'explorer.figure("stress")' in driver.text("mdw-note tex2jax_ignore")


@pytest.mark.slow
def test_an_unknown_panel_is_refused_with_the_known_ones(drive):
    explorer = drive("dimer").explorer
    for method in (explorer.data, explorer.figure):
        with pytest.raises(ValueError, match="diffusion"):
            method("difusion")


@pytest.mark.slow
def test_the_panel_follows_the_page_on_show(exporter):
    driver = exporter("dimer")
    driver.say(type="plot-page", page="speeds")
    eventually(lambda: driver["Panel"].value == "speeds")


@pytest.mark.slow
def test_users_names_are_neither_formulas_nor_markup(exporter, backend):
    name = '=cmd("<img src=x>")'
    system = md.System([(0, 0, 0), (0.4, 0, 0)], sigma=0.34, epsilon=1.0)
    driver = exporter(md.Simulation(system, md.LennardJones(cutoff=None, name=name), backend=backend))
    for panel in ("energy", "structure"):
        driver["Panel"].value = panel
        headings = list(table(driver.press("CSV")[1]))
        assert any("cmd(" in heading for heading in headings)
        assert not any(heading[0] in "=+-@" for heading in headings)
    assert "<img" in driver.press("Copy as Python")[0]["text"]
    assert "<img" not in driver.markup


@pytest.mark.slow
def test_copy_as_python_shows_the_code_and_what_became_of_it(exporter):
    driver = exporter()
    driver.tick("attraction", False)
    message, _ = driver.press("Copy as Python")
    assert message == {"type": "text", "text": driver.sim.to_python()}
    for copied, words in ((False, "refused"), (True, "Copied")):
        driver.downloader._handle_custom_msg({"copied": copied}, [])
        assert words in driver.markup and "import mdwidget" in driver.markup


@pytest.mark.slow
def test_the_web_page_is_that_of_to_html(exporter, tmp_path):
    driver = exporter(play=False)
    message, content = driver.press("Web page")
    driver.sim.to_html(tmp_path / "page.html")
    assert message["name"] == "argon-live.html" and content == (tmp_path / "page.html").read_bytes()


def test_a_replay_needs_a_past_and_leaves_the_run_alone(exporter):
    driver = exporter(play=False)
    assert driver.press("Replay")[0] == {"type": "nothing"}
    assert "nothing to replay" in driver.markup
    driver.show().wait_for_motion(8)
    step = driver.pause().sim.step
    message, content = driver.press("Replay")
    assert message["name"] == "argon-replay.html" and b"mdwidgetReplay.play" in content
    assert driver.sim.step == step


@pytest.mark.parametrize(("hidden", "water"), [("index 0:99", False), ("protein", True), ("resid 3:9", True)])
def test_a_replay_has_the_atoms_that_show(exporter, hidden, water):
    driver = exporter(coasting(system := villin("resid 0 to 60")))
    driver.open("View")
    driver["Show water"].value, driver["Hide"].value = water, hidden
    driver.wait_for_runner()
    driver.open("Export")
    shown = system.select(f"not ({hidden})" + " and not water" * (not water))
    model = re.search(r'addModel\("(.*?)"', driver.press("Replay")[1].decode())[1].split("\\n")
    assert [line.split()[0] for line in model[2:-1]] == [system.elements[atom] for atom in shown]


def test_a_comparison_says_which_branch_is_copied(drive):
    ui = drive().show()
    ui.open("Compare")
    ui["Fork"].click()
    eventually(lambda: ui.session.branch)
    ui.open("Export")
    ui["Copy as Python"].click()
    assert "This is branch A" in ui.markup


def test_structure_files_hold_the_atoms_as_they_are_now(exporter, tmp_path):
    driver = exporter(play=False)
    driver.sim.positions[0] += 3 * driver.sim.box[0] + 0.01
    for kind in "pdb", "cif", "gro", "xyz":
        driver["Format"].value = kind
        message, content = driver.press("Structure file")
        assert message["name"] == f"argon-now.{kind}"
        (path := tmp_path / message["name"]).write_bytes(content)
        expected = np.array(driver.sim.positions) % driver.sim.box.diagonal()
        np.testing.assert_allclose(md.read(path).positions, expected, atol=6e-4)
