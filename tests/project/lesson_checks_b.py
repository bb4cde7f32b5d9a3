"""Code that is appended to lessons 6 to 10, as a last cell, to check the numbers they found.

Each also holds the lesson to what its explanations and solutions claim.
"""

WATER = """
import openmm
import openmm.app

topology = openmm.app.Topology()
chain = topology.addChain()
for _ in range(2):
    residue = topology.addResidue("HOH", chain)
    oxygen = topology.addAtom("O", openmm.app.element.oxygen, residue)
    for name in ("H1", "H2"):
        topology.addBond(oxygen, topology.addAtom(name, openmm.app.element.hydrogen, residue))
model = openmm.app.ForceField("tip3p.xml").createSystem(topology, rigidWater=False)
context = openmm.Context(model, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("Reference"))


def their_energy():
    return context.getState(energy=True).getPotentialEnergy()._value


context.setPositions(np.array(dimer.positions))
assert abs(dimer_energy - their_energy()) < 1e-6, (dimer_energy, their_energy())
# And OpenMM's own minimiser, from the lesson's starting positions, finds the same minimum.
context.setPositions(system.positions)
openmm.LocalEnergyMinimizer.minimize(context, 1e-5)
assert abs(dimer_energy - their_energy()) < 1e-5, (dimer_energy, their_energy())

assert bridge_angle > 170 and dimer.energies()["lennard_jones"] > 0
assert len({*np.round([e["lennard_jones"] for e in energies], 6)}) == 1
coulomb = np.array([e["coulomb"] for e in energies])
assert np.sum((coulomb[1:-1] < coulomb[:-2]) & (coulomb[1:-1] < coulomb[2:])) == 2 and coulomb.max() > 0
assert 3.3 < bonds_inside < 4 and bonds_outside < bonds_inside - 0.3, (bonds_inside, bonds_outside)
assert abs(dipole - 2.35) < 0.005, dipole
assert bonds_by_scale[1.0] > bonds_by_scale[0.8] + 0.4 and bonds_by_scale[0.6] < 1, bonds_by_scale
assert 2.3 < ring.potential_energy() / dimer_energy < 3 and list(ring_bonds) == [2, 2, 2]
"""

VIBRATIONS = """
assert len(from_dynamics) == 3 and np.all(from_hessian[:6] < 0.5)
np.testing.assert_allclose(from_dynamics, water.normal_modes().wavenumbers[6:], rtol=0.01)
# The two stretches are only 1.4% apart, and the text promises better than that.
np.testing.assert_allclose(from_dynamics, from_hessian[6:], rtol=0.0015)
assert np.all(from_dynamics > from_hessian[6:])

assert abs(dual_slope / exact - 1) < 1e-14 and 1e-10 < h[errors.argmin()] < 1e-7
assert np.all((isotope_ratios > 1.3) & (isotope_ratios < np.sqrt(2))), isotope_ratios
np.testing.assert_allclose(sharp_by, expected, rtol=0.1)
assert np.sum(abs(carbon_dioxide) < 1) == 5 and abs(carbon_dioxide[5] - carbon_dioxide[6]) < 0.01
assert round(np.sqrt(curvature / 0.5), 4) == 10.6908
"""

POLYMER = """
assert round(bond_in_melt, 3) == 0.965, bond_in_melt
assert bond_at_rest < bond_in_melt < bond_alone, (bond_at_rest, bond_alone)
assert 0.55 < coil_exponent < 0.76, coil_exponent
assert sizes[-1] < 0.5 * sizes[0] and sizes[5] < 0.75 * sizes[0] < sizes[1], sizes
assert 0.15 < globule_exponent < 1 / 3, globule_exponent
assert abs(ghost_exponent - 0.5) < 0.08, ghost_exponent
assert extensions[1] < extensions[0], extensions
"""

OWN_POTENTIAL = """
assert f"{lowest_energy:.6f}" == "-42.439863", lowest_energy
assert list(np.unique(shells, return_counts=True)[1]) == [12, 30, 30, 6]
assert 14 < crossover < 24, crossover
assert abs(energy_of["piece of crystal"][-1] + 36) < 0.01
assert force_error < 1e-9, force_error
assert f"{typed_energy:.6f}" == "-44.326801", typed_energy
assert abs(left_simulated - left_boltzmann) < 0.03, (left_simulated, left_boltzmann)
"""

# Which way is faster is for the student's machine to say: here the timings only have to be taken.
KERNEL = """
assert len(separate) == 3
together = simulation(terms).forces()  # the race has moved the atoms of `fused` a little
np.testing.assert_allclose(added_up, together, atol=2e-6 * abs(together).max())
for name, one in separate.items():
    np.testing.assert_allclose(one.potential_energy(), fused.energies()[name], rtol=1e-5)
assert set(times) == {"no terms", "fused", *separate} and all(0 < t < np.inf for t in times.values())
assert all(runner.step == 1200 for runner in (fused, *separate.values()))

code = force_code(sim)
assert code.count("sigma_over_r12 =") == 1 and "sigma_over_r12" in code.split("# soft_sphere", 1)[1]
assert "coulomb" not in code and "sqrt" not in code and "sqrt" in force_code(fused)
assert [kernels.index(source) for source in sources.values()] == [0, 1, 1, 1, 0]
assert padding_error < 1e-5 and "exp(" in force_code(padded)
assert total(1.0) == 0.5
"""

CHECKS = {
    "06-water.ipynb": WATER,
    "07-vibrations.ipynb": VIBRATIONS,
    "08-polymer.ipynb": POLYMER,
    "09-your-own-potential.ipynb": OWN_POTENTIAL,
    "10-inside-the-kernel.ipynb": KERNEL,
}
