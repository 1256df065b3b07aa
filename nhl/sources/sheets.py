"""A CSV or xlsx file as rows of text under a header, wherever in the file that header is."""

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

from nhl.errors import ForecastError

MOST_BYTES = 50_000_000
MOST_ROWS = 200_000
MOST_COLUMNS = 200
HEADER_WITHIN = 100  # rows
type Rows = Iterator[tuple[int, list[str]]]  # with their numbers, as a spreadsheet shows them


def _numbered(rows: Iterable[Iterable[Any]]) -> Rows:
    for number, row in enumerate(rows, start=1):
        if number > MOST_ROWS:
            raise ForecastError(f"it has over {MOST_ROWS:,} rows, which is the limit")
        cells = itertools.islice(row, MOST_COLUMNS)
        yield number, ["" if cell is None else " ".join(str(cell).split()) for cell in cells]


def _split(text: str, separator: str) -> Iterator[list[str]]:
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    for number, row in enumerate(rows, start=1):
        if any(cell.partition("\n")[2].count(separator) > 3 for cell in row if "\n" in cell):
            raise ForecastError(
                f"row {number}: a quotation mark is not closed, and hides the next rows"
            )
        yield row


def _readings(content: bytes) -> Iterator[Rows]:
    """Each way to read the file: a workbook's sheets, or a text with each usual separator."""
    if content.startswith(b"PK"):
        import openpyxl  # slow to import

        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > 4 * MOST_BYTES:
            raise ForecastError(
                f"it unpacks to over {4 * MOST_BYTES // 10**6} MB, which is the limit"
            )
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True):
            sheet.reset_dimensions()  # the stated size can be a million empty rows
            yield _numbered(sheet.values)
        return
    text = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    for separator in ",;\t|" if text else "":
        yield _numbered(_split(str(text), separator))


def heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def read_sheet(
    path: Path, is_header: Callable[[list[str]], bool]
) -> tuple[list[str], dict[int, list[str]]]:
    """The header and the rows below it, less empty rows and repeats of the header."""
    try:
        if not path.is_file():
            raise ForecastError("there is no such file")
        if path.stat().st_size > MOST_BYTES:
            raise ForecastError(f"it is over {MOST_BYTES // 10**6} MB, which is the limit")
        found = [
            (header, {number: cells for number, cells in rows if any(cells) and cells != written})
            for rows in _readings(path.read_bytes())
            for _, written in itertools.islice(rows, HEADER_WITHIN)
            if is_header(header := [heading(cell) for cell in written])
        ]
    except (OSError, csv.Error, zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ForecastError(f"it cannot be read as CSV or xlsx ({type(error).__name__})") from error
    if len(found) > 1:
        raise ForecastError("several sheets hold a table; put them on one sheet")
    return found[0] if found else ([], {})
