"""Games as models read them: played ones to learn from, and fixtures to forecast."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError
from nhl.games import clubs, ids, table
from nhl.games.table import Morning
from nhl.players.lineups import Nights

USUAL_REST, LONG_REST = 2, 5  # days from one game to the next


class Fixtures:
    """Games to forecast. `games` is their DataFrame, and each column is also an array attribute.

    Besides the columns of a games table, and your own, they have those that `prepare` adds.
    """

    def __init__(self, games: pd.DataFrame, nights: Nights | None = None) -> None:
        self.games, self.nights = games, nights
        self.worked_out: dict[Any, Any] = {}  # for what every batch of draws would repeat

    def __len__(self) -> int:
        return len(self.games)

    def __getitem__(self, column: str) -> Array:
        if column not in self.games:
            raise ForecastError(f"The games to forecast have no column {column!r}.")
        return np.asarray(self.games[column])

    def __getattr__(self, column: str) -> Array:
        if column.startswith("_") or column == "games":
            raise AttributeError(column)
        values = self.__dict__[column] = self[column]
        return values


def _circumstances(games: pd.DataFrame | dict[str, Any]) -> dict[str, Any]:
    playoff = np.asarray(games["game_type"] == "P")
    home_rest, away_rest = np.asarray(games["home_rest"]), np.asarray(games["away_rest"])
    return {
        "home_ice": 1.0 - np.asarray(games["neutral"]),
        # 1 if only the away club played the day before, -1 if only the home club did.
        "fresher": (away_rest == 1) * 1.0 - (home_rest == 1),
        # 1 if only the home club is back from a long break, -1 if only the away club is.
        "rustier": ~playoff * ((home_rest >= LONG_REST) * 1.0 - (away_rest >= LONG_REST)),
        "playoff": playoff * 1.0,
    }


def prepare(games: pd.DataFrame, morning: Morning) -> pd.DataFrame:
    """The games with the columns that models read.

    `home_idx` and `away_idx` number the clubs in alphabetical order of their codes this season.
    `days_ahead` counts from the morning, or from opening night if that is later.
    """
    teams = clubs.teams_of(morning.season)
    number = {clubs.franchise(team, morning.season): idx for idx, team in enumerate(teams)}
    sides = {f"{side}_idx": clubs.franchises(games, side).map(number) for side in ("home", "away")}
    games = table.with_rest(games).assign(**sides).dropna(subset=list(sides))  # a club that folded
    regulation = table.regulation_goals(games.fillna(dict.fromkeys(table.GOALS, 0)))
    opening = games.date[games.season == morning.season].min()
    days_ahead = (games.date - max(morning.date, opening)).dt.days
    return games.astype(dict.fromkeys(sides, int)).assign(
        **_circumstances(games),
        days_ahead=days_ahead.where(games.decided != "", days_ahead.clip(lower=0)),
        home_regulation=regulation[:, 0],
        away_regulation=regulation[:, 1],
        home_won=(games.home_goals > games.away_goals) * 1,
        scheduled=(games.game_type == "R") | (games.decided != ""),
        is_due=(games.game_type == "R") & (games.decided == ""),  # so its covariates must be known
    )


def supposed(
    morning: Morning,
    home_idx: Sequence[int] | Array,
    away_idx: Sequence[int] | Array,
    *,
    days_ahead: int = 0,
    neutral: bool = False,
    playoff: bool = False,
    home_rest: int = USUAL_REST,
    away_rest: int = USUAL_REST,
) -> pd.DataFrame:
    """Prepared games that are on no schedule: a match-up, or a playoff game that may come."""
    teams, date = pd.Index(clubs.teams_of(morning.season)), morning.date + days_ahead * table.DAY
    if days_ahead:  # one date stands for many, so it must not be a special day of the week
        date += (2 - date.day_of_week) % 7 * table.DAY
    games: dict[str, Any] = (
        {"home_idx": home_idx, "away_idx": away_idx, "home": teams[home_idx]}
        | {"away": teams[away_idx], "season": morning.season, "game_type": "P" if playoff else "R"}
        | {"game_id": ids.SUPPOSED_ID, "date": date, "days_ahead": days_ahead, "neutral": neutral}
        | {"home_rest": home_rest, "away_rest": away_rest}
        | dict.fromkeys(["scheduled", "is_due", "postponed"], False)
    )
    return pd.DataFrame(games | _circumstances(games))
