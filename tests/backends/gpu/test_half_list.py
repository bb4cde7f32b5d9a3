"""The plan for dense molecular systems, which only single precision takes, beside the CPU in double."""

import gc

import numpy as np
import pytest
from openmm import app, unit
from scipy.spatial import KDTree
from support.references import peptide

import mdwidget as md
from mdwidget.backends.gpu.installed import is_portable

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:minimize stopped"),
    pytest.mark.skipif(is_portable(), reason="the portable plan has no half list"),
]


def solvated(water="tip3p", side=3.0, shape="cube", constraints=app.HBonds, method=app.PME):
    """A peptide with CMAP in water, on the GPU, and warm."""
    field = app.ForceField("amber19-all.xml", f"amber19/{water}.xml")
    model = app.Modeller(peptide().topology, peptide().positions)  # the cached one must stay dry
    model.addSolvent(field, water, padding=side / 4, boxShape=shape, neutralize=False)
    cutoff = min(0.9, 0.499 * np.diag(model.topology.getPeriodicBoxVectors() / unit.nanometer).min())
    system = field.createSystem(model.topology, method, cutoff, constraints, rigidWater=bool(constraints))
    integrator = md.Langevin(0.002 if constraints else 0.0005, 300.0, 5.0)
    sim = md.from_openmm(
        system, model.positions, topology=model.topology, integrator=integrator, backend="cuda", seed=2
    )
    sim.minimize(max_evaluations=100, progress=False)
    sim.set_temperature(300.0)
    assert type(sim.context.engine.plan).__name__ == "HalfList"
    return sim


def on_the_cpu(sim, folder):
    sim.save(folder / "now.npz")
    return md.load(folder / "now.npz", backend="cpu", precision="double")


def assert_close(found, expected, share):
    assert np.linalg.norm(np.subtract(found, expected)) < share * np.linalg.norm(expected)


CASES = {
    "mesh": {},
    "reaction-field": {"method": app.CutoffPeriodic},
    "flexible": {"constraints": None},
    "large-clusters": {"constraints": app.AllBonds},
    "sites": {"water": "tip4pew"},
    "tilted": {"shape": "dodecahedron"},
}


@pytest.fixture
def card(request, monkeypatch):
    """A small card is as full with these atoms as a T4 is with DHFR's: an octet has one warp, the sort takes
    four launches, and the forces are taken before the move."""
    from mdwidget.backends.gpu import engine

    opened = engine.open_device

    def small(precision):
        device = opened(precision)
        device.processors, device.threads = 2, 2048
        return device

    if request.param == "small":
        monkeypatch.setattr(engine, "open_device", small)


@pytest.mark.parametrize(
    "case, card",
    [*((case, "own") for case in CASES), ("mesh", "small"), ("flexible", "small"), ("tilted", "small")],
    indirect=["card"],
)
def test_measurements_and_steps_are_the_cpus(case, card, tmp_path):
    sim = solvated(**CASES[case])
    sim.add(md.bias(lambda s, t: 500 * (s - t) ** 2)(md.cv.gyration("name CA"), name="squeeze"))
    sim.run(200)
    sim.barostat = md.Barostat(1 * md.units.bar)
    sim.run(200)
    cpu = on_the_cpu(sim, tmp_path)
    assert_close(sim.forces(), cpu.forces(), 1e-4)
    assert_close([*sim.energies().values()], [*cpu.energies().values()], 1e-5)
    assert np.abs(sim.pressure_tensor() - cpu.pressure_tensor()).max() < 1 * md.units.bar
    for each in (sim, cpu):
        each.integrator = md.VelocityVerlet(sim.integrator.dt)
        each.barostat = None
        each.run(12)
    assert_close(sim.velocities, cpu.velocities, 1e-3)


@pytest.mark.parametrize("other", ["triplet", "calculator"])
def test_the_mesh_is_measured_rightly_after_a_change_of_plan(other):
    """Odd numbers of steps leave the atoms in the other buffer, which the plan's control block names."""
    from ase.calculators.lj import LennardJones

    water = md.build.water(216, model="tip3p")
    terms = md.LennardJones(cutoff=0.8), md.Ewald(cutoff=0.8)
    sim = md.Simulation(water.system, terms, md.Langevin(0.002, 300.0), "cuda", seed=1)
    sim.run(10)
    sim.energies()
    if other == "triplet":
        sim.add(md.triplet(lambda rij, rik, cos_theta: 1e-3 * cos_theta**2)(cutoff=0.2, name="other"))
    else:
        sim.add(md.Calculator(LennardJones(epsilon=0.0, rc=1.0), name="other"))
    for is_on in (True, False, True):
        sim.toggle("other", is_on)
        assert (type(sim.context.engine.plan).__name__ == "HalfList") != is_on
        for _ in range(2):
            sim.run(3)
            cpu = md.Simulation(sim.current_system(), terms, backend="cpu", precision="double")
            assert sim.energies()[terms[1].name] == pytest.approx(cpu.energies()[terms[1].name], abs=0.2)


@pytest.mark.parametrize("model", ["tip3p", "tip4p/2005"])
@pytest.mark.parametrize("molecules, card", [(125, "own"), (1000, "own"), (1000, "small")], indirect=["card"])
def test_no_pair_is_missed_at_any_step(molecules, card, model):
    """Each pair within the cutoff counts one. In the small box the cutoff is nearly half a side."""
    water = md.build.water(molecules, model=model)
    side = water.system.box[0, 0]
    cutoff = min(0.9, 0.495 * side)
    terms = md.LennardJones(cutoff=cutoff), md.Ewald(cutoff=cutoff)
    count = md.pair(lambda r: 1 + 0 * r)(cutoff=cutoff, truncation="plain", name="count")
    sim = md.Simulation(water.system, (*terms, count), md.Langevin(0.002, 400.0, 20.0), "cuda", seed=1)
    sim.run(200)
    assert type(sim.context.engine.plan).__name__ == "HalfList"
    for _ in range(12):
        sim.run(1)
        tree = KDTree(np.mod(sim.positions, side) % side, boxsize=side)
        least, most = (tree.count_neighbors(tree, cutoff + margin) for margin in (-1e-6, 1e-6))
        pairs = 2 * (round(sim.energies()["count"]) + len(water.system.exclusions)) + water.system.n_atoms
        assert least <= pairs <= most


def test_the_bits_do_not_depend_on_how_a_run_is_divided_or_saved(tmp_path):
    whole = solvated()
    whole.barostat = md.Barostat(1 * md.units.bar)
    whole.run(50)
    whole.save(tmp_path / "start.npz")
    divided = md.load(tmp_path / "start.npz", backend="cuda")
    whole.run(1000)
    for steps in (1, 7, 92, 900):
        divided.run(steps)
        divided.forces()
    assert np.array_equal(whole.positions, divided.positions)


def test_second_derivatives_are_the_cpus(tmp_path, monkeypatch):
    monkeypatch.setattr("mdwidget.backends.gpu.plans.Resident.ATOMS_PER_PROCESSOR", 0)
    sim = solvated(constraints=None, method=app.CutoffPeriodic)
    sim.run(20)
    direction = np.random.default_rng(0).normal(size=sim.positions.shape)
    assert_close(sim.jvp(direction), on_the_cpu(sim, tmp_path).jvp(direction), 1e-3)


def test_the_estimate_is_near_the_memory_that_is_taken(monkeypatch):
    import cupy

    from mdwidget.backends.gpu import memory

    asked, check = [], memory.check

    def noted(device, n, for_state, for_list, held=0, for_terms=0):
        asked.append(for_state + for_list + for_terms)
        check(device, n, for_state, for_list, held, for_terms)

    small = solvated()
    monkeypatch.setattr(memory, "check", noted)
    gc.collect()
    before = cupy.get_default_memory_pool().used_bytes()
    large = small.replicate(3, 3, 3)
    large.run(50)
    gc.collect()
    assert max(asked) == pytest.approx(cupy.get_default_memory_pool().used_bytes() - before, rel=0.2)
