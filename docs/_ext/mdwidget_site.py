"""What the site adds to Sphinx: the repository's top-level pages, the catalogue, and formulas as MathML."""

import re
from pathlib import Path

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.ext.napoleon import Config, GoogleDocstring
from sphinx.util.docutils import SphinxDirective

import mdwidget as md

ROOT = Path(__file__).parents[2]
TOP_LEVEL_PAGES = {"index": "README.md", "contributing": "CONTRIBUTING.md", "changelog": "CHANGELOG.md"}
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#]+")  # the path of a relative link


def include_top_level_page(app, page, source):
    """Puts a top-level file into its stub in docs/, and keeps the links to and from it right."""
    stubs = {f"../{file}": f"{stub}.md" for stub, file in TOP_LEVEL_PAGES.items()}
    if page in TOP_LEVEL_PAGES:
        path = ROOT / TOP_LEVEL_PAGES[page]
        app.env.note_dependency(path)
        text = LINK.sub(lambda link: f"../{link[0]}".removeprefix("../docs/"), path.read_text("utf-8"))
        source[0] = text + "\n" + source[0].partition("\n")[2]  # its first line is for a git host
    source[0] = LINK.sub(lambda link: stubs.get(link[0], link[0]), source[0])


def format_docstring(app, what, name, member, options, lines):
    """Google's style. As an extension, Napoleon would take all before a property's first colon for a type."""
    lines[:] = GoogleDocstring(lines, Config(napoleon_use_param=False)).lines()


class Catalogue(SphinxDirective):
    """`.. catalogue:: pair` documents each term of `md.__all__` that is of the kind of `md.pair`."""

    required_arguments = 1

    def run(self):
        kind, text = getattr(md, self.arguments[0]).kind, ""
        for name in md.__all__:
            entry = getattr(md, name)
            if isinstance(entry, type(md.LennardJones)) and issubclass(entry.decorator.kind, kind):
                parameters = entry.trace().parameters.items()
                units = [f"`{key}` in {info.unit}" for key, info in parameters if info.unit]
                required = [f"`{key}`" for key, info in parameters if info.default is None]
                text += f".. autofunction:: {name}\n\n"
                for title, items in (("Required", required), ("Units", units)):
                    text += f"   :{title}: {', '.join(items)}\n" if items else ""
                text += "\n"
        return self.parse_text_to_nodes(text)


def mathml(node, display):
    """With TeX's / and |. MathML would space them as it does a plus, and stretch the bar."""
    markup = convert(node.astext(), display=display)
    return re.sub(
        r"<mo( stretchy=.false.)?>(?=&#x000(2F|7C);)", '<mo lspace="0" rspace="0" stretchy="false">', markup
    )


def inline_formula(writer, node):
    writer.body.append(mathml(node, "inline"))
    raise nodes.SkipNode


def block_formula(writer, node):
    writer.body.append(f'<div class="formula">{mathml(node, "block")}</div>')
    raise nodes.SkipNode


def setup(app):
    app.connect("source-read", include_top_level_page)
    app.connect("autodoc-process-docstring", format_docstring)
    app.add_directive("catalogue", Catalogue)
    app.add_html_math_renderer("mathml", (inline_formula, None), (block_formula, None))
    return {"parallel_read_safe": True}
