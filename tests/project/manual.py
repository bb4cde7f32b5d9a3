"""The pages of the manual, parsed. Every code block is an example, and must name its language.

Comments that do not show when a page is rendered tell the tests about one:

    <!-- gpu: why -->        before a block that runs only under the `gpu` marker
    <!-- not run: why -->    before a block that is only compiled
    <!-- check               after a block: Python that holds it to what the page says of it
    assert ...
    -->
"""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import mistune

ROOT = Path(__file__).parents[2]
STUBS = {"index.md", "contributing.md", "changelog.md"}  # the site fills these from the top-level files
PATHS = [ROOT / "README.md", ROOT / "CONTRIBUTING.md"]
PATHS += [path for path in sorted((ROOT / "docs").glob("*.md")) if path.name not in STUBS]


@dataclass(frozen=True)
class Block:
    path: Path
    line: int  # of its first line of code
    language: str
    code: str
    mark: str | None = None  # "gpu" or "not run"

    def __str__(self):
        return f"{self.path.name}:{self.line}"


class Page:
    def __init__(self, path):
        self.path, self.text = path, path.read_text(encoding="utf-8")
        self._tokens = list(_walk(mistune.create_markdown(renderer=None, plugins=["table"])(self.text)))
        self.blocks = list(self._blocks())
        self.spans = [token["raw"] for token in self._of("codespan")]
        self.links = [token["attrs"]["url"] for token in self._of("link", "image")]
        self.anchors = list(self._anchors())

    def __str__(self):
        return self.path.name

    def _of(self, *kinds):
        return [token for token in self._tokens if token["type"] in kinds]

    def _blocks(self):
        lines, at, mark = [line.strip() for line in self.text.splitlines()], 0, None
        for token in self._of("block_code", "block_html"):
            code = token["raw"].strip("\n")
            first = code.partition("\n")[0].strip()
            at = next(i for i in range(at, len(lines)) if lines[i].endswith(first))
            if token["type"] == "block_code":
                language = token.get("attrs", {}).get("info", "").partition(" ")[0]
                yield Block(self.path, at + 1, language, code, mark)
                mark = None
            elif check := re.fullmatch(r"<!-- check\n(.*)\n-->", code, re.DOTALL):
                yield Block(self.path, at + 2, "python", check[1], mark)
                mark = None
            elif marked := re.match(r"<!-- (gpu|not run): \w", code):
                mark = marked[1]
            at += code.count("\n") + 1

    def _anchors(self):
        """As GitHub makes them."""
        seen = []
        for heading in self._of("heading"):
            words = "".join(token.get("raw", "") for token in _walk(heading["children"]))
            slug = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            yield f"{slug}-{seen.count(slug)}" if slug in seen else slug
            seen.append(slug)


def _walk(tokens):
    for token in tokens:
        yield token
        yield from _walk(token.get("children", ()))


@functools.cache
def page_at(path):
    return Page(path)


PAGES = [page_at(path) for path in PATHS]
