"""The CPU's kernels as WebAssembly, with the memory that they work on, for a page that has no Python."""
