"""A page that `to_html` writes, as its reader uses it."""

import numpy as np
import pytest

pytest.importorskip("playwright")

from playwright.sync_api import expect
from ui import web
from ui.pages import PHI, pentane

import mdwidget as md

pytestmark = pytest.mark.browser
MARKUP = "</script></title><img src=x onerror=window.ran=1> & \"'<!--<script>"


@pytest.fixture(scope="module")
def salt(tmp_path_factory):
    sim = md.presets.load("salt", backend="cpu")
    sim.to_html(path := tmp_path_factory.mktemp("salt") / "a page #1.html")
    return sim, path


@pytest.fixture
def tab(lab):
    tab = web.Chromium(lab.browser)
    yield tab
    errors = tab.evaluate("hands.errors")
    tab.context.close()
    assert not errors


def test_it_plays_from_one_small_file_and_shows_the_ticked_tuples_source(tab, salt):
    (sim, path), page, asked = salt, tab.page, []
    page.on("request", lambda request: asked.append(request.url))
    tab.open(path).call("until", 20)
    assert path.stat().st_size < 2e6 and [url for url in asked if not url.startswith("blob:")] == [
        path.as_uri()
    ]
    page.get_by_role("button", name="Kernel source").click()
    page.get_by_label("Attraction", exact=True).uncheck()
    expect(page.locator(".mdw-status")).to_contain_text("(repulsion, damped_coulomb)")
    sim = sim.fork()
    sim.toggle("attraction", False)
    assert page.locator(".mdw-source").inner_text().startswith(sim.kernel_source)
    expect(page.locator(".mdw-strip", has_text="Attraction")).to_contain_text("off")


@pytest.mark.parametrize("remedy", ["Reset", "tick"])
def test_a_blow_up_pauses_and_can_be_mended(tab, salt, remedy):
    page = tab.open(salt[1]).page
    page.get_by_label("Repulsion", exact=True).uncheck()
    alert = page.get_by_role("alert")
    expect(alert).to_contain_text("blew up", timeout=30_000)
    expect(alert).to_contain_text("Tick Repulsion again")
    assert not tab.evaluate("hands.report.playing")
    if remedy == "Reset":
        alert.get_by_role("button", name="Reset").click()
    else:
        page.get_by_label("Repulsion", exact=True).check()
    expect(alert).to_be_hidden()
    expect(page.get_by_label("Repulsion", exact=True)).to_be_checked()
    later = tab.call("until", tab.evaluate("hands.report.step") + 200)
    assert later["notice"] is None and 900 < later["temperature"] < 3000


def test_a_dragged_atom_follows_the_pointer(tab, tmp_path):
    md.Simulation(md.System([(0, 0, 0)]), (), md.Langevin(0.01, 0.0, 5.0), "cpu").to_html(
        path := tmp_path / "one.html"
    )
    page = tab.open(path).page
    tab.call("until", 5)
    box = page.locator(".mdw-scene").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y), page.mouse.down(), page.mouse.move(x + 150, y, steps=5)
    pulled = tab.call("until", tab.evaluate("hands.report.step") + 500)["positions"]
    page.mouse.up()
    assert 0.1 < np.linalg.norm(pulled) < 1


def test_it_stops_while_it_is_hidden(tab, salt):
    page = tab.open(salt[1]).page
    tab.call("until", 5)
    show = """state => {
        Object.defineProperty(document, "visibilityState", {value: state, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page.evaluate(show, "hidden"), page.wait_for_timeout(300)
    before = tab.evaluate("hands.report.step")
    page.wait_for_timeout(1500)  # a thousand steps
    assert tab.evaluate("hands.report.step") == before
    page.evaluate(show, "visible")
    assert tab.call("until", before + 1)["step"] < before + 400


def test_it_plays_in_a_sandboxed_frame_on_a_phone(lab, salt):
    outer = salt[1].with_name("course.html")
    source = salt[1].as_uri()
    outer.write_text(
        f'<iframe sandbox="allow-scripts" style="width:340px;height:700px" src="{source}"></iframe>'
    )
    tab = web.Chromium(lab.browser, has_touch=True).open(outer)
    frame = tab.page.frame_locator("iframe")
    frame.get_by_label("Attraction", exact=True).tap()
    expect(frame.locator(".mdw-status")).to_contain_text("(repulsion, damped_coulomb)")
    assert frame.locator("html").evaluate("page => page.scrollWidth <= page.clientWidth")
    tab.context.close()


def test_titles_and_labels_stay_text(tab, tmp_path):
    sim = pentane("cpu")
    sim.add(md.Restraint(PHI, 3.0, 5.0, name=MARKUP))
    sim.observe(f"phi {MARKUP}", PHI)
    sim.to_html(path := tmp_path / "odd.html", title=MARKUP)
    page = tab.open(path).page
    page.get_by_role("button", name="Terms").click()
    page.locator("button.mdw-term").last.click()
    expect(page.locator(".mdw-card").last).to_contain_text(MARKUP)
    page.get_by_role("button", name="Kernel source").click()
    tab.call("until", 5)
    assert page.title() == page.locator(".mdw-about b").inner_text() == MARKUP
    assert page.locator("label.mdw-term").last.inner_text() == MARKUP
    assert page.locator("img").count() == 0 and tab.evaluate("window.ran") is None


def test_controls_chooses_what_shows(tab, tmp_path):
    pentane("cpu").to_html(path := tmp_path / "few.html", controls=["play", "temperature"])
    page = tab.open(path).page
    tab.call("until", 5)
    assert page.locator("button:visible").all_inner_texts() == ["Play", "Pause"]
    assert page.locator("input[type=checkbox], .mdw-plots, .mdw-status").count() == 0


def test_the_caption_and_what_is_hidden_can_be_chosen(tab, tmp_path):
    sim, path = md.presets.load("argon", backend="cpu"), tmp_path / "page.html"
    sim.to_html(path, caption="Look closely.", hide="index 0:99")
    page = tab.open(path).page
    expect(page.locator(".mdw-about")).to_have_text("Liquid argon Look closely.")
    expect(page.locator(".mdw-legend")).to_contain_text("400 of 500 atoms")
    sim.remove("attraction"), sim.to_html(path)
    expect(tab.open(path).page.locator(".mdw-about")).to_have_text("Liquid argon")


def test_200_random_clicks_give_no_nan_and_no_error(tab, salt):
    assert tab.open(salt[1]).call("clickAtRandom", 200, 1) == []


def test_firefox_gives_the_same_energies_and_stands_random_clicks(tmp_path):
    if not web.FIREFOX:
        pytest.skip("Firefox is not installed")
    sim = md.presets.load("water", backend="cpu")
    sim.to_html(path := tmp_path / "water.html")
    with web.firefox() as tab:
        assert tab.open(path).call("clickAtRandom", 200, 2) == []
        tab.open(path).call("hideStage")
        tuples = [[True] * 6, *(np.random.default_rng(0).random((5, 6)) < 0.6).tolist()]
        for ticks, found in zip(tuples, tab.call("energies", tuples), strict=True):
            assert web.compared(sim, ticks, found).agrees, ticks
