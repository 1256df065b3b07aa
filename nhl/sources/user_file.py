"""A user's results file as rows of the games table."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from nhl.games import table
from nhl.sources import club_rows, endings, fixtures, headings
from nhl.sources.cells import (
    TRUTHS,
    column,
    convert,
    heading,
    number,
    read_cells,
    refuse,
    truth,
)

COUNTS = [*table.GOALS, *table.SHOTS, *table.EMPTY_NET]
LAYOUTS = [
    game | score
    for game in fixtures.LAYOUTS
    for score in (set(table.GOALS), {"result"}, {"own_goals", "team", "venue"})
]
OF_THE_CLUB = {f"{{}}_{name}": (f"own_{name}", f"other_{name}") for name in ("goals", "shots")}
EXTRA = "+"  # before a covariate's name, which may also be one of ours
_SCORE = r"^(\d{1,2}) ?[-:\N{EN DASH}\N{EM DASH}] ?(\d{1,2})\b(?![-:/.]\d)"


def _our_headings(header: list[str], covariates: Sequence[str]) -> list[str]:
    names = headings.our_names(header, {**headings.FIXTURE, **headings.RESULTS})
    carried = {heading(name): EXTRA + name for name in covariates}
    for place, written in enumerate(header):
        before = names[place - 1] if place else ""
        if before in fixtures.SIDES and re.fullmatch(r"(g|goals|score|pts)(_?\d+)?", written):
            # Hockey-Reference's two "G" columns go by position, unless one alone is the score.
            paired = sum(other.startswith(written.rstrip("_0123456789")) for other in header) > 1
            names[place] = f"{before}_goals" if paired else names[place]
        elif written in carried:
            names[place] = carried[written]
        elif headings.is_unnamed(written) and place:
            in_header = place < len(header) - 1  # the last is whatever lies beyond it
            beside_goals = in_header and before in table.GOALS and endings.BESIDE_GOALS not in names
            names[place] = endings.BESIDE_GOALS if beside_goals else f"unnamed_{place}"
    return names


def _with_goals(cells: pd.DataFrame) -> pd.DataFrame:
    """Splits `5 - 4 OT` into goals, in the order of the clubs' columns, and an ending."""
    score = cells.result.str.extract(_SCORE).fillna("")
    rest = cells.result.str.replace(re.compile(_SCORE), "", regex=True).str.strip()
    unsplit = rest.where((score[0] == "") & ~rest.str.fullmatch(r"(?i)vs?\.?"), "")
    convert(unsplit, endings.not_played, "a score such as 5-4")
    sides = [name for name in cells if name in fixtures.SIDES]
    first, second = sides if len(sides) == 2 else fixtures.SIDES
    return cells.assign(
        **{f"{first}_goals": score[0], f"{second}_goals": score[1]},
        result=rest.where(score[0] != "", unsplit),
    )


def _in_stored_order(games: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """A score in one column does not say whose goals come first, but the stored games do."""
    turned = games.assign(home_goals=games.away_goals, away_goals=games.home_goals)
    keys = [*fixtures.DAY_AND_CLUBS, *table.GOALS]
    as_read, as_turned = (len(one[keys].merge(table.played(stored))) for one in (games, turned))
    # One row alone may be a correction.
    games = turned if as_turned > max(as_read, 1) else games
    margin = (games.home_goals - games.away_goals).dropna()
    if len(margin) > endings.MOST_UNMARKED and np.sign(margin).nunique() == 1:
        refuse(margin != 0, "the winner's goals always come first; give home_goals and away_goals")
    return games


def _covariate(cell: str) -> float:
    return truth(cell) if cell.lower() in TRUTHS else number(cell)


def read_results(
    path: Path, stored: pd.DataFrame, seasons: range, covariates: Sequence[str]
) -> pd.DataFrame:
    """A file's games by row number, with its covariates. What the file does not say is NaN.

    `decided` is "" for an unplayed game, and may be vague for a played one: see `endings`.
    """
    spelled = [f"{side}{name}" for name in covariates for side in ("", "home_", "away_")]
    wanted = [name for name in spelled if name not in table.COLUMNS]
    cells = read_cells(path, partial(_our_headings, covariates=wanted), *LAYOUTS)
    if by_club := club_rows.is_layout(cells):
        own = {f"{EXTRA}{{}}_{name}": (EXTRA + name, "") for name in covariates}
        cells = club_rows.by_side(cells, OF_THE_CLUB | own)
    if one_column := not set(table.GOALS) <= set(cells):
        refuse(pd.Series(by_club, cells.index), "a row a club needs goals_for and goals_against")
        cells = _with_goals(cells)
    elif "result" in cells:
        cells["result"] = cells.result.str.replace(re.compile(_SCORE), "", regex=True)
    games = fixtures.read_fixtures(cells, stored, seasons)
    cells = club_rows.joined(cells, games) if by_club else cells.loc[games.index]
    games = games.loc[cells.index]

    for name in [*COUNTS, "home_regulation", "away_regulation"]:
        games[name] = convert(column(cells, name), number, "a number").astype(float)
    for name in table.FLAGS:
        games[name] = convert(column(cells, name), truth, "yes or no").astype(float)
    carried = [name for name in wanted if EXTRA + name in cells]
    said = endings.read_endings(cells, games)
    unplayed = games[table.GOALS].isna().all(axis=1) | (games[table.GOALS] == 0).all(axis=1)
    goalless_shootout = (games.home_goals == 0) & ((said == "SO") | (games.home_shots > 0))
    unplayed = unplayed & ~goalless_shootout | said.isin([endings.UNPLAYED, endings.POSTPONED])
    games["decided"] = said.where(~unplayed, "")
    games.loc[unplayed, COUNTS] = np.nan
    games.loc[(games[table.SHOTS] == 0).all(axis=1), table.SHOTS] = np.nan  # not recorded
    games["postponed"] = games.postponed.mask(said == endings.POSTPONED, 1).where(unplayed, 0)
    games = _in_stored_order(games, stored) if one_column else games
    what = "a number, or yes or no"
    extra = {name: convert(cells[EXTRA + name], _covariate, what) for name in carried}
    return games[table.COLUMNS].join(pd.DataFrame(extra, games.index, dtype=float))
