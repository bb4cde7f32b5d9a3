"""Umbrella sampling: runs under biases, called windows, and the free energy that MBAR makes of them."""
