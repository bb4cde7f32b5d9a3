"""The CPU backend: fixed loops written for Numba, around loops printed as LLVM IR for each set of terms."""
