"""Listed routines of one to four atoms, with parameters and table look-ups."""

import numpy as np
import pytest
from backends.cpu.rig import PRECISIONS, Writer, scale, start, verlet, wrap

from mdwidget.compiler.program import Arguments, ListedRoutine, Program, Rows
from mdwidget.forces.geometry import GEOMETRIES

TABLE = np.array([0.5, 2.0, 3.0])


def springs(atoms):
    """U = sum over the inputs u of k (u - rest)^2 / 2. A row holds each rest, then k's place in the table."""
    w = Writer()
    names = [vector + axis for vector in "abc"[: max(1, atoms - 1)] for axis in "xyz"]
    k = w("lookup", w("parameter", data=len(names)))
    energy, gradients = w("literal", data=0.0), {}
    for column, name in enumerate(names):
        stretch = w("sub", w("input", data=name), w("parameter", data=column))
        gradients[f"gradient_{name}"] = gradient = w("mul", k, stretch)
        energy = w("add", energy, w("mul", gradient, stretch))
    routine = w.routine(energy=w("mul", energy, w("literal", data=0.5)), **gradients)
    return ListedRoutine(routine, GEOMETRIES[("external", "bond", "angle", "torsion")[atoms - 1]], 1)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("count", [1, 8, 203])
@pytest.mark.parametrize("atoms", [1, 2, 3, 4])
def test_forces_energy_and_virial(atoms, count, precision):
    rng = np.random.default_rng(atoms)
    lengths, vectors = np.array([3.0, 4.0, 0.0]), max(1, atoms - 1)
    indices = np.array([rng.permutation(30)[:atoms] for _ in range(count)])
    rest, kinds = rng.normal(size=(count, vectors, 3)), rng.integers(3, size=count)
    rows = Rows(indices, np.column_stack([rest.reshape(count, -1), kinds]))
    program = Program(("other", "springs"), (), None, None, (springs(atoms),), (), (), "")
    arguments = Arguments(np.zeros(0), TABLE, np.zeros((30, 0)), (rows,), (), 0.0)
    engine = start(program, arguments, rng.normal(0, 5, (30, 3)), lengths, precision)
    engine.advance(50, verlet(0.01), 0)
    scale(engine, 1.01)

    points = engine.positions()[indices]
    inputs = points if atoms == 1 else wrap(np.diff(points, axis=1), lengths * 1.01)
    gradients = TABLE[kinds, None, None] * (inputs - rest)
    forces = np.zeros((30, 3))
    np.add.at(forces, indices, -gradients if atoms == 1 else np.diff(gradients, axis=1, prepend=0, append=0))
    tolerance = 1e-5 if precision == "single" else 1e-12
    np.testing.assert_allclose(engine.forces(), forces, atol=tolerance * np.abs(forces).max())
    measured = engine.measure()
    assert measured.energies == pytest.approx([0, (gradients * (inputs - rest)).sum() / 2], rel=tolerance)
    assert np.trace(measured.virial) == pytest.approx(
        -(gradients * inputs).sum() * (atoms > 1), rel=10 * tolerance
    )
    np.testing.assert_allclose(engine.forces(), forces, atol=tolerance * np.abs(forces).max())
