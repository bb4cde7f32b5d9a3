"""Every change of the total energy is in its account, and what is left is the integrator's error."""

import numpy as np
import pytest
from support.systems import argon_simulation, mixture, three_terms, total_energy

import mdwidget as md

CHANGES = {
    "sim.toggle('coulomb', False)": "toggles",
    "sim.add(md.Attraction(cutoff=0.8))": "toggles",
    "sim.update('lennard_jones', epsilon=0.5)": "parameters",
    "sim.positions[3] += 0.02": "edits",
    "sim.velocities *= 2": "edits",
    "sim.set_temperature(20)": "edits",
    "sim.minimize(tolerance=30)": "edits",
    "sim.box = sim.box * 0.98": "box",
}


@pytest.mark.parametrize("statement", CHANGES)
def test_a_change_goes_to_its_own_account(statement, backend):
    sim = md.Simulation(mixture(), three_terms(), backend=backend)
    start = total_energy(sim)
    exec(statement)
    work = total_energy(sim) - start
    assert abs(work) > 0.01
    assert sim.ledger() == dict.fromkeys(sim.ledger(), 0) | {CHANGES[statement]: pytest.approx(work)}


def test_the_remainder_falls_with_the_square_of_the_step_across_toggles(backend):
    errors = []
    for dt, steps in ((0.004, 15), (0.002, 30), (0.001, 60)):
        sim = md.Simulation(mixture(), three_terms(0.8, "switched"), md.VelocityVerlet(dt), backend, "double")
        start = total_energy(sim)
        for name in ("coulomb", "soft_sphere", "soft_sphere", "coulomb"):
            sim.run(steps)
            sim.toggle(name)
        ledger = sim.ledger()
        assert sum(ledger.values()) == pytest.approx(total_energy(sim) - start, abs=1e-9)
        assert abs(ledger["toggles"]) > 50 * abs(ledger["error"])
        errors.append(ledger["error"])
    assert np.divide(errors[:-1], errors[1:]) == pytest.approx([4, 4], rel=0.05)


@pytest.mark.parametrize("kind", [md.Langevin, md.VelocityRescaling, md.NoseHoover])
def test_heat_work_and_cutoff_jumps_leave_a_small_remainder(kind, backend, precision):
    sim = md.Simulation(
        mixture(), three_terms(), kind(0.001, 400.0), backend, precision, barostat=md.Barostat(50)
    )
    start = total_energy(sim)
    sim.run(1500)
    ledger = sim.ledger()
    assert sum(ledger.values()) == pytest.approx(total_energy(sim) - start, abs=1e-6)
    assert min(abs(ledger[key]) for key in ("heat", "box", "cutoffs")) > 20 * abs(ledger["error"])
    assert sim.history.samples[-1].ledger == ledger
    sim.reset()
    assert not any(sim.ledger().values())


@pytest.mark.parametrize("at_once", [True, False], ids=["toggle_with_relax", "two_atoms_on_one_spot"])
def test_overlaps_leave_no_vast_numbers(at_once, backend):
    sim = argon_simulation(backend)
    start = total_energy(sim)
    if at_once:
        sim.toggle("lennard_jones", False)
        sim.run(400)
    else:
        sim.positions[1] = sim.positions[0]
    sim.toggle("lennard_jones", True, relax=True)
    sim.run(50)
    assert sum(sim.ledger().values()) == pytest.approx(total_energy(sim) - start, abs=1e-6)
    assert max(map(abs, sim.ledger().values())) < 2000


@pytest.mark.parametrize(("steps", "least"), [(1000, 100), (20_000, 130)])
def test_one_run_leaves_enough_samples_for_a_plot(steps, least, backend):
    sim = argon_simulation(backend)
    sim.run(steps)
    taken = [sample.step for sample in sim.history.samples]
    assert len(taken) >= least and (taken[0], taken[-1]) == (0, steps)
