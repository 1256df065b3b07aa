"""Replaying past seasons, each forecast made from earlier games only."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.forecast.odds import markets
from nhl.forecast.refits import SEASON_DRAWS, SEASON_SIMS, posteriors
from nhl.forecast.seasons import play_out
from nhl.games import calendar, table
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.models import Model, ModelChoice, get_model
from nhl.models.base import BASELINES, BUILT_IN, SEED, prepare
from nhl.progress import bar, say
from nhl.rules import standings
from nhl.rules.eras import rules_of
from nhl.scoring import baselines
from nhl.sources.load import load_history
from nhl.sources.odds_file import read_odds

MODELS = (*BUILT_IN, *BASELINES)
SEASONS = "2022-2026"
GAME_DRAWS = 200
MARGINS = ["margin_1", "margin_2", "margin_3"]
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
    for choice in models if isinstance(models, Iterable) else [models]:
        model = None if choice in BASELINES else get_model(choice)
        name = model.name if model else str(choice)
        chosen[f"{name}_{len(chosen) + 1}" if name in chosen else name] = model
    return chosen


def _history(
    seasons: list[int], games: pd.DataFrame | None, results: str | Path | None
) -> pd.DataFrame:
    if games is None:
        return load_history(seasons[-1], results).games
    if results:
        raise ForecastError("Give games= or results=, not both.")
    return vetted(games)


def replay_season(model: Model, games: pd.DataFrame, season: int, seed: int = SEED) -> pd.DataFrame:
    """The model's chances for each played regular-season game, by id, as of that morning."""
    window = games[games.season.between(season - model.earlier_seasons, season)]
    schedule = table.regular_season(window, season)
    blind = prepare(
        table.cut(schedule, season, schedule.date.min()), Morning(season, schedule.date.min())
    )
    days = dict(list(blind[(schedule.decided != "").to_numpy()].groupby("date")))
    forecasts = [pd.DataFrame(columns=["home_win", "overtime", *MARGINS], dtype=float)]
    refits = posteriors(model, window, season, list(days), GAME_DRAWS, seed)
    for (date, fixtures), draws in zip(days.items(), refits, strict=True):
        if draws is not None:
            ahead = fixtures.assign(days_ahead=(date - draws.morning.date).days)
            odds = markets(model, draws, ahead, seed).set_axis(fixtures.game_id)
            forecasts.append(odds.assign(overtime=1 - odds.home_reg - odds.away_reg))
    return pd.concat(forecasts, join="inner")


def backtest(
    seasons: Seasons = SEASONS,
    models: ModelChoice | Iterable[ModelChoice] = MODELS,
    *,
    games: pd.DataFrame | None = None,
    results: str | Path | None = None,
    odds: str | Path | None = None,
    seed: int = SEED,
) -> pd.DataFrame:
    """A row for each regular-season game and model: that morning's forecast, and what happened.

    The constant stands in until a model has games enough. `odds` is a file of anyone's forecasts,
    which join as further models on the games that they cover.
    """
    years, chosen = parse_seasons(seasons), parse_models(models)
    games = _history(years, games, results)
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
    for name, chances in covered.items():
        forecasts[f"{name}_file" if name in forecasts else str(name)] = chances.dropna().to_frame(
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
    years, fitted = parse_seasons(seasons), get_model(model)
    games, rows = _history(years, games, results), []
    for season in bar("Seasons projected", years):
        window = games[games.season.between(season - fitted.earlier_seasons, season)]
        if rules_of(season).final_table_by_percentage or not standings.games_left(window).empty:
            continue
        opening, final = window.date[window.season == season].min(), standings.standings(window)
        dates = {"preseason": opening} | (
            {"1 January": pd.Timestamp(season, 1, 1)} if opening.year < season else {}
        )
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
