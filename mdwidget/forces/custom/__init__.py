"""Terms whose energy is text in the syntax of OpenMM's custom forces, and CMAP."""
