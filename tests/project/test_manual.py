"""What the manual links to, names and tells its reader to type exists."""

import functools
import glob
import json
import re
import shlex
import subprocess
import sys
import tomllib
from urllib.parse import unquote, urlsplit

import pytest
from project.manual import PAGES, ROOT, page_at

import mdwidget as md
from mdwidget import cli

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
EXTRAS = PROJECT["project"]["optional-dependencies"]
MARKERS = {marker.partition(":")[0] for marker in PROJECT["tool"]["pytest"]["ini_options"]["markers"]}
SOURCES = ("mdwidget", "frontend/src", "scripts", "benchmarks", "binder", "notebooks", "tests", "docs")
# Programs of the system or of other projects, whose options are theirs to keep.
OTHERS = ("cd", "export", "source", "sbatch", "ssh", "nvidia-smi", "rocminfo", "dask cuda")
MODULES = ("pip", "venv", "voila", "dask", "pytest", "jupyter", "sphinx", "ruff", "mypy")

each_page = pytest.mark.parametrize("page", PAGES, ids=str)


def targets(page):
    for link in map(urlsplit, page.links):
        if not link.scheme:
            yield (page.path.parent / unquote(link.path)).resolve() if link.path else page.path, link.fragment


@each_page
def test_links_resolve(page):
    for path, anchor in targets(page):
        assert path.exists()
        assert not anchor or unquote(anchor) in page_at(path).anchors, path.name


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert {page.path for page in others} <= {path for path, _ in targets(readme)}


@functools.cache
def files():
    found = [path for folder in SOURCES for path in (ROOT / folder).rglob("*")]
    return [path for path in (*found, *ROOT.glob("*"), *ROOT.glob("frontend/*")) if path.suffix != ".pyc"]


@functools.cache
def python_source():
    return "".join(path.read_text(encoding="utf-8") for path in files() if path.suffix == ".py")


@each_page
def test_what_the_text_names_exists(page):
    for variable in re.findall(r"MDWIDGET_\w+", page.text):
        assert f'"{variable}"' in python_source(), variable
    for span in page.spans:
        for dotted in re.findall(r"(?<![\w./])md((?:\.\w+)+)", span):
            functools.reduce(getattr, dotted.split(".")[1:], md)
        for member in re.findall(r"\bsim\.(\w+)", span):
            assert hasattr(md.Simulation, member), span
        if re.fullmatch(r"[\w/-]+\.(py|ts|css|mjs|ipynb|toml)|[\w-]+/[\w/-]*\.json", span):
            assert any(path.as_posix().endswith(f"/{span}") for path in files()), span


def test_the_architecture_page_has_every_package():
    spans = {span.strip("/") for span in page_at(ROOT / "docs/architecture.md").spans}
    package = ROOT / "mdwidget"
    folders = [path.parent for path in package.glob("*/__init__.py")]
    for path in (*folders, *package.glob("[!_]*.py")):
        assert path.relative_to(package).as_posix() in spans


def commands(page):
    """The simple commands of the shell blocks, and those in the text, as lists of words."""
    blocks = [block.code for block in page.blocks if block.language == "sh" and block.mark != "not run"]
    spans = [
        span
        for span in page.spans
        if re.match(r"(python3?|pip|mdwidget|pytest|npm|bash|dask|sphinx-build) \S", span)
    ]
    for line in "\n".join([*blocks, *spans]).replace("\\\n", " ").splitlines():
        for command in line.split(" && "):
            words = [word for word in shlex.split(command, comments=True) if word != "&"]
            while words and re.match(r"[A-Z_]+=", words[0]):
                words.pop(0)
            if words:
                yield words


@functools.cache
def help_of(*command):
    return subprocess.run(
        [sys.executable, *command], cwd=ROOT, capture_output=True, text=True, check=True
    ).stdout


def options_among(arguments):
    return [word.partition("=")[0] for word in arguments if re.match(r"--?[a-zA-Z]", word)]


def has_options(text, arguments):
    for option in options_among(arguments):
        assert re.search(rf"(?<![\w-]){re.escape(option)}(?![\w-])", text), f"there is no option {option}"


def check_command(program, *arguments):
    program = program.rpartition("/")[2]
    if program in ("python", "python3") and arguments[0] == "-m":
        check_command(*arguments[1:])
    elif program in ("python", "python3", "bash"):
        check_script(*arguments)
    elif program == "mdwidget":
        check_mdwidget(arguments)
    elif program == "sphinx-build":
        check_command("sphinx", *arguments)
    elif program == "npm":
        scripts = json.loads((ROOT / "frontend/package.json").read_text(encoding="utf-8"))["scripts"]
        assert arguments == ("ci",) or arguments[arguments.index("run") + 1] in scripts
    elif program not in OTHERS and " ".join((program, *arguments[:1])) not in OTHERS:
        assert program in MODULES, f"unknown program {program}: mark its block as not run"
        subcommand = arguments[:1] if program in ("pip", "dask", "jupyter") else ()
        if options_among(arguments):
            has_options(help_of("-m", program, *subcommand, "--help"), arguments)
        if program == "pytest" and "-m" in arguments:
            words = set(re.findall(r"\w+", arguments[arguments.index("-m") + 1]))
            assert words - {"not", "and", "or"} <= MARKERS
    for word in arguments:
        if word.startswith(tuple(f"{folder}/" for folder in SOURCES)):
            assert glob.glob(word, root_dir=ROOT), f"there is no {word}"


def check_script(script, *arguments):
    source = (ROOT / script).read_text(encoding="utf-8")
    if script == "scripts/test.py":
        check_command("pytest", *(word for word in arguments if word != "--quick"))
    elif script == "scripts/start.py":
        check_mdwidget(arguments)
    else:
        has_options(source, arguments)


def check_mdwidget(arguments):
    if arguments and not arguments[0].startswith("-"):
        cli._parser().parse_args(arguments)
    elif others := cli._parser().parse_known_args(["open", *arguments])[1]:
        has_options(help_of("-m", "jupyterlab", "--help"), others)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@each_page
def test_commands_exist(page):
    """Most of them install, serve or measure, so they are not run."""
    for block in page.blocks:
        if block.language == "sh":
            subprocess.run(["bash", "-n"], input=block.code, text=True, check=True)
    for words in commands(page):
        check_command(*words)
    for extras in re.findall(r"""(?:mdwidget|["' ]\.)\[([\w, -]+)\]""", page.text):
        assert set(re.split(", ?", extras)) <= EXTRAS.keys()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    "command",
    [
        "python scripts/absent.py",
        "python benchmarks/speed.py --absent",
        "python3 scripts/test.py -m absent",
        "pytest tests/absent",
        "pip install --absent .",
        "mdwidget absent",
        "npm run absent",
        "absent",
    ],
)
def test_a_wrong_command_fails(command):
    with pytest.raises((AssertionError, FileNotFoundError, SystemExit)):
        check_command(*command.split())
