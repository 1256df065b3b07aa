"""Laying a user's results over the stored games: what do they change, and is that believable?"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from nhl.errors import ForecastError
from nhl.games import calendar, clock, table
from nhl.games.table import DAY, EMPTY_NET, FLAGS, GOALS, RESULT, SHOTS
from nhl.sources import additions, endings, matching
from nhl.sources.cells import naming, refuse
from nhl.sources.user_file import read_results

# More changes of one kind than both of these are a misreading, not corrections.
FEW, SMALL_SHARE = 3, 0.02
FIELDS = ["date", *RESULT, *FLAGS, *SHOTS, *EMPTY_NET]


def _in_seasons(file: pd.DataFrame, stored: pd.DataFrame, seasons: range) -> pd.DataFrame:
    """Less other seasons' rows, and unmarked ones from before opening night."""
    if not file.season.isin(seasons).any():
        raise ForecastError(
            f"its games are from {calendar.season_name(file.season.max())},"
            f" which a run of {calendar.season_name(seasons[-1])} does not read"
        )
    opening = stored.groupby("season").date.min().reindex(file.season).set_axis(file.index)
    rows = file[file.season.isin(seasons) & ~(file.game_type.isna() & (file.date < opening))]
    refuse(
        rows[["date", "home", "away"]].isna().any(axis=1),
        "that game id is not stored; give its date and clubs",
    )
    return rows


def _match(stored: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's stored game, or NaN."""
    labels = matching.match(stored, rows, far=True)
    # A blank row that takes no game's place does no harm.
    matters = (rows.decided != "") | labels.notna()
    for row, game in matching.passed_over(stored, rows[matters], labels[matters]).iterrows():
        raise ForecastError(
            f"row {row}: the schedule has no such game ({game.away_typed} at {game.home_typed})"
            f" on {game.date:%Y-%m-%d}, but has {game.away} at {game.home}"
            + ("; are home and away the wrong way round?" if game.swapped else "")
        )
    return stored.reindex(labels).set_axis(rows.index)


def _apply(before: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The stored games, `before`, with their rows laid over them."""
    games, final = before.copy(), rows.decided != ""
    corrected = final & (before.decided != "") & (before[RESULT] != rows[RESULT]).any(axis=1)
    games.loc[corrected, EMPTY_NET] = np.nan
    games.loc[corrected, "no_point"] = False
    # An unplayed row can move an unplayed game, but never touches a result.
    speaks = final | (before.decided == "")
    games.loc[speaks & (rows.date != before.date), "postponed"] = False
    for name in FIELDS:
        given = rows.loc[speaks, name].dropna()
        games.loc[given.index, name] = given.astype(games[name].dtype)
    return games


def _refuse_wholesale_changes(before: pd.DataFrame, after: pd.DataFrame) -> None:
    played = before.decided != ""
    same_score = (before[GOALS] == after[GOALS]).all(axis=1)
    mirrored = (before.home_goals == after.away_goals) & (before.away_goals == after.home_goals)
    neutral = "`neutral` flags; correct or remove that column"
    kinds = [  # the games changed, those that could have been, and the likely cause
        (mirrored, played, "scores; are home and away goals the wrong way round?"),
        (same_score & (before.decided != after.decided), played, "endings; check OT and SO"),
        ((before.date != after.date) & ~before.postponed, ~before.postponed, "dates; check them"),
        (before.neutral & ~after.neutral, before.neutral, neutral),
        (~before.neutral & after.neutral, ~before.neutral, neutral),
    ]
    for changed, among, cause in kinds:
        if changed.sum() > max(FEW, SMALL_SHARE * among.sum()):
            refuse(changed, f"this row and others would change {changed.sum():,} stored {cause}")


def _refuse_double_headers(games: pd.DataFrame, placed: pd.DataFrame) -> None:
    """`placed` has the results that the file put on a day of its own choosing."""
    final = table.played(games)
    days = pd.MultiIndex.from_frame(final.melt("date", ["home", "away"])[["date", "value"]])
    for side in "home", "away":
        twice = pd.MultiIndex.from_frame(placed[["date", side]]).isin(days[days.duplicated()])
        refuse(pd.Series(twice, placed.index), "a club has another game that day")


def _changed(before: pd.DataFrame, after: pd.DataFrame) -> int:
    """Games with any stored field changed. A first result, with its date, counts as added."""
    differs = (before[FIELDS] != after[FIELDS]) & before[FIELDS].notna()
    added = (before.decided == "") & (after.decided != "")
    return int((differs.any(axis=1) & ~added | differs.neutral).sum())


def _check(rows: pd.DataFrame) -> None:
    table.check(rows.assign(postponed=rows.postponed == 1), lambda row: f"row {row}")


def _refuse_the_future(rows: pd.DataFrame, latest: pd.Timestamp) -> None:
    if not clock.is_set():  # a replay hides such results itself
        future = (rows.decided != "") & (rows.date > latest)
        refuse(future, "it has a result, but its date is to come")


def _a_day_off(rows: pd.DataFrame, known: pd.DataFrame) -> pd.Series:
    """A day's difference is another time zone, unless one unplayed game alone has it."""
    off = (rows.date - known.date).abs() == DAY
    return off & ((known.decided != "") | (off.sum() > 1))


def overlay(
    stored: pd.DataFrame, file: str | Path, seasons: range, columns: Sequence[str] = ()
) -> tuple[pd.DataFrame, str]:
    """The stored games with a file's rows laid over them, and a sentence on what that did.

    For each name `x` in `columns`, the file's `x`, or `home_x` and `away_x`, is carried along.
    """
    path = Path(file).expanduser()
    with naming(path):
        read = read_results(path, stored, seasons, columns)
        _refuse_the_future(read, clock.today() + DAY)  # tonight is tomorrow in UTC
        rows = _in_seasons(read, stored, seasons)
        known = _match(stored, rows)
        found, day_off = known.game_id.notna(), _a_day_off(rows, known)
        rows = rows.assign(
            game_id=known.game_id.fillna(rows.game_id),
            date=rows.date.mask(day_off, known.date),
            game_type=known.game_type.fillna(additions.typed(stored, rows[~found])),
        )
        rows = endings.settled(rows, known)
        _refuse_the_future(rows, clock.today())
        _check(rows)

        before = known[found].astype(stored.dtypes)
        after, new = _apply(before, rows[found]), additions.numbered(stored, rows[~found])
        _refuse_wholesale_changes(before, after)
        _check(after)
        untouched = stored[~stored.game_id.isin(before.game_id)]
        games = table.tidy(pd.concat([untouched, after, new[table.COLUMNS]]))
        moved = after[after.date != before.date]
        _refuse_double_headers(games, table.played(pd.concat([moved, new])))
        additions.refuse_undrawn_series(games, new)

    extra = rows.drop(columns=table.COLUMNS)
    game_ids = pd.concat([before.game_id, new.game_id]).astype("int64")
    games = games.join(extra.loc[game_ids.index].set_axis(game_ids), on="game_id")
    also = {
        "gave shots for {:,}": games.home_shots.count() - stored.home_shots.count(),
        "moved {:,} to another date": len(moved),
        "is a day off for {:,}, which keep their dates": day_off.sum(),
        "has {:,} rows outside the seasons read": len(read) - len(rows),
    }
    clauses = "".join(f"; it {text.format(count)}" for text, count in also.items() if count)
    added = len(table.played(games)) - len(table.played(stored))
    return (
        games,
        f"Your file added {added:,} games and changed {_changed(before, after):,}{clauses}.",
    )
