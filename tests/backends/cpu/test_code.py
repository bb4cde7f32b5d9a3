"""What a toggle leaves of the compiled code, and that the kept code is right for the new tuple."""

import numpy as np
import pytest

import mdwidget as md
from mdwidget.forces.catalogue.born import GeneralizedBorn

POSITIONS = np.indices((2, 2, 3)).reshape(3, -1).T * 0.35 + np.random.default_rng(0).uniform(0, 0.05, (12, 3))
PAIRS = np.arange(12).reshape(-1, 2)


def simulation(*terms):
    own = {
        "charge": np.tile([0.2, -0.2], 6),
        "sigma": np.linspace(0.25, 0.3, 12),
        "epsilon": np.linspace(1, 2, 12),
    }
    return md.Simulation(
        md.System(POSITIONS, elements=["C"] * 12, **own), terms, backend="cpu", precision="double"
    )


def code_of(sim):
    return sim.context.forcefield.kernels.code


def test_a_listed_terms_toggle_moves_the_pairs_slot_and_compiles_nothing():
    sim = simulation(md.HarmonicBond(PAIRS, r0=0.3, k=100.0), md.LennardJones(cutoff=0.9))
    before, energy = code_of(sim), sim.energies()["lennard_jones"]
    sim.toggle("harmonic_bond")
    assert code_of(sim).named == before.named
    assert sim.energies()["lennard_jones"] == energy != 0


def test_a_pair_terms_toggle_keeps_the_passes():
    solvent = GeneralizedBorn(radius=np.linspace(0.15, 0.17, 12), scale=np.linspace(0.7, 0.8, 12))
    sim = simulation(md.LennardJones(), solvent)
    before, energy = code_of(sim), sim.energies()[solvent.name]
    sim.toggle("lennard_jones")
    assert code_of(sim).passes == before.passes != () and code_of(sim).columns != before.columns
    assert sim.energies()[solvent.name] == pytest.approx(energy, rel=1e-13)
    np.testing.assert_array_equal(sim.forces(), simulation(solvent).forces())
