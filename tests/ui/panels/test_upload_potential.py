"""Potentials in the widget: an uploaded file, and the catalogue's offer for a structure."""

import ipywidgets
import pytest
from ui.driver import Driver
from ui.monkey import upload

import mdwidget as md
from mdwidget.ui.panels import upload_potential
from mdwidget.ui.panels.upload import UploadButton

SILICON = b"Si Si Si 2.1683 2.0951 1.8 21 1.2 -0.333333333 7.049556277 0.6022245584 4 0 0\n"
CELL = b"Si\n5.431\n0 .5 .5\n.5 0 .5\n.5 .5 0\nSi\n2\nDirect\n0 0 0\n.25 .25 .25\n"


def send(ui, name, content):
    ui.open("Your molecule")
    upload(ui.all(UploadButton)[0], name, content)


def offered(ui):
    return next(menu for menu in ui.all(ipywidgets.Dropdown) if "Tersoff" in menu.options)


@pytest.mark.slow
def test_a_potential_for_other_atoms_is_kept_and_offered_for_the_next_structure(drive):
    ui = drive().show()
    before = ui.sim
    send(ui, "<b>mine.sw", SILICON)
    refusal = ui.text("mdw-refusal tex2jax_ignore")
    assert "it is for Si, but there are atoms of" in refusal and "=Si" not in refusal
    assert ui.explorer.simulation is before
    send(ui, "POSCAR", CELL)
    ui = Driver(ui.explorer).show()
    assert offered(ui).options == ("<b>mine.sw", "Tersoff", "Stillinger-Weber")
    next(each for each in ui.all(ipywidgets.Button) if each.description == "Simulate").click()
    ui = Driver(ui.explorer).show()
    ui.wait_for_motion()
    assert ui.sim.enabled == ("two_body", "three_body") and "<b>mine" not in ui.markup
    assert "<b>mine.sw" in ui.text("mdw-about") and "Illustrative" not in ui.text("mdw-about")
    assert "so it is repeated" in ui.markup  # or a vacancy in the file would be several, unannounced
    assert ui.sim.potential_energy() / ui.sim.system.n_atoms / md.units.eV == pytest.approx(-4.31, abs=0.03)


@pytest.mark.slow
def test_a_run_goes_on_under_an_uploaded_potential_with_its_conditions(drive):
    crystal = md.build.lattice("diamond", 2, constant=0.5431, elements="Si")
    terms, integrator = [md.Tersoff(), md.Tether([0], k=100.0)], md.Langevin(0.002, 500.0)
    sim = md.Simulation(crystal, terms, integrator, "cpu", seed=1, barostat=md.Barostat(0.0))
    sim.run(20)
    ui = drive(sim).show()
    send(ui, "cut.sw", SILICON[:40])
    assert "cannot read cut.sw" in ui.text("mdw-refusal tex2jax_ignore") and ui.explorer.simulation is sim
    send(ui, "named.sw", SILICON.replace(b"Si", b"Si(a)"))
    assert ui.text("mdw-refusal tex2jax_ignore").endswith("Elements filled in, as in Si=Si(a)")
    send(ui, "no ending", SILICON)
    new = ui.explorer.simulation
    assert [term.name for term in new.interactions] == ["two_body", "three_body", "tether"]
    assert new.step >= 20 and new.barostat == sim.barostat
    assert (new.integrator.dt, new.integrator.temperature) == (0.001, 500.0)
    assert "bond_order" in sim.enabled


def test_a_cell_is_repeated_only_as_far_as_the_new_potential_needs():
    crystal = md.build.lattice("fcc", 4, constant=0.3615, elements="Cu").without([0])
    with pytest.warns(UserWarning, match="repeated 2 x 2 x 2"):
        model = md.elastic_model(crystal, backend="cpu")
    sim = upload_potential.applied(upload_potential.Potential("copper", md.EmbeddedAtom("Cu")), model)
    assert sim.system.n_atoms == 255 and not upload_potential.CAPTIONS[sim].about.notes
