"""Seasons and days: what the user's `season` and `as_of` mean, and how far the results reach."""

import datetime as dt
import re

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.games import table
from nhl.games.table import DAY

LEAGUE_TIME = "America/New_York"
NAMED_MORNINGS = ("preseason", "playoffs")
type Season = int | str | None
type Day = str | dt.date | None


def now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def league_day(moment: pd.Timestamp) -> pd.Timestamp:
    return moment.tz_convert(LEAGUE_TIME).tz_localize(None).normalize()


def today() -> pd.Timestamp:
    return league_day(now())


def season_of(date: pd.Timestamp) -> int:
    late_finish = date.year == 2020 and date.month == 9
    return int(date.year + (date.month >= 9 and not late_finish))


def season_name(season: int) -> str:
    return f"{season - 1}-{season % 100:02d}"


def long_date(date: pd.Timestamp) -> str:
    return f"{date.day} {date:%B %Y}"


def parse_season(season: Season) -> int:
    """2023, 2022-23, 2022-2023 and 20222023 are all 2023. Nothing means the current season."""
    if season is None or season == "":
        return season_of(today())
    bundled = table.bundled_games().season
    # From June on, the next season's schedule may be out.
    first, last = int(bundled.min()), max(int(bundled.max()), season_of(today() + 92 * DAY))
    for year in range(first, last + 1):
        if re.fullmatch(rf"{year}|{year - 1}\D?(20)?{year % 100:02d}", str(season).strip()):
            return year
    raise ForecastError(
        f"Unknown season {quoted(season)}. Use an ending year from {first} to {last},"
        " written as 2023, 2022-23 or 20222023."
    )


def parse_day(day: Day) -> pd.Timestamp:
    try:
        return pd.Timestamp(dt.datetime.fromisoformat(str(day).strip()).date())
    except ValueError:
        raise ForecastError(
            f"Cannot read as_of {quoted(day)}. Use YYYY-MM-DD, preseason or playoffs."
        ) from None


def is_finished(games: pd.DataFrame, season: int) -> bool:
    if season < table.bundled_games().season.max():
        return True
    final = table.played(games[(games.season == season) & (table.playoff_round(games) == 4)])
    return bool((table.winners(final).value_counts() >= 4).any())


def results_reach(games: pd.DataFrame, season: int, checked: str | None) -> pd.Timestamp:
    """The latest morning, up to today, before which no result of a running season is missing."""
    own = games[games.season == season]
    pending = own.date[(own.decided == "") & ~own.postponed]
    if not pending.empty:
        return min(today(), pending.min())
    # Between playoff rounds, games that are not listed yet may have been played since the check.
    known = [table.played(own).date.max() + DAY]
    known += [league_day(pd.Timestamp(checked))] if checked else []
    return min(today(), max(known))


def _nine_tenths(schedule: pd.DataFrame) -> pd.Timestamp:
    return schedule.date.iloc[-(-9 * len(schedule) // 10) - 1] + DAY


def resolve(
    games: pd.DataFrame, season: int, as_of: Day, reach: pd.Timestamp | None
) -> pd.Timestamp:
    """The morning that `as_of` names. `reach` is None for a finished season."""
    schedule = table.regular_season(games, season)
    opening, last_day = schedule.date.min(), schedule.date.max()
    if as_of == "preseason":
        return opening
    if as_of is None or as_of == "":
        return _nine_tenths(schedule) if reach is None else reach
    date = last_day + DAY if as_of == "playoffs" else parse_day(as_of)
    earliest = max(
        [pd.Timestamp(season - 1, 7, 1), *games.date[games.season < season].tail(1) + DAY]
    )
    if reach is None:
        # The summer counts, and 2020's ended late.
        latest, why = pd.Timestamp(season, 12 if season == 2020 else 9, 30), ""
    else:
        latest, why = max(reach, opening), "the results reach no further; "
    if not earliest <= date <= latest:
        raise ForecastError(
            f"Cannot forecast {season_name(season)} as of {as_of}: {why * (date > latest)}"
            f"use a date from {earliest:%Y-%m-%d} to {latest:%Y-%m-%d}, or preseason."
        )
    return date
