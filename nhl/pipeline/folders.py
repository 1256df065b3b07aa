"""A run's folders, and the receipts that list what each of its steps wrote."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nhl.files import digest, replacing

TREES = ("data", "figures", "notebooks/rendered", "report")
DATA, FIGURES, RENDERED, REPORT = TREES
BULKY = ("posterior.nc", "simulation.npz")
SUMMARIES = ((DATA, "run.json"), (DATA, "changes.csv"))  # of the whole run, not of one step
type Json = dict[str, Any]


def folder_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text)


def read_json(path: Path) -> Json:
    """Empty if there is no such file."""
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}


def copy(source: Path, target: Path) -> None:
    """A bulky file is stored once. That is safe, since ours are replaced and never rewritten."""
    with replacing(target) as draft:
        try:
            draft.hardlink_to(source) if source.name in BULKY else shutil.copy(source, draft)
        except OSError:  # not every disk has links
            shutil.copy(source, draft)


@dataclass(frozen=True)
class Folders:
    """The same `name`, such as 2023/playoffs-dynamic, under each of `TREES`."""

    root: Path
    name: str

    def __getitem__(self, tree: str) -> Path:
        return self.root / tree / self.name

    def beside(self, name: str) -> "Folders":
        return Folders(self.root, f"{Path(self.name).parent}/{name}")

    def neighbours(self) -> list["Folders"]:
        """The season's runs, this one included."""
        paths = sorted(self[DATA].parent.glob("[!.]*/"))
        return [self.beside(path.name) for path in paths if path.name not in ("latest", "scratch")]

    @property
    def steps(self) -> Path:
        """The steps' input files and receipts."""
        return self[DATA] / ".steps"

    @property
    def plan(self) -> Json:
        """What was known of the run before any of its steps."""
        return read_json(self.steps / "plan.json")

    def workshop(self, step: str) -> "Folders":
        """Where a running step writes. Its files move into the run only if it succeeds."""
        return Folders(self.steps / f"{step}.work", "")

    def receipt(self, step: str) -> Json:
        return read_json(self.steps / f"{step}.done")

    def receipts(self) -> dict[str, Json]:
        found = {path.stem: read_json(path) for path in sorted(self.steps.glob("[!.]*.done"))}
        return {step: receipt for step, receipt in found.items() if receipt}

    def key(self, step: str, inputs: str, needs: list[str]) -> str:
        """A digest of all that a step reads: its input file, and the steps before it."""
        earlier = [self.receipt(need).get("key") for need in needs]
        return digest(step, (self.steps / inputs).read_bytes(), earlier)

    def is_whole(self, receipt: Json) -> bool:
        return all((self[tree] / name).exists() for tree, name in receipt["files"])

    def up_to_date(self) -> dict[str, Json]:
        """The receipts of steps that match their inputs, as do all the steps before them."""
        receipts = {step: its for step, its in self.receipts().items() if "inputs" in its}

        def holds(step: str) -> bool:
            if not ((its := receipts.get(step)) and self.is_whole(its)):
                return False
            key = self.key(step, its["inputs"], its["needs"])
            return its["key"] == key and all(map(holds, its["needs"]))

        return {step: its for step, its in receipts.items() if holds(step)}

    def facts(self) -> Json:
        """What `run.json` is to say: the plan, and what each up-to-date step adds."""
        facts = self.plan
        for receipt in self.up_to_date().values():
            facts |= receipt["facts"]
        return facts
