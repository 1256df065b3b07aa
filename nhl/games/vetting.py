"""A table that comes from a user's cell may have been edited, filtered or read back from a file."""

import pandas as pd

from nhl.errors import ForecastError, quoted, require_kind
from nhl.games import clubs, store, table

TRUTHS = dict.fromkeys(["true", "1", "1.0", "yes"], True)
TRUTHS |= dict.fromkeys(["false", "0", "0.0", "no", ""], False)


def _refuse_first(games: pd.DataFrame, wrong: pd.Series, column: str, wanted: str) -> None:
    if wrong.any():
        game = games[wrong].iloc[0]
        raise ForecastError(
            f"Game {game.game_id}: {column} is {quoted(game[column])}, which is not {wanted}."
        )


def _with_flags_read(games: pd.DataFrame) -> pd.DataFrame:
    """To pandas, the text "False" is true."""
    for flag in table.FLAGS:
        if flag in games and games[flag].dtype != bool:
            read = games[flag].astype("str").fillna("").str.strip().str.lower().map(TRUTHS)
            _refuse_first(games, read.isna(), flag, "True or False")
            games = games.assign(**{flag: read})
    return games


def _check_clubs(games: pd.DataFrame) -> None:
    for season, own in games[["game_id", "season", "home", "away"]].groupby("season"):
        teams = clubs.teams_of(season)
        for side in "home", "away":
            _refuse_first(own, ~own[side].isin(teams), side, f"a club's code in season {season}")


def vetted(games: pd.DataFrame, *, whole_schedule: bool = False) -> pd.DataFrame:
    """The table in its standard form, or a message that says what is wrong with it.

    Without the `whole_schedule`, the games that are missing would pass for a season that is over.
    """
    require_kind(games, pd.DataFrame, "a games table, from nhl.load_games(season)")
    is_indexed = games.index.name in table.COLUMNS and games.index.name not in games
    games = games.reset_index(drop=not is_indexed)
    if missing := [name for name in [*table.FIXTURE, *table.RESULT] if name not in games]:
        raise ForecastError(f"The games table has no column {missing[0]}.")
    _refuse_first(games, ~games.game_type.isin(["R", "P"]), "game_type", "R or P")
    _refuse_first(games, games.date.isna(), "date", "a day")
    games = _with_flags_read(games)
    try:
        games = table.tidy(games, keep=[name for name in games if name not in table.COLUMNS])
    except (ValueError, TypeError) as error:
        raise ForecastError(f"The games table has a value of the wrong kind: {error}") from error
    table.check(games, lambda row: f"Game {games.game_id[row]}")
    _check_clubs(games)
    season = table.last_season(games)
    if whole_schedule:
        absent = ~table.regular_season(store.read(season).games, season).game_id.isin(games.game_id)
        if absent.any():
            raise ForecastError(
                f"The table lacks {absent.sum():,} games of the season's schedule. Keep every row;"
                " to go back in time, use nhl.load_games(season, as_of)."
            )
    return games
