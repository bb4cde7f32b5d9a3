"""sim.to_python(): running its text gives the same set-up."""

import numpy as np
import pytest

import mdwidget as md

HOSTILE = "a'\"\\ b')+1/0 # </script> " + "long " * 12


def rebuilt(sim):
    names = {}
    exec(sim.to_python(), names)
    return names["sim"]


def assert_same_physics(sim):
    other = rebuilt(sim)
    assert (other.enabled, other.integrator, other.barostat) == (sim.enabled, sim.integrator, sim.barostat)
    assert [(t.name, t.label) for t in other.interactions] == [(t.name, t.label) for t in sim.interactions]
    assert other.system.elements == sim.system.elements
    np.testing.assert_array_equal(other.box, sim.box)
    other.positions, other.velocities = sim.positions, sim.velocities
    for each in (sim, other):
        each.select([term.name for term in each.interactions])
    assert other.energies() == pytest.approx(sim.energies(), rel=1e-5)
    assert other.kinetic_energy() == pytest.approx(sim.kinetic_energy(), rel=1e-5)
    return other


@pytest.mark.parametrize("name", md.presets.names())
def test_an_untouched_preset_is_one_line(name):
    sim = md.presets.load(name, backend="cpu")
    assert len(sim.to_python().strip().splitlines()) == 3
    np.testing.assert_array_equal(rebuilt(sim).positions, sim.positions)


@pytest.mark.slow
@pytest.mark.parametrize("scale, cutoff", [(1.3, 1.6), (0.95, 0.7)], ids=["grown", "shrunk"])
def test_a_preset_that_was_taken_apart(backend, scale, cutoff):
    sim = md.presets.load("salt", backend=backend, seed=5)
    sim.box = sim.box * scale
    sim.update("attraction", cutoff=cutoff, epsilon=0.3)
    sim.toggle("damped_coulomb", False)
    sim.add(md.Formula("D*exp(-r^2/λ^2)", name=HOSTILE, cutoff=0.8, D=2.0, λ=0.3))
    sim.integrator = md.NoseHoover(dt=0.001, temperature=900.0)
    sim.barostat = md.Barostat(pressure=3.0)
    assert_same_physics(sim).run(10)


def test_a_run_at_constant_energy_keeps_the_temperature_it_was_given():
    sim = md.presets.load("argon", backend="cpu")
    sim.integrator = md.VelocityVerlet(dt=0.004)
    sim.set_temperature(250.0)
    assert rebuilt(sim).temperature() == pytest.approx(250.0, rel=1e-3)


@pytest.mark.slow
def test_own_atoms_and_own_functions():
    @md.pair(label=HOSTILE, truncation="force-shifted")
    def well(r, qi, qj, part=md.Parameter(0.1 + 0.2, "kJ/mol", slider=(0, 2)), width=0.2):
        """It's "soft"."""
        bump = np.exp(-((r / width) ** 2))
        return md.math.where((r < 0.6) & ~(r < 0.1), -part * bump - bump**2 / 3, qi * qj * (r + 1) ** -2.5)

    @md.pair
    def LennardJones(r):  # not the catalogue's
        return 1e-3 / r**4

    rng = np.random.default_rng(1)
    system = md.System(
        np.indices((3, 3, 3)).reshape(3, -1).T * 0.5 + rng.normal(scale=0.02, size=(27, 3)),
        box=(1.5, 1.6, 1.7),
        mass=rng.uniform(10, 20, 27),
        charge=np.resize([0.2, -0.1, -0.1], 27),
        elements=[*["A", HOSTILE] * 13, HOSTILE],
        velocities=rng.normal(size=(27, 3)),
        exclusions=[(0, 1)],
        special=[(1, 2)],
        fixed=[4],
    )
    pairs = [("A", "A"), ("A", HOSTILE), (HOSTILE, HOSTILE)]
    terms = [
        well(cutoff=0.7, special_scale=0.5),
        LennardJones(cutoff=0.7),
        md.Morse(cutoff=0.7, D=dict(zip(pairs, [1.0, 2.0, 3.0], strict=True))),
        md.HarmonicBond([(0, 1), (1, 2)], r0=[0.4, 0.45], k=100.0),
        md.torsion(lambda phi, k=2.0: k * np.cos(phi) ** 2)([(0, 1, 4, 13)]),
        md.external(lambda x, y, z, m, md=1.0: md * m * np.sin(x))(name="wave"),
        md.Ewald(cutoff=0.7),
    ]
    sim = md.Simulation(system, terms, md.Langevin(), "cpu", "double", seed=7)
    sim.toggle("morse", False)
    np.testing.assert_array_equal(rebuilt(sim).positions, system.positions)
    assert assert_same_physics(sim).precision == "double"


def test_too_many_atoms_are_refused(monkeypatch):
    monkeypatch.setattr("mdwidget.io.script.MOST_ATOMS", 1)
    with pytest.raises(ValueError, match="2 is more than its limit of 1"):
        md.Simulation(md.System([[0, 0, 0], [1, 0, 0]]), backend="cpu").to_python()


def test_a_deformation_starts_again_from_the_box_that_was_assigned():
    sim = md.presets.load("argon", backend="cpu")
    sim.box = assigned = sim.box @ [[1.01, 0, 0], [0.2, 1.02, 0], [0, -0.1, 1]]
    sim.deformation = md.Deformation(xx=0.1, xy=0.2)
    sim.run(20)
    again = rebuilt(sim)
    assert again.box == pytest.approx(assigned, rel=1e-12) and again.deformation == sim.deformation
