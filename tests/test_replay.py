"""A daily job left alone from one October to the next, with stand-ins for its notebooks."""

import subprocess
import sys
from contextlib import contextmanager

import pandas as pd
import pytest

from nhl.games import clubs, store, table
from tests.conftest import ROOT
from tests.fake_api import IDS
from tests.made_up import finished_2027, season_until
from tests.project import Project

MORNINGS_OF_2026 = {
    "opening night": "2025-09-15 2025-10-07 2025-10-08",
    "every few weeks": "2025-11-05 2025-12-01 2025-12-26 2026-01-20 2026-02-15 2026-03-18",
    "the last day": "2026-04-16 2026-04-17 2026-04-18 2026-04-19",
    "between rounds": "2026-05-03 2026-05-19 2026-05-20 2026-05-30 2026-06-02",
    "the Final": "2026-06-14 2026-06-15 2026-06-16 2026-08-31",
}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project").with_stand_ins()


def check_morning(project, season, today, results):
    """Runs the job. `results` has the date of every game of the season that ever gets a result."""
    run, last_line = project.forecast()
    as_of = min(today, f"{results.max() + table.DAY:%Y-%m-%d}")
    facts = project.facts(run)
    assert (run, facts["as_of"]) == (f"{season}/{as_of}-dynamic", as_of), today
    assert facts["games_played"] == (results < today).sum(), today
    assert project.facts(f"{season}/latest") == facts, today
    assert project.table(f"{season}/latest", "team_odds").points[0] == facts["games_played"]
    assert not facts["stale"] and "today's odds" not in last_line, today
    return facts["notes"]


def into_a_season_with_a_moved_club(project, league, last_season):
    codes = {"CAR": "HOU"}
    moved = season_until("2028-05-01", 2028).replace({"home": codes, "away": codes})
    league.divisions = league.divisions.rename(index=codes)
    league.new_clubs = [{"id": 201, "triCode": "HOU", "franchiseId": IDS["CAR"], "began": 2028}]
    for today in "2027-09-01", "2027-10-20":
        listed = table.blank(moved, moved.date >= today)
        league.games = pd.concat([last_season, listed], ignore_index=True)
        league.go_to(f"{today} 08:00")
        notes = check_morning(project, 2028, today, moved.date)
    assert notes == [] and clubs.franchise("HOU", 2028) == clubs.franchise("CAR", 2027)
    assert list(project.table("2028/latest", "changes").since) == ["2027-09-01"]


def test_a_made_up_season_and_the_next(project, league):
    season = finished_2027()
    last_day, cup = season.date[season.game_type == "R"].max(), season.date.max()
    between_rounds = season.date[table.playoff_round(season) == 3].max() + table.DAY
    days = [season.date.min(), last_day + table.DAY, between_rounds, cup, cup + 30 * table.DAY]
    for today in (f"{day:%Y-%m-%d}" for day in days):
        league.games = table.blank(season, season.date >= today)[
            (season.game_type == "R") | (season.date <= today)
        ]
        league.go_to(f"{today} 08:00")
        assert check_morning(project, 2027, today, season.date) == []
    ended = project.contents("2027/latest")
    into_a_season_with_a_moved_club(project, league, season)
    assert project.contents("2027/latest") == ended


def test_a_real_season_and_those_after_it(project, league, shared, monkeypatch):
    @contextmanager
    def serving(today, *options):
        command = [sys.executable, shared / "api/serve.py", "--today", today, *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, text=True, **pipes) as server, monkeypatch.context() as env:
            env.setenv("NHL_API_URL", server.stdout.readline().strip())
            env.setenv("NHL_NOW", f"{today} 08:00")
            try:
                yield
            finally:
                server.terminate()

    # With only its schedule stored, every result has to come from the server.
    schedule = table.regular_season(table.bundled_games(), 2026)
    store.write(store.StoredSeason(2026, table.blank(schedule, schedule.season == 2026)))
    for season in 2024, 2025:
        store.write(store.StoredSeason(season, store.read(season).games, shots_complete=True))
    real = pd.read_csv(shared / "data/games.csv", parse_dates=["date"]).dropna(subset="decided")

    for today in " ".join(MORNINGS_OF_2026.values()).split():
        with serving(today):
            assert check_morning(project, 2026, today, real.date[real.season == 2026]) == []
    results = real.date[(real.season == 2027) & (real.game_id != 2026020011)]
    with serving("2026-09-01"):
        assert check_morning(project, 2027, "2026-09-01", results) == []
    with serving("2026-10-08", "--stuck", "2026020011"):
        (note,) = check_morning(project, 2027, "2026-10-08", results)
    assert "game 2026020011" in note
    into_a_season_with_a_moved_club(project, league, finished_2027())


def test_the_workflow_keeps_its_record_on_a_branch(tmp_path, monkeypatch):
    def git(*arguments):
        own = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
        return subprocess.check_output(["git", *own, *arguments], cwd=tmp_path, text=True)

    def on_a_new_runner(name, today):
        git("clone", "--quiet", "--depth=1", (tmp_path / "origin").as_uri(), name)
        runner = Project(tmp_path / name).with_stand_ins()
        monkeypatch.setenv("NHL_NOW", today)
        subprocess.run([ROOT / ".github/record.sh", "restore"], check=True, **runner.shell)
        runner.forecast()
        subprocess.run([ROOT / ".github/record.sh", "save"], check=True, **runner.shell)
        return runner

    def recorded(path):
        return git("-C", "origin", "show", f"forecasts:2013/{path}")

    git("init", "--quiet", "origin")
    (tmp_path / "origin/data").mkdir()
    (tmp_path / "origin/data/README.md").touch()
    git("-C", "origin", "add", ".")
    git("-C", "origin", "commit", "--quiet", "--message=Begin")
    on_a_new_runner("first", "2013-02-01")
    on_a_new_runner("second", "2013-02-03")
    assert recorded("latest/changes.csv").endswith(",2013-02-01\n")
    behind = on_a_new_runner("third", "2013-02-02")
    assert '"as_of": "2013-02-03"' in recorded("latest/run.json")
    assert not (behind / "figures/2013/latest").exists()
    files = git("-C", "origin", "ls-tree", "-r", "--name-only", "forecasts").split()
    assert sum(name.endswith("team_odds.csv") for name in files) == 4
    assert all(name.endswith((".csv", "run.json")) for name in files)
