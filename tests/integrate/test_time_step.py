"""A time step that is left out suits the terms, and one that may be a temperature is refused."""

import dataclasses
import pickle

import numpy as np
import pytest
from support.ensembles import series

import mdwidget as md


@pytest.mark.slow
def test_flexible_water_is_as_warm_as_asked_with_no_time_step(backend):
    sim = md.Simulation(*md.build.water(64), md.Langevin(friction=50.0), backend)
    assert sim.integrator.dt == 0.0005
    sim.run(1000)
    assert series(sim, sim.temperature, 300, 20).mean() == pytest.approx(300, abs=8)


def test_a_step_that_was_left_out_follows_the_terms_and_a_given_one_stays(tmp_path):
    system, terms = md.build.water(64)
    sim = md.Simulation(system, terms[2:], md.NoseHoover())
    assert sim.integrator.dt == md.NoseHoover().dt == 0.002
    sim.run(1)
    sim.set_temperature(10.0)
    sim.save(tmp_path / "state.npz")
    for each in (sim, sim.fork(), md.load(tmp_path / "state.npz")):
        each.add(terms[0])
        each.toggle("harmonic_bond", False)
        assert (each.integrator.dt, each.time) == (0.0005, 0.002)
    sim.integrator = pickle.loads(pickle.dumps(md.VelocityVerlet()))
    assert sim.integrator.dt == 0.0005
    sim.integrator = dataclasses.replace(sim.integrator, dt=0.002)
    assert sim.integrator.dt == 0.002
    bonds = [(*bond, 0.09572) for bond in system.bonds]
    assert md.Simulation(system.replace(constraints=bonds), terms).integrator.dt == 0.0005  # the angle
    rigid = system.replace(constraints=bonds + [(i + 1, i + 2, 0.15139) for i in range(0, 192, 3)])
    assert md.Simulation(rigid, terms).integrator.dt == 0.002
    assert md.Simulation(rigid, terms, md.Langevin(dt=each.integrator.dt)).integrator.dt == 0.0005


@pytest.mark.slow
def test_a_stiff_tether_shortens_the_step_too():
    system = md.build.lattice("sc", 6, constant=0.5, elements="H")
    sim = md.Simulation(system, md.Tether(k=5e5), md.Langevin(friction=200.0))
    assert series(sim, sim.temperature, 100, 50)[5:].mean() == pytest.approx(300, rel=0.05)


@pytest.mark.parametrize("arguments", [(300, 1.0, 0.002), (300.0,), (94.4, 5), (1.0, 1.0, 0.005)], ids=str)
@pytest.mark.parametrize("kind", [md.Langevin, md.NoseHoover, md.VelocityRescaling])
def test_arguments_in_openmms_order_are_refused(kind, arguments):
    with pytest.raises(ValueError, match=f"time step.*temperature={arguments[0]:g}"):
        kind(*arguments)


def test_named_arguments_mean_what_they_say():
    assert md.Langevin(dt=300, temperature=1.0, friction=0.002).dt == 300
    assert md.Langevin(0.01, 300.0, 0.001).friction == 0.001


@pytest.mark.parametrize("element, constant, dt", [("C", 0.3567, 0.001), ("Si", 0.5431, 0.002)])
def test_a_covalent_crystal_gets_a_step_for_its_fastest_vibration(element, constant, dt):
    crystal = md.build.lattice("diamond", 2, constant=constant, elements=element)
    sim = md.Simulation(crystal, md.Tersoff(element), backend="cpu")
    fastest = 2 * np.pi * 0.0299792 * sim.normal_modes().wavenumbers.max()  # rad/ps
    assert sim.integrator.dt == dt < 2 * np.pi / fastest / 16
