"""Engines that hold the atoms' state and run compiled programs on it."""

INTERFACE = (
    "choice", "cpu.code", "engine", "gpu.probe", "gpu.stencil", "mesh_curvature", "observer", "stencil",
    "wasm.images", "wasm.numbers", "wasm.recorder",
)  # fmt: skip
