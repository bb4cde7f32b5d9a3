"""Embedding, bond orders and tables: against sums written out by hand, LAMMPS, and their own derivatives."""

import itertools

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from support import lammps

import mdwidget as md
from mdwidget.forces.catalogue import covalent

CUTOFF = 0.55
TILT = np.array([[1, 0, 0], [0.2, 1, 0], [-0.15, 0.3, 1]])
R, RHO = np.linspace(0.05, CUTOFF, 400), np.linspace(0, 200, 3000)


def rattled(cells, constant=0.3615, elements=("Cu",), diamond=False, tilted=False, by=0.012):
    rng, counts = np.random.default_rng(1), np.broadcast_to(cells, 3)
    basis = np.array([(0, 0, 0), (0.5, 0.5, 0), (0.5, 0, 0.5), (0, 0.5, 0.5)])
    basis = np.vstack([basis, basis + 0.25]) if diamond else basis
    sites = (np.array(list(itertools.product(*map(range, counts))))[:, None] + basis).reshape(-1, 3)
    shape = constant * (np.eye(3) + 0.3 * (TILT - np.eye(3)) if tilted else np.eye(3))
    positions = sites @ shape + rng.normal(0, by, sites.shape)
    kinds = rng.permutation(np.resize(elements, len(sites)))
    return md.System(positions, counts[:, None] * shape, elements=kinds)


def silicon(cells, **options):
    return rattled(cells, 0.5431, diamond=True, **{"elements": ("Si",), "by": 0.025} | options)


def density(r, cutoff, reach=0.1):
    return 60 * np.exp(-r / reach) * (1 - r / cutoff) ** 2 * 4


def embedding(rho, depth=100.0):
    return -depth * np.sqrt(rho)


def core(r):
    return 4e4 * np.exp(-r / 0.035) * (1 - r / CUTOFF) ** 2


def metal(**options):
    return md.Embedding(density, embedding, CUTOFF, **options), md.Tabulated(R, core(R))


def stillinger_weber(**options):
    return md.StillingerWeberPair(), md.StillingerWeberTriplet(**options)


def tersoff(**options):
    order = md.BondOrder(covalent.tersoff_environment, covalent.tersoff_weakening, 0.3, **options)
    return md.TersoffRepulsion(), md.TersoffAttraction(), order


def by_hand(system, reach, depth, positions=None):
    """`reach` by the pair of species, and `depth` by the atom's."""
    positions, kinds = system.positions if positions is None else positions, system.species[1]
    shifts = (
        np.zeros((1, 3))
        if system.box is None
        else list(itertools.product(range(-3, 4), repeat=3)) @ system.box
    )
    r = np.linalg.norm(positions[:, None, None] - positions[None, :, None] + shifts, axis=-1)
    terms = density(r, CUTOFF, np.asarray(reach)[kinds[:, None], kinds][..., None])
    return embedding(
        np.where((r > 0) & (r < CUTOFF), terms, 0).sum(axis=(1, 2)), np.asarray(depth)[kinds]
    ).sum()


ALLOYS = {
    "one cell": lambda: rattled(1, elements=("Cu", "Ni")),
    "thin and tilted": lambda: rattled((1, 4, 2), elements=("Cu", "Ni"), tilted=True),
    "open": lambda: rattled(3, elements=("Cu", "Ni")).replace(box=None),
    "roomy": lambda: rattled(2, 0.56, elements=("Cu", "Ni")),
}
BY_PAIR = {("Cu", "Cu"): 0.1, ("Cu", "Ni"): 0.12, ("Ni", "Cu"): 0.09, ("Ni", "Ni"): 0.11}


@pytest.mark.parametrize("case", ALLOYS)
def test_an_embedding_is_its_sum_over_all_images(backend, case):
    system, numbers = ALLOYS[case](), ([[0.1, 0.12], [0.09, 0.11]], [100.0, 130.0])
    term = md.Embedding(density, embedding, CUTOFF, reach=BY_PAIR, depth={"Cu": 100, "Ni": 130, "Ag": 1})
    sim = md.Simulation(system, term, backend=backend, precision="double")
    assert sim.potential_energy() == pytest.approx(by_hand(system, *numbers), rel=1e-11)
    move = 1e-6 * np.random.default_rng(0).normal(size=system.positions.shape)
    change = np.subtract(*(by_hand(system, *numbers, system.positions + x) for x in (move, -move)))
    assert -2 * (sim.forces() * move).sum() == pytest.approx(change, rel=1e-6)


def test_functions_and_tables_by_element_are_the_same_embedding():
    system = rattled(4, elements=("Cu", "Ni"))
    densities = {key: density(R, CUTOFF, reach) for key, reach in {"Cu": 0.1, "Ni": 0.11}.items()}
    uneven = RHO**2 / 200
    forms = [
        md.Embedding(density, embedding, CUTOFF, reach={"Cu": 0.1, "Ni": 0.11}, depth={"Cu": 100, "Ni": 130}),
        md.Embedding(
            {key: (R, values) for key, values in densities.items()},
            {"Cu": (RHO, embedding(RHO)), "Ni": (uneven, embedding(uneven, 130))},
            CUTOFF,
        ),
        md.Embedding(
            {"Cu": lambda r: density(r, CUTOFF), "Ni": (R, densities["Ni"])},
            {"Cu": embedding, "Ni": lambda rho: -130 * rho**0.5},
            CUTOFF,
        ),
    ]
    first, *others = (md.Simulation(system, each, backend="cpu", precision="double") for each in forms)
    for sim in others:
        assert sim.potential_energy() == pytest.approx(first.potential_energy(), rel=1e-9)
        np.testing.assert_allclose(sim.forces(), first.forces(), atol=1e-6 * np.abs(first.forces()).max())


@pytest.mark.parametrize("terms", [metal, tersoff])
def test_atoms_with_one_neighbour_or_none_feel_finite_forces(backend, terms):
    system = md.System([(0, 0, 0), (0.23, 0, 0), (0.23, 0.56, 0), (5, 5, 5), (5, 5.305, 5)], elements="Si")
    forces = md.Simulation(system, terms(), backend=backend).forces()
    assert forces[0, 0] == pytest.approx(-forces[1, 0], rel=1e-5) and abs(forces[0, 0]) > 1
    assert np.isfinite(forces).all() and not forces[2].any()


def test_a_table_is_the_pair_energy_that_it_was_made_from(backend, precision):
    system, r = rattled(4, elements=("Cu", "Ni")), np.geomspace(0.15, 0.7, 3000)
    depths = {("Cu", "Cu"): 10.0, ("Ni", "Cu"): 14.0, ("Ni", "Ni"): 12.0}
    tables = {key: 4 * depth * ((0.23 / r) ** 12 - (0.23 / r) ** 6) for key, depth in depths.items()}
    terms = md.Tabulated(r, tables, cutoff=0.6), md.LennardJones(sigma=0.23, epsilon=depths, cutoff=0.6)
    table, exact = (md.Simulation(system, each, backend=backend, precision=precision) for each in terms)
    tolerance = 1e-7 if precision == "double" else 2e-5
    assert table.potential_energy() == pytest.approx(exact.potential_energy(), rel=tolerance)
    np.testing.assert_allclose(table.forces(), exact.forces(), atol=tolerance * np.abs(exact.forces()).max())
    product = exact.jvp(exact.forces())
    np.testing.assert_allclose(table.jvp(exact.forces()), product, atol=1e-3 * np.abs(product).max())


SILICON = {
    "a crystal": lambda: silicon(3),
    "tilted": lambda: silicon(3, tilted=True),
    "one cell": lambda: silicon(1),
    "crowded": lambda: rattled(3, 0.41, elements=("Si",), by=0.02),
    "open": lambda: silicon(2).replace(box=None),
}


@pytest.mark.parametrize("case", SILICON)
@pytest.mark.parametrize("style", ["sw", "tersoff"])
def test_silicon_agrees_with_lammps(backend, precision, style, case, tmp_path):
    system, numbers = SILICON[case](), tmp_path / "silicon"
    numbers.write_text(
        {
            "sw": f"Si Si Si 2.1683 2.0951 1.8 21 1.2 {-1 / 3} 7.049556277 0.6022245584 4 0 0\n",
            "tersoff": "Si Si Si 3 1 1.5 100390 16.217 -0.59825 0.78734 "
            "1.1e-6 1.7322 471.18 2.85 0.15 2.4799 1830.8\n",
        }[style]
    )
    terms = stillinger_weber() if style == "sw" else tersoff(lambda3=15.0)
    sim = md.Simulation(system, terms, backend=backend, precision=precision)
    expected = lammps.evaluated(system, style, f"* * {numbers} Si")
    lammps.assert_agrees(sim, expected, 1e-8 if precision == "double" else 3e-5)


THREES = {key: 1.0 + 0.1 * k for k, key in enumerate(itertools.product(("C", "Si"), repeat=3))}
MODELS = {
    "metal": lambda cells=4: (rattled(cells, elements=("Cu", "Ni")), metal(reach=BY_PAIR)),
    "stillinger-weber": lambda cells=2: (
        silicon(cells, elements=("Si", "C"), by=0.01),
        stillinger_weber(
            decay={("Si", "Si"): 0.25, ("Si", "C"): 0.27, ("C", "C"): 0.22}, strength={"Si": 4e3, "C": 5e3}
        ),
    ),
    "tersoff": lambda cells=2: (silicon(cells, elements=("Si", "C"), by=0.01), tersoff(gamma=THREES)),
}


@pytest.mark.parametrize("model", MODELS)
def test_the_gpu_and_the_cpu_conserve_energy_alike_and_repeat_after_saving(backend, model, tmp_path):
    system, terms = MODELS[model]()
    once = md.Simulation(system, terms, md.VelocityVerlet(0.0005), backend=backend, seed=1)
    once.set_temperature(600.0)
    divided, host = (
        once.fork(),
        md.Simulation(system.replace(velocities=once.velocities), terms, once.integrator, "cpu", "double"),
    )
    once.run(200), divided.run(77), host.run(200), divided.forces()
    divided.save(tmp_path / "run.npz")
    loaded = md.load(tmp_path / "run.npz", backend)
    loaded.run(123)
    assert np.array_equal(once.positions, loaded.positions)
    assert [term.label for term in loaded.interactions] == [term.label for term in terms]
    assert abs(once.ledger()["error"]) < 3e-3 * once.kinetic_energy()
    np.testing.assert_allclose(once.positions, host.positions, atol=2e-5)


@pytest.mark.parametrize("model", MODELS)
def test_a_barostat_reads_the_virial_of_the_steps(backend, model):
    system, terms = MODELS[model]()
    runs = [
        md.Simulation(
            system,
            terms,
            md.Langevin(0.001, 300.0),
            where,
            "double",
            1,
            barostat=md.Barostat(0.0, coupling="full"),
        )
        for where in (backend, "cpu")
    ]
    for sim in runs:
        sim.run(130)
    assert np.abs(runs[0].box - system.box).max() > 1e-4
    np.testing.assert_allclose(runs[0].box, runs[1].box, atol=1e-8)
    assert abs(runs[0].ledger()["error"]) < 0.02 * runs[0].kinetic_energy()


@pytest.mark.parametrize("small", [False, True])
@pytest.mark.parametrize(
    ("model", "name", "key", "species"),
    [
        ("metal", "embedding", "reach", ("Ni", "Cu")),
        ("metal", "embedding", "depth", None),
        ("metal", "tabulated", "scale", None),
        ("stillinger-weber", "stillinger_weber_triplet", "decay", ("Si", "C")),
        ("stillinger-weber", "stillinger_weber_triplet", "strength", "C"),
        ("tersoff", "bond_order", "gamma", ("Si", "C", "C")),
        ("tersoff", "bond_order", "n", None),
    ],
)
def test_a_parameter_gradient_is_the_slope_of_the_energy(model, name, key, species, small):
    sim = md.Simulation(*MODELS[model](*[1] * small), backend="cpu", precision="double")
    gradient, given = (
        sim.parameter_gradient(name)[key],
        next(t for t in sim.interactions if t.name == name).settings[key],
    )
    value, energies = given if species is None else given[species], []
    for nudged in (value * (1 + 1e-5), value * (1 - 1e-5)):
        sim.update(name, **{key: nudged if species is None else given | {species: nudged}})
        energies.append(sim.potential_energy())
    slope = np.subtract(*energies) / (2e-5 * value)
    assert (gradient if species is None else gradient[species]) == pytest.approx(slope, rel=1e-5) and slope


@pytest.mark.parametrize("model", MODELS)
def test_a_script_makes_the_same_terms(model):
    system, terms = MODELS[model](1)
    tables = md.Embedding(
        {"Cu": (R, R), "Ni": (R, R**2)}, (RHO, RHO**2), 0.3, name="tables", label="<Tables>"
    )
    sim = md.Simulation(system, [*terms, *[tables] * (model == "metal")], backend="cpu", precision="double")
    exec(sim.to_python(), names := {})
    assert names["sim"].energies() == pytest.approx(sim.energies(), rel=1e-12)
    assert [term.label for term in names["sim"].interactions] == [term.label for term in sim.interactions]


@pytest.mark.parametrize("model", MODELS)
def test_the_hessian_of_a_long_crystal_gives_the_change_of_its_forces(backend, model):
    system, terms = MODELS[model]((14, 1, 1) if model == "metal" else (7, 2, 2))
    system = system.replace(box=np.add(np.diag(system.box), [0, 1, 1]))
    sim = md.Simulation(system, terms, backend=backend, precision="double")
    direction, forces = np.random.default_rng(0).normal(size=system.positions.shape), []
    product = sim.hessian(sparse=True) @ direction.ravel()
    for sign in (1, -1):
        sim.positions = system.positions + sign * 1e-6 * direction
        forces.append(sim.forces().ravel())
    np.testing.assert_allclose(product, (forces[1] - forces[0]) / 2e-6, atol=1e-5 * np.abs(product).max())


def test_the_pair_potential_is_charted_in_a_small_box_too():
    small, large = (
        md.analysis.potential_chart(md.Simulation(rattled(cells), metal(), backend="cpu"), r_max=0.6)
        for cells in (1, 4)
    )
    assert small.series[0].y.any() and np.array_equal(small.series[0].y, large.series[0].y)


def test_a_box_may_shrink_to_less_than_twice_the_cutoff():
    system = rattled(3, 0.375, by=0.002)
    sim = md.Simulation(system, metal(), md.VelocityVerlet(0.002), "cpu", "double")
    sim.deformation = md.Deformation(xx=-0.3)
    sim.run(100)
    assert sim.box[0, 0] < 2 * CUTOFF < system.box[0, 0]
    now = system.replace(positions=sim.positions, box=sim.box)
    assert sim.energies()["embedding"] == pytest.approx(by_hand(now, [[0.1]], [100.0]), rel=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["stillinger-weber", "tersoff"])
def test_slices_give_the_same_forces_whatever_the_threads(model, monkeypatch):
    system, terms = MODELS[model](9)
    found = []
    for threads in "123":
        monkeypatch.setenv("MDWIDGET_THREADS", threads)
        sim = md.Simulation(system, terms[-1], md.VelocityVerlet(0.001), "cpu", "double", 1)
        sim.set_temperature(2000.0), sim.run(40)
        found.append((np.array(sim.positions), sim.pressure_tensor()))
    assert np.array_equal(found[1][0], found[2][0])
    np.testing.assert_allclose(found[0][0], found[1][0], atol=1e-11)
    np.testing.assert_allclose(found[0][1], found[1][1], rtol=1e-9)


OF_ANGLE = {
    "acos": (lambda c: (np.arccos(c) - np.pi) ** 2, lambda theta: (theta - np.pi) ** 2),
    "sine": (lambda c: (1 - c**2) ** 1.5, lambda theta: np.sin(theta) ** 3),
}


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("case", OF_ANGLE)
def test_a_function_of_the_angle_is_finite_for_atoms_in_a_line(backend, precision, case):
    def bend(rij, rik, cos_theta):
        return OF_ANGLE[case][0](cos_theta)

    terms = md.triplet(bend)(cutoff=0.3), md.BondOrder(bend, lambda rij, zeta: zeta, 0.3)
    sim = md.Simulation(rattled(3, by=0), terms, backend=backend, precision=precision)
    expected = 108 * OF_ANGLE[case][1](np.radians([60, 90, 120, 180])) @ (24, 12, 24, 6)
    assert sim.energies() == pytest.approx({"bend": expected, "bond_order": 2 * expected}, rel=1e-5)
    assert np.abs(sim.forces()).max() < 0.05


@pytest.mark.parametrize("cap", [np.inf, 1e15])
def test_a_wall_at_the_start_of_a_table_does_not_spoil_the_rest(cap):
    r, crystal = np.linspace(0.001, 1.0, 100), rattled(4, 0.55)
    table = md.Tabulated(r, np.minimum(4 * ((0.34 / r) ** 12 - (0.34 / r) ** 6), cap))
    found, expected = (
        md.Simulation(crystal, term, backend="cpu", precision="double").potential_energy()
        for term in (table, md.LennardJones(sigma=0.34, epsilon=1.0, cutoff=1.0))
    )
    assert found == pytest.approx(expected, rel=1e-3)


def test_a_method_has_parameters_as_a_function_has():
    class Model:
        def energy(self, rho, depth=100.0):
            return embedding(rho, depth)

    terms = [md.Embedding(density, own, CUTOFF, depth=130.0) for own in (Model().energy, embedding)]
    found, expected = (md.Simulation(rattled(4), term, backend="cpu").potential_energy() for term in terms)
    assert found == expected


def test_a_sensitivity_to_beta_is_finite_at_a_bond_that_has_no_other():
    atoms = md.System([(0, 0, 0), (0.23, 0, 0), (0.3, 0.23, 0), (2, 0, 0), (2.22, 0, 0)], elements="Si")
    single, double = (
        md.Simulation(atoms, tersoff(), backend="cpu", precision=each).sensitivity("bond_order", "beta", 2)
        for each in ("single", "double")
    )
    np.testing.assert_allclose(single, double, atol=1e-3 * np.abs(double).max())


BAD = {
    "an angle": (lambda: md.triplet(lambda rij, rik, theta: theta), "theta in the place of cos_theta"),
    "a third side": (lambda: md.triplet(lambda rij, rik, rjk: rjk), "rjk in the place of cos_theta"),
    "a cosine": (lambda: md.angle(lambda cos_theta: cos_theta), "which is the angle itself"),
    "swapped": (lambda: md.Embedding(embedding, core, 0.5), "r in the place of rho"),
    "a spline": (lambda: md.Embedding(CubicSpline(R, R), embedding, 0.5), "or a table"),
    "a short density": (lambda: md.Embedding({"Cu": (R, R)}, embedding, 0.6), "beyond its table"),
    "a density in angstrom": (lambda: md.Embedding((R + 1, R), embedding, 0.5), "not in angstrom"),
    "a table in angstrom": (lambda: md.Tabulated(R + 1, R, 0.5), "not in angstrom"),
    "a cutoff in angstrom": (lambda: md.StillingerWeberTriplet(cutoff=3.77), "neighbours.*not in angstrom"),
    "forces": (lambda: md.Tabulated(R, core(R), slope=-np.gradient(core(R), R)), "are -1 times"),
    "slopes by angstrom": (lambda: md.Embedding((R, R**2, 0.2 * R), embedding, 0.5), "are 0.1 times"),
    "no cutoff": (lambda: md.Embedding(density, embedding), "pass cutoff="),
    "no function": (lambda: md.Embedding(3.0, embedding, 0.5), "give a function of r, or a table"),
    "an element lacks": (lambda: metal(depth={"Ni": 1.0})[0], "no value for 'Cu': it is for Ni"),
    "a pair for an atom": (lambda: metal(depth=BY_PAIR)[0], "cannot go by keys such as"),
    "mixed keys": (lambda: metal(reach={"Cu": 1.0, ("Cu", "Cu"): 1.0})[0], "give all for one"),
    "two defaults": (lambda: md.Embedding(lambda r, a=1: a * r, lambda x, a=2: a * x, 0.5), "rename one"),
    "a pair for a triplet": (lambda: md.StillingerWeberTriplet(strength=BY_PAIR), "_ij and _ik"),
    "ordered neighbours": (lambda: md.StillingerWeberTriplet(strength=THREES), "give that triple once"),
    "descending": (lambda: md.Tabulated(R[::-1], R), "give each point once, ascending"),
    "ragged": (lambda: md.Tabulated(R, R[1:]), "has 400 points, but values of shape"),
    "infinite": (lambda: md.Tabulated(R, np.append(np.inf, R[1:])), "finite"),
    "short": (lambda: md.Tabulated(R, R, cutoff=0.6), "beyond its table, which ends at 0.55 nm"),
    "a tail": (lambda: md.Tabulated(R, R, tail=True), "says nothing of its tail"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named(case):
    with pytest.raises((TypeError, ValueError), match=BAD[case][1]):
        md.Simulation(rattled(4), BAD[case][0](), backend="cpu")
