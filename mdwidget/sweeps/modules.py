"""The user's own modules: which they are, which are sent to workers, and the source of the others."""

import ast
import contextlib
import functools
import hashlib
import importlib
import importlib.metadata
import sys
import sysconfig
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

_NEVER_OWN = {"mdwidget", *sys.stdlib_module_names}
_imports_lock = threading.Lock()
_imported: dict[str, tuple[ModuleSpec | None, str]] = {}  # on a worker: each import, and its source's hash


@functools.lru_cache(maxsize=16384)  # a sweep asks about every imported module
def is_installed_file(file: str | Path) -> bool:
    path = Path(file)
    in_packages = bool({"site-packages", "dist-packages"} & {*path.parts})
    return in_packages or path.is_relative_to(sysconfig.get_path("stdlib"))


def is_users_own(module_name: str | None, file: str | None = None) -> bool:
    """Whether it is a notebook, a script, or a module that is neither Python's nor installed."""
    if (module_name or "").partition(".")[0] in _NEVER_OWN:
        return module_name == "__main__"
    file = file or getattr(sys.modules.get(module_name or ""), "__file__", None)
    if file is None or module_name == "__main__":
        return True
    if is_installed_file(file):
        return False
    path = Path(file)
    root = path.joinpath(*[".."] * (str(module_name).count(".") + (path.stem == "__init__") + 1)).resolve()
    return not any(root.glob("*.dist-info"))  # as by pip install --target


def installed_version(name: str) -> str | None:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return None


def modules_to_send(homes: Collection[str | None], imported: Collection[str]) -> set[str]:
    """The user's modules that go by value, since a worker may lack them or have another state of them.

    A package stays behind if it is installed as editable, has compiled parts, or is among those `imported`
    on the worker, where its classes would exist twice. The `homes` of the two functions go in any case.
    """
    packages: dict[str, dict[str, str | None]] = {}
    for name, module in list(sys.modules.items()):
        if type(module) is ModuleType and name == vars(module).get("__name__") != "__main__":
            packages.setdefault(name.partition(".")[0], {})[name] = vars(module).get("__file__")
    chosen, on_workers = set(), {name.partition(".")[0] for name in imported}
    for top, files in packages.items():
        own = {name for name, file in files.items() if str(file).endswith(".py") and is_users_own(name)}
        chosen |= {name for name in own if name in homes or not _is_package_member(name)}
        only_own = own and all(name in own or file is None for name, file in files.items())
        if only_own and top not in on_workers and installed_version(top) is None:
            chosen |= files.keys()
    return chosen


def _is_package_member(name: str) -> bool:
    return "." in name or "__path__" in vars(sys.modules[name])


class Sources(NamedTuple):
    """The source of the user's modules that workers import from their files."""

    digests: dict[str, str]  # by module. Comments, docstrings and layout do not count.
    texts: set[str]  # their string constants, any of which may name a file


def sources_of(module_names: Iterable[str]) -> Sources:
    """The sources of these modules, their packages and the user's modules that they import, unexecuted."""
    sources, waiting, seen = Sources({}, set()), list(module_names), {""}
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        spec = _spec(name)
        if not (spec and spec.has_location and spec.origin and is_users_own(name, spec.origin)):
            continue
        package = name if spec.submodule_search_locations else name.rpartition(".")[0]
        try:
            content = Path(spec.origin).read_bytes()
        except OSError:  # as in a zip file
            continue
        with contextlib.suppress(SyntaxError, ValueError):  # compiled, or broken: then every byte counts
            tree = ast.parse(content)
            for node in ast.walk(tree):
                if isinstance(body := getattr(node, "body", None), list):
                    body[:] = [statement for statement in body if not _is_docstring(statement)]
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    sources.texts.add(node.value)
                elif isinstance(node, ast.Import):
                    waiting += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom):
                    members = [alias.name for alias in node.names]
                    waiting += imported_names(node.module or "", node.level, members, package)
            content = ast.dump(tree).encode()
        sources.digests[name] = hashlib.sha256(content).hexdigest()
    return sources


def imported_names(module: str, level: int, members: Iterable[str], package: str | None) -> Iterator[str]:
    """The modules that `from module import members` may load, with `level` dots before it."""
    with contextlib.suppress(ImportError):  # it will fail on the worker too
        name = resolve_name("." * level + module, package)
        yield from (name, *(f"{name}.{member}" for member in members))


def _is_docstring(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _spec(name: str) -> ModuleSpec | None:
    """As `find_spec`, but without importing the packages above the module."""
    parent = name.rpartition(".")[0]
    with contextlib.suppress(ImportError, ValueError):
        if not parent:
            return find_spec(name)
        if (above := _spec(parent)) and above.submodule_search_locations:
            return PathFinder.find_spec(name.rpartition(".")[2], list(above.submodule_search_locations))
    return None


@contextlib.contextmanager
def current_imports(digests: Mapping[str, str]) -> Iterator[None]:
    """On a worker that outlives a sweep: import these modules anew if any has changed since its import."""

    def loaded() -> dict[str, ModuleSpec | None]:
        return {name: sys.modules[name].__spec__ for name in digests if name in sys.modules}

    with _imports_lock:
        known = {name: spec for name, spec in loaded().items() if name in _imported}
        if any(_imported[n][0] is spec and _imported[n][1] != digests[n] for n, spec in known.items()):
            for name in digests:
                sys.modules.pop(name, None)
            importlib.invalidate_caches()
    try:
        yield
    finally:
        with _imports_lock:
            for name, spec in loaded().items():
                if name not in _imported or _imported[name][0] is not spec:
                    _imported[name] = spec, digests[name]
