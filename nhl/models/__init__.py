"""Hockey: the models, and what is needed to write another."""

import ast
import copy
import inspect
import json
import runpy
import sys
import textwrap
from pathlib import Path
from typing import Any

from nhl.errors import ForecastError, quoted
from nhl.files import project_root
from nhl.games.clubs import teams_of
from nhl.models.base import Draws, Model
from nhl.models.dynamic import Dynamic
from nhl.models.fixtures import Fixtures
from nhl.models.pairwise import Pairwise
from nhl.models.scores import Rates, late_table, sigmoid
from nhl.models.shootout import Shootout

__all__ = [
    "Draws",
    "Dynamic",
    "Fixtures",
    "Model",
    "Pairwise",
    "Rates",
    "Shootout",
    "get_model",
    "late_table",
    "sigmoid",
    "teams_of",
]
OURS = {model.name: model for model in (Dynamic, Shootout, Pairwise)}
MODEL_FILES = (".py", ".ipynb")
type ModelChoice = str | Path | Model | type[Model]


def get_model(model: ModelChoice = "dynamic", priors: dict[str, Any] | None = None) -> Model:
    """A model by name, from the path of a `.py` file, or as given, with some priors changed."""
    if not isinstance(priors, dict | None):
        raise ForecastError(f'Write priors={{"home_ice_sd": 0.05}}, not {quoted(priors)}.')
    if isinstance(model, Model):
        changed = copy.copy(model)
        Model.__init__(changed, **model.priors | (priors or {}))
        return changed
    if isinstance(model, str | Path) and str(model).endswith(MODEL_FILES):
        model = _from_file(Path(model))
    chosen = OURS.get(model) if isinstance(model, str) else model
    if not (isinstance(chosen, type) and issubclass(chosen, Model)):
        raise ForecastError(
            f"Unknown model {quoted(model)}. Use {', '.join(OURS)}, a subclass of nhl.Model, or"
            " the path of a .py file that has one."
        )
    return chosen(**priors or {})


def _run(path: Path) -> dict[str, Any]:
    """What a script defines, or a notebook's cells that are tagged `model`."""
    if path.suffix == ".py":
        return runpy.run_path(str(path), run_name="user_model")
    cells, names = json.loads(path.read_bytes())["cells"], {"__name__": "user_model"}
    sources = (
        "".join(cell["source"]) for cell in cells if "model" in cell["metadata"].get("tags", [])
    )
    exec("\n".join(["import nhl", *sources]), names)
    return names


def _from_file(path: Path) -> type[Model]:
    if not path.expanduser().is_file():
        raise ForecastError(f"There is no model file {quoted(path)}.")
    path = path.expanduser().resolve()
    sys.path.append(str(path.parent))  # as for a script, modules beside it can be imported
    try:
        found = _run(path).values()
    except Exception as error:
        raise ForecastError(
            f"{quoted(path.name)} failed: {type(error).__name__}: {error}"
        ) from error
    models = [one for one in found if isinstance(one, type) and issubclass(one, Model)]
    own = [model for model in models if model.__module__ == "user_model"]
    if not own:
        raise ForecastError(f"{quoted(path.name)} defines no subclass of nhl.Model.")
    imported = [
        Path(file)
        for m in list(sys.modules.values())
        if (file := getattr(m, "__dict__", {}).get("__file__"))
    ]
    beside = [
        f for f in imported if f.suffix == ".py" and f.parent in (path.parent, project_root())
    ]
    own[-1].files = (path, *beside)
    return own[-1]


def is_edited(cell: ast.Module) -> bool:
    """Whether the fit notebook's model cell is more than a copy of the default model's `build`.

    Comments and layout are no edit.
    """
    ours = ast.parse(textwrap.dedent(inspect.getsource(Dynamic.build)))
    match cell.body:
        case [ast.ClassDef(bases=[base], body=[build], decorator_list=[])]:
            is_dynamic = ast.unparse(base) == "nhl.models.Dynamic"
            return not is_dynamic or _statements(build) != _statements(ours.body[0])
    return bool(cell.body)


def is_changed(in_cell: type[Model]) -> bool:
    """The same of the class that the cell made, which a later cell may have changed too."""
    bare = type(in_cell.__name__, (Dynamic,), {"build": in_cell.build})
    own, usual = ({n: v for n, v in vars(one).items() if n[0] != "_"} for one in (in_cell, bare))
    if in_cell.__bases__ != (Dynamic,) or own != usual:
        return True
    build = textwrap.indent(inspect.getsource(in_cell.build), "    ")
    return is_edited(ast.parse(f"class Edited(nhl.models.Dynamic):\n{build}"))


def _statements(function: ast.stmt) -> list[str]:
    return [ast.dump(line) for line in getattr(function, "body", [])]
