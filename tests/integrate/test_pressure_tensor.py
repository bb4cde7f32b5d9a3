"""The pressure tensor against strain derivatives of the energy, on the host and as the barostat reads it."""

import numpy as np
import pytest
from support.catalogue import example
from support.molecules import helices, rows
from support.straining import TILT, fluid, motion, rigid_water, strain_virial, volume
from support.systems import mixture

import mdwidget as md
from benchmarks import transport
from mdwidget.backends.cpu.state import TILE
from mdwidget.backends.cpu.threads import team
from mdwidget.integrate.barostat import pressure_of
from mdwidget.integrate.operations import Operation
from mdwidget.integrate.strain import deform
from mdwidget.integrate.variables import matrix_names

SEEN = matrix_names("seen")


def note_pressure(v, dimensions, impulsive):
    v.set_matrix("seen", pressure_of(v, dimensions, impulsive))
    deform(v, v.matrix("zero"), dimensions)  # an engine finds the clusters only for a strain


class Gauge(md.Barostat):
    """Reads the pressure as a barostat does, and leaves the box alone."""

    def operations(self, dt, dimensions):
        return (Operation(note_pressure, 1, (dimensions, self.impulsive), state=tuple(np.ravel(SEEN))),)


def seen_by_the_step(sim, impulsive=False):
    sim.barostat = Gauge(0.0, impulsive=impulsive)
    sim.run(3)
    return np.vectorize(sim.stepper.coupling.state.get)(SEEN)


def assert_close(found, expected, tolerance):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def from_the_energy(sim):
    return (motion(sim.system.mass, sim.velocities) + strain_virial(sim)) / volume(sim)


def chains(backend, terms, tilted=False, precision="double"):
    system = helices()
    system = system.replace(box=TILT @ system.box) if tilted else system
    return md.Simulation(system, terms, md.VelocityVerlet(2e-4), backend, precision)


EVERY_KIND = (
    md.LennardJones(cutoff=0.9, truncation="switched", special_scale=0.5),
    md.Ewald(cutoff=0.9, special_scale=0.8),
    md.HarmonicBond(rows(2), r0=0.37, k=2e3),
    example("HarmonicAngle"),
    example("PeriodicTorsion"),
)


@pytest.mark.slow
@pytest.mark.parametrize("tilted", [False, True], ids=["upright", "tilted"])
def test_each_kind_of_term_gives_the_strain_derivative_of_its_energy(tilted, backend):
    sim = chains(backend, EVERY_KIND, tilted)
    sim.velocities = np.zeros((52, 3))
    for term in EVERY_KIND:
        sim.select([term.name])
        assert_close(sim.pressure_tensor(), from_the_energy(sim), 1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("tilted", [False, True], ids=["upright", "tilted"])
def test_the_step_reads_the_tensor_of_all_terms(tilted, backend, precision):
    sim = chains(backend, EVERY_KIND, tilted, precision)
    seen, exact = seen_by_the_step(sim), precision == "double"
    assert_close(seen, sim.pressure_tensor(), 1e-10 if exact else 1e-4)
    assert np.trace(sim.pressure_tensor()) / 3 == pytest.approx(sim.pressure(), rel=1e-12)
    if exact:
        assert_close(seen, from_the_energy(sim), 1e-6)


@pytest.mark.slow
def test_a_plane_has_no_pressure_along_z(backend):
    sim = fluid(backend, dimensions=2)
    sim.box = (TILT @ sim.box)[:2, :2]
    sim.run(100)
    seen = seen_by_the_step(sim)
    assert_close(sim.pressure_tensor(), from_the_energy(sim), 1e-6)
    assert_close(seen, sim.pressure_tensor(), 1e-10)
    assert not sim.pressure_tensor()[2].any() and np.trace(seen) / 2 == pytest.approx(sim.pressure())


@pytest.mark.slow
def test_the_tail_and_the_jumps_at_a_plain_cutoff(backend):
    """With the jumps counted, the tail's pressure is its energy over the volume."""
    system, cutoff = mixture(sigma=0.3, epsilon=1.0), 0.9
    term = md.LennardJones(cutoff=cutoff, truncation="plain", tail=True)
    sim = md.Simulation(system, term, md.VelocityVerlet(1e-4), backend, "double")
    scale, x = np.pi * (150 / volume(sim)) ** 2 * 0.3**3, 0.3 / cutoff
    for impulsive, tail in [(False, 32 / 9 * x**9 - 16 / 3 * x**3), (True, 8 / 9 * x**9 - 8 / 3 * x**3)]:
        seen = seen_by_the_step(sim, impulsive)
        assert_close(seen, sim.pressure_tensor(), 1e-10)
        sim.update("lennard_jones", tail=False)
        assert_close(seen - sim.pressure_tensor(), scale * tail * np.eye(3), 1e-6)
        sim.update("lennard_jones", tail=True)


EXTERNAL = {
    "tethers": ([md.Tether(np.arange(0, 52, 3), k=500.0)], True),
    "a lone spring": ([md.Tether([7], k=500.0)], False),
    "a uniform field": ([md.UniformField(gz=3.0, Ex=40.0)], False),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", EXTERNAL)
def test_only_springs_that_could_strain_the_box_count(case, backend):
    terms, counts = EXTERNAL[case]
    sim = chains(backend, [EVERY_KIND[2], *terms])
    sim.positions += np.random.default_rng(1).normal(0, 0.05, (52, 3))
    seen = seen_by_the_step(sim)
    assert_close((seen + seen.T) / 2, sim.pressure_tensor(), 1e-10)
    sim.select(sim.enabled if counts else ["harmonic_bond"])
    assert_close((seen + seen.T) / 2, from_the_energy(sim), 1e-6)


def centres(sim, values):
    mass = sim.system.mass[:3]
    return np.repeat(np.einsum("i,mia->ma", mass / mass.sum(), np.reshape(values, (-1, 3, 3))), 3, axis=0)


@pytest.mark.slow
def test_rigid_molecules_exert_the_pressure_of_their_centres(backend):
    """The atoms' tensor exceeds the centres' by half the second time derivative of the sum of m s_a s_b."""
    sim = rigid_water(backend)
    sim.box = TILT @ sim.box
    sim.integrator, mass, moments = md.VelocityVerlet(2e-5), sim.system.mass, []
    seen = seen_by_the_step(sim)
    for step in range(3):
        moments.append(motion(mass, sim.positions - centres(sim, sim.positions)))
        if step == 0:
            virial = strain_virial(sim, about=centres(sim, sim.positions))
            molecular = (motion(mass, centres(sim, sim.velocities)) + virial) / volume(sim)
            assert_close((seen + seen.T) / 2, molecular, 1e-6)
            assert np.trace(seen) / 3 == pytest.approx(sim.pressure(), rel=1e-6)
        if step == 1:
            seen = np.vectorize(sim.stepper.coupling.state.get)(SEEN)
            excess = sim.pressure_tensor() - (seen + seen.T) / 2
        sim.run(1)
    assert_close(excess * volume(sim), np.diff(moments, 2, axis=0)[0] / 2e-5**2 / 2, 1e-3)


@pytest.mark.slow
def test_threads_add_up_their_slices(monkeypatch):
    monkeypatch.setattr(team, "LEAST_PER_SLICE", TILE)
    monkeypatch.setenv("MDWIDGET_THREADS", "2")
    terms = md.LennardJones(cutoff=0.9, truncation="plain"), md.Ewald(cutoff=0.9), md.Tether(k=50.0)
    sim = md.Simulation(mixture(601), terms, md.VelocityVerlet(0.002), "cpu", "double")
    seen = seen_by_the_step(sim, impulsive=True)
    assert sim.context.engine._state.n_slices > 1
    assert_close((seen + seen.T) / 2, sim.pressure_tensor(), 1e-10)


def test_open_space_has_none():
    with pytest.raises(ValueError, match="give the System a box"):
        md.Simulation(md.System([[0, 0, 0]]), backend="cpu").pressure_tensor()


@pytest.mark.slow
def test_a_slabs_surface_tension_is_the_published_one(backend):
    mean, error = transport.surface_tension(backend, 4, 60_000, every=20)
    assert abs(mean - transport.PUBLISHED_TENSION) < 5 * error < 0.5
