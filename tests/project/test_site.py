"""The manual builds as a site with no warning and no network, and its reference has what is public."""

import html.parser
import inspect
import re
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from project.manual import PAGES, ROOT

import mdwidget as md

pytestmark = pytest.mark.slow

SPHINX_OFFLINE = """
import os, sys
from sphinx.cmd.build import main

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("the build asked for", arguments, file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(refuse)
sys.exit(main(sys.argv[1:]))
"""
INTERNAL = {"Simulation.stepper", "Simulation.context"}


class Resources(html.parser.HTMLParser):
    """The addresses that a page loads, which leaves out those that it only links to."""

    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        loading = {"src", "srcset", "data", "poster", "action"} | ({"href"} if tag != "a" else set())
        self.found += [value for name, value in attributes if name in loading]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-c", SPHINX_OFFLINE, "-q", "-W", "docs", folder]
    build = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr
    return folder


def test_the_pages_load_only_files_of_the_site(site):
    pages, styles = list(site.glob("*.html")), list(site.rglob("*.css"))
    assert len(pages) > len(PAGES) and styles
    for path in (*pages, *styles):
        text = path.read_text(encoding="utf-8")
        addresses = re.findall(r"""(?:url\(|@import\s*(?=["']))\s*["']?([^"')]*)""", text)
        for address in map(urlsplit, addresses + (Resources(text).found if path in pages else [])):
            if address.scheme != "data":
                assert not address.netloc and (path.parent / address.path).exists(), (path.name, address)


def test_the_reference_has_every_public_name_and_no_other(site):
    text = (site / "reference.html").read_text(encoding="utf-8")
    documented = set(re.findall(r' id="(?:module-)?mdwidget\.([\w.]+)"', text))
    public = {*md.__all__, *(f"Simulation.{name}" for name in dir(md.Simulation) if name[0] != "_")}
    for name in md.__all__:
        if inspect.ismodule(module := getattr(md, name)):
            public |= {f"{name}.{member}" for member in module.__all__}
    assert public - INTERNAL <= documented
    assert {name for name in documented if name.rpartition(".")[0] in ("", "Simulation")} <= public - INTERNAL
    assert "INTERFACE" not in text
    pages = (ROOT / "docs" / f"{name}.md" for name in ("analysis", "steering", "free-energy"))
    guide = "".join(page.read_text(encoding="utf-8") for page in pages)
    members = {name.rpartition(".")[2] for name in documented if name.startswith("analysis.")}
    assert {member for member in members if f"`{member}" not in guide} == set()


def test_formulas_are_typeset(site):
    text = (site / "theory.html").read_text(encoding="utf-8")
    formulas = "".join(re.findall(r"<math.*?</math>", text, re.DOTALL))
    assert "<mfrac>" in formulas and "\\" not in formulas  # an unknown command would stay as it was typed
    assert 'mathvariant="bold"' not in formulas, r"Chromium ignores that: write \mathbf{x}, with braces"
