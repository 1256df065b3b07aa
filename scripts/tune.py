"""Tune the dynamic model's settings, or measure what each input is worth. Seasons to 2021 only.

python scripts/tune.py settings GAMES_WITH_SHOTS.csv
python scripts/tune.py inputs GAMES_WITH_SHOTS.csv
python scripts/tune.py players GAMES_WITH_SHOTS.csv BOX_SCORES
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from nhl.games import table
from nhl.inference.filter import filtered
from nhl.models import Dynamic, Fixtures, scores
from nhl.models.effects import LEAGUE
from nhl.models.fixtures import prepare
from nhl.models.scores import LATE_GAME
from nhl.players.settings import AVERAGES, SETTINGS
from nhl.scoring.replay import AT_PUCK_DROP, replay_season
from nhl.sources.box_scores import load_players
from nhl.sources.load import load_history

SCORED = range(2010, 2022)
# `shots_sd` is the spread seen in the data, and the two slopes barely move the loss.
TUNED = [
    name
    for name in Dynamic.defaults
    if name.startswith(("control", "form", "finishing", "goaltending"))
]
SCORE_WEIGHT = 0.5  # whole scores say more about the settings than winners alone do
NUDGE = 0.01
type Settings = dict[str, float]


def losses(games: pd.DataFrame, settings: Settings) -> np.ndarray:
    """Each scored game's log loss on the winner and on the score, from one pass of the filter."""
    model, last = Dynamic(**settings), table.morning_of(games)
    prepared = prepare(games, last).assign(days_ahead=0)
    days = list(
        prepared[prepared.season.isin(SCORED) & (prepared.playoff == 0)].groupby(["season", "date"])
    )
    refits = filtered(model, prepared, [table.Morning(*key) for key, _ in days], 20, 0)
    winner, score = [], []
    with threadpool_limits(1):
        for (_, day), draws in zip(days, refits, strict=True):
            rates = model.rates(draws, Fixtures(day), np.random.default_rng(0))
            arrays = rates.arrays(rates.home.shape)
            home_win = (
                scores.outcome_chances(arrays, np.zeros(len(day), bool))[:, :3].sum(1).mean(0)
            )
            winner += list(np.where(day.home_won, home_win, 1 - home_win))
            score += list(
                scores.score_grids(arrays)[
                    range(len(day)), day.home_regulation, day.away_regulation
                ]
            )
    return -np.log([winner, score])


def objective(games: pd.DataFrame, settings: Settings) -> np.ndarray:
    """One model serves with and without shots, so both count."""
    both = losses(games, settings), losses(without(games, table.SHOTS + table.EMPTY_NET), settings)
    return (np.hstack(both) * [[1], [SCORE_WEIGHT]]).ravel()


def without(games: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return games.assign(**dict.fromkeys(columns, np.nan))


def tune(games: pd.DataFrame, pool: ProcessPoolExecutor) -> None:
    """Damped Gauss-Newton steps on the logs of the settings."""
    settings = {name: Dynamic.defaults[name] for name in TUNED}
    for _ in range(4):
        trials = [settings] + [settings | {name: settings[name] * np.exp(NUDGE)} for name in TUNED]
        loss, *nudged = pool.map(objective, [games] * len(trials), trials)
        slopes = (np.array(nudged) - loss) / NUDGE
        step = np.linalg.solve(slopes @ slopes.T + 10 * np.eye(len(TUNED)), -slopes.sum(axis=1))
        print(
            f"{loss.sum():.2f}",
            {name: float(f"{value:.2g}") for name, value in settings.items()},
            flush=True,
        )
        settings = {
            name: settings[name] * np.exp(change) for name, change in zip(TUNED, step, strict=True)
        }


def winner_losses(games: pd.DataFrame, settings: Settings) -> pd.Series:
    """As the backtest measures it, each season from its own window of earlier ones."""
    home_win = pd.concat(
        [replay_season(Dynamic(**settings), games, season) for season in SCORED]
    ).home_win
    played = games.set_index("game_id").loc[home_win.index]
    return -np.log(home_win.where(played.home_goals > played.away_goals, 1 - home_win))


def fixed_at(value: float, *effects: str) -> Settings:
    parts = {"mean": value, "sd": 1e-6, "step": 0.0}
    return {f"{effect}_{part}": setting for effect in effects for part, setting in parts.items()}


def inputs(games: pd.DataFrame, pool: ProcessPoolExecutor) -> None:
    lead = [effect for effect in LEAGUE if effect.startswith("shots_lead")]
    drift = [name for name in TUNED if name.endswith("daily_sd")]
    taken_away = {
        "nothing": (games, {}),
        "shots and empty-net goals": (without(games, table.SHOTS + table.EMPTY_NET), {}),
        "empty-net goals": (without(games, table.EMPTY_NET), {}),
        "playoff games": (games[games.game_type == "R"], {}),
        "home ice": (games, fixed_at(0, "home_ice", "shots_home")),
        "back-to-backs": (games, fixed_at(0, "fatigue", "shots_fatigue")),
        "long breaks": (games, fixed_at(0, "rust")),
        "the score's effect on shots": (games, fixed_at(0, *lead)),
        "the late game": (without(games, table.EMPTY_NET), fixed_at(-9, *LATE_GAME)),
        "form": (games, {"form_daily_sd": 1e-6}),
        "all drift within a season": (games, dict.fromkeys(drift, 1e-6)),
        "carry-over": (games, {name: 0.0 for name in TUNED if name.endswith("keep")}),
        "skill in overtime and shootouts": (games, {"overtime_slope": 0, "shootout_slope": 0}),
    }
    full, *others = pool.map(winner_losses, *zip(*taken_away.values(), strict=True))
    print(f"whole model: {full.mean():.5f}")
    for name, loss in zip(list(taken_away)[1:], others, strict=True):
        print(f"without {name}: {(loss - full).mean():+.5f} +- {(loss - full).sem():.5f}")


def lineup_losses(games: pd.DataFrame, without_it: str | Settings) -> pd.DataFrame:
    """That morning and at puck drop, with some priors changed or a part of the ratings left out."""
    usual, box_scores = (dict(AVERAGES), dict(SETTINGS)), load_players(games, sys.argv[3])
    if isinstance(without_it, str) and without_it in AVERAGES:
        AVERAGES[without_it] = AVERAGES[without_it]._replace(worth=0.0)
    elif isinstance(without_it, str):
        SETTINGS[without_it] = 0.0
    model = Dynamic(**{} if isinstance(without_it, str) else without_it)
    replays = [replay_season(model, games, season, players=box_scores) for season in SCORED]
    AVERAGES.update(usual[0])
    SETTINGS.update(usual[1])
    chances = pd.concat(replays)[["home_win", AT_PUCK_DROP]]
    played = games.set_index("game_id").loc[chances.index]
    return -np.log(chances.where(played.home_goals > played.away_goals, 1 - chances, axis=0))


def players(games: pd.DataFrame, pool: ProcessPoolExecutor) -> None:
    taken_away = {"nothing": {}, "skaters": fixed_at(0, "skaters", "shots_skaters", "pace")}
    taken_away |= {"goalies": fixed_at(0, "goalie"), "a goalie's share of starts": "trust"}
    taken_away |= {name: name for name in ("minutes", "star", "points", "plus_minus", "youth")}
    full, *others = pool.map(lineup_losses, [games] * len(taken_away), taken_away.values())
    print(f"whole model: {full.mean().round(5).tolist()}")
    for name, loss in zip(list(taken_away)[1:], others, strict=True):
        gaps = (f"{gap.mean():+.5f} +- {gap.sem():.5f}" for _, gap in (loss - full).items())
        print(f"without {name}:", *gaps)


if __name__ == "__main__":
    with ProcessPoolExecutor() as workers:
        history = load_history(SCORED[-1], sys.argv[2]).games
        {"settings": tune, "inputs": inputs, "players": players}[sys.argv[1]](history, workers)
