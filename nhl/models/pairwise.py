"""Everett Robinson's model of 2018."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.games.clubs import teams_of
from nhl.games.table import Morning
from nhl.models.base import Draws, Model
from nhl.models.fixtures import Fixtures
from nhl.models.scores import Rates
from nhl.models.static import poisson_goals

if TYPE_CHECKING:
    import pymc as pm


class Pairwise(Model):
    """Fixed strengths over two seasons, and a chance in ties for each pair of clubs."""

    defaults: ClassVar[dict[str, Any]] = {
        "intercept_sd": None,  # flat
        "home_ice_sd": None,
        "spread_scale": 2.5,
        "pair_prior_scale": 1.0,
    }
    stand_ins: ClassVar[dict[str, Any]] = {"intercept_sd": 1.0, "home_ice_sd": 0.2}
    earlier_seasons = 1
    spreads = ("attack_spread", "defence_spread")

    def build(self, games: pd.DataFrame, morning: Morning) -> "pm.Model":
        import pymc as pm

        def flat_or_normal(name: str) -> Any:
            sd = self.priors[f"{name}_sd"]
            return pm.Flat(name) if sd is None else pm.Normal(name, 0, sd)

        scale = self.priors["spread_scale"]
        with pm.Model(coords={"team": teams_of(morning.season), "game": games.game_id}) as model:
            poisson_goals(
                games,
                self.covariate_terms(games),
                intercept=flat_or_normal("intercept"),
                home_ice=flat_or_normal("home_ice"),
                attack_spread=pm.HalfStudentT("attack_spread", nu=3, sigma=scale, initval=0.1),
                defence_spread=pm.HalfStudentT("defence_spread", nu=3, sigma=scale, initval=0.1),
            )
        return model

    # A Beta prior and a count of wins give a Beta posterior, which needs no sampling.
    def summaries(self, games: pd.DataFrame, morning: Morning) -> dict[str, Array]:
        wins = np.zeros((len(teams_of(morning.season)),) * 2)
        home, away, won = (games[name].to_numpy() for name in ("home_idx", "away_idx", "home_won"))
        np.add.at(wins, (np.where(won, home, away), np.where(won, away, home)), 1.0)
        overtimes, shootouts = ((games.decided == ending).sum() for ending in ("OT", "SO"))
        share = (overtimes + 1) / (overtimes + shootouts + 2)
        return {"pair_wins": wins, "overtime_share": np.array(share)}

    def rates(self, draws: Draws, fixtures: Fixtures, rng: np.random.Generator) -> Rates:
        wins = draws.known["pair_wins"] + self.priors["pair_prior_scale"]
        ordered = np.sort([fixtures.home_idx, fixtures.away_idx], axis=0)
        (first, second), pair_idx = np.unique(ordered, axis=1, return_inverse=True)
        chance = rng.beta(wins[first, second], wins[second, first], (len(draws), len(first)))
        chance = np.abs((fixtures.home_idx > fixtures.away_idx) - chance[:, pair_idx])
        return replace(
            super().rates(draws, fixtures, rng),
            overtime_goal=draws.known["overtime_share"],
            home_overtime=chance,
            home_shootout=chance,
        )
