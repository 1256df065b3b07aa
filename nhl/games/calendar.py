"""Seasons and days: what the user's `season` and `as_of` mean."""

import datetime as dt
import re

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.games import clock, ids, table
from nhl.games.table import DAY

NAMED_MORNINGS = ("preseason", "playoffs")
type Season = int | str | None
type Day = str | dt.date | None


def season_of(date: pd.Timestamp) -> int:
    late_finish = date.year == 2020 and date.month == 9
    return int(date.year + (date.month >= 9 and not late_finish))


def season_name(season: int) -> str:
    return f"{season - 1}-{season % 100:02d}"


def long_date(date: pd.Timestamp) -> str:
    return f"{date.day} {date:%B %Y}"


def current_season() -> int:
    return season_of(clock.today())


def parse_season(season: Season) -> int:
    """2023, 2022-23, 2022-2023 and 20222023 are all 2023. Nothing means the current season."""
    if season is None or season == "":
        return current_season()
    # From June on, the next season's schedule may be out.
    last = season_of(clock.today() + 92 * DAY)
    last = last if clock.is_set() else max(last, table.last_bundled_season())
    for year in range(table.FIRST_SEASON, last + 1):
        if re.fullmatch(rf"{year}|{year - 1}\D?(20)?{year % 100:02d}", str(season).strip()):
            return year
    is_arithmetic = season in (1999, -1) or isinstance(season, float)
    raise ForecastError(
        f"Unknown season {quoted(season)}. "
        + 'Python reads 2022-23 as a sum: add quotes, as in "2022-23". ' * is_arithmetic
        + f"Use an ending year from {table.FIRST_SEASON} to {last}."
    )


def parse_day(day: object, name: str, others: str = "") -> pd.Timestamp:
    try:
        return pd.Timestamp(dt.datetime.fromisoformat(str(day).strip()).date())
    except ValueError:
        quotes = ", in quotes" * isinstance(day, int)
        raise ForecastError(
            f"Cannot read {name} {quoted(day)}. Use YYYY-MM-DD{quotes}{others}."
        ) from None


def parse_as_of(as_of: Day) -> str | pd.Timestamp | None:
    text = "" if as_of is None else str(as_of).strip().lower()
    if text in ("", *NAMED_MORNINGS):
        return text or None
    return parse_day(as_of, "as_of", ", preseason or playoffs")


def is_finished(games: pd.DataFrame, season: int) -> bool:
    final = table.played(games[(games.season == season) & (table.playoff_round(games) == 4)])
    return bool((table.winners(final).value_counts() >= ids.SERIES_WINS).any())


def _nine_tenths(schedule: pd.DataFrame) -> pd.Timestamp:
    return schedule.date.iloc[-(-9 * len(schedule) // 10) - 1] + DAY


def resolve(
    games: pd.DataFrame, season: int, as_of: str | pd.Timestamp | None, reach: pd.Timestamp | None
) -> pd.Timestamp:
    """The morning that `as_of` names. `reach` is None for a finished season."""
    schedule = table.regular_season(games, season)
    opening, last_day = schedule.date.min(), schedule.date.max()
    if as_of == "preseason":
        return opening
    if as_of is None and reach is not None:
        return reach
    if as_of is None:
        the_end = table.played(games).date.max() + DAY
        return the_end if season == current_season() else _nine_tenths(schedule)
    date = last_day + DAY if as_of == "playoffs" else pd.Timestamp(as_of)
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
            f"Cannot forecast {season_name(season)} as of {date:%Y-%m-%d}: {why * (date > latest)}"
            f"use a date from {earliest:%Y-%m-%d} to {latest:%Y-%m-%d}, or preseason."
        )
    return date
