"""A fingerprint changes with all that the functions use, and with nothing else."""

import os
import subprocess
import sys
from types import ModuleType

import pytest
from support.sweeps import ENVIRONMENT

import mdwidget as md
from mdwidget.sweeps.fingerprint import fingerprint

NOTEBOOK = """
import collections, contextlib, dataclasses, enum, functools, os, random, re, numba, numpy as np
import pandas as pd, mdwidget as md
from math import sqrt
from numpy.random import rand
steps, names, start, order = 100, {"a", "b", "c"}, np.zeros(3), {"first": 1, "second": 2}
system, term = md.System([[0, 0, 0]], names="CA"), md.Formula("k*r", k=3.0)
frame, masked = pd.DataFrame({"q": [41.5], "label": ["up"]}), np.ma.masked_equal([51, 52], 51)
counts, pattern = collections.defaultdict(lambda: 61), re.compile("x+")
Phase = enum.IntEnum("Phase", "SOLID LIQUID GAS")
phases, integrator = {*Phase}, md.Langevin(0.001, 71.0)
@md.pair
def well(r, depth=1.0): return -depth * r
@md.stencil
def slope(u, i): return u[i + 1] - u[i]
class Base:
    def __len__(self): return 81
@dataclasses.dataclass
class Settings(Base):
    skin: float = 0.25
    def dt(self): return 0.002
    @classmethod
    def friction(cls): return 1.5
    @functools.cached_property
    def tau(self): return 0.75
    @property
    def chain(self): return 91
settings = Settings(0.125)
@functools.cache
def helper(n): return n and helper(n - 1) + 7
@numba.njit
def compiled(x): return x * 11
@functools.singledispatch
def size(x): return 0
size.register(int, lambda x: 12)
@contextlib.contextmanager
def context(): yield 13
def guarded(x):
    try:
        x += 1
        x /= 0
    except ZeroDivisionError:
        return round(x, ndigits=2), f"{x!r}", os.environ.get("SWEEP_STEPS")
guarded.limit = 14
vectorized, bound = np.vectorize(lambda x: x + 15), Settings(16).dt
def outer(scale):
    def measure(sim, every=10):
        terms = system, term, well(), slope, integrator, phases, settings, bound, order, counts, pattern
        helpers = helper(2), compiled, size, context, guarded, vectorized, sqrt, rand, random.random
        return [steps * scale, names, start, frame, masked, terms, helpers, lambda: np.sin(1)]
    return measure
measure = functools.partial(outer(5), every=20)
"""
EDITS = {
    "global": ("100", "200"),
    "type": ("100", "100.0"),
    "set": ('"c"', '"d"'),
    "array": ("zeros", "ones"),
    "dict": ('"second": 2', '"second": 3'),
    "table": ("41.5", "42.5"),
    "text-in-a-table": ('"up"', '"down"'),
    "mask": ("52], 51", "52], 52"),
    "default-of-a-dict": ("61", "62"),
    "pattern": ("x+", "y+"),
    "enum": ("SOLID LIQUID", "LIQUID SOLID"),
    "system": ("0, 0]]", "0, 1]]"),
    "names-of-atoms": ("CA", "CB"),
    "formula": ("k*r", "k/r"),
    "setting": ("k=3.0", "k=4.0"),
    "integrator": ("71.0", "72.0"),
    "interaction": ("-depth", "depth"),
    "its-default": ("depth=1.0", "depth=2.0"),
    "its-name": ("well", "pit"),
    "stencil": ("i + 1", "i + 2"),
    "method": ("0.002", "0.004"),
    "class-method": ("1.5\n", "2.5\n"),
    "base-class": ("81", "82"),
    "field": ("0.25", "0.35"),
    "instance": ("0.125", "0.375"),
    "cached-property": ("0.75", "0.85"),
    "property": ("91", "92"),
    "helper": ("+ 7", "+ 8"),
    "numba": ("* 11", "* 21"),
    "single-dispatch": (": 12", ": 22"),
    "decorated": ("yield 13", "yield 23"),
    "attribute": ("= 14", "= 24"),
    "vectorized": ("+ 15", "+ 25"),
    "bound-method": ("(16)", "(26)"),
    "name-of-a-keyword": ("ndigits", "number"),
    "conversion": ("!r", "!s"),
    "extent-of-try": ("    try:\n        x += 1\n", "    x += 1\n    try:\n"),
    "library": ("from math", "from cmath"),
    "closure": ("outer(5)", "outer(6)"),
    "default": ("every=10", "every=15"),
    "keyword": ("every=20", "every=30"),
    "inner-function": ("np.sin", "np.cos"),
}
NO_EDITS = {
    "docstring": ("def guarded(x):\n", 'def guarded(x):\n    """Divides."""\n'),
    "docstring-of-a-class": ("class Base:\n", 'class Base:\n    """Has a length."""\n'),
    "comment": ("        x += 1\n", "        # first\n\n        x += (\n1)\n"),
    "annotation": ("def helper(n)", "def helper(n: int)"),
    "unused-variable": ("\nmeasure =", "\ndt = sin = 3\nmeasure ="),
    "import-in-another-cell": ("numba, numpy as np", "numba; np = __import__('numpy')"),
    "use": (
        "\nmeasure =",
        "\nsystem.species, helper(3), size(1), vectorized([1]), rand(), repr(frame), Phase(1)\nmeasure =",
    ),
}


def fingerprint_of(source, **variables):
    scope = {"__name__": "__main__", **variables}
    exec(source, scope)
    return fingerprint(scope["measure"]).digest


@pytest.mark.parametrize(("old", "new"), EDITS.values(), ids=EDITS)
def test_an_edit_is_noticed(old, new):
    assert fingerprint_of(NOTEBOOK.replace(old, new)) != fingerprint_of(NOTEBOOK)


@pytest.mark.parametrize(("old", "new"), NO_EDITS.values(), ids=NO_EDITS)
def test_what_does_not_matter_is_no_edit(old, new):
    assert old in NOTEBOOK and fingerprint_of(NOTEBOOK.replace(old, new)) == fingerprint_of(NOTEBOOK)


@pytest.mark.slow
def test_a_new_process_is_no_edit():
    script = f"# A comment\n\n{NOTEBOOK}\nimport {fingerprint.__module__} as f\n"
    script += "print(f.fingerprint(measure).digest)"
    environment = os.environ | ENVIRONMENT | {"PYTHONHASHSEED": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == fingerprint_of(NOTEBOOK)


def test_only_an_environment_variable_that_is_read_counts(monkeypatch):
    before = fingerprint_of(NOTEBOOK)
    monkeypatch.setenv("SWEEP_OTHER", "1")
    assert fingerprint_of(NOTEBOOK) == before
    monkeypatch.setenv("SWEEP_STEPS", "1")
    assert fingerprint_of(NOTEBOOK) != before


def test_the_end_of_a_long_chain_of_helpers_counts():
    chain = "".join(f"def f{n + 1}(): return f{n}()\n" for n in range(500)) + "measure = f500"
    assert fingerprint_of(chain, f0=lambda: 1) != fingerprint_of(chain, f0=lambda: 2)


@pytest.mark.parametrize(
    ("use", "other_counts"),
    [("helpers.a", False), ("getattr(helpers, name)", True), ("(lambda module: module.a)(helpers)", True)],
    ids=["attribute", "by-name", "passed-on"],
)
def test_what_counts_of_a_module(use, other_counts):
    def digest(a, other):
        vars(helpers := ModuleType("helpers")).update(a=a, other=other)
        return fingerprint_of(f"measure = lambda name: {use}", helpers=helpers)

    assert digest(1, 1) != digest(2, 1)
    assert (digest(1, 1) != digest(1, 2)) == other_counts


@pytest.mark.parametrize("own", [md.Langevin, md.build.lattice], ids=["class", "function"])
def test_moving_one_of_our_own_objects_changes_no_key(own, monkeypatch):
    before = fingerprint(own).digest
    moved = own.__module__.rpartition(".")[0] + ".elsewhere"
    if isinstance(own, type):
        monkeypatch.setattr(own, "__module__", moved.replace("integrate", "dynamics"))
    else:
        monkeypatch.setitem(own.__globals__, "__name__", moved)
    assert fingerprint(own).digest == before


def test_our_public_objects_are_told_apart():
    namespaces = md, md.analysis, md.build, md.presets, md.molecular
    public = {id(value): value for home in namespaces for value in map(vars(home).get, home.__all__)}
    assert len({fingerprint(value).digest for value in public.values()}) == len(public)
