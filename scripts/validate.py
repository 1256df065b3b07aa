"""The slow checks behind docs/accuracy.md and docs/rules.md.

python scripts/validate.py fits
python scripts/validate.py refits [GAMES_WITH_SHOTS.csv]
python scripts/validate.py adopted
python scripts/validate.py proofs
python scripts/validate.py fivethirtyeight THEIR_FORECASTS_OF_2022.csv
"""

import sys

import numpy as np
import pandas as pd
import pymc as pm

import nhl
from nhl.forecast.odds import chances, remaining_games
from nhl.forecast.seasons import play_out
from nhl.forecast.simulation import CHANCES
from nhl.games import clubs, table
from nhl.inference import checks
from nhl.inference.posterior import unpack
from nhl.inference.refits import SEASON_DRAWS, SEASON_SIMS, posteriors
from nhl.rules.proofs import Race
from nhl.rules.standings import rounds_reached

REFIT_DATES = [
    (2013, "2013-03-01"),
    (2018, "preseason"),
    (2020, "2019-12-15"),
    (2022, "2021-11-20"),
    (2023, None),
    (2024, "2024-04-28"),
]


def fits() -> None:
    """Does the default fit pass its checks at preseason, after a week and at the default date?"""
    for season in range(2008, 2028):
        opening = table.morning_of(nhl.load_games(season, "preseason")).date
        for as_of in ["preseason", opening + 7 * table.DAY, None][: 1 if season == 2027 else 3]:
            idata = nhl.fit(nhl.load_games(season, as_of))
            passed, draws = nhl.diagnose(idata).passed.all(), idata.posterior.sizes["draw"]
            print(
                season,
                idata.attrs["as_of"],
                passed,
                draws,
                checks.headline(idata["checks"]),
                flush=True,
            )


def refits(results: str | None = None) -> None:
    """How far is the filter, as the backtest and the timeline use it, from the full fit?"""
    for season, as_of in REFIT_DATES:
        games = nhl.load_games(season, as_of, results=results)
        idata = nhl.fit(games)
        model, full = unpack(idata)
        fast = next(posteriors(model, games, season, [full.morning.date], SEASON_DRAWS, 1))
        left = remaining_games(games, full).head(100)
        wins = np.abs(
            (chances(model, full, left, 1)[0] - chances(model, fast, left, 1)[0])[:, :3].sum(axis=1)
        )
        gaps = (
            (nhl.simulate(games, idata).odds - play_out(games, model, fast, SEASON_SIMS, 1).odds)
            .abs()
            .max()
        )
        print(
            f"{idata.attrs['as_of']}: games {wins.mean():.4f},"
            f" points {gaps.points:.2f}, chances {gaps[CHANCES].max():.3f}",
            flush=True,
        )


def adopted() -> None:
    """Do the draws of PyMC's own sampler give our Cup odds?"""
    games = nhl.load_games(2023)
    for model in "dynamic", "pairwise", "shootout":
        with nhl.build(games, model):
            draws = pm.sample(2000, tune=500, chains=2, random_seed=1, progressbar=False)
        fits = nhl.adopt(draws, games, model), nhl.fit(games, model)
        theirs, ours = (nhl.simulate(games, fit, 200_000).odds.cup for fit in fits)
        print(f"{model}: the largest gap is {(theirs - ours).abs().max():.4f}", flush=True)


def proofs() -> None:
    """Is any claim, on any morning, contradicted by the final table?"""
    for season in [*range(2014, 2020), *range(2021, 2027)]:
        games = nhl.load_games(season, "playoffs", earlier=0)
        made_it, claims, wrong = rounds_reached(games)[1], 0, 0
        for date in pd.date_range(games.date.min(), games.date.max()):
            race = Race(table.cut(games, season, date))
            for club, team in enumerate(race.teams):
                is_in, is_out = race.is_in(club), race.is_out(club)
                claims += is_in + is_out
                wrong += is_out if made_it[team] else is_in
        print(f"{season}: {claims} claims, {wrong} contradicted", flush=True)


def fivethirtyeight(path: str) -> None:
    """Brier scores for making the playoffs, with the games through each of their forecast days."""
    theirs = pd.read_csv(path, parse_dates=["forecast_date"]).query("forecast_date <= '2022-04-29'")
    ours = nhl.timeline(nhl.load_games(2022, "2022-04-30")).set_index(["date", "team"]).playoffs
    mornings = (theirs.forecast_date + table.DAY).clip(lower=ours.index[0][0])
    teams = [clubs.find(name, 2022) for name in theirs.team]
    forecasts = {
        "ours": ours[list(zip(mornings, teams, strict=True))].to_numpy(),
        "theirs": theirs.make_playoffs,
    }
    for name, chance in forecasts.items():
        brier = ((chance - theirs.make_playoffs_outcome) ** 2).mean()
        print(f"{name}: {brier:.4f} over {theirs.forecast_date.nunique()} days")


if __name__ == "__main__":
    chosen = {check.__name__: check for check in (fits, refits, adopted, proofs, fivethirtyeight)}
    chosen[sys.argv[1]](*sys.argv[2:])
