"""Potential files of our own, written as people and their programs write them."""

import gzip
import itertools
import re

import numpy as np
import pytest
from support import lammps, materials

import mdwidget as md

R, RHO = 0.025 * np.arange(203), 0.02 * np.arange(201)
GRID = "201 0.02 203 0.025 5.0\n"
HEADINGS = {"Cu": "29 63.546 3.615 fcc\n", "Ni": "28 58.693 3.52 fcc\n"}
FADE = np.maximum(1 - R / 5, 0) ** 3


def embedding(k):
    return -(2 + k) * np.sqrt(RHO + 0.01) + 0.3 * RHO**2


def density(k):
    return (5 + k) * np.exp(-0.9 * R) * FADE


def pair(k):
    return (900 + 100 * k) * np.exp(-2.5 * R) * FADE


def written(*tables, width=5, number="{:.12e}".format, gap=" "):
    rows = (table[k : k + width] for table in tables for k in range(0, len(table), width))
    return "".join(gap.join(map(number, row)) + "\n" for row in rows)


def setfl(names=("Ni", "Cu"), fs=False, write=written):
    text, count = f"A title\n\n# 1 2 3\n{len(names)} {' '.join(names)}\n{GRID}", len(names)
    for k, name in enumerate(names):
        densities = [density(2 * k + m) for m in range(count if fs else 1)]
        text += HEADINGS[name] + write(embedding(k), *densities)
    return text + write(*map(pair, range(count * (count + 1) // 2)))


def funcfl(heading=HEADINGS["Cu"]):
    return "A title\n" + heading + GRID + written(embedding(0), np.sqrt(pair(0) / 14.4), density(0))


def triples(row, names=("Si", "C")):
    return "".join(f"{' '.join(ijk)} {row(*ijk)}\n" for ijk in itertools.product(names, repeat=3))


def sw(tol=0.0, epsilon=2.1):
    def row(i, j, k):
        size, depth = 1.7 + 0.15 * [i, j].count("Si"), epsilon * (1 + 0.1 * [i, j, k].count("C") * (j != k))
        return (
            f"{depth} {size} 1.8 21 {0.9 if i == 'C' else 1.2} -0.3\n  7.05 0.6 4 0.5 {tol * (i == j == 'C')}"
        )

    return triples(row)


def tersoff():
    """Each end of a bond has a B of its own, and each triple its own range."""

    def row(i, j, k):
        bond = f"0.8 1e-6 1.8 {450 + 20 * (i == 'C')}" if j == k else "0 0 0 0"
        fading = f"{2.5 + 0.2 * (j != k)} 0.15"
        return f"{1 + 2 * (i == k)} 1.1 -0.9 1e5 16 -0.6 {bond} {fading} {'2.6 1800' if j == k else '0 0'}"

    return triples(row)


ALLOY = materials.rattled("fcc", 3, 0.36, ["Cu", "Ni"], tilted=False)
COPPER = ALLOY.replace(elements="Cu")
CARBIDE = materials.rattled("diamond", 2, 0.47, ["Si", "C"], tilted=False, by=0.03)


@pytest.fixture
def read(tmp_path):
    def read(name, content, **keywords):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return md.read_potential(tmp_path / name, **keywords)

    return read


def assert_same(terms, others):
    for term, other in zip(terms, others, strict=True):
        assert term.name == other.name and term.settings.keys() == other.settings.keys()
        for key in (
            term.settings.keys() - {"environment", "energy"} if term.name == "bond_order" else term.settings
        ):
            np.testing.assert_equal(term.settings[key], other.settings[key], key)


REAL = "# UNITS: real\n"
AGAINST_LAMMPS = {
    "eam": ("eam", funcfl(), COPPER),
    "eam in kcal": ("eam", "UNITS: real " + funcfl(), COPPER),
    "eam/alloy": ("eam/alloy", setfl(), ALLOY),
    "eam/fs": ("eam/fs", setfl(fs=True), ALLOY),
    "eam/fs in kcal": ("eam/fs", "UNITS: real " + setfl(fs=True), ALLOY),
    "sw": ("sw", sw(), CARBIDE),
    "sw in kcal": ("sw", REAL + sw(epsilon=50), CARBIDE),
    "sw with a tolerance": ("sw", sw(tol=0.02), CARBIDE),
    "sw with atoms that ignore each other": (
        "sw",
        triples(lambda *ijk: "2 2 1.8 21 1.2 -0.3 7 0.6 4 0 0" if len({*ijk}) == 1 else "0 " * 11),
        CARBIDE,
    ),
    "tersoff": ("tersoff", tersoff(), CARBIDE),
    "tersoff in kcal": ("tersoff", REAL + tersoff(), CARBIDE),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", AGAINST_LAMMPS)
def test_what_no_shipped_file_has_is_as_in_lammps(case, read, tmp_path):
    style, content, system = AGAINST_LAMMPS[case]
    sim, names = (
        materials.exact(system, read("file", content)),
        " ".join(system.species[0]) * (style != "eam"),
    )
    lammps.assert_agrees(sim, lammps.evaluated(system, style, f"* * {tmp_path / 'file'} {names}"), 2e-7)


def fortran(x):
    """With no E before an exponent of three digits."""
    digits, exponent = f"{x:.12e}".split("e")
    return f"{digits}{int(exponent):+04d}"


def with_write(**options):
    return setfl(fs=True, write=lambda *tables: written(*tables, **options))


PLAIN = setfl(fs=True)
FORMS = {
    "a.EAM.FS": PLAIN.replace("\n", "\r\n"),
    "a.eam.fs.gz": gzip.compress(PLAIN.encode()),
    "bom.eam.fs.txt": "\ufeff" + PLAIN,
    "latin-1.lammps.eam": PLAIN.replace("A title", "Ångström").encode("latin-1"),
    "no ending": PLAIN.rstrip(),
    "doubled line ends.fs": PLAIN.replace("\n", "\r\r\n"),
    "more titles.fs": "From the web\n1 2 3 4 5\n" + PLAIN,
    "d exponents.fs": re.sub(r"(\d)e", r"\1D", PLAIN),
    "no e.fs": with_write(number=fortran),
    "full fields.fs": with_write(number="{:+.12e}".format, gap=""),
    "one a line.fs": with_write(width=1),
    "long lines.fs": with_write(width=1000, gap="\t"),
    "commas.fs": with_write(gap=", "),
    "running on.fs": setfl(fs=True, write=lambda *tables: written(np.concatenate(tables), width=4)),
    "padded.fs": setfl(fs=True, write=lambda *x: written(*(np.pad(t, (0, -len(t) % 5)) for t in x))),
    "comments.fs": PLAIN.replace("fcc\n", "fcc # an element\n\n# its tables\n"),
    "no lattice.fs": PLAIN.replace(" 3.52 fcc", "").replace(" fcc", ""),
    "trailing text.fs": PLAIN + "\nEND of file\n12 March\n\x1a",
}


@pytest.mark.parametrize("name", FORMS)
def test_tables_are_read_however_they_are_written(name, read):
    assert_same(read(name, FORMS[name]), read("plain.eam.fs", PLAIN))


@pytest.mark.parametrize("content", [sw(), tersoff()], ids=["sw", "tersoff"])
def test_entries_are_read_however_they_are_written(content, read):
    forms = [
        "\ufeff# A comment\r\n" + content.replace("\n", " # more\r\n\r\n"),
        "DATE: 2020 with no hash\n" + content.replace(" ", "\t") + "The end\n",
        content.replace("e-6", "D-06").replace(" 1.", "\n1.").rstrip(),
        content + content,
    ]
    for form in forms:
        assert_same(read("potential.txt", form), read("plain", content))


@pytest.mark.parametrize(
    "word", ["NaN", "-nan", "inf", "Infinity", "1e300", "1.#INF", "-1.#IND0E+00", "*****"]
)
def test_a_table_may_have_no_value_at_zero(word, read):
    first = f"{pair(0)[0]:.12e}"
    sims = (
        md.Simulation(COPPER, read("a.setfl", setfl(["Cu"]).replace(first, each)), backend="cpu")
        for each in (first, word)
    )
    np.testing.assert_array_equal(*(sim.forces() for sim in sims))


def test_numbers_may_be_left_over_if_the_counts_are_right(read):
    column = setfl(["Cu"], write=lambda *tables: written(*tables, width=1))
    assert_same(read("a.eam", column + "0\n0\n"), read("b.eam", column))
    for grid in "200 0.02 203", "201 0.02 202", "198 0.02 203":
        with pytest.raises(ValueError, match="more than the counts"):
            read("c.eam", column.replace("201 0.02 203", grid))


@pytest.mark.parametrize("fs", [False, True])
def test_a_line_too_many_after_the_last_heading_is_refused(fs, read):
    lines = setfl(fs=fs).splitlines(keepends=True)
    at = lines.index(HEADINGS["Cu"]) + 5
    with pytest.raises(ValueError, match="repeats the one before"):
        read("a.eam", "".join([*lines[: at + 1], *lines[at:]]))


def test_elements_are_found_by_mass_or_in_capitals_and_may_be_mapped(read):
    assert read("a.eam", funcfl("1 63.55 3.615 FCC\n"))[0].elements == ("Cu",)
    expected = materials.exact(ALLOY, read("a.set", setfl())).energies()
    assert materials.exact(ALLOY, read("a.set", setfl().replace("Ni Cu", "NI CU"))).energies() == expected
    marked = ALLOY.replace(elements=["A", *ALLOY.elements[1:]])
    terms = read("a.set", setfl(), elements={"A": ALLOY.elements[0]})
    assert materials.exact(marked, terms).energies() == pytest.approx(expected, rel=1e-12)
    assert read("a.set", setfl(), elements=COPPER)[0].elements == ("Cu",)


@pytest.mark.parametrize(
    "content", [funcfl(), setfl(), sw(), tersoff()], ids=["eam", "alloy", "sw", "tersoff"]
)
def test_every_term_refuses_atoms_of_other_elements(content, read):
    for term in read("file", content):
        with pytest.raises(ValueError, match=r"there are atoms of Ar.*system\.replace\(elements="):
            materials.exact(md.build.lattice("fcc", 4, constant=0.4), term)


SILICON = "Si Si Si 2.1683 2.0951 1.8 21 1.2 -0.33 7.05 0.6 4 0 0\n"
ONE = setfl(["Cu"])
SHORT = ONE.partition("203")[0] + "150 0.025 5.0\n" + HEADINGS["Cu"]
SHORT += written(embedding(0), density(0)[:150], pair(0)[:150])
BAD = {
    "empty.eam": ("\n", "it is empty"),
    "page.eam.alloy": ("<!DOCTYPE html>\n<p>Not found</p>", "a web page"),
    "structure.eam": ("1\n\nCu 0 0 0\n", "it has neither"),
    "cut.eam.alloy": (setfl()[:-2000], "cut short, and ends after .* of the pair energy of Cu and Cu"),
    "cut.eam.gz": (gzip.compress(ONE.encode())[:-20], "cut short"),
    "exponent.eam": (ONE.rstrip()[:-18] + "3.21", "cut short within its last number"),
    "fewer.eam": (ONE.replace("201 0.02", "190 0.02"), "numbers more than the counts"),
    "fewer.eam.alloy": (
        setfl().replace("201 0.02", "190 0.02"),
        "should give the atomic number and mass of Cu",
    ),
    "more.eam.alloy": (setfl().replace("201 0.02", "300 0.02"), "line 89 has 'fcc' for value"),
    "count.eam.alloy": (setfl().replace("2 Ni Cu", "3 Ni Cu"), "must count the elements"),
    "twice.eam.alloy": (setfl().replace("2 Ni Cu", "2 Cu Cu"), "name each once"),
    "huge.eam": (ONE.replace("201 0.02", "2000000000 0.02"), "counts must be from 6 to 200,000"),
    "spacing.eam": (ONE.replace("0.02 ", "-0.02 "), "spacings and the cutoff positive"),
    "short.eam": (SHORT, "its tables end at 3.725"),
    "hole.eam": (ONE.replace(f"{pair(0)[100]:.12e}", "nan"), "value 101 of the pair energy .* is nan"),
    "fs.eam.alloy": (PLAIN, "laid out as eam.fs, not as eam.alloy.*format='eam.fs'"),
    "sw.tersoff": (SILICON, "laid out as sw, not as tersoff"),
    "sw.eam": (SILICON, "laid out as sw"),
    "Si.sw.mod": (SILICON, "sw/mod"),
    "units.sw": ("# UNITS: lj\n" + SILICON, "in the units 'lj'"),
    "kcal.sw": ("# epsilon in kcal/mol\n" + SILICON, "Pass units='real'"),
    "cut.sw": (sw()[:-12], "C C C on line 15 has 8 numbers.*cut short"),
    "names.sw": (sw() + "Si C", "cut short"),
    "entry.sw": (sw().rpartition("C C C")[0], "no entry C C C"),
    "second.sw": (SILICON + SILICON.replace("21", "22"), "line 2 is the second"),
    "negative.sw": (SILICON.replace("21", "-21"), "lambda = -21"),
    "prose.sw": (sw().replace("C C C", "for carbon\nC C C"), "start it with #"),
    "bond.sw": (sw().replace("C Si Si 2.1", "C Si Si 2.2"), "Si C C and C Si Si differ in their A"),
    "angle.sw": (
        sw().replace("Si C Si 2.31", "Si C Si 2.41"),
        "Si Si C and Si C Si differ in their strength",
    ),
    "bond.tersoff": (tersoff().replace("1.8 470", "1.9 470"), "differ in their lambda2"),
    "m.tersoff": (tersoff().replace("C C C 3", "C C C 2"), "m = 2, which must be 1 or 3"),
    "step.tersoff": (tersoff().replace("2.5 0.15", "2.5 0"), "has D = 0, and a shorter R"),
    "last.tersoff": (tersoff()[:-3], "cut short within its last number"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_with_its_cause(name, read):
    with pytest.raises(ValueError, match=f"cannot read .*{name}: .*{BAD[name][1]}"):
        read(name, BAD[name][0])


def test_the_remedies_that_errors_name_work(read):
    assert_same(read("fs.eam.alloy", PLAIN, format="eam/fs"), read("plain.eam.fs", PLAIN))
    assert_same(read("kcal.sw", BAD["kcal.sw"][0], units="real"), read("real.sw", REAL + SILICON))
    assert_same(read("bond.sw", BAD["bond.sw"][0], elements=["Si"]), read("a.sw", sw(), elements="Si"))


def test_bad_arguments_are_named(read, tmp_path):
    read("a.eam", funcfl()), read("b.eam", ONE)
    for paths, cause in (("aa", "two of them are for Cu"), ("ab", "b.eam is eam.alloy")):
        with pytest.raises(ValueError, match=cause):
            md.read_potential([tmp_path / f"{each}.eam" for each in paths])
    with pytest.raises(ValueError, match=r"a\.eam has no 'Ag'"):
        read("a.eam", funcfl(), elements={"Cu": "Ag"})
    with pytest.raises(ValueError, match="says UNITS: real"):
        read("a.sw", REAL + SILICON, units="metal")
    with pytest.raises(TypeError, match="name of a file"):
        md.read_potential([])
    with pytest.raises(FileNotFoundError):
        md.read_potential(tmp_path / "none.eam")


KEPT = {
    "eam": (funcfl(), COPPER),
    "fs": (PLAIN, ALLOY),
    "sw": (sw(0.02), CARBIDE),
    "tersoff": (tersoff(), CARBIDE),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", KEPT)
def test_a_run_goes_on_without_its_file_when_saved_forked_or_scripted(case, read, tmp_path):
    sim = materials.exact(KEPT[case][1], read("file", KEPT[case][0]))
    (tmp_path / "file").unlink()
    sim.save(tmp_path / "run.npz")
    exec(sim.to_python(), names := {})
    copies = md.load(tmp_path / "run.npz", "cpu"), sim.fork(), names["sim"]
    for each in (sim, *copies):
        each.run(5)
    for each in copies:
        assert each.energies() == pytest.approx(sim.energies(), rel=1e-10)
        assert [(x.label, x.elements) for x in each.interactions] == [
            (x.label, x.elements) for x in sim.interactions
        ]


@pytest.mark.slow
def test_a_sweep_takes_terms_and_sees_that_their_file_has_changed(read, tmp_path):
    path, terms = tmp_path / "a.eam", read("a.eam", ONE)

    def made(source):
        return md.Simulation(COPPER, terms if source == "given" else md.read_potential(path), backend="cpu")

    def swept():
        grid, measure = {"source": ["given", "read"]}, lambda sim: {"energy": sim.potential_energy()}
        return list(md.sweep(made, grid, measure, store=tmp_path / "store", workers=1)["energy"])

    expected = made("read").potential_energy()
    assert swept() == pytest.approx([expected, expected], rel=1e-6)
    read("a.eam", "UNITS: real " + ONE)
    assert swept() == pytest.approx([expected, expected * md.units.kcal_per_mol / md.units.eV], rel=1e-5)
