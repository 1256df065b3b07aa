"""A user's folder to run Make in, and stand-ins for the notebooks and papermill that are quick."""

import json
import os
import re
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from io import StringIO
from typing import NamedTuple

import nbformat
import pandas as pd
from nbformat.v4 import new_code_cell, new_notebook

from nhl.pipeline.folders import Folders
from nhl.pipeline.plan import plan
from nhl.pipeline.publish import publish
from nhl.pipeline.scaffold import lay_out
from nhl.pipeline.step import run_step
from tests.conftest import ROOT

NEEDS = {
    "01_ingest": [],
    "02_fit": ["01_ingest"],
    "03_diagnostics": ["02_fit"],
    "04_games": ["02_fit"],
    "05_playoffs": ["02_fit"],
}
MAIN = {name[3:] for name in NEEDS}

# `python -m papermill` finds this first. It takes the same arguments, and starts no kernel.
PAPERMILL = """
import json, os, sys, yaml

source, target = (os.path.abspath(word) for word in sys.argv if word.endswith(".ipynb"))
notebook, names = json.load(open(source)), {}
given = yaml.safe_load(open(sys.argv[sys.argv.index("-f") + 1]))
os.chdir("notebooks")
for cell in notebook["cells"]:
    if cell["cell_type"] == "code":
        exec("".join(cell["source"]), names)
    names |= given
json.dump(notebook, open(target, "w"))
"""

PRELUDE = """
import json, os, pathlib, random, sys, time

step = json.loads(os.environ["NHL_STEP"])
steps = pathlib.Path(step["root"], "data", step["name"], ".steps")
facts = json.loads((steps / "plan.json").read_text())

def save(name, text="", tree="data"):
    path = steps / f"{step['step']}.work" / tree / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
"""

# Boston gains a point with every game played, and each simulation has its own noise.
STAND_INS = {
    "01_ingest": "save('standings.csv')",
    "02_fit": "save('posterior.nc', repr(priors))",
    "04_games": "save('game_odds.csv')",
    "05_playoffs": (
        "row = f\"BOS,{facts['games_played']},{random.random()},0.1\"\n"
        "save('team_odds.csv', 'team,points,playoffs,cup\\n' + row)\n"
        "save('odds.png', tree='figures')"
    ),
    "09_report": "save('index.html', tree='report')",
}


class Made(NamedTuple):
    steps: set[str]  # those that ran
    printed: str

    @property
    def last_line(self):
        return self.printed.splitlines()[-1]


class Project:
    def __init__(self, folder):
        self.folder = folder
        with redirect_stdout(StringIO()):
            lay_out(folder)

    def __truediv__(self, name):
        return self.folder / name

    def with_stand_ins(self):
        """The real Makefile and parameters, over notebooks that take no time."""
        (self / "papermill.py").write_text(PAPERMILL)
        for path in self.folder.glob("notebooks/0*.ipynb"):
            self.write_notebook(path.stem, STAND_INS.get(path.stem, ""))
        return self

    def write_notebook(self, name, source):
        path = self / f"notebooks/{name}.ipynb"
        model = nbformat.read(path if path.exists() else self / "notebooks/01_ingest.ipynb", 4)
        cells = [cell for cell in model.cells if "parameters" in cell.metadata.get("tags", [])]
        cells += [new_code_cell(PRELUDE), new_code_cell(source)]
        nbformat.write(new_notebook(cells=cells, metadata=model.metadata), path)

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new))

    @property
    def shell(self):
        """A user's terminal, though the tests may themselves be running under Make."""
        own = {n: v for n, v in os.environ.items() if not re.match("MAKE|MFLAGS|MPLBACKEND", n)}
        return {"cwd": self.folder, "env": own | {"PYTHONPATH": str(ROOT)}, "text": True}

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(["make", *arguments], **pipes, **self.shell, **options)

    @staticmethod
    def finish(running, fails=False):
        printed = running.communicate()[0]
        assert bool(running.returncode) == fails, printed
        return Made(set(re.findall(r"([\w-]+): started", printed)), printed)

    def make(self, *arguments, fails=False, **options):
        return self.finish(self.start(*arguments, **options), fails)

    def forecast(self, *variables):
        """What `make` does, less seven starts of Python. Returns the run's name and last line."""
        with chdir(self.folder), redirect_stdout(StringIO()) as printed:
            plan("season", ["all", *variables])
            run = Folders(self.folder, printed.getvalue().split()[1])
            rendered = run["notebooks/rendered"]
            for step, needs in NEEDS.items():
                file, inputs = f"{step}.ipynb", run.steps / f"{step}.yaml"
                command = [sys.executable, "papermill.py", f"notebooks/{file}", run.steps / file]
                earlier = [rendered / f"{need}.ipynb" for need in needs]
                run_step(rendered / file, inputs, earlier, [*command, "-f", inputs])
            publish(run)
        return run.name, printed.getvalue().splitlines()[-1]

    def facts(self, run):
        return json.loads((self / f"data/{run}/run.json").read_text())

    def table(self, run, name):
        return pd.read_csv(self / f"data/{run}/{name}.csv")

    def contents(self, *runs):
        """Every file that a user sees of these runs."""
        trees = ("data", "figures", "notebooks/rendered", "report")
        paths = (p for run in runs for tree in trees for p in (self / tree / run).glob("[!.]*"))
        found = {path: path.read_bytes() for path in paths if path.is_file()}
        assert found
        return found
