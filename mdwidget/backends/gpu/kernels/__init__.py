"""Device code. It reaches the hardware only through `primitives`."""
