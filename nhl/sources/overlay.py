"""Laying a user's rows over the stored games: which game is each row, and what does it change?"""

from pathlib import Path

import numpy as np
import pandas as pd

from nhl.errors import ForecastError
from nhl.games import calendar, ids, table
from nhl.games.table import RESULT
from nhl.rules.standings import series
from nhl.sources.cells import naming

SLIP = 2 * table.DAY  # a date this near is taken for a slip of the pen, or another time zone
MEETING = ["season", "home", "away"]


def _moved(row: pd.Series, stored: pd.DataFrame, free: pd.DataFrame) -> int | None:
    """The stored game that a row with another date stands for, if there is one."""
    schedule = table.regular_season(stored, row.season)
    kind = row.game_type
    if pd.isna(kind):
        meetings_left = ((free.game_type == "R") & (free.decided == "")).any()
        kind = "P" if row.date > schedule.date.max() and not meetings_left else "R"
    free = free[free.game_type == kind]
    same_result = (free[RESULT] == row[RESULT]).all(axis=1)
    distance, unplayed = (free.date - row.date).abs(), free.decided == ""
    if kind == "P":  # clubs meet every other day, so a played game on another day is another game
        likeliest_first = [same_result & (distance <= table.DAY), unplayed]
    elif row.decided == "":
        likeliest_first = [unplayed]
    else:
        overdue = unplayed & (free.postponed | (free.date < row.date))
        likeliest_first = [distance <= SLIP, overdue, same_result, unplayed]
    return next((int(distance[fits].idxmin()) for fits in likeliest_first if fits.any()), None)


def _match(stored: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """For each row, the label of its stored game; NaN if there is none."""
    labels = pd.Series(stored.index, index=stored.game_id.astype(float))
    match = rows.game_id.map(labels).astype(float)
    by_id = match.dropna().astype(int)
    wrong = (
        stored.loc[by_id, MEETING].to_numpy() != rows.loc[by_id.index, MEETING].to_numpy()
    ).any(axis=1)
    if wrong.any():
        raise ForecastError(f"row {by_id.index[wrong][0]}: that game id belongs to other clubs")
    meetings = stored.groupby(MEETING).groups
    # Results claim their games first: a postponed game may also be listed, blank, on its old date.
    for group in rows[rows.decided != ""], rows[rows.decided == ""]:
        free = stored.drop(match.dropna().astype(int)).drop_duplicates(["date", *MEETING])
        waiting = group[match[group.index].isna()]
        on_the_day = (
            waiting.reset_index(names="row")
            .merge(free.reset_index(names="label"), on=["date", *MEETING])
            .drop_duplicates("label")
        )
        match[on_the_day.row] = on_the_day.label.to_numpy()
        for number, row in waiting[match[waiting.index].isna() & waiting.game_id.isna()].iterrows():
            candidates = stored.loc[meetings.get(tuple(row[MEETING]), [])]
            match[number] = _moved(row, stored, candidates[~candidates.index.isin(match)])
    return match


def _playoff_id(game: pd.Series, games: pd.DataFrame) -> int:
    """The next id in that series; a new series takes a free slot in the round after its last."""
    playoffs = games[(games.season == game.season) & (games.game_type == "P")]
    involved = playoffs[["home", "away"]].isin([game.home, game.away])
    if involved.all(axis=1).any():
        return int(playoffs.game_id[involved.all(axis=1)].max()) + 1
    last_round = max([0, *table.playoff_round(playoffs[involved.any(axis=1)])])
    first_id = ids.game_id(game.season, ids.PLAYOFF, 100 * (int(last_round) + 1) + 11)
    free = (
        first for first in range(first_id, first_id + 90, 10) if first not in {*playoffs.game_id}
    )
    return int(next(free, first_id))


def _add(games: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows that no stored game stands for: playoff games, or a whole season that is not stored."""
    for season, new in rows.sort_values("date").groupby("season"):
        schedule = table.regular_season(games, season)
        late = new.date > schedule.date.max()
        new = new.assign(
            game_type=new.game_type.astype("str").fillna(late.map({True: "P", False: "R"}))
        )
        regular = new[new.game_type == "R"]
        if schedule.empty:
            numbers = ids.game_id(season, ids.REGULAR, 1 + np.arange(len(regular)))
            filled = regular.game_id.fillna(pd.Series(numbers, regular.index))
            games = pd.concat([games, regular.assign(game_id=filled)])
        elif len(extra := table.played(regular)):
            raise ForecastError(
                f"row {extra.index[0]}: the schedule has no such game, or the file lists it twice"
                f" ({extra.away.iloc[0]} at {extra.home.iloc[0]}, {extra.date.iloc[0]:%Y-%m-%d})"
            )
        for number, game in table.played(new[new.game_type == "P"]).iterrows():
            known_id = _playoff_id(game, games) if pd.isna(game.game_id) else game.game_id
            too_late = ids.game_of_series(known_id) > 7 or ids.playoff_round(known_id) > 4
            if too_late or (games.game_id == known_id).any():
                raise ForecastError(f"row {number}: the playoffs have no room for this game")
            games = pd.concat([games, new.loc[[number]].assign(game_id=known_id)])
    return games


def _apply(stored: pd.DataFrame, rows: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Rows labelled as their stored games, laid over them; and how many results that changed."""
    games, before = stored.copy(), stored.loc[rows.index]
    final = rows.decided != ""
    changed = final & (before.decided != "") & (before[RESULT] != rows[RESULT]).any(axis=1)
    games.loc[changed.index[changed], table.EMPTY_NET] = np.nan
    games.loc[changed.index[changed], "no_point"] = False
    # An unplayed row can move an unplayed game, but never touches a result.
    for column in ["date", *RESULT, *table.FLAGS, *table.SHOTS, *table.EMPTY_NET]:
        given = rows.loc[final | (before.decided == ""), column].dropna()
        games.loc[given.index, column] = given.astype(games[column].dtype)
    return games, int(changed.sum())


def _refuse_the_impossible(games: pd.DataFrame, rows: pd.DataFrame, unscheduled: pd.Index) -> None:
    """What shows only once the file's results, `rows`, are in place among the `games`."""
    final = table.played(games)
    keys = rows[["date", "home", "away"]].astype({"date": "datetime64[s]"})
    placed = keys.reset_index(names="row").merge(final).set_index("row")
    table.check(placed, lambda row: f"row {row}")
    sides = [final[["date", side]].set_axis(["date", "club"], axis=1) for side in ("home", "away")]
    games_that_day = pd.concat(sides).value_counts()
    new = placed[placed.index.isin(unscheduled)]
    for game in new.itertuples():
        if max(games_that_day[game.date, game.home], games_that_day[game.date, game.away]) > 1:
            raise ForecastError(f"row {game.Index}: a club has another game that day")
    for season, playoffs in new[new.game_type == "P"].groupby("season"):
        drawn = series(games[games.season == season])[["home_ice", "other"]].to_numpy()
        for game in playoffs[~table.is_round_robin(playoffs)].itertuples():
            if not np.isin(drawn, [game.home, game.away]).all(axis=1).any():
                raise ForecastError(f"row {game.Index}: the rules give these clubs no series")


def overlay(stored: pd.DataFrame, file: pd.DataFrame, seasons: range) -> tuple[pd.DataFrame, str]:
    """The stored games with a file's rows laid over them, and a sentence on what that did."""
    opening = stored.groupby("season").date.min().reindex(file.season).set_axis(file.index)
    exhibition = file.game_type.isna() & file.game_id.isna() & (file.date < opening)
    rows = file[file.season.isin(seasons) & ~exhibition]
    with naming(Path(file.attrs["name"])):
        if not file.season.isin(seasons).any():
            raise ForecastError(
                f"its games are from {calendar.season_name(file.season.max())},"
                f" which a run of {calendar.season_name(seasons[-1])} does not read"
            )
        match = _match(stored, rows)
        games, changed = _apply(stored, rows[match.notna()].set_axis(match.dropna().astype(int)))
        moved = games.index[games.date != stored.date]
        games = table.tidy(_add(games, rows[match.isna()]))
        _refuse_the_impossible(
            games, table.played(rows), rows.index[match.isna() | match.isin(moved)]
        )
    added = len(table.played(games)) - len(table.played(stored))
    also = {
        "gave shots for {:,}": games.home_shots.count() - stored.home_shots.count(),
        "moved {:,} to another date": len(moved),
        "has {:,} rows outside the seasons read": len(file) - len(rows),
    }
    clauses = [f"; it {clause.format(count)}" for clause, count in also.items() if count]
    return games, f"Your file added {added:,} games and changed {changed:,}{''.join(clauses)}."
