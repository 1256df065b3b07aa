"""Tyler Burch's model of 2023, as he describes it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from nhl.games.clubs import teams_of
from nhl.games.table import Morning
from nhl.models.base import Draws, Model
from nhl.models.fixtures import Fixtures
from nhl.models.scores import Rates, sigmoid
from nhl.models.static import poisson_goals

if TYPE_CHECKING:
    import pymc as pm

OVERTIMES_IN_REGULATION = 12  # five minutes of sixty


def overtime_goal(home_rate: Any, away_rate: Any, xp: Any = np) -> Any:
    return 1 - xp.exp(-(home_rate + away_rate) / OVERTIMES_IN_REGULATION)


class Shootout(Model):
    """Fixed strengths over one season, sudden-death overtime, and a regression for shootouts."""

    defaults: ClassVar[dict[str, Any]] = {
        "intercept_sd": 2.0,
        "home_ice_sd": 0.2,
        "spread_scale": 0.2,
        "shootout_sd": 1.0,
    }
    spreads = ("attack_spread", "defence_spread")

    def build(self, games: pd.DataFrame, morning: Morning) -> "pm.Model":
        import pymc as pm

        tied, shootouts = games[games.decided != "REG"], games[games.decided == "SO"]
        coords = {"team": teams_of(morning.season), "game": games.game_id}
        coords |= {"tied_game": tied.game_id, "shootout_game": shootouts.game_id}
        with pm.Model(coords=coords) as model:
            log_home, log_away = poisson_goals(
                games,
                self.covariate_terms(games),
                intercept=pm.Normal("intercept", 0, self.priors["intercept_sd"]),
                home_ice=pm.Normal("home_ice", 0, self.priors["home_ice_sd"]),
                attack_spread=pm.HalfCauchy("attack_spread", self.priors["spread_scale"]),
                defence_spread=pm.HalfCauchy("defence_spread", self.priors["spread_scale"]),
            )

            tied_idx = pm.Data("tied_idx", np.flatnonzero(games.decided != "REG"))
            home, away = pm.math.exp(log_home[tied_idx]), pm.math.exp(log_away[tied_idx])
            goal = overtime_goal(home, away, pm.math)
            chances = [goal * away / (home + away), goal * home / (home + away), 1 - goal]
            ending = pm.Data("ending", np.where(tied.decided == "OT", tied.home_won, 2))
            pm.Categorical(
                "overtime", pm.math.stack(chances, axis=1), observed=ending, dims="tied_game"
            )

            sum_sd = self.priors["shootout_sd"] * np.sqrt(2)
            edge = pm.Normal("shootout_home", 0, sum_sd)
            skill = pm.Normal("shootout_skill", 0, sum_sd, dims="team")
            idx = pm.Data("shootout_idx", np.flatnonzero(games.decided == "SO"))
            gap = skill[model["home_idx"][idx]] - skill[model["away_idx"][idx]]
            home_won = pm.Data("home_won", shootouts.home_won.to_numpy())
            log_odds = edge * model["at_home"][idx] + gap
            pm.Bernoulli("shootout", logit_p=log_odds, observed=home_won, dims="shootout_game")
        return model

    def rates(self, draws: Draws, fixtures: Fixtures, rng: np.random.Generator) -> Rates:
        goals, skill = super().rates(draws, fixtures, rng), draws["shootout_skill"]
        edge = draws["shootout_home"][:, None] * fixtures.home_ice
        return replace(
            goals,
            overtime_goal=overtime_goal(goals.home, goals.away),
            home_overtime=goals.home / (goals.home + goals.away),
            home_shootout=sigmoid(edge + skill[:, fixtures.home_idx] - skill[:, fixtures.away_idx]),
        )
