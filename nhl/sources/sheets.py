"""A CSV, xlsx or HTML file as rows of text, one row at a time."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from nhl.errors import ForecastError

MOST_BYTES = 50_000_000
MOST_HTML_BYTES = 10_000_000  # HTML cannot be read a row at a time
MOST_PLAIN_BYTES = 100_000_000  # for `cells.read_plain`
MOST_ROWS = 200_000
XLSX_MARK = b"PK"
SEPARATORS = ",;\t|"
ENCODINGS = ["utf-8", "cp1252"]  # unless a byte-order mark names another
UNREADABLE = (OSError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error, KeyError, SyntaxError)
type Rows = Iterator[tuple[int, Sequence[str]]]  # with their numbers, as a spreadsheet shows them


def _limit(size: int, most: int, verb: str = "is") -> None:
    if size > most:
        raise ForecastError(f"it {verb} over {most // 10**6} MB, which is the limit")


def content_of(path: Path, most: int | None = None) -> bytes:
    most = most or MOST_BYTES
    if not path.is_file():
        raise ForecastError("there is no such file")
    _limit(path.stat().st_size, most)
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    with gzip.open(path) as packed:
        content = packed.read(most + 1)
    _limit(len(content), most, "unpacks to")
    return content


def _numbered(rows: Iterable[Sequence[str]]) -> Rows:
    for number, row in enumerate(rows, start=1):
        if number > MOST_ROWS:
            raise ForecastError(f"it has over {MOST_ROWS:,} rows, which is the limit")
        yield number, row


def in_utf8(content: bytes) -> bytes:
    from bs4 import UnicodeDammit  # slow to import, and most runs read no file

    return (UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup or "").encode()


def _split(content: bytes, separator: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8")
    for number, row in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1):
        if "\n" in "".join(row) and any(c.partition("\n")[2].count(separator) > 3 for c in row):
            raise ForecastError(
                f"row {number}: a quotation mark is not closed, and hides the next rows"
            )
        yield row


def _sheets(content: bytes) -> Iterator[Iterable[list[str]]]:
    import openpyxl  # slow to import

    parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
    _limit(sum(part.file_size for part in parts), 4 * MOST_BYTES, "unpacks to")
    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True):
        sheet.reset_dimensions()  # the stated size can be a million empty rows
        yield (["" if cell is None else str(cell) for cell in row] for row in sheet.values)


def _html_tables(text: str) -> Iterator[Iterable[list[str]]]:
    _limit(len(text), MOST_HTML_BYTES, "is HTML and")
    try:
        tables = pd.read_html(
            io.StringIO(text), flavor="lxml", keep_default_na=False, thousands=None
        )
    except ValueError:
        raise ForecastError("it is a web page with no table") from None
    for table in tables:
        has_header = not pd.api.types.is_integer_dtype(table.columns)
        rows = table.astype(object).T.reset_index(drop=not has_header).T.fillna("").astype("str")
        # pandas copies a title or a footnote into every column that it spans.
        yield [row if len(set(row)) > 1 else [] for row in rows.to_numpy().tolist()]


def readings(path: Path) -> Iterator[Rows]:
    """Each way to read the file: its sheets or tables, or its text with each usual separator."""
    content = content_of(path)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ForecastError("it is an Excel 97 workbook, or has a password; save it as xlsx or CSV")
    if content.startswith(XLSX_MARK):
        yield from map(_numbered, _sheets(content))
        return
    content = in_utf8(content)
    if re.match(rb"\s*<", content):
        yield from map(_numbered, _html_tables(content.decode()))
    else:
        yield from (_numbered(_split(content, separator)) for separator in SEPARATORS)
