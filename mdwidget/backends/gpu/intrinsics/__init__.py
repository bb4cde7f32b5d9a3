"""What kernels need of the hardware: portable primitives, and NVIDIA's faster replacements for some."""
