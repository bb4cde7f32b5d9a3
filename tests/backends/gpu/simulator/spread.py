"""Spread charges in the CUDA simulator, through the blocks' patches and straight on the mesh."""

import run  # first: it sets NUMBA_ENABLE_CUDASIM

# isort: split
import numpy as np

from mdwidget.forces.parts import MeshPart
from mdwidget.model.box import cell_of

SHAPE, SIDES, ATOMS = (45, 10, 20), np.array([4.5, 1.0, 2.0]), 70


def main():
    run.switch_on()
    from mdwidget.backends.gpu import control_block, mesh, state

    rng, device = np.random.default_rng(0), run.HostDevice()
    # A row of atoms that crosses three faces, and some that are far from it.
    positions = rng.normal(0, 0.1, (ATOMS, 3)) + np.linspace((3.0, 0, 0), (6.0, 0, 0), ATOMS)
    positions[5::20] = rng.random((4, 3)) * SIDES
    charges, atoms = rng.uniform(-1, 1, ATOMS), state.DeviceState(device, np.ones(ATOMS), 3)
    atoms.load(positions, np.zeros((ATOMS, 3)), cell_of(np.diag(SIDES)))
    (own,), _ = mesh.meshes_for(atoms, (MeshPart(3.0, SHAPE, charges),), None)
    control, found = device.upload(control_block.new_control(0, None, 0, 0, 0), np.int64), []
    plain = own._arrays
    for shift in (0, int(np.log2(plain.units_per_charge / plain.patch_units_per_charge))):
        own._arrays = plain._replace(patch_shift=shift, units=device.zeros(np.prod(SHAPE), np.int64))
        own.launches(control, 0)[0]()
        found.append(np.array(own._arrays.units) / plain.units_per_charge)
    np.testing.assert_allclose(found[0].sum(), charges.sum())
    assert 1e-10 < np.abs(found[1] - found[0]).max() < 1e-7


if __name__ == "__main__":
    main()
