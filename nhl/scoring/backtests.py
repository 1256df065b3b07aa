"""Backtests: what each model would have said on past mornings, beside what happened."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.forecast.seasons import play_out
from nhl.games import calendar, ids, table
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.inference.posterior import model_of
from nhl.inference.refits import SEASON_DRAWS, SEASON_SIMS, posteriors
from nhl.inference.with_players import box_scores, players_for, with_lineups
from nhl.models import Dynamic, Model, ModelChoice
from nhl.models.base import BASELINES, BUILT_IN, SEED, Covariates
from nhl.models.covariates import names_of
from nhl.progress import bar, say
from nhl.rules import standings
from nhl.rules.eras import rules_of
from nhl.scoring import baselines
from nhl.scoring.replay import AT_PUCK_DROP, FORECASTS, openers, replay_seasons, series_chance
from nhl.sources.box_scores import Players
from nhl.sources.load import load_history
from nhl.sources.odds_file import read_odds

MODELS = (*BUILT_IN, *BASELINES)
SEASONS = "2022-2026"
type Seasons = str | int | Iterable[int]
type Models = ModelChoice | Iterable[ModelChoice]  # a fit stands for its model


class Backtest(NamedTuple):
    """Each has a row for each model and game, or series."""

    regular: pd.DataFrame
    playoffs: pd.DataFrame
    series: pd.DataFrame


def parse_seasons(seasons: Seasons) -> list[int]:
    """2024, "2022-2026", "2019 2021-2023" or a list. Here a dash between full years is a range."""
    words = (
        re.split(r"[ ,]+", str(seasons).strip())
        if isinstance(seasons, str | int | np.integer)
        else map(str, seasons)
    )
    chosen: set[int] = set()
    for word in words:
        ends = word.split("-") if re.fullmatch(r"\d{4}-\d{4}", word) else [word, word]
        first, last = map(calendar.parse_season, (end or "?" for end in ends))
        chosen |= set(range(first, last + 1))
    if not chosen:
        raise ForecastError(f"{quoted(seasons)} holds no season; write a range as {SEASONS}.")
    return sorted(chosen)


def name_seasons(seasons: list[int]) -> str:
    unbroken = len(seasons) > 1 and seasons[-1] - seasons[0] == len(seasons) - 1
    return f"{seasons[0]}-{seasons[-1]}" if unbroken else "_".join(map(str, seasons))


def list_models(models: Models) -> list[Any]:
    if isinstance(models, str):
        return [models] if Path(models).is_file() else models.replace(",", " ").split()
    return [*models] if isinstance(models, Iterable) and not hasattr(models, "attrs") else [models]


def parse_models(models: Models) -> dict[str, Model | None]:
    """By name; None for a baseline."""
    chosen: dict[str, Model | None] = {}
    for choice in list_models(models):
        model = None if isinstance(choice, str) and choice in BASELINES else model_of(choice)
        name = model.name if model else str(choice)
        chosen[f"{name}_{len(chosen) + 1}" if name in chosen else name] = model
    return chosen


def _history(
    seasons: list[int],
    games: pd.DataFrame | None,
    results: str | Path | None,
    players: Players,
    covariates: Covariates = None,
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The games, and the box scores of the seasons that are read."""
    if games is not None and results:
        raise ForecastError("Give games= or results=, not both.")
    if games is None:
        games = load_history(seasons[-1], results, names_of(covariates)).games
    games = vetted(games)
    read = games[games.season.between(seasons[0] - Dynamic.earlier_seasons, seasons[-1])]
    return games, box_scores(Dynamic(), read, players) if len(read) else None


def _from_file(odds: str | Path, games: pd.DataFrame, scored: pd.Index) -> dict[str, pd.DataFrame]:
    outside, note = read_odds(odds, games)
    say(note)
    covered = outside.reindex(scored).dropna(axis=1, how="all")
    if covered.empty:
        raise ForecastError(
            f"{quoted(Path(odds).name)} has no forecast of a game in those seasons."
        )
    return {str(name): own.dropna().to_frame("home_win") for name, own in covered.items()}


def _beside_results(forecasts: dict[str, pd.DataFrame], scored: pd.DataFrame) -> Backtest:
    by_id, goals = scored.set_index("game_id"), table.regulation_goals(scored)
    truth = by_id[["date"]].assign(
        home_won=(by_id.home_goals > by_id.away_goals) * 1,
        margin=np.ptp(goals, axis=1),
        total=(by_id.home_goals + by_id.away_goals).astype(int),
    )
    rows = pd.concat(forecasts, names=["model", "game_id"]).reset_index()
    rows = rows.assign(season=rows.game_id.map(by_id.season)).join(truth, on="game_id")
    known = [AT_PUCK_DROP] if AT_PUCK_DROP in rows and rows[AT_PUCK_DROP].count() else []
    shown = rows.reindex(columns=["game_id", "season", "model", *FORECASTS, *known, *truth])
    is_playoff = rows.game_id.map(by_id.game_type) == "P"

    playoffs = scored[scored.game_type == "P"]
    wins = table.winners(playoffs).groupby(ids.series(playoffs.game_id)).value_counts()
    series = openers(playoffs).rename(columns={"home": "home_ice", "away": "other"})
    series["round"], number = ids.playoff_round(series.game_id), ids.series(series.game_id)
    needed = series["round"].map(ids.wins_needed)
    won, lost = (
        wins.reindex(list(zip(number, series[side], strict=True))).to_numpy() >= needed
        for side in ("home_ice", "other")
    )
    series = series.assign(home_ice_won=won * 1)[won | lost]
    series = series[["game_id", "season", "round", "date", "home_ice", "other", "home_ice_won"]]
    chances = rows[["game_id", "model", "home_ice_wins"]].dropna().merge(series)
    regular, playoffs = (shown[own].reset_index(drop=True) for own in (~is_playoff, is_playoff))
    return Backtest(regular, playoffs, chances)


def backtest_everything(
    seasons: Seasons = SEASONS,
    models: Models = MODELS,
    *,
    games: pd.DataFrame | None = None,
    results: str | Path | None = None,
    players: Players = None,
    covariates: Covariates = None,
    odds: str | Path | None = None,
    seed: int = SEED,
    playoffs: bool = True,
) -> Backtest:
    """Regular-season games, playoff games and series, each as forecast on its first morning.

    The constant stands in until a model has games enough. `odds` is a file of anyone's forecasts,
    which join as further models on the games that they cover. With `covariates`, each model is
    also scored without them.
    """
    years, chosen = parse_seasons(seasons), parse_models(models := list_models(models))
    players = players_for(models[0], players)
    games, rows = _history(years, games, results, players, covariates)
    for name, model in list(chosen.items()) if covariates else []:
        if model:
            chosen[f"{name} without {', '.join(names_of(covariates))}"] = model
            chosen[name] = model.for_games(games, covariates)
    scored = table.played(games[games.season.isin(years) & ((games.game_type == "R") | playoffs)])
    if scored.empty:
        raise ForecastError("Those seasons have no stored results to score.")
    outside = _from_file(odds, games, pd.Index(scored.game_id)) if odds else {}
    usual = {"home_win": baselines.HOME_WIN, "overtime": baselines.OVERTIME}
    constant = pd.DataFrame(usual, scored.game_id).assign(home_ice_wins=np.nan)
    forecasts = dict.fromkeys(chosen, constant)
    if "constant" in chosen:
        series = series_chance(baselines.HOME_WIN, 1 - baselines.HOME_WIN, ids.SERIES_WINS)
        forecasts["constant"] = constant.assign(home_ice_wins=float(series))
    if "elo" in chosen:
        forecasts["elo"] = constant.assign(home_win=baselines.elo(games))
    fitted, played = {n: m for n, m in chosen.items() if m}, list(scored.season.unique())
    for name, replayed in replay_seasons(fitted, games, played, seed, rows, playoffs).items():
        forecasts[name] = replayed.combine_first(forecasts[name])
    forecasts |= {f"{n}_file" if n in forecasts else n: theirs for n, theirs in outside.items()}
    return _beside_results(forecasts, scored)


def backtest(seasons: Seasons = SEASONS, models: Models = MODELS, **options: Any) -> pd.DataFrame:
    """A row for each regular-season game and model: that morning's forecast, and what happened.

    The options are those of `backtest_everything`.
    """
    return backtest_everything(seasons, models, **options, playoffs=False).regular


def season_forecasts(
    seasons: Seasons = SEASONS,
    models: Models = "dynamic",
    *,
    games: pd.DataFrame | None = None,
    results: str | Path | None = None,
    players: Players = None,
    covariates: Covariates = None,
    seed: int = SEED,
) -> pd.DataFrame:
    """Each club's projection from preseason and from 1 January, beside how it finished.

    They are of the first of the `models` that can simulate a season. 2020 is left out, since it was
    never finished. A season that began in January has only the first of the two.
    """
    years, found = parse_seasons(seasons), []
    if not (chosen := next(filter(None, parse_models(models).values()), None)):
        return pd.DataFrame()
    players = players_for(list_models(models)[0], players)
    games, rows = _history(years, games, results, players, covariates)
    for season in bar("Seasons projected", years):
        window = games[games.season.between(season - chosen.earlier_seasons, season)]
        if rules_of(season).final_table_by_percentage or not standings.games_left(window).empty:
            continue
        opening, final = window.date[window.season == season].min(), standings.standings(window)
        happened = {"final_points": final.pts, "made_playoffs": final.seed != ""}
        dates = {"preseason": opening}
        dates |= {"1 January": pd.Timestamp(season, 1, 1)} if opening.year < season else {}
        fitted, mornings = (
            chosen.for_games(window, covariates),
            [Morning(season, d) for d in dates.values()],
        )
        known, lineups = with_lineups(fitted, window, rows, mornings)
        refits = posteriors(fitted, known, season, list(dates.values()), SEASON_DRAWS, seed)
        for when, morning, draws, its_lineups in zip(dates, mornings, refits, lineups, strict=True):
            if draws is not None:
                draws = draws.knowing(its_lineups)
                odds = play_out(table.cut(window, *morning), fitted, draws, SEASON_SIMS, seed).odds
                odds = odds[["points", "points_low", "points_high", "playoffs"]]
                found.append(odds.assign(season=season, when=when, **happened))
    return pd.concat(found).reset_index() if found else pd.DataFrame()
