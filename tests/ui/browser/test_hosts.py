"""The widget through a kernel's life in JupyterLab, with one that drops messages, in Notebook 7 and Voila."""

import json
import re
from pathlib import Path

import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect

pytestmark = pytest.mark.browser

TESTS = Path(__file__).parents[2]
TOUR = json.loads((TESTS.parent / "notebooks/tour.ipynb").read_text(encoding="utf-8"))["cells"]
SALT = 'import mdwidget as md\nexplorer = md.explore("salt", backend="cpu")\nexplorer'
AGAIN = "Run this cell again"
# VS Code saves a file when the click on its link bubbles up to the page.
HEAR_DOWNLOADS = """() => document.body.addEventListener("click", ({target}) => {
    if (target.download) window.heard = target.download;
})"""


def models(notebook):
    return notebook.value("len(md.ui.jupyter.widgets.open_widgets())")


def rewrite(notebook, code):
    notebook.page.evaluate("code => notebook.content.widgets[1].model.sharedModel.setSource(code)", code)


def run_and_wait(notebook, index):
    notebook.run_cell(index)
    expect(notebook.page.locator(".mdw-rate")).to_contain_text("steps/s")
    notebook.wait_for_motion()


def work_the_controls(notebook):
    """What a thread says, what a click says, and a download."""
    page = notebook.page
    notebook.wait_for_motion()
    page.get_by_role("checkbox", name="Attraction").first.uncheck()
    expect(page.locator(".mdw-status code")).not_to_contain_text("attraction")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".mdw-status")).to_contain_text("paused")
    page.evaluate(HEAR_DOWNLOADS)
    with page.expect_download() as download:
        notebook.open_drawer("Export").get_by_role("button", name="CSV").click()
    assert page.evaluate("window.heard") == download.value.suggested_filename
    assert Path(download.value.path()).read_text(encoding="utf-8-sig").count("\n") > 2
    with page.expect_download(timeout=90_000) as download:
        page.get_by_role("button", name="Web page").click()
    assert 'id="mdw-pack"' in Path(download.value.path()).read_text(encoding="utf-8")
    expect(page.locator(".mdw-connection")).to_have_count(0)
    assert notebook.widget_errors == []


class TestTheTour:
    """One page, in the order of a student's day."""

    @pytest.fixture(scope="class")
    @classmethod
    def tour(cls, lab):
        with lab.notebook(*TOUR) as notebook:
            yield notebook

    def test_shift_enter_shows_the_whole_widget(self, tour):
        page = tour.page
        for edge in ("end", "start"):  # of the window, where the cell lies
            code = page.get_by_text("import mdwidget as md").first
            code.click()
            code.evaluate("(code, block) => code.closest('.jp-InputArea').scrollIntoView({block})", edge)
            page.keyboard.press("Shift+Enter")
            tour.execute("pass")
            expect(page.locator(".mdw-explorer")).to_have_count(1)
            page.wait_for_timeout(2000)  # for JupyterLab to undo it, if it is going to
            expect(page.locator(".mdw-explorer")).to_be_in_viewport(ratio=0.99)

    def test_a_rerun_leaves_no_models_behind_and_the_old_widget_can_be_shown_again(self, tour):
        tour.wait_for_motion()
        before = models(tour)
        tour.execute("old = explorer")
        tour.open_drawer("Terms")
        run_and_wait(tour, 1)
        assert models(tour) == before
        rewrite(tour, "old")
        for _ in range(2):  # the second time it is still on show, and must stay open
            run_and_wait(tour, 1)
            assert models(tour) == before

    def test_a_restart_says_to_run_the_cell_again_and_so_does_the_reopened_notebook(self, tour):
        page = tour.page
        tour.wait_for_motion()
        page.evaluate("notebook.sessionContext.restartKernel()")
        expect(page.get_by_role("alert").filter(has_text=AGAIN)).to_be_visible()
        expect(page.locator(".mdw-rate")).to_be_hidden()
        icons = "all => all.map(each => getComputedStyle(each, '::before').content)"
        assert set(page.locator(".jupyter-widgets-disconnected").evaluate_all(icons)) == {"none"}
        play, step = (page.locator(".mdw-row button", has_text=label) for label in ("Play", "Step"))
        expect(play).to_have_css("border-color", step.evaluate("step => getComputedStyle(step).borderColor"))
        tour.reload()
        output = page.locator(".jp-OutputArea-output", has_text="model not found")
        expect(output).to_have_css("font-size", "0px")
        assert AGAIN in output.evaluate("output => getComputedStyle(output, '::before').content")

    def test_a_kernel_that_drops_what_threads_send_plays_all_the_same_until_it_is_shut_down(self, tour):
        page = tour.page
        tour.execute(f"import runpy; dropped = runpy.run_path({str(TESTS / 'ui/dropping.py')!r})['dropped']")
        rewrite(tour, SALT)
        run_and_wait(tour, 1)
        tour.execute("explorer.simulation.add(md.SoftSphere(cutoff=0.8, name='extra'))")
        extra = page.get_by_role("checkbox", name="extra")  # a thread opens this one, and closes it
        expect(extra).to_be_checked()
        tour.execute("explorer.simulation.remove('extra')")
        expect(extra).to_have_count(0)
        work_the_controls(tour)
        assert tour.value("dropped") == ["mdwidget-probe"]

        page.get_by_role("button", name="Play", exact=False).first.click()
        tour.wait_for_motion()
        page.evaluate("notebook.sessionContext.shutdown()")
        expect(page.locator(".mdw-connection")).to_contain_text(re.compile(AGAIN, re.IGNORECASE))
        expect(page.locator(".mdw-rate")).to_be_hidden()


@pytest.mark.parametrize("host", ["notebook", "voila"])
def test_it_works_in(lab, host):
    with lab.notebook(SALT, host=host) as notebook:
        if host == "notebook":
            assert notebook.page.evaluate("jupyterapp.name") == "Jupyter Notebook"
            notebook.run_cell(0)
        work_the_controls(notebook)
