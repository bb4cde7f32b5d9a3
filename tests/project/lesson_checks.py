"""Code that is appended to each lesson, as a last cell, to check its numbers and what its text claims."""

TOUR = """
assert "attraction" not in salt.enabled
assert abs(ledger["error"]) < 1e-3 * ledger["toggles"], ledger
assert miss < 1e-6, miss
assert apart[0] < 1e-6 and apart[-1] > 0.1, apart
assert 1.1 < height[360].value / height[180].value < 1.6, height
"""

TWO_ATOMS = """
assert round(omega, 4) == round(omega_theory, 4) == 10.6908, omega
assert abs(power - 2) < 0.02, power
assert widest[0.186] < 1.1 and widest.get(0.188, np.inf) > 10, widest
assert sorted(wide.values(), reverse=True) == list(wide.values()), wide
assert np.ptp(euler_energy) > 100 * np.ptp(verlet_energy)
"""

LIQUID_ARGON = """
assert abs(thermo.temperature.value - 94.4) < 2, thermo
assert round(39.95 * density / 602.214, 3) == 1.374, density
assert round(rdf.peak.value, 2) == 0.37, rdf
assert msd.diffusive and abs(D / 2.43e-5 - 1) < 0.15, msd
assert abs(core_rdf.peak.value - rdf.peak.value) < 0.01, core_rdf
assert 1.05 < core_msd.diffusion.value / msd.diffusion.value < 1.7, core_msd
assert BAR * (core_thermo.pressure.value - thermo.pressure.value) > 1200, core_thermo
assert 11.5 < neighbours < 13.5, neighbours
assert gas_rdf.arrays()["g"].max() > 1.7 and core_gas_rdf.arrays()["g"].max() < 1.35
assert with_friction[10] < 0.7 * with_friction[1] < 0.7 * D, with_friction
"""

CLUSTERS = """
assert round(lj13, 6) == -44.326801, lj13
assert round(lj55, 6) == -279.248470, lj55
assert len(set(np.round(from_random, 4))) >= 24
assert np.mean(from_warm) < np.mean(from_random) - 1
assert contacts(icosahedron) - contacts(fragment) == 18 and round(fcc55 - lj55) == 11, fcc55
assert 30 < melts_at < 46, melts_at
assert round(lj12, 4) == -37.9676 and round(lj14, 4) == -47.8452, (lj12, lj14)
assert 79.5 < capacity < 110 and abs(at_zero - lj55) < 2, (capacity, at_zero)
"""

SALT = """
assert [round(value, 6) for value in by_ewald.values()] == [1.747565] * 3, by_ewald
assert unlike["everything"] > 0.97 and unlike["no attraction"] > 0.97 and unlike["no charges"] < 0.7, unlike
assert np.ptp(in_sphere[radii > 15]) > 20 and np.abs(neutralised[radii > 15] - M).max() < 0.1
assert abs(damped[0.9] / M - 1) < 0.01 and abs(damped[1.6] - M) < 1e-3, damped
assert abs(best_spacing / 0.282 - 1) < 0.04 and abs(lattice_energy / -787 - 1) < 0.02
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

BARRIER = """
assert abs(rocking.values).max() < 1.2 and 15 < from_histogram.max() < 26, from_histogram
for profile in (by_hills, by_windows):
    cis, top = summary(profile)
    assert 3.5 < cis < 6.5 and 47 < top < 52, (cis, top)
assert np.std(by_windows.values - at(by_hills, by_windows.grid[0])) < 1
spreads = [np.std(windows[n]["samples"]) for n in (18, 27)]  # in the cis well, and on the barrier
assert spreads[1] > 1.2 * spreads[0], spreads
assert np.std(no_repulsion.values - 25 * (1 - np.cos(2 * no_repulsion.grid[0]))) < 0.5
assert "do not overlap" in complaint
assert flips[0] > 1.5 * flips[1] > 2.25 * flips[2] > 0 and 1e4 < wait < 1e5, (flips, wait)
"""

PROTEIN = """
(wet, dry, uncharged), bonds = late["salt bridges"], late["hydrogen bonds"]
assert wet < 2.5 and dry > wet + 1.5 and uncharged < dry, late
assert bonds[1] > 1.3 * bonds[0] and 0.3 < bonds[2] / bonds[0] < 0.8, late
assert 0.05 < late["RMSD (nm)"][2] < 0.3, late
assert -0.95 < slope < -0.65, slope
assert 1.2 * visited["no charges"] < visited["no Lennard-Jones either"] < 100, visited
assert (round(sim.system.charge.sum()), round(acid.system.charge.sum())) == (2, 7)
assert len(md.analysis.salt_bridges(acid)) < dry
"""

WIRE = """
for strain, stress, when, faulted in pulls.values():
    top = stress.argmax()
    assert 0.07 < strain[top] < 0.12 and 0 < stress[top:].min() < 0.65 * stress[top], stress[top:]
    assert faulted[when < strain[top] - 0.02].max() < 5 and faulted.max() > 15, faulted
metal, pairs = (each[1] for each in pulls.values())
assert 0.65 < pairs.max() / metal.max() < 0.85 and metal[:10].mean() > pairs[:10].mean() + 1
np.testing.assert_allclose(*(each.box for each in crystals.values()), atol=2e-3)
assert abs(ratios["with embedding"] - 1.3 / 3.5) < 0.03 and abs(ratios["pairs only"] - 1) < 0.03, ratios
assert 15 < strength[50] < 17 and 7.5 < strength[600] < 10.5 and 0 < strength[300] - metal.max() < 2, strength
np.testing.assert_allclose(elastic["with embedding"], (122, 76), rtol=0.16)
np.testing.assert_allclose(*elastic["pairs only"], rtol=1e-3)
assert abs(elastic["pairs only"][1] / elastic["with embedding"][1] - 1) < 0.02  # their sizes differ by 0.1%
assert round(moved["with embedding"], 2) == -0.03 and round(moved["pairs only"], 2) == 0.04, moved
"""

CHECKS = {
    "tour.ipynb": TOUR,
    "02-two-atoms.ipynb": TWO_ATOMS,
    "03-liquid-argon.ipynb": LIQUID_ARGON,
    "04-clusters.ipynb": CLUSTERS,
    "05-salt.ipynb": SALT,
    "06-water.ipynb": WATER,
    "07-vibrations.ipynb": VIBRATIONS,
    "08-polymer.ipynb": POLYMER,
    "09-your-own-potential.ipynb": OWN_POTENTIAL,
    "10-inside-the-kernel.ipynb": KERNEL,
    "11-crossing-a-barrier.ipynb": BARRIER,
    "12-a-protein.ipynb": PROTEIN,
    "13-a-copper-wire.ipynb": WIRE,
}
