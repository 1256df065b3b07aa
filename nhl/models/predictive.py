"""Games replayed from a prior or a posterior, to set beside the real ones."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.models import scores
from nhl.models.base import SEED, Fixtures, Model, prepare
from nhl.models.posterior import unpack

if TYPE_CHECKING:
    import xarray as xr

MOST_GOALS, WIDEST_MARGIN = 8, 5
REPLAYS = 300


def _shares(goals: Array, shootout: Array) -> pd.DataFrame:
    """For each replay (first axis), the share of each goal count, margin and ending."""
    margin = np.abs(goals[..., 0] - goals[..., 1])
    ending = np.where(margin > 0, 0, 1 + shootout)
    counted = {
        "goals": (goals.reshape(len(goals), -1), [*map(str, range(MOST_GOALS)), f"{MOST_GOALS}+"]),
        "margin": (margin, [*map(str, range(WIDEST_MARGIN)), f"{WIDEST_MARGIN}+"]),
        "ending": (ending, ["regulation", "overtime", "shootout"]),
    }
    shares = {
        (check, label): (values.clip(max=len(labels) - 1) == value).mean(axis=1)
        for check, (values, labels) in counted.items()
        for value, label in enumerate(labels)
    }
    return pd.DataFrame(shares).rename_axis(columns=["check", "value"])


def posterior_check(games: pd.DataFrame, idata: "xr.DataTree", seed: int = SEED) -> pd.DataFrame:
    """Real shares beside the mean and 90% range of replays, over the last year of games."""
    model, draws = unpack(idata, games)
    fitted, _ = model.training_games(games)
    fitted = fitted[
        (fitted.game_type == "R") & (fitted.days_ahead >= fitted.days_ahead.max() - 365)
    ]
    if fitted.empty:
        return pd.DataFrame()
    rng = np.random.default_rng(seed)
    rates = model.rates(draws.thinned(REPLAYS), Fixtures.of(fitted), rng)
    goals = scores.draw_scores(rates, rng)
    replays = _shares(goals, rng.random(goals.shape[:2]) > rates.overtime_goal)
    seen = fitted[["home_regulation", "away_regulation"]].to_numpy()
    real = _shares(seen[None], (fitted.decided == "SO").to_numpy()[None])
    low, high = replays.quantile(0.05), replays.quantile(0.95)
    check = pd.DataFrame({"real": real.iloc[0], "model": replays.mean(), "low": low, "high": high})
    return check


def prior_check(games: pd.DataFrame, model: Model, seed: int = SEED) -> pd.DataFrame:
    """For each draw of the priors: a league's goals a game, and one of its home clubs' chance."""
    from nhl.models.sampling import prior_draws  # loads PyMC

    draws = prior_draws(games, model, REPLAYS, seed)
    season = prepare(games, draws.morning).query("season == @draws.morning.season").head(100)
    rng = np.random.default_rng(seed)
    with np.errstate(over="ignore", invalid="ignore"):  # vague priors allow absurd rates
        rates = model.rates(draws, Fixtures.of(season.assign(days_ahead=0)), rng)
    home, away = (
        np.nan_to_num(r).clip(1e-9, scores.HIGHEST_RATE) for r in (rates.home, rates.away)
    )
    goals = scores.draw_scores(replace(rates, home=home, away=away), rng).sum(axis=2).mean(axis=1)
    prior = pd.DataFrame({"goals": goals, "home_share": home[:, 0] / (home[:, 0] + away[:, 0])})
    return prior
