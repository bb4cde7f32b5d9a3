"""Sphinx's configuration. Neither building the site nor reading it may need a network."""

import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "docs" / "_ext")]

project = "mdwidget"
release = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
language = "en"

extensions = ["myst_parser", "sphinx.ext.autodoc", "mdwidget_site"]
smartquotes_action = "D"  # dashes only: quotation marks are mostly Python's

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3  # GitHub's anchors, so that one link serves there and here
myst_footnote_transition = False

default_role = "code"  # docstrings quote code as Markdown does
autodoc_member_order = "bysource"
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_math_renderer = "mathml"  # MathJax, the default, comes from a CDN
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_copy_source = html_show_copyright = False
html_show_search_summary = False  # browsers refuse to fetch them from a file:// address
