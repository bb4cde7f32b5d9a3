"""Structure files from sim.write, read back by md.read, MDAnalysis, MDTraj, OpenMM, gemmi and ASE."""

import warnings
from pathlib import Path
from typing import NamedTuple

import ase.io
import gemmi
import MDAnalysis
import mdtraj
import numpy as np
import pytest
from openmm import app, unit
from support.structure_files import noted

import mdwidget as md

pytestmark = pytest.mark.filterwarnings("ignore:::MDAnalysis", "ignore:::mdtraj")
LABELS = ("elements", "names", "residue_names", "residue_ids", "chains", "insertion_codes")
TILTED = np.array([[5.0, 0, 0], [1.0, 4.6, 0], [-0.8, 1.2, 4.0]])


class Read(NamedTuple):
    positions: np.ndarray
    box: np.ndarray | None
    names: list
    residue_names: list
    residues: list  # of each atom, counted from 0
    bonds: set


def pairs(bonds):
    return {(min(i, j), max(i, j)) for i, j in bonds}


def by_us(path):
    system = noted(path)[0]
    labels = map(list, (system.names, system.residue_names, system.residue_indices))
    return Read(system.positions, system.box, *labels, pairs(system.bonds.tolist()))


def by_mdanalysis(path):
    universe = MDAnalysis.Universe(path, to_guess=())
    atoms, box = universe.atoms, universe.trajectory.ts.triclinic_dimensions
    bonds = pairs(universe.bonds.indices.tolist()) if hasattr(universe, "bonds") else set()
    labels = map(list, (atoms.names, atoms.resnames, atoms.resindices))
    return Read(atoms.positions / 10, None if box is None else box / 10, *labels, bonds)


def of_topology(atoms, bonds):
    labels = zip(*((a.name, a.residue.name, a.residue.index) for a in atoms), strict=True)
    return *map(list, labels), pairs((a.index, b.index) for a, b in bonds)


def by_mdtraj(path):
    frame = mdtraj.load(str(path))
    box = None if frame.unitcell_vectors is None else frame.unitcell_vectors[0]
    return Read(frame.xyz[0], box, *of_topology(frame.top.atoms, frame.top.bonds))


def by_openmm(path):
    file = {".pdb": app.PDBFile, ".cif": app.PDBxFile, ".gro": app.GromacsGroFile}[path.suffix](str(path))
    positions = np.array(file.positions.value_in_unit(unit.nanometer))
    box = (file if path.suffix == ".gro" else file.topology).getPeriodicBoxVectors()
    box = box and np.array(box.value_in_unit(unit.nanometer))
    if path.suffix == ".gro":
        residues = np.cumsum(np.diff(file.residueIds, prepend=file.residueIds[0]) != 0).tolist()
        return Read(positions, box, file.atomNames, file.residueNames, residues, set())
    return Read(positions, box, *of_topology(file.topology.atoms(), file.topology.bonds()))


def by_gemmi(path):
    structure = gemmi.read_structure(str(path), merge_chain_parts=False)
    residues = [residue for chain in structure[0] for residue in chain]
    atoms = [(a.pos.tolist(), a.name, each.name, k) for k, each in enumerate(residues) for a in each]
    positions, *labels = map(list, zip(*atoms, strict=True))
    box = np.array(structure.cell.orth.mat.tolist()).T / 10 if structure.cell.is_crystal() else None
    return Read(np.array(positions) / 10, box, *labels, set())


READERS = {
    "pdb": (by_us, by_mdanalysis, by_mdtraj, by_openmm, by_gemmi),
    "cif": (by_us, by_mdtraj, by_openmm, by_gemmi),
    "gro": (by_us, by_mdanalysis, by_mdtraj, by_openmm),
    "xyz": (by_us,),
}
CASES = [pytest.param(kind, f, id=f"{kind}-{f.__name__}") for kind in READERS for f in READERS[kind]]
HAS_BONDS = {("pdb", by_us), ("pdb", by_mdanalysis), ("pdb", by_mdtraj), ("pdb", by_openmm), ("cif", by_us)}
HAS_BONDS |= {("cif", by_openmm)}


def written(system, path, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        md.Simulation(system, backend="cpu", precision="double").write(path, **options)
    return "\n".join(str(warning.message) for warning in caught)


@pytest.fixture(scope="module")
def villin():
    """The protein, two ions and a few waters, with an insertion, in a tilted box."""
    file = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    atoms = list(file.topology.atoms())[:614]
    ids = np.array([atom.residue.index + 1 for atom in atoms])
    return md.System(
        file.positions.value_in_unit(unit.nanometer)[:614],
        TILTED,
        elements=[atom.element.symbol for atom in atoms],
        velocities=np.random.default_rng(0).normal(size=(614, 3)),
        bonds=[(a.index, b.index) for a, b in file.topology.bonds() if b.index < 614 > a.index],
        names=[atom.name for atom in atoms],
        residue_names=[atom.residue.name for atom in atoms],
        residue_ids=ids - 4 - (ids > 9),
        insertion_codes=np.where(ids == 10, "A", "").tolist(),
        chains=np.where(ids <= 35, "P", "W").tolist(),
    )


@pytest.mark.parametrize(("kind", "reader"), CASES)
def test_a_protein(villin, tmp_path, kind, reader):
    notes = written(villin, path := tmp_path / f"now.{kind}")
    assert not notes or kind == "gro"  # which has no insertion codes
    found = reader(path)
    np.testing.assert_allclose(found.positions, villin.positions, atol=6e-4 if kind == "gro" else 6e-5)
    np.testing.assert_allclose(found.box, TILTED, atol=5e-4)
    assert (found.names, found.residue_names) == (list(villin.names), list(villin.residue_names))
    assert found.residues == villin.residue_indices.tolist()
    assert found.bonds == pairs(villin.bonds.tolist()) or (kind, reader) not in HAS_BONDS


@pytest.mark.parametrize("name", ["now.pdb", "now.cif", "now.mmcif", "now.xyz", "NOW.PDB.gz"])
def test_every_label_comes_back(villin, tmp_path, name):
    written(villin, tmp_path / name)
    system = md.read(tmp_path / name)
    for key in LABELS:
        assert list(getattr(system, key)) == list(getattr(villin, key)), key


def test_labels_survive_replicating_saving_scripts_and_ase(villin, tmp_path):
    larger = md.Simulation(villin, backend="cpu").replicate(2, 1, 1)
    larger.save(tmp_path / "run.npz")
    larger.write(tmp_path / "now.xyz")
    script = {}
    exec(larger.to_python().partition("sim = ")[0], script)
    assert larger.system.residue_indices.max() + 1 == 2 * (villin.residue_indices.max() + 1)
    assert larger.system.insertion_codes == 2 * villin.insertion_codes
    others = md.from_ase(md.to_ase(larger)), md.from_ase(ase.io.read(tmp_path / "now.xyz")), script["system"]
    for system in md.load(tmp_path / "run.npz", "cpu").system, *others:
        for key in LABELS:
            assert list(getattr(system, key)) == list(getattr(larger.system, key)), key


def test_gro_has_the_velocities_turned_with_the_box(villin, tmp_path):
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    turn *= np.linalg.det(turn)
    turned = {key: getattr(villin, key) @ turn for key in ("positions", "velocities", "box")}
    written(villin.replace(**turned), tmp_path / "now.gro")
    atoms = MDAnalysis.Universe(tmp_path / "now.gro").atoms
    np.testing.assert_allclose(atoms.velocities / 10, villin.velocities, atol=6e-5)
    np.testing.assert_allclose(atoms.positions / 10, villin.positions, atol=6e-4)


@pytest.mark.parametrize("has_bonds", [True, False])
def test_molecules_are_whole(villin, tmp_path, has_bonds):
    scattered = villin.positions + np.random.default_rng(2).integers(-3, 4, (614, 3)) @ TILTED
    system = villin.replace(positions=scattered, bonds=villin.bonds if has_bonds else ())
    for wrap in False, True:
        written(system, tmp_path / "now.pdb", wrap=wrap)
        found = md.read(tmp_path / "now.pdb").positions
        assert np.linalg.norm(np.subtract(*found[villin.bonds.T]), axis=1).max() < 0.2
        moves = (found - scattered) @ np.linalg.inv(TILTED)
        np.testing.assert_allclose(moves, moves.round(), atol=1e-4)
    inside = found[villin.select("name O and water")] @ np.linalg.inv(TILTED)
    assert np.abs(inside - 0.5).max() < 0.52


@pytest.mark.parametrize(("kind", "reader"), [case for case in CASES if case.values[0] != "xyz"])
def test_atoms_with_no_names(tmp_path, kind, reader):
    water = md.build.water(3, periodic=False)[0]
    system = md.System(
        np.vstack([water.positions, np.eye(3), [(2, 2, 2), (2, 2, 2.2)]]),
        elements=[*water.elements, "Ar", "Na+", "A", "Cl", "Cl"],
        bonds=[*water.bonds.tolist(), (12, 13)],
    )
    path = tmp_path / f"now.{kind}"
    assert not written(system, path)
    found = reader(path)
    assert found.names == [*["O", "H1", "H2"] * 3, "Ar", "Na+", "A", "Cl1", "Cl2"]
    assert found.residue_names == [*["HOH"] * 9, "AR", "NA", "UNL", "UNL", "UNL"]
    assert found.residues == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 4, 5, 6, 6]
    assert found.box is None or not found.box.any()
    if reader is by_us:
        assert noted(path)[0].elements == (*water.elements, "Ar", "Na", "A", "Cl", "Cl")


@pytest.mark.parametrize(("kind", "reader"), [case for case in CASES if case.values[0] != "xyz"])
@pytest.mark.parametrize("ids", [[1, 2, 1, 2], [7, 7, 7, 7], [9999, 10_000, 10_001, 1]], ids=str)
def test_residues_with_one_id_stay_apart(tmp_path, kind, reader, ids):
    water = md.build.water(4, periodic=False)[0]
    system = water.replace(names=["O", "H1", "H2"] * 4, residue_names="HOH", residue_ids=np.repeat(ids, 3))
    written(system, path := tmp_path / f"now.{kind}")
    found = reader(path)
    np.testing.assert_allclose(found.positions, system.positions, atol=6e-4)
    assert found.residues == np.repeat(range(4), 3).tolist()
    assert found.bonds == pairs(system.bonds.tolist()) or (kind, reader) not in HAS_BONDS
    assert kind != "pdb" or set(md.read(path).chains) == {""}


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "readers"), [("pdb", (by_mdanalysis, by_gemmi)), ("gro", ()), ("cif", ())])
def test_over_99999_atoms_and_9999_residues(tmp_path, kind, readers):
    system = (
        md.build.water(64)[0].replace(names=None, residue_names=None, residue_ids=None).replicate(9, 8, 8)
    )
    notes = written(system, path := tmp_path / f"now.{kind}")
    assert ("no bonds" in notes) == (kind == "pdb")
    for reader in by_us, *readers:
        found = reader(path)
        np.testing.assert_allclose(found.positions, system.positions, atol=6e-4)
        assert found.residues == np.repeat(range(36_864), 3).tolist()
    assert len(found.bonds) == len(system.bonds) * (kind == "cif")


def test_atoms_that_are_named_by_a_type_go_by_their_element(tmp_path):
    system = md.build.water(2, periodic=False)[0].replace(names=list("122122"), residue_names=None)
    written(system, tmp_path / "now.pdb")
    written(system, tmp_path / "now.gro")
    assert by_openmm(tmp_path / "now.pdb").names == ["O", "H1", "H2"] * 2
    assert md.read(tmp_path / "now.gro").elements == system.elements


def test_long_and_odd_labels(tmp_path):
    labels = {"names": ["CARBON1", "a b\nEND", "C1'", "_#é"], "residue_names": "LONGNAME", "chains": "PROA"}
    system = md.System(np.eye(4, 3), elements="C", residue_ids=-5, bonds=[(0, 2), (1, 3)], **labels)
    expected = {"pdb": ("CARB", "LONG"), "gro": ("CARBO", "LONGN"), "cif": ("CARBON1", "LONGNAME")}
    for kind, (name, residue) in expected.items():
        path = tmp_path / f"now.{kind}"
        assert "'_#é' as '_#_'" in written(system, path)
        found = noted(path)[0]
        assert found.names == (name, "a_b_END"[: len(name)], "C1'", "_#_")
        assert (found.residue_names[0], found.residue_ids[0]) == (residue, -5)
        assert kind == "gro" or (found.chains[0], found.bonds.tolist()) == ("PROA", [[0, 2], [1, 3]])


@pytest.mark.parametrize("kind", READERS)
def test_a_plane(tmp_path, kind):
    system = md.build.lattice("hexagonal", 3, constant=0.4)
    written(system, path := tmp_path / f"now.{kind}")
    found = md.read(path)
    np.testing.assert_allclose(found.positions, system.positions, atol=6e-4)
    np.testing.assert_allclose(found.box, system.box, atol=1e-4)
    assert found.elements == system.elements and found.dimensions == (2 if kind == "xyz" else 3)


def test_what_cannot_be_written_leaves_the_file_as_it_was(tmp_path):
    sim = md.Simulation(md.System([(-200, 0, 0), (1, 1, 1)], (3, 3, 3)), backend="cpu")
    (path := tmp_path / "now.pdb").write_text("mine")
    with pytest.raises(ValueError, match=r"-2000 angstrom: pass wrap=True"):
        sim.write(path)
    with pytest.raises(ValueError, match=r"end its name in \.pdb"):
        sim.write(tmp_path / "now.dcd")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]
    sim.write(path, wrap=True)
    assert md.read(path).positions[0] == pytest.approx([1, 0, 0])


@pytest.mark.parametrize("kind", ["dcd", "xtc", "xyz"])
def test_a_recording_comes_with_its_topology(villin, tmp_path, kind):
    sim = md.Simulation(villin, backend="cpu")
    recorder = sim.record(tmp_path / f"run.{kind}", every=5)
    sim.run(10)
    assert recorder.topology == str(tmp_path / "run.pdb")
    universe = MDAnalysis.Universe(recorder.topology, recorder.path)
    frames = mdtraj.load(recorder.path, top=recorder.topology)
    assert len(universe.trajectory) == len(frames) == 3
    alpha = villin.select("chain P and name CA").tolist()
    assert universe.select_atoms("segid P and name CA").indices.tolist() == alpha
    assert frames.top.select("name CA").tolist() == alpha
    assert len(universe.bonds) == frames.top.n_bonds == len(villin.bonds)
    np.testing.assert_allclose(frames.xyz[-1], sim.positions, atol=6e-4)


def test_a_topology_replaces_no_file_and_follows_its_trajectory(tmp_path):
    def record(element, **options):
        sim = md.Simulation(md.System(np.eye(3), elements=element), backend="cpu")
        return sim.record(tmp_path / "run.dcd", **options)

    def files():
        return {path.name: path.read_text() for path in tmp_path.glob("*.pdb")}

    (tmp_path / "run.pdb").write_text("the input")
    argon, neon = record("Ar"), record("Ne")
    assert (Path(argon.topology).name, Path(neon.topology).name) == ("run.001.pdb", "run.dcd.pdb")
    assert [md.read(each.topology).elements[0] for each in (argon, neon)] == ["Ar", "Ne"]
    before = files()
    assert record("Ne", append=True).topology == neon.topology and files() == before
    Path(neon.topology).unlink()
    assert record("Ne", append=True).topology == neon.topology and files() == before
    Path(neon.topology).write_text(edited := before["run.dcd.pdb"].replace("NE ", "XX "))
    assert Path(record("Kr").topology).name == "run.dcd.001.pdb"
    assert (files()["run.pdb"], files()["run.dcd.pdb"]) == ("the input", edited)
    (tmp_path / "run.dcd").rename(tmp_path / "krypton.dcd")
    record("Xe")
    assert md.read(tmp_path / "run.dcd.001.earlier.001.pdb").elements[0] == "Kr"
    assert record("He", topology=False).topology is None and "run.dcd.001.pdb" not in files()


@pytest.mark.parametrize(("kind", "reader"), CASES)
def test_four_site_water(tmp_path, kind, reader):
    system = md.build.water(3, periodic=False, model="tip4p/2005")[0]
    assert system.select("water and not (heavy or hydrogen)").tolist() == system.sites.tolist()
    written(system, path := tmp_path / f"now.{kind}")
    found = reader(path)
    np.testing.assert_allclose(found.positions, system.positions, atol=6e-4)
    assert found.residues == np.repeat(range(3), 4).tolist()
    assert noted(path)[0].elements == ("O", "H", "H", "X") * 3
