"""The loops that no program changes, for `simd.translate`. `code` imports them only if the cache lacks one."""
