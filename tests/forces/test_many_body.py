"""Stages over arrays of atoms: generalised Born, and other shapes, against OpenMM."""

import functools

import numpy as np
import pytest
from openmm import app
from support import references
from support.references import by_openmm
from support.systems import mixture, total_energy

import mdwidget as md
from mdwidget.expr.graph import ZERO, symbol
from mdwidget.forces.arrays import AtomValues, NeighbourSums, of_pair
from mdwidget.forces.interaction import Interaction, TracedEnergy
from mdwidget.forces.parts import ManyBodyPart, Parts

METHODS = {"all pairs": app.NoCutoff, "cutoff": app.CutoffNonPeriodic, "periodic": app.CutoffPeriodic}


@functools.cache
def peptide(method="all pairs"):
    """The end of OpenMM's own villin headpiece, in its implicit water."""
    model = references.peptide()
    field = app.ForceField("amber99sb.xml", "amber99_obc.xml")
    return field.createSystem(model.topology, METHODS[method], 1.0, app.HBonds), model


def solvated(backend, method="all pairs", **options):
    system, model = peptide(method)
    return md.from_openmm(
        system, model.positions, topology=model.topology, backend=backend, seed=1, **options
    )


@pytest.mark.parametrize("method", METHODS)
def test_generalised_born_agrees_with_openmm(backend, precision, method):
    sim, tolerance = (
        solvated(backend, method, precision=precision),
        {"single": 1e-4, "double": 1e-7}[precision],
    )
    energy, forces = by_openmm(peptide(method)[0], peptide(method)[1].positions)
    assert sim.energies()["solvent"] < -300 and sim.potential_energy() == pytest.approx(energy, rel=tolerance)
    np.testing.assert_allclose(sim.forces(), forces, atol=tolerance * np.abs(forces).max())


def test_it_conserves_energy_and_runs_can_be_divided_and_saved(backend, tmp_path):
    once, divided = (solvated(backend, integrator=md.VelocityVerlet(0.001)) for _ in range(2))
    for sim in (once, divided):
        sim.minimize(100.0)
        sim.set_temperature(300.0)
    start = total_energy(once)
    once.run(600), divided.run(217)
    divided.save(tmp_path / "run.npz")
    loaded = md.load(tmp_path / "run.npz", backend)
    loaded.run(383)
    assert np.array_equal(once.positions, loaded.positions)
    assert abs(total_energy(once) - start) < 0.01 * once.kinetic_energy()


def test_the_force_is_the_slope_where_one_atom_overlaps_or_holds_another():
    term = md.molecular.GeneralizedBorn([0.1, 0.4], [0.8, 0.9])
    sim = md.Simulation(md.System(np.eye(2, 3), charge=[1, -0.5]), term, backend="cpu", precision="double")

    def at(r):
        sim.positions = [(0, 0, 0), (r, 0, 0)]
        return sim.potential_energy(), sim.forces()[1, 0]

    for r in (0.05, 0.2, 0.3, 0.4, 0.6):
        assert at(r)[1] == pytest.approx((at(r - 1e-6)[0] - at(r + 1e-6)[0]) / 2e-6, rel=1e-6)


def test_one_ion_has_borns_energy_and_its_slope():
    term = md.molecular.GeneralizedBorn(0.209, 0.8, solvent_dielectric=80.0, surface_tension=0.0)
    sim = md.Simulation(md.System([(0, 0, 0)], charge=2.0), term, backend="cpu", precision="double")
    born = -138.935458 * 4 / (2 * 0.2)
    assert sim.potential_energy() == pytest.approx(born * (1 - 1 / 80))
    assert sim.parameter_gradient("solvent")["solvent_dielectric"] == pytest.approx(born / 80**2)
    source = sim.kernel_source
    sim.update("solvent", solvent_dielectric=2.0)
    assert sim.potential_energy() == pytest.approx(born / 2) and sim.kernel_source == source
    exec(sim.to_python(), names := {})
    assert names["sim"].energies() == sim.energies()


def test_the_hessian_and_a_supercell():
    sim = solvated("cpu", "periodic", precision="double")
    assert sim.replicate(2, 1, 1).energies()["solvent"] == pytest.approx(2 * sim.energies()["solvent"])
    direction, start = np.random.default_rng(0).normal(size=(sim.system.n_atoms, 3)), np.array(sim.positions)
    sim.select(["solvent", "lennard_jones"])
    product, forces = sim.jvp(direction), []
    for sign in (1, -1):
        sim.positions = start + sign * 1e-7 * direction
        forces.append(sim.forces())
    np.testing.assert_allclose(product, (forces[0] - forces[1]) / 2e-7, atol=1e-5 * np.abs(product).max())


class Nested(Interaction):
    """An embedded atom whose density is summed again, with five sums in the first stage."""

    STAGES = (
        NeighbourSums(
            {f"rho{n}": of_pair("weight")[1] * (1 - symbol("r") / 0.6) ** (n + 2) for n in range(5)}
        ),
        AtomValues({"root": md.math.sqrt(0.1 + sum(symbol(f"rho{n}") for n in range(5)))}),
        NeighbourSums({"second": of_pair("root")[1] * of_pair("rho0")[0] * (0.6 - symbol("r")) ** 2}, True),
    )

    def __init__(self):
        super().__init__(TracedEnergy("Nested", "Nested", "", ZERO, {}), "nested", {})

    def parts_in(self, system, box):
        energy = -symbol("depth") * symbol("root") + symbol("weight") * symbol("second") ** 2
        return Parts(
            many_body=(
                ManyBodyPart(
                    self.STAGES, energy, {"weight": system.mass / 40}, {"depth": 7.0, "cutoff": 0.6}
                ),
            )
        )

    _clean = variable_names = slope_parts = lambda self: None


def nested_in_numpy(system, positions, box):
    apart = positions[:, None] - positions
    r = np.linalg.norm(apart - np.rint(apart @ np.linalg.inv(box)) @ box, axis=2) + 9 * np.eye(len(positions))
    counts = r < 0.6
    listed = counts.copy()
    listed[tuple(system.exclusions.T)] = listed[tuple(system.exclusions.T[::-1])] = False
    weight = system.mass / 40
    rho = [(listed * weight * (1 - r / 0.6) ** (n + 2)).sum(axis=1) for n in range(5)]
    root = np.sqrt(0.1 + sum(rho))
    return np.sum(-7 * root + weight * (rho[0] * (counts * root * (0.6 - r) ** 2).sum(axis=1)) ** 2)


def test_any_list_of_stages_has_the_forces_and_the_virial_of_its_energy(backend):
    system = mixture(101, exclusions=[(0, k) for k in range(1, 40)])
    sim = md.Simulation(system, Nested(), backend=backend, precision="double")
    x, box, direction = system.positions, system.box, np.random.default_rng(0).normal(size=(101, 3))
    assert sim.potential_energy() == pytest.approx(nested_in_numpy(system, x, box), rel=1e-12)
    slope = np.subtract(*(nested_in_numpy(system, x + h * direction, box) for h in (1e-6, -1e-6))) / 2e-6
    assert -np.sum(sim.forces() * direction) == pytest.approx(slope, rel=1e-6)
    slope = np.subtract(*(nested_in_numpy(system, x * h, box * h) for h in (1 + 1e-6, 1 - 1e-6))) / 2e-6
    assert -sim.virial() == pytest.approx(slope, rel=1e-6)


def test_threads_give_the_forces_of_one(monkeypatch):
    system, found = mixture(5000, exclusions=[(0, 1), (7, 4000)]), []
    for threads in ("1", "2"):
        monkeypatch.setenv("MDWIDGET_THREADS", threads)
        sim = md.Simulation(
            system, [Nested(), md.LennardJones(cutoff=0.7)], backend="cpu", precision="double"
        )
        sim.run(5)
        found.append((sim.forces(), sim.potential_energy()))
    assert sim.context.engine._team and found[0][1] == pytest.approx(found[1][1], rel=1e-12)
    np.testing.assert_allclose(found[0][0], found[1][0], atol=1e-9)


BAD = {
    "a point": (lambda: md.molecular.GeneralizedBorn([0.1, 0.0], 0.8), "radius of atom 1 is 0"),
    "too few": (lambda: md.molecular.GeneralizedBorn([0.1] * 3, 0.8, cutoff=0.5), "3 values for 150 atoms"),
    "no cutoff": (lambda: md.molecular.GeneralizedBorn(0.1, 0.8), "needs a cutoff in a periodic box"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named(case):
    with pytest.raises(ValueError, match=BAD[case][1]):
        md.Simulation(mixture(), BAD[case][0](), backend="cpu")
