"""Whole commands, against the last release and against plain PyMC scripts."""

import shutil
import sys
from functools import partial
from pathlib import Path

import nhl
from bench.timing import command, ratio, report, spread
from tests.made_up_players import box_scores_for

ROOT = Path(__file__).parents[1]
RELEASE = "a87c31d"
PLAIN_FIT = [sys.executable, ROOT / "bench/plain_fit.py"]


class Copy:
    """A version of the project in a folder of its own, with its own compile caches."""

    def __init__(self, folder: Path, commit: str | None = None) -> None:
        self.folder = folder
        if folder.exists():  # an earlier part made it
            return
        folder.mkdir()
        if commit:
            command("", "git", "archive", "-o", folder / "source.tar", commit, cwd=ROOT)
            shutil.unpack_archive(folder / "source.tar", folder, filter="data")
        else:
            shutil.copytree(ROOT / "nhl", folder / "nhl")
            command("", sys.executable, "-m", "nhl", "init", folder)
        command("", sys.executable, "-m", "compileall", "-q", folder / "nhl")

    def make(self, *words: object, label: str = "", fresh: bool = False) -> float:
        for tree in ["data", "notebooks/rendered"] * fresh:
            shutil.rmtree(self.folder / tree, ignore_errors=True)
        where = {"PYTHONPATH": str(self.folder), "PYTHON": sys.executable}
        where["PYTENSOR_FLAGS"] = f"base_compiledir={self.folder / 'cache'}"
        where["NUMBA_CACHE_DIR"] = str(self.folder / "cache/numba")
        return command(label, "make", *words, cwd=self.folder, **where)[1]

    def cold(self) -> float:
        for cache in [self.folder / "cache", *self.folder.glob("nhl/__pycache__/numba-*")]:
            shutil.rmtree(cache, ignore_errors=True)
        return self.make("season=2023", fresh=True)

    def timeline(self) -> float:
        """After the main run."""
        for path in self.folder.glob("notebooks/rendered/2023/*/06_timeline.ipynb"):
            path.unlink()
        for cache in self.folder.glob("data/2023/.timeline*"):
            shutil.rmtree(cache)
        return self.make("season=2023", "timeline")

    def site(self, *run: str) -> float:
        """After that run: the time with the report, less that of a Make with nothing to do."""
        for path in self.folder.glob("notebooks/rendered/*/*/09_report.ipynb"):
            path.unlink()
        return self.make(*run, "report") - self.make(*run)


def release(scratch: Path) -> None:
    print(f"This version over {RELEASE}")
    ours, theirs = Copy(scratch / "ours"), Copy(scratch / "theirs", RELEASE)
    ratio("make season=2023, empty compile caches (goal: 0.67)", ours.cold, theirs.cold)
    ratio("make timeline, a whole season (goal: 0.5)", ours.timeline, theirs.timeline)
    for copy in ours, theirs:
        copy.make("backtest", "seasons=2023", "models=shootout pairwise")  # compiles
    backtests = (partial(copy.make, "backtest", fresh=True) for copy in (ours, theirs))
    ratio("make backtest (goal: 0.5)", *backtests)


def make(scratch: Path) -> None:
    print("Make, with the environment and compile caches in place")
    ours = Copy(scratch / "ours")
    main = partial(ours.make, "season=2023", fresh=True)
    main()
    for name, words in {"Robinson's fit (goal: 1)": ["betas"], "it without Betas": []}.items():
        script = partial(lambda *script: command("", *script)[1], *PLAIN_FIT, "pymc", *words)
        script()
        ratio(f"make season=2023 over {name}", main, script)
    spread("what the site adds to it (goal: 10 s)", ours.site, "season=2023")
    for words in "", "team team=CGY", "sims=10000000":
        ours.make("season=2023", *words.split(), label=f"then make season=2023 {words}")
    ours.make("season=2013", "as_of=2013-03-01", label="make season=2013, with 30 clubs")
    notebook = [ROOT / "notebooks/05_playoffs.ipynb", scratch / "by_hand.ipynb"]
    by_hand = [sys.executable, "-m", "papermill", "--cwd", scratch, *notebook]
    command("05_playoffs by hand, making its own fit", *by_hand)


def mornings(scratch: Path) -> None:
    print("Daily mornings")
    ours = Copy(scratch / "ours")
    # Made-up box scores stand in for fetched ones, which take as long to read.
    players, days = scratch / "players.csv", (f"as_of=2023-11-{day:02}" for day in range(1, 30))
    box_scores_for(nhl.load_games(2024, "2024-03-10")).to_csv(players, index=False)

    def morning(*words: str) -> float:
        return ours.make("season=2024", next(days), *words)

    daily = partial(morning, "timeline", "lineups", "report", f"players={players}", "publish=1")
    daily()
    morning()  # both kinds have now compiled
    ratio("a morning with timeline, line-ups and site over a plain one (goal: 2)", daily, morning)
    with_them = partial(morning, f"players={players}")
    ratio("a run with box scores over one without (goal: 1.33)", with_them, morning)
    for day in "2023-11-15", "2024-03-10":
        run = "season=2024", f"as_of={day}", f"players={players}"
        ours.make(*run)
        spread(f"what the site adds on {day}, with box scores (goal: 10 s)", ours.site, *run)


def fits(_: Path) -> None:
    print("Fitting pairwise to the 2018 data in a new process, compile included, caches in place")
    rates = {}
    for name, words in {
        "ours": [sys.executable, "-m", "bench.our_fit"],
        "plain, nutpie": [*PLAIN_FIT, "nutpie"],
        "plain, PyMC": [*PLAIN_FIT, "pymc"],
    }.items():
        command("", *words)  # fills the caches
        seconds, size = map(float, command("", *words)[0].split())
        rates[name] = size / seconds
        report(name, f"{seconds:.1f} s, {rates[name]:.0f} effective draws a second")
    report(
        "* ratio to the fastest peer (goal: at least 2)",
        f"{rates.pop('ours') / max(rates.values()):.1f}",
    )
