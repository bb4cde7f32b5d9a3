"""Sliders, checkboxes and the other inputs that panels are made of."""
