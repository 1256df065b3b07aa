"""Make's variables and the `params` file, checked and turned into notebook parameters."""

import os
import re
from pathlib import Path
from typing import Any

from nhl.errors import ForecastError, quoted, require_count
from nhl.files import project_root
from nhl.pipeline.steps import STEPS

# These choose the run, so they come from the command line alone.
COMMAND_LINE_ONLY = ("season", "as_of", "model", "results", "offline", "out")
LEAST = {"sims": 1, "seed": 0, "draws": 10, "tune": 10, "chains": 2}


def variable(name: str) -> str:
    """Make hands its variables over in the environment, so that no shell ever reads them."""
    return os.environ.get(f"NHL_MAKE_{name}", "").strip()


def out_folder() -> Path:
    return (project_root() / Path(variable("out")).expanduser()).resolve()


def refuse_unknown_variables() -> None:
    """Make would ignore a typo such as asof=..., and the run would answer another question."""
    if unknown := variable("unknown").split():
        raise ForecastError(f"Unknown variable {quoted(unknown[0])}; make help lists them.")


def refuse_unread_variables(is_season: bool, is_backtest: bool, is_fetch: bool) -> None:
    """A season and a backtest each have their own variables, and would ignore the other's."""
    if is_backtest and not is_season:
        for name in ["season"] * (not is_fetch) + ["model", "as_of"]:
            if variable(name):
                raise ForecastError(
                    f"make backtest does not read {name}=; use seasons= and models=."
                )
    if (is_season or is_fetch) and not is_backtest:
        for name in "seasons", "models", "odds":
            if variable(name):
                raise ForecastError(
                    f"Only make backtest reads {name}=; make help lists the others."
                )
    if is_backtest and _params_file().get("priors"):
        raise ForecastError(
            "make backtest does not read priors; set them in a subclass, and use models=FILE.py."
        )


def _params_file() -> dict[str, Any]:
    if not variable("params"):
        return {}
    import yaml

    path = Path(variable("params")).expanduser()
    try:
        params = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise ForecastError(
            f"Cannot read params {quoted(path)}: {' '.join(str(error).split())}"
        ) from error
    if not isinstance(params, dict) or not isinstance(params.get("priors") or {}, dict):
        raise ForecastError(
            f"{quoted(path.name)} must hold lines of `name: value`, with priors under `priors:`."
        )
    valid = {name for step in STEPS.values() for name in step.parameters()} - {*COMMAND_LINE_ONLY}
    for name in params.keys() - valid:
        hint = (
            f"give it as make {name}=..."
            if name in COMMAND_LINE_ONLY
            else f"use {', '.join(sorted(valid))}"
        )
        raise ForecastError(f"{quoted(path.name)} cannot set {quoted(name)}; {hint}.")
    return {name: value for name, value in params.items() if value is not None}


def _number(value: Any) -> Any:
    """People write 1e6 and 100_000, which YAML and Make both leave as text."""
    if isinstance(value, str) and re.fullmatch(
        r"-?\d{1,3}(,\d{3})+|-?\d[\d_]*\.?\d*([eE][-+]?\d\d?)?", value
    ):
        value = float(re.sub(r"[,_]", "", value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def parameters() -> dict[str, Any]:
    """Everything that the user set for the notebooks. The command line wins over the file."""
    names = ("sims", "seed", "team", "seasons", "models", "odds", "results", "as_of", "model")
    chosen: dict[str, Any] = _params_file() | {
        name: variable(name) for name in names if variable(name)
    }
    for name in chosen.keys() & LEAST.keys():
        chosen[name] = _number(chosen[name])
        require_count(LEAST[name], **{name: chosen[name]})
    if chosen.get("priors"):
        chosen["priors"] = {str(name): _number(value) for name, value in chosen["priors"].items()}
    return chosen
