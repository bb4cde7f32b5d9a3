"""From a tuple of interactions to straight-line code. Nothing here knows of devices."""

INTERFACE = ("bind", "cache", "hessian", "interpret", "ir", "program", "stencil")
