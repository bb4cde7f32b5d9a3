"""Each page's Python runs in order, as written, in an empty folder. `manual.py` describes the marks.

A comment that is only numbers, as in `# 0.096` or `# -0.2, 0.2, ...`, states what its line prints or assigns,
and must be right to the last digit that it shows.
"""

import ast
import doctest
import re
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from project.manual import PAGES, Page

import mdwidget as md
from mdwidget.backends import choice

PYTHON = ("python", "pycon")
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
STATED = re.compile(rf"\s# ({NUMBER}(?:, {NUMBER})*)(, \.\.\.)?$")


def protein():
    import openmm.app

    lines = (Path(openmm.app.__file__).parent / "data" / "test.pdb").read_text().splitlines()
    peptide = [line for line in lines if line.startswith("ATOM") and line[17:20] != "HOH"]
    return "\n".join([*(line for line in peptide if int(line[22:26]) <= 4), "END", ""])


# What the examples expect a reader to bring.
FILES = {
    "protein.pdb": protein,
    "run.xyz": lambda: "".join(f"2\n\nAr 0 0 0\nAr {x} 0 0\n" for x in (3.6, 3.7, 3.8, 3.9)),
    "dump.xyz": lambda: "3\n\n1 0 0 0\n2 0.96 0 0\n2 -0.24 0.93 0\n",
    "calcite.gro": lambda: (
        "calcite\n    2\n"
        "    1CAL     CA    1   0.000   0.000   0.000\n"
        "    1CAL      C    2   0.320   0.000   0.000\n"
        "   1.00000   1.00000   1.00000\n"
    ),
}


def run(block, scope):
    if block.language == "pycon":
        session = doctest.DocTestParser().get_doctest(block.code, scope, "", str(block.path), block.line - 1)
        assert not doctest.DocTestRunner().run(session).failed
        scope.update(session.globs)
        return
    lines = block.code.splitlines()
    for statement in ast.parse(block.code).body:
        stated = STATED.search(lines[statement.end_lineno - 1])
        ast.increment_lineno(statement, block.line - 1)  # so that a traceback shows the page
        if not stated:
            exec(compile(ast.Module([statement], []), block.path, "exec"), scope)
            continue
        where = f"{block.path.name}:{statement.end_lineno}"
        shown, found = stated[1].split(", "), np.hstack(values_of(statement, block.path, scope)).ravel()
        assert len(found) > len(shown) if stated[2] else len(found) == len(shown), f"{where} gives {found}"
        for text, value in zip(shown, found, strict=False):
            half_a_digit = 0.5 * 10.0 ** Decimal(text).as_tuple().exponent
            assert abs(value - float(text)) <= half_a_digit, f"{where} says {text}, but gives {value}"


def values_of(statement, path, scope):
    """Runs a statement, and gives what it prints, assigns or would show in a notebook."""
    if isinstance(statement, ast.Assign):
        exec(compile(ast.Module([statement], []), path, "exec"), scope)
        return [eval(ast.unparse(statement.targets[0]), scope)]
    assert isinstance(statement, ast.Expr), f"cannot check the value stated at line {statement.end_lineno}"
    printed = isinstance(statement.value, ast.Call) and ast.unparse(statement.value.func) == "print"
    shown = statement.value.args if printed else [statement.value]
    return [eval(compile(ast.Expression(each), path, "eval"), scope) for each in shown]


def cases():
    for page in PAGES:
        marks = {block.mark for block in page.blocks if block.language in PYTHON}
        if None in marks:
            yield pytest.param(page, {None}, id=f"{page}-cpu")
        if "gpu" in marks:
            yield pytest.param(page, {None, "gpu"}, id=f"{page}-gpu", marks=pytest.mark.gpu)


@pytest.fixture
def notebook(monkeypatch, tmp_path):
    """The globals of a new notebook. The widgets that it opens are closed afterwards."""
    monkeypatch.chdir(tmp_path)
    widgets, explore = [], md.explore
    monkeypatch.setattr(md, "explore", lambda *a, **k: widgets.append(explore(*a, **k)) or widgets[-1])
    yield {"__name__": "__main__"}
    for widget in widgets:
        widget.close()
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.mark.slow
@pytest.mark.parametrize(("page", "marks"), list(cases()))
def test_the_examples_run(page, marks, notebook, monkeypatch):
    if "gpu" not in marks:
        monkeypatch.setattr(choice, "_automatic", lambda: choice.choose("cpu"))
    blocks = [block for block in page.blocks if block.language in PYTHON and block.mark in marks]
    for name, text in FILES.items():
        if any(f'"{name}"' in block.code for block in blocks):
            Path(name).write_text(text())
    for block in blocks:
        run(block, notebook)


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_every_block_names_its_language_and_python_compiles(page):
    for block in page.blocks:
        assert block.language in (*PYTHON, "sh", "diff", "text"), f"{block}: fence it with its language"
        if block.language == "python":
            compile("\n" * (block.line - 1) + block.code, block.path, "exec")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```python\nprint(2 / 3)  # 0.66\n```", "page.md:2 says 0.66"),
        ("```python\nx = [1, 2, 3]  # 1, 2\n```", "page.md:2 gives"),
        ("```python\nx = [1, 2, 3]  # 1, 3, ...\n```", "says 3, but gives 2"),
        ("- A list\n\n  ```python\n  1 + 1  # 3\n  ```", "page.md:4 says 3"),
        ("```python\nx = 1\n```\n<!-- check\nassert x == 2, 'hidden'\n-->", "hidden"),
        ("```pycon\n>>> 1 + 1\n3\n```", "failed"),
    ],
    ids=["last digit", "too few", "first few", "in a list", "hidden check", "session"],
)
def test_a_wrong_example_fails(text, complaint, tmp_path):
    (tmp_path / "page.md").write_text(text)
    scope = {}
    with pytest.raises(AssertionError, match=complaint):
        for block in Page(tmp_path / "page.md").blocks:
            run(block, scope)


def test_a_mark_needs_its_reason_and_holds_for_one_block(tmp_path):
    marks = ["<!-- gpu: CuPy -->", "", "<!-- not run: a queue -->", "<!-- not run: -->"]
    (tmp_path / "page.md").write_text(
        "".join(f"{mark}\n```python\npass\n```\n" for mark in marks) + "\n    x"
    )
    blocks = Page(tmp_path / "page.md").blocks
    assert [block.mark for block in blocks] == ["gpu", None, "not run", None, None]
    assert (blocks[-1].language, blocks[-1].code) == ("", "x")
