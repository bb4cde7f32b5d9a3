"""The manual's examples run, and it names everything that is public."""

import re
from pathlib import Path

import pytest

import mdwidget as md
from mdwidget.backends import choice

MANUAL = Path(__file__).parents[2] / "docs" / "api.md"


@pytest.mark.parametrize("page", ["api.md", "derivatives.md"])
def test_the_examples_run(page, monkeypatch):
    monkeypatch.setattr(choice, "_automatic", lambda: choice.choose("cpu"))
    scope = {}
    for example in re.findall(
        r"```python\n(.*?)```", MANUAL.with_name(page).read_text(encoding="utf-8"), re.DOTALL
    ):
        exec(example, scope)
    assert scope["sim"].step > 0 if page == "api.md" else scope["modes"].wavenumbers[-1] > 0


def test_every_public_name_is_there():
    words = set(re.findall(r"\w+", MANUAL.read_text(encoding="utf-8")))
    assert {name for name in (*md.__all__, *dir(md.Simulation)) if not name.startswith("_")} <= words
