"""Before Make runs a graph: which run is meant, and which of its steps are out of date.

Make compares times, but a result here depends on content: games, settings, notebooks and modules.
So each step gets a key that digests all it reads, and a receipt with another key is withdrawn.
"""

from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nhl.errors import ForecastError
from nhl.files import digest, digest_files
from nhl.games import clubs, table
from nhl.models import get_model
from nhl.models.base import code_digest
from nhl.pipeline import settings
from nhl.pipeline.folders import RENDERED, Folders, run_name, source_of
from nhl.pipeline.steps import STEPS, kind
from nhl.sources.load import API_FAILED, load

LIBRARIES = ("pymc", "pytensor", "nutpie", "arviz", "numba", "numpy", "pandas", "matplotlib")


@dataclass
class Plan:
    folders: Folders
    goals: list[str]
    parameters: dict[str, Any]
    inputs: dict[str, object]  # by step: what it reads besides code, parameters and earlier steps
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    games: str = ""
    is_running_season: bool = False

    def needs(self, target: str) -> list[str]:
        """Every step that a target depends on, and then itself."""
        earlier = (step for need in STEPS[kind(target)].needs for step in self.needs(need))
        return list(dict.fromkeys([*earlier, target]))

    def parameters_of(self, target: str) -> dict[str, Any]:
        given = self.parameters | (
            {"team": target.partition("-")[2]} if kind(target) == "team" else {}
        )
        return {name: given[name] for name in STEPS[kind(target)].parameters() if name in given}

    def key(self, target: str, keys: dict[str, str]) -> str:
        step = STEPS[kind(target)]
        # `as_of` and file names are only how the games were found; their content is in `inputs`.
        own = {
            n: v
            for n, v in self.parameters_of(target).items()
            if n not in ("as_of", "results", "model")
        }
        earlier = [keys[need] for need in step.needs]
        return digest(
            step.code_digest(),
            sorted(own.items()),
            self.inputs.get(kind(target)),
            earlier,
            self.facts["versions"],
        )

    def prepare(self) -> dict[str, dict[str, Any]]:
        """Withdraws what is out of date, and returns the orders of each step to run."""
        receipts = self.folders.receipts()
        wanted = list(dict.fromkeys(step for goal in self.goals for step in self.needs(goal)))
        # A report holds whichever optional notebooks are up to date.
        extras = [
            name.removesuffix(".done")
            for name in receipts
            if "report" in wanted and name.startswith(("team", "timeline"))
        ]
        keys: dict[str, str] = {}
        stale: list[str] = []
        for target in sorted({*wanted, *extras}, key=lambda t: (list(STEPS).index(kind(t)), t)):
            if target == "report":
                self.inputs["report"] = sorted(
                    keys[t] for t in keys if t in wanted or t not in stale
                )
            keys[target], receipt = self.key(target, keys), receipts.get(f"{target}.done")
            whole = (
                receipt
                and receipt["key"] == keys[target]
                and all(p.exists() for p in self.folders.files_of(receipt))
            )
            if not whole or set(self.needs(target)) & set(stale):
                stale.append(target)
        for name, receipt in receipts.items():
            target = name.rpartition(".")[0]
            if set(self.needs(target)) & set(stale) or (target == "report" and stale):
                self.folders.withdraw(name, receipt)
        todo = [target for target in wanted if target in stale or (target == "report" and stale)]
        for target in todo:
            for leftover in self.folders[RENDERED].glob(
                f"{STEPS[kind(target)].notebook}*.failed.ipynb"
            ):
                leftover.unlink()
        run = {"root": str(self.folders.root), "name": self.folders.name, "games": self.games}
        return {target: run | {"step": target, "key": keys[target]} for target in todo}


def _versions() -> dict[str, str]:
    return {library: version(library) for library in LIBRARIES}


def plan_season(goals: list[str]) -> Plan:
    parameters = settings.parameters()
    model, as_of = (
        get_model(parameters.get("model", "dynamic"), parameters.get("priors")),
        parameters.get("as_of"),
    )
    games, known = load(
        settings.variable("season"), as_of, parameters.get("results"), False, model.seasons_to_load
    )
    season, date = table.morning_of(games)
    teams = list(clubs.alignment(season).index)
    for name in parameters.keys() & {"team", "club", "home", "away"}:
        parameters[name] = clubs.find(parameters[name], teams)
    if "team" in goals and "team" not in parameters:
        raise ForecastError("Name a club, as in make team team=CGY.")
    if set(goals) - {"ingest", "timeline"}:
        model.training_games(games)  # too few games are refused before any notebook starts
    # Odds are never made without the diagnostics, which is the step that stops a bad fit.
    goals = ["diagnostics"] * bool(set(goals) - {"ingest", "fit", "timeline"}) + goals
    goals = [f"team-{parameters['team']}" if goal == "team" else goal for goal in goals]
    source, later = (
        source_of(games),
        known.attrs["finished"] and table.fingerprint(known),
    )
    inputs: dict[str, object] = {
        "ingest": (
            source,
            [note for note in games.attrs["notes"] if API_FAILED not in note],
            games.attrs.get("playoff_dates"),
            parameters.get("results"),
            clubs.alignment(season).to_csv(),
        ),
        "fit": (code_digest(model), repr(model)),
        "playoffs": later,
        "timeline": (code_digest(model), bool(as_of) or later),
    }
    played = table.played(games[games.season == season])
    facts = {
        "season": season,
        "as_of": f"{date:%Y-%m-%d}",
        "model": model.name,
        "games_played": len(played),
    }
    facts |= {"own_results": "results" in parameters}
    facts |= {"stale": games.attrs["stale"], "notes": games.attrs["notes"], "versions": _versions()}
    folders = Folders(settings.out_folder(), f"{season}/{run_name(as_of, date, model.name)}")
    parameters |= {"season": season, "as_of": as_of, "model": parameters.get("model", "dynamic")}
    goals = sorted(set(goals), key=lambda goal: list(STEPS).index(kind(goal)))
    return Plan(
        folders,
        goals,
        parameters,
        inputs,
        facts,
        games.attrs["notes"],
        source,
        not known.attrs["finished"],
    )


def plan_backtest() -> Plan:
    from nhl.scoring import replays  # slow to import, and no other plan needs it
    from nhl.sources.odds_file import read_odds

    parameters = settings.parameters()
    seasons = replays.parse_seasons(parameters.get("seasons", replays.SEASONS))
    models = replays.parse_models(parameters.get("models", replays.MODELS))
    games, files = replays.history(seasons, parameters.get("results")), []
    if parameters.get("odds"):
        read_odds(parameters["odds"])  # a bad file is refused before any notebook starts
        files.append(Path(parameters["odds"]).expanduser())
    inputs = (
        table.fingerprint(games),
        digest_files(files),
        [code_digest(m) for m in models.values() if m],
    )
    facts = {"seasons": seasons, "models": list(models), "versions": _versions()}
    folders = Folders(settings.out_folder(), f"backtest/{replays.name_seasons(seasons)}")
    return Plan(
        folders, ["backtest"], parameters, {"backtest": inputs}, facts, games.attrs["notes"]
    )
