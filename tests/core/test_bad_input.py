"""Bad input gets an error that names the cause, and changes nothing."""

import numpy as np
import pytest
from support.systems import mixture, state, three_terms

import mdwidget as md

REFUSED = {
    "cutoff_over_half_the_box": ("sim.update('coulomb', cutoff=1.21)", ValueError, "half.*at most 1.2 nm"),
    "cutoff_of_a_term_that_is_off": ("sim.update('soft_sphere', cutoff=5)", ValueError, "half"),
    "added_cutoff": ("sim.add(md.Repulsion(cutoff=1.3))", ValueError, "1.3 nm of repulsion"),
    "no_cutoff_in_a_box": ("sim.update('coulomb', cutoff=None)", ValueError, "needs a cutoff"),
    "negative_cutoff": ("sim.update('coulomb', cutoff=-1)", ValueError, "cutoff is -1"),
    "one_good_one_bad": ("sim.update('coulomb', cutoff=0.5, truncation='shift')", ValueError, "'shifted'"),
    "nan_position": ("sim.positions[3, 0] = np.nan", ValueError, r"positions\[3, 0\] is NaN"),
    "nan_through_a_row": ("sim.positions[3][0] = np.nan", ValueError, "NaN"),
    "nan_added": ("sim.positions += np.nan", ValueError, "NaN"),
    "infinite_velocity": ("sim.velocities[:2] = np.inf", ValueError, "velocities.* infinite"),
    "too_few_rows": ("sim.positions = np.zeros((149, 3))", ValueError, r"\(149, 3\).*\(150, 3\)"),
    "too_few_columns": ("sim.velocities = np.zeros((150, 2))", ValueError, r"\(150, 3\)"),
    "slice_of_another_length": ("sim.positions[:4] = np.zeros((3, 3))", ValueError, "shape"),
    "text_positions": ("sim.positions = 'here'", TypeError, "real numbers"),
    "atom_index": ("sim.positions[150, 0] = 1.0", IndexError, "150"),
    "axis_index": ("sim.positions[0, 3] = 1.0", IndexError, "3"),
    "misspelt_toggle": ("sim.toggle('colomb', False)", ValueError, "did you mean 'coulomb'"),
    "misspelt_select": ("sim.select(['coulomb', 'LennardJones'])", ValueError, "mean 'lennard_jones'"),
    "misspelt_update": ("sim.update('softsphere', cutoff=0.5)", ValueError, "did you mean 'soft_sphere'"),
    "misspelt_parameter": ("sim.update('coulomb', cutof=0.5)", TypeError, "did you mean 'cutoff'"),
    "misspelt_attribute": ("sim.postions = sim.positions + 1", AttributeError, "did you mean 'positions'"),
    "temperature_assigned": ("sim.temperature = 300", AttributeError, "set_temperature"),
    "enabled_assigned": ("sim.enabled = ()", AttributeError, "select"),
    "dt_assigned": ("sim.dt = 0.001", AttributeError, "integrator"),
    "term_changed": ("sim.interactions[0].cutoff = 0.5", AttributeError, "sim.update"),
    "system_changed": ("sim.system.mass = 1.0", AttributeError, "replace"),
    "box_changed": ("sim.box[0, 0] = 1.0", ValueError, "read-only"),
    "switch_as_text": ("sim.toggle('coulomb', 'off')", TypeError, "True or False"),
    "relax_as_text": ("sim.toggle('coulomb', relax='no')", TypeError, "True or False"),
    "same_name_twice": ("md.Simulation(sim.system, [md.Coulomb(cutoff=0.5)] * 2)", ValueError, "name="),
    "kind_not_called": ("sim.add(md.Repulsion)", TypeError, "call it"),
    "negative_steps": ("sim.run(-1)", ValueError, "steps"),
    "fractional_steps": ("sim.run(2.5)", TypeError, "whole number"),
    "negative_temperature": ("sim.set_temperature(-1)", ValueError, "at least 0"),
    "integrator_not_called": ("sim.integrator = md.Langevin", TypeError, "no integrator"),
}


@pytest.mark.parametrize(("statement", "error", "message"), REFUSED.values(), ids=REFUSED)
def test_refused_and_nothing_changes(statement, error, message, backend):
    sim, twin = (md.Simulation(mixture(), three_terms(), backend=backend) for _ in "ab")
    for each in (sim, twin):
        each.toggle("soft_sphere", False)
        each.run(3)
    with pytest.raises(error, match=message):
        exec(statement, {"sim": sim, "md": md, "np": np})
    assert state(sim) == state(twin)
    sim.run(3)
    twin.run(3)
    assert state(sim) == state(twin)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        pytest.param({"system": np.zeros((2, 3))}, TypeError, "md.System", id="system"),
        pytest.param({"interactions": three_terms(1.3)}, ValueError, "half the shortest", id="cutoff"),
        pytest.param({"interactions": "coulomb"}, TypeError, "no interaction", id="interactions"),
        pytest.param({"integrator": "langevin"}, TypeError, "no integrator", id="integrator"),
        pytest.param({"backend": "cude"}, ValueError, "did you mean 'cuda'", id="backend"),
        pytest.param({"precision": "float"}, ValueError, "'single', 'double'", id="precision"),
        pytest.param({"seed": -1}, ValueError, "seed", id="seed"),
    ],
)
def test_constructor(arguments, error, message):
    with pytest.raises(error, match=message):
        md.Simulation(**{"system": mixture(), "backend": "cpu", **arguments})


def test_open_space_has_no_pressure():
    with pytest.raises(ValueError, match="box"):
        md.Simulation(mixture().replace(box=None), backend="cpu").pressure()


def test_all_pairs_of_very_many_atoms_are_refused():
    with pytest.raises(ValueError, match="pass cutoff="):
        md.Simulation(md.System(np.zeros((20_001, 3))), md.Coulomb(), backend="cpu")
