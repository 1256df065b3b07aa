"""Users' results files: our own table, Hockey-Reference's export, and Robinson's CSVs."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.games import calendar, clock, clubs, ids, table
from nhl.sources.cells import convert, game_id, is_remark, naming, number, read_cells

# Other layouts' headings, in our words. Hockey-Reference's two "G" columns go by position.
HEADINGS = {
    **{"visitor": "away", "home_team": "home", "away_team": "away", "game_date": "date"},
    **{"home_team_fin_score": "home_goals", "away_team_fin_score": "away_goals"},
    **{"home_team_reg_score": "home_regulation", "away_team_reg_score": "away_regulation"},
}
NEEDED = {"date", "home", "away", *table.GOALS}
COUNTS = [*table.GOALS, *table.SHOTS, *table.EMPTY_NET, "home_regulation", "away_regulation"]
GAME_TYPES = dict.fromkeys(["r", "2", "regular", "regular season"], "R")
GAME_TYPES |= dict.fromkeys(["p", "3", "playoff", "playoffs"], "P")
EXHIBITIONS = ("pr", "1", "preseason", "exhibition", "a", "4", "9", "19", "20", "wcoh_exh")
ENDINGS = {
    "reg": "REG",
    "ot": "OT",
    "so": "SO",
    "regulation": "REG",
    "overtime": "OT",
    "shootout": "SO",
}
TRUTHS = dict.fromkeys(["1", "1.0", "true", "t", "yes", "y"], 1.0)
TRUTHS |= dict.fromkeys(["0", "0.0", "false", "f", "no", "n"], 0.0)
_TIME_OF_DAY = r"[ T,]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"
_ZONE = r"(Z| ?[+-]\d\d:?\d\d| UTC)"
_TWO_NUMBERS_THEN_YEAR = r"(\d{1,2})[./ -]+(\d{1,2})[./ -]+(\d{4}|\d\d)\.?"


def _our_headings(header: list[str]) -> list[str]:
    names = [HEADINGS.get(name, name) for name in header]
    for place, name in enumerate(names):
        if re.fullmatch(r"g(_?\d)?", name) and place and names[place - 1] in ("home", "away"):
            names[place] = f"{names[place - 1]}_goals"
            after = names[place + 1 : place + 2]
            if (
                names[place] == "home_goals"
                and after
                and re.fullmatch(r"|unnamed_\d+|x\d*|column\d+|ot|ot_so", after[0])
            ):
                names[place + 1] = "decided"
    return names


def _day_comes_first(cells: pd.Series) -> bool:
    parts = cells.str.extract(f"^{_TWO_NUMBERS_THEN_YEAR}$").dropna().astype(int)
    day_first, month_first = parts[0] > 12, parts[1] > 12
    unclear = parts.index[(parts[0] != parts[1]) & ~day_first & ~month_first]
    if day_first.any() and month_first.any():
        rows = f"rows {day_first.idxmax()} and {month_first.idxmax()}"
        raise ForecastError(
            f"{rows}: one date has the day first and one the month; write YYYY-MM-DD"
        )
    if len(unclear) and not (day_first.any() or month_first.any()):
        raise ForecastError(
            f"row {unclear[0]}: the date {quoted(cells[unclear[0]])} is ambiguous; write YYYY-MM-DD"
        )
    return bool(day_first.any())


def _dates(cells: pd.Series) -> pd.Series:
    zoned = cells.str.fullmatch(rf"\d{{4}}-\d\d-\d\d{_TIME_OF_DAY}{_ZONE}")
    if zoned.all() and not cells.str.contains(r"[T ]00:00").all():  # start times, not just dates
        return pd.to_datetime(
            convert(cells, lambda c: clock.league_day(pd.Timestamp(c)), "a date")
        )
    cells = cells.str.replace(rf"{_TIME_OF_DAY}{_ZONE}?$", "", regex=True)
    day_first = _day_comes_first(cells)

    def read(cell: str) -> pd.Timestamp:
        if re.fullmatch(r"\d{5}(\.\d+)?", cell):  # a spreadsheet's count of days
            return pd.Timestamp("1899-12-30") + int(float(cell)) * table.DAY
        if not re.fullmatch(r"\d{8}", cell) and len(re.findall(r"\d+|[A-Za-z]{3,}", cell)) < 3:
            raise ValueError(cell)  # pandas would make up the missing part
        numeric = re.fullmatch(_TWO_NUMBERS_THEN_YEAR, cell)
        date = pd.to_datetime([cell], format="mixed", dayfirst=bool(numeric) and day_first)[0]
        if not 1917 <= date.year <= 2200:
            raise ValueError(cell)
        return date.normalize()

    dates = convert(cells, read, "a date")
    if dates.isna().any():
        raise ForecastError(f"row {dates.isna().idxmax()}: the date is missing")
    return pd.to_datetime(dates)


def _endings(cells: pd.DataFrame, games: pd.DataFrame) -> pd.Series:
    if "decided" in cells:
        typed = cells.decided.str.lower().str.replace(r"^\dot$", "ot", regex=True)
        return convert(typed, ENDINGS.__getitem__, "REG, OT or SO").astype("str").fillna("REG")
    if "home_regulation" not in cells or "went_to_shoot_out" not in cells:
        raise ForecastError(
            "it has no `decided` column to tell regulation from overtime and shootout"
        )
    went_on = games.home_regulation == games.away_regulation
    return pd.Series(
        np.select([games.went_to_shoot_out == 1, went_on], ["SO", "OT"], "REG"), games.index
    )


def _parse(cells: pd.DataFrame) -> pd.DataFrame:
    blank = pd.Series("", index=cells.index, dtype="str")
    kinds = cells.get("game_type", blank).str.lower()
    numbers = convert(cells.get("game_id", blank), game_id, "an NHL game id").astype(float)
    notes = cells.get("notes", blank).str.lower()
    cells = cells[
        ~(kinds.isin(EXHIBITIONS) | (ids.kind(numbers) == ids.PRESEASON) | is_remark(cells))
    ]
    if cells.empty:
        raise ForecastError("it has no regular-season or playoff games")
    blank = blank[cells.index]
    games = pd.DataFrame({"date": _dates(cells.date)}).assign(game_id=numbers)
    games["season"] = convert(games.date, calendar.season_of, "a date")
    games["game_type"] = convert(kinds[cells.index], GAME_TYPES.__getitem__, "a game type (R or P)")
    for season, rows in cells.groupby(games.season):
        members = list(clubs.alignment(max(season, table.bundled_games().season.min())).index)
        for side in "home", "away":
            found = convert(rows[side], partial(clubs.find, season=max(season, table.FIRST_SEASON)), "a club")
            if found.isna().any():
                raise ForecastError(f"row {found.isna().idxmax()}: the {side} club is missing")
            games.loc[rows.index, side] = found
    for column in COUNTS:
        games[column] = convert(cells.get(column, blank), number, "a number").astype(float)
    for column in [*table.FLAGS, "went_to_shoot_out"]:
        typed = cells.get(column, blank).str.lower()
        games[column] = convert(typed, TRUTHS.__getitem__, "yes or no").astype(float)
    unplayed = games[table.GOALS].isna().all(axis=1) | (games[table.GOALS] == 0).all(axis=1)
    games["decided"] = _endings(cells, games).where(~unplayed, "")
    games.loc[unplayed, COUNTS] = np.nan
    games.loc[(games[table.SHOTS] == 0).all(axis=1), table.SHOTS] = np.nan  # not recorded
    games["postponed"] = unplayed & (
        (games.postponed == 1) | notes[cells.index].str.contains("postponed")
    )
    table.check(games, lambda row: f"row {row}")
    if (future := ~unplayed & (games.date > clock.today())).any():
        raise ForecastError(f"row {future.idxmax()}: it has a result, but its date is to come")
    return games[table.COLUMNS]


def read_results(file: str | Path) -> pd.DataFrame:
    """A file's games, checked, by row number. What the file does not say is NaN."""
    path = Path(file).expanduser()
    with naming(path):
        games = _parse(read_cells(path, _our_headings, NEEDED))
    games.attrs["name"] = path.name
    return games
