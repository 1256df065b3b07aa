"""Made-up games and posteriors."""

import numpy as np
import pandas as pd

from nhl.games import table
from nhl.inference.frozen import freeze
from nhl.models import Draws, Model, Rates, teams_of
from nhl.rules.standings import playoff_games_left


def games_from(*lines, season=2024):
    """Each line is "HOME goals AWAY goals [OT|SO]" or "HOME AWAY", one a day."""
    rows = []
    for number, line in enumerate(lines):
        words = line.split()
        row = {"game_id": (season - 1) * 10**6 + 20001 + number, "season": season, "game_type": "R"}
        row["date"] = pd.Timestamp(season - 1, 10, 1) + number * table.DAY
        if len(words) == 2:
            row |= {"home": words[0], "away": words[1]}
        else:
            row |= {"home": words[0], "away": words[2], "decided": [*words, "REG"][4]}
            row |= {"home_goals": int(words[1]), "away_goals": int(words[3])}
        rows.append(row)
    return table.tidy(pd.DataFrame(rows))


def with_results(games, goals, rng, overtime_goal=0.65, home_late=0.5):
    """The same fixtures with these regulation goals, and ties played out."""
    tied, home_wins = goals[:, 0] == goals[:, 1], rng.random(len(games)) < home_late
    in_overtime = (rng.random(len(games)) < overtime_goal) | (games.game_type == "P")
    return games.assign(
        home_goals=goals[:, 0] + (tied & home_wins) * 1.0,
        away_goals=goals[:, 1] + (tied & ~home_wins) * 1.0,
        decided=np.where(tied, np.where(in_overtime, "OT", "SO"), "REG"),
        no_point=False,
    )


class Toy(Model):
    """Rates from given strengths, with no fitting."""

    def rates(self, draws, fixtures, rng):
        goals = super().rates(draws, fixtures, rng)
        return Rates(goals.home, goals.away, home_overtime=goals.home / (goals.home + goals.away))


def toy_draws(games, size=128, spread=0.1, seed=0):
    morning, rng = table.morning_of(games), np.random.default_rng(seed)
    clubs = len(teams_of(morning.season))
    values = {"intercept": np.full(size, 1.0), "home_ice": np.full(size, 0.1)}
    for name in "attack", "defence":
        values[name] = spread * (rng.normal(size=clubs) + 0.5 * rng.normal(size=(size, clubs)))
    return Draws(values, {}, morning)


def toy_fit(games, **options):
    import xarray as xr

    draws = toy_draws(games, **options)
    dims = ["chain", "draw", "team"]
    posterior = xr.Dataset({n: (dims[: v.ndim + 1], v[None]) for n, v in draws.values.items()})
    idata = xr.DataTree.from_dict({"posterior": posterior, "summaries": xr.Dataset()})
    idata.attrs = freeze(Toy()) | {"season": draws.morning.season}
    idata.attrs["as_of"] = str(draws.morning.date.date())
    return idata


def season_until(day, season=2027):
    """The real schedule of 2027, in that season, with made-up results and shots before `day`."""
    games, rng = table.bundled_games().query("season == 2027"), np.random.default_rng(0)
    games = with_results(in_season(games, season), rng.poisson(3, (len(games), 2)), rng)
    games[table.SHOTS], games[table.EMPTY_NET] = rng.integers(20, 40, (len(games), 2)) * 1.0, 0.0
    return table.cut(games, season, pd.Timestamp(day))[table.COLUMNS]


def in_season(games, season):
    years = season - games.season
    return games.assign(
        season=season,
        date=games.date + 364 * years * table.DAY,
        game_id=games.game_id + years * 10**6,
    )


def finished_2027():
    """Made-up results for the real schedule, and the playoffs that they lead to."""
    games, rng = season_until("2027-05-01"), np.random.default_rng(1)
    while len(coming := table.next_of_each_series(playoff_games_left(games))):
        coming = table.tidy(coming.assign(date=games.date.max() + 2 * table.DAY))
        played = with_results(coming, rng.poisson(3, (len(coming), 2)), rng)
        games = table.tidy(pd.concat([games, played]))
    return games
