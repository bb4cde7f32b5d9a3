"""The GPU's kernels, and tuples to compile them for. This imports nothing beyond mdwidget and NumPy."""

import ast
import importlib
from pathlib import Path

import numpy as np

import mdwidget as md
from mdwidget.compiler.bind import assemble

FOLDER = Path(md.__file__).parent / "backends" / "gpu" / "kernels"
_NOT_STATIC = {"fused", "tangents", "stencil"}


def kernels_in(module):
    """A kernel is a function with no decorator. The file is only read, so no compiler is needed."""
    body = ast.parse((FOLDER / f"{module}.py").read_text(encoding="utf-8")).body
    names = [node.name for node in body if isinstance(node, ast.FunctionDef) and not node.decorator_list]
    return [f"{module}.{name}" for name in names]


STATIC_KERNELS = [
    name
    for path in sorted(FOLDER.glob("*.py"))
    if path.stem not in _NOT_STATIC
    for name in kernels_in(path.stem)
]


def linked(name, *arguments, **options):
    """The kernel "module.function", linked by the function of `toolchain` that its module needs."""
    from mdwidget.backends.gpu import toolchain

    module, function = name.split(".")
    kernel = getattr(importlib.import_module(f"mdwidget.backends.gpu.kernels.{module}"), function)
    kind = {"fused": "program", "tangents": "curvature", "stencil": "stencil"}.get(module, "static")
    return getattr(toolchain, f"link_{kind}")(kernel, *arguments, **options)


def parts_and_system(*terms):
    positions = np.random.default_rng(0).random((4, 3))
    system = md.System(
        positions,
        (3, 3, 3),
        charge=[1, -1, 1, -1],
        sigma=[0.2, 0.3] * 2,
        epsilon=[1, 2] * 2,
        special=[(0, 1)],
    )
    return {term.name: term.parts_in(system, system.box) for term in terms}, system


def program(*terms):
    return assemble(*parts_and_system(*terms))[0]
