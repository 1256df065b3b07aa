import json
import re
import subprocess
import sys
import tomllib

import pandas as pd
import pytest
from nhl.pipeline.run import Run, prose

import nhl
from nhl.files import PACKAGE
from nhl.games import table
from nhl.pipeline import publish, steps
from nhl.pipeline.folders import Folders
from nhl.plots import tables
from tests.conftest import ROOT
from tests.made_up import toy_fit

STAGES = ["games", "rules", "sources", "models", "forecast", "scoring", "plots", "pipeline"]


def test_data_flows_one_way():
    for place, stage in enumerate(STAGES):
        source = "".join(path.read_text() for path in (PACKAGE / stage).glob("*.py"))
        assert not set(re.findall(r"(?:from|import) nhl\.(\w+)", source)) & set(
            STAGES[place + 1 :]
        ), stage


def test_only_fitting_loads_pymc():
    script = "import nhl, sys; [getattr(nhl, n) for n in dir(nhl) if n != 'fit']"
    script += "; sys.exit('pymc' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_notebooks_have_no_outputs_and_all_ship_in_the_wheel():
    notebooks = sorted((ROOT / "notebooks").glob("*.ipynb"))
    assert not any(
        cell.get("outputs") for path in notebooks for cell in json.loads(path.read_text())["cells"]
    )
    shipped = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"][
        "targets"
    ]["wheel"]["force-include"]
    assert set(shipped) == {"Makefile", *(f"notebooks/{path.name}" for path in notebooks)}


def test_the_plan_and_the_makefile_have_one_graph():
    rules = re.findall(r"^([\w%. -]+\.done):([^;]*);", (ROOT / "Makefile").read_text(), re.M)
    graph = {
        steps.kind(target): tuple(re.findall(r"(\w+)\.done", needs))
        for targets, needs in rules
        for target in re.findall(r"(\S+)\.done", targets)
    }
    assert graph == {name: step.needs for name, step in steps.STEPS.items()}


@pytest.mark.parametrize(
    ("module", "readers"),
    [
        ("forecast/kernel.py", {"playoffs", "timeline", "backtest"}),
        ("plots/games.py", {"games"}),
        ("pipeline/page.html.j2", {"report"}),
        ("new/thing.py", set(steps.STEPS)),
    ],
)
def test_a_changed_module_changes_the_steps_that_read_it(monkeypatch, tmp_path, module, readers):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(steps, "PACKAGE", tmp_path)
    before = {name: step.code_digest() for name, step in steps.STEPS.items()}
    (tmp_path / module).parent.mkdir()
    (tmp_path / module).write_text("changed = True")
    assert {
        name for name, step in steps.STEPS.items() if step.code_digest() != before[name]
    } == readers


def test_old_posteriors_are_pruned_and_their_tables_kept(tmp_path):
    runs = [Folders(tmp_path, f"2027/2026-10-0{day}-dynamic") for day in range(1, 6)]
    for run in runs:
        run["data"].mkdir(parents=True)
        for name in "posterior.nc", "team_odds.csv":
            (run["data"] / name).touch()
    publish.prune(runs[0])
    assert [(run["data"] / "posterior.nc").exists() for run in runs] == [
        True,
        False,
        True,
        True,
        True,
    ]
    assert len(list(tmp_path.rglob("team_odds.csv"))) == 5


def test_changes_are_since_the_last_earlier_morning(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    odds = pd.DataFrame(
        {"points": [90.0, 80.0], "playoffs": [0.5, 0.4], "cup": 0.1},
        pd.Index(["BOS", "TOR"], name="team"),
    )
    for day, model, playoffs in (
        ("01", "dynamic", 0),
        ("02", "dynamic", 0.55),
        ("03", "pairwise", 0),
        ("09", "dynamic", 0),
    ):
        folder = tmp_path / f"data/2023/2023-01-{day}-{model}"
        folder.mkdir(parents=True)
        (folder / "run.json").write_text(
            json.dumps({"model": model, "own_results": False, "as_of": f"2023-01-{day}"})
        )
        odds.assign(playoffs=playoffs).to_csv(folder / "team_odds.csv")
    moves = Run(2023, "2023-01-05").changes(odds)
    assert moves.playoffs.round(2).to_dict() == {"TOR": -0.15, "BOS": -0.05} and set(
        moves.since
    ) == {"2023-01-02"}


def test_text_stays_text():
    assert "<b>" not in tables.table(pd.DataFrame({"<b>": ["<b>"]}))._repr_html_()
    assert not re.search(r"[<\[$]", prose("<script> [a](b) $x$").data)


def test_only_a_proof_prints_as_certain():
    odds = pd.DataFrame({"playoffs": [1, 1, 0, 0, 0.5]})
    cells = tables.chance_cells(odds, pd.DataFrame({"playoffs": [1, None, 0, None, None]}))
    assert list(cells.playoffs) == ["in", ">99.9%", "out", "<0.1%", "50.0%"]


@pytest.mark.parametrize(
    ("season", "as_of"),
    [(2012, "2012-05-01"), (2020, "2020-08-05"), (2021, "playoffs"), (2023, "2023-07-01")],
)
def test_a_bracket_draws_on_the_given_axes_and_shows_every_series(season, as_of):
    from matplotlib.figure import Figure

    games, ax = nhl.load_games(season, as_of), Figure().subplots()
    simulation, series = nhl.simulate(games, toy_fit(games), 500), nhl.series(games)
    assert nhl.plots.bracket(simulation, series, ax) is ax
    texts = [text.get_text() for text in ax.texts]
    assert {*series.home_ice, *series.other} <= set(texts) and texts.count("won") == (
        series.winner != ""
    ).sum()


def test_a_column_of_ones_own_reaches_the_later_notebooks(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    games = Run(2013).load_games().assign(travel=lambda games: games.index / 8)
    Run(2013).save_games(games)
    pd.testing.assert_frame_equal(Run(2013).games, games)
    assert table.fingerprint(games) != table.fingerprint(games.assign(travel=0.0))
