"""The plan that takes a many-body tuple's pairs by tiles steps as the CPU does."""

import numpy as np
import pytest
from openmm import app
from support.references import peptide

import mdwidget as md
from mdwidget.backends.gpu.probe import probe

pytestmark = [pytest.mark.gpu, pytest.mark.slow]


def protein(backend, solvent, precision, **options):
    model, field = peptide(), app.ForceField("amber19-all.xml", f"implicit/{solvent}.xml")
    system = field.createSystem(model.topology, **options)
    keywords = {"integrator": md.Langevin(0.0005, 300.0, 5.0), "precision": precision, "seed": 2}
    return md.from_openmm(system, model.positions, topology=model.topology, backend=backend, **keywords)


@pytest.mark.parametrize(
    ("solvent", "options"),
    [
        ("obc2", {"constraints": app.HBonds}),
        ("gbn2", {}),
        ("gbn2", {"constraints": app.HBonds, "nonbondedMethod": app.CutoffNonPeriodic}),
    ],
)
def test_a_trajectory_through_a_switch_and_a_bias_is_the_cpus(solvent, options):
    found = []
    for backend in ("cpu", probe().backend):
        sim = protein(backend, solvent, "double", **options)
        sim.run(25)
        sim.toggle("electrostatics", False)
        sim.add(md.bias(lambda s, t: 500 * (s - t) ** 2)(md.cv.gyration("name CA"), name="squeeze"))
        sim.run(25)
        found.append((sim.positions, sim.velocities, sim.forces(), [*sim.ledger().values()]))
    assert not sim.context.engine.plan.device.cooperative or type(sim.context.engine.plan).__name__ == "Tiled"
    for ours, cpus in zip(found[1], found[0], strict=True):
        np.testing.assert_allclose(ours, cpus, atol=1e-7 * np.abs(cpus).max())


def test_the_bits_do_not_depend_on_how_a_run_is_divided():
    whole, divided = (protein(probe().backend, "obc2", "single", constraints=app.HBonds) for _ in range(2))
    whole.run(300)
    for steps in (1, 7, 92, 200):
        divided.run(steps)
    assert np.array_equal(whole.positions, divided.positions)
