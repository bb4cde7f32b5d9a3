import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree
from support.systems import argon

import mdwidget as md
from mdwidget.backends.choice import Choice
from mdwidget.presets import villin

TERMS = {
    "argon": ("repulsion", "attraction"),
    "salt": ("repulsion", "attraction", "damped_coulomb"),
    "three-terms": ("lennard_jones", "coulomb", "soft_sphere"),
}
every_liquid = pytest.mark.parametrize("name", TERMS)
OPEN, FLAT = ("dimer", "cluster", "water", "polymer", "gas-2d", "butene", "copper"), ("gas-2d", "crystal-2d")
OTHERS = (*OPEN, "crystal-2d", "mixture", "wire", "silicon", "mw-water")
SIGMA = 0.34
# With no core left between them, opposite charges fall into each other.
COLLAPSES = {("salt", "repulsion"), ("water", "repulsion"), ("water", "harmonic_bond")}
COLLAPSES |= {("protein", "lennard_jones"), ("protein", "harmonic_angle")}


def strongest_bragg_peak(sim):
    """The largest structure factor per atom: near 1 for a crystal, near 0 for a liquid."""
    waves = np.exp(2j * np.pi * np.arange(-20, 21)[:, None, None] * (sim.positions / sim.box[0, 0]))
    x, y, z = waves.transpose(2, 0, 1)
    peaks = np.array([np.abs((row * y) @ z.T / len(sim.system)) ** 2 for row in x])
    peaks[20, 20, 20] = 0
    return peaks.max()


def assert_is_a_settled_lively_liquid(sim):
    target, start, first = sim.integrator.temperature, np.array(sim.positions), sim.potential_energy()
    assert sim.temperature() == pytest.approx(target, rel=1e-5)
    assert strongest_bragg_peak(sim) < 0.08
    samples = []
    for _ in range(20):
        sim.run(50)
        samples.append((sim.temperature(), sim.potential_energy(), sim.pressure()))
    temperature, energy, pressure = np.mean(samples, axis=0)
    assert temperature == pytest.approx(target, rel=0.05)
    assert abs(energy - first) < 0.15 * sim.kinetic_energy()
    assert energy < 0 < pressure  # bound, and not tearing open
    assert strongest_bragg_peak(sim) < 0.08
    # In a crystal, the mean square displacement levels off near 0.01 nm^2.
    assert np.mean(np.sum((sim.positions - start) ** 2, axis=1)) > 0.05


def test_names():
    assert sorted(md.presets.names()) == sorted([*TERMS, *OTHERS, "protein"]) == sorted(md.presets.NOTES)
    with pytest.raises(ValueError, match="did you mean 'three-terms'"):
        md.presets.load("three_terms")


@pytest.mark.slow
@every_liquid
def test_a_preset_is_a_settled_lively_liquid(name, backend):
    sim = md.presets.load(name, backend=backend)
    assert (sim.enabled, sim.backend, sim.step) == (TERMS[name], backend, 0)
    assert len(sim.system) in ((500, 512) if backend == "cpu" else (4000, 4096))
    assert sim.system.charge.sum() == 0
    assert_is_a_settled_lively_liquid(sim)


def small_and_doubled(name, monkeypatch):
    small = load(name)
    monkeypatch.setattr(md.presets, "choose", lambda backend: Choice("cuda", "pretended"))
    return small, load(name)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*TERMS, "crystal-2d", "mixture", "silicon"])
def test_a_doubled_box_holds_the_same_matter(name, monkeypatch):
    small, large = small_and_doubled(name, monkeypatch)
    dimensions = small.system.dimensions
    copies = 2**dimensions
    assert len(large.system) == copies * len(small.system)
    assert np.array_equal(large.box[:dimensions], 2 * small.box[:dimensions])
    assert large.energies() == pytest.approx({k: copies * v for k, v in small.energies().items()}, rel=1e-4)


@pytest.mark.slow
def test_the_size_for_a_gpu_is_the_same_liquid_and_its_copies_part_ways(monkeypatch):
    small, large = small_and_doubled("argon", monkeypatch)
    assert_is_a_settled_lively_liquid(large)
    moves, n = large.positions - large.system.positions, len(small.system)
    assert np.corrcoef(moves[:n].ravel(), moves[-n:].ravel())[0, 1] < 0.2


def test_seed_and_precision_are_passed_on():
    first, again, other = (
        md.presets.load("argon", backend="cpu", precision="double", seed=s) for s in (1, 1, 2)
    )
    for sim in (first, again, other):
        sim.run(10)
    assert first.precision == "double" and first.energies() == again.energies() != other.energies()


@pytest.mark.slow
def test_the_measure_of_order_sees_a_crystal():
    assert strongest_bragg_peak(md.Simulation(argon(512), backend="cpu")) > 0.9


def load(name, **keywords):
    return md.presets.load(name, backend="cpu", **keywords)


def samples(sim, measure, count, every):
    return np.array([sim.run(every) or measure(sim) for _ in range(count)])


def in_view(sim, margin=0.5):
    low, high = md.presets.about(sim.stepper.preset.name).view.bounds
    return ((sim.positions > np.subtract(low, margin)) & (sim.positions < np.add(high, margin))).all()


def gyration_radius(sim):
    return np.sqrt(np.var(np.asarray(sim.positions), axis=0).sum())


def nearest(sim, count):
    """The indices of each atom's nearest neighbours in a periodic box, and the vectors to them."""
    sides = np.diag(sim.box)[: sim.system.dimensions]
    positions = np.asarray(sim.positions)[:, : len(sides)] % sides
    others = KDTree(positions, boxsize=sides).query(positions, count + 1)[1][:, 1:]
    return others, (positions[others] - positions[:, None] + sides / 2) % sides - sides / 2


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHERS)
def test_a_preset_starts_settled_and_stays_so_in_view(name, backend):
    sim = md.presets.load(name, backend=backend)
    assert (sim.step, sim.stepper.preset.name, list(sim.history.events)) == (0, name, [])
    assert sim.system.dimensions == (2 if name in FLAT else 3)
    assert (sim.box is None) == (name in OPEN) == (md.presets.about(name).view.bounds is not None)
    first = sim.potential_energy()
    energies, temperatures = samples(sim, lambda s: (s.potential_energy(), s.temperature()), 40, 250).T
    # A GPU's box starts as identical copies, whose deviations add up instead of averaging out.
    copies = sim.system.n_atoms / md.presets.load(name, backend="cpu").system.n_atoms
    assert abs(first - energies.mean()) < 3.5 * energies.std() * np.sqrt(copies)
    if name != "dimer":
        assert temperatures.mean() == pytest.approx(sim.integrator.temperature, rel=0.1)
    assert name not in OPEN or in_view(sim)


@pytest.mark.slow
@pytest.mark.parametrize("name", md.presets.names())
def test_every_checkbox_can_be_clicked_and_clicked_back(name):
    sim = load(name)
    for term in sim.interactions:
        sim.toggle(term.name, relax=True)
        if (name, term.name) in COLLAPSES:
            with pytest.raises(md.UnstableError, match="falling into each other"):
                sim.run(500)
        else:
            sim.run(500)
        sim.toggle(term.name, relax=True)
        sim.run(300)
        assert sim.temperature() < 4 * (sim.integrator.temperature or 100), term.name
        sim.reset()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, keep", [("gas-2d", ["repulsion", "Gravity"]), ("cluster", ["repulsion"]), ("polymer", [])]
)
def test_walls_take_back_atoms_that_have_left(name, keep):
    sim = load(name)
    enabled = sim.enabled
    sim.select(keep)
    sim.run(10_000)
    assert not in_view(sim)
    sim.select(enabled, relax=True)
    assert samples(sim, md.Simulation.temperature, 20, 50).max() < 2 * sim.integrator.temperature
    assert in_view(sim)


@pytest.mark.slow
def test_the_dimer_has_its_published_frequency():
    sim = load("dimer", precision="double")
    sim.minimize(1e-8)
    fastest = np.sqrt(np.linalg.eigvalsh(sim.hessian()).max() / sim.system.mass[0])
    assert fastest == pytest.approx(md.presets.about("dimer").published["angular_frequency"].value, rel=1e-5)


@pytest.mark.slow
def test_argon_has_its_published_peak_and_with_no_friction_its_diffusion():
    sim, published = load("argon"), md.presets.about("argon").published
    sim.integrator = md.VelocityRescaling(sim.integrator.dt, 94.4, tau=2.0)  # too gentle to slow the atoms
    sim.run(500)
    frames = samples(sim, lambda s: np.array(s.positions), 30, 250)
    diffusion = np.mean(np.sum((frames[5:] - frames[:-5]) ** 2, axis=2)) / (6 * 1250 * sim.integrator.dt)
    assert diffusion == pytest.approx(published["diffusion"].value, rel=0.15)
    distances = samples(sim, lambda s: np.linalg.norm(nearest(s, 14)[1], axis=2), 20, 25)
    counts, edges = np.histogram(distances, 20, (0.305, 0.505))
    r = (edges[1:] + edges[:-1]) / 2
    assert r[np.argmax(counts / r**2)] == pytest.approx(published["rdf_peak"].value, abs=0.005)


@pytest.mark.slow
def test_the_cluster_is_in_its_published_minimum_until_it_melts():
    sim, lowest = load("cluster", precision="double"), md.presets.about("cluster").published["minimum_energy"]
    sim.run(10_000)
    sim.minimize(1e-5)
    assert sim.potential_energy() == pytest.approx(lowest.value, abs=1e-6)
    sim.set_temperature(45.0)
    sim.run(20_000)
    sim.minimize(1e-3)
    assert sim.potential_energy() > lowest.value + 8


@pytest.mark.slow
def test_the_droplet_boils_without_its_charges():
    sim = load("water")
    liquid = gyration_radius(sim)
    sim.toggle("coulomb", False)
    sim.run(5000)
    assert gyration_radius(sim) > 1.25 * liquid


@pytest.mark.slow
def test_attraction_collapses_the_polymer():
    sim = load("polymer")
    assert samples(sim, gyration_radius, 50, 1000).mean() > 4 * SIGMA
    sim.toggle("attraction", True)
    sim.run(10_000)
    assert gyration_radius(sim) < 2.6 * SIGMA
    assert sim.observables["Radius of gyration"].values[-1] == pytest.approx(gyration_radius(sim), rel=1e-4)


@pytest.mark.slow
def test_butene_stays_cis_for_five_minutes_of_play():
    sim = load("butene")
    sim.run(300 * md.presets.about("butene").steps_per_second)
    assert np.abs(sim.observables["Torsion"].values).max() < 1.2


@pytest.mark.slow
def test_metadynamics_flips_butene_in_10_to_20_seconds_of_play():
    seconds, pace = [], md.presets.about("butene").steps_per_second
    for seed in range(7):
        sim = load("butene", seed=seed)
        sim.toggle("metadynamics", True)
        sim.run(25 * pace)
        torsion = sim.observables["Torsion"]
        seconds.append(torsion.steps[np.abs(torsion.values) > 2.5][0] / pace)
    assert 10 < np.median(seconds) < 20


@pytest.mark.parametrize("name", ["polymer", "butene"])
def test_a_script_has_only_the_changes_to_what_a_preset_observes(name):
    def observed_by_script():
        exec(sim.to_python(), scope := {})
        return {key: (series.variable, series.every) for key, series in scope["sim"].observables.items()}

    sim = load(name)
    ((key, series),) = sim.observables.items()
    assert list(series.steps) == [0] and "observe" not in sim.to_python()
    assert observed_by_script() == {key: (series.variable, 50)}
    series = sim.observe(key, series.variable, every=7)
    assert observed_by_script() == {key: (series.variable, 7)}
    series.close()
    assert observed_by_script() == {}


@pytest.mark.slow
def test_with_no_pair_terms_the_gas_obeys_the_barometric_law():
    sim = load("gas-2d")
    sim.select(["Gravity", "soft_walls"])
    sim.run(10_000)
    heights = samples(sim, lambda s: np.array(s.positions)[:, 1], 100, 1000)
    scale = 0.00831446 * sim.integrator.temperature / (39.95 * 0.015)
    low, high = np.histogram(heights, (0, 3, 6))[0]
    assert low / high == pytest.approx(np.exp(3 / scale), rel=0.1)


@pytest.mark.slow
def test_the_flat_crystal_is_hexagonal_until_it_melts():
    def order(sim):
        x, y = nearest(sim, 6)[1].T
        return abs(np.exp(6j * np.arctan2(y, x)).mean())

    sim = load("crystal-2d")
    sim.run(2000)
    assert order(sim) > 0.75
    sim.set_temperature(250.0)
    sim.run(10_000)
    assert order(sim) < 0.4


@pytest.mark.slow
def test_the_mixture_mixes_and_parts_again():
    def alike(sim):
        kinds = np.array(sim.system.elements)
        return np.mean(kinds[nearest(sim, 10)[0]] == kinds[:, None])

    sim = load("mixture")
    assert alike(sim) > 0.85
    for on, low, high in ((True, 0.45, 0.56), (False, 0.8, 1.0)):
        sim.toggle("A attracts B", on)
        sim.run(7000)
        assert low < alike(sim) < high


def test_a_gpu_gets_the_same_wire(monkeypatch):
    small, large = small_and_doubled("wire", monkeypatch)
    assert np.array_equal(small.positions, large.positions)


@pytest.mark.slow
def test_the_grain_of_copper_melts_and_evaporates_without_its_embedding():
    def crystalline_and_alone(steps):
        sim.run(steps)
        nearest_other = KDTree(sim.positions).query(sim.positions, 2)[0][:, 1]
        return np.sum(md.analysis.local_structure(sim) == "fcc"), np.sum(nearest_other > 0.4)

    sim = load("copper")
    assert crystalline_and_alone(5000)[0] > 100
    sim.toggle("embedding", False)
    assert crystalline_and_alone(5000)[0] < 10
    sim.set_temperature(1500.0)
    assert crystalline_and_alone(3000)[1] > 5


@pytest.mark.slow
@pytest.mark.parametrize("name, shell, open_count", [("silicon", 0.29, 4.0), ("mw-water", 0.35, 5.1)])
def test_without_the_three_body_term_atoms_pack_closely(name, shell, open_count):
    def neighbours():
        return np.mean(np.sum(np.linalg.norm(nearest(sim, 16)[1], axis=2) < shell, axis=1))

    sim = load(name)
    assert neighbours() == pytest.approx(open_count, abs=0.2)
    for on, low, high in (False, 11, 13), (True, 4.3, 5.5):
        sim.toggle("three_body", on, relax=True)
        sim.run(1500)
        assert low < neighbours() < high


def test_the_protein_starts_warm_on_its_constraints():
    sim = load("protein", seed=2)
    assert sim.temperature() == pytest.approx(300, rel=1e-4) and sim.observables["RMSD"].values[0] < 1e-4
    sim.run(1)
    assert sim.temperature() == pytest.approx(300, rel=0.05)


def test_without_openmm_the_protein_is_not_listed_and_names_the_remedy(monkeypatch):
    villin.parts.cache_clear()
    monkeypatch.setitem(sys.modules, "openmm", None)
    assert "protein" not in md.presets.names() and "salt" in md.presets.names()
    for opening in md.presets.load, md.explore:
        with pytest.raises(ModuleNotFoundError, match="pip install openmm"):
            opening("protein")


@pytest.mark.parametrize("name", md.presets.names())
def test_the_manual_has_each_presets_numbers(name):
    sim, page = load(name), (Path(__file__).parents[2] / "docs/presets.md").read_text(encoding="utf-8")
    (row,) = [line for line in page.splitlines() if line.startswith(f'| `"{name}"`')][:1]
    _, atoms, terms, kelvin, dt = (cell.strip() for cell in row.split("|")[1:6])
    assert (int(atoms.split()[0]), float(dt)) == (len(sim.system), sim.integrator.dt)
    assert kelvin == (f"{sim.integrator.temperature:g}" if sim.integrator.temperature else "none")
    assert terms == ", ".join(
        f"`{term.name}`" + " (off)" * (term.name not in sim.enabled) for term in sim.interactions
    )
