"""sim.save and md.load."""

import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import mdwidget as md

VERSION_1 = Path(__file__).parent / "stored" / "version-1.npz"
ODD_NAME = "$array \" λ'"
INTEGRATORS = {
    "verlet": md.VelocityVerlet(dt=0.004),
    "langevin": md.Langevin(dt=0.004, temperature=120.0, friction=5.0),
    "rescaling": md.VelocityRescaling(dt=0.004, temperature=120.0),
    "nose-hoover": md.NoseHoover(dt=0.004, temperature=120.0),
}


def liquid(backend="cpu", integrator="langevin", precision="single", barostat=None):
    positions = np.indices((6, 6, 6)).reshape(3, -1).T * 0.37
    velocities = np.random.default_rng(0).normal(scale=0.15, size=positions.shape)
    system = md.System(positions, box=(2.22,) * 3, velocities=velocities)
    terms = md.Repulsion(cutoff=0.85), md.Attraction(cutoff=0.85)
    return md.Simulation(
        system, terms, INTEGRATORS[integrator], backend, precision, 2**63 + 5, barostat=barostat
    )


def of_everything(backend="cpu"):
    """What the file of version 1 was made from."""

    @md.pair(label="A well", truncation="force-shifted")
    def well(r, qi, qj, depth=md.Parameter(0.1 + 0.2, "kJ/mol", slider=(0, 2)), width=0.2):
        """It is soft."""
        bump = np.exp(-((r / width) ** 2))
        return md.math.where((r < 0.6) & ~(r < 0.1), -depth * bump - bump**2 / 3, qi * qj * (r + 1) ** -2.5)

    rng = np.random.default_rng(1)
    positions = np.indices((3, 3, 3)).reshape(3, -1).T * 0.5 + rng.normal(scale=0.02, size=(27, 3))
    system = md.System(
        positions,
        box=[(1.5, 0, 0), (0.1, 1.6, 0), (-0.1, 0.1, 1.7)],
        mass=rng.uniform(10, 20, 27),
        charge=np.resize([0.2, -0.1, -0.1], 27),
        elements=[*["A", ODD_NAME] * 13, "A"],
        velocities=rng.normal(scale=0.2, size=(27, 3)),
        exclusions=[(0, 1)],
        special=[(1, 2)],
        fixed=[4],
        bonds=[(0, 1)],
        constraints=[(7, 8, 0.5)],
    )
    depths = {("A", "A"): 1.0, ("A", ODD_NAME): 2.0, (ODD_NAME, ODD_NAME): 3.0}
    terms = [
        md.LennardJones(cutoff=0.7, truncation="switched", tail=True, special_scale=0.5),
        well(cutoff=0.7, depth=0.4),
        md.Formula("D*exp(-r^2/λ^2)", name=ODD_NAME, cutoff=0.6, D=depths, λ=md.Parameter(0.3, "nm")),
        md.Morse(cutoff=0.7, D=depths),
        md.HarmonicBond([(0, 1), (1, 2)], r0=[0.4, 0.45], k=100.0),
        md.torsion(lambda phi, k=2.0: k * np.cos(phi) ** 2)([(0, 1, 4, 13)]),
        md.external(lambda x, y, z, m, g=0.1: g * m * np.sin(x))(name="wave"),
        md.Tether([3, 5], k=10.0),
        md.Ewald(cutoff=0.7),
    ]
    sim = md.Simulation(system, terms, md.Langevin(0.002, 100.0, 2.0), backend, "double", seed=7)
    sim.run(20)
    sim.toggle("morse", False)
    sim.integrator = md.Langevin(0.001, 100.0, 2.0)
    sim.run(20)
    return sim


def through_file(sim, folder, **keywords):
    sim.save(folder / "state.npz")
    return md.load(folder / "state.npz", **{"backend": sim.backend} | keywords)


@pytest.mark.parametrize(
    "integrator, precision, barostat",
    [
        ("langevin", "single", None),
        ("langevin", "double", None),
        ("verlet", "single", None),
        ("rescaling", "single", md.Barostat(pressure=20.0)),
        ("nose-hoover", "single", None),
    ],
    ids=["langevin", "langevin-double", "verlet", "rescaling-barostat", "nose-hoover"],
)
def test_a_loaded_run_is_the_one_that_never_stopped(backend, integrator, precision, barostat, tmp_path):
    whole, stopped = (liquid(backend, integrator, precision, barostat) for _ in range(2))
    whole.run(1000)
    stopped.run(237)
    loaded = through_file(stopped, tmp_path)
    for sim in (stopped, loaded):
        sim.run(763)
        np.testing.assert_array_equal(sim.positions, whole.positions)
        np.testing.assert_array_equal(sim.velocities, whole.velocities)
        assert sim.ledger() == pytest.approx(whole.ledger(), abs=1e-2)


def assert_alike(loaded, sim, tolerance):
    for key in ("step", "time", "enabled", "integrator", "barostat", "precision"):
        assert getattr(loaded, key) == getattr(sim, key)
    for key in md.System.__annotations__:
        np.testing.assert_array_equal(getattr(loaded.system, key), getattr(sim.system, key))
    for one, other in zip(loaded.interactions, sim.interactions, strict=True):
        assert (one.label, one.description, repr(one)) == (other.label, other.description, repr(other))
    assert loaded.history.events == sim.history.events
    for each in (loaded, sim):
        each.toggle("morse", True)
        each.update("well", width=0.25)
        each.run(30)
    assert loaded.energies() == pytest.approx(sim.energies(), abs=100 * tolerance)
    assert loaded.ledger() == pytest.approx(sim.ledger(), abs=100 * tolerance)
    np.testing.assert_allclose(loaded.positions, sim.positions, atol=tolerance)


@pytest.mark.slow
def test_everything_comes_back_on_the_cpu(backend, tmp_path):
    sim = of_everything(backend)
    loaded = through_file(sim, tmp_path, backend="cpu")
    assert loaded.history.samples == sim.history.samples
    assert [t.traced.parameters for t in loaded.interactions] == [
        t.traced.parameters for t in sim.interactions
    ]
    assert_alike(loaded, sim, 1e-8)


@pytest.mark.slow
def test_a_file_of_version_1_opens_whole(backend):
    assert_alike(md.load(VERSION_1, backend), of_everything(), 1e-6)


@pytest.mark.parametrize("name", md.presets.names())
def test_presets_come_back(name, tmp_path):
    sim = md.presets.load(name, backend="cpu")
    sim.run(5)
    assert through_file(sim, tmp_path).energies() == sim.energies()


def test_reset_and_another_precision(tmp_path):
    sim = liquid()
    sim.run(50)
    loaded = through_file(sim, tmp_path, precision="double")
    assert loaded.precision == "double"
    assert loaded.energies() == pytest.approx(sim.energies(), rel=1e-5)
    loaded.reset()
    np.testing.assert_array_equal(loaded.positions, sim.system.positions)


KILLED = """
import os, sys, numpy as np, mdwidget as md
sim, write = md.load(sys.argv[1], "cpu"), np.lib.format.write_array
sim.run(5)
written = []
def write_then_die(*arguments, **keywords):
    written.append(write(*arguments, **keywords))
    if len(written) == 4:
        os._exit(9)  # like a kill, it runs no clean-up
np.lib.format.write_array = write_then_die
sim.save(sys.argv[1])
"""


@pytest.mark.slow
def test_a_process_killed_while_it_saves_leaves_the_old_file(tmp_path):
    path = tmp_path / "state"
    liquid().save(path)
    before = path.read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == 9
    assert path.read_bytes() == before
    assert md.load(path, "cpu").step == 0


def test_a_place_that_cannot_be_written_is_named_and_leaves_nothing(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"choose another place.*nowhere"):
        liquid().save(tmp_path / "nowhere" / "state.npz")
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError, match="folder"):
        liquid().save(tmp_path / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


def test_a_cut_or_damaged_file_is_refused_by_name(tmp_path):
    whole, path = VERSION_1.read_bytes(), tmp_path / "broken.npz"
    flipped = bytearray(whole)
    flipped[300] ^= 1
    other = io.BytesIO()
    np.savez(other, x=np.arange(3))
    for data in (
        b"",
        whole[:100],
        whole[:-30],
        flipped,
        b"ATOM      1  N",
        other.getvalue(),
        pickle.dumps(1),
    ):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=r"broken\.npz is not a whole file from sim\.save"):
            md.load(path, "cpu")


def edited(folder, change):
    with np.load(VERSION_1) as stored:
        arrays = dict(stored)
    tree = json.loads(arrays["tree"].tobytes())
    change(tree, arrays)
    np.savez(folder / "edited.npz", **arrays | {"tree": np.frombuffer(json.dumps(tree).encode(), np.uint8)})
    return folder / "edited.npz"


CODE = "__import__('os').getpid()"
EDITS = {
    "newer": (lambda tree, _: tree.update(version=7), "version 7.*upgrade mdwidget"),
    "pickle": (lambda _, arrays: arrays.update(array0=np.array([len], object)), "allow_pickle"),
    "kind": (lambda tree, _: tree["interactions"][0].update(catalogue="eval"), "eval"),
    "operation": (lambda tree, _: tree["interactions"][1]["energy"].append([CODE, [0]]), "no operation"),
    "symbol": (lambda tree, _: tree["interactions"][1]["energy"].append(["symbol", CODE]), "no values"),
    "formula": (lambda tree, _: tree["interactions"][2].update(formula=CODE), "formula"),
    "missing": (lambda tree, _: tree.pop("seed"), "'seed' is missing"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_file_that_says_something_else_is_refused(edit, tmp_path):
    change, message = EDITS[edit]
    with pytest.raises(ValueError, match=message):
        md.load(edited(tmp_path, change), "cpu")


def test_an_array_that_claims_a_billion_rows_is_refused(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**9, 3)}
    )
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("tree.npy", header.getvalue())
    with pytest.raises(ValueError, match="claims to be larger"):
        md.load(tmp_path / "huge.npz", "cpu")


@pytest.mark.slow
def test_engine_arrays_that_do_not_fit_are_ignored(tmp_path):
    def scramble(tree, arrays):
        for entry in tree["engine"]["arrays"].values():
            if isinstance(entry, dict):
                arrays[entry["$array"]] = arrays[entry["$array"]] * 3 + 1

    assert md.load(edited(tmp_path, scramble), "cpu").energies() == pytest.approx(
        md.load(VERSION_1, "cpu").energies()
    )


def test_a_file_for_a_folder_and_an_archive_of_something_else(tmp_path):
    np.savez(other := tmp_path / "other.npz", a=[1])
    with pytest.raises(ValueError, match="an archive of something else"):
        md.load(other)
    sim = md.Simulation(md.System([[0, 0, 0]]), [], backend="cpu")
    with pytest.raises(
        FileNotFoundError if os.name == "nt" else NotADirectoryError, match="Nothing was written"
    ):
        sim.save(other / "state.npz")


def test_a_long_history_of_many_terms_comes_back(tmp_path):
    names = [f"{k:03}" + "t" * 90 for k in range(500)]
    sim = liquid()
    sim.run(1)
    sample = sim.history.samples[-1]._replace(energies=dict(zip(names, np.linspace(0, 1, 500), strict=True)))
    sim.history.samples += [sample._replace(step=step) for step in range(2, 1500)]
    assert through_file(sim, tmp_path).history.samples == sim.history.samples


def of_version_2(seed=None):
    """What the file of version 2 was made from."""
    system, terms = md.build.water(27)
    system = system.replace(
        names=["OW", "HW1", "HW2"] * 27, residue_names="SOL", residue_ids=np.arange(81) // 3
    )
    sim = md.Simulation(system, terms, md.Langevin(), "cpu", "double", seed, remove_drift=True)
    sim.run(30)
    sim.positions[:6] += sim.box[2]
    sim.add(md.Tether([0, 3], k=10.0))
    sim.add(md.SoftWalls(z_min=0.0, z_max=0.9, k=10.0))
    sim.run(10)
    return sim


@pytest.mark.slow
def test_a_file_of_version_2_opens_whole(backend):
    loaded = md.load(VERSION_1.with_name("version-2.npz"), backend)
    sim = of_version_2(loaded.context.engine.seed)
    assert loaded.system.names == sim.system.names and loaded.history.events == sim.history.events
    assert [s.step for s in loaded.history.samples] == [s.step for s in sim.history.samples]
    for each in (loaded, sim):
        each.run(10)
        each.select(["harmonic_bond", "harmonic_angle"])
        each.run(400)
        each.update("harmonic_bond", k=1e6)
    assert loaded.integrator == sim.integrator == md.Langevin(0.0002)
    assert loaded.ledger() == pytest.approx(sim.ledger(), abs=1e-2)
    np.testing.assert_allclose(loaded.positions, sim.positions, atol=1e-5)


# 27 atoms under a Nose-Hoover chain and a barostat, saved at step 205 by the code of each version.
# With each: its barostat's bulk modulus, and the kinetic and potential energy that it had 14 steps later.
COUPLED = {
    1: (185.68313309590167, 54.46825438873111, -51.026026151412026),
    2: (185.68313309590167, 54.46825438873111, -51.026026151412026),
    3: (301.5792517785953, 52.79483903011234, -43.4231054937934),
}


@pytest.mark.parametrize("version", COUPLED)
def test_a_stored_thermostat_and_barostat_go_on_from_their_state(version, backend):
    sim = md.load(VERSION_1.with_name(f"version-{version}-coupled.npz"), backend)
    assert sim.integrator == md.NoseHoover(0.004, 120.0, 0.4)
    if version < 3:
        assert (sim.barostat, sim.deformation) == (md.Barostat(20.0), None)
    else:
        options = {"coupling": "anisotropic", "surface_tension": 2.0, "impulsive": True}
        assert sim.barostat == md.Barostat((None, 20.0, 10.0), **options)
        assert sim.deformation == md.Deformation(xx=0.05, xy=0.5)
    assert sim.stepper.coupling.given_sides == pytest.approx([1.35] * 3)
    sim.run(14)
    found = sim.stepper.coupling.state["modulus"], sim.kinetic_energy(), sim.potential_energy()
    assert found == pytest.approx(COUPLED[version], rel=1e-8)


def test_a_stored_parameter_named_t_is_not_taken_for_the_time():
    """Version 1 saved t_ (z - t)^2 at step 10, and had this energy 10 steps later."""
    sim = md.load(VERSION_1.with_name("version-1-parameter-t.npz"), "cpu")
    sim.run(10)
    assert sim.potential_energy() == pytest.approx(1.9495314517769537, rel=1e-12)
    assert sim.interactions[0].t__.tolist() == [0.3, 0.1] and sim.interactions[0].t_ == 3


# 15 steps after it was saved: the potential energy, the work, and the mean size.
STEERED = -15.451434739923444, 37.683526946279414, 0.2858002415623849


def test_a_file_of_version_4_goes_on_with_its_hills_and_samples(backend):
    sim = md.load(VERSION_1.with_name("version-4-steered.npz"), backend)
    assert len(sim.free_energy().hills) == 4 and sim.observables["T"].steps.tolist() == [0, 20, 40]
    sim.run(15)
    found = sim.potential_energy(), sim.ledger()["work"], sim.observables["size"].mean.value
    assert found == pytest.approx(STEERED, rel=1e-8) and len(sim.observables["size"]) == 13


def test_a_file_of_version_5_goes_on_with_its_sites_and_custom_terms(backend):
    sim = md.load(VERSION_1.with_name("version-5-molecules.npz"), backend)
    assert sim.report == "Added nothing." and sim.system.sites.tolist() == [3, 7, 11, 15, 19, 23]
    assert sim.system.insertion_codes[3:5] == ("A", "") and len(sim.interactions) == 8
    sim.run(15)
    found = sim.potential_energy(), sim.kinetic_energy()
    assert found == pytest.approx((-98.60439908779202, 68.88284179256698), rel=1e-8)


def test_a_file_of_version_6_goes_on_with_its_moving_groups(backend):
    sim = md.load(VERSION_1.with_name("version-6-moving.npz"), backend)
    assert [(len(each.atoms), each.velocity) for each in sim.moving_groups] == [
        (8, (0.2, 0, 0.05)),
        (8, (0, 0, 0)),
    ]
    sim.run(15)
    found = sim.potential_energy(), sim.ledger()["work"]
    assert found == pytest.approx((-189.01912174858427, 4.0158918548164895), rel=1e-8)
