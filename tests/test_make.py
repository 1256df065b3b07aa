"""The real notebooks, through Make, in a folder laid out by `python -m nhl init`."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from html.parser import HTMLParser
from urllib.parse import unquote

import nbformat
import pandas as pd
import psutil
import pytest
from nbformat.v4 import new_code_cell

from tests.conftest import ROOT

pytestmark = pytest.mark.xdist_group("make")
RUN = "2013/2013-02-01-dynamic"
OPTIONS = ["season=2012-13", "as_of=2013-02-01", "sims=20000"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("make") / "my forecasts"
    subprocess.run([sys.executable, "-m", "nhl", "init", folder], cwd=ROOT, check=True)
    return folder


def as_a_user(project):
    environment = {
        name: value
        for name, value in os.environ.items()
        if not re.match("MAKE|MFLAGS|NHL_MAKE|PYTHON$", name)
    }
    return {"cwd": project, "env": environment | {"PYTHONPATH": str(ROOT)}, "text": True}


def make(project, *arguments, fails=False):
    """The steps that ran, and all that was printed."""
    done = subprocess.run(["make", *arguments], capture_output=True, **as_a_user(project))
    assert bool(done.returncode) == fails, done.stderr
    return set(re.findall(r"([\w-]+): started", done.stderr)), done.stderr + done.stdout


@pytest.fixture(scope="module")
def first_run(project):
    return make(project, "-j2", *OPTIONS, "all", "timeline", "team", "team=flames", "report")[0]


def test_a_run_writes_what_is_promised(project, first_run):
    assert first_run == {
        "ingest",
        "fit",
        "diagnostics",
        "games",
        "playoffs",
        "timeline",
        "team-CGY",
        "report",
    }
    promised = {
        "standings": "team league_rank gp w l otl pts rw row gf ga",
        "ratings": "team attack defence attack_low defence_high",
        "game_odds": "game_id date home away home_reg home_ot home_so"
        " away_so away_ot away_reg home_win",
        "today": "game_id home_win",
        "team_odds": "team points points_low points_high playoffs round2 round3 final"
        " cup division presidents",
        "timeline": "date team points cup",
    }
    for name, columns in promised.items():
        written = pd.read_csv(project / f"data/2013/latest/{name}.csv")
        assert len(written) and set(columns.split()) <= set(written)
    facts = json.loads((project / f"data/{RUN}/run.json").read_text())
    assert (facts["sims"], facts["games_played"], facts["has_shots"]) == (20_000, 100, False)
    assert {
        "season",
        "as_of",
        "model",
        "seed",
        "max_rhat",
        "min_ess_bulk",
        "min_bfmi",
        "divergences",
        "versions",
    } <= set(facts)
    for notebook in (project / f"notebooks/rendered/{RUN}").iterdir():
        assert not re.search(r"stderr|Warning|my forecasts|site-packages", notebook.read_text())


def test_every_link_of_the_report_works_from_disk(project, first_run):
    class Links(HTMLParser):
        def handle_starttag(self, tag, attrs):
            assert tag != "script"
            found.update(
                value
                for name, value in attrs
                if name in ("href", "src") and not value.startswith("data:")
            )

    report, found = project / "report/2013/latest", set()
    for page in report.glob("*.html"):
        Links().feed(page.read_text())
    assert {"07_team_CGY.html", "06_timeline.html", "team_odds.csv"} <= found
    assert all((report / unquote(link)).is_file() for link in found)
    assert "<math" in (report / "02_fit.html").read_text()


def test_only_what_changed_is_run_again(project, first_run):
    assert make(project, *OPTIONS)[0] == set()
    assert make(project, *OPTIONS, "sims=5000")[0] == {"playoffs"}
    assert not list((project / f"notebooks/rendered/{RUN}").glob("07_*"))  # it showed the old odds
    (project / f"data/{RUN}/game_odds.csv").unlink()
    assert make(project, *OPTIONS, "sims=5000")[0] == {"games"}


def test_a_failed_step_leaves_nothing_that_looks_finished(project, first_run):
    notebook, latest = (
        project / "notebooks/04_games.ipynb",
        project / "data/2013/latest/game_odds.csv",
    )
    original, published = notebook.read_text(), latest.read_bytes()
    notebook.write_text(original.replace("club = club or grid.index.name", "club = 1 / 0"))
    try:
        steps, printed = make(project, *OPTIONS, "games", fails=True)
    finally:
        notebook.write_text(original)
    assert steps == {"games"} and "ZeroDivisionError" in printed and len(printed.splitlines()) < 10
    assert not any(
        (project / f"data/{RUN}/{name}").exists() for name in ("game_odds.csv", "run.json")
    )
    assert latest.read_bytes() == published


@pytest.fixture
def with_ingest_cell(tmp_path):
    """A new project whose first notebook has one cell, besides its parameters."""

    def lay_out(source):
        subprocess.run([sys.executable, "-m", "nhl", "init", tmp_path], cwd=ROOT, check=True)
        parameters = new_code_cell("season = None", metadata={"tags": ["parameters"]})
        path = tmp_path / "notebooks/01_ingest.ipynb"
        notebook = nbformat.read(path, as_version=4)
        notebook.cells = [parameters, new_code_cell(source)]
        nbformat.write(notebook, path)
        return tmp_path

    return lay_out


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_nothing_finished(with_ingest_cell, stop):
    project = with_ingest_cell("import sys, time\nprint('busy', file=sys.stderr)\ntime.sleep(90)")
    with subprocess.Popen(
        ["make", *OPTIONS],
        stderr=subprocess.PIPE,
        start_new_session=True,
        # Tests that run in the background inherit a deaf ear for Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **as_a_user(project),
    ) as running:
        assert "busy\n" in running.stderr
        started = psutil.Process(running.pid).children(recursive=True)
        os.killpg(running.pid, stop)
        assert "Traceback" not in running.communicate(timeout=60)[1]
    left = psutil.wait_procs(started, timeout=3)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)
    assert running.returncode and not list(project.rglob("*.done"))


def test_a_kernel_that_dies_is_named(with_ingest_cell):
    printed = make(with_ingest_cell("import os\nos._exit(1)"), *OPTIONS, fails=True)[1]
    assert "01_ingest.ipynb was stopped" in printed and "Traceback" not in printed


def test_cells_under_make_behave_as_in_jupyter(with_ingest_cell, monkeypatch, tmp_path_factory):
    monkeypatch.delenv("MPLBACKEND")
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("long" * 20)))
    project = with_ingest_cell(
        "import concurrent.futures, matplotlib.pyplot as plt, pandas as pd\n"
        "pool = concurrent.futures.ProcessPoolExecutor(1)\n"  # if it outlived Make, we would hang
        "assert list(pool.map(abs, [-1])) == [1]\n"
        "display(pd.DataFrame([range(1000, 1020)]))\n"
        "plt.plot([1, 2]);"
    )
    make(project, *OPTIONS, "ingest")
    rendered = (project / f"notebooks/rendered/{RUN}/01_ingest.ipynb").read_text()
    assert "image/png" in rendered and "<td>1010</td>" in rendered


def test_a_bad_fit_is_retried_and_then_stops_the_chain(project):
    (project / "short.yml").write_text("draws: 20\ntune: 20\n")
    steps, printed = make(project, *OPTIONS, "params=short.yml", "out=else where", fails=True)
    assert steps == {"ingest", "fit", "diagnostics"}
    assert printed.count("Trying a longer one") == 1 and "no odds were made" in printed
    assert (
        "Do not trust"
        in (project / f"else where/notebooks/rendered/{RUN}/03_diagnostics.ipynb").read_text()
    )
    assert not (project / "else where/data/2013/latest").exists()


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("season=1999", "Unknown season"),
        ("as_of=$(shell touch oops)`touch oops`", "Cannot read as_of"),
        ("model=magic", "Unknown model"),
        ("asof=2013-02-01", "Unknown variable 'asof'"),
        ("sims=0", "sims must be"),
        ("results=no such.csv", "no such file"),
        ("team", "Name a club"),
        ("backtest", "make backtest does not read season="),
        ("models=pairwise", "Only make backtest reads models="),
    ],
)
def test_bad_input_gets_one_line(project, argument, message):
    steps, printed = make(project, *OPTIONS, argument, fails=True)
    assert message in printed.splitlines()[0] and len(printed.splitlines()) == 2
    assert not steps and not (project / "oops").exists()


def test_the_backtest_notebook(project):
    make(project, "backtest", "seasons=2013", "models=dynamic elo")
    rows = pd.read_csv(project / "data/backtest/2013/backtest.csv")
    assert len(rows) == 2 * 720 and list(rows.columns[:5]) == [
        "game_id",
        "season",
        "model",
        "home_win",
        "overtime",
    ]


def run_by_hand(project, name, **parameters):
    import papermill

    environment = pytest.MonkeyPatch()
    environment.setenv("PYTHONPATH", str(ROOT))
    environment.delenv("MPLBACKEND")
    try:
        return papermill.execute_notebook(
            project / f"notebooks/{name}.ipynb",
            None,
            parameters,
            cwd=project / "notebooks",
            progress_bar=False,
        )
    finally:
        environment.undo()


def test_cells_run_by_hand_write_to_scratch(project, first_run):
    before = {path: path.stat().st_mtime_ns for path in (project / f"data/{RUN}").iterdir()}
    run_by_hand(project, "05_playoffs", season=2013, as_of="2013-02-01", sims=1000)
    assert {path.name for path in (project / "data/2013/scratch/2013-02-01-dynamic").iterdir()} >= {
        "team_odds.csv"
    }
    assert not list((project / "data/2013/scratch").rglob("posterior.nc"))  # it used Make's fit
    assert before == {path: path.stat().st_mtime_ns for path in (project / f"data/{RUN}").iterdir()}


@pytest.mark.xdist_group("fits")
def test_a_model_of_ones_own_runs_through_simulator_and_backtest(project):
    notebook = run_by_hand(project, "10_your_own_model", sims=2000)
    scores = [output for cell in notebook.cells for output in cell.get("outputs", [])][-1].data[
        "text/plain"
    ]
    assert 0.64 < float(re.search(r"onenumber +1,312 +([\d.]+)", scores)[1]) < 0.685


def test_clean_keeps_tables_and_init_overwrites_nothing(project, first_run, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    (copy / "notebooks/01_ingest.ipynb").write_text("mine")
    subprocess.run([sys.executable, "-m", "nhl", "init", copy], cwd=ROOT, check=True)
    make(copy, "clean")
    assert (copy / "notebooks/01_ingest.ipynb").read_text() == "mine"
    assert (copy / f"data/{RUN}/standings.csv").exists() and not (
        copy / f"data/{RUN}/posterior.nc"
    ).exists()
