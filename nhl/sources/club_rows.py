"""Files with a row for each club and game, turned into a row a game."""

from collections.abc import Mapping

import pandas as pd

from nhl.errors import ForecastError
from nhl.sources.cells import TRUTHS, column, convert, is_blank, refuse

AT_HOME = TRUTHS | dict.fromkeys(["home", "h", "vs", "vs."], 1.0)
AT_HOME |= dict.fromkeys(["away", "a", "road", "r", "visitor", "v", "@", "at"], 0.0)
WHOLE_GAME = ("all", "")  # MoneyPuck adds rows for five-on-five, the power play and so on


def is_layout(cells: pd.DataFrame) -> bool:
    return {"team", "venue"} <= set(cells) and not {"home", "away"} <= set(cells)


def by_side(cells: pd.DataFrame, pairs: Mapping[str, tuple[str, str]]) -> pd.DataFrame:
    """Turns the club's and its opponent's columns into the home and the away club's.

    `pairs` gives, for a name such as "{}_goals", the club's own column and the opponent's.
    """
    cells = cells[column(cells, "situation").str.lower().isin(WHOLE_GAME)]
    venue = cells.venue.str.lower()
    if (venue == "@").any():  # then a home game has no mark
        venue = venue.replace("", "home")
    at_home = convert(venue, AT_HOME.__getitem__, "home or away")
    refuse(at_home.isna(), "it does not say whether the club was at home")
    sided = {}
    for name, (own, other) in {"{}": ("team", "opponent"), **pairs}.items():
        if own in cells:
            sided[name.replace("{}", "home")] = cells[own].where(at_home == 1, column(cells, other))
            sided[name.replace("{}", "away")] = cells[own].where(at_home == 0, column(cells, other))
    turned = ["team", "opponent", "venue", *(name for pair in pairs.values() for name in pair)]
    return cells.drop(columns=turned, errors="ignore").assign(**sided)


def joined(cells: pd.DataFrame, games: pd.DataFrame) -> pd.DataFrame:
    """The rows that are alike in `games` as one, under the first one's number."""
    rows = games.index.to_series()
    first = rows.groupby([games[name] for name in games], dropna=False).transform("first")
    cells = cells.loc[games.index]
    by_game = cells.mask(cells.apply(is_blank)).groupby(first)
    facts = list(cells.filter(regex="home_|away_|^(decided|overtime|shootout)$"))
    if (disputed := (by_game[facts].nunique() > 1).any(axis=1)).any():
        numbers = " and ".join(map(str, rows[first == disputed.idxmax()].iloc[:2]))
        raise ForecastError(f"rows {numbers}: they are the same game, and disagree")
    return by_game.first().fillna("")
