"""The barostat's coupling, the deformation and Brownian dynamics, in the Conditions drawer and beyond it."""

import threading

import numpy as np
import pytest
from ui.driver import eventually

import mdwidget as md

BAR = md.units.bar


@pytest.fixture
def ui(drive):
    driver = drive("argon")
    driver.open("Conditions")
    return driver


def test_a_stretch_takes_its_axis_from_the_barostat_and_gives_it_back(ui):
    ui.choose(barostat=True, deformations="Stretch y", deform=True)
    assert ui.sim.barostat == md.Barostat((BAR, None, BAR), tau=40 * 0.008)
    assert ui.sim.deformation == md.Deformation(yy=0.006)
    assert "x at 1 and z at 1 bar" in ui.markup and "tensile test" in ui.markup and ui["Density"].disabled
    ui.type_over("Pressure", "50")
    ui.type_over("Strain rate", "0.02")
    assert ui.sim.barostat.pressure == pytest.approx((50 * BAR, None, 50 * BAR))
    side = ui.sim.box[1, 1]
    ui.sim.run(200)
    assert ui.sim.box[1, 1] / side == pytest.approx(1 + 0.02 * 1.6)
    ui.choose(deform=False)
    assert ui.sim.barostat == md.Barostat(50 * BAR) and ui.sim.deformation is None


def test_the_sides_of_a_tensile_test_stay_near_their_pressure(drive):
    crystal, term = (
        md.build.lattice("fcc", 4, constant=0.5308),
        md.LennardJones(cutoff=0.8, truncation="force-shifted"),
    )
    ui = drive(md.Simulation(crystal, term, md.Langevin(0.005, 0.0), "cpu", seed=1))
    ui.open("Conditions")
    ui.choose(barostat=True, deformations="Stretch x", deform=True)
    ui.sim.run(600)
    along, *across = np.abs(ui.sim.pressure_tensor().diagonal())
    assert max(across) < 0.15 * along


def test_a_cells_barostat_keeps_its_options_and_a_refusal_has_its_reason(ui):
    ui.sim.barostat = md.Barostat((1.0, 1.0, 4.0), tau=2.0, coupling="semi-isotropic", impulsive=False)
    ui.settle()
    assert ui.menu("couplings").value == "Semi-isotropic"
    ui.choose(couplings="Isotropic")
    assert "different pressures" in ui.text("mdw-refusal") and ui.menu("couplings").value == "Semi-isotropic"
    ui.type_over("Pressure", "0")
    ui.choose(barostat=False, couplings="Full")
    ui.choose(barostat=True)
    full = ui.sim.barostat
    assert (full.coupling, full.tau, full.pressure) == ("full", 2.0, pytest.approx((-1, -1, 2)))
    ui.choose(deform=True)
    assert ui.sim.barostat.coupling == "anisotropic" and "until the deformation stops" in ui.markup
    ui.choose(deform=False)
    assert ui.sim.barostat == full


def test_a_cells_deformation_is_shown_and_scaled_as_a_whole(ui):
    ui.sim.deformation = md.Deformation(xx=0.02, yy=-0.01)
    ui.settle()
    assert ui["Deform"].value and ui.menu("deformations").value == "As set in a cell"
    ui.type_over("Strain rate", "0.04")
    assert ui.sim.deformation == md.Deformation(xx=0.04, yy=-0.02)
    assert ui.type_over("Strain rate", "0") == "0.0400" and "above 0" in ui.text("mdw-refusal")
    ui.choose(deformations="Shear xz")
    assert ui.sim.deformation == md.Deformation(xz=0.06) and len(ui.menu("deformations").options) == 9


def test_a_plane_has_no_z_and_fixed_atoms_are_a_reason(drive):
    sim = md.Simulation(md.build.lattice("hexagonal", (4, 4), constant=1.0, fixed=[0]), backend="cpu")
    ui = drive(sim)
    ui.open("Conditions")
    assert ui.menu("couplings").options == ("Isotropic", "Anisotropic", "Full")
    assert not any("z" in name for name in ui.menu("deformations").options)
    ui.choose(deform=True)
    assert "fixed atoms" in ui.text("mdw-refusal") and not ui["Deform"].value


@pytest.mark.parametrize(
    "click", [{"thermostats": "Brownian"}, {"deform": True}], ids=["thermostat", "deform"]
)
def test_the_atoms_move_while_another_step_compiles(ui, monkeypatch, click):
    go, prepare = threading.Event(), ui.sim.stepper.prepare_step

    def prepare_later(*arguments, **settings):
        if arguments or settings:
            go.wait()
        prepare(*arguments, **settings)

    ui.show()
    monkeypatch.setattr(ui.sim.stepper, "prepare_step", prepare_later)
    try:
        ui.choose(wait=False, **click)
        eventually(lambda: "compiling" in ui.status)
        ui.type_over("Temperature", "120", wait=False)
        ui.wait_for_motion()
    finally:
        go.set()
    eventually(lambda: "compiling" not in ui.status)
    assert ui.sim.deformation or isinstance(ui.sim.integrator, md.Brownian)
    assert ui.sim.integrator.temperature == 120


@pytest.mark.parametrize("preset", ["argon", pytest.param("polymer", marks=pytest.mark.slow)])
def test_brownian_atoms_diffuse_and_stay_stable(drive, preset):
    ui = drive(preset)
    ui.open("Conditions")
    before, start = ui.sim.integrator, np.array(ui.sim.positions)
    ui.choose(thermostats="Brownian")
    ui.sim.run(2000)
    assert np.sqrt(np.mean(np.sum((ui.sim.positions - start) ** 2, axis=1))) > 0.1
    ui.choose(thermostats="Langevin")
    assert ui.sim.integrator == before


def test_a_long_brownian_step_is_not_passed_on_to_newtons_equations(ui):
    ui.sim.integrator = md.Brownian(dt=0.5, temperature=94.4, friction=10_000.0)
    ui.choose(thermostat=False)
    assert ui.sim.integrator.dt == pytest.approx(0.01)


def play_until(ui, time):
    ui["Speed"].index = len(ui["Speed"].options) - 1
    ui["Play"].click()
    eventually(lambda: ui.sim.time > time or ui.alert)
    ui.pause()


def test_shear_is_drawn_plotted_rewound_and_reset(ui):
    with pytest.raises(ValueError, match="tick Deform"):
        ui.explorer.data("stress")
    ui.choose(deform=True)
    ui.type_over("Strain rate", "0.2")
    play_until(ui.show(), 7.0)
    frames, sim = [frame for frame in ui.frames if frame.sweep], ui.sim
    assert min(frame.box[1][0] for frame in frames) < 0  # it has flipped
    for frame in frames:
        np.testing.assert_allclose(frame.sweep, frames[0].sweep, atol=1e-6)
        assert np.abs(frame.positions @ np.linalg.inv(frame.box) - 0.5).max() < 0.5001
    assert sim.ledger()["box"] > 50 * abs(sim.ledger()["error"])

    ui.say(type="plot-page", page="stress")
    eventually(lambda: "mPa s" in str(ui.frames[-1].extras.get("plots")))
    assert ui.explorer.data("stress")["strain"][-1] == pytest.approx(0.2 * sim.time, abs=0.3)
    ui.open("Rewind")
    ui["Go back"].value = 30
    ui.settle()
    play_until(ui, sim.time + 3)
    strain = ui.explorer.data("stress")["strain"]
    assert strain[0] < 0.1 and strain[-1] == pytest.approx(0.2 * sim.time, abs=0.3)
    ui["Reset"].click()
    ui.settle()
    assert ui.explorer.data("stress")["strain"].tolist() == [0] and sim.deformation


def test_a_tensile_test_is_copied_as_python_and_saved(ui, drive, tmp_path):
    ui.choose(barostat=True, deformations="Stretch y", deform=True)
    ui.sim.run(100)
    exec(ui.sim.to_python(), names := {})
    ui.sim.save(tmp_path / "run.npz")
    other = drive(str(tmp_path / "run.npz"))
    other.open("Conditions")
    assert (
        other["Deform"].value and other["Barostat"].value and other.menu("deformations").value == "Stretch y"
    )
    for sim in (names["sim"], other.sim):
        assert (sim.barostat, sim.deformation) == (ui.sim.barostat, ui.sim.deformation)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "fork", "way"),
    [
        *(({"deformations": "Compress x"}, False, way) for way in ("Deform", "Rewind", "Reset")),
        ({"deformations": "Compress x"}, True, "Deform"),
        ({"deformations": "Stretch y", "barostat": True}, False, "Deform"),
    ],
    ids=["untick", "rewind", "reset", "both branches", "tensile test"],
)
def test_every_way_out_of_a_box_at_its_limit_works(drive, small_argon, settings, fork, way):
    ui = drive(small_argon)  # a GPU's larger box would blow up before it is thin
    ui.open("Conditions")
    ui.choose(**settings, deform=True)
    ui.type_over("Pressure", "2000") if "barostat" in settings else None
    ui.sim.run(100)
    ui.settle()
    ui.type_over("Strain rate", "0.2")  # going back to the slower one would be no way out
    if fork:
        ui.open("Compare")
        ui["Switch in B"].value = ""
        ui["Fork"].click()
        eventually(lambda: ui.session.branch)
    play_until(ui.show(), np.inf)
    assert "the box along" in ui.alert and "too thin" in ui.alert and "untick Deform" in ui.alert
    ui.choose(deform=False) if way == "Deform" else ui[way].click()
    eventually(lambda: not ui.alert)
    play_until(ui, ui.sim.time + 4)
    assert not ui.alert and not any(each.deformation for each in ui.session.timeline.branches)
