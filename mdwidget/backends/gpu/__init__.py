"""Numba-CUDA kernels on CuPy arrays."""
