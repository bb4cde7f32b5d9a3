"""`mdwidget site`: a page for each preset, and an index that says what to try."""

import errno
from collections.abc import Iterator
from html import escape
from pathlib import Path

from ... import presets
from ...base.atomic import replacing
from .document import GENERATOR, HEAD, static

_HEAD_BYTES = 1000


def _card(name: str) -> str:
    about = presets.about(name)
    text = escape(about.page_caption or about.caption)
    return f'<li><a href="{name}.html"><b>{escape(about.title)}</b><span>{text}</span></a>'


def write_gallery(folder: Path) -> Iterator[Path]:
    """Gives each file once it is written. It replaces only files that mdwidget wrote."""
    pages, index = {name: folder / f"{name}.html" for name in presets.names()}, folder / "index.html"
    for path in (path for path in (index, *pages.values()) if path.exists()):
        with path.open("rb") as file:
            if GENERATOR.encode() not in file.read(_HEAD_BYTES):
                raise FileExistsError(errno.EEXIST, f"it has a file {path.name} that mdwidget did not write")
    folder.mkdir(parents=True, exist_ok=True)
    for name, path in pages.items():
        presets.load(name, backend="cpu").to_html(path)
        yield path
    cards = "\n".join(map(_card, pages))
    with replacing(index) as file:
        file.write(
            f"""{HEAD}<title>Molecular dynamics that you can take apart</title>
<style>{static("gallery.css")}</style>
<h1>Molecular dynamics that you can take apart</h1>
<p>Each simulation runs in your browser. Untick an interaction, change the temperature, or drag an atom.
<ul>
{cards}
</ul>
<p>Made with mdwidget. Each page is one file: save it, and it works with no network.
""".encode()
        )
    yield index
