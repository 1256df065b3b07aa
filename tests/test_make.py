"""Make's mechanics: the real Makefile, over stand-in notebooks."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.conftest import ROOT
from tests.project import MAIN, STAND_INS, Project

RUN, LATEST = "2013/2013-02-01-dynamic", "2013/latest"
DAY = ["season=2012-13", "as_of=2013-02-01"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my forecasts").with_stand_ins()


@pytest.fixture
def made(project):
    project.forecast(*DAY)
    return project


def use_real_papermill(project):
    (project / "papermill.py").unlink()


def test_a_repeat_does_nothing_and_b_does_everything(made):
    before = made.contents(RUN, LATEST)
    assert made.make(*DAY).steps == set() and made.contents(RUN, LATEST) == before
    assert made.make("-B", *DAY).steps == MAIN and made.contents(LATEST) != before


def test_n_shows_the_papermill_calls_and_runs_nothing(made):
    before = made.contents(RUN, LATEST)
    made.write_notebook("04_games", "changed = True")
    lines = made.make("-n", "clean", "all", *DAY).printed.splitlines()
    (call,) = (line for line in lines if "-m papermill" in line)
    assert "notebooks/04_games.ipynb" in call and made.contents(RUN, LATEST) == before
    assert "as_of: '2013-02-01'" in (made / call.rpartition(" -f ")[2]).read_text()


def test_content_decides_what_is_run_again(made):
    made.edit("notebooks/02_fit.ipynb", '"execution_count": null', '"execution_count": 7')
    made.write_notebook("05_playoffs", STAND_INS["05_playoffs"] + "\nchanged = True")
    (made / f"data/{RUN}/game_odds.csv").unlink()
    assert made.make(*DAY).steps == {"games", "playoffs"}


def test_a_users_own_files_are_inputs(project):
    (project / "notes.csv").write_text("1")
    project.write_notebook("04_games", "save('game_odds.csv', open('../notes.csv').read())")
    project.forecast(*DAY)
    (project / "notes.csv").write_text("2")
    assert project.make(*DAY).steps == {"games"}
    assert (project / f"data/{LATEST}/game_odds.csv").read_text() == "2"
    (project / "notebooks/helpers.py").write_text("shift = 1")
    assert project.make(*DAY, "fit").steps == {"ingest", "fit"}
    assert not (project / f"data/{RUN}/team_odds.csv").exists()  # it came from the old fit


def test_an_experiment_runs_only_the_steps_that_it_changes(made):
    before = made.contents(RUN, LATEST)
    run = made.make(*DAY, "sims=5e3", "name=few seasons")
    assert run.steps == {"playoffs"} and "publish=1" in run.last_line
    assert made.facts(f"{RUN}-few_seasons")["given"] == {"sims": 5000}
    assert made.contents(RUN, LATEST) == before
    folders = (RUN, LATEST, f"{RUN}-few_seasons")
    assert len({(made / f"data/{run}/posterior.nc").stat().st_ino for run in folders}) == 1


def test_a_new_notebook_takes_one_rule(made):
    made.write_notebook("11_trial", "save('trial.csv', f'{season} {as_of}')")
    with (made / "Makefile").open("a") as makefile:
        makefile.write(
            "$(RUN)/11_trial.ipynb: $(INPUTS)/11_trial.yaml $(RUN)/05_playoffs.ipynb\n"
            "\t$(PAPERMILL) notebooks/11_trial.ipynb $(DRAFT) -f $<\n"
        )
    assert made.make(*DAY, "trial").steps == {"trial"}
    assert (made / f"data/{LATEST}/trial.csv").read_text() == "2013 2013-02-01"


def test_independent_notebooks_run_side_by_side(project):
    meet = (
        "pathlib.Path('.{}').touch()\n"
        "assert any(os.path.exists('.{}') or time.sleep(0.1) for _ in range(600))"
    )
    project.write_notebook("03_diagnostics", meet.format("one", "other"))
    project.write_notebook("04_games", meet.format("other", "one"))
    assert project.make(*DAY, "games").steps == MAIN - {"playoffs"}


def test_two_runs_at_once_make_each_step_once(project):
    elsewhere = "out=else where: #1"
    both = [project.start(*DAY, elsewhere) for _ in range(2)]
    first, second = (project.finish(running).steps for running in both)
    assert first | second == MAIN and not first & second
    assert (project / f"else where: #1/data/{LATEST}/team_odds.csv").exists()


def test_a_run_leaves_a_clone_clean(project):
    def git(*arguments, cwd=project.folder):
        done = subprocess.run(["git", *arguments], cwd=cwd, capture_output=True, text=True)
        assert not done.returncode, done.stderr
        return done.stdout.splitlines()

    shutil.copy(ROOT / ".gitignore", project.folder)
    for kept in "notebooks/rendered/examples", "figures/readme":
        shutil.copytree(ROOT / kept, project / kept)
    git("init")
    git("add", "--force", ".")
    project.make("season=2023", "timeline", "team", "team=flames", "report", "backtest")
    assert (project / "notebooks/rendered/2023/latest/07_team_CGY.ipynb").exists()
    assert git("ls-files", "--modified", "--others", "--exclude-standard") == []


def test_a_stale_forecasts_warning_is_the_last_thing_printed(project, monkeypatch):
    monkeypatch.setenv("NHL_NOW", "2026-10-20")
    last_line = project.make("all", "backtest", "seasons=2013", "seed=1").last_line
    assert last_line.endswith("not today's odds: results from 29 September 2026 on are missing.")
    assert "publish=1" in last_line


def test_clean_keeps_tables_and_init_overwrites_nothing(made):
    for folder in "data/2013/scratch/day", "figures/2013/scratch/day", "data/2013/.timeline":
        (made / folder).mkdir(parents=True)
    (made / f"data/{RUN}/mine.nc").touch()
    before = made.contents(RUN, LATEST)
    made.make("clean")
    gone = before.keys() - made.contents(RUN, LATEST).keys()
    assert gone == {made / f"data/{RUN}/posterior.nc", made / f"figures/{RUN}/odds.png"}
    assert not [*made.folder.glob("*/2013/scratch"), *made.folder.glob("*/2013/.timeline")]
    (made / "notebooks/01_ingest.ipynb").write_text("mine")
    assert (Project(made.folder) / "notebooks/01_ingest.ipynb").read_text() == "mine"


def test_a_part_of_a_run_claims_no_odds_from_an_outdated_fit(made):
    (made / f"data/{RUN}/posterior.nc").unlink()
    before = made.contents(LATEST)
    assert "Cup odds" not in made.make(*DAY, "ingest").printed and made.contents(LATEST) == before


def test_a_failed_extra_leaves_the_morning_whole(made):
    before = made.contents(RUN, LATEST)
    made.write_notebook("06_timeline", "save('timeline.csv')\n1 / 0")
    assert made.make(*DAY, "timeline", fails=True).steps == {"timeline"}
    assert made.contents(RUN, LATEST) == before


def test_make_passes_on_what_was_typed_and_runs_none_of_it(project):
    run = project.make("season=2013", "as_of=it's $(shell touch oops)`touch oops`", fails=True)
    assert run.printed.startswith('Cannot read as_of "it\'s $(shell touch oops)`touch oops`"')
    assert len(run.printed.splitlines()) == 2 and not (project / "oops").exists()


def test_make_passes_on_a_mistyped_variable(project):
    assert "Unknown variable 'asof'" in project.make("asof=2013-02-01", fails=True).printed


def test_a_folder_of_the_last_release_is_told_how_to_upgrade(project):
    (project / "Makefile").write_text(f"all:\n\t@'{sys.executable}' -m nhl make all\n")
    project.write_notebook("02_fit", "mine = True")
    message, command = project.make(fails=True).printed.splitlines()[:2]
    assert "earlier nhl-forecast" in message
    assert command.strip() in (ROOT / "CHANGELOG.md").read_text()
    command = command.replace("python", f"'{sys.executable}'")
    subprocess.run(command, shell=True, check=True, **project.shell)
    assert "mine = True" in (project / "old/02_fit.ipynb").read_text()
    assert (project / "Makefile").read_text() == (ROOT / "Makefile").read_text()


# The rest need real kernels.


def test_a_failed_step_leaves_nothing_that_looks_finished(project):
    project.write_notebook("01_ingest", "save('standings.csv')\n1 / ('BREAK' not in os.environ)")
    project.forecast(*DAY)
    published, shell = project.contents(LATEST), project.shell
    use_real_papermill(project)
    shell["env"]["BREAK"] = "1"
    done = subprocess.run(["make", *DAY], capture_output=True, **shell)
    assert done.returncode and "ZeroDivision" in done.stderr and len(done.stderr.splitlines()) < 6
    assert [path.name for path in project.contents(RUN)] == ["01_ingest.failed.ipynb"]
    assert project.contents(LATEST) == published


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_nothing_finished(project, stop):
    use_real_papermill(project)
    project.write_notebook(
        "01_ingest", "save('standings.csv')\nprint('busy', file=sys.stderr)\ntime.sleep(300)"
    )
    with project.start(
        *DAY,
        start_new_session=True,
        # Tests that run in the background inherit a deaf ear for Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        assert "busy\n" in running.stdout
        started = psutil.Process(running.pid).children(recursive=True)
        os.killpg(running.pid, stop)
        assert "Traceback" not in running.communicate(timeout=60)[0]
    for process in started:
        for _ in range(600):
            if psutil.wait_procs([process], 0.1)[0] or process.status() == psutil.STATUS_ZOMBIE:
                break
        else:
            pytest.fail(f"{process.cmdline()} is still running")
    assert running.returncode and not [*project.folder.glob(f"**/{RUN}/[!.]*")]
    assert project.with_stand_ins().forecast(*DAY)[0] == RUN


def test_a_kernel_that_dies_is_named(project):
    use_real_papermill(project)
    project.write_notebook("01_ingest", "os._exit(1)")
    printed = project.make(*DAY, fails=True).printed
    assert "01_ingest.ipynb was stopped" in printed and "Traceback" not in printed


def test_a_full_disk_leaves_no_half_written_step(made):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))

    published = made.contents(LATEST)
    use_real_papermill(made)
    made.write_notebook("01_ingest", "save('standings.csv')\nprint('x' * 2**22)")
    printed = made.make(*DAY, fails=True, preexec_fn=fill_the_disk).printed
    assert "File too large" in printed and "Traceback" not in printed
    assert not [*made.folder.glob(f"**/{RUN}/[!.]*")] and made.contents(LATEST) == published
    assert not [*made.folder.glob("data/**/01_ingest.ipynb")]


def test_cells_under_make_behave_as_in_jupyter(project):
    use_real_papermill(project)
    project.write_notebook(
        "01_ingest",
        "import concurrent.futures, matplotlib.pyplot as plt\n"
        "pool = concurrent.futures.ProcessPoolExecutor(1)\n"  # if it outlived Make, we would hang
        "assert list(pool.map(abs, [-1])) == [1]\n"
        "plt.plot([1, 2]);",
    )
    project.make(*DAY, "ingest")
    assert "image/png" in (project / f"notebooks/rendered/{RUN}/01_ingest.ipynb").read_text()


def test_a_kernel_that_lost_its_port_is_started_again(project):
    dies_once = (
        "if not (steps / 'tried').exists():\n"
        "    (steps / 'tried').touch()\n"
        "    sys.exit('RuntimeError: Kernel died before replying to kernel_info')\n"
        "save('game_odds.csv')"
    )
    project.write_notebook("04_games", dies_once)
    name, _ = project.forecast("season=2013")
    assert (project / f"data/{name}/game_odds.csv").exists()
