"""A run's tables as templates read them, and as visitors download them."""

from collections import defaultdict
from types import SimpleNamespace
from typing import Any

import pandas as pd

DATES = ["date", "since"]
FORMULA = r"^(?=[=+\-@\t\r])"


class Rows(list[Any]):
    """`row.column`, with None for a blank. A table that the run lacks has no rows."""

    def __init__(self, rows: Any = ()) -> None:
        super().__init__(rows)
        self._groups: dict[tuple[str, ...], dict[tuple[Any, ...], Rows]] = {}

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Rows":
        dates = {name: pd.to_datetime(frame[name]) for name in DATES if name in frame}
        cells = frame.assign(**dates).rename(columns=str).astype(object)
        records = cells.where(cells.notna(), None).to_dict("records")
        return cls(SimpleNamespace(**record) for record in records)

    def by(self, *columns: str) -> dict[tuple[Any, ...], "Rows"]:
        """Groups in the order of the table, where Jinja's `groupby` would sort them."""
        if columns not in self._groups:
            groups = defaultdict(list)
            for row in self:
                groups[tuple(getattr(row, column) for column in columns)].append(row)
            self._groups[columns] = {key: Rows(rows) for key, rows in groups.items()}
        return self._groups[columns]

    def where(self, **values: Any) -> "Rows":
        return self.by(*values).get(tuple(values.values()), Rows())

    def one(self, **values: Any) -> Any:
        return next(iter(self.where(**values)), None)


class Tables:
    """`tables.team_odds` is the rows of team_odds.csv."""

    def __init__(self, frames: dict[str, pd.DataFrame]) -> None:
        self._frames = frames

    def __getattr__(self, name: str) -> Rows:
        if name.startswith("_") or name.startswith("jinja"):
            raise AttributeError(name)
        setattr(self, name, rows := Rows.of(self._frames.get(name, pd.DataFrame())))
        return rows


def to_csv(frame: pd.DataFrame) -> str:
    """A spreadsheet would run text that begins like a formula, so that gains an apostrophe."""
    frame = frame.convert_dtypes().rename(columns=str)
    texts = frame.select_dtypes("string")
    frame[texts.columns] = texts.apply(lambda text: text.str.replace(FORMULA, "'", regex=True))
    frame.columns = frame.columns.str.replace(FORMULA, "'", regex=True)
    return str(frame.to_csv(index=False, lineterminator="\n"))
