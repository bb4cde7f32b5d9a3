"""Changing the density leaves molecules in shape."""

import numpy as np
import pytest

import mdwidget as md
from mdwidget.model.box import minimum_image
from mdwidget.ui.physics import density


@pytest.mark.slow
@pytest.mark.parametrize("factor", [0.3, 1.25])
def test_molecules_keep_their_shape_even_across_the_boxs_faces(backend, factor):
    system, terms = md.build.water(343)
    system = system.replace(positions=(system.positions + 0.15) % np.diag(system.box))
    sim = md.Simulation(system, terms, md.Langevin(0.0005, 300, 10), backend)
    i, j = terms[0].indices.T
    assert np.linalg.norm(system.positions[i] - system.positions[j], axis=1).max() > 1

    def lengths():
        return np.linalg.norm(minimum_image(sim.positions[i] - sim.positions[j], sim.box), axis=1)

    before, wanted = lengths(), factor * density.density(sim)
    density.set_density(sim, wanted)
    assert density.density(sim) == pytest.approx(wanted)
    assert lengths() == pytest.approx(before, rel=1e-4 if factor < 1 else 0.05)
    sim.run(100)


def test_a_ring_through_the_box_stretches_with_it():
    system = md.System([(x, 0, 0) for x in (0.0, 0.5, 1.0, 1.5)], (2.0, 2.0, 2.0))
    sim = md.Simulation(
        system, md.HarmonicBond([(0, 1), (1, 2), (2, 3), (3, 0)], r0=0.5, k=1.0), backend="cpu"
    )
    density.set_density(sim, density.density(sim) / 1.1**3)
    assert np.asarray(sim.positions) == pytest.approx(1.1 * system.positions)
