"""`md.protein`, on short pieces of villin with the flaws of real entries."""

import gzip
import io
import random
import sys

import mdtraj
import numpy as np
import pdbfixer.pdbfixer
import pytest
from openmm import app
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from support.entries import Record, as_mmcif, atom, beyond, molecule, seqres, text, villin
from support.references import assert_agrees

import mdwidget as md
from mdwidget.importers.protein import openmm_internals

pytestmark = pytest.mark.slow

SIX = ["Bonds", "Angles", "Torsions", "Lennard-Jones", "Electrostatics", "Solvent"]
CELL = "CRYST1   30.000   30.000   30.000  90.00  90.00  90.00 P 21 21 21    4"
PEPTIDE = villin(2, 7)  # SDEDFK
FAR = atom(PEPTIDE, 4, "CA").position + np.array([0, 0, 15.0])
SULFATE = molecule("SO4", 201, FAR, S=(0, 0, 0), O1=(1.5, 0, 0), O2=(0, 1.5, 0), O3=(0, 0, 1.5))
LIGAND = molecule("LIG", 301, FAR + 5, C1=(0, 0, 0), O1=(1.4, 0, 0))
METHANOL = """<ForceField><Residues><Residue name="LIG">
<Atom name="C1" type="protein-CT" charge="0.2"/><Atom name="O1" type="protein-OH" charge="-0.6"/>
<Atom name="HO" type="protein-HO" charge="0.4"/><Atom name="H1" type="protein-H1" charge="0"/>
<Atom name="H2" type="protein-H1" charge="0"/><Atom name="H3" type="protein-H1" charge="0"/>
<Bond from="0" to="1"/><Bond from="1" to="2"/><Bond from="0" to="3"/><Bond from="0" to="4"/>
<Bond from="0" to="5"/></Residue></Residues></ForceField>"""


@pytest.fixture(autouse=True)
def no_download(monkeypatch):
    """PDBFixer swallows the error of a download that fails, so it is noted instead."""
    asked = []
    monkeypatch.setattr(pdbfixer.pdbfixer, "urlopen", asked.append)
    yield
    assert not asked


@pytest.fixture
def prepare(tmp_path):
    def prepared(content, *arguments, name="entry.pdb", header=(), **keywords):
        content = text(content, header=header) if isinstance(content, list) else content
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return md.protein(tmp_path / name, *arguments, **{"backend": "cpu", "progress": False, **keywords})

    return prepared


def sequence(sim):
    starts = np.flatnonzero(np.diff(sim.system.residue_indices, prepend=-1))
    return [sim.system.residue_names[k] for k in starts]


def charge(sim, selection="all"):
    return round(sim.system.charge[sim.system.select(selection)].sum(), 3)


def length(sim, one, other):
    return float(np.linalg.norm(sim.positions[one] - sim.positions[other]))


def renamed(records, number, residue, **atoms):
    """With another name for that residue, and for some of its atoms another name and element."""
    return [
        a.but(residue=residue, **dict(zip(("name", "element"), atoms.get(a.name, ()), strict=False)))
        if a.number == number
        else a
        for a in records
    ]


def test_it_is_openmms_model_minimised_and_warm(prepare, tmp_path, capsys, backend):
    sim = prepare(
        PEPTIDE + SULFATE + molecule("HOH", 401, FAR - 4, O=0), header=[CELL], backend=backend, progress=True
    )
    assert [term.label for term in sim.interactions] == SIX
    assert (sim.box, sim.step, sim.integrator.dt, sim.integrator.temperature) == (None, 0, 0.002, 300)
    assert sim.temperature() == pytest.approx(300, rel=1e-4)
    assert capsys.readouterr().out == sim.report + "\n" and sim.fork().report == sim.report
    hydrogens = len(sim.system.select("hydrogen"))
    for said in "1 water molecule", "SO4 A:201", f"Added {hydrogens} hydrogens", "1 heavy atom to LYS A:7":
        assert said in sim.report
    assert charge(sim) == -2 and len(sim.system.constraints) == hydrogens

    sim.write(tmp_path / "out.pdb")
    topology = app.PDBFile(str(tmp_path / "out.pdb")).topology
    theirs = app.ForceField("amber14-all.xml", "implicit/obc2.xml").createSystem(
        topology, constraints=app.HBonds
    )
    assert_agrees(sim, theirs, np.array(sim.positions), 1e-4)
    start = sim.potential_energy()
    sim.run(500)
    assert sim.potential_energy() > start + 100 and 200 < sim.temperature() < 400
    sim.reset()
    assert sim.potential_energy() == pytest.approx(start, abs=0.1)


def test_the_stages_show_where_someone_watches(prepare, monkeypatch):
    monkeypatch.setattr(md.importers.protein, "screen", lambda: watched)
    watched = io.StringIO()
    prepare(PEPTIDE, progress=False)
    assert not watched.getvalue()
    prepare(PEPTIDE, progress=True)
    assert "Adding hydrogens" in watched.getvalue() and "Minimising" in watched.getvalue()


def test_every_way_to_write_an_entry_gives_the_same_bits(prepare):
    entry = text(PEPTIDE + SULFATE, header=[CELL])
    second = [a.but(position=a.position + 1, location="B") for a in PEPTIDE if a.number == 4]
    located = [a.but(location="A") if a.number == 4 else a for a in PEPTIDE]
    located[located.index(next(a for a in located if a.number == 5)) : 0] = second
    state, expected = random.getstate(), prepare(entry, seed=3)
    assert random.getstate() == state
    for content, keywords in [
        (gzip.compress(entry.replace("\n", "\r\n").encode()), {"name": "pdb1abc.ent.gz"}),
        (as_mmcif(entry), {"name": "1abc.cif"}),
        (entry, {"name": "entry.txt", "format": "pdb"}),
        (text(villin(20, 24), PEPTIDE), {"model": 2}),
        (text(villin(20, 24), PEPTIDE), {"model": -1}),
        (text(located), {}),
    ]:
        sim = prepare(content, seed=3, **keywords)
        assert np.array_equal(sim.positions, expected.positions), keywords
        assert np.array_equal(sim.velocities, expected.velocities)
    assert not np.array_equal(prepare(entry, seed=4).positions, expected.positions)


def test_a_chain_that_is_wrapped_into_its_box_is_made_whole(prepare):
    shift = 30 - atom(PEPTIDE, 4, "CA").position
    sim = prepare([a.but(position=(a.position + shift) % 30) for a in PEPTIDE], header=[CELL])
    assert sim.potential_energy() == pytest.approx(prepare(PEPTIDE).potential_energy(), rel=0.02)


def test_labels_survive(prepare):
    first = [a.but(number=3, insertion="A") if a.number == 4 else a for a in PEPTIDE]
    other = [a.but(chain="L", number=a.number - 32) for a in villin(30, 33)]
    system = prepare(first + other).system
    alphas = system.select("name CA")
    labels = [f"{system.chains[k]}{system.residue_ids[k]}{system.insertion_codes[k]}" for k in alphas]
    assert labels == ["A2", "A3", "A3A", "A5", "A6", "A7", "L-2", "L-1", "L0", "L1"]
    assert len(system.select("name OXT")) == len(system.select("name H3")) == 2


def test_protonation_follows_the_file_its_names_or_the_ph(prepare):
    given = villin(25, 31, hydrogens=True)  # QHLKEK after a lysine, with the histidine's proton on NE2
    kept = prepare(given)
    assert len(kept.system.select("resname HIS and name HE2 HD1")) == len(
        kept.system.select("name HE2 and resname HIS")
    )
    assert "Added 2 hydrogens" in kept.report and "Removed" not in kept.report
    heavy = [a.but(name=a.name.replace("H", "D", 1), element="D") if a.element == "H" else a for a in given]
    assert prepare(heavy).report == kept.report
    odd = [a.but(name=f"H{k}") if a.element == "H" else a for k, a in enumerate(given, 100)]
    assert len(prepare(odd).system) == len(kept.system)
    assert charge(prepare(renamed(villin(25, 31), 27, "HSP"))) == charge(kept) + 1
    acid = prepare(PEPTIDE, ph=2)
    assert charge(acid) == 1 and "Protonated: ASP A:3, GLU A:4, ASP A:5" in acid.report
    assert charge(prepare(given, ph=5)) == charge(kept) + 1
    assert "Deprotonated: LYS A:29" in prepare(given, ph=12).report


@pytest.mark.parametrize("name", ["entry.pdb", "entry.cif"])
def test_a_missing_loop_is_built_of_natural_residues(prepare, tmp_path, name):
    whole = villin(8, 19)
    entry = text([a for a in whole if a.number in (9, 10, 15, 16, 17)], header=seqres(whole))
    pasted = f"TITLE     Ångström\n{entry}".replace("SEQRES ", "SEQRES\xa0")
    sim = prepare(as_mmcif(entry) if "cif" in name else pasted, name=name)
    assert sequence(sim) == ["VAL", "PHE", "GLY", "MET", "THR", "ARG", "SER", "ALA", "PHE"]
    assert "GLY, MET, THR, ARG between PHE A:10 and SER A:15" in sim.report and "3 residues" in sim.report
    assert "What was built" not in sim.report and [term.label for term in sim.interactions] == SIX
    sim.write(tmp_path / "out.pdb")
    built = mdtraj.load(tmp_path / "out.pdb")
    assert [residue.resSeq for residue in built.topology.residues] == list(range(9, 18))
    assert np.all(np.cos(mdtraj.compute_omega(built)[1]) < -0.7)
    for number, names in [*((k, "N C CA CB") for k in (12, 13, 14)), (13, "CA OG1 CB CG2")]:
        rows = [[sim.system.select(f"resid {number} and name {each}")[0] for each in names.split()]]
        a, b, centre, c = (atom(whole, number, each).position for each in names.split())
        assert mdtraj.compute_dihedrals(built, rows)[0, 0] * np.linalg.det([a, b, c] - centre) > 0


def test_a_gap_that_is_unknown_or_asked_for_is_capped(prepare):
    whole = villin(8, 16)
    expected = ["ALA", "VAL", "PHE", "NME", "ACE", "ARG", "SER", "ALA"]
    unknown = prepare([a for a in whole if not 11 <= a.number <= 13])
    assert sequence(unknown) == expected and "gap between PHE A:10 and ARG A:14" in unknown.report
    assert sequence(prepare(whole, header=seqres(whole), leave_out="resid 11:13")) == expected
    assert charge(unknown) == 1


def capped():
    """ACE, aspartate, glutamate and an amide."""
    acetyl = [
        a for a in renamed(PEPTIDE, 2, "ACE", CA=("CH3",)) if a.number == 2 and a.name in ("C", "O", "CH3")
    ]
    return [*acetyl, *villin(3, 4), atom(PEPTIDE, 5, "N").but(residue="NH2")]


@pytest.mark.parametrize(("forcefield", "solvent"), [("amber19", "gbn2"), ("charmm36", None)])
def test_caps_are_kept(prepare, forcefield, solvent):
    sim = prepare(capped(), forcefield, solvent)
    assert sequence(sim) == ["ACE", "ASP", "GLU", "NH2"] and charge(sim) == -2 and "cmap" in sim.enabled
    assert ("solvent" in sim.enabled) == bool(solvent)


def test_a_disulfide_joins_two_chains(prepare):
    one = renamed(villin(1, 3), 2, "CYS", OG=("SG", "S"))
    middle = beyond(one, 2, "CB", "SG", 1.0)
    axis = np.cross(middle - atom(one, 2, "CB").position, middle - atom(one, 2, "CA").position)
    turn = Rotation.from_rotvec(np.pi * axis / np.linalg.norm(axis))
    sim = prepare(one + [a.but(chain="B", position=middle + turn.apply(a.position - middle)) for a in one])
    assert "1 disulfide: A:2–B:2" in sim.report and not len(sim.system.select("resname CYS and name HG"))
    assert length(sim, "chain A and name SG", "chain B and name SG") == pytest.approx(0.204, abs=0.01)
    assert len(prepare(one).system.select("resname CYS and name HG")) == 1


def test_a_cyclic_peptide_has_no_termini(prepare):
    angles = np.linspace(0, 2 * np.pi, 18, endpoint=False)
    ring = np.column_stack([4.0 * np.cos(angles), 4.0 * np.sin(angles), 0.3 * (-1) ** np.arange(18)])
    names = ("N", "CA", "C") * 6
    sim = prepare([Record(name, "GLY", k // 3 + 1, ring[k], name[0]) for k, name in enumerate(names)])
    assert len(sim.system) == 6 * 7 and "ring" in sim.report
    assert length(sim, "resid 6 and name C", "resid 1 and name N") < 0.14


def test_modified_residues_become_their_parents_unless_much_is_lost(prepare):
    plain = villin(11, 16)
    modified = renamed(renamed(plain, 12, "MSE", SD=("SE", "Se")), 15, "XYZ")

    def with_tail(count):
        tail = [
            Record(f"C{k}", "XYZ", 15, beyond(plain, 15, "CB", "OG", 1.5 * k), "C")
            for k in range(1, count + 1)
        ]
        return sorted(modified + tail, key=lambda a: a.number)

    header = ["MODRES 1ABC XYZ A   15  SER  A MADE-UP RESIDUE"]
    sim = prepare(with_tail(2), header=header)
    assert sequence(sim) == sequence(prepare(plain))
    assert "MSE A:12 by MET." in sim.report and "XYZ A:15 by SER, without C1 C2" in sim.report
    for records, keywords in [
        (with_tail(7), {"header": header}),
        (with_tail(2), {}),
        (with_tail(2), {"header": header, "keep": "resname XYZ"}),
    ]:
        with pytest.raises(ValueError, match="no parameters for XYZ A:15"):
            prepare(records, **keywords)
    assert "SER" in sequence(prepare(with_tail(7), header=header, leave_out="resname XYZ and not backbone"))


def test_a_modified_residue_stays_where_the_force_field_has_it(prepare):
    records = renamed(villin(19, 23), 21, "HYP")
    gamma = atom(records, 21, "CG")
    outwards = 2 * gamma.position - atom(records, 21, "CB").position - atom(records, 21, "CD").position
    oxygen = gamma.but(
        name="OD1", element="O", position=gamma.position + 1.4 * outwards / np.linalg.norm(outwards)
    )
    records = sorted([*records, oxygen], key=lambda a: a.number)
    assert len(prepare(records).system.select("resname HYP")) == 15
    assert "HYP A:21 by PRO" in prepare(records, leave_out="resid 22 23").report


def test_a_ligand_is_never_lost_unasked_and_each_remedy_works(prepare, tmp_path):
    others = molecule("H+X", 302, FAR - 5, N1=(0, 0, 0), N2=(1.1, 0, 0))
    with pytest.raises(
        ValueError, match=r"no parameters for LIG A:301, H\+X A:302.*leave_out=.*xml"
    ) as raised:
        prepare(PEPTIDE + LIGAND + others + SULFATE, leave_out="resid 2")
    without = prepare(PEPTIDE + LIGAND + others, leave_out=raised.value.selection)
    assert sequence(without) == ["ASP", "GLU", "ASP", "PHE", "LYS"] and "LIG A:301" in without.report
    (tmp_path / "methanol.xml").write_text(METHANOL)
    sim = prepare(PEPTIDE + LIGAND, ["amber14", tmp_path / "methanol.xml"])
    assert sorted(sim.system.charge[sim.system.select("resname LIG")]) == pytest.approx(
        [-0.6, 0, 0, 0, 0.2, 0.4]
    )
    with pytest.raises(ValueError, match="no parameters for SO4"):
        prepare(PEPTIDE + SULFATE, keep="resname SO4")


def test_metals_stay_with_their_charge_and_free_their_ligands(prepare):
    thiol = renamed(villin(1, 3), 2, "CYS", OG=("SG", "S"))
    ions = molecule("ZN", 101, beyond(thiol, 2, "CB", "SG", 2.3), ZN=0) + molecule("NA", 104, FAR + 9, NA=0)
    ions += molecule("FE", 102, FAR, FE=0) + molecule("FE2", 103, FAR - 9, FE=0)
    sim = prepare(thiol + ions)
    assert [charge(sim, f"resid {k}") for k in (2, 101, 102, 103)] == [-1, 2, 3, 2]
    assert (
        "ZN (+2)" in sim.report and "salt: NA A:104" in sim.report and "Deprotonated: CYS A:2" in sim.report
    )
    assert charge(prepare(thiol + ions, keep="resname NA"), "resname NA") == 1
    with pytest.raises(ValueError, match="no parameters for CU1"):  # Amber's copper is Cu(II)
        prepare(thiol + molecule("CU1", 101, FAR, CU=0))


def test_water_is_neutral_roomy_and_under_pressure(prepare, tmp_path):
    waters = molecule("HOH", 401, beyond(PEPTIDE, 3, "CB", "CG", 3.3), O=0) + molecule(
        "HOH", 402, FAR + 50, O=0
    )
    sim = prepare(villin(3, 5) + waters, "amber19", "water", padding=1.2, ionic_strength=0.2)
    system, count = sim.system, len(sim.system.select("water and element O"))
    assert charge(sim) == 0 and len(system.sites) == count and sim.barostat.pressure == md.units.bar
    assert (
        len(system.select("resname NA")) - 3 == len(system.select("resname CL")) == round(0.2 * count / 55.4)
    )
    assert len(system.select("chain A and water")) == 4 and "farther than" in sim.report
    solute = sim.positions["protein"]
    assert cdist(solute, solute).max() + 1.15 < sim.box[0, 0] < 3
    assert 0.85 < system.mass.sum() / np.linalg.det(sim.box) / 602.2 < 1.1
    sim.run(50)
    assert sim.temperature() < 330
    sim.write(tmp_path / "wet.pdb")
    dry = prepare((tmp_path / "wet.pdb").read_bytes())
    assert not len(dry.system.sites) and "virtual sites" not in dry.report


def test_salt_screens_and_heavy_hydrogens_take_a_longer_step(prepare):
    plain, salty = prepare(PEPTIDE), prepare(PEPTIDE, ionic_strength=0.15, hydrogen_mass=3)
    salty.positions = plain.positions
    assert -20 < salty.energies()["solvent"] - plain.energies()["solvent"] < -1
    assert salty.integrator.dt == 0.004 and salty.system.mass.sum() == pytest.approx(plain.system.mass.sum())
    salty.run(500)
    assert 200 < salty.temperature() < 400
    cold = prepare(PEPTIDE, integrator=md.Langevin(temperature=100))
    assert (cold.integrator.dt, round(cold.temperature())) == (0.002, 100)


@pytest.mark.parametrize(
    ("content", "keywords", "message"),
    [
        (LIGAND, {}, "no residue of a protein"),
        (PEPTIDE, {"forcefield": "amber15"}, "amber14"),
        (PEPTIDE, {"forcefield": "absent.xml"}, "cannot load the force field from absent.xml"),
        (PEPTIDE, {"forcefield": "amber14-all.xml", "solvent": "water"}, "has no water"),
        (PEPTIDE, {"forcefield": ["amber99sb.xml", "amber99_obc.xml"]}, "solvent=None"),
        (PEPTIDE, {"solvent": "explicit"}, "pass solvent='water'"),
        (PEPTIDE, {"solvent": "implict"}, "did you mean 'implicit'"),
        (PEPTIDE, {"temperature": 310}, "pass integrator=md.LangevinMiddle"),
        (PEPTIDE, {"solvent": None, "ionic_strength": 0.1}, "leave out ionic_strength"),
        (PEPTIDE, {"ph": 15}, "ph is 15"),
        (PEPTIDE, {"padding": 0.1}, "padding is 0.1"),
        (PEPTIDE, {"model": 2}, "only one model"),
        (PEPTIDE, {"leave_out": "resname LIG"}, "leave_out: .* matches no atom"),
        (PEPTIDE, {"leave_out": "protein"}, "leaves nothing"),
        (PEPTIDE, {"keep": [1]}, "give a selection"),
        (PEPTIDE, {"pH": 7}, "no keyword 'pH'"),
        ([a for a in PEPTIDE if a.name == "CA"], {}, "lack their backbone"),
        (renamed(PEPTIDE, 4, "GLU", OE1=("Q1", "F")), {}, "GLU A:4 with the atoms Q1"),
        (text(PEPTIDE)[:1000], {}, "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_refusal_names_the_cause(prepare, content, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        prepare(content, **keywords)


@pytest.mark.parametrize("library", ["openmm", "pdbfixer"])
def test_a_missing_library_is_named(prepare, monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ModuleNotFoundError, match="pip install openmm pdbfixer"):
        prepare(PEPTIDE)


def test_openmms_tables_are_where_they_were():
    name, atoms = openmm_internals.usual_names("NMA")
    assert (name, atoms["CH3"]) == ("NME", "C")
    field = app.ForceField("amber14/opc.xml")
    elements, bonds, links = openmm_internals.template(field, "HOH")
    assert sorted(elements.values()) == ["H", "H", "O"] and (len(bonds), links) == (2, [])
    assert openmm_internals.template(field, "ALA") is None
