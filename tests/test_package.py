import ast
import json
import os
import re
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter

import pandas as pd
import pytest

import nhl
from nhl.files import PACKAGE
from nhl.games import table
from nhl.plots import tables
from nhl.plots.story import prose
from nhl.scoring.backtests import parse_models
from tests.conftest import ROOT
from tests.made_up import toy_fit

STAGES = [
    *("games", "rules", "sources", "players", "models", "inference"),
    *("forecast", "scoring", "plots", "site", "pipeline"),
]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


@pytest.fixture(scope="module")
def imports():
    """What each module imports of the package, at its top or inside a function."""
    paths = {module_name(path): path for path in PACKAGE.rglob("*.py")}

    def named_by(node):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            return [name if name in paths else node.module for name in inner]
        return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []

    return {
        module: {name for node in ast.walk(ast.parse(path.read_text())) for name in named_by(node)}
        & paths.keys()
        for module, path in paths.items()
    }


def test_data_flows_one_way(imports):
    def stage(module):
        name = f"{module}.".split(".")[1]
        if name in ("", "__main__"):  # `nhl` itself reaches every stage
            return STAGES.index("pipeline")
        return STAGES.index(name) if (PACKAGE / name).is_dir() else -1

    backwards = [(a, b) for a in imports for b in imports[a] if stage(b) > stage(a)]
    assert backwards == []


def test_there_are_no_import_circles(imports):
    assert {*TopologicalSorter(imports).static_order()} == {*imports}


def test_only_building_a_model_loads_pymc():
    script = (
        "import sys, nhl.pipeline.plan\n"
        "[getattr(nhl, name) for name in dir(nhl) if name not in ('fit', 'build', 'adopt')]\n"
        "sys.exit('pymc' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_notebooks_are_committed_without_outputs():
    notebooks = [json.loads(path.read_text()) for path in ROOT.glob("notebooks/*.ipynb")]
    assert notebooks and not any(cell.get("outputs") for one in notebooks for cell in one["cells"])


@pytest.mark.parametrize("has_a_home", [True, False])
def test_the_package_works_where_it_cannot_be_written_to(tmp_path, has_a_home):
    # Root can write anywhere, but nobody can make a folder where a file stands.
    shutil.copytree(PACKAGE, tmp_path / "nhl", ignore=shutil.ignore_patterns("__pycache__"))
    for module in tmp_path.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    home = tmp_path / "home"
    home.mkdir() if has_a_home else home.touch()
    environment = {n: v for n, v in os.environ.items() if not re.match("NUMBA|XDG|PYTHONPATH", n)}
    script = "import nhl.rules.standings, nhl.compiled as c; print(c.__file__, c.uniform(1, 2))"
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment | {"HOME": home}, text=True
    )
    assert printed.startswith(str(tmp_path)) and 0 < float(printed.split()[-1]) < 1
    assert bool([*home.rglob("*.nbi")]) == has_a_home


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
    games = nhl.Run(2013).load_games().assign(travel=lambda games: games.index / 8)
    nhl.Run(2013).save_games(games)
    pd.testing.assert_frame_equal(nhl.Run(2013).games, games)
    assert table.fingerprint(games) != table.fingerprint(games.assign(travel=0.0))


def test_a_notebook_finds_the_files_that_make_was_given(monkeypatch, tmp_path):
    for folder in "notebooks", "boxes", "dynamic":
        (tmp_path / folder).mkdir()
    (tmp_path / "notebooks/01_ingest.ipynb").touch()
    for name in "mine.py", "my own.py":
        (tmp_path / name).write_text("import nhl\nclass Mine(nhl.Model): pass")
    monkeypatch.chdir(tmp_path / "notebooks")
    run = nhl.Run(2013, history=True)
    assert run.model.name == "dynamic" and run.path("boxes") == tmp_path / "boxes"
    assert list(parse_models(run.models("mine.py, dynamic elo"))) == ["mine", "dynamic", "elo"]
    assert list(parse_models(run.models("my own.py"))) == ["mine"]


def test_worker_processes_end_with_a_parent_that_is_killed():
    program = (
        "import os, time; from nhl.parallel import workers\n"
        "with workers(1, apart=True) as pool:\n"
        "    print(pool.submit(os.getpid).result(), flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        parent.communicate(timeout=20)  # the pipe stays open while a worker lives
