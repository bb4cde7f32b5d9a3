"""Constants in nm, ps, amu, e, kJ/mol and K."""

AVOGADRO = 6.02214076e23
BOLTZMANN = 1.380649e-23 * AVOGADRO / 1000  # kJ/mol/K
COULOMB_CONSTANT = 138.93545764438198  # kJ/mol nm/e^2
LIGHT_SPEED = 0.0299792458  # cm/ps
BAR = AVOGADRO * 1e-25  # one bar in kJ/mol/nm^3
