"""Bringing a stored season up to date without ever losing what it holds."""

import pandas as pd

from nhl.errors import ForecastError
from nhl.games import calendar, clock, clubs, gaps, store, table
from nhl.games.store import StoredSeason
from nhl.games.table import RESULT
from nhl.progress import bar, say
from nhl.sources.api import REPORTS, ApiError, Client, RefusedError
from nhl.sources.official import check_standings

# Shot counts are corrected for a few days after a game.
CORRECTIONS = 3 * table.DAY
VENUES_FRESH = 30 * table.DAY
COVERAGE = 0.9
MOST_UNLISTED = 10  # a list that leaves out more of our games is no evidence that we are up to date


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


def _require_whole(client: Client, stored: StoredSeason, listed: pd.DataFrame) -> None:
    """Cancelled games count: they are accounted for."""
    seen = pd.concat([stored.games, listed]).drop_duplicates("game_id")
    schedule = table.regular_season(seen, stored.season)
    if schedule.empty:
        raise ApiError(f"it lists no regular-season games for season {stored.season}")
    if shortfall := gaps.schedule_shortfall(schedule, client.games_scheduled(stored.season)):
        raise ApiError(f"it lists only {shortfall}")
    stored.is_whole = True


def _trace_clubs(client: Client, stored: StoredSeason, listed: pd.DataFrame) -> None:
    """Finds each club's code of last season, by the league's franchise ids."""
    teams = client.teams()
    now = teams.loc[sorted({*listed.home_id, *listed.away_id})].set_index("code")
    # A code that is given out again comes with a higher id.
    first_holders = teams.sort_index().drop_duplicates("code").set_index("code").franchise_id
    before = store.read(stored.season - 1).franchise_ids or first_holders.to_dict()
    former = {before.get(code): code for code in clubs.teams_of(stored.season - 1)}
    stored.franchise_ids, stored.names = now.franchise_id.to_dict(), now.name.to_dict()
    stored.moves = {
        code: former.get(number, "")
        for code, number in stored.franchise_ids.items()
        if former.get(number) != code
    }


def _read_venues(client: Client, stored: StoredSeason) -> None:
    neutral: dict[int, bool] = {}
    for team in bar("Neutral sites", sorted({*stored.games.home}), unit=" clubs"):
        neutral |= client.neutral_sites(team, stored.season)
    stored.games["neutral"] = stored.games.game_id.map(neutral).eq(True)
    stored.venues_checked = clock.now().isoformat()


def update_results(client: Client, season: int) -> None:
    stored, listed = store.read(season), client.games(season)
    extras = {"The official standings": check_standings}
    if season > table.last_bundled_season():
        if not stored.is_whole:
            _require_whole(client, stored, listed)
        _trace_clubs(client, stored, listed)
        if not clock.is_within(stored.venues_checked, VENUES_FRESH):
            extras["Neutral sites"] = _read_venues
    unlisted = ~table.regular_season(stored.games, season).game_id.isin(listed.game_id)
    stored.games = merge(stored.games, listed)
    if unlisted.sum() <= MOST_UNLISTED:
        stored.checked = clock.now().isoformat()
    store.write(stored)
    for name, read in extras.items():
        try:
            read(client, stored)
        except ForecastError as error:
            say(f"{name} could not be checked: {str(error).rstrip('.')}.")
        store.write(stored)


def _add_report(client: Client, stored: StoredSeason, name: str, due: pd.DataFrame) -> None:
    """Lays one report's counts over the `due` games."""
    columns = REPORTS[name][1]
    since = pd.Timestamp(stored.reported[name]) - CORRECTIONS if name in stored.reported else None
    report = client.report(name, stored.season, since)
    counts = report.reindex(due.game_id).set_axis(due.index)
    possible = ~pd.DataFrame(table.faults(due.assign(**counts))).any(axis=1)
    stored.games.update(counts[possible])
    is_listed = due.game_id.isin(report.index)
    if lacking := (is_listed & counts.isna().any(axis=1)).sum():
        what = columns[0].removeprefix("home_").replace("_", " ")
        say(f"The league's count of {what} is blank for a club in {lacking:,} games.")
    newest = due.date[is_listed].max()
    if is_listed[due.date.between(since or due.date.min(), newest)].mean() >= COVERAGE:
        stored.reported[name] = f"{newest:%Y-%m-%d}"


def update_shots(client: Client, season: int, *, fill_holes: bool = False) -> None:
    """Adds shots and empty-net goals. They are optional, so a failure is only mentioned."""
    stored = store.read(season)
    known = clock.known_now(stored.games)
    due = stored.games[stored.games.game_id.isin(table.played(known).game_id)]
    is_over = calendar.is_finished(known, season)

    def is_complete(name: str) -> bool:
        return is_over and stored.reported.get(name, "") >= f"{due.date.iloc[-5]:%Y-%m-%d}"

    for name, (_, columns) in REPORTS.items() if len(due) else ():
        counted = due[columns].notna().all(axis=1)
        if counted.mean() >= COVERAGE:
            stored.reported.setdefault(name, f"{due.date[counted].max():%Y-%m-%d}")
        elif fill_holes:
            stored.reported.pop(name, None)
        try:
            if not is_complete(name):
                _add_report(client, stored, name, due)
        except ApiError as error:
            say(f"Going on without the {name} report of {season}: {error}.")
            if not isinstance(error, RefusedError):
                return  # the next run tries again
        store.write(stored)
    stored.shots_checked = clock.now().isoformat()
    stored.shots_complete = all(map(is_complete, REPORTS))
    store.write(stored)
