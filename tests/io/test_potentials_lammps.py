"""The potential files that LAMMPS ships, against LAMMPS and against their papers."""

import numpy as np
import pytest
from support import lammps, materials

import mdwidget as md

# The atoms of each, which for a metal are on an fcc lattice of this constant.
METALS = {
    "Ag_u3.eam": ("Ag", 0.409), "Al_jnp.eam": ("Al", 0.399), "Au_u3.eam": ("Au", 0.408),
    "Cu_smf7.eam": ("Cu", 0.3615), "Cu_u3.eam": ("Cu", 0.3615), "Cu_u6.eam": ("Cu", 0.3615),
    "Ni_smf7.eam": ("Ni", 0.352), "Ni_u3.eam": ("Ni", 0.352), "Pd_u3.eam": ("Pd", 0.389),
    "Pt_u3.eam": ("Pt", 0.392), "AlCu.eam.alloy": ("Al Cu", 0.385), "AlO.eam.alloy": ("Al Al Al O", 0.39),
    "Al_zhou.eam.alloy": ("Al", 0.405), "CoAl.eam.alloy": ("Co Al", 0.37), "CuNi.eam.alloy": ("Cu Ni", 0.357),
    "CuTa.eam.alloy": ("Cu Ta", 0.39), "Cu_mishin1.eam.alloy": ("Cu", 0.3615),
    "Cu_zhou.eam.alloy": ("Cu", 0.3615), "NiAlH_jea.eam.alloy": ("Ni Al H", 0.36),
    "W_zhou.eam.alloy": ("W", 0.4), "AlFe_mm.eam.fs": ("Al Fe", 0.38), "Al_mm.eam.fs": ("Al", 0.405),
    "CuZr_mm.eam.fs": ("Cu Zr", 0.41), "FeP_mm.eam.fs": ("Fe Fe P", 0.365), "Fe_mm.eam.fs": ("Fe", 0.365),
    "Mg_mm.eam.fs": ("Mg", 0.45), "NiAlH_jea.eam.fs": ("Ni Al H", 0.36), "NiO.eam.fs": ("Ni Ni O", 0.36),
    "VFe_mm.eam.fs": ("V Fe", 0.375), "Zr_mm.eam.fs": ("Zr", 0.455),
}  # fmt: skip
COVALENT = {
    "CdTe.sw": ("Cd Te", 0.65), "CdTeZnSeHgS0.sw": ("Cd Te Zn Se Hg S", 0.61), "GaN.sw": ("Ga N", 0.45),
    "Si.sw": ("Si", 0.5431), "BNC.tersoff": ("B N C", 0.36), "GaN.tersoff": ("Ga N", 0.45),
    "Ge.tersoff": ("Ge", 0.566), "Si.tersoff": ("Si", 0.5431), "SiC.tersoff": ("Si C", 0.436),
    "SiCGe.tersoff": ("Si Ge", 0.555), "SiC_1989.tersoff": ("Si C", 0.436),
    "SiC_1990.tersoff": ("Si C", 0.436), "SiC_1994.tersoff": ("Si C", 0.436),
    "SiC_Erhart-Albe.tersoff": ("Si C", 0.436), "SiO.tersoff": ("Si O", 0.45),
}  # fmt: skip
FILES = METALS | COVALENT
NAMES = {"SiCGe.tersoff": {"Si": "Si(D)"}}
# Two entries that should be equal differ in their last digits, and LAMMPS takes either.
ROUNDED = {"CdTeZnSeHgS0.sw": 1e-6, "SiC_1989.tersoff": 1e-6, "SiC_1994.tersoff": 1e-4}
# In the last step before the cutoff, past the table, LAMMPS keeps the energy level under a force. We do not.
ROUNDED |= {"Cu_smf7.eam": 3e-6, "Ni_smf7.eam": 3e-6}
ONE_OF_EACH = "Cu_u3.eam", "CuNi.eam.alloy", "NiAlH_jea.eam.fs", "GaN.sw", "SiC_1990.tersoff"


def commands(name, system):
    style = name.partition(".")[2].replace(".", "/")
    own = [NAMES.get(name, {}).get(each, each) for each in system.species[0]] * (style != "eam")
    return style, " ".join(["* *", str(lammps.potential(name)), *own])


def systems(name):
    """A rattled crystal that is wider than twice the cutoff, a melt in a thin box, and the smallest cells."""
    elements, constant = FILES[name][0].split(), FILES[name][1]
    kind, wide, thin = ("fcc", 6, (2, 3, 4)) if name in METALS else ("diamond", 3, (1, 2, 3))
    yield materials.rattled(kind, wide, constant, elements)
    solid = materials.rattled(kind, thin, constant, elements, tilted=False)
    yield lammps.melted(solid, *commands(name, solid))
    yield materials.rattled(kind, 1, constant, elements)
    if kind == "diamond" or len(elements) == 1:
        yield materials.primitive(kind, constant, elements)


def test_these_are_all_the_files_and_every_other_is_refused():
    others = [path for path in lammps.potential("").iterdir() if path.is_file() and path.name not in FILES]
    assert len(FILES) == 45 and len(others) > 100
    assert not [path for path in others if path.suffix in (".eam", ".alloy", ".fs", ".sw", ".tersoff")]
    for path in (each for each in others if each.stat().st_size < 100_000):
        with pytest.raises(ValueError, match="cannot read"):
            md.read_potential(path)


def assert_as_in_lammps(name, backend, precision):
    terms = md.read_potential(lammps.potential(name), elements=NAMES.get(name))
    for system in systems(name):
        sim = md.Simulation(system, terms, backend=backend, precision=precision)
        tolerance = max(ROUNDED.get(name, 0), 1e-7 if precision == "double" else 1e-4)
        lammps.assert_agrees(sim, lammps.evaluated(system, *commands(name, system)), tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_what_lammps_does(name):
    assert_as_in_lammps(name, "cpu", "double")


@pytest.mark.slow
@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_so_does_each_format_in_single_precision(name, backend):
    assert_as_in_lammps(name, backend, "single")


@pytest.mark.slow
def test_funcfl_files_on_different_grids_are_mixed_as_in_lammps():
    paths = [lammps.potential(name) for name in ("Al_jnp.eam", "Au_u3.eam", "Ni_smf7.eam")]
    system = materials.rattled("fcc", 4, 0.39, ["Ni", "Au", "Al"])
    expected = lammps.evaluated(system, "eam", *(f"{k} {k} {path}" for k, path in enumerate(paths, 1)))
    lammps.assert_agrees(materials.exact(system, md.read_potential(paths[::-1])), expected, 1e-7)


def test_a_density_beyond_the_table_goes_on_straight():
    name, system = "Cu_mishin1.eam.alloy", materials.rattled("fcc", 4, 0.3, ["Cu"], tilted=False, by=0.005)
    terms = md.read_potential(lammps.potential(name))
    total = md.Embedding(terms[1].density, lambda rho: rho, terms[1].cutoff)
    assert materials.exact(system, total).potential_energy() / system.n_atoms > terms[1].energy[0, -1]
    expected = lammps.evaluated(system, *commands(name, system))
    lammps.assert_agrees(materials.exact(system, terms), expected, 1e-7)


def test_mishins_copper_has_its_published_properties():
    terms = md.read_potential(lammps.potential("Cu_mishin1.eam.alloy"))
    crystal, constant, cohesion = materials.relaxed("fcc", 5, 0.37, "Cu", terms)
    assert (constant, cohesion) == pytest.approx((0.3615, 3.54), rel=1e-4)
    assert materials.elastic_constants(crystal, terms) == pytest.approx((169.9, 122.6, 76.2), abs=0.1)
    assert materials.vacancy_energy(crystal, terms) == pytest.approx(1.272, abs=0.003)


def test_stillinger_and_webers_silicon_has_its_published_properties():
    terms = md.read_potential(lammps.potential("Si.sw"))
    _, constant, cohesion = materials.relaxed("diamond", 2, 0.55, "Si", terms)
    assert (constant, cohesion) == pytest.approx((0.5431, 4.3366), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("PdHHe.eam.he", "eam/he"),
        ("FeCr.cdeam", "eam/cd"),
        ("Ni.adp", "adp"),
        ("AlCu.adp", "adp"),
        ("Si.tersoff.mod", "tersoff/mod"),
        ("Si.tersoff.modc", "tersoff/mod/c"),
        ("SiC.tersoff.zbl", "tersoff/zbl"),
    ],
)
def test_another_style_is_named_by_its_ending_or_else_by_its_content(name, cause, tmp_path):
    (tmp_path / "download").write_bytes(lammps.potential(name).read_bytes())
    for path in lammps.potential(name), tmp_path / "download":
        with pytest.raises(ValueError, match=f"{cause}.* is not supported. Take a"):
            md.read_potential(path)


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_file_that_is_cut_anywhere_is_refused(name, tmp_path):
    content = lammps.potential(name).read_bytes().rstrip()
    for size in np.random.default_rng(0).integers(0, len(content) - 30, 12):
        (tmp_path / name).write_bytes(content[:size])
        with pytest.raises(ValueError, match=r"cut short|is whole|empty|there are atoms|no value for"):
            system = materials.rattled("fcc", 1, 0.5, FILES[name][0].split())
            materials.exact(system, md.read_potential(tmp_path / name))


def test_names_that_are_no_elements_need_a_choice():
    path, system = lammps.potential("SiCGe.tersoff"), materials.rattled("diamond", 2, 0.5431, ["Si"])
    with pytest.raises(ValueError, match=r"Si\(B\), Si\(C\).* atoms of Si.*elements=\{'Si': 'Si\(B\)'\}"):
        materials.exact(system, md.read_potential(path))
    sim = materials.exact(system, md.read_potential(path, elements={"Si": "Si(B)"}))
    lammps.assert_agrees(sim, lammps.evaluated(system, "tersoff", f"* * {path} Si(B)"), 1e-7)
    with pytest.raises(ValueError, match=r"no value for \('C', 'Ge'\).*these elements together"):
        materials.exact(materials.rattled("diamond", 2, 0.5, ["C", "Ge"]), md.read_potential(path))
