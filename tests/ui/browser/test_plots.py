"""The plot pane and the Export drawer in real JupyterLab."""

import io
import re

import pytest

pytest.importorskip("playwright")

from matplotlib.image import imread
from playwright.sync_api import expect
from ui.lab import picture

pytestmark = pytest.mark.browser

NAME = "<img src=x> $a$"
CELL = f"""import mdwidget as md
sim = md.presets.load("salt", backend="cpu")
sim.add(md.SoftSphere(name={NAME!r}, cutoff=0.9))
melt = md.explore(sim)
melt"""
PAGES = {
    "structure": "First peak",
    "diffusion": "D|diffusive",
    "speeds": "Maxwell",
    "thermodynamics": "bar",
    "ledger": "error",
}


@pytest.fixture(scope="module")
def notebook(shared_notebook):
    with shared_notebook.showing(CELL, 'melt.figure("structure")', "melt.replay()") as notebook:
        notebook.eventually(lambda: notebook.value("len(melt.data('diffusion')['lag'])") > 3)
        notebook.pause()
        yield notebook


def open_page(notebook, label):
    notebook.page.get_by_role("radio", name=label, exact=True).check()


def download(notebook, label):
    with notebook.page.expect_download() as waiting:
        notebook.press(label)
    return waiting.value.suggested_filename, waiting.value.path().read_bytes()


def test_the_arrow_keys_go_through_pages_that_each_have_curves(notebook):
    page = notebook.page
    page.get_by_role("radio", name="Energy").focus()
    for name, result in PAGES.items():
        page.keyboard.press("ArrowRight")
        expect(page.locator(".mdw-sheet")).to_have_attribute("data-page", name)
        expect(page.locator(".mdw-result")).to_contain_text(re.compile(result))
        inside_the_axes = page.locator(".mdw-chart .u-over").last
        notebook.eventually(lambda area=inside_the_axes: (picture(area).min(axis=2) < 0.5).sum() > 200)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".mdw-energies")).to_be_visible()


def test_the_pair_and_restart(notebook):
    page = notebook.page
    open_page(notebook, "T, P")
    expect(page.locator(".mdw-averaged")).to_contain_text("samples")
    page.get_by_role("button", name="Restart", exact=True).press("Enter")
    expect(page.locator(".mdw-averaged")).to_have_text("1 sample")
    open_page(notebook, "U(r), g(r)")
    page.get_by_label("Pair of elements").select_option("Cl–Cl")
    expect(page.locator(".mdw-chart-title").last).to_contain_text("Cl–Cl")
    expect(page.locator(".mdw-curve-keys").first).to_contain_text(NAME)


def test_a_paused_chart_follows_the_theme(notebook):
    open_page(notebook, "U(r), g(r)")
    area = notebook.page.locator(".mdw-chart-area").last
    for theme, is_text in (("Dark", lambda grey: grey > 0.7), ("Light", lambda grey: grey < 0.3)):
        notebook.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        notebook.eventually(lambda is_text=is_text: 0.005 < is_text(picture(area).mean(axis=2)).mean() < 0.2)


def test_a_comparison_lays_b_over_a(notebook):
    page = notebook.page
    notebook.open_drawer("Compare")
    notebook.press("Fork")
    open_page(notebook, "Speeds")
    expect(page.locator(".mdw-chart")).to_have_attribute("data-points", re.compile(r"\d+ \d+"))
    expect(page.locator(".mdw-sheet .mdw-branch-key")).to_be_visible()
    notebook.pause()
    open_page(notebook, "Energy")
    expect(page.locator(".mdw-strip").first).to_have_attribute("data-branch-points", re.compile("^[1-9]"))
    notebook.press("Keep A")
    expect(page.locator(".mdw-strip").first).to_have_attribute("data-branch-points", "0")


def test_downloads_and_the_clipboard(notebook):
    drawer = notebook.open_drawer("Export")
    drawer.get_by_label("Panel").select_option(label="Speeds")
    name, content = download(notebook, "CSV")
    assert name == "salt-speeds.csv" and content.decode("utf-8-sig").startswith("Speed (nm/ps),")
    expect(drawer).to_contain_text('melt.data("speeds")')
    assert imread(io.BytesIO(download(notebook, "Figure")[1])).shape[1] > 1000

    page = notebook.page.context.new_page()
    page.set_content(download(notebook, "Replay")[1].decode())
    expect(page.get_by_label("Frame")).to_be_visible()
    page.close()

    drawer.get_by_role("button", name="Copy as Python").press("Enter")
    expect(drawer).to_contain_text("Copied to the clipboard")
    code = notebook.value("sim.to_python()")
    assert notebook.page.evaluate("navigator.clipboard.readText()") == code
    notebook.page.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject(); }")
    notebook.press("Copy as Python")
    expect(drawer).to_contain_text("refused")
    drawer.locator("pre").click()
    assert notebook.page.evaluate("getSelection().toString()").strip() == code.strip()


def test_a_figure_and_a_replay_stay_in_the_saved_notebook(notebook):
    page = notebook.page
    notebook.run_cell(1)
    notebook.run_cell(2)
    notebook.execute("melt.close()")
    notebook.reload()
    page.evaluate("notebook.content.scrollToItem(1)")
    expect(page.locator(".jp-OutputArea img")).to_be_visible()
    page.evaluate("notebook.content.scrollToItem(2)")
    slider = page.get_by_label("Frame")
    slider.scroll_into_view_if_needed()
    notebook.eventually(lambda: int(slider.input_value()) > 0)
