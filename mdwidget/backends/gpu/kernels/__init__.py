"""Device code, one source for NVIDIA and AMD. A kernel is a function with no decorator.

It reaches the hardware only through `intrinsics.primitives`, and generated code only through `externals`.
"""
