"""An analysis never mixes conditions, counts an edit as motion, or disagrees with the thermometer."""

from functools import partial

import numpy as np
import pytest
from support.systems import KB, argon_simulation

import mdwidget as md
from mdwidget import analysis

CHANGES = {
    "temperature": lambda sim: sim.set_temperature(180.0),
    "integrator": lambda sim: setattr(sim, "integrator", md.NoseHoover(0.005, 180.0)),
    "box": lambda sim: setattr(sim, "box", sim.box * 1.05),
    "barostat": lambda sim: setattr(sim, "barostat", md.Barostat(1.0)),
    "parameter": lambda sim: sim.update("lennard_jones", epsilon=0.5, sigma=0.34),
    "toggle": lambda sim: sim.toggle("lennard_jones"),
    "between samples": lambda sim: (
        sim.update("lennard_jones", cutoff=0.6),
        sim.run(1),
        sim.update("lennard_jones", cutoff=0.85),
    ),
}
KINDS = (
    analysis.Thermodynamics,
    partial(analysis.RadialDistribution, r_max=1.0),
    analysis.SpeedDistribution,
    analysis.MeanSquareDisplacement,
)


@pytest.mark.parametrize(
    "integrator", [md.VelocityVerlet(0.005), md.Langevin(0.005, 100.0)], ids=["nve", "nvt"]
)
@pytest.mark.parametrize("change", CHANGES)
def test_averages_start_afresh_under_other_conditions(change, integrator):
    sim = argon_simulation("cpu", integrator)
    old = [kind(sim) for kind in KINDS]
    analysis.collect(sim, *old, steps=50)
    CHANGES[change](sim)
    new = [kind(sim) for kind in KINDS]
    analysis.collect(sim, *old, *new, steps=120)
    assert [repr(each) for each in old] == [repr(each) for each in new]
    assert len(old[0].arrays()["time"]) == 17  # the curve goes on


def test_a_kick_counts_at_constant_energy_but_a_thermostat_by_hand_does_not():
    sim = argon_simulation("cpu")
    sim.run(1000)
    thermo = analysis.Thermodynamics(sim)
    analysis.collect(sim, thermo, steps=100)
    sim.velocities *= 1.1
    analysis.collect(sim, thermo, steps=30)
    assert thermo.samples == 3
    aim = sim.temperature()
    for _ in range(50):
        sim.velocities *= (aim / sim.temperature()) ** 0.05
        analysis.collect(sim, thermo, steps=10)
    assert thermo.samples == 53


def test_reading_and_a_repeated_cell_lose_no_sample():
    sim = argon_simulation("cpu", md.Langevin(0.005, 100.0))
    thermo = analysis.Thermodynamics(sim)
    for _ in range(4):
        analysis.collect(sim, thermo, steps=20)
        sim.toggle("lennard_jones")
        sim.energies()
        sim.add(md.LennardJones(cutoff=0.85))
        sim.set_temperature(100.0)
    assert thermo.samples == 8


def test_edits_are_not_motion(backend):
    curves = []
    for wraps in (False, True):
        system = md.build.maxwell_boltzmann(md.build.lattice("sc", 4, constant=0.3), 300.0)
        sim = md.Simulation(system, (), md.Langevin(0.02, 300.0), backend, "double")
        msd = analysis.MeanSquareDisplacement(sim)
        for _ in range(60):
            analysis.collect(sim, msd, steps=50, every=50)
            if wraps:
                sim.positions %= 1.2
                sim.positions[0] += 0.4
        curves.append(msd.arrays()["msd"])
    assert curves[0].max() > 1 and curves[1] == pytest.approx(curves[0], rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "integrator",
    [md.Langevin(0.002, 300.0, 20.0), md.VelocityRescaling(0.002, 300.0)],
    ids=["langevin", "rescaling"],
)
def test_speeds_with_constraints_have_the_thermometers_temperature(integrator, backend):
    system = md.build.water(64).system
    hydrogens = [(i + 1, i + 2, 0.15139) for i in range(0, 192, 3)]
    rigid = system.replace(constraints=[*((*bond, 0.09572) for bond in system.bonds), *hydrogens])
    terms = md.LennardJones(cutoff=0.55), md.ReactionField(cutoff=0.55)
    sim = md.Simulation(rigid, terms, md.Langevin(0.002, 300.0, 20.0), backend)
    sim.run(500)
    sim.integrator = integrator
    thermo, every, light = (
        analysis.Thermodynamics(sim),
        *(analysis.SpeedDistribution(sim, e) for e in (None, "H")),
    )
    analysis.collect(sim, thermo, every, light, steps=2500)
    assert every.temperature.value == pytest.approx(thermo.temperature.value, rel=1e-5)
    assert light.temperature.value == pytest.approx(thermo.temperature.value, rel=0.03)
    data = light.arrays()
    assert np.abs(data["density"] - data["maxwell_boltzmann"]).max() < 0.08 * data["density"].max()


def test_the_pair_potential_is_of_typical_atoms_and_names_them():
    system = md.System(
        np.arange(15.0).reshape(5, 3),
        elements=["N", "N", "N", "N", "H"],
        names=["N", "N", "ND2", "N", "H"],
        residue_names=["MET", "ALA", "ASN", "GLY", "GLY"],
        residue_ids=[1, 2, 3, 4, 4],
        charge=[0.16, -0.42, -0.92, -0.42, 0.27],
    )
    chart = analysis.potential_chart(md.Simulation(system, md.Coulomb()))
    assert chart.caption == "N of ALA 2 (atom 1, -0.42 e)–H" and (chart.arrays()["coulomb"] < 0).all()


@pytest.mark.parametrize(
    ("term", "reach"),
    [
        (md.LennardJones(cutoff=2.5, sigma=1.0, epsilon=KB), 4.0),
        (md.LennardJones(cutoff=0.3, sigma=0.1), 0.4),
        (md.Morse(cutoff=3.0, r0=1.0), 3.0),
    ],
    ids=["larger", "smaller", "no-sigma"],
)
def test_the_range_follows_the_terms(term, reach):
    sim = md.Simulation(md.build.lattice("sc", 8, constant=1.1), term)
    assert analysis.RadialDistribution(sim).arrays()["r"][-1] == pytest.approx(reach, rel=0.01)
    assert analysis.potential_chart(sim).arrays()["r"][-1] == pytest.approx(reach)


def test_a_slow_compression_and_a_kick_under_a_thermostat_count():
    sim = argon_simulation("cpu", md.Langevin(0.005, 100.0))
    thermo = analysis.Thermodynamics(sim)
    for _ in range(50):
        sim.box = 0.999 * sim.box
        analysis.collect(sim, thermo, steps=10)
    assert thermo.samples <= 10
    analysis.collect(sim, thermo, steps=100)
    sim.velocities *= 3
    analysis.collect(sim, thermo, steps=20)
    assert thermo.samples == 2
