"""Bringing a stored season up to date without ever losing what it holds."""

import pandas as pd

from nhl.errors import ForecastError
from nhl.games import calendar, clubs, store, table
from nhl.games.store import StoredSeason
from nhl.games.table import RESULT
from nhl.progress import say
from nhl.rules.standings import standings
from nhl.sources.api import OFFICIAL_FIELDS, REPORTS, ApiError, Client, RefusedError

# Shot counts are corrected for a few days after a game.
CORRECTIONS = 3 * table.DAY
COVERAGE = 0.9


def merge(stored: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    """The API's list laid over the stored games. It can correct a result, but not remove one."""
    old, new = stored.set_index("game_id"), listed.set_index("game_id")
    final = old.index[old.decided != ""]
    new = new.drop(new.index[new.decided == ""].intersection(final))
    # Unplayed playoff games come and go; a regular-season game goes only when it is cancelled.
    kept = old[(old.decided != "") | (old.game_type == "R")].drop(new.index, errors="ignore")
    before = old.reindex(new.index)
    same_result = (before[RESULT] == new[RESULT]).all(axis=1)
    new = new.assign(
        neutral=before.neutral.eq(True), no_point=before.no_point.eq(True) & same_result
    )
    new[table.SHOTS] = before[table.SHOTS]
    new[table.EMPTY_NET] = before[table.EMPTY_NET].where(same_result, axis=0)
    return table.tidy(pd.concat([kept, new[~new.cancelled]]).reset_index())


def _mismatches(games: pd.DataFrame, official: pd.DataFrame, day: pd.Timestamp) -> pd.DataFrame:
    """The official table less ours, for the clubs where they differ."""
    ours = standings(table.cut(games, int(games.season.max()), day + table.DAY))
    columns = list(OFFICIAL_FIELDS.values())
    difference = (official[columns] - ours[columns]).dropna().astype(int)
    return difference[difference.any(axis=1)]


def _lacks_a_point(games: pd.DataFrame, official: pd.DataFrame, day: pd.Timestamp) -> list[str]:
    difference = _mismatches(games, official, day)
    return list(difference.query("gp == 0 and w == 0 and otl < 0 and pts == otl").index)


def _find_forfeit(client: Client, games: pd.DataFrame, team: str, day: pd.Timestamp) -> int | None:
    """Which of a club's overtime losses earned nothing, by bisection on past official tables."""
    involved = (games.home == team) | (games.away == team)
    losses = games[involved & (games.game_type == "R") & (games.decided == "OT") & ~games.no_point]
    losses = losses[(table.winners(losses) != team) & (losses.date <= day)]
    while len(losses) > 1:
        half = len(losses) // 2
        then = losses.date.iloc[half - 1]
        official = client.standings(then, int(games.season.max()))
        if team not in official.index:
            return None
        earlier = team in _lacks_a_point(games, official, then)
        losses = losses.iloc[:half] if earlier else losses.iloc[half:]
    return int(losses.index[0]) if len(losses) else None


def _check_standings(client: Client, stored: StoredSeason) -> None:
    games, schedule = stored.games, table.regular_season(stored.games, stored.season)
    pending = schedule.date[(schedule.decided == "") & ~schedule.postponed]
    last_whole_day = pending.min() - table.DAY if len(pending) else schedule.date.max()
    day = max(min(last_whole_day, calendar.today()), schedule.date.min())
    official = client.standings(day, stored.season)
    if set(official.index) == {*schedule.home, *schedule.away}:
        stored.clubs = official[["conference", "division"]].reset_index().to_dict("records")
        store.write(stored)  # our own table reads the divisions from there
    if official.empty or day > last_whole_day:
        return
    for team in _lacks_a_point(games, official, day):
        if (row := _find_forfeit(client, games, team, day)) is not None:
            games.loc[row, "no_point"] = True
            say(f"{team} earned no point for its overtime loss in game {games.game_id[row]}.")
    stored.mismatches = [
        f"{team}: " + ", ".join(f"{name} {gap:+d}" for name, gap in gaps.items() if gap)
        for team, gaps in _mismatches(games, official, day).iterrows()
    ]


def update_results(client: Client, season: int) -> None:
    stored = store.read(season)
    listed = client.games(season)
    schedule = table.regular_season(stored.games, season)
    stored.games = merge(stored.games, listed)
    if table.regular_season(stored.games, season).empty:
        raise ApiError(f"it lists no regular-season games for season {season}")
    # A list that leaves out games of ours is not evidence that we are up to date.
    whole = schedule.game_id.isin(listed.game_id).all()
    stored.checked = calendar.now().isoformat() if whole else stored.checked
    store.write(stored)
    try:
        _check_standings(client, stored)
    except ForecastError as error:
        say(f"The official standings could not be checked: {str(error).rstrip('.')}.")
    store.write(stored)
    if strangers := {*stored.games.home} - {*clubs.alignment(season).index}:
        say(f"No official table gives a division for {', '.join(sorted(strangers))} yet.")


def _is_covered(games: pd.DataFrame, column: str) -> bool:
    """Whether a report is there to the last game. A few games are missing from most."""
    known = table.played(games)[column].notna()
    return bool(known.mean() >= COVERAGE and known.tail(5).any())


def update_shots(client: Client, season: int) -> None:
    """Adds shots and empty-net goals. They are optional, so a failure is only mentioned."""
    stored = store.read(season)
    games, finished = stored.games, calendar.is_finished(stored.games, season)
    final = games.decided != ""
    for name, (_, columns) in REPORTS.items() if final.any() else ():
        known = games[columns[0]].notna()
        if finished and _is_covered(games, columns[0]):
            continue
        newest = games.date[known].max()
        has_no_holes = known[final & (games.date <= newest)].mean() >= COVERAGE
        try:
            counts = client.report(name, season, newest - CORRECTIONS if has_no_holes else None)
        except ApiError as error:
            say(f"Going on without the {name} report of {season}: {error}.")
            if isinstance(error, RefusedError):
                continue
            return  # the next run tries again
        counts = counts.reindex(games.game_id).set_axis(games.index)
        faults = pd.DataFrame(table.faults(games.assign(**counts)))
        usable = final & counts.notna().all(axis=1) & ~faults.any(axis=1)
        games.loc[usable, columns] = counts[usable]
        store.write(stored)
    stored.shots_checked = calendar.now().isoformat()
    stored.shots_complete = finished and all(_is_covered(games, c[0]) for _, c in REPORTS.values())
    store.write(stored)
