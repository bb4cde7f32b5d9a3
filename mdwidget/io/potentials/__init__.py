"""The potential files of LAMMPS."""
