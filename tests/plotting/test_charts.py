"""Charts, and the tables and figures made from them."""

import csv

import numpy as np
import pytest

import mdwidget as md
from mdwidget import analysis
from mdwidget.base.constants import COULOMB_CONSTANT
from mdwidget.forces.transient import DRAG_SPRING
from mdwidget.plotting.style import term_colours

TERMS = {
    "shifted": md.LennardJones(cutoff=0.8),
    "plain": md.LennardJones(cutoff=0.8, truncation="plain"),
    "switched": md.LennardJones(cutoff=0.8, truncation="switched", switch_distance=0.5),
    "force-shifted": md.Coulomb(cutoff=0.8, truncation="force-shifted"),
    "by-species": md.Gaussian(cutoff=0.8, A={("Na", "Na"): 1.0, ("Na", "Cl"): -3.0, ("Cl", "Cl"): 2.0}),
    "typed": md.Formula("D*exp(-r^2/w^2)", name="mine", cutoff=0.7, D=2.0, w=0.4),
    "no-cutoff": md.Coulomb(),
}


def ions(*terms, box=None):
    system = md.System(
        [[0, 0, 0], [0.4, 0, 0]],
        box,
        elements=["Na", "Cl"],
        charge=[1, -1],
        sigma=[0.25, 0.4],
        epsilon=[0.5, 2],
    )
    return md.Simulation(system, terms, backend="cpu", precision="double")


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("term", TERMS)
def test_the_potential_is_the_energy_of_two_atoms(term):
    sim = ions(TERMS[term])
    data = analysis.potential_chart(sim, r_max=1.0).arrays()
    for r, energy in zip(data["r"][70::12], data[TERMS[term].name][70::12], strict=True):
        sim.positions[1, 0] = r
        assert energy == pytest.approx(sim.potential_energy(), rel=1e-9, abs=1e-12)


def test_the_potential_has_the_pair_terms_that_are_on_in_their_colours():
    terms = md.Repulsion(cutoff=0.8), md.Tether(), md.Attraction(cutoff=0.8), md.Ewald(cutoff=0.8)
    sim = ions(*terms, box=(2, 2, 2))
    sim.toggle("attraction", False)
    chart, colours = analysis.potential_chart(sim), term_colours(term.name for term in terms)
    data = chart.arrays()
    assert [(s.name, s.colour) for s in chart.series[:-1]] == [
        (n, colours[n]) for n in ("repulsion", "ewald")
    ]
    assert data["sum"] == pytest.approx(data["repulsion"] - COULOMB_CONSTANT / data["r"])
    assert 1.5 * data["sum"].min() < chart.y_range[0] < data["sum"].min() and chart.y_range[1] < 1000
    assert analysis.potential_chart(sim, ("Cl", "Cl")).arrays()["ewald"].min() > 0


def test_energies_and_ledger_outlive_a_removed_term():
    sim = ions(md.LennardJones(), md.Gaussian(A=5.0, width=0.5), md.Tether(name=DRAG_SPRING))
    start = sim.potential_energy()
    sim.run(20)
    sim.remove("gaussian")
    sim.remove(DRAG_SPRING)
    sim.run(20)
    energy, ledger = analysis.energy_chart(sim), analysis.ledger_chart(sim).arrays()
    data = energy.arrays()
    assert list(data) == ["time", "lennard_jones", "gaussian", "kinetic", "total"]
    assert data["gaussian"][0] > 0 and np.isnan(data["gaussian"][-1])
    assert [(rule.label, rule.value) for rule in energy.rules] == [("gaussian off", 0.04)]
    assert ledger["total"] == pytest.approx(data["total"] - start, abs=1e-9)
    assert ledger["toggles"][-1] == sim.ledger()["toggles"] != 0
    assert [text.get_text() for text in sim.plot().axes[0].get_legend().get_texts()][1] == "gaussian"


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-2", "@SUM(A1)", "\t=1", "a;=1", 'a,"=1', "a\r=1", "$x^$"])
def test_users_text_stays_text(name, tmp_path):
    sim = md.Simulation(md.System(np.eye(3), elements=name, velocities=np.eye(3)), backend="cpu")
    speeds = analysis.SpeedDistribution(sim, name)
    speeds.sample()
    speeds.to_csv(tmp_path / "speeds.csv")
    headings, *rows = read(tmp_path / "speeds.csv")
    assert {len(row) for row in rows} == {len(headings)} == {4}
    assert not [text for text in headings if text[0] in "=+-@ " or set(text) & set(";\t\r\n")]
    if "$" in name:  # which matplotlib would take for mathematics
        assert speeds.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_table_holds_the_arrays_and_opens_in_excel(tmp_path):
    sim, path = ions(md.LennardJones()), tmp_path / "msd.csv"
    msd = analysis.MeanSquareDisplacement(sim)
    analysis.collect(sim, msd, steps=400)
    msd.to_csv(path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbfLag (ps),") and b"nan" not in path.read_bytes()
    table = [[float(cell or "nan") for cell in row] for row in read(path)[1:]]
    np.testing.assert_allclose(np.transpose(table), list(msd.arrays().values()), rtol=1e-14)


def test_a_term_may_share_its_name_with_a_column():
    sim = ions(md.LennardJones(name="total"), md.Coulomb(name="time"))
    sim.run(5)
    data = analysis.energy_chart(sim).arrays()
    assert len(data) == 5 and data["time"][-1] == sim.time


def test_two_runs_are_laid_over_each_other():
    runs = [ions(*terms, box=(2, 2, 2)) for terms in ([TERMS["shifted"]], [TERMS["force-shifted"]])]
    first, second = (analysis.Thermodynamics(sim) for sim in runs)
    assert len(first.plot().axes) == 2
    analysis.collect(runs[0], first, steps=20, every=2)
    analysis.collect(runs[1], second, steps=10, every=2)
    lines = {line.get_label(): line for line in first.plot(second, labels=("one", "two")).axes[0].lines}
    assert lines["one: Temperature"].get_linestyle() != lines["two: Temperature"].get_linestyle()
    assert np.array_equal(lines["two: Temperature"].get_ydata(), second.arrays()["temperature"])
    with pytest.raises(TypeError, match="another Thermodynamics"):
        first.plot(analysis.SpeedDistribution(runs[1]))
    with pytest.raises(ValueError, match="against Time"):
        analysis.energy_chart(runs[0]).plot(analysis.potential_chart(runs[1]))
