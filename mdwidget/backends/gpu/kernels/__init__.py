"""Device code, one source for NVIDIA and AMD. It reaches the hardware only through `primitives`."""
