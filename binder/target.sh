# Compiled kernels are cached per CPU model, and the image is built on another machine than it runs on.
# So both name the same target: AVX2 and FMA, which "generic" would lose.
export NUMBA_CPU_NAME=x86-64-v3
export NUMBA_CPU_FEATURES=
