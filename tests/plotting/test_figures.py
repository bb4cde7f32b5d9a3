"""sim.plot()."""

import io

import nbformat
import numpy as np
import pytest
from matplotlib import rc_context
from nbclient import NotebookClient

import mdwidget as md
from mdwidget.plotting.style import term_colours


def trimer(name="attraction"):
    positions = [[0, 0, 0], [0.36, 0, 0], [0.1, 0.4, 0]]
    system = md.System(positions, box=(3.0, 3.0, 3.0), mass=39.95, sigma=0.34, epsilon=0.996)
    terms = (md.Repulsion(cutoff=0.9), md.Attraction(cutoff=0.9, name=name))
    return md.Simulation(system, terms, integrator=md.VelocityVerlet(dt=0.002), backend="cpu")


def curves(figure):
    return [line for line in figure.axes[0].lines if line.get_gid() != "toggle"]


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def test_the_curves_end_at_the_present_energies():
    sim = trimer()
    for _ in range(3):
        sim.run(5)
    figure = sim.plot()
    assert legend(figure) == [*(term.label for term in sim.interactions), "Kinetic", "Total"]
    kinetic = sim.kinetic_energy()
    expected = [*sim.energies().values(), kinetic, kinetic + sim.potential_energy()]
    assert [line.get_ydata()[-1] for line in curves(figure)] == pytest.approx(expected)
    assert [line.get_xdata()[-1] for line in curves(figure)] == pytest.approx([0.03] * 4)


def test_a_toggle_leaves_a_gap_and_a_marker():
    sim = trimer()
    for on in (False, True):
        sim.run(10)
        sim.toggle("attraction", on)
    sim.run(10)
    figure = sim.plot()

    _, attraction, _, total = curves(figure)
    times, energies = np.array(attraction.get_data())
    assert np.isnan(energies[(times > 0.021) & (times < 0.041)]).any()
    assert np.isfinite(energies[(times < 0.019) | (times > 0.041)]).all()
    assert np.isfinite(total.get_ydata()).all()

    markers = [line for line in figure.axes[0].lines if line.get_gid() == "toggle"]
    assert [marker.get_xdata()[0] for marker in markers] == pytest.approx([0.02, 0.04])
    assert [marker.get_marker() for marker in markers] == ["v", "^"]
    colour = term_colours(sim.enabled)["attraction"]
    assert {line.get_color() for line in (attraction, *markers)} == {colour}


def test_a_simulation_that_has_not_run_can_be_drawn():
    image = io.BytesIO()
    trimer().plot().savefig(image, format="png")
    assert image.getvalue().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", [r"$\nonsense{$", "$x^2$", "_mine"], ids=["bad-math", "math", "underscore"])
def test_a_label_is_shown_as_typed(name):
    sim = trimer(name)
    sim.run(5)
    image = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        sim.plot().savefig(image, format="svg")
    assert f">{name}</text>" in image.getvalue()


@pytest.mark.slow
def test_a_cell_shows_it_exactly_once():
    cells = [
        "import mdwidget as md\nsim = md.presets.load('argon', backend='cpu')\nsim.run(5)",
        "sim.plot()",
        "import matplotlib.pyplot as plt\nplt.plot([0, 1]);",
        "sim.plot()",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(notebook, timeout=300).execute()
    images = [["image/png" in output.get("data", ()) for output in cell.outputs] for cell in notebook.cells]
    assert images == [[], [True], [True], [True]]
