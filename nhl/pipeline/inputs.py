"""The input file of each notebook: its parameters, under a digest of all else that it reads.

Make compares times, so a file is rewritten only when its content changes.
"""

import ast
import contextlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from nhl.errors import ForecastError
from nhl.files import PACKAGE, digest, digest_files, project_root, write_text
from nhl.pipeline.folders import Folders, Json


@dataclass(frozen=True)
class Notebook:
    name: str
    cells: list[tuple[list[str], str]]  # tags and source; outputs are no input

    def tagged(self, tag: str) -> ast.Module:
        try:
            return ast.parse("\n".join(source for tags, source in self.cells if tag in tags))
        except SyntaxError as error:
            raise ForecastError(f"notebooks/{self.name}.ipynb cannot be read: {error}.") from error

    def defaults(self) -> Json:
        """What its parameters cell sets; None where that is not a plain value."""
        found: Json = {}
        for line in self.tagged("parameters").body:
            if isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
                name = ast.unparse(line.targets[0] if isinstance(line, ast.Assign) else line.target)
                found[name] = None
                with contextlib.suppress(ValueError):
                    found[name] = ast.literal_eval(line.value)
        return found


def notebooks() -> dict[str, Notebook]:
    """Those that Make can run, by goal: NN_goal.ipynb."""
    found = {}
    for path in sorted(project_root().glob("notebooks/[0-9][0-9]_*.ipynb")):
        try:
            cells = json.loads(path.read_bytes())["cells"]
        except ValueError as error:
            raise ForecastError(f"notebooks/{path.name} cannot be read: {error}.") from error
        sources = [(cell["metadata"].get("tags", []), "".join(cell["source"])) for cell in cells]
        found[path.stem[3:]] = Notebook(path.stem, sources)
    return found


def _own_files(notebook: Notebook) -> set[Path]:
    """The user's modules and data: beside the notebooks, or named in one of this one's cells."""
    folder, found = project_root() / "notebooks", {*project_root().glob("*.py")}
    for here, inner, names in folder.walk():
        inner[:] = [name for name in inner if name != "rendered" and name[0] not in "._"]
        found |= {here / name for name in names if name[0] != "." and not name.endswith(".ipynb")}
    for _, source in notebook.cells:
        named = re.findall(r"""["']([^"'\n]{1,200}\.\w{1,8})["']""", source)
        found |= {folder / Path(re.sub("^~/", f"{Path.home()}/", name)) for name in named}
    return {path for path in found if path.is_file()}


def write_inputs(run: Folders, parameters: Json, reads: Json) -> None:
    """`reads` has what else a goal depends on; under "all", what every one does."""
    package = [*PACKAGE.rglob("*.py"), *PACKAGE.glob("site/**/*.*")]
    code = digest_files({path for path in package if path.suffix != ".pyc"})
    for goal, notebook in notebooks().items():
        own = {name: parameters[name] for name in notebook.defaults() if name in parameters}
        files = digest_files(_own_files(notebook))
        content = digest(notebook.cells, code, files, reads["all"], reads.get(goal))
        path, text = run.steps / f"{notebook.name}.yaml", f"# reads {content}\n{yaml.dump(own)}"
        made = [r for r in run.receipts().values() if r.get("inputs") == path.name]
        if not (path.exists() and path.read_text("utf-8") == text and all(map(run.is_whole, made))):
            write_text(path, text)
