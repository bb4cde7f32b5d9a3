"""Stored OpenMM results, which are kept outside the repository."""

import functools
import json
import os
from pathlib import Path

import numpy as np
import pytest
from support.oracle import TOLERANCE, Answer, assert_matches
from support.systems import KINDS

import mdwidget as md

FOLDER = Path(os.environ.get("MDWIDGET_REFERENCE") or Path(__file__).parents[3] / "shared" / "reference")
CASES = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("forces/*.json"))}

pytestmark = pytest.mark.skipif(not CASES, reason=f"no stored forces in {FOLDER}: set MDWIDGET_REFERENCE")


def stored_terms(name):
    return [term for term in CASES[name]["terms"] if term["kind"] in KINDS]


def simulation(name, kinds, backend, precision, dt=0.002, velocities=None):
    case = CASES[name]
    pairs = {key: case[key] for key in ("exclusions", "special")}
    system = md.System(case["positions"], case["box"], velocities=velocities, **case["atoms"], **pairs)
    terms = [
        KINDS[term["kind"]](
            cutoff=term["cutoff"], truncation="plain", special_scale=term.get("special_scale", 1.0)
        )
        for term in stored_terms(name)
        if term["kind"] in kinds
    ]
    return md.Simulation(system, terms, md.VelocityVerlet(dt), backend, precision)


@pytest.mark.parametrize("name", [name for name in CASES if stored_terms(name)])
def test_each_term_fused_and_alone(name, backend, precision):
    answers = {
        term["kind"]: Answer(term["energy"], np.array(term["forces"]), term["virial"], term["energy_abs_sum"])
        for term in stored_terms(name)
    }
    sim = simulation(name, answers, backend, precision)
    assert_matches(sim, answers)
    for kind in answers:
        sim.select([kind])
        assert_matches(sim, answers)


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
