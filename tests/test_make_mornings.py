"""Which run is meant, and what it may change: mornings, experiments, `latest` and the changes."""

import json
import shutil
from contextlib import chdir

import pytest

import nhl
from nhl.games import table
from nhl.pipeline.plan import plan
from tests.conftest import ROOT
from tests.made_up_players import box_scores_for
from tests.project import Project

RUN, LATEST = "2013/2013-02-01-dynamic", "2013/latest"
DAY = ["season=2013", "as_of=2013-02-01"]
FILES = {
    "prior.yml": "priors:\n  home_ice_sd: 5e-2",
    "rough.yml": "draws: 1999",
    "typo.yml": "drawz: 10",
    "mine.py": "import nhl.models\nclass Mine(nhl.models.Pairwise):\n    pass",
    "mine.csv": "date,home,away,home_goals,away_goals,decided\n2013-01-19,PHI,PIT,1,9,REG",
}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project").with_stand_ins()
    for name, text in FILES.items():
        (project / name).write_text(text)
    return project


def test_experiments_leave_the_morning_alone_and_say_what_they_were_given(project):
    project.forecast(*DAY)
    before, names = project.contents(RUN, LATEST), set()
    for variable, given in {
        "params=prior.yml": {"priors": {"home_ice_sd": 0.05}},
        "results=mine.csv": {"results": "mine.csv"},
        "model=mine.py": {"model": "mine.py"},
        "sims=1,000": {"sims": 1000},
        "seed=0": {"seed": 0},
        "name=trial": {},
    }.items():
        name, last_line = project.forecast(*DAY, variable)
        assert project.facts(name)["given"] == given and "publish=1" in last_line
        names.add(name)
    assert len(names) == 6 and f"{RUN}-trial" in names and project.contents(RUN, LATEST) == before


@pytest.mark.parametrize(
    ("old", "new", "given"),
    [
        ("priors = {}", "priors = dict(home_ice_sd=1 / 20)", {"priors": {"home_ice_sd": 0.05}}),
        ("seed = 1917", "seed = 0", {"seed": 0}),
    ],
)
def test_a_parameter_edited_in_its_cell_makes_an_experiment(project, old, new, given):
    project.edit("notebooks/02_fit.ipynb", old, new)
    name, _ = project.forecast(*DAY)
    assert project.facts(name)["given"] == given
    assert name != RUN and not (project / f"data/{LATEST}").exists()


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_model_edited_in_its_cell_makes_an_experiment(project, is_edited):
    shutil.copy(ROOT / "notebooks/02_fit.ipynb", project / "notebooks")
    if is_edited:
        project.edit("notebooks/02_fit.ipynb", '*prior(\\"home_ice\\")', "0, 1")
    with chdir(project.folder):
        plan("season", ["all", *DAY])
    assert (project / f"data/{RUN}").exists() != is_edited


def test_what_box_scores_lack_is_said_once(project, capfd):
    rows = box_scores_for(nhl.load_games(2013, earlier=0))
    rows.query("game_id != 2012020002").to_csv(project / "boxes.csv")
    # Papermill passes on what a cell says, and its stand-in does so only from stdout.
    reading = "nhl.load_players(nhl.load_games(2013), '../boxes.csv')"
    project.write_notebook("02_fit", f"import nhl; sys.stderr = sys.stdout; {reading}")
    project.forecast(*DAY, "players=boxes.csv")
    assert capfd.readouterr().err.count("The box scores lack") == 1


def test_a_parameter_that_cannot_be_told_is_not_taken_for_the_default(project):
    project.edit("notebooks/02_fit.ipynb", "priors = {}", "priors = my_priors()")
    with pytest.raises(nhl.ForecastError, match=r"Write priors .* as a plain value"):
        project.forecast(*DAY)


def test_only_the_default_model_or_publish_moves_latest(project):
    assert project.forecast(*DAY, "model=pairwise")[0] == "2013/2013-02-01-pairwise"
    assert not (project / f"data/{LATEST}").exists()
    name, last_line = project.forecast(*DAY, "model=mine.py", "results=mine.csv", "publish=1")
    assert name == "2013/2013-02-01-mine" and "experiment" not in last_line
    assert project.facts(LATEST)["given"] == {"model": "mine.py", "results": "mine.csv"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("all season=1999", "Unknown season"),
        ("all model=magic", "Unknown model"),
        ("all sims=0", "sims must be"),
        ("all results=none.csv", "no such file"),
        ("all params=typo.yml", "cannot set 'drawz'"),
        ("all params=rough.yml publish=1", "odds from 3,998 are too rough"),
        ("all name=trial publish=1", "drop one"),
        ("all models=pairwise", "Only make backtest reads models="),
        ("backtest", "make backtest does not read season="),
        ("team", "Name a club"),
        ("playofs", "no notebook for 'playofs'"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(project, monkeypatch, words, message):
    monkeypatch.chdir(project.folder)
    with pytest.raises(nhl.ForecastError, match=message):
        plan("season", [*DAY, *words.split()])
    assert not (project / "data").exists()


def test_changes_are_since_the_last_morning_whichever_was_made_first(project):
    project.forecast("season=2013", "as_of=2013-02-03")
    assert project.table(LATEST, "changes").empty
    project.forecast("season=2013", "as_of=2013-02-02", "seed=1")
    project.forecast("season=2013", "as_of=2013-02-02", "model=pairwise")
    project.forecast(*DAY)
    changes = project.table("2013/2013-02-03-dynamic", "changes")
    games = table.played(nhl.load_games(2013, "2013-02-03"))
    assert list(changes.since) == ["2013-02-01"]
    assert list(changes.points) == [(games.date >= "2013-02-01").sum()] != [0]


@pytest.mark.parametrize("made_by", ["this release", "0.2.0"])
def test_nothing_changes_between_mornings_with_no_games(project, made_by):
    earlier, _ = project.forecast("season=2023", "as_of=2022-12-24")
    if made_by == "0.2.0":
        kept = ("season", "as_of", "model", "games_played", "own_results")
        facts = {name: project.facts(earlier)[name] for name in kept}
        (project / f"data/{earlier}/run.json").write_text(json.dumps(facts))
    later, _ = project.forecast("season=2023", "as_of=2022-12-26")
    odds = [project.table(run, "team_odds").playoffs[0] for run in (earlier, later)]
    assert odds[0] != odds[1]
    assert project.table(later, "changes").to_dict("records") == [
        {"team": "BOS", "points": 0, "playoffs": 0, "cup": 0, "since": "2022-12-24"}
    ]


def test_latest_never_moves_backwards_in_the_current_season(project, league, monkeypatch, tmp_path):
    project.forecast()
    published = project.contents("2027/latest")
    assert project.facts("2027/latest")["as_of"] == "2026-10-20"
    for variables in ["as_of=preseason"], ["as_of=2026-10-10", "publish=1"]:
        project.forecast(*variables)
    monkeypatch.setenv("NHL_DATA_DIR", str(tmp_path / "an empty store"))
    name, last_line = project.forecast("offline=1")
    assert project.facts(name)["stale"] and last_line.startswith("These are not today's odds")
    now = project.contents("2027/latest")
    assert [path.name for path in now if now[path] != published[path]] == ["changes.csv"]
    assert list(project.table("2027/latest", "changes").since) == ["2026-10-10"]


def test_old_mornings_lose_their_posteriors_and_keep_their_tables(project, monkeypatch):
    monkeypatch.setenv("NHL_NOW", "2013-02-10")
    runs = [project.forecast(f"as_of=2013-02-0{day}")[0] for day in (2, 3, 4, 5, 1)]
    kept = [(project / f"data/{run}/posterior.nc").exists() for run in runs]
    assert kept == [False, True, True, True, True]
    assert all(len(project.table(run, "team_odds")) for run in runs)


def test_turning_box_scores_off_is_an_experiment(project):
    project.edit("notebooks/02_fit.ipynb", "players = None", "players = False")
    assert "experiment (players)" in project.forecast(*DAY)[1]


def test_a_morning_of_the_last_release_is_read_as_out_of_date(project):
    folder = project / "data/2013/2013-02-01-dynamic"
    folder.mkdir(parents=True)
    (folder / "games.csv").write_text("not these games")
    (folder / ".games.csv.source").write_text("0123456789abcdef0123")
    with chdir(project.folder):
        run = nhl.Run(2013, "2013-02-01")
        assert run.made["data"] == folder and len(run.games) == len(run.load_games())
