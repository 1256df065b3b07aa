"""The forecasts to beat: a constant, and FiveThirtyEight's Elo rating."""

import math
from collections import defaultdict

import pandas as pd

from nhl.games import clubs, table

HOME_WIN, OVERTIME = 0.54, 0.23
ELO_START, ELO_MEAN, ELO_KEEP = 1500.0, 1505.0, 0.7
ELO_HOME_ICE, ELO_PLAYOFFS, ELO_K = 50, 1.25, 6


def elo(games: pd.DataFrame) -> pd.Series:
    """The home club's chance in each played game, by id, from the games before it."""
    ratings: dict[str, float] = defaultdict(lambda: ELO_START)
    chances = {}
    for _, season in table.played(games).groupby("season"):
        sides = {side: clubs.franchises(season, side) for side in ("home", "away")}
        for game in season.assign(**sides).itertuples():
            home, away = game.home, game.away
            gap = ratings[home] - ratings[away] + ELO_HOME_ICE * (not game.neutral)
            gap *= ELO_PLAYOFFS if game.game_type == "P" else 1
            chance = chances[game.game_id] = 1 / (1 + 10 ** (-gap / 400))
            margin = game.home_goals - game.away_goals
            weight = (0.6686 * math.log(abs(margin)) + 0.8048) * 2.05
            weight /= 0.001 * (gap if margin > 0 else -gap) + 2.05
            change = ELO_K * weight * ((margin > 0) - chance)
            ratings[home] += change
            ratings[away] -= change
        for team, rating in ratings.items():
            ratings[team] = ELO_KEEP * rating + (1 - ELO_KEEP) * ELO_MEAN
    return pd.Series(chances)
