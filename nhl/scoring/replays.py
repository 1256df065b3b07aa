"""Replaying past seasons, each forecast made from earlier games only."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.forecast.odds import MARGINS, chances, markets
from nhl.forecast.seasons import play_out
from nhl.games import calendar, table
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.inference.posterior import model_of
from nhl.inference.refits import SEASON_DRAWS, SEASON_SIMS, posteriors
from nhl.models import Model, ModelChoice
from nhl.models.base import BASELINES, BUILT_IN, SEED, Covariates
from nhl.models.covariates import names_of
from nhl.models.fixtures import prepare
from nhl.progress import bar, say
from nhl.rules import standings
from nhl.rules.eras import rules_of
from nhl.scoring import baselines
from nhl.sources.load import load_history
from nhl.sources.odds_file import read_odds

MODELS = (*BUILT_IN, *BASELINES)
SEASONS = "2022-2026"
GAME_DRAWS = 200
type Seasons = str | int | Iterable[int]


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


def parse_models(models: ModelChoice | Iterable[ModelChoice]) -> dict[str, Model | None]:
    """By name; None for a baseline."""
    if isinstance(models, str):
        models = [models] if Path(models).is_file() else models.replace(",", " ").split()
    chosen: dict[str, Model | None] = {}
    is_list = isinstance(models, Iterable) and not hasattr(models, "attrs")
    for choice in models if is_list else [models]:
        model = None if isinstance(choice, str) and choice in BASELINES else model_of(choice)
        name = model.name if model else str(choice)
        chosen[f"{name}_{len(chosen) + 1}" if name in chosen else name] = model
    return chosen


def _history(
    seasons: list[int], games: pd.DataFrame | None, results: str | Path | None, columns: list[str]
) -> pd.DataFrame:
    if games is None:
        return load_history(seasons[-1], results, columns).games
    if results:
        raise ForecastError("Give games= or results=, not both.")
    return vetted(games)


def replay_season(model: Model, games: pd.DataFrame, season: int, seed: int = SEED) -> pd.DataFrame:
    """The model's chances for each played regular-season game, by id, as of that morning."""
    window = games[games.season.between(season - model.earlier_seasons, season)]
    model, schedule = model.for_games(window), table.regular_season(window, season)
    opening = Morning(season, schedule.date.min())
    blind = prepare(table.cut(schedule, *opening), opening)[(schedule.decided != "").to_numpy()]
    dates, found = list(blind.date.drop_duplicates()), {}
    refits = zip(dates, posteriors(model, window, season, dates, GAME_DRAWS, seed), strict=True)
    # A slow model's fit serves for many days.
    for _, served in itertools.groupby(refits, key=lambda refit: refit[1] and refit[1].morning):
        days, (draws, *_) = zip(*served, strict=True)
        if draws:
            fixtures = blind[blind.date.between(days[0], days[-1])]
            ahead = fixtures.assign(days_ahead=(fixtures.date - draws.morning.date).dt.days)
            found |= dict(
                zip(
                    ahead.game_id,
                    zip(*chances(model, draws, ahead, seed), strict=True),
                    strict=True,
                )
            )
    if not found:
        return pd.DataFrame(columns=["home_win", "overtime", *MARGINS], dtype=float)
    six, grids = zip(*found.values(), strict=True)
    size = max(map(len, grids))
    odds = markets(np.array(six), np.array([np.pad(g, (0, size - len(g))) for g in grids]))
    return odds.assign(overtime=1 - odds.home_reg - odds.away_reg).set_axis(list(found))


def backtest(
    seasons: Seasons = SEASONS,
    models: ModelChoice | Iterable[ModelChoice] = MODELS,
    *,
    games: pd.DataFrame | None = None,
    results: str | Path | None = None,
    odds: str | Path | None = None,
    covariates: Covariates = None,
    seed: int = SEED,
) -> pd.DataFrame:
    """A row for each regular-season game and model: that morning's forecast, and what happened.

    The constant stands in until a model has games enough. `odds` is a file of anyone's forecasts,
    which join as further models on the games that they cover. With `covariates`, each model
    is also scored without them.
    """
    years, chosen = parse_seasons(seasons), parse_models(models)
    games = _history(years, games, results, names_of(covariates))
    for name, model in list(chosen.items()) if covariates else []:
        if model:
            chosen[f"{name} without {', '.join(names_of(covariates))}"] = model
            chosen[name] = model.for_games(games, covariates)
    outside, note = read_odds(odds, games) if odds else (pd.DataFrame(), "")
    if note:
        say(note)
    scored = table.played(games[games.season.isin(years) & (games.game_type == "R")]).set_index(
        "game_id"
    )
    if scored.empty:
        raise ForecastError("Those seasons have no stored results to score.")
    constant = pd.DataFrame(
        {"home_win": baselines.HOME_WIN, "overtime": baselines.OVERTIME}, scored.index
    )
    forecasts = dict.fromkeys(chosen, constant)
    if "elo" in chosen:
        forecasts["elo"] = constant.assign(home_win=baselines.elo(games))
    replays = [
        (name, model, year)
        for name, model in chosen.items()
        if model
        for year in scored.season.unique()
    ]
    for name, model, year in bar("Seasons replayed", replays):
        forecasts[name] = replay_season(model, games, year, seed).combine_first(forecasts[name])
    covered = outside.reindex(scored.index).dropna(axis=1, how="all")
    if odds and covered.empty:
        raise ForecastError(
            f"{quoted(Path(odds).name)} has no forecast of a game in those seasons."
        )
    for name, theirs in covered.items():
        forecasts[f"{name}_file" if name in forecasts else str(name)] = theirs.dropna().to_frame(
            "home_win"
        )
    goals = table.regulation_goals(scored)
    truth = scored[["season", "date"]].assign(
        home_won=(scored.home_goals > scored.away_goals) * 1, margin=abs(goals[:, 0] - goals[:, 1])
    )
    rows = pd.concat(forecasts, names=["model", "game_id"]).reset_index().join(truth, on="game_id")
    rows = rows.reindex(
        columns=[
            "game_id",
            "season",
            "model",
            "home_win",
            "overtime",
            *MARGINS,
            "date",
            "home_won",
            "margin",
        ]
    )
    return rows


def season_forecasts(
    seasons: Seasons = SEASONS,
    model: ModelChoice = "dynamic",
    *,
    games: pd.DataFrame | None = None,
    results: str | Path | None = None,
    seed: int = SEED,
) -> pd.DataFrame:
    """Each club's projection from preseason and from 1 January, beside how it finished.

    2020 is left out, since its season was never finished. A season that began in January has only
    the first of the two.
    """
    years, fitted = parse_seasons(seasons), model_of(model)
    games, rows = _history(years, games, results, []), []
    for season in bar("Seasons projected", years):
        window = games[games.season.between(season - fitted.earlier_seasons, season)]
        if rules_of(season).final_table_by_percentage or not standings.games_left(window).empty:
            continue
        opening, final = window.date[window.season == season].min(), standings.standings(window)
        dates = {"preseason": opening} | (
            {"1 January": pd.Timestamp(season, 1, 1)} if opening.year < season else {}
        )
        fitted = fitted.for_games(window)
        refits = posteriors(fitted, window, season, list(dates.values()), SEASON_DRAWS, seed)
        for (when, date), draws in zip(dates.items(), refits, strict=True):
            if draws is not None:
                odds = play_out(
                    table.cut(window, season, date), fitted, draws, SEASON_SIMS, seed
                ).odds
                odds = odds[["points", "points_low", "points_high", "playoffs"]]
                rows.append(
                    odds.assign(
                        season=season,
                        when=when,
                        final_points=final.pts,
                        made_playoffs=final.seed != "",
                    )
                )
    return pd.concat(rows).reset_index() if rows else pd.DataFrame()
