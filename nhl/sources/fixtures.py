"""The game that each row of a results or odds file names: its id, day, clubs and type."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, partial

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.games import calendar, clubs, ids
from nhl.sources import dates
from nhl.sources.cells import TRUTHS, column, convert, game_id, is_blank, refuse

SIDES = ["home", "away"]
DAY_AND_CLUBS = ["date", *SIDES]
# The columns that can name a game.
LAYOUTS = [{"date", *SIDES}, {"game_id"}, {"date", "team", "opponent", "venue"}]
GAME_TYPES = dict.fromkeys(["r", "2", "2.0", "reg", "regular", "regular season"], "R")
GAME_TYPES |= dict.fromkeys(["p", "3", "3.0", "post", "playoff", "playoffs", "postseason"], "P")
EXHIBITIONS = ("pr", "pre", "1", "preseason", "exhibition", "a", "4", "9", "19", "20", "wcoh_exh")
MOST_NAMES = 300
type Finder = Callable[[str, int], str | None]


def _ids(cells: pd.DataFrame) -> pd.Series:
    written = column(cells, "game_id")
    ours = written.str.replace(r"\D", "", regex=True).str.match(r"(19|20)\d\d0[1-4]\d{4}")
    if not ours.any() and set(DAY_AND_CLUBS) <= set(cells):  # another site's own numbers
        written = written.where(ours, "")
    return convert(written, game_id, "an NHL game id").astype(float)


def _seasons(days: pd.Series) -> pd.Series:
    return days.map({day: calendar.season_of(day) for day in days.unique()})


def _club_finder(seasons: Collection[int]) -> Finder:
    @cache
    def find(text: str, season: int) -> str | None:
        with suppress(ForecastError):
            return clubs.find(text, season) if text and season in seasons else None
        return None

    return find


def _with_clubs(cells: pd.DataFrame, days: pd.Series, find: Finder) -> pd.DataFrame:
    """The days, with each club's code in that season; NaN if it is not found."""
    games = pd.DataFrame({"date": days, "season": _seasons(days)})
    for side in SIDES:
        written = column(cells, side)
        if written.nunique() > MOST_NAMES:
            raise ForecastError(
                f"its {side} column has over {MOST_NAMES} names, so is not of clubs"
            )
        codes = list(map(find, written.tolist(), games.season.tolist()))
        games[side] = pd.Series(codes, games.index, dtype="str")
    return games


def _dated(cells: pd.DataFrame, stored: pd.DataFrame, find: Finder) -> pd.DataFrame:
    """Days and clubs, by the reading of the dates that finds the most stored games."""

    def found(games: pd.DataFrame) -> int:
        return len(games[DAY_AND_CLUBS].merge(stored[DAY_AND_CLUBS]))

    best = [
        max((_with_clubs(cells, days, find) for days in readings), key=found)
        for readings in dates.readings(cells.date)
    ]
    differ = best[0].date != best[-1].date
    if differ.any() and found(best[0]) == found(best[-1]):
        row = differ.idxmax()
        raise ForecastError(
            f"row {row}: the date {quoted(cells.date[row])} is ambiguous; write YYYY-MM-DD"
        )
    return max(best, key=found)


def read_fixtures(
    cells: pd.DataFrame, stored: pd.DataFrame, seasons: Collection[int]
) -> pd.DataFrame:
    """By row number, less exhibitions. What an id's stored game can supply, the row may omit.

    Clubs are read only in `seasons`, since a long file may go back to clubs that are unknown here.
    """
    kinds = column(cells, "game_type").str.lower()
    cells = cells[~kinds.isin(EXHIBITIONS)]
    numbers = _ids(cells)
    cells = cells[numbers.isna() | ids.kind(numbers).isin([ids.REGULAR, ids.PLAYOFF])]
    if cells.empty:
        raise ForecastError("it has no regular-season or playoff games")
    numbers = numbers[cells.index]
    known = stored.set_index("game_id").reindex(numbers).set_axis(cells.index)
    find = _club_finder(seasons)
    if "date" in cells and ("home" in cells or numbers.isna().any()):
        games = _dated(cells, stored, find)
    else:
        refuse(numbers.isna(), "it has no game id")
        new_year = pd.to_datetime((numbers // 10**6 + 1).astype(int).astype("str"), format="%Y")
        games = _with_clubs(cells, new_year, find).assign(date=known.date)
    for side in SIDES:
        written = column(cells, side)
        unknown = games[side].isna() & games.season.isin(seasons)
        for season, names in written[unknown].groupby(games.season):
            convert(names, partial(clubs.find, season=season), "a club")  # says what is wrong
        refuse(unknown & is_blank(written) & numbers.isna(), f"the {side} club is missing")
        games[side] = games[side].fillna(known[side])
    stated = convert(kinds[cells.index], GAME_TYPES.__getitem__, "a game type (R or P)")
    by_id = ids.kind(numbers).map({ids.REGULAR: "R", ids.PLAYOFF: "P"})
    flagged = column(cells, "playoff").str.lower().map(TRUTHS).map({0: "R", 1: "P"})
    game_type = stated.astype("str").fillna(by_id.astype("str")).fillna(flagged.astype("str"))
    return games.assign(game_id=numbers, game_type=game_type)
