"""The examples on the page about dynamics run."""

import re
from pathlib import Path

from mdwidget.backends import choice

PAGE = Path(__file__).parents[2] / "docs" / "dynamics.md"


def test_the_examples_run(monkeypatch):
    monkeypatch.setattr(choice, "_automatic", lambda: choice.choose("cpu"))
    scope = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL):
        exec(example, scope)
    assert (scope["sim"].step, scope["flat"].step) == (5000, 500)
