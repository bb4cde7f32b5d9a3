"""Every notebook is stored clean and runs from top to bottom, and every lesson finds its published number."""

import itertools
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell
from project.lesson_checks import CHECKS

FOLDER = Path(__file__).parents[2] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
LESSONS = [FOLDER / "tour.ipynb", *sorted(FOLDER.glob("[0-9][0-9]-*.ipynb"))]
EXAMPLE_CHECKS = {"peptide.ipynb": "assert difference < 1e-4 and len(sim.interactions) == 5, difference"}
EXAMPLE_CHECKS["equation-of-state.ipynb"] = """
assert len(table) == 8 and table.error.isna().all() and len(comparison) == 3
assert (comparison.energy - comparison.energy_nist).abs().max() < 0.035, comparison
assert (comparison.pressure - comparison.pressure_nist).abs().max() < 0.2, comparison
"""
# Of its 24 points, the corners and those with published values: the rest run the same code in between.
SMALLER_GRID = 'grid = {"temperature": [0.85, 2.0], "density": [0.05, 0.78, 0.82, 0.86]}'

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)

HIDDEN = re.compile(r"<details>(.*?)</details>", re.DOTALL)
FENCE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def read(path):
    return nbformat.read(path, as_version=4)


def prose(path):
    return "\n\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")


def links(path):
    return [target for target in re.findall(r"\]\(([^)#\s]+)", prose(path)) if "://" not in target]


def as_a_student_completes_it(path):
    """The notebook with each hidden solution pasted in where it stands, and the check at the end."""
    notebook = read(path)
    cells = []
    for cell in notebook.cells:
        cells.append(cell)
        if path.name == "equation-of-state.ipynb":
            cell.source = re.sub(r"(?m)^grid = .*", SMALLER_GRID, cell.source)
        if cell.cell_type == "markdown":
            cells += [new_code_cell(code) for code in FENCE.findall("\n".join(HIDDEN.findall(cell.source)))]
    if check := (CHECKS | EXAMPLE_CHECKS).get(path.name):
        cells.append(new_code_cell(check))
    notebook.cells = cells
    return notebook


@each_notebook
def test_no_output_is_stored(path):
    notebook = read(path)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert "widgets" not in notebook.metadata


@each_notebook
def test_its_links_lead_somewhere(path):
    assert [target for target in links(path) if not (FOLDER / target).exists()] == []


def test_there_are_thirteen_lessons_and_each_has_a_check():
    assert len(LESSONS) == 13
    assert set(CHECKS) == {path.name for path in LESSONS}


def test_the_tour_links_every_lesson_and_each_links_the_next():
    assert {path.name for path in LESSONS[1:]} <= set(links(LESSONS[0]))
    for path, following in itertools.pairwise(LESSONS):
        assert following.name in links(path), path.name


@each_lesson
def test_a_lesson_asks_for_a_prediction_then_runs_then_explains(path):
    beats = "".join(
        "R"
        if cell.cell_type == "code"
        else "".join(re.findall(r"(?:\*\*|#+ )(P(?=redict)|E(?=xplain))", cell.source))
        for cell in read(path).cells
    )
    assert len(re.findall("P+R+E", beats)) >= 2, beats


@each_lesson
def test_a_lesson_has_exercises_with_hidden_solutions(path):
    text = prose(path)
    assert re.search(r"^#+ Exercises", text, re.MULTILINE)
    solutions = [hidden for hidden in HIDDEN.findall(text) if FENCE.search(hidden)]
    assert len(solutions) >= 2
    # Without the blank line, Markdown shows the solution's fences as they are typed.
    assert all(re.match(r"\s*<summary>.+</summary>\n\n", hidden) for hidden in HIDDEN.findall(text))


@pytest.mark.slow
@each_notebook
def test_it_runs_with_its_solutions_and_its_check_and_without_warnings(path, tmp_path):
    notebook = NotebookClient(as_a_student_completes_it(path), timeout=300).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert any("application/vnd.jupyter.widget-view+json" in output.get("data", ()) for output in outputs)
