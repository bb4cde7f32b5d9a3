"""The mesh's own FFT, against NumPy's, on sides with every kind of factor."""

import numpy as np
import pytest
from backends.cpu.rig import start

from mdwidget.compiler.program import Arguments, Program
from mdwidget.forces.parts import MeshPart
from mdwidget.forces.pme import atom_shares

LENGTHS, ALPHA = (2.0, 2.5, 3.0), 2.0


@pytest.mark.parametrize(
    "shape",
    [(10, 12, 15), (16, 25, 32), (27, 10, 14), (33, 13, 16)],
    ids=lambda sides: "x".join(map(str, sides)),
)
def test_energy_virial_and_forces_are_those_of_numpys_transform(shape):
    rng = np.random.default_rng(0)
    positions, charges = rng.uniform(-5, 5, (40, 3)), rng.normal(size=40)
    positions[0] = 0, -1e-20, LENGTHS[2]  # on the faces
    program = Program(("mesh",), (), None, None, (), (0,), (), "")
    mesh = MeshPart(ALPHA, shape, charges)
    arguments = Arguments(np.zeros(0), np.zeros(0), np.zeros((40, 0)), (), (mesh,), 0.0)
    engine = start(program, arguments, positions, LENGTHS, "double")

    def sums(points):
        return [each.sum() for each in atom_shares(ALPHA, shape, charges, points, engine.cell)]

    energy, *virial = sums(positions)
    measured = engine.measure()
    assert measured.energies[0] == pytest.approx(energy, rel=1e-12)
    np.testing.assert_allclose(np.diag(measured.virial), virial[:3], atol=1e-11 * energy, rtol=0)
    move = 1e-6 * rng.normal(size=positions.shape)
    work = (sums(positions - move)[0] - sums(positions + move)[0]) / 2
    assert np.vdot(engine.forces(), move) == pytest.approx(work, rel=1e-6)
