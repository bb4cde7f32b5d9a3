"""Code that is appended to each lesson, as a last cell, to check the numbers it found."""

CHECKS = {}
