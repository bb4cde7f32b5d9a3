"""Structure files in; trajectories and saved simulations out."""
