"""The games that a forecast reads: stored, brought up to date, overlaid, and cut at a morning."""

import os
from pathlib import Path

import pandas as pd

from nhl.errors import ForecastError
from nhl.games import calendar, store, table
from nhl.games.table import EARLIER_SEASONS
from nhl.progress import say

FRESH = pd.Timedelta(hours=1)
API_FAILED = "The NHL's API failed"


def is_yes(setting: str) -> bool:
    return setting.lower() not in ("", "0", "false", "no")


def is_offline(offline: bool = False) -> bool:
    return offline or is_yes(os.environ.get("NHL_OFFLINE", ""))


def _is_fresh(checked: str | None) -> bool:
    if checked is None:
        return False
    then = pd.Timestamp(checked)
    return bool(pd.Timedelta(0) <= calendar.now() - then < FRESH)


def _seasons(season: int, earlier: int) -> range:
    return range(max(season - earlier, int(table.bundled_games().season.min())), season + 1)


def _update(seasons: range, *, on_request: bool) -> None:
    from nhl.sources import api, update  # slow to import, and most runs need no network

    client = api.Client()
    with store.lock():
        for season in reversed(seasons):
            stored = store.read(season)
            if not calendar.is_finished(stored.games, season):
                due = on_request or not _is_fresh(stored.checked)
            else:
                due = on_request and season == seasons[-1] and not stored.checked
            if due:
                update.update_results(client, season)
        for season in reversed(seasons):
            stored = store.read(season)
            if not stored.shots_complete and (on_request or not _is_fresh(stored.shots_checked)):
                update.update_shots(client, season)


def fetch(season: calendar.Season = None, earlier: int = EARLIER_SEASONS) -> None:
    """Brings a season and those before it up to date from the NHL's API, with their shots."""
    if is_offline():
        raise ForecastError("Cannot fetch while offline; drop offline=1 or NHL_OFFLINE.")
    seasons = _seasons(calendar.parse_season(season), earlier)
    try:
        _update(seasons, on_request=True)
    except ForecastError as error:
        raise ForecastError(f"Fetching failed, and nothing stored was lost: {error}") from error
    for stored in map(store.read, seasons):
        results, shots = len(table.played(stored.games)), stored.games.home_shots.count()
        say(f"{calendar.season_name(stored.season)}: {results:,} results, {shots:,} with shots.")
        for mismatch in stored.mismatches:
            say(f"The official table differs from ours for {mismatch}.")


def _refresh(seasons: range) -> ForecastError | None:
    """Updates a running season unless that was just done. Returns what went wrong, if anything."""
    stored = [store.read(season) for season in seasons]
    shots_known = all(one.shots_complete or _is_fresh(one.shots_checked) for one in stored)
    if calendar.is_finished(stored[-1].games, seasons[-1]):
        return None
    try:
        if not (shots_known and _is_fresh(stored[-1].checked)):
            _update(seasons, on_request=False)
    except ForecastError as error:
        return error
    return None


def stored_games(seasons: range, results: str | Path | None = None) -> pd.DataFrame:
    """Every known game of some seasons, uncut, with the user's file laid over them."""
    games = pd.concat([store.read(season).games for season in seasons], ignore_index=True)
    games.attrs = {"notes": []}
    if results:
        from nhl.sources.overlay import overlay
        from nhl.sources.user_file import read_results

        games, summary = overlay(games, read_results(results), seasons)
        games.attrs = {"notes": [summary]}
    return games


def load(
    season: calendar.Season,
    as_of: calendar.Day,
    results: str | Path | None,
    offline: bool,
    earlier: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The games as known that morning, and all that are known now."""
    season = calendar.parse_season(season)
    name, seasons = calendar.season_name(season), _seasons(season, earlier)
    as_of = as_of.strip().lower() if isinstance(as_of, str) else as_of
    if as_of and as_of not in calendar.NAMED_MORNINGS:
        calendar.parse_day(as_of)  # a typo should not wait for the network
    failure = None if is_offline(offline) else _refresh(seasons)
    games, stored = stored_games(seasons, results), store.read(season)
    notes = games.attrs["notes"]
    notes += [f"The official table differs from ours for {text}." for text in stored.mismatches]
    for needed in seasons:
        ended = needed == season or calendar.is_finished(games, needed)
        if table.regular_season(games, needed).empty or not ended:
            cause = (
                f"the NHL's API failed: {failure}" if failure else "run make fetch once it is out"
            )
            lacking = "schedule" if needed == season else "end"
            raise ForecastError(
                f"The {lacking} of {calendar.season_name(needed)} is not stored; {cause}."
            )
    running = not calendar.is_finished(games, season)
    reach = calendar.results_reach(games, season, stored.checked) if running else None
    behind = reach is not None and reach < calendar.today()
    is_past = as_of == "preseason" or (
        as_of and as_of != "playoffs" and behind and calendar.parse_day(as_of) <= reach
    )
    if failure and behind and not is_past:
        raise ForecastError(
            f"Results of {name} are missing from {reach:%Y-%m-%d} on, and the NHL's API failed"
            f" ({failure}). Try later, or add offline=1 to forecast from the stored games."
        )
    if failure:
        notes.append(f"{API_FAILED} ({failure}), but no result that is needed is missing.")
    date = calendar.resolve(games, season, as_of, reach)
    if behind and not as_of:
        notes.insert(
            0,
            f"These are not today's odds: results from {calendar.long_date(date)} on are missing.",
        )
    games.attrs |= {"finished": not running, "stale": bool(behind and not as_of)}
    if date == reach:  # the dates of the coming playoff games give nothing away today
        coming = games[(games.season == season) & (games.game_type == "P") & (games.decided == "")]
        games.attrs["playoff_dates"] = [
            [g.game_id, g.home, f"{g.date:%Y-%m-%d}"] for g in coming.itertuples()
        ]
    return table.cut(games, season, date, before_playoffs=as_of == "playoffs"), games


def load_games(
    season: calendar.Season = None,
    as_of: calendar.Day = None,
    *,
    results: str | Path | None = None,
    offline: bool = False,
    earlier: int = EARLIER_SEASONS,
) -> pd.DataFrame:
    """A season's games and those of `earlier` seasons before it, as known on a morning.

    `as_of` is a date, "preseason" or "playoffs". Without it, a running season is cut today and a
    finished one with nine-tenths played. `results` is your own file, laid over the stored games.
    """
    games, _ = load(season, as_of, results, offline, earlier)
    for note in games.attrs["notes"]:
        say(note)
    return games
