"""Make's variables and the `params` file, checked and turned into notebook parameters."""

import re
from pathlib import Path
from typing import Any

import yaml

from nhl.errors import ForecastError, quoted, require_count
from nhl.pipeline.folders import Json

SEASON_ONLY = ("season", "as_of", "model", "publish", "news")
BACKTEST_ONLY = ("seasons", "models", "odds")
# These choose the run, so they come from the command line alone.
COMMAND_LINE_ONLY = ("season", "as_of", "model", "publish", "results", "offline", "out", "name")
VARIABLES = {
    *COMMAND_LINE_ONLY,
    *BACKTEST_ONLY,
    "params",
    "sims",
    "seed",
    "team",
    "players",
    "news",
}
LEAST = {"sims": 1, "seed": 0, "draws": 10, "tune": 10, "chains": 2}


def variables(words: list[str]) -> dict[str, str]:
    """Make would ignore a typo such as asof=..., and the run would answer another question."""
    pairs = (word.partition("=") for word in words)
    typed = {name: value.strip() for name, _, value in pairs if value.strip()}
    goals = {word for word in words if "=" not in word} - {"dry", "clean"}
    for name in typed:
        if name not in VARIABLES:
            raise ForecastError(f"Unknown variable {quoted(name)}; make help lists them.")
        if name in BACKTEST_ONLY and goals and "backtest" not in goals:
            raise ForecastError(f"Only make backtest reads {name}=; make help lists the others.")
        if name in SEASON_ONLY and goals == {"backtest"}:
            raise ForecastError(f"make backtest does not read {name}=; use seasons= and models=.")
    return typed


def _params_file(path: Path, valid: set[str]) -> Json:
    try:
        params = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise ForecastError(f"Cannot read params {quoted(path)}: {cause}") from error
    if not isinstance(params, dict) or not isinstance(params.get("priors") or {}, dict):
        raise ForecastError(
            f"{quoted(path.name)} must hold lines of `name: value`, with priors under `priors:`."
        )
    for name in params.keys() - valid:
        is_variable = name in COMMAND_LINE_ONLY
        hint = f"give it as make {name}=..." if is_variable else f"use {', '.join(sorted(valid))}"
        raise ForecastError(f"{quoted(path.name)} cannot set {quoted(name)}; {hint}.")
    return {name: value for name, value in params.items() if value is not None}


def _number(value: Any) -> Any:
    """People write 1e6 and 100_000, which YAML and Make both leave as text."""
    spellings = r"-?\d{1,3}(,\d{3})+|-?\d[\d_]*\.?\d*([eE][-+]?\d\d?)?"
    if isinstance(value, str) and re.fullmatch(spellings, value):
        value = float(re.sub(r"[,_]", "", value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def parameters(typed: dict[str, str], declared: set[str]) -> Json:
    """All that the user set for the notebooks. The command line wins over the file."""
    chosen: Json = {name: typed[name] for name in typed if name in declared and name != "offline"}
    if "params" in typed:
        valid = declared - {*COMMAND_LINE_ONLY}
        chosen = _params_file(Path(typed["params"]).expanduser(), valid) | chosen
    for name in chosen.keys() & LEAST.keys():
        chosen[name] = _number(chosen[name])
        require_count(LEAST[name], **{name: chosen[name]})
    if chosen.get("priors"):
        chosen["priors"] = {str(name): _number(value) for name, value in chosen["priors"].items()}
    return chosen
