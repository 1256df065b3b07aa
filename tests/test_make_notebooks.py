"""The real notebooks: one run through Make, and then by hand beside it."""

import re
import subprocess
import sys
from contextlib import contextmanager

import nbformat
import pandas as pd
import pytest
import xarray as xr
from jupyter_client import KernelManager
from nbclient import NotebookClient

import nhl
from tests.project import MAIN, Project

pytestmark = pytest.mark.xdist_group("notebooks")
RUN, SCRATCH = "2013/2013-02-01-dynamic", "2013/scratch/2013-02-01-dynamic"
DAY = ["season=2012-13", "as_of=2013-02-01"]
SIMS = 20_000
COLUMBUS_WIN_AT_HOME = (
    "games = run.load_games().assign(travel=0.5); "
    "won = (games.season == 2013) & (games.home == 'CBJ') & (games.decided != ''); "
    "games.loc[won, ['home_goals', 'away_goals', 'decided']] = 4, 1, 'REG'"
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("notebooks") / "my forecasts")
    project.edit("notebooks/01_ingest.ipynb", "games = run.load_games()", COLUMBUS_WIN_AT_HOME)
    return project


@pytest.fixture(scope="module")
def first_run(project):
    return project.make(*DAY, f"sims={SIMS}", "publish=1", "all", "timeline", "team", "team=flames")


def test_a_run_writes_what_is_promised(project, first_run):
    assert first_run.steps == {*MAIN, "timeline", "team-CGY"}
    promised = {
        "standings": "team league_rank gp w l otl pts rw row gf ga",
        "ratings": "team attack defence attack_low defence_high",
        "game_odds": "game_id date home away home_reg home_ot home_so away_so away_ot away_reg",
        "today": "game_id home_win",
        "team_odds": "team points points_low points_high playoffs round2 round3 final cup division",
        "timeline": "date team points cup presidents",
    }
    for name, columns in promised.items():
        written = project.table("2013/latest", name)
        assert len(written) and set(columns.split()) <= set(written)
    facts = project.facts(RUN)
    assert (facts["sims"], facts["games_played"], facts["has_shots"]) == (SIMS, 100, False)
    named = "season as_of model seed priors max_rhat min_ess_bulk min_bfmi divergences versions"
    assert set(named.split()) <= set(facts)
    for notebook in (project / f"notebooks/rendered/{RUN}").iterdir():
        assert not re.search(r"stderr|Warning|my forecasts|site-packages", notebook.read_text())


def test_the_posterior_is_small_and_has_what_loo_needs(project, first_run):
    path = project / "data/2013/latest/posterior.nc"
    assert path.stat().st_size <= 60e6
    with xr.open_datatree(path, engine="h5netcdf") as idata:
        assert idata["log_likelihood"].data_vars


def test_every_step_reads_the_runs_games(project, first_run):
    assert (project.table(RUN, "games").travel == 0.5).all()
    real = nhl.standings(nhl.load_games(2013, "2013-02-01")).pts["CBJ"]
    gained = project.table(RUN, "standings").set_index("team").pts["CBJ"] - real
    assert gained >= 4
    odds, timeline = (project.table(RUN, name) for name in ("team_odds", "timeline"))
    timeline = timeline[timeline.date == "2013-02-01"]
    apart = odds.set_index("team").points - timeline.set_index("team").points
    assert len(timeline) == 30 and apart.abs().max() < gained / 3

    project.make("backtest", "seasons=2013", "models=elo constant")
    rows, games = project.table("backtest/2013", "backtest"), nhl.load_games(2013, "playoffs")
    assert len(rows) == 2 * 720 and list(rows)[:4] == ["game_id", "season", "model", "home_win"]
    edited = rows[rows.game_id.isin(games.game_id[games.home == "CBJ"])]
    assert len(edited) == 2 * 24 and edited.home_won.all()


def test_a_notebook_runs_under_bare_papermill_and_writes_to_scratch(project, first_run):
    before = project.contents(RUN, "2013/latest")
    command = "papermill notebooks/04_games.ipynb games.ipynb -p season 2013 -p as_of 2013-02-01"
    subprocess.run([sys.executable, "-m", *command.split()], check=True, **project.shell)
    pd.testing.assert_frame_equal(*(project.table(run, "game_odds") for run in (RUN, SCRATCH)))
    assert project.contents(RUN, "2013/latest") == before


@contextmanager
def open_in_jupyter(project, name):
    """A live kernel, and a function that runs all of a notebook's cells in it again."""
    manager = KernelManager()
    manager.start_kernel(cwd=project / "notebooks", env=project.shell["env"])

    def run_all(**parameters):
        notebook = nbformat.read(project / f"notebooks/{name}.ipynb", as_version=4)
        parameters |= {"season": 2013, "as_of": "2013-02-01"}
        cell = next(c for c in notebook.cells if "parameters" in c.metadata.get("tags", []))
        cell.source += "".join(f"\n{name} = {value!r}" for name, value in parameters.items())
        client = NotebookClient(notebook, km=manager)
        client.execute()
        client.kc.stop_channels()
        outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
        return next(out.data["text/markdown"] for out in outputs if "data" in out)

    try:
        yield run_all
    finally:
        manager.shutdown_kernel(now=True)


def test_an_open_notebook_uses_the_newest_fit_and_says_which(project, first_run, monkeypatch):
    before, seen = project.contents(RUN), []
    with (
        open_in_jupyter(project, "02_fit") as fit,
        open_in_jupyter(project, "05_playoffs") as playoffs,
    ):
        for spread in 0.01, 0.06:
            fit(priors={"goaltending_summer_sd": spread}, draws=500)
            heading = playoffs(sims=2000)
            assert "by hand" in heading and f"`goaltending_summer_sd` = {spread}" in heading
            seen.append(project.table(SCRATCH, "team_odds").set_index("team").points)
    monkeypatch.chdir(project.folder)
    run = nhl.Run(2013, "2013-02-01")
    newest = nhl.simulate(run.games, run.posterior(), 2000).odds.points
    assert (seen[1] - newest).abs().max() < 1e-6 and (seen[0] - newest).abs().max() > 0.5
    assert project.contents(RUN) == before


def test_scratch_is_bounded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    days = [f"2013-02-{day:02d}" for day in range(1, 8)]
    for day in days:
        nhl.Run(2013, day).save(pd.DataFrame(), "mine")
    kept = sorted(path.parent.name[:10] for path in tmp_path.glob("data/2013/scratch/*/mine.csv"))
    assert kept == days[-4:]


def test_a_fit_that_fails_its_checks_gives_no_odds(project, first_run):
    before = project.contents(RUN, "2013/latest")
    (project / "short.yml").write_text("draws: 20\ntune: 20\n")
    run = project.make(*DAY, "params=short.yml", "name=short", fails=True)
    assert "fit" in run.steps and "no odds" in run.printed.lower()
    assert not [*(project / f"data/{RUN}-short").glob("*odds.csv")]
    assert project.contents(RUN, "2013/latest") == before
