"""A run's notebooks as HTML that needs no network or scripts, for "How it works"."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import nbformat
from latex2mathml.converter import convert
from markupsafe import Markup
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

TEMPLATE = Path(__file__).parent / "templates/cells.html.j2"


class Chapter(NamedTuple):
    file: str
    title: str
    html: Markup


class _MathML(IPythonRenderer):
    """Browsers draw MathML themselves, where MathJax would have to be downloaded."""

    def block_math(self, body: str) -> str:
        return f'<div class="scrolls" tabindex="0">{convert(body, display="block")}</div>'

    def inline_math(self, body: str) -> str:
        return str(convert(body))


def _markdown(source: str) -> str:
    return str(
        MarkdownWithMath(renderer=_MathML(escape=False, exclude_anchor_links=True)).render(source)
    )


def chapters(notebooks: list[Path], *, is_replay: bool) -> Iterator[Chapter]:
    """In a replay of a past morning, cells tagged `hindsight` lose their output."""
    exporter = HTMLExporter(
        template_file=TEMPLATE.name,
        extra_template_paths=[str(TEMPLATE.parent)],
        filters={"with_mathml": _markdown},
        optimistic_validation=True,  # once, and not after each preprocessor
    )
    for path in notebooks:
        notebook = nbformat.read(path, as_version=4)
        opening = "".join(cell.source for cell in notebook.cells[:1]).partition("\n")[0]
        html = exporter.from_notebook_node(notebook, {"is_replay": is_replay})[0]
        title = opening.removeprefix("# ") if opening.startswith("# ") else path.stem
        yield Chapter(f"how/{path.stem}.html", title, Markup(html))
