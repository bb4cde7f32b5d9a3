"""Engines that hold the atoms' state and run compiled programs on it."""
