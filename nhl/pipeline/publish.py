"""After a run's notebooks: `run.json`, `changes.csv`, the `latest` folders, and clearing up."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
from filelock import FileLock

from nhl.files import digest, write_if_changed, write_text
from nhl.games import calendar, clock
from nhl.pipeline.folders import (
    BULKY,
    DATA,
    FIGURES,
    RENDERED,
    REPORT,
    SUMMARIES,
    TREES,
    Folders,
    Json,
    copy,
    read_json,
)

MAIN = ("ingest", "fit", "diagnostics", "games", "playoffs")
EXPERIMENT = (
    "This is an experiment ({}), so the morning and `latest` are as they were."
    " Add publish=1 to make it the morning's forecast."
)
ODDS, POSTERIORS_KEPT = "team_odds.csv", 3


def _mornings(run: Folders, facts: Json) -> list[tuple[Folders, Json]]:
    """The season's finished mornings of the same model, in order."""
    found = []
    for other in run.neighbours():
        its = read_json(other[DATA] / "run.json") if (other[DATA] / ODDS).exists() else {}
        # In 0.2.0's runs, a user's results file is all that marks an experiment.
        is_morning = its.get("morning", its.get("own_results") == facts["own_results"])
        if is_morning and its["model"] == facts["model"]:
            found.append((other, its))
    return sorted(found, key=lambda morning: morning[1]["as_of"])


def earlier_morning(run: Folders, facts: Json) -> tuple[Folders, Json] | None:
    mornings = _mornings(run, facts) if facts.get("morning") else []
    return next((one for one in reversed(mornings) if one[1]["as_of"] < facts["as_of"]), None)


def changes(run: Folders, facts: Json) -> pd.DataFrame:
    """How each club's odds moved since the last earlier morning, biggest first."""
    before, then = earlier_morning(run, facts) or (run, facts)
    now, old = (
        pd.read_csv(one[DATA] / ODDS, index_col="team")[["points", "playoffs", "cup"]]
        for one in (run, before)
    )
    moves = (now - old).dropna()
    learned = ("games_played", "given", "lineups")
    if all((facts.get(name) or None) == (then.get(name) or None) for name in learned):
        moves[:] = 0.0  # nothing was learned, so any difference is Monte Carlo noise
    order = (moves.playoffs.abs() + moves.cup.abs()).sort_values(ascending=False).index
    return moves.loc[order[:0] if before == run else order].assign(since=then["as_of"])


def _is_a_step_back(facts: Json, latest: Json) -> bool:
    def progress(of: Json) -> tuple[str, int]:
        return min(of["as_of"], f"{clock.today():%Y-%m-%d}"), of["games_played"]

    return bool(facts["current_season"] and latest and progress(facts) < progress(latest))


def _move_latest(run: Folders, receipts: dict[str, Json]) -> None:
    """Copies rather than a link, so that `latest` stays whole while its run is being redone."""
    latest, new, old = map(run.beside, ("latest", ".latest.new", ".latest.old"))
    files = [*SUMMARIES, *(file for receipt in receipts.values() for file in receipt["files"])]
    contents = digest([(name, (run[tree] / name).stat().st_mtime_ns) for tree, name in files])
    marker = latest[DATA].with_name(".latest")
    if marker.exists() and marker.read_text() == contents and latest.is_whole({"files": files}):
        return
    for tree in TREES:
        for leftover in new[tree], old[tree]:
            shutil.rmtree(leftover, ignore_errors=True)
    for tree, name in files:
        copy(run[tree] / name, new[tree] / name)
    for tree in {tree for tree, _ in files}:
        if latest[tree].exists():
            latest[tree].rename(old[tree])
        new[tree].rename(latest[tree])
        shutil.rmtree(old[tree], ignore_errors=True)
    write_text(marker, contents)


def _summary(run: Folders, facts: Json, has_odds: bool) -> list[str]:
    lines, is_experiment = [], not facts.get("morning", True)
    if has_odds:
        favourites = pd.read_csv(run[DATA] / ODDS).query("cup > 0").head(5)
        odds = ", ".join(f"{club.team} {club.cup:.1%}" for club in favourites.itertuples())
        had = "results and shots" if facts.get("has_shots") else "results only, no shots"
        had += ", line-ups" * bool(facts.get("lineups")) + "; ROUGH" * bool(facts.get("rough"))
        day = calendar.long_date(pd.Timestamp(facts["as_of"]))
        lines.append(f"Cup odds as of {day} ({had}): {odds}")
    places = {"Notebooks": run[RENDERED], "Tables": run[DATA], "Figures": run[FIGURES]}
    for name, path in (places | {"Report": run[REPORT] / "index.html"}).items():
        shown = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else path
        lines += [f"{name + ':':<11}{shown}"] * path.exists()
    # One last line, which is what a log's tail or a glance at the terminal catches.
    warnings = [EXPERIMENT.format(", ".join(facts["given"]) or "named")] * is_experiment
    warnings += facts["notes"][:1] * facts.get("stale", False)
    return lines + [" ".join(warnings)] * bool(warnings)


def publish(run: Folders) -> None:
    with FileLock(run[DATA].with_name(".latest.lock")):
        receipts, facts = run.up_to_date(), run.facts()
        write_if_changed(run[DATA] / "run.json", json.dumps(facts, indent=2) + "\n")
        done, latest = {step[3:] for step in receipts}, run.beside("latest")[DATA]
        if "playoffs" in done:
            shown = read_json(latest / "run.json")
            # This morning may have been made after the one that follows it.
            following = [one for one in _mornings(run, facts) if one[1]["as_of"] > facts["as_of"]]
            for one, its in [(run, facts), *following[:1]]:
                moves = changes(one, {"morning": True} | its).to_csv()
                for folder in [one[DATA], *[latest] * (its == shown)]:
                    write_if_changed(folder / "changes.csv", moves)
            if done >= {*MAIN} and facts["moves_latest"] and not facts.get("rough"):
                if _is_a_step_back(facts, shown):
                    print(f"`latest` stays at {shown['as_of']}, which is further on.")
                else:
                    _move_latest(run, receipts)
            if facts["morning"] and facts["current_season"]:
                for old, _ in _mornings(run, facts)[:-POSTERIORS_KEPT]:
                    if old != run:
                        (old[DATA] / "posterior.nc").unlink(missing_ok=True)
    print("\n".join(_summary(run, facts, "playoffs" in done)))


def clean(root: Path) -> None:
    """Removes the bulky things that can be made again. Runs' tables and notebooks stay."""
    for steps in (root / DATA).glob("*/*/.steps"):
        run = Folders(root, str(steps.parent.relative_to(root / DATA)))
        for receipt in run.receipts().values():
            for tree, name in receipt["files"]:
                if tree in (FIGURES, REPORT) or name in BULKY:
                    (run[tree] / name).unlink(missing_ok=True)
    for pattern in "data/*/.timeline", "data/*/scratch", "figures/*/scratch":
        for folder in root.glob(pattern):
            shutil.rmtree(folder)
