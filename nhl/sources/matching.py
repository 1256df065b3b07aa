"""Which stored game is each row of a results or odds file?"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from nhl.games.table import DAY, GOALS
from nhl.sources.cells import refuse

SLIP = 2  # days: a date this near is taken for a slip of the pen, or another time zone
MEETING = ["season", "home", "away"]
# What a pairing costs, beside the square of the days between the row and the game.
OTHER_SCORE, RESCHEDULED, SPARE_FIXTURE, SPARE_RESULT = 2, 100, 1_000, 10_000


def last_days(stored: pd.DataFrame) -> pd.Series:
    """Of each regular season."""
    return stored[stored.game_type == "R"].groupby("season").date.max()


def _costs(rows: pd.DataFrame, free: pd.DataFrame, ends: pd.Series, far: bool) -> pd.DataFrame:
    """Each row with each game that it may stand for, and how unlikely that is."""
    pairs = rows.reset_index(names="row").merge(
        free.reset_index(names="label"), on=MEETING, suffixes=("", "_stored")
    )
    late = (pairs.date - pairs.date_stored) / DAY
    result, played = pairs.home_goals.notna(), pairs.decided != ""
    same_score = (pairs.home_goals == pairs.home_goals_stored) & (
        pairs.away_goals == pairs.away_goals_stored
    )
    other_score = result & played & ~same_score
    playoff = pairs.game_type_stored == "P"
    after_season = pairs.game_type.isna() & (pairs.date > ends.reindex(pairs.season).array + DAY)
    # In a series clubs meet every other day, so a played game on another day is another game.
    slip = np.select([playoff & other_score, playoff | after_season], [0, 1], SLIP)
    near = late.abs() <= slip
    # A result may be that of an overdue game, but never that of a game still to come.
    movable = pairs.postponed | (~after_season & ((late > 0) | ~result))
    rescheduled = far & ~played & (playoff | movable) & ~pairs.called_off
    same_type = pairs.game_type.isna() | (pairs.game_type == pairs.game_type_stored)
    cost = (1 + late**2 + (late < 0) / 2 + OTHER_SCORE * other_score).where(
        near, RESCHEDULED + late.abs()
    )
    return pairs.assign(cost=cost)[(late == 0) | same_type & (near | rescheduled)]


def _nearest(rows: pd.DataFrame, pairs: pd.DataFrame) -> pd.Series:
    """The cheapest pairing as a whole, so that games on successive days keep their order."""
    places, labels = pd.factorize(pairs.label)
    every = np.arange(len(rows))
    # Each row may also stay spare. A postponed game can be listed twice, and its result wins.
    spare = np.where(rows.home_goals.notna(), SPARE_RESULT, SPARE_FIXTURE)
    costs = csr_array(
        (
            np.r_[pairs.cost, spare],
            (np.r_[rows.index.get_indexer(pairs.row), every], np.r_[places, len(labels) + every]),
        )
    )
    paired, place = min_weight_full_bipartite_matching(costs)
    return pd.Series(labels).reindex(place).set_axis(rows.index[paired]).astype(float)


def match(stored: pd.DataFrame, rows: pd.DataFrame, *, far: bool = False) -> pd.Series:
    """For each row, the label of its stored game, by id or by clubs and the nearest date; or NaN.

    `far` lets a row stand for an unplayed game that has been rescheduled.
    """
    labels = rows.game_id.map(pd.Series(stored.index, stored.game_id.astype(float))).astype(float)
    by_id = labels.dropna()
    theirs = stored.loc[by_id, MEETING].set_axis(by_id.index)
    refuse(
        (theirs != rows.loc[by_id.index, MEETING]).any(axis=1),
        "that game id belongs to other clubs, or another season",
    )
    rest = rows[labels.isna()].reindex(columns=[*MEETING, "date", "game_type", *GOALS])
    if rest.empty:
        return labels
    rest["called_off"] = rows.get("postponed", 0) == 1
    pairs = _costs(rest, stored.drop(by_id), last_days(stored), far)
    return labels.fillna(_nearest(rest, pairs))


def passed_over(stored: pd.DataFrame, rows: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """For rows that missed their day: the game that a club of theirs has then, and no row claims.

    Such a row has the sides the wrong way round (`swapped`), or one club wrong.
    """
    taken = stored.reindex(labels).set_axis(rows.index)
    same_score = (taken[GOALS] == rows.reindex(columns=GOALS)).all(axis=1)
    missed = (taken.date != rows.date) & (taken.game_id != rows.game_id) & ~same_score
    free = stored[~stored.index.isin(labels) & ~stored.postponed]
    pairs = (
        rows.loc[missed, ["date", "home", "away"]]
        .assign(near=(taken.date - rows.date).abs() <= SLIP * DAY)
        .reset_index(names="row")
        .merge(free[["date", "home", "away"]], on="date", suffixes=("_typed", ""))
    )
    sides = pairs[["home", "away"]]
    shared = sides.eq(pairs.home_typed, axis=0) | sides.eq(pairs.away_typed, axis=0)
    pairs["swapped"] = (pairs.home == pairs.away_typed) & (pairs.away == pairs.home_typed)
    return pairs[pairs.swapped | shared.any(axis=1) & ~pairs.near].set_index("row")
