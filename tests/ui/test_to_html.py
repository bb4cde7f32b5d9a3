"""Writing pages and the gallery, and what is refused. browser/test_page.py opens them."""

import re

import pytest
from ase.calculators.lj import LennardJones
from ui.pages import pentane

import mdwidget as md
from mdwidget import cli
from mdwidget.backends.wasm.numbers import Numbers
from mdwidget.ui.page.sliders import PageTerm


def argon():
    return md.presets.load("argon", backend="cpu")


def with_calculator():
    sim = pentane("cpu")
    sim.add(md.Calculator(LennardJones(epsilon=0.0), name="my model"))
    sim.toggle("my model", False)
    return sim


def with_setting(**settings):
    sim = argon()
    for name, value in settings.items():
        setattr(sim, name, value)
    return sim


def small_copper():
    crystal = md.build.lattice("fcc", 2, constant=0.3615, elements="Cu")
    return md.Simulation(crystal, md.EmbeddedAtom("Cu"), backend="cpu")


@pytest.mark.parametrize(
    "make, words",
    [
        (with_calculator, r"my model is a Python calculator.*sim.remove\('my model'\)"),
        (lambda: with_setting(barostat=md.Barostat(1.0)), "sim.barostat = None"),
        (lambda: with_setting(deformation=md.Deformation(xx=1e-3)), "sim.deformation = None"),
        (small_copper, "under twice the cutoff of .*replicate"),
        (lambda: md.Simulation(md.build.lattice("fcc", 21, constant=0.5), (), backend="cpu"), "32,768 atoms"),
    ],
    ids=["calculator", "barostat", "deformation", "small-box", "atoms"],
)
def test_what_needs_python_is_refused_by_name_and_the_old_file_stays(make, words, tmp_path):
    (path := tmp_path / "page.html").write_text("mine")
    with pytest.raises(ValueError, match=words):
        make().to_html(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "controls, error, words",
    [
        ("play", TypeError, "a list"),
        (["plot"], ValueError, "plots"),
        (["rewind"], ValueError, "no control named .rewind. in a page"),
    ],
)
def test_controls_that_a_page_lacks_are_refused(controls, error, words, tmp_path):
    with pytest.raises(error, match=words):
        pentane("cpu").to_html(tmp_path / "page.html", controls=controls)


def test_sliders_are_those_in_which_the_parts_are_linear():
    water = md.build.water(64, model="tip3p").system

    def keys(term):
        own = PageTerm(term, lambda each: each.parts_in(water, water.box), water, water.box, Numbers(), True)
        return {each.spec.key for each in own.sliders}

    assert keys(md.LennardJones(cutoff=0.6)) == {"sigma", "epsilon", "cutoff"}
    assert keys(md.LennardJones(cutoff=0.6, tail=True)) == {"epsilon"}
    assert "cutoff" not in keys(md.Ewald(cutoff=0.6))


@pytest.mark.slow
def test_writing_a_page_leaves_the_run_as_it_was(backend, tmp_path):
    sim, other = pentane(backend), pentane(backend)
    sim.run(10), sim.to_html(tmp_path / "page.html"), sim.run(10), other.run(20)
    assert (sim.positions == other.positions).all()


@pytest.mark.slow
def test_the_gallery_links_each_page_and_replaces_only_its_own_files(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(md.presets, "names", lambda: ("dimer", "wire"))
    for _ in range(2):
        cli.main(["site", str(folder := tmp_path / "new" / "site")])
    index = (folder / "index.html").read_text(encoding="utf-8")
    assert re.findall(r'<a href="(.*?)"', index) == ["dimer.html", "wire.html"]
    assert (
        "Untick Repulsion" in index and "Conditions" not in index and "index.html" in capsys.readouterr().out
    )
    (folder / "index.html").write_text("my course")
    with pytest.raises(SystemExit, match=r"index\.html that mdwidget did not write"):
        cli.main(["site", str(folder)])
    assert (folder / "index.html").read_text() == "my course"
