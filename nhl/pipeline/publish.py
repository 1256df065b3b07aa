"""After a successful graph: `run.json`, the `latest` folders, and clearing up."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from nhl.files import digest, write_text
from nhl.games import calendar
from nhl.pipeline.folders import DATA, FIGURES, RENDERED, REPORT, TREES, Folders
from nhl.pipeline.plan import Plan
from nhl.pipeline.steps import MAIN_STEPS

POSTERIORS_KEPT = 3


def run_lock(folders: Folders) -> FileLock:
    folders.steps.mkdir(parents=True, exist_ok=True)
    return FileLock(folders.steps / "lock")


def _replace_folder(source: Path, target: Path) -> None:
    """A copy rather than a link, so that it stays whole while its run is being redone."""
    new, old = target.with_name(".latest.new"), target.with_name(".latest.old")
    for leftover in new, old:
        shutil.rmtree(leftover, ignore_errors=True)
    shutil.copytree(source, new, ignore=shutil.ignore_patterns(".*", "*.failed.ipynb"))
    if target.exists():
        target.rename(old)
    new.rename(target)
    shutil.rmtree(old, ignore_errors=True)


def _move_latest(folders: Folders, receipts: dict[str, dict[str, object]]) -> None:
    latest, contents = (
        folders.beside("latest"),
        digest(folders.name, receipts, (folders[DATA] / "run.json").read_text()),
    )
    marker = latest[DATA].with_name(".latest")
    trees = [tree for tree in TREES if tree != REPORT or "report.done" in receipts]
    with FileLock(marker.with_name(".latest.lock")):
        if not (
            marker.exists()
            and marker.read_text() == contents
            and all(latest[tree].exists() for tree in trees)
        ):
            marker.unlink(missing_ok=True)
            for tree in trees:
                _replace_folder(folders[tree], latest[tree])
            write_text(marker, contents)


def prune(folders: Folders) -> None:
    """A posterior is large, and a running season makes one every day."""
    dated = sorted(folders[DATA].parent.glob("[0-9]*/posterior.nc"))
    kept = sorted({path.parent.name[:10] for path in dated})[-POSTERIORS_KEPT:]
    for path in dated:
        if path.parent.name[:10] not in kept and path.parent != folders[DATA]:
            try:
                with run_lock(folders.beside(path.parent.name)).acquire(timeout=0):
                    path.unlink(missing_ok=True)
            except Timeout:
                continue


def _is_a_look_back(plan: Plan) -> bool:
    """In a running season, an earlier morning must not take the place of the latest odds."""
    path = plan.folders.beside("latest")[DATA] / "run.json"
    if not (plan.is_running_season and plan.parameters["as_of"] and path.exists()):
        return False
    return bool(plan.facts["as_of"] < json.loads(path.read_text(encoding="utf-8"))["as_of"])


def publish(plan: Plan) -> None:
    folders, receipts = plan.folders, plan.folders.receipts()
    facts = plan.facts | {
        name: fact for receipt in receipts.values() for name, fact in receipt["facts"].items()
    }
    facts.pop("problems", None)
    path, text = folders[DATA] / "run.json", json.dumps(facts, indent=2) + "\n"
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        write_text(path, text)
    if all(f"{step}.done" in receipts for step in MAIN_STEPS) and not _is_a_look_back(plan):
        _move_latest(folders, receipts)
        if plan.is_running_season:
            prune(folders)


def summary(plan: Plan, did_something: bool) -> str:
    folders, lines = plan.folders, []
    if any(goal in ("playoffs", "report") for goal in plan.goals):
        facts = json.loads((folders[DATA] / "run.json").read_text(encoding="utf-8"))
        favourites = pd.read_csv(folders[DATA] / "team_odds.csv").query("cup > 0").head(5)
        odds = ", ".join(f"{club.team} {club.cup:.1%}" for club in favourites.itertuples())
        had = "results and shots" if facts.get("has_shots") else "results only, no shots"
        lines.append(
            f"Cup odds as of {calendar.long_date(pd.Timestamp(facts['as_of']))} ({had}): {odds}"
        )
    places = {"Notebooks": folders[RENDERED], "Tables": folders[DATA], "Figures": folders[FIGURES]}
    places |= {"Report": folders[REPORT] / "index.html"} if "report" in plan.goals else {}
    here = Path.cwd()
    lines += [
        f"{name + ':':<11}{os.path.relpath(path) if path.is_relative_to(here) else path}"
        for name, path in places.items()
    ]
    return "\n".join(["Everything was up to date."] * (not did_something) + lines)


def clean(root: Path) -> None:
    """Removes the bulky things that Make made and can make again. Tables and notebooks stay."""
    for steps in (root / DATA).glob("*/*/.steps"):
        folders = Folders(root, str(steps.parent.relative_to(root / DATA)))
        with run_lock(folders):
            for receipt in folders.receipts().values():
                for (tree, _), path in zip(
                    receipt["files"], folders.files_of(receipt), strict=True
                ):
                    if tree in (FIGURES, REPORT) or path.suffix in (".nc", ".npz"):
                        path.unlink(missing_ok=True)
    for cache in (root / DATA).glob("*/.timeline"):
        shutil.rmtree(cache)
