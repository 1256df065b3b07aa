"""Anyone's game forecasts: home-win chances, or bookmakers' prices."""

from functools import partial
from pathlib import Path

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.games import table
from nhl.sources import club_rows, fixtures, headings, matching
from nhl.sources.cells import column, is_blank, naming, read_cells, refuse
from nhl.sources.forecasters import NOT_A_WIN, PRICE, forecasters, says, side, source

OFFERED = "+"  # before the heading of a column that may hold forecasts
SAMPLE = 500  # rows that show whether a column is worth reading
BACKWARDS = -3  # standard errors of correlation with home wins


def _our_headings(header: list[str], unwanted: set[str]) -> list[str]:
    names = headings.our_names(header, {**headings.FIXTURE, **headings.ODDS})
    for place, name in enumerate(header):
        repeated = name in header[:place] and not side(name)  # such as Hockey-Reference's "G"
        if name and not (names[place] or repeated or name in unwanted or says(NOT_A_WIN, name)):
            names[place] = OFFERED + name
    return names


def _offered(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.loc[:, cells.columns.str.startswith(OFFERED)].rename(columns=lambda name: name[1:])


def _read(path: Path) -> pd.DataFrame:
    """The columns that name the game, and those that the first rows show may be used."""
    everything = partial(_our_headings, unwanted=set())
    top = _offered(read_cells(path, everything, *fixtures.LAYOUTS, first=SAMPLE))
    used = {source(name) for forecast in forecasters(top).values() for name in forecast.columns}
    unwanted = {
        name
        for name in top
        if not (source(name) in used or says(PRICE, name) or is_blank(top[name]).all())
    }
    return read_cells(path, partial(_our_headings, unwanted=unwanted), *fixtures.LAYOUTS)


def _by_side(cells: pd.DataFrame) -> pd.DataFrame:
    """Of a file with a row a club, where a column that names no side is the club's own."""
    names = list(_offered(cells))
    opponents = {source(name): OFFERED + name for name in names if "opp" in name and side(name)}
    pairs = {
        f"{OFFERED}{{}}_{name}": (OFFERED + name, opponents.get(source(name), ""))
        for name in names
        if not side(name)
    }
    return club_rows.by_side(cells, pairs)


def _game_ids(rows: pd.DataFrame, games: pd.DataFrame) -> pd.Series:
    """For the rows that are stored games. Several bookmakers' rows may name the same one."""
    distinct = rows[rows.season.isin(games.season)].dropna(subset="date").drop_duplicates()
    labels = matching.match(games, distinct)
    missed = matching.passed_over(games, distinct, labels)
    swapped = missed.index[missed.swapped]
    if len(swapped) > labels.drop(swapped).count():
        raise ForecastError(f"row {swapped[0]}: home and away are the wrong way round")
    labels = labels.drop(swapped).dropna()
    found = distinct.loc[labels.index].assign(found=games.game_id[labels].to_numpy())
    return rows.reset_index(names="row").merge(found).set_index("row").found


def _refuse_backwards(odds: pd.DataFrame, games: pd.DataFrame) -> None:
    """Whatever its heading, a column that keeps favouring the loser is the away club's."""
    final = table.played(games).set_index("game_id")
    home_won = (final.home_goals > final.away_goals).astype(float)
    for name in odds:
        both = pd.DataFrame({"chance": odds[name], "won": home_won}).dropna()
        if both.corr().chance.won * len(both) ** 0.5 < BACKWARDS:
            raise ForecastError(
                f"{quoted(name)} is highest when the home club loses, so it is the away club's"
            )


def read_odds(file: str | Path, games: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Each forecaster's home-win chances by game id, and a sentence on how they were read.

    Prices make one forecaster, "market": the mean of the bookmakers. A `home_win` column is
    "yours". Without either, every column of the home club's chances goes by its heading.
    """
    path = Path(file).expanduser()
    with naming(path):
        cells = _read(path)
        if by_club := club_rows.is_layout(cells):
            cells = _by_side(cells)
        rows = fixtures.read_fixtures(cells, games, set(games.season))
        bookmaker = column(cells, "bookmaker")
        if by_club:
            cells = club_rows.joined(cells, rows.assign(bookmaker=bookmaker))
            rows = rows.loc[cells.index]
        if not (forecasts := forecasters(_offered(cells.loc[rows.index]))):
            raise ForecastError("it needs home_win (0 to 1), or home_odds and away_odds")
        if (found := _game_ids(rows, games)).empty:
            raise ForecastError("it has no forecast of a game in those seasons")
        repeated = pd.DataFrame({"game": found, "book": bookmaker[found.index]}).duplicated()
        refuse(repeated, "it repeats a game; for several bookmakers, add a `bookmaker` column")
        chances = pd.DataFrame({name: one.chance for name, one in forecasts.items()})
        odds = chances.loc[found.index].groupby(found.rename("game_id")).mean()
        _refuse_backwards(odds, games)

    used = "; ".join(
        name if one.columns == [name] else f"{', '.join(one.columns)} as {name}"
        for name, one in forecasts.items()
    )
    used += f" (the mean of {bookmaker.nunique()} bookmakers)" * (bookmaker.nunique() > 1)
    missed = rows.index[rows.season.isin(games.season)].difference(found.index)
    first = f"; row {missed[0]} is the first of these seasons that did not" if len(missed) else ""
    matched = f"{len(found):,} of its {len(rows):,} rows matched a game{first}"
    return odds, f"From your odds file, the run used {used}. {matched}."
