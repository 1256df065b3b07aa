"""From strengths and league-wide effects to what is seen in a game of the dynamic model.

The filter and the forecasts use these formulas. A test holds them equal to those in `build`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.games import clubs, table
from nhl.games.table import Morning
from nhl.players.settings import COLUMNS, PARTS
from nhl.rules.eras import rules_of

# Each effect's prior mean and sd, and the sd of its step from one season to the next.
LEAGUE = {
    "intercept": (0.92, 0.1, 0.025),
    "home_ice": (0.095, 0.015, 0.004),
    "fatigue": (0.04, 0.01, 0.0),
    "rust": (-0.04, 0.012, 0.0),
    "playoff_scoring": (-0.03, 0.03, 0.0),
    "newcomer": (-0.04, 0.03, 0.0),
    "overtime": (-0.3, 0.15, 0.05),
    "three_on_three": (0.9, 0.3, 0.0),
    "shots_home": (0.08, 0.03, 0.0),
    "shots_fatigue": (0.05, 0.02, 0.0),
    "shots_lead": (0.0, 0.02, 0.0),
    "shots_leading": (-0.05, 0.05, 0.0),
    "skaters": (0.029, 0.003, 0.0),
    "pace": (0.011, 0.003, 0.0),
    "goalie": (0.5, 0.1, 0.0),
    "shots_skaters": (0.03, 0.004, 0.0),
    "comeback_1": (-1.65, 0.2, 0.05),
    "comeback_2": (-1.0, 0.2, 0.05),
    "comeback_3": (-1.5, 0.25, 0.05),
    "empty_net_1": (-0.6, 0.25, 0.08),
    "empty_net_2": (0.0, 0.4, 0.15),
    "empty_net_3": (-1.8, 0.6, 0.25),
    "second_empty_net": (-2.8, 0.4, 0.1),
}
RATE_EFFECTS = ["intercept", "home_ice", "fatigue", "rust", "playoff_scoring"]
LINEUP_EFFECTS = ["skaters", "pace", "goalie"]
SHOT_EFFECTS = ["shots_home", "shots_fatigue", "shots_lead", "shots_leading"]


def has_lineups(games: pd.DataFrame) -> bool:
    return COLUMNS[0] in games


def newcomers(forecast: int, season: int) -> Array:
    """1 for each club of the `forecast` season that is in its first one in `season`."""
    new = clubs.newcomers(season)
    return np.array([clubs.franchise(t, forecast) in new for t in clubs.teams_of(forecast)], float)


def seasons_of(games: pd.DataFrame, morning: Morning) -> Array:
    return np.union1d(games.season, [morning.season]).astype(int)


def observations(games: pd.DataFrame, forecast: int) -> dict[str, Array]:
    """Each game's circumstances and result, with games along the last axis."""
    seasons, season_idx = np.unique(games.season, return_inverse=True)
    new = np.array([newcomers(forecast, season) for season in [*seasons, forecast]])
    goals = games[["home_regulation", "away_regulation"]].to_numpy(dtype=int)
    shots = games[table.SHOTS].to_numpy()
    shots = np.where(shots > 0, shots, np.nan)
    columns = ["home_idx", "away_idx", "home_ice", "fresher", "rustier", "playoff", "home_won"]
    three_on_three = np.array([rules_of(season).three_on_three for season in seasons], float)
    columns += COLUMNS * has_lineups(games)
    return {name: games[name].to_numpy() for name in columns} | {
        "home_new": new[season_idx, games.home_idx],
        "away_new": new[season_idx, games.away_idx],
        "three_on_three": three_on_three[season_idx],
        "goals": goals.T,
        "lead": np.clip(goals[:, 0] - goals[:, 1], -3.0, 3.0),
        "leading": np.sign(goals[:, 0] - goals[:, 1]) * 1.0,
        "has_shots": ~np.isnan(shots).any(axis=1),
        "shot_ratio": np.nan_to_num(np.log(shots[:, 0] / shots[:, 1])),
        "tied": (games.decided != "REG").to_numpy(),
        "shootout": (games.decided == "SO").to_numpy() * 1,
    }


def log_rates(
    home: Sequence[Any], away: Sequence[Any], league: Mapping[str, Any], game: Any
) -> tuple[Any, Any]:
    """`home` and `away` are each club's attack and defence."""
    level = league["intercept"] + league["playoff_scoring"] * game["playoff"]
    edge = league["fatigue"] * game["fresher"] + league["rust"] * game["rustier"]
    log_home = level + league["home_ice"] * game["home_ice"] + edge + home[0] - away[1]
    return log_home, level - edge + away[0] - home[1]


def from_lineup(league: Mapping[str, Any], game: Any, side: str) -> tuple[Any, Any]:
    """What the players who dress add to a side's attack, and to its defence."""
    rating, pace, goalie = (game[f"{side}_{part}"] for part in PARTS)
    skaters, open_play = league["skaters"] * rating, league["pace"] * pace
    return skaters + open_play, skaters - open_play + league["goalie"] * goalie


def expected_shot_ratio(gap: Any, league: Mapping[str, Any], game: Mapping[str, Any]) -> Any:
    """`gap` is the home club's pull on shots, less the away club's."""
    setting = league["shots_home"] * game["home_ice"] + league["shots_fatigue"] * game["fresher"]
    score = league["shots_lead"] * game["lead"] + league["shots_leading"] * game["leading"]
    return gap + setting + score


def overtime_log_odds(league: Mapping[str, Any], three_on_three: Any) -> Any:
    """That a regular-season overtime has a goal."""
    return league["overtime"] + league["three_on_three"] * three_on_three


def tie_slope(priors: Mapping[str, Any], shootout: Any) -> Any:
    """Log odds of winning a tied game, for each unit of the log ratio of the clubs' rates."""
    return priors["shootout_slope"] * shootout + priors["overtime_slope"] * (1 - shootout)


def today(traits: Any, newcomer: Any, loadings: Any, new: Any) -> dict[str, Any]:
    """The variables that forecasts read, from the latest traits (last axes: trait, club)."""
    handicap = newcomer[..., None] * new
    attack, defence = (
        (row[:, None] * traits).sum(axis=-2) + handicap for row in (loadings[0], loadings[1])
    )
    return {"traits": traits, "attack": attack, "defence": defence}
