"""Uploads, modes, the kernel's source and a molecule taken apart, in one page of JupyterLab."""

from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect
from ui.lab import picture
from ui.panels.test_upload import WATER, dump

pytestmark = pytest.mark.browser

CELL = 'import mdwidget as md\nexplorer = md.explore("argon", backend="cpu")\nexplorer'
POSCAR = b"argon\n1.0\n5.3 0 0\n0 5.3 0\n0 0 5.3\nAr\n4\nDirect\n0 0 0\n0 .5 .5\n.5 0 .5\n.5 .5 0\n"
SDF = b"""water


  3  2  0  0  0  0  0  0  0  0999 V2000
    0.0000    0.0000    0.0000 O   0  0
    0.9600    0.0000    0.0000 H   0  0
   -0.2400    0.9300    0.0000 H   0  0
  1  2  1  0
  1  3  1  0
M  END
$$$$
"""
MOL2 = b"""@<TRIPOS>MOLECULE
hydrogen sulfide
3 2
SMALL
NO_CHARGES

@<TRIPOS>ATOM
1 S1 0.00 0.00 0.00 S.3
2 H1 1.34 0.00 0.00 H
3 H2 -0.05 1.34 0.00 H
@<TRIPOS>BOND
1 1 2 1
2 1 3 1
"""


@pytest.fixture(scope="module")
def notebook(shared_notebook):
    with shared_notebook.showing(CELL, height=1000) as notebook:
        yield notebook


def show(notebook, simulation):
    notebook.page.locator(".mdw-scene").evaluate("scene => scene.classList.add('old')")
    notebook.execute(f"explorer._replace({simulation})")
    expect(notebook.page.locator(".old")).to_have_count(0)
    notebook.wait_for_motion()


def choose(notebook, name, content):
    with notebook.page.expect_file_chooser() as chooser:
        notebook.open_drawer("Your molecule").locator(".widget-upload").click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})


def upload(notebook, name, content):
    choose(notebook, name, content)
    expect(notebook.page.locator(".mdw-about")).to_contain_text(f"{name} Illustrative")
    expect(notebook.page.locator(".mdw-scene")).to_have_count(1)
    notebook.wait_for_motion()
    return notebook.value("sorted({*explorer.simulation.system.elements})")


def test_the_box_is_drawn_at_its_first_size_after_density_and_reset(notebook):
    def width():
        return notebook.page.locator(".mdw-back .mdw-box").evaluate("path => path.getBBox().width")

    first = width()
    notebook.execute("explorer.simulation.box = 2 * explorer.simulation.box")
    expect(notebook.page.locator(".mdw-clock")).to_contain_text("nm")
    notebook.press("Reset")
    expect(notebook.page.locator(".mdw-clock")).not_to_contain_text("nm")
    assert width() == pytest.approx(first, rel=0.01)


def test_a_tick_scrolls_the_source_to_the_lines_that_came_or_went(notebook):
    listing = notebook.open_drawer("Kernel source").locator("pre")
    in_view = """(pre, kind) => [...pre.querySelectorAll(kind)].some(lines => {
        const [inner, outer] = [lines, pre].map(element => element.getBoundingClientRect());
        const text = lines.dataset.lines ?? lines.textContent;
        return text.includes("# attraction") && inner.top >= outer.top && inner.top < outer.bottom - 30;
    })"""
    for kind in (".mdw-went", ".mdw-came"):
        listing.evaluate("pre => { pre.scrollTop = 1e6; }")
        notebook.page.get_by_role("checkbox", name="Attraction").click()
        notebook.eventually(lambda kind=kind: listing.evaluate(in_view, kind))
        listing.evaluate("pre => Promise.all(pre.getAnimations().map(animation => animation.finished))")
        assert listing.evaluate(in_view, kind) and listing.evaluate("pre => pre.scrollTop") > 0
    assert listing.evaluate("pre => { pre.scrollTop = 0; return pre.scrollTop; }") == 0


def test_a_bad_file_is_refused_and_a_good_one_plays(notebook):
    refusal = notebook.page.locator(".mdw-refusal")
    choose(notebook, "<i>$x$.xyz", WATER[:14])
    expect(refusal).to_contain_text("<i>$x$.xyz was not opened")
    choose(notebook, "large.xyz", b" " * 11_000_000)
    expect(refusal).to_contain_text("large.xyz was not opened: it is larger than 10 MB")
    assert upload(notebook, "<i>$x$.xyz", WATER) == ["H", "O"]


def test_other_formats_play_and_the_advice_can_be_followed(notebook):
    explorer = notebook.page.locator(".mdw-explorer")
    assert upload(notebook, "POSCAR", POSCAR) == ["Ar"]
    assert upload(notebook, "sulfide.mol2", MOL2) == ["H", "S"]
    assert upload(notebook, "two.sdf", 2 * SDF) == ["H", "O"]
    expect(explorer).to_contain_text("It holds 2 structures, and this is the first")
    upload(notebook, "run.lammpstrj", dump(0, 1))
    expect(explorer).to_contain_text("upload it again with Elements filled in")
    drawer = notebook.open_drawer("Your molecule")
    drawer.get_by_label("Structure").fill("2")
    drawer.get_by_label("Elements").fill("1=Ar, 2=Kr")
    assert upload(notebook, "again.lammpstrj", dump(0, 1)) == ["Ar", "Kr"]
    expect(explorer).to_contain_text("This is its structure 2")


def test_an_inward_arrow_shows_and_the_spectrum_downloads(notebook):
    page = notebook.page
    upload(notebook, "water.xyz", WATER)
    notebook.press("Modes")
    expect(page.locator(".mdw-summary")).to_have_text("3 vibrations and 6 zero modes.")
    page.locator(".mdw-mode-list button").last.click()  # one hydrogen moves out, and the other in
    expect(page.locator(".mdw-clock")).to_contain_text("Mode 9")
    pixels = picture(page.locator(".mdw-scene"))
    amber = np.abs(pixels - [1, 0.69, 0]).max(axis=2) < 0.1
    left, right = (half.sum() for half in np.array_split(amber, 2, axis=1))
    assert min(left, right) > 0.6 * max(left, right) > 50
    drawer = notebook.open_drawer("Export")
    for label, start in ("CSV", "\ufeffMode,Wavenumber (1/cm)\r\n1,0".encode()), ("Figure", b"\x89PNG"):
        with page.expect_download() as download:
            drawer.get_by_role("button", name=label).click()
        assert "-modes." in download.value.suggested_filename
        assert Path(download.value.path()).read_bytes().startswith(start)


def test_a_peptide_comes_back_whole(notebook):
    notebook.execute(f"import sys; sys.path.append({str(Path(__file__).parents[2])!r})")
    notebook.execute("from support.peptide import peptide; sim = peptide('cpu')")
    show(notebook, "sim")
    for count in (2, 5):
        for label in ("Angles", "Torsions", "Bonds"):
            notebook.page.get_by_role("checkbox", name=label, exact=True).click()
        notebook.eventually(lambda count=count: notebook.value("len(sim.enabled)") == count)
        notebook.execute("sim.run(5000)")
    energies = notebook.value("sim.energies()")
    assert energies["harmonic_bond"] < 100 and energies["harmonic_angle"] < 250
    expect(notebook.page.locator(".mdw-alert")).to_have_count(0)
