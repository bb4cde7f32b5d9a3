"""Copies of a simulation, each with its terms."""

import numpy as np
import pytest

import mdwidget as md


def melt():
    chains = md.build.chains(4, 8, box=(1.7, 1.7, 1.7))
    terms = [
        md.HarmonicBond(chains.bonds, r0=np.linspace(0.15, 0.16, len(chains.bonds)), k=1e5),
        md.HarmonicAngle(chains.angles, theta0=1.95, k=500.0),
        md.PeriodicTorsion(chains.torsions, k=3.0, periodicity=3),
        md.LennardJones(cutoff=0.8, special_scale=0.5, tail=True),
    ]
    return chains.system, terms


def cut_by_faces(sim):
    sim.run(200)
    sim.positions = (np.array(sim.positions) + 0.6) % sim.box[0, 0]
    return sim


@pytest.mark.slow
@pytest.mark.parametrize("model", [melt, lambda: md.build.water(27)], ids=["chains", "water"])
def test_each_copy_has_the_energy_and_forces_of_the_one(model, backend):
    sim = cut_by_faces(md.Simulation(*model(), md.Langevin(friction=20.0), backend, "double"))
    sim.add(md.Tether([0, 5], k=30.0))
    sim.add(md.UniformField(gx=0.01))
    sim.run(50)
    sim.toggle("harmonic_angle", False)
    larger = sim.replicate(3, 1, 2)
    assert (larger.step, larger.enabled, larger.integrator) == (0, sim.enabled, sim.integrator)
    assert not larger.history.events
    for each in (sim, larger):
        each.toggle("harmonic_angle", True)
        each.toggle("uniform_field", False)
    assert larger.energies() == pytest.approx({k: 6 * v for k, v in sim.energies().items()}, rel=1e-3)
    assert larger.forces() == pytest.approx(np.tile(sim.forces(), (6, 1)), abs=2.0)
    assert len(larger.system.bonds) == 6 * len(sim.system.bonds) > 0


@pytest.mark.parametrize("model", [melt, lambda: md.build.water(27)], ids=["chains", "water"])
def test_terms_of_the_first_copy_alone_are_refused(model):
    system, terms = model()
    larger = md.build.maxwell_boltzmann(system.replicate(2), 300.0)
    with pytest.raises(ValueError, match=r"harmonic_bond.*first of this System's 8 copies.*sim\.replicate"):
        md.Simulation(larger, terms)
    sim = md.Simulation(larger, md.HarmonicBond(larger.bonds, r0=0.1, k=10.0))
    with pytest.raises(ValueError, match="harmonic_angle"):
        sim.add(terms[1])


def test_a_restraint_within_one_copy_is_fine():
    larger = md.build.lattice("fcc", 2, constant=0.55).replicate(2)
    assert md.Simulation(larger, md.HarmonicBond([(0, 5)], r0=0.0, k=1.0)).potential_energy() > 0


def test_walls_are_repeated_only_along_themselves():
    sim = md.Simulation(md.build.lattice("sc", 4, constant=0.5), md.SoftWalls(z_min=0.4, z_max=1.2))
    assert sim.replicate(2, 2, 1).potential_energy() == pytest.approx(4 * sim.potential_energy())
    with pytest.raises(ValueError, match=r"soft_walls.*only along it"):
        sim.replicate(1, 1, 2)
