"""The cells of a user's file as values, with complaints that name the file and the row."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.sources.sheets import read_sheet

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before any complaint about it."""
    try:
        yield
    except ForecastError as error:
        sentence = str(error) if str(error).endswith((".", "?")) else f"{error}."
        raise ForecastError(f"Cannot use {quoted(path.name)}: {sentence}") from None


def convert(cells: pd.Series, read: Callable[[Any], Any], what: str) -> pd.Series:
    """Reads each distinct cell once. Blank ones become NaN, and a bad one names its row."""
    values = {}
    for row, cell in cells.drop_duplicates().items():
        try:
            values[cell] = np.nan if str(cell).lower() in BLANKS else read(cell)
        except ForecastError as error:
            raise ForecastError(f"row {row}: {error}") from None
        except (ValueError, KeyError, OverflowError):
            raise ForecastError(f"row {row}: {quoted(cell)} is not {what}") from None
    return cells.map(values)


def number(cell: str) -> float:
    value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if not np.isfinite(value):
        raise ValueError(cell)
    return value


def game_id(cell: str) -> float:
    digits = re.sub(r"\.0+$|[ ,.']", "", cell)
    if not re.fullmatch(r"\d{4}0[123]\d{4}", digits):
        raise ValueError(cell)
    return float(digits)


def is_remark(cells: pd.DataFrame) -> pd.Series:
    """A row with at most one cell is a title or a footnote, unless that cell holds a whole game."""
    single = (cells != "").sum(axis=1) <= 1
    for row, *texts in cells[single].itertuples(name=None):
        if re.match(r"(\d{10}|\d+[-/.]\d+[-/.]\d+)[,;| ].*\d", "".join(texts)):
            raise ForecastError(f"row {row}: it is not split into columns as the header is")
    return single


def read_cells(
    path: Path, rename: Callable[[list[str]], list[str]], needed: set[str]
) -> pd.DataFrame:
    """The named columns of a file as text, by row number."""
    header, rows = read_sheet(path, lambda header: needed <= set(rename(header)))
    if not header:
        raise ForecastError(f"no row near its top has the headings {', '.join(sorted(needed))}")
    names = rename(header)
    if twice := sorted(name for name in names if name and names.count(name) > 1):
        raise ForecastError(f"two columns are both {twice[0]}")
    padded = [(cells + [""] * len(names))[: len(names)] for cells in rows.values()]
    cells = pd.DataFrame(padded, index=list(rows), columns=names, dtype="str")
    return cells.loc[:, cells.columns != ""]
