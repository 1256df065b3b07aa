"""python -m bench [calls] [fits] [make] [cold]    all four by default"""

import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import nhl
from bench.numpy_seasons import simulate_points
from bench.timing import call, command, report
from nhl.forecast.odds import checked_rates, remaining_games
from nhl.games import table
from nhl.models import Fixtures, Pairwise, scores
from nhl.inference.posterior import unpack

ROOT = Path(__file__).parents[1]
PLAIN_FIT = [sys.executable, ROOT / "bench/plain_fit.py"]
TURNS = 5
MORNINGS = (2027, "preseason"), (2010, "2010-01-20"), (2023, "2023-03-29"), (2016, "2016-05-04")


def calls(scratch: Path) -> None:
    print("Calls in a cell: the first in this process, then again")
    command("import nhl, as a whole process", sys.executable, "-c", "import nhl")
    for season, as_of in MORNINGS:
        at = f"{season} {as_of}"
        games, _ = call(f"load_games, {at}", lambda s=season, d=as_of: nhl.load_games(s, d))
        nhl.fit(games, seed=0)  # compiles; `cold` times that
        idata, _ = call(f"fit in a live kernel, {at}", lambda g=games: nhl.fit(g))
        for name, work in {
            "standings": lambda g=games: nhl.standings(g),
            "game_odds": lambda g=games, i=idata: nhl.game_odds(g, i),
            "matchup": lambda i=idata: nhl.matchup(i, "CGY", "EDM"),
            "what_if": lambda g=games, i=idata: nhl.what_if(g, i, shift={"PIT": -0.3}),
            "clinch, one club": lambda g=games: nhl.clinch(g, "CGY"),
            "clinch, every club": lambda g=games: nhl.clinch(g),
        }.items():
            call(f"{name}, {at}", work)
        _, seconds = call(f"simulate a million, {at}", lambda g=games, i=idata: nhl.simulate(g, i))
        if as_of == "preseason":
            call(f"simulate ten million, {at}", lambda g=games, i=idata: nhl.simulate(g, i, 10**7))
            against_numpy(games, idata, 1_000_000 / seconds)
    call("timeline, all of 2015", lambda: nhl.timeline(nhl.load_games(2015, "2015-07-01")))
    for seasons in "2012", "2012-2016", "2010-2019":
        call(f"backtest of dynamic, {seasons}", lambda s=seasons: nhl.backtest(s, "dynamic"))
    for seasons in [2015], range(2006, 2016):
        path, bundled = scratch / "results.csv", table.bundled_games()
        path.write_text(table.to_csv(rows := bundled[bundled.season.isin(seasons)]))
        call(
            f"a results file of {len(rows):,} games",
            lambda p=path: nhl.load_games(2015, results=p, earlier=9),
        )
    for earlier in 0, 7:
        games = nhl.load_games(2019, earlier=earlier)
        model = type("Longer", (Pairwise,), {"earlier_seasons": earlier})
        size = len(table.played(games).query("game_type == 'R'"))
        call(f"fit pairwise to {size:,} games", lambda g=games, m=model: nhl.fit(g, m))


def against_numpy(games: pd.DataFrame, idata: object, our_rate: float) -> None:
    model, draws = unpack(idata)
    fixtures = Fixtures.of(remaining_games(games, draws))
    rates = checked_rates(model, draws, fixtures, np.random.default_rng(0))
    six_way, sims = scores.outcome_chances(rates, fixtures.playoff == 1), 200_000
    report("* our seasons a second", f"{our_rate:,.0f}")
    for name, chances in {
        "a posterior draw a season (goal: at least 5)": six_way,
        "the same chances in every season": six_way.mean(axis=0, keepdims=True),
    }.items():
        baseline = partial(simulate_points, chances, fixtures.home_idx, fixtures.away_idx, sims)
        rate = sims / call("NumPy baseline, 200,000 seasons, points only", baseline)[1]
        report(f"* ratio to it, with {name}", f"{our_rate / rate:.1f} ({rate:,.0f} a second)")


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


def make(scratch: Path) -> None:
    print("Make, with the environment and compile caches in place")

    def run(*words: str, label: str | None = None, out: str = "timed-0") -> float:
        name = " ".join(["make", *words]) if label is None else label
        return command(name, "make", *words, f"out={scratch / out}", cwd=ROOT)[1]

    for words in ["season=2023"], ["season=2018", "as_of=2018-03-24", "model=pairwise"]:
        run(*words, label="", out="warm-up")
        command("", *PLAIN_FIT, "pymc")
        ratios = []
        for turn in range(TURNS):  # in turns, since a shared machine's speed drifts
            plain = command("the plain fit under PyMC's sampler, as a script", *PLAIN_FIT, "pymc")
            ratios.append(run(*words, out=f"timed-{turn}") / plain[1])
        report("* median ratio to the script (goal: at most 2)", f"{np.median(ratios):.2f}")
    run("season=2023", label="make season=2023, again")
    for words in "sims=10000000", "timeline", "team team=CGY", "report":
        run("season=2023", *words.split())
    run("season=2027", "offline=1")
    run("season=2013", "as_of=2013-03-01")
    run("backtest")
    notebook = [
        sys.executable,
        "-m",
        "papermill",
        "--cwd",
        scratch,
        ROOT / "notebooks/05_playoffs.ipynb",
        scratch / "by_hand.ipynb",
    ]
    command("05_playoffs by hand, making its own fit", *notebook)
    command("05_playoffs by hand, again", *notebook)


def cold(scratch: Path) -> None:
    print("Make, with empty compile caches")
    copy = scratch / "cold"
    shutil.copytree(ROOT / "nhl", copy / "nhl", ignore=shutil.ignore_patterns("numba-*"))
    command("", sys.executable, "-m", "nhl", "init", copy)
    caches = {
        "PYTENSOR_FLAGS": f"base_compiledir={copy / 'cache'}",
        "MPLCONFIGDIR": str(copy / "mpl"),
    }
    command("make season=2023", "make", "season=2023", cwd=copy, PYTHONPATH=str(copy), **caches)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (calls, fits, make, cold)}
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(NHL_OFFLINE="1", NHL_DATA_DIR=folder)
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
