"""Sites for tests: the report notebook's own cells, run on a made-up fit."""

from contextlib import chdir

import nbformat
import numpy as np
import pandas as pd
import pytest

import nhl
from nhl.pipeline import reporting
from tests.conftest import ROOT
from tests.made_up import toy_fit

MORNINGS = {
    "preseason": "preseason",
    "season": "2023-03-29",
    "playoffs": "2023-04-29",
    "summer": "2023-07-15",
}
_BUILT = {}
MARKUP, FORMULA = '<img src="x" onerror="document.title=1">', "=1+1"


def _other_notebooks_tables(run, simulation):
    """Made up: a timeline that wanders to today's odds, and the line-ups' tables."""
    rng, today = np.random.default_rng(0), simulation.odds[["points", "playoffs", "cup"]]
    opening = run.games.date[run.games.season == run.season].min()
    timeline = pd.concat(
        (today * rng.uniform(0.8, 1, today.shape)).assign(date=date).reset_index()
        for date in pd.date_range(opening, run.date)
    )
    tables = {"timeline": timeline}
    if run.season >= 2022:
        tables["draft_odds"] = nhl.draft_odds(simulation)
    if len(simulation.watched):
        game = simulation.watched.iloc[0]
        goalies = {"player_id": [1, 2], "name": ["A. Backup", MARKUP], "chance": [0.3, 0.7]}
        tables["starters"] = pd.DataFrame({"game_id": game.game_id, "team": game.home, **goalies})
        absent = {"player_id": [3, 4], "name": [MARKUP, FORMULA], "team": game.home}
        absent |= {"position": "D", "value": [0.21, -0.02], "chance": 0.1, "missed": [4, 1]}
        tables["missing"] = pd.DataFrame(absent)
    return tables


def build(folder, season, as_of, *, facts=None, before=None, sims=20_000):
    """Returns the folder of the site."""
    games = nhl.load_games(season, as_of)
    idata = toy_fit(games)
    simulation = nhl.simulate(games, idata, sims)
    usual = nhl.Run.facts.fget
    with pytest.MonkeyPatch.context() as patch, chdir(folder):
        patch.setattr(nhl.Run, "posterior", lambda run: idata)
        patch.setattr(nhl.Run, "simulation", lambda run: simulation)
        changed = {"morning": True, **(facts or {})}
        patch.setattr(nhl.Run, "facts", property(lambda run: usual(run) | changed))
        patch.setattr(reporting, "made_tables", lambda r: _other_notebooks_tables(r, simulation))
        patch.setattr(reporting, "last_morning", lambda run: before or {})
        names = {}
        for cell in nbformat.read(ROOT / "notebooks/09_report.ipynb", 4).cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
            if "parameters" in cell.metadata.get("tags", []):
                names |= {"season": season, "as_of": as_of}
    return names["run"].writes["report"]


def site_of(state, temporary):
    if state not in _BUILT:
        _BUILT[state] = build(temporary.mktemp(state), 2023, MORNINGS[state])
    return _BUILT[state]


def read(site, name, index=None):
    return pd.read_csv(site / f"{name}.csv", index_col=index)
