"""Code that is appended to each lesson, as a last cell, to check the numbers it found."""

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

CHECKS = {
    "tour.ipynb": TOUR,
    "02-two-atoms.ipynb": TWO_ATOMS,
    "03-liquid-argon.ipynb": LIQUID_ARGON,
    "04-clusters.ipynb": CLUSTERS,
    "05-salt.ipynb": SALT,
}
