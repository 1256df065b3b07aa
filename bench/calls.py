"""Calls in a live kernel."""

import sys
from functools import partial
from pathlib import Path

import numpy as np

import nhl
from bench.numpy_seasons import simulate_points
from bench.timing import call, command, ratio, seconds_of
from nhl.forecast.odds import remaining_games
from nhl.games import table
from nhl.inference.posterior import unpack
from nhl.inference.rates import checked_rates
from nhl.models import scores
from tests.made_up_players import box_scores_for

MORNINGS = (2027, "preseason"), (2010, "2010-01-20"), (2023, "2023-03-29"), (2016, "2016-05-04")
QUICK_TURNS = 5


def _simulator() -> None:
    def million(season: int) -> partial:
        games = nhl.load_games(season, "preseason")
        return partial(seconds_of, nhl.simulate, games, nhl.fit(games))

    ours = million(2027)
    games, idata = ours.args[1:]
    model, draws = unpack(idata)
    fixtures = model.fixtures(draws, remaining_games(games, draws))
    rates = checked_rates(model, draws, fixtures, np.random.default_rng(0))
    six_way = scores.outcome_chances(rates, fixtures.playoff == 1)
    for name, chances in {
        "one set of chances (goal: 7)": six_way.mean(axis=0, keepdims=True),
        "a posterior draw a season (goal: 5)": six_way,
    }.items():
        tenth = partial(simulate_points, chances, fixtures.home_idx, fixtures.away_idx, 100_000)
        numpy = partial(lambda work: 10 * seconds_of(work), tenth)
        ratio(f"a million seasons, NumPy with {name} over ours", numpy, ours, QUICK_TURNS)
    for season in 2011, 2018:
        ratio(f"a million of {season} over 2027 (goal: 1.5)", million(season), ours, QUICK_TURNS)
    call("simulate ten million, 2027", lambda: nhl.simulate(games, idata, 10**7))


def _box_scores() -> None:
    games = nhl.load_games(2019, "2018-11-10")
    players = box_scores_for(games)
    for name, work in {"fit": nhl.fit, "timeline": nhl.timeline}.items():
        work(games, players=players)  # compiles
        with_them = partial(seconds_of, work, games, players=players)
        ratio(f"{name} with box scores over without", with_them, partial(seconds_of, work, games))
    idata = nhl.fit(games, players=players)
    news = {"player": "Bos Asha", "status": "out"}
    call("what_if with news", lambda: nhl.what_if(games, idata, news=news))
    call("by_goalie", lambda: nhl.by_goalie(games, idata))


def calls(scratch: Path) -> None:
    print("Calls in a cell: the first in this process, then again")
    command("import nhl, as a whole process", sys.executable, "-c", "import nhl")
    for season, as_of in MORNINGS:
        games, at = nhl.load_games(season, as_of), f"{season} {as_of}"
        idata, _ = call(f"fit, {at}", partial(nhl.fit, games))
        for name, work in {
            "simulate a million": partial(nhl.simulate, games, idata),
            "game_odds": partial(nhl.game_odds, games, idata),
            "matchup": partial(nhl.matchup, idata, "CGY", "EDM"),
            "what_if": partial(nhl.what_if, games, idata, shift={"PIT": -0.3}),
            "clinch, every club": partial(nhl.clinch, games),
        }.items():
            call(f"{name}, {at}", work)
    _simulator()
    _box_scores()
    for seasons in "2012", "2010-2019":
        call(f"backtest of dynamic, {seasons}", partial(nhl.backtest, seasons, "dynamic"))
    for seasons in [2015], range(2006, 2016):
        path, bundled = scratch / "results.csv", table.bundled_games()
        path.write_text(table.to_csv(rows := bundled[bundled.season.isin(seasons)]))
        reading = partial(nhl.load_games, 2015, results=path, earlier=9)
        call(f"a results file of {len(rows):,} games", reading)
