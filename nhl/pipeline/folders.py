"""A run's folders, and the receipts that say which of its steps are done."""

import datetime as dt
import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from nhl.files import digest, write_text
from nhl.games import table

TREES = ("data", "figures", "notebooks/rendered", "report")
DATA, FIGURES, RENDERED, REPORT = TREES


def source_of(games: pd.DataFrame) -> str:
    """Tells whether two results came from the same games and morning."""
    return digest(table.fingerprint(games), table.morning_of(games).date)


def folder_name(model: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "_", model)


def run_name(as_of: object, date: dt.date, model: str) -> str:
    named = str(as_of).strip().lower()
    morning = named if as_of and named.isalpha() else f"{date:%Y-%m-%d}"
    return f"{morning}-{folder_name(model)}"


@dataclass(frozen=True)
class Folders:
    """The same `name`, such as 2023/playoffs-dynamic, under each of `TREES`."""

    root: Path
    name: str

    def __getitem__(self, tree: str) -> Path:
        return self.root / tree / self.name

    def beside(self, name: str) -> "Folders":
        return Folders(self.root, f"{Path(self.name).parent}/{name}")

    @property
    def steps(self) -> Path:
        """Where Make works: its targets are the receipts in here."""
        return self[DATA] / ".steps"

    def workshop(self, step: str) -> "Folders":
        """Where a running step writes. Its files move into the run only if it succeeds."""
        return Folders(self.steps / f"{step}.work", "")

    def receipts(self) -> dict[str, dict[str, Any]]:
        """By file name: `fit.done`, or `diagnostics.failed` for a step that rendered a failure."""
        # A name that starts with a dot is one that another step is still writing.
        paths = sorted([*self.steps.glob("[!.]*.done"), *self.steps.glob("[!.]*.failed")])
        return {path.name: json.loads(path.read_text(encoding="utf-8")) for path in paths}

    def files_of(self, receipt: dict[str, Any]) -> list[Path]:
        return [self[tree] / name for tree, name in receipt["files"]]

    def accept(self, step: str, receipt_name: str, key: str) -> None:
        """Moves a step's files into the run, and then writes its receipt."""
        workshop = self.workshop(step)
        facts = workshop.root / "facts.json"
        files = [(tree, path.name) for tree in TREES for path in sorted(workshop[tree].glob("*"))]
        for tree, name in files:
            self[tree].mkdir(parents=True, exist_ok=True)
            shutil.move(workshop[tree] / name, self[tree] / name)
        receipt = {
            "key": key,
            "files": files,
            "facts": json.loads(facts.read_text()) if facts.exists() else {},
        }
        write_text(self.steps / receipt_name, json.dumps(receipt))

    def withdraw(self, receipt_name: str, receipt: dict[str, Any]) -> None:
        (self[DATA] / "run.json").unlink(missing_ok=True)
        for path in [*self.files_of(receipt), self.steps / receipt_name]:
            path.unlink(missing_ok=True)
