"""The `mdwidget` command: open the notebooks, write web pages, compile ahead, or explain the backend."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from .base.atomic import replacing

_TOUR = "tour.ipynb"


def main(argv: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments.insert(0, "open")
    parser = _parser()
    options, unknown = parser.parse_known_args(arguments)
    if options.command == "open":
        _open(options.dir.expanduser().resolve(), unknown)
    elif unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    elif options.command == "warm":
        from mdwidget.warm import warm

        warm()
    elif options.command == "site":
        _site(options.folder.expanduser())
    else:
        from mdwidget.backends.choice import report

        print(report())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mdwidget", description="Molecular dynamics that you can take apart while it runs."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    opener = commands.add_parser(
        "open",
        help="open the notebooks in JupyterLab (the default)",
        epilog="Other options, such as --port 8899 or --no-browser, go to JupyterLab.",
        allow_abbrev=False,
    )
    opener.add_argument(
        "--dir",
        type=Path,
        default="~/mdwidget-notebooks",
        help="the folder for your copies of the notebooks (default: %(default)s)",
    )
    commands.add_parser("warm", help="compile the presets' kernels now, so that nobody waits for them later")
    gallery = commands.add_parser(
        "site", help="write a gallery of the presets as web pages, which need no server"
    )
    gallery.add_argument("folder", type=Path, help="for index.html, and a page for each preset")
    commands.add_parser("doctor", help="say which backend will run, why, and how to get the GPU working")
    return parser


def _site(folder: Path) -> None:
    from mdwidget.ui.page.gallery import write_gallery

    try:
        for path in write_gallery(folder):
            print(f"{path}  {path.stat().st_size / 1e6:.2f} MB", flush=True)
    except OSError as error:
        sys.exit(f"Cannot write the gallery in {folder} ({error}). Choose another folder.")
    print(f"Open {(folder / 'index.html').resolve().as_uri()}, or copy the folder to any web host.")


def _open(folder: Path, lab_options: list[str]) -> None:
    try:
        _copy_notebooks(folder)
    except OSError as error:
        sys.exit(f"Cannot put the notebooks in {folder} ({error}). Choose another folder with --dir.")
    print(f"Your notebooks are in {folder}. Delete one to get a fresh copy next time.", flush=True)

    from jupyterlab.labapp import main as jupyter_lab

    ours = [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url=/lab/tree/{_TOUR}"]
    jupyter_lab(ours + lab_options)  # type: ignore[no-untyped-call]


def _copy_notebooks(folder: Path) -> None:
    """Copy the notebooks that the folder lacks. One that is there may hold the user's work."""
    package = Path(__file__).parent
    # A wheel carries them inside the package; a checkout has them beside it.
    source = package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in source.glob("*.ipynb"):
        if not (folder / notebook.name).exists():
            # Contents only: the installed file may be read-only.
            with replacing(folder / notebook.name) as copy:
                copy.write(notebook.read_bytes())
