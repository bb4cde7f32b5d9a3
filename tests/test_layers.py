"""A layer imports only from the layers before it, and only the libraries that are its business."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import mdwidget

ROOT = Path(mdwidget.__file__).parent
LAYERS = ("calculus", "physics", "compiler", "backends", "simulation", "uses", "ui")
HOME_OF_LIBRARY = {
    **dict.fromkeys(("numba", "llvmlite", "cupy", "cupyx", "cuda"), ("backends",)),
    **dict.fromkeys(("ipywidgets", "anywidget", "traitlets", "IPython"), ("ui",)),
    **dict.fromkeys(("matplotlib", "py3Dmol"), ("uses", "ui")),
    **dict.fromkeys(("sympy", "pytest"), ()),
}


def imports(path):
    """Every dotted name that a file imports, inside functions too."""
    package = ".".join(path.relative_to(ROOT.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_every_package_is_a_layer():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    found = [(path.name, name) for path in (ROOT / layer).rglob("*.py") for name in imports(path)]
    assert found
    for file, name in found:
        top, _, rest = name.partition(".")
        if top == "mdwidget":
            assert rest.partition(".")[0] in allowed, f"{file} imports {name}"
        assert layer in HOME_OF_LIBRARY.get(top, LAYERS), f"{file} imports {name}"
