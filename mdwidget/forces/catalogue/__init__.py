"""The built-in interactions, each one energy function."""
