"""The package's structure: layers that run one way, no circle, declared interfaces and private names."""

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

import pytest

import mdwidget

ROOT = Path(mdwidget.__file__).parent
LAYERS = (
    *("base", "units", "expr", "model", "forces", "cv", "integrate", "relaxation", "compiler", "backends"),
    *("core", "derivatives", "io", "plotting", "observing", "simulation"),
    *("build", "analysis", "importers", "presets", "stencils", "sweeps", "ui"),
    *("__init__", "warm", "cli", "__main__"),
)
HOME_OF_LIBRARY = {
    **dict.fromkeys(("numba", "llvmlite", "cupy", "cupyx", "cuda"), ("backends",)),
    **dict.fromkeys(("ipywidgets", "anywidget", "traitlets", "IPython"), ("ui",)),
    **dict.fromkeys(("matplotlib", "py3Dmol"), ("plotting", "observing", "analysis", "ui", "warm")),
    **dict.fromkeys(("sympy", "pytest"), ()),
}
# These import by name what belongs to the user, on a worker.
IMPORT_BY_NAME = {"sweeps/pickling.py"}
# The only files that use another library's private names. Each has a test that fails when those move.
LIBRARY_INTERNALS = {
    "backends/gpu/cupy_internals.py",
    "backends/gpu/numba_cuda_internals.py",
    "backends/gpu/numba_hip_internals.py",
    "importers/protein/openmm_internals.py",
    "sweeps/no_http.py",
    "sweeps/pickling.py",
    "ui/jupyter/widgets.py",
}
# Public in spite of their underscore, as Python's documentation says.
DOCUMENTED = {"_replace", "_asdict", "_fields", "_make", "_getframe", "_exit"}

PATHS = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}
TREES = {module: ast.parse(path.read_text(encoding="utf-8")) for module, path in PATHS.items()}


def file_of(module):
    return PATHS[module].relative_to(ROOT).as_posix()


def layer_of(module):
    return (*module.split(".")[1:], "__init__")[0]


def find_imports(module):
    """(module, name) of every import, also within functions and under TYPE_CHECKING."""
    package = ".".join(PATHS[module].relative_to(ROOT.parent).parent.parts)
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield (f"{home}.{alias.name}", "") if f"{home}.{alias.name}" in PATHS else (home, alias.name)


IMPORTS = {module: list(find_imports(module)) for module in PATHS}


def own_imports(module):
    return {target for target, _ in IMPORTS[module] if target in PATHS}


def interface(layer):
    for node in TREES[f"mdwidget.{layer}"].body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "INTERFACE":
            return {f"mdwidget.{layer}.{name}" for name in ast.literal_eval(node.value)}
    return set()


def test_every_module_is_in_a_layer():
    assert set(map(layer_of, PATHS)) == set(LAYERS)


def test_there_is_no_import_circle():
    graphlib.TopologicalSorter({module: own_imports(module) for module in PATHS}).prepare()  # raises with one


def test_no_import_is_hidden_from_these_tests():
    hiding = {"import_module", "__import__", "__path__", "spec_from_file_location", "module_from_spec"}
    found = {
        file_of(module)
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if getattr(node, "id", None) in hiding or getattr(node, "attr", None) in hiding
    }
    assert found == IMPORT_BY_NAME


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_from_earlier_layers_and_its_own_libraries(layer):
    for module in (module for module in PATHS if layer_of(module) == layer):
        for target, _ in IMPORTS[module]:
            if target in PATHS:
                assert LAYERS.index(layer_of(target)) <= LAYERS.index(layer), f"{module} imports {target}"
            assert layer in HOME_OF_LIBRARY.get(target.split(".")[0], LAYERS), f"{module} imports {target}"


@pytest.mark.parametrize("layer", [layer for layer in LAYERS if (ROOT / layer).is_dir()])
def test_a_package_declares_exactly_the_modules_that_others_import(layer):
    used = {target for module in PATHS if layer_of(module) != layer for target in own_imports(module)}
    assert {target for target in used if target.startswith(f"mdwidget.{layer}.")} == interface(layer)


def foreign_private_names(module):
    """A subclass may use its base's, through `self`."""
    nodes = list(ast.walk(TREES[module]))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    through_self = [node for node in attributes if ast.unparse(node.value) in ("self", "cls", "super()")]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    own |= {node.attr for node in through_self}
    used = {node.attr for node in attributes} - own | {name for _, name in IMPORTS[module]}
    return {name for name in used - DOCUMENTED if name.startswith("_") and not name.endswith("__")}


def test_no_file_uses_the_private_names_of_another():
    found = {file_of(module): names for module in PATHS if (names := foreign_private_names(module))}
    assert {file: names for file, names in found.items() if file not in LIBRARY_INTERNALS} == {}
