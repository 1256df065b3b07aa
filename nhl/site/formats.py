"""The templates' filters: how a figure is spelled, and where it sits in a chart."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nhl.games import calendar
from nhl.plots.story import ordinal
from nhl.plots.tables import day, percent

MINUS = "\N{MINUS SIGN}"
READINGS = 5  # values printed under a chart; more would not fit a phone


def whole_percent(chance: float) -> str:
    return "<1%" if chance < 0.005 else ">99%" if chance > 0.995 else f"{chance:.0%}"


def signed(number: float, digits: int = 0) -> str:
    text = f"{number:+.{digits}f}"
    return text[1:] if float(text) == 0 else text.replace("-", MINUS)


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}" + "s" * (number != 1)


class Line(NamedTuple):
    """In hundredths of the chart's width and height, so that it fits any screen."""

    points: str
    top: float  # the chance at the top edge
    readings: list[tuple[float, float, Any]]  # evenly spaced rows, each after its x and y


def line(rows: list[Any], column: str, top: float | None = None) -> Line:
    values = np.array([getattr(row, column) for row in rows])
    days = np.array([(row.date - rows[0].date).days for row in rows])
    top = top or min(max(math.ceil(values.max() * 20), 1) / 20, 1)
    x, y = (100 * days / max(days[-1], 1)).round(1), (100 - 100 * values / top).round(1)
    read = np.unique(np.abs(x - np.linspace(0, 100, READINGS)[:, None]).argmin(axis=1))
    # A reading from a stretch with no forecasts could print over its neighbour.
    read = read[np.append(np.diff(x[read]) >= 100 / READINGS, True)]
    points = " ".join(f"{across:g},{down:g}" for across, down in zip(x, y, strict=True))
    return Line(points, top, [(x[n], y[n], rows[n]) for n in read])


FILTERS: dict[str, Callable[..., Any]] = {
    "percent": percent,
    "whole_percent": whole_percent,
    "signed": signed,
    "counted": counted,
    "line": line,
    "whole": "{:,.0f}".format,
    "ordinal": lambda number: ordinal(int(number)),
    "day": lambda date: day(date) if date else "date to come",
    "short_date": lambda date: f"{date.day} {date:%b}",
    "long_day": lambda date: f"{date:%A} {date.day} {date:%B}",
    "long_date": calendar.long_date,
}
