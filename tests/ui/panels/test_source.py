"""The marks in the Kernel source drawer."""

import html
import re

from ui.driver import eventually

import mdwidget as md


def marked(ui):
    came = re.findall(r'<ins class="mdw-came">(.*?)</ins>', ui.markup, re.S)
    went = re.findall(r'data-lines="([^"]*)"', ui.markup)
    return html.unescape(re.sub("<[^>]*>", "", "".join(came))), html.unescape("".join(went))


def test_the_lines_that_came_or_went_are_marked(drive):
    ui = drive().show()
    ui.open("Kernel source")
    assert marked(ui) == ("", "") and "mdw-shown" not in ui.markup
    ui.tick("attraction", False)
    eventually(lambda: "# attraction" in marked(ui)[1])
    assert "attraction" not in marked(ui)[0] and ui.markup.count("mdw-shown") == 1
    ui.tick("attraction", True)
    eventually(lambda: "# attraction" in marked(ui)[0])
    assert ui.text("mdw-source").endswith(f"{ui.sim.kernel_source}\n\n{step_of(ui.sim).moves.source}")


def step_of(sim):
    return sim.stepper.coupling.step_with(sim.integrator, 3, sim.precision).program


def test_the_step_follows_the_forces_with_its_global_operations_folded(drive):
    ui = drive()
    ui.open("Kernel source")
    ui.sim.integrator = md.NoseHoover(0.008, 94.4)
    ui.settle()
    came, went = marked(ui)
    assert "def add_noise" in went and "def nose_hoover_chain" in came and ui.markup.count("mdw-shown") == 1
    assert ui.markup.count("<details>") == 2 and "<details open" not in ui.markup
    assert ui.text("mdw-source").split()[-len(words := step_of(ui.sim).source.split()) :] == words
