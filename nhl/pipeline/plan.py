"""Which run Make's goals and variables mean: a morning, an experiment or a backtest."""

import json
import os
import re
import sys
from contextlib import redirect_stdout, suppress
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.files import digest, digest_files, project_root, write_text
from nhl.games import calendar, clubs, table
from nhl.inference.checks import FULL_DRAWS
from nhl.inference.posterior import NEEDS_BOX_SCORES
from nhl.models import get_model, is_edited
from nhl.models.base import BUILT_IN, code_digest
from nhl.pipeline import publish, settings
from nhl.pipeline.folders import Folders, Json, folder_name
from nhl.pipeline.inputs import Notebook, notebooks, write_inputs
from nhl.progress import say
from nhl.sources.box_scores import fetch_box_scores, load_players, whole_lineups
from nhl.sources.load import fetch, is_offline, is_yes, load, load_history

LIBRARIES = ("pymc", "pytensor", "nutpie", "arviz", "numba", "numpy", "pandas", "matplotlib")
CHOOSE_THE_MORNING = ("season", "as_of", "model", "team")
# What the notebooks have unless their parameters cells were edited.
USUAL = {"draws": 2500, "tune": 300, "chains": 2, "seed": 1917, "sims": 1_000_000}
USUAL_NONE = ("priors", "covariates", "results", "players", "news")
NOTHING: tuple[object, ...] = (None, "", [], (), {})  # but players = False is a choice


def run_name(as_of: object, morning: table.Morning, model: str) -> str:
    named = str(as_of).strip().lower()
    day = named if named in calendar.NAMED_MORNINGS else f"{morning.date:%Y-%m-%d}"
    return f"{morning.season}/{day}-{folder_name(model)}"


def _typed_into_cells(found: dict[str, Notebook]) -> Json:
    """A parameter counts the same whether it is given to Make or edited in its notebook."""
    edited = {
        name: value
        for goal in publish.MAIN
        for name, value in found[goal].defaults().items()
        if (value != USUAL[name] if name in USUAL else name in USUAL_NONE and value not in NOTHING)
    }
    if unclear := [name for name, value in edited.items() if value is ...]:
        raise ForecastError(f"Write {unclear[0]} in its parameters cell as a plain value.")
    return edited


def _is_published(typed: dict[str, str], parameters: Json) -> bool:
    if not is_yes(typed.get("publish", "")):
        return False
    if "name" in typed:
        raise ForecastError("name= is for an experiment, and publish=1 makes a morning; drop one.")
    if (draws := (USUAL | parameters)["draws"] * (USUAL | parameters)["chains"]) < FULL_DRAWS:
        raise ForecastError(
            f"publish=1 needs draws x chains of {FULL_DRAWS:,} or more: odds from {draws:,} are"
            " too rough to be the morning's. Raise draws, or drop publish=1."
        )
    return True


def _digest_rows(rows: pd.DataFrame | None) -> str | None:
    if rows is None:
        return None
    return digest(int(pd.util.hash_pandas_object(rows, index=False).sum()))


def _season(
    typed: dict[str, str], parameters: Json, goals: list[str], found: dict[str, Notebook]
) -> tuple[str, Json, Json]:
    """The run's name, its facts, and what its steps read."""
    parameters |= _typed_into_cells(found) | parameters
    parameters |= {name: parameters.get(name) for name in ("season", "as_of")}
    is_published = _is_published(typed, parameters)
    model = get_model(parameters.setdefault("model", "dynamic"), parameters.get("priors"))
    as_of, results = parameters["as_of"], parameters.get("results")
    offline, covariates = is_yes(typed.get("offline", "")), parameters.get("covariates", ())
    loaded = load(parameters["season"], as_of, results, offline, model.seasons_to_load, covariates)
    games, morning = loaded.games, table.morning_of(loaded.games)
    parameters["season"] = morning.season
    for name in parameters.keys() & {"team", "club", "home", "away"}:
        parameters[name] = clubs.find(parameters[name], morning.season)
    if "team" in goals and "team" not in parameters:
        raise ForecastError("Name a club, as in make team team=CGY.")
    if goals != ["ingest"]:
        model.training_games(games)  # too few games are refused before any notebook starts
    players, boxes = parameters.get("players"), None
    if model.uses_lineups:
        if "lineups" in goals and players is None and not is_offline(offline):
            fetch_box_scores(morning.season)
        boxes = _digest_rows(load_players(games, players, offline=offline))
    if not boxes and ("lineups" in goals or players or parameters.get("news")):
        raise ForecastError(NEEDS_BOX_SCORES)
    news = [Path(parameters["news"]).expanduser()] if parameters.get("news") else []
    lineups = boxes and digest(boxes, digest_files(news))
    given = {name: value for name, value in parameters.items() if name not in CHOOSE_THE_MORNING}
    if model.name not in BUILT_IN:
        given["model"] = parameters["model"]
    elif model.name == "dynamic" and is_edited(found["fit"].tagged("model")):
        given["model"] = "edited in its notebook"
    is_morning = is_published or not (given or "name" in typed)
    name = run_name(as_of, morning, model.name)
    if not is_morning:
        unnamed = f"experiment-{digest(sorted(given.items()))[:6]}"
        name += f"-{folder_name(typed.get('name', unnamed))}"
    facts = {
        "season": morning.season,
        "as_of": f"{morning.date:%Y-%m-%d}",
        "model": model.name,
        "morning": is_morning,
        "given": given,
        "games_played": len(table.played(games[games.season == morning.season])),
        "own_results": bool(results),
        "lineups": lineups,
        "stale": loaded.is_stale,
        "notes": loaded.notes,
        "moves_latest": is_published or (is_morning and model.name == "dynamic"),
        "current_season": morning.season >= calendar.current_season(),
        "games": table.fingerprint(games[table.COLUMNS]),
    }
    later = loaded.is_finished and table.fingerprint(loaded.known)
    alignment = clubs.alignment(morning.season).to_csv()
    reads: Json = {"all": (table.fingerprint(games), morning, loaded.notes, alignment)}
    reads |= {"fit": (code_digest(model), lineups), "playoffs": later}
    later_boxes = later and boxes and _digest_rows(whole_lineups(loaded.known, players, offline))
    reads["timeline"] = later, later_boxes
    return name, facts, reads


def _backtest(typed: dict[str, str], parameters: Json) -> tuple[str, Json, Json]:
    from nhl.scoring import backtests  # slow to import, and no other plan needs it
    from nhl.sources.odds_file import read_odds

    if parameters.get("priors"):
        raise ForecastError(
            "make backtest does not read priors; set them in a subclass, and use models=FILE.py."
        )
    seasons = backtests.parse_seasons(parameters.get("seasons", backtests.SEASONS))
    models = backtests.parse_models(parameters.get("models", backtests.MODELS))
    loaded = load_history(seasons[-1], parameters.get("results"), parameters.get("covariates", ()))
    odds = [Path(parameters["odds"]).expanduser()] if parameters.get("odds") else []
    notes = loaded.notes + [read_odds(path, loaded.known)[1] for path in odds]
    facts = {"seasons": seasons, "models": list(models), "given": dict(parameters), "notes": notes}
    facts["games"] = table.fingerprint(loaded.games[table.COLUMNS])
    parameters |= {"season": seasons[-1], "as_of": None, "history": True}
    read = loaded.games[loaded.games.season >= seasons[0] - table.EARLIER_SEASONS]
    boxes = _digest_rows(load_players(read, parameters.get("players"), offline=True))
    code = [code_digest(model) for model in models.values() if model]
    reads = {"all": table.fingerprint(loaded.games), "backtest": (digest_files(odds), code, boxes)}
    label = f"-{folder_name(typed['name'])}" if "name" in typed else ""
    return f"backtest/{backtests.name_seasons(seasons)}{label}", facts, reads


def _root(typed: dict[str, str]) -> Path:
    return (project_root() / Path(typed.get("out", "")).expanduser()).resolve()


def _fit_for_make(root: Path) -> str:
    """Make cannot spell a path with spaces or colons, so it gets a link to one."""
    root.mkdir(parents=True, exist_ok=True)
    if not re.fullmatch(r"[\w./-]+", spelled := os.path.relpath(root)):
        link = Path("data", ".out", digest(root))
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(root)
        return str(link)
    return spelled


def chore(name: str, words: list[str]) -> None:
    typed = settings.variables(words)
    if name == "clean":
        publish.clean(_root(typed))
    else:
        fetch(typed.get("season"), offline=is_yes(typed.get("offline", "")))


def plan(kind: str, words: list[str]) -> None:
    """Writes the input files of a "season" or a "backtest", and prints where it is for Make."""
    typed, found = settings.variables(words), notebooks()
    goals = [word for word in words if "=" not in word and word != "dry"]
    for goal in [*publish.MAIN, *goals]:
        if goal not in (*found, "all", "clean", "fetch", "help", "lab", "test", "lint", "bench"):
            raise ForecastError(f"There is no notebook for {quoted(goal)}; see make help.")
    for name in "clean", "fetch":
        if name in goals and "dry" not in words:
            chore(name, words)
    declared = {name for notebook in found.values() for name in notebook.defaults()}
    parameters = settings.parameters(typed, declared)
    with redirect_stdout(sys.stderr):  # a user's model may print
        if kind == "season":
            parameters = {n: v for n, v in parameters.items() if n not in settings.BACKTEST_ONLY}
            name, facts, reads = _season(typed, parameters, goals, found)
        else:
            name, facts, reads = _backtest(typed, parameters)
    run, team = Folders(_root(typed), name), parameters.pop("team", "")
    facts["versions"] = {library: version(library) for library in LIBRARIES}
    reads["all"] = reads["all"], facts["versions"]
    reads["report"] = facts, publish.earlier_morning(run, facts), os.environ.get("NHL_SITE_URL")
    write_text(run.steps / "plan.json", json.dumps(facts, default=str))
    write_inputs(run, parameters, reads)
    for note in facts["notes"]:
        say(note)
    print(_fit_for_make(run.root), name, team)
