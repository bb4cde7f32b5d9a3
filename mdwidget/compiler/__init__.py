"""From a tuple of interactions to straight-line code. Nothing here knows of devices."""

INTERFACE = ("bind", "cache", "hessian", "interpret", "ir", "print_python", "program", "stencil")
