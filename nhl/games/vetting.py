"""A table that comes from a user's cell may have been edited, filtered or read back from a file."""

import pandas as pd

from nhl.errors import ForecastError, require_kind
from nhl.games import store, table


def vetted(games: pd.DataFrame, *, whole_schedule: bool = False) -> pd.DataFrame:
    """The table in its standard form, or a message that says what is wrong with it.

    Without the `whole_schedule`, the games that are missing would pass for a season that is over.
    """
    require_kind(games, pd.DataFrame, "a games table, from nhl.load_games(season)")
    given = (
        games.reset_index()
        if games.index.name in table.COLUMNS and games.index.name not in games
        else games
    )
    if missing := [name for name in [*table.FIXTURE, *table.GOALS, "decided"] if name not in given]:
        raise ForecastError(f"The games table has no column {missing[0]}.")
    try:
        tidy = table.tidy(given)
    except (ValueError, TypeError) as error:
        raise ForecastError(f"The games table has a value of the wrong kind: {error}") from error
    # A user's own columns go along, for a model of their own to read.
    tidy = (
        tidy.join(
            given.drop(columns=table.COLUMNS, errors="ignore").set_axis(
                given.game_id.astype("int64")
            ),
            on="game_id",
        )
        if tidy.game_id.is_unique
        else tidy
    )
    tidy.attrs = games.attrs
    table.check(tidy, lambda row: f"Game {tidy.game_id[row]}")
    season = table.morning_of(tidy).season
    if whole_schedule:
        absent = ~table.regular_season(store.read(season).games, season).game_id.isin(tidy.game_id)
        if absent.any():
            raise ForecastError(
                f"The table lacks {absent.sum():,} games of the season's schedule. Keep every row;"
                " to go back in time, use nhl.load_games(season, as_of)."
            )
    return tidy
