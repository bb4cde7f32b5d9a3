"""The upload button in JupyterLab."""

import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect
from ui import lab as labs
from ui.test_upload import WATER

pytestmark = [pytest.mark.browser, pytest.mark.skipif(not labs.CHROMIUM, reason="Chromium is not installed")]


def choose(notebook, name, content):
    with notebook.page.expect_file_chooser() as chooser:
        notebook.open_drawer("Your molecule").locator(".widget-upload").click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})


def test_a_bad_file_is_refused_and_a_good_one_plays(tmp_path):
    cell = 'import mdwidget as md\nexplorer = md.explore("dimer", backend="cpu")\nexplorer'
    with labs.jupyterlab(tmp_path) as lab, lab.notebook(cell) as notebook:
        page = notebook.page
        notebook.run_cell(0)
        notebook.wait_for_motion()
        choose(notebook, "<i>$x$.xyz", WATER[:14])
        expect(page.locator(".mdw-refusal")).to_contain_text("<i>$x$.xyz was not opened")
        choose(notebook, "large.xyz", b" " * 11_000_000)
        expect(page.locator(".mdw-refusal")).to_contain_text(
            "large.xyz was not opened: it is larger than 10 MB"
        )
        choose(notebook, "<i>$x$.xyz", WATER)
        expect(page.locator(".mdw-about")).to_contain_text("<i>$x$.xyz Illustrative")
        expect(page.locator(".mdw-scene")).to_have_count(1)
        page.locator(".mdw-scene").scroll_into_view_if_needed()
        notebook.wait_for_motion()
        assert notebook.value("explorer.simulation.system.elements") == ["O", "H", "H"]
        assert [error for error in notebook.errors if "blob:" in error] == []
