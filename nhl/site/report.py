"""A run's notebooks as static pages that need no network, scripts or server."""

import shutil
from pathlib import Path
from typing import Any

import nbformat
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

TEMPLATE = Path(__file__).with_name("page.html.j2")


class _MathML(IPythonRenderer):
    """Browsers draw MathML themselves, where MathJax would have to be downloaded."""

    def block_math(self, body: str) -> str:
        return f'<div class="scrolls">{convert(body, display="block")}</div>'

    def inline_math(self, body: str) -> str:
        return str(convert(body))


def _markdown(source: str) -> str:
    return str(
        MarkdownWithMath(renderer=_MathML(escape=False, exclude_anchor_links=True)).render(source)
    )


def _page_name(notebook: Path) -> str:
    words = notebook.stem.split("_")[1:]
    return words[-1] if words[0] == "team" else " ".join(words).capitalize()


def write_report(notebooks: list[Path], downloads: list[Path], report: Path) -> None:
    pages = {f"{p.stem}.html": (_page_name(p), p) for p in notebooks}
    pages = {"index.html": ("Front page", pages["05_playoffs.html"][1])} | pages
    report.mkdir(parents=True, exist_ok=True)
    for path in downloads:
        shutil.copy(path, report)
    exporter = HTMLExporter(
        template_file=TEMPLATE.name,
        extra_template_paths=[str(TEMPLATE.parent)],
        filters={"with_mathml": _markdown},
    )
    for file, (_, path) in pages.items():
        notebook = nbformat.read(path, as_version=4)
        heading = (
            "".join(cell.source for cell in notebook.cells[:1]).partition("\n")[0].lstrip("# ")
        )
        links = {other: name for other, (name, _) in pages.items()}
        resources: dict[str, Any] = {
            "heading": heading,
            "file": file,
            "pages": links,
            "downloads": [p.name for p in downloads],
        }
        (report / file).write_text(
            exporter.from_notebook_node(notebook, resources)[0], encoding="utf-8"
        )
