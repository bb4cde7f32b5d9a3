"""What the host does between steps, as loops that `cpu.simd.translate` compiles."""
