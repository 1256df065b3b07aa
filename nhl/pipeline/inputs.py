"""The input file of each notebook: its parameters, under a digest of all else that it reads.

Make compares times, so a file is rewritten only when its content changes.
"""

import ast
import json
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from nhl.errors import ForecastError
from nhl.files import PACKAGE, digest, digest_files, project_root, write_if_changed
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
        """What its parameters cell sets; `...` where that takes more than arithmetic to tell."""
        found: Json = {}
        for line in self.tagged("parameters").body:
            if isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
                name = ast.unparse(line.targets[0] if isinstance(line, ast.Assign) else line.target)
                try:
                    found[name] = eval(ast.unparse(line.value), {"__builtins__": {"dict": dict}})
                except Exception:
                    found[name] = ...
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
        inner[:] = [name for name in inner if not re.match(r"rendered$|__|\.", name)]
        found |= {here / name for name in names if name[0] != "." and not name.endswith(".ipynb")}
    for _, source in notebook.cells:
        named = re.findall(r"""["']([^"'\n]{1,200}\.\w{1,8})["']""", source)
        found |= {folder / Path(re.sub("^~/", f"{Path.home()}/", name)) for name in named}
    return {path for path in found if path.is_file()}


def write_inputs(run: Folders, parameters: Json, reads: Json) -> None:
    """`reads` has what else a goal depends on; under "all", what every one does."""
    package = [*PACKAGE.rglob("*.py"), *PACKAGE.glob("site/**/*.*")]
    code = digest_files({path for path in package if path.suffix != ".pyc"})
    receipts = run.receipts().values()
    for goal, notebook in notebooks().items():
        own = {name: parameters[name] for name in notebook.defaults() if name in parameters}
        files = digest_files(_own_files(notebook))
        content = digest(notebook.cells, code, files, reads["all"], reads.get(goal))
        path, text = run.steps / f"{notebook.name}.yaml", f"# reads {content}\n{yaml.dump(own)}"
        write_if_changed(path, text)
        if any(its.get("inputs") == path.name and not run.is_whole(its) for its in receipts):
            path.touch()  # Make watches only the rendered notebook, not the tables beside it
