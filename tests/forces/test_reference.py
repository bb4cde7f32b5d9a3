"""Stored OpenMM results, which are kept outside the repository."""

import functools
import json

import numpy as np
import pytest
from support.ensembles import FOLDER
from support.oracle import TOLERANCE, Answer, assert_matches
from support.systems import KE, KINDS

import mdwidget as md

CASES = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("forces/*.json"))}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CASES, reason=f"no stored forces in {FOLDER}: set MDWIDGET_REFERENCE"),
]


RESULTS = {"kind", "formula", "ke", "n_pairs", "energy_abs_sum", "virial", "energy", "forces"}
EWALD_TOLERANCE = 1e-4


def interaction(term):
    settings = {key: value for key, value in term.items() if key not in RESULTS}
    if "cutoff" in settings:
        settings |= {"tolerance": 1e-6} if term["kind"] == "ewald" else {"truncation": "plain"}
    return getattr(md, term["kind"].title().replace("_", ""))(**settings)


def simulation(name, kinds, backend, precision, dt=0.002, velocities=None):
    case = CASES[name]
    pairs = {key: case[key] for key in ("exclusions", "special")}
    system = md.System(case["positions"], case["box"], velocities=velocities, **case["atoms"], **pairs)
    terms = [interaction(term) for term in case["terms"] if term["kind"] in kinds]
    return md.Simulation(system, terms, md.VelocityVerlet(dt), backend, precision)


def stored(name):
    return {term["kind"]: term for term in CASES[name]["terms"]}


def with_terms(keep):
    return [name for name in CASES if any(map(keep, stored(name)))]


def answers(name, keep):
    return {
        kind: Answer(
            t["energy"], np.array(t["forces"]), t.get("virial"), t.get("energy_abs_sum", abs(t["energy"]))
        )
        for kind, t in stored(name).items()
        if keep(kind)
    }


@pytest.mark.parametrize("name", with_terms(KINDS.__contains__))
def test_three_terms_fused(name, backend, precision):
    wanted = answers(name, KINDS.__contains__)
    assert_matches(simulation(name, wanted, backend, precision), wanted)


@pytest.mark.parametrize("name", with_terms("ewald".__ne__))
def test_every_term_fused_and_alone(name, backend, precision):
    wanted = answers(name, "ewald".__ne__)
    sim = simulation(name, wanted, backend, precision)
    for kinds in (list(wanted), *([kind] for kind in wanted)):
        sim.select(kinds)
        assert_matches(sim, wanted, virial=all(wanted[kind].virial is not None for kind in kinds))


@pytest.mark.parametrize("name", with_terms("ewald".__eq__))
def test_ewald_fused_with_every_term_and_alone(name, backend, precision):
    terms = stored(name)
    sim = simulation(name, terms, backend, precision)
    for kinds in (list(terms), ["ewald"]):
        sim.select(kinds)
        assert sim.energies()["ewald"] == pytest.approx(terms["ewald"]["energy"], rel=EWALD_TOLERANCE)
        forces = sum(np.array(terms[kind]["forces"]) for kind in kinds)
        # In the perfect crystal the forces cancel: judge them by the pull between two neighbours.
        scale = np.abs(forces).max() if name != "nacl_crystal_64" else KE / 0.282**2
        np.testing.assert_allclose(sim.forces(), forces, rtol=0, atol=EWALD_TOLERANCE * scale)


def nist_cases():
    files = json.loads((FOLDER / "nist" / "lj.json").read_text()) if CASES else []
    return [
        pytest.param(entry, result, id=f"{entry['file']}-{result['scheme']}-{result['cutoff']}")
        for entry in files
        for result in entry["results"]
    ]


@pytest.mark.parametrize("entry, result", nist_cases())
def test_nist_lennard_jones_to_five_digits(entry, result, backend):
    positions = np.loadtxt(FOLDER / "nist" / entry["file"], skiprows=2, usecols=(1, 2, 3))
    truncation = "plain" if result["scheme"] == "truncated" else "force-shifted"
    term = md.LennardJones(cutoff=result["cutoff"], truncation=truncation)
    system = md.System(positions, entry["box"], sigma=1.0, epsilon=1.0)
    sim = md.Simulation(system, term, backend=backend, precision="double")
    found = {"energy": sim.potential_energy(), "virial": sim.virial()}
    sim.update("lennard_jones", tail=truncation == "plain")
    found["long_range_correction"] = sim.potential_energy() - found["energy"]
    assert {key: float(f"{value:.5g}") for key, value in found.items()} == result["published"]


@pytest.mark.parametrize("name", [name for name in CASES if "velocity_verlet" in CASES[name]])
def test_velocity_verlet_frames(name, backend, precision):
    stored = CASES[name]["velocity_verlet"]
    sim = simulation(name, stored["kinds"], backend, precision, stored["dt"], stored["velocities"])
    close = functools.partial(pytest.approx, rel=TOLERANCE[precision])
    for frame in stored["frames"]:
        sim.run(frame["step"] - sim.step)
        travelled = np.abs(frame["positions"] - sim.system.positions).max()
        for key, scale in (("positions", travelled), ("velocities", np.abs(frame["velocities"]).max())):
            error = np.abs(np.asarray(getattr(sim, key)) - frame[key]).max()
            assert error <= TOLERANCE[precision] * scale, f"{key} at step {sim.step}"
        assert sim.potential_energy() == close(frame["potential_energy"])
        assert sim.kinetic_energy() == close(frame["kinetic_energy"])
