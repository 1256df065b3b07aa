"""Rows that no stored game stands for: playoff games, or a whole season that is not stored."""

import numpy as np
import pandas as pd

from nhl.errors import ForecastError
from nhl.games import ids, table
from nhl.rules.standings import series
from nhl.sources.cells import refuse

SHORTEST_SERIES = 4
MOST_MISSING = 10  # regular-season results, when the playoffs have begun


def _last_day(season: pd.DataFrame) -> pd.Timestamp:
    """Of the regular season, in a file that may go on into the playoffs without saying so."""
    by_club = season.melt("date", ["home", "away"], value_name="club").groupby("club").date
    games = by_club.size()
    usual = games.mode().min()  # the clubs that miss the playoffs
    if games.max() < usual + 2 * SHORTEST_SERIES:
        return season.date.max()
    return by_club.max()[games <= usual].max()


def _playoff_id(game: pd.Series, playoffs: pd.DataFrame) -> int:
    """The next id in that series; a new series takes a free slot in the round after its last."""
    involved = playoffs[["home", "away"]].isin([game.home, game.away])
    if involved.all(axis=1).any():
        return int(playoffs.game_id[involved.all(axis=1)].max()) + 1
    last_round = max([0, *table.playoff_round(playoffs[involved.any(axis=1)])])
    first_id = ids.game_id(game.season, ids.PLAYOFF, 100 * (int(last_round) + 1) + 11)
    free = (
        first for first in range(first_id, first_id + 90, 10) if first not in {*playoffs.game_id}
    )
    return int(next(free, first_id))


def typed(stored: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """The rows' game types. One that is not given is P after the regular season."""
    ends = {
        season: max(table.regular_season(stored, season).date, default=None) or _last_day(new)
        for season, new in rows.groupby("season")
    }
    late = rows.date > pd.to_datetime(rows.season.map(ends))
    return rows.game_type.fillna(late.map({True: "P", False: "R"}).astype("str"))


def _no_such_game(row: pd.Series, schedule: pd.DataFrame) -> ForecastError:
    dates = schedule.date[(schedule.home == row.home) & (schedule.away == row.away)]
    cause = f"the schedule has no such game ({row.away} at {row.home}, {row.date:%Y-%m-%d})"
    if len(dates):
        nearest = dates[(dates - row.date).abs().idxmin()]
        cause += (
            f", or the file lists it twice; if that of {nearest:%Y-%m-%d} moved, give its game_id"
        )
    return ForecastError(f"row {row.name}: {cause}")


def numbered(stored: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that are new games, each with an id."""
    added = [rows.iloc[:0]]
    for season, new in rows.sort_values("date", kind="stable").groupby("season"):
        schedule, regular = table.regular_season(stored, season), new[new.game_type == "R"]
        if schedule.empty:
            # A postponed game is listed again on its new date.
            again = regular.duplicated(["home", "away"], keep="last")
            regular = regular[~(again & (regular.postponed == 1) & regular.game_id.isna())]
            numbers = ids.game_id(season, ids.REGULAR, 1 + np.arange(len(regular)))
            unused = np.setdiff1d(numbers, regular.game_id)[: regular.game_id.isna().sum()]
            regular.loc[regular.game_id.isna(), "game_id"] = unused
            added.append(regular)
        elif len(extra := table.played(regular)):
            raise _no_such_game(extra.iloc[0], schedule)
        playoffs = stored[(stored.season == season) & (stored.game_type == "P")]
        for number, game in table.played(new[new.game_type == "P"]).iterrows():
            game_id = _playoff_id(game, playoffs) if pd.isna(game.game_id) else game.game_id
            too_late = ids.game_of_series(game_id) > 7 or ids.playoff_round(game_id) > 4
            if too_late or (playoffs.game_id == game_id).any():
                raise ForecastError(f"row {number}: the playoffs have no room for this game")
            added.append(new.loc[[number]].assign(game_id=game_id))
            playoffs = pd.concat([playoffs, added[-1]])
    return pd.concat(added)


def refuse_undrawn_series(games: pd.DataFrame, new: pd.DataFrame) -> None:
    """`new` has the rows that were added to the `games`, by row number."""
    for season, playoffs in new[(new.game_type == "P") & ~table.is_round_robin(new)].groupby(
        "season"
    ):
        missing = (table.regular_season(games, season).decided == "").sum()
        if 0 < missing <= MOST_MISSING:
            continue  # without those results the seeds are not certain
        drawn = series(games[games.season == season])[["home_ice", "other"]].to_numpy()
        pairs = {frozenset(pair) for pair in drawn}
        undrawn = [{game.home, game.away} not in pairs for game in playoffs.itertuples()]
        refuse(
            pd.Series(undrawn, playoffs.index),
            "the rules give these clubs no series, or an earlier result is missing",
        )
