"""The models, and how they are fitted and checked."""

import runpy
import sys
from pathlib import Path
from typing import Any

from nhl.errors import ForecastError, quoted
from nhl.files import project_root
from nhl.games.clubs import teams_of
from nhl.models.base import MODELS, Draws, Fixtures, Model
from nhl.models.dynamic import Dynamic
from nhl.models.pairwise import Pairwise
from nhl.models.scores import Rates
from nhl.models.shootout import Shootout

__all__ = [
    "MODELS",
    "Draws",
    "Dynamic",
    "Fixtures",
    "Model",
    "Pairwise",
    "Rates",
    "Shootout",
    "get_model",
    "teams_of",
]
type ModelChoice = str | Path | Model | type[Model]


def get_model(model: ModelChoice = "dynamic", priors: dict[str, Any] | None = None) -> Model:
    """A model by name, from the path of a `.py` file, or as given, with some priors changed."""
    if isinstance(model, Model):
        return type(model)(**model.priors | priors) if priors else model
    if not isinstance(model, type):
        model = _from_file(Path(model)) if str(model).endswith(".py") else _by_name(str(model))
    return model(**priors or {})


def _by_name(name: str) -> type[Model]:
    if name not in MODELS:
        raise ForecastError(
            f"Unknown model {quoted(name)}. Use {', '.join(MODELS)}, or the path of a .py file."
        )
    return MODELS[name]


def _from_file(path: Path) -> type[Model]:
    if not path.expanduser().is_file():
        raise ForecastError(f"There is no model file {quoted(path)}.")
    path = path.expanduser().resolve()
    sys.path.append(str(path.parent))  # as for a script, modules beside it can be imported
    try:
        found = runpy.run_path(str(path), run_name="user_model").values()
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
