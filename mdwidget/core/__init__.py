"""The headless API: a simulation, views of its state, and its history."""
