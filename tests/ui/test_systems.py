"""The widget, the snapshot and the figure with many terms, a plane, thermostats and a box that moves."""

import numpy as np
import pytest
from ui.driver import eventually

import mdwidget as md


def sheet(backend, integrator):
    system = md.build.lattice("hexagonal", (7, 4), constant=0.4, elements=["A", "B"] * 28)
    system = md.build.maxwell_boltzmann(system, 60)
    return md.Simulation(system, md.LennardJones(cutoff=0.9), integrator, backend=backend)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [md.VelocityRescaling, md.NoseHoover])
def test_the_slider_steers_each_thermostat_down_to_its_end(drive, backend, kind):
    ui = drive(sheet(backend, kind(0.002, 60))).show()
    for temperature in (100, 0):
        ui["Temperature"].value = temperature
        eventually(lambda t=temperature: abs(ui.sim.integrator.temperature - t) <= 1)
        ui.wait_for_motion()
    assert ui.alert == ""


@pytest.mark.slow
def test_frames_follow_a_plane_box_that_a_barostat_moves(drive, backend):
    ui = drive(sheet(backend, md.Langevin(0.002, 60))).show()
    ui.sim.barostat = md.Barostat(5.0)
    eventually(lambda: len({frame.box[0][0] for frame in ui.frames}) > 3)
    for frame in ui.frames[:]:
        (width, _, _), (_, height, _) = frame.box
        assert ((frame.positions >= 0) & (frame.positions <= np.float32([width, height, 0]))).all()


def test_a_snapshot_of_a_plane_has_four_edges_and_a_colour_per_label():
    page = sheet("cpu", md.VelocityVerlet()).snapshot().write_html()
    assert page.count(".addCylinder(") == 4
    spheres = page.split("const spheres = ")[1].split(", kinds")[0]
    assert len({piece[:6] for piece in spheres.split("#")[1:]}) == 2


@pytest.mark.slow
def test_the_legend_of_twenty_terms_fits_in_the_figure():
    terms = [md.Formula("r", name=f"term {i}") for i in range(20)]
    sim = md.Simulation(md.System([[0, 0, 0], [1, 0, 0]]), terms, backend="cpu")
    sim.run(10)
    figure = sim.plot()
    figure.draw_without_rendering()
    legend = figure.axes[0].get_legend().get_window_extent()
    assert figure.bbox.contains(*legend.min) and figure.bbox.contains(*legend.max)
