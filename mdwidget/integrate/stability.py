"""How large an error of the energy counts as an explosion."""

REFERENCE_STEPS = 1000  # the error is judged over this many steps, so slow drift is no explosion
FLOOR_PER_ATOM = 0.05  # kJ/mol; smaller errors are never an explosion
OF_POTENTIAL = 0.1  # of the terms' energies at the start of those steps, beside all the kinetic energy
OF_KINETIC = 0.25  # of the kinetic energy at their end
