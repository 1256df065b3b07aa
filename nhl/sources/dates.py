"""The days that a column of dates or start times can mean."""

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.sources.cells import is_blank, refuse

# A game that starts before 07:00, in UTC or anywhere in Europe, is the evening before's.
NIGHT = pd.Timedelta(hours=7)
SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")
_CLOCK = (
    r"(?i)^(?P<day>.*?)(?:(?:[ T,]+| at )(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::\d\d(?:\.\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?:(?P<offset>[+-]\d\d)(?::?\d\d)?|[a-z]{1,4})?)?$"
)
_TWO_NUMBERS_THEN_YEAR = r"^(?:[A-Za-z]+,? )?(\d{1,2})[./ -]+(\d{1,2})[./ -]+(\d{4}|\d\d)\.?$"


def _orders(days: pd.Series) -> list[str]:
    """How to put 01/02/2024 month first: one way, or both if no row shows which."""
    parts = days.str.extract(_TWO_NUMBERS_THEN_YEAR).dropna().astype(int)
    day_first, month_first = parts[0] > 12, parts[1] > 12
    if day_first.any() and month_first.any():
        raise ForecastError(
            f"rows {day_first.idxmax()} and {month_first.idxmax()}: one date has the day first"
            " and one the month; write YYYY-MM-DD"
        )
    if day_first.any():
        return [r"\2/\1/\3"]
    return [r"\1/\2/\3", r"\2/\1/\3"][: 1 if month_first.any() or parts.empty else 2]


def _days(written: pd.Series, order: str) -> pd.Series:
    text = written.str.replace(_TWO_NUMBERS_THEN_YEAR, order, regex=True)
    text = text.str.replace(r"^(\d{8})\.0$", r"\1", regex=True)
    # Of fewer than three parts, pandas would make up the rest.
    whole = text.str.fullmatch(r"\d{8}") | (text.str.count(r"\d+|[A-Za-z]{3,}") >= 3)
    days = pd.to_datetime(text.where(whole), format="mixed", errors="coerce", utc=True)
    return days.dt.tz_localize(None).dt.normalize()


def readings(cells: pd.Series) -> list[list[pd.Series]]:
    """For each possible order of day and month, the days meant, the likeliest first.

    A start time may be in UTC without saying so, and midnight may be a start time or none.
    """
    refuse(is_blank(cells), "the date is missing")
    distinct = cells.drop_duplicates()
    parts = distinct.str.extract(_CLOCK)
    hour, minute, offset = (parts[name].astype(float) for name in ("hour", "minute", "offset"))
    hour = hour.where(parts.half.isna(), hour % 12 + 12 * (parts.half.str.lower() == "pm"))
    count = distinct.where(distinct.str.fullmatch(r"\d{5}([.,]\d+)?"))  # a spreadsheet's days
    count = count.str.replace(",", ".").astype(float)
    clock = (hour + minute / 60).fillna(24 * (count % 1))
    shift = (pd.to_timedelta(clock - offset.fillna(0), unit="h") - NIGHT).fillna(pd.Timedelta(0))
    found = []
    for order in _orders(parts.day):
        days = _days(parts.day, order).fillna(SPREADSHEET_EPOCH + pd.to_timedelta(count // 1, "D"))
        if (bad := ~days.dt.year.between(1917, 2200)).any():
            raise ForecastError(f"row {bad.idxmax()}: {quoted(cells[bad.idxmax()])} is not a date")
        evenings = (days + shift).dt.normalize()
        likeliest_first = [evenings, days] if (clock > 0).any() else [days, evenings]
        found.append(
            [
                cells.map(one.set_axis(distinct)).astype("datetime64[s]")
                for one in likeliest_first[: 1 if evenings.equals(days) else 2]
            ]
        )
    return found
