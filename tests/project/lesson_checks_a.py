"""Code that is appended to each lesson, as a last cell, to check the numbers it found."""

TWO_ATOMS = """
assert round(omega, 4) == round(omega_theory, 4) == 10.6908, omega
assert abs(power - 2) < 0.02, power
assert widest[0.186] < 1.1 and widest.get(0.188, np.inf) > 10, widest
assert sorted(wide.values(), reverse=True) == list(wide.values()), wide
assert np.ptp(euler_energy) > 100 * np.ptp(verlet_energy)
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
    "02-two-atoms.ipynb": TWO_ATOMS,
    "04-clusters.ipynb": CLUSTERS,
    "05-salt.ipynb": SALT,
}
