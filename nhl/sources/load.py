"""The games that a forecast reads: stored, brought up to date, overlaid, and cut at a morning."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nhl.errors import ForecastError, require_count
from nhl.games import calendar, clock, clubs, gaps, store, table
from nhl.games.table import EARLIER_SEASONS
from nhl.progress import say

FRESH = pd.Timedelta(hours=1)
MISSING_NAMED = 5


@dataclass(frozen=True)
class Loaded:
    games: pd.DataFrame  # as known that morning
    known: pd.DataFrame  # all that is known now
    notes: list[str]  # what a reader must be told of them
    is_finished: bool
    is_stale: bool  # today's odds were asked for, and the results do not reach today


def is_yes(setting: str) -> bool:
    return setting.lower() not in ("", "0", "false", "no")


def is_offline(offline: bool = False) -> bool:
    return offline or is_yes(os.environ.get("NHL_OFFLINE", ""))


def seasons_up_to(season: int, earlier: int) -> range:
    require_count(0, earlier=earlier)
    return range(max(season - earlier, table.FIRST_SEASON), season + 1)


def _is_over(stored: store.StoredSeason) -> bool:
    return calendar.is_finished(clock.known_now(stored.games), stored.season)


def _lacks_shots(stored: store.StoredSeason) -> bool:
    return not (stored.shots_complete or clock.is_within(stored.shots_checked, FRESH))


def _update(seasons: range, *, on_request: bool) -> None:
    from nhl.sources import api, update  # slow to import, and most runs need no network

    client = api.Client()
    with store.lock():
        for stored in map(store.read, seasons):  # oldest first: clubs are traced from year to year
            if _is_over(stored):
                due = on_request and stored.season == seasons[-1] and not stored.checked
            else:
                due = on_request or not clock.is_within(stored.checked, FRESH)
            if due:
                update.update_results(client, stored.season)
        for stored in map(store.read, reversed(seasons)):
            if on_request or _lacks_shots(stored):
                update.update_shots(client, stored.season, fill_holes=on_request)


def fetch(
    season: calendar.Season = None, earlier: int = EARLIER_SEASONS, *, offline: bool = False
) -> None:
    """Brings a season and those before it up to date from the NHL's API, with their shots."""
    if is_offline(offline):
        raise ForecastError("Cannot fetch while offline; drop offline=1 or NHL_OFFLINE.")
    seasons = seasons_up_to(calendar.parse_season(season), earlier)
    try:
        _update(seasons, on_request=True)
    except ForecastError as error:
        raise ForecastError(f"Fetching failed, and nothing stored was lost: {error}") from error
    for stored in map(store.read, seasons):
        games = clock.known_now(stored.games)
        results, shots = len(table.played(games)), games.home_shots.count()
        say(f"{calendar.season_name(stored.season)}: {results:,} results, {shots:,} with shots.")
        for mismatch in stored.mismatches:
            say(f"The official table differs from ours for {mismatch}.")


def _refresh(seasons: range) -> ForecastError | None:
    """Updates a running season unless that was just done. Returns what went wrong, if anything."""
    stored = [store.read(season) for season in seasons]
    is_fresh = clock.is_within(stored[-1].checked, FRESH) and not any(map(_lacks_shots, stored))
    try:
        if not (is_fresh or _is_over(stored[-1])):
            _update(seasons, on_request=False)
    except ForecastError as error:
        return error
    return None


def stored_games(
    seasons: range, results: str | Path | None = None, columns: Sequence[str] = ()
) -> tuple[pd.DataFrame, list[str]]:
    """Every known game of some seasons with the user's file laid over them, and what that did."""
    games = pd.concat([store.read(season).games for season in seasons], ignore_index=True)
    if not results:
        return clock.known_now(games), []
    from nhl.sources.overlay import overlay  # slow to import

    games, summary = overlay(games, results, seasons, columns)
    return clock.known_now(games), [summary]


def _require_whole_seasons(games: pd.DataFrame, seasons: range, failure: object) -> None:
    cause = f"the NHL's API failed: {failure}" if failure else "run make fetch once it is out"
    for season in seasons:
        name, schedule = calendar.season_name(season), table.regular_season(games, season)
        if schedule.empty:
            raise ForecastError(f"The schedule of {name} is not stored; {cause}.")
        if season < seasons[-1] and not calendar.is_finished(games, season):
            raise ForecastError(f"The end of {name} is not stored; {cause}.")
        is_trusted = season <= table.last_bundled_season() or store.read(season).is_whole
        if not is_trusted and (shortfall := gaps.schedule_shortfall(schedule)):
            raise ForecastError(f"The schedule of {name} has only {shortfall}; {cause}.")


def _missing_results(games: pd.DataFrame, passed_over: pd.DataFrame) -> list[str]:
    names = [
        f"{game.away} at {game.home} on {calendar.long_date(game.date)} (game {game.game_id})"
        for game in passed_over.itertuples()
    ] + [f"game {game_id}" for game_id in gaps.unlisted_playoff_games(games)]
    more = len(names) - MISSING_NAMED
    listed = "; ".join(names[:MISSING_NAMED]) + f"; and {more} more" * (more > 0)
    return [f"A result is missing, so its game is simulated: {listed}."] if names else []


def _remarks(stored: store.StoredSeason, games: pd.DataFrame) -> list[str]:
    notes = [f"The official table differs from ours for {text}." for text in stored.mismatches]
    if stored.season > table.last_bundled_season():
        if clubs.has_guessed_divisions(stored.season):
            notes.append("The divisions are a guess from last season's: the league has given none.")
        if stored.checked and not stored.venues_checked:
            notes.append("Neutral sites could not be read, so every game is taken to have a host.")
    own = table.played(games[games.season == stored.season])
    lacking = own[table.EMPTY_NET].isna().any(axis=1)
    if "realtime" in stored.reported and lacking.mean() > 0.1:
        notes.append(f"The league gives no full count of empty-net goals in {lacking.sum()} games.")
    return notes


def load(
    season: calendar.Season = None,
    as_of: calendar.Day = None,
    results: str | Path | None = None,
    offline: bool = False,
    earlier: int = EARLIER_SEASONS,
    columns: Sequence[str] = (),
) -> Loaded:
    season, as_of = calendar.parse_season(season), calendar.parse_as_of(as_of)
    seasons = seasons_up_to(season, earlier)
    failure = None if is_offline(offline) else _refresh(seasons)
    known, notes = stored_games(seasons, results, columns)
    _require_whole_seasons(known, seasons, failure)
    stored, is_finished = store.read(season), calendar.is_finished(known, season)
    is_replay = calendar.is_finished(stored.games, season)  # all of it is here, whatever the clock
    reach, passed_over = gaps.reach(known, season, stored.checked)
    if is_finished or is_replay:
        reach = clock.today()
        passed_over = known.index[(known.decided == "") & ~known.postponed & (known.date < reach)]
    known.loc[passed_over, "postponed"] = True
    is_behind = reach < clock.today()
    is_past = as_of == "preseason" or (isinstance(as_of, pd.Timestamp) and as_of <= reach)
    if failure and is_behind and not is_past:
        raise ForecastError(
            f"Results of {calendar.season_name(season)} are missing from {reach:%Y-%m-%d} on, and"
            f" the NHL's API failed ({failure}). Try later, or add offline=1 to forecast from the"
            " stored games."
        )
    if failure:
        say(f"The NHL's API failed ({failure}), but no result that is needed is missing.")
    date = calendar.resolve(known, season, as_of, None if is_finished else reach)
    games = table.cut(
        known, season, date, before_playoffs=as_of == "playoffs", keep_listed=date == reach
    )
    missing = known.loc[passed_over].query("date < @date")
    notes += _missing_results(games[games.season == season], missing) + _remarks(stored, games)
    if is_stale := is_behind and as_of is None:
        since = calendar.long_date(date)
        notes.insert(0, f"These are not today's odds: results from {since} on are missing.")
    return Loaded(games, known, notes, is_finished, is_stale)


def load_history(
    last: calendar.Season, results: str | Path | None = None, columns: Sequence[str] = ()
) -> Loaded:
    """Every stored season up to the end of the `last`, as a backtest reads them."""
    last = calendar.parse_season(last)
    known, notes = stored_games(range(table.FIRST_SEASON, last + 1), results, columns)
    games = table.cut(known, last, table.played(known).date.max() + table.DAY)
    return Loaded(games, known, notes, is_finished=False, is_stale=False)


def load_games(
    season: calendar.Season = None,
    as_of: calendar.Day = None,
    *,
    results: str | Path | None = None,
    offline: bool = False,
    earlier: int = EARLIER_SEASONS,
    covariates: Sequence[str] = (),
) -> pd.DataFrame:
    """A season's games and those of `earlier` seasons before it, as known on a morning.

    `as_of` is a date, "preseason" or "playoffs". Without it, the current season is cut today, or
    after its Final, and an earlier one with nine-tenths played. `results` is your own file, laid
    over the stored games; `covariates` names further columns to take from it.
    """
    loaded = load(season, as_of, results, offline, earlier, covariates)
    for note in loaded.notes:
        say(note)
    return loaded.games
