"""The wanted columns of a user's file, with complaints that name the file and the row."""

import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.csv

from nhl.errors import ForecastError, quoted
from nhl.sources import sheets

HEADER_WITHIN = 100  # rows
MOST_COLUMNS = 1_000
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "\N{EN DASH}", "\N{EM DASH}")
TRUTHS = dict.fromkeys(["1", "1.0", "true", "t", "yes", "y"], 1.0)
TRUTHS |= dict.fromkeys(["0", "0.0", "false", "f", "no", "n"], 0.0)
_WHOLE_GAME = r"(\d{10}|\d+[-/.]\d+[-/.]\d+)[,;|\s].*\d"
type Rename = Callable[[list[str]], list[str]]


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before any complaint about it."""
    try:
        yield
    except ForecastError as error:
        sentence = str(error) if str(error).endswith((".", "?")) else f"{error}."
        raise ForecastError(f"Cannot use {quoted(path.name)}: {sentence}") from None


def refuse(rows: pd.Series, cause: str) -> None:
    """Names the first of the rows that are true, if there is one."""
    if rows.any():
        raise ForecastError(f"row {rows.idxmax()}: {cause}")


def column(cells: pd.DataFrame, name: str) -> pd.Series:
    """Blank if the file lacks it."""
    return cells[name] if name in cells else pd.Series("", index=cells.index, dtype="str")


def as_text(values: pd.Series) -> pd.Series:
    return (
        values.astype("str").fillna("").str.replace("[ \xa0\u202f]+", " ", regex=True).str.strip()
    )


def is_blank(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(BLANKS)


def convert(cells: pd.Series, read: Callable[[Any], Any], what: str) -> pd.Series:
    """Reads each distinct cell once. Blank ones become NaN, and a bad one names its row."""
    values = {}
    for row, cell in cells.drop_duplicates().items():
        try:
            values[cell] = np.nan if str(cell).lower() in BLANKS else read(cell)
        except ForecastError as error:
            raise ForecastError(f"row {row}: {error}") from None
        except (ValueError, LookupError, ArithmeticError):
            raise ForecastError(f"row {row}: {quoted(cell)} is not {what}") from None
    return cells.map(values)


def number(cell: str) -> float:
    value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    if not np.isfinite(value):
        raise ValueError(cell)
    return value


def truth(cell: str) -> float:
    return TRUTHS[re.sub(r"[.,]0+$", "", cell.lower())]


def game_id(cell: str) -> float:
    digits = re.sub(r"[.,]0{1,2}$|[ ,.']", "", cell)
    if not re.fullmatch(r"\d{4}0[1-4]\d{4}", digits):
        raise ValueError(cell)
    return float(digits)


def heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def _wanted(names: list[str]) -> list[str]:
    wanted = [name for name in names if name]
    if twice := [name for name in wanted if wanted.count(name) > 1]:
        raise ForecastError(f"two columns are both {quoted(twice[0])}")
    return wanted


def _body(
    rows: sheets.Rows, header: Sequence[str], places: list[int], keep_notes: bool
) -> Iterator[list[Any]]:
    """Row numbers and wanted cells, less empty rows, repeats of the header, titles and notes."""
    headings = [heading(header[place]) for place in places]
    for row, cells in rows:
        filled = list(itertools.islice(filter(str.strip, cells), 2))
        if len(filled) == 1 and re.match(_WHOLE_GAME, filled[0]):
            raise ForecastError(f"row {row}: it is not split into columns as the header is")
        wanted = [" ".join(cells[place].split()) if place < len(cells) else "" for place in places]
        repeated = all(heading(cell) == name for cell, name in zip(wanted, headings, strict=True))
        if (len(filled) > 1 or keep_notes) and any(wanted) and not repeated:
            yield [row, *wanted]


def _table(
    rows: sheets.Rows,
    rename: Rename,
    layouts: Sequence[set[str]],
    first: int | None,
    keep_notes: bool,
) -> pd.DataFrame | None:
    for _, written in itertools.islice(rows, HEADER_WITHIN):
        header = [*written[:MOST_COLUMNS], ""]  # a workbook omits a last heading that is blank
        names = rename([heading(cell) for cell in header])
        if any(layout <= set(names) for layout in layouts):
            break
    else:
        return None
    if any(written[MOST_COLUMNS:]):
        raise ForecastError(f"it has over {MOST_COLUMNS:,} columns, which is the limit")
    wanted = _wanted(names)
    body = _body(rows, header, [place for place, name in enumerate(names) if name], keep_notes)
    # In batches, since a cell takes far less room in pandas than in a list.
    batches = itertools.chain(itertools.batched(itertools.islice(body, first), 5_000), [()])
    frames = [pd.DataFrame(list(part), columns=["", *wanted], dtype="str") for part in batches]
    cells = pd.concat(frames)
    return cells[wanted].set_axis(cells[""].to_numpy(dtype=int))


def read_cells(
    path: Path,
    rename: Rename,
    *layouts: set[str],
    first: int | None = None,
    keep_notes: bool = False,
) -> pd.DataFrame:
    """The wanted columns of a file as text, by row number; only its `first` rows, if given.

    `rename` is given a row as headings (`home_team`), and returns a name for each, or "" for a
    column that is not wanted. The header is the first row that has all the names of a layout.
    A row with one cell filled is a note, and is left out unless `keep_notes`.
    """
    try:
        tables = [
            _table(rows, rename, layouts, first, keep_notes) for rows in sheets.readings(path)
        ]
    except sheets.UNREADABLE as error:
        raise ForecastError(f"it cannot be read as a table ({type(error).__name__})") from error
    found = [cells for cells in tables if cells is not None]
    if not found:
        raise ForecastError(f"no row near its top has the headings {', '.join(sorted(layouts[0]))}")
    if len(found) > 1:
        raise ForecastError("several sheets hold a table; put them on one sheet")
    return found[0]


def of_frame(frame: pd.DataFrame, rename: Rename, first_row: int = 1) -> pd.DataFrame:
    """The wanted columns of a DataFrame, of the types that they have, by row number."""
    names = rename([heading(str(name)) for name in frame])
    cells = frame.loc[:, [bool(name) for name in names]].set_axis(_wanted(names), axis=1)
    return cells.set_axis(range(first_row, first_row + len(cells))).dropna(how="all")


def read_plain(path: Path, rename: Rename, numbers: set[str]) -> pd.DataFrame | None:
    """The quick way to read a CSV file that holds nothing but a header and full rows.

    None if it is not that, or the columns of `numbers` hold anything else: use `read_cells`.
    """
    try:
        content = sheets.content_of(path, sheets.MOST_PLAIN_BYTES)
        if content.startswith(sheets.XLSX_MARK):
            return None
        content = sheets.in_utf8(content)
        header = io.BytesIO(content).readline()
        separator = max(sheets.SEPARATORS, key=header.decode().count)
        if header.count(separator.encode()) >= MOST_COLUMNS:
            return None
        # Empty lines are kept, and stand in for repeats of the header, so rows keep their numbers.
        found = pyarrow.csv.read_csv(
            io.BytesIO(content.replace(b"\n" + header, b"\n\n")),
            parse_options=pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            convert_options=pyarrow.csv.ConvertOptions(strings_can_be_null=True),
        )
    except (*sheets.UNREADABLE, pyarrow.ArrowException):
        return None
    cells = of_frame(found.to_pandas(), rename, first_row=2)
    return cells if numbers <= set(cells.select_dtypes("number")) else None
