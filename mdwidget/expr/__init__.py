"""Expression graphs and their derivatives. Nothing here knows of atoms or of Numba."""
