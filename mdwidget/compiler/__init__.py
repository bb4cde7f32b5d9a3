"""From a tuple of interactions, and from a step, to straight-line code. Nothing here knows of devices."""

INTERFACE = (
    "bind", "cache", "hessian", "interpret", "ir", "lowering", "many_body", "print_python", "program",
    "sites", "stage_source", "stages", "stencil", "step", "step_tangent", "timetable", "triplets",
)  # fmt: skip
