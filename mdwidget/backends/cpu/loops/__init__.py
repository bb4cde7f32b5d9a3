"""The loops that no program changes, written for Numba. `code` imports them only if the cache lacks one."""
