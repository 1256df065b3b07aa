"""Made-up games and posteriors."""

import numpy as np
import pandas as pd

from nhl.games import table
from nhl.models import Draws, Model, Rates, teams_of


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
    idata.attrs = {"model": "toy", "priors": "{}", "season": draws.morning.season}
    idata.attrs["as_of"] = str(draws.morning.date.date())
    return idata
