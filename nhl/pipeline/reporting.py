"""What the report notebook reads of its run, and of the morning before."""

from pathlib import Path

import pandas as pd

from nhl.pipeline import publish
from nhl.pipeline.folders import DATA, RENDERED
from nhl.pipeline.notebook import Run


def _read(paths: list[Path]) -> dict[str, pd.DataFrame]:
    tables = {path.stem: pd.read_csv(path) for path in paths}
    return {
        name: rows.assign(date=pd.to_datetime(rows.date, format="ISO8601"))
        if name in ("timeline", "odds_history")
        else rows
        for name, rows in tables.items()
    }


def made_tables(run: Run) -> dict[str, pd.DataFrame]:
    """The CSVs of the run's other notebooks. A timeline is cut at the run's morning."""
    tables = _read([path for path in run.files(DATA) if path.suffix == ".csv"])
    if "timeline" in tables:
        tables["timeline"] = tables["timeline"].query("date <= @run.date")
    return tables


def rendered_notebooks(run: Run) -> list[Path]:
    """The run's rendered notebooks, less a timeline that goes on past its morning."""
    goes_on = run.whole_story.as_of.max() > run.date
    left_out = ("_report", "_timeline") if goes_on else ("_report",)
    return [path for path in run.files(RENDERED) if not path.stem.endswith(left_out)]


def last_morning(run: Run) -> dict[str, pd.DataFrame]:
    """The `moves` since the last earlier morning, and what its report left, if there is one."""
    facts = run.facts
    if not (earlier := publish.earlier_morning(run.made, facts)):
        return {}
    left = [earlier[0][DATA] / f"{name}.csv" for name in ("odds_history", "rooting_guide")]
    return {"moves": publish.changes(run.made, facts), **_read([*filter(Path.exists, left)])}
