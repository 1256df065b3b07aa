"""The default model: strengths that drift, learned from scores and, where known, shots."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.games import table
from nhl.games.table import Morning
from nhl.models import effects, scores
from nhl.models.base import Draws, Fixtures, Model, teams_of
from nhl.models.drift import TRAITS, Drift
from nhl.models.effects import LEAGUE
from nhl.models.filter import filtered
from nhl.models.paths import path_basis
from nhl.models.scores import LATE_GAME, Rates, sigmoid
from nhl.rules.eras import rules_of

if TYPE_CHECKING:
    import pymc as pm

FUTURE_STEP_DAYS = 10


class Dynamic(Model):
    r"""Clubs change, so here strength drifts. Each club has four traits. **Control** is its lasting
    grip on the play, and **form** a passing one that fades in a couple of months; both show in
    shots as well as goals. **Finishing** and **goaltending** are what its goals for and against
    say beyond that.

    $$a = \text{control} + \text{form} + \text{finishing}$$

    $$d = \text{control} + \text{form} + \text{goaltending}$$

    Every day each trait $x$ takes a small random step, and every summer it keeps a share $k$ of
    itself and takes a larger one:

    $$x_\text{next} = k x + \text{Normal}(0, \sigma)$$

    The model reads this season and the two before, playoffs included. On the day of a game, goals
    are Poisson with the rates

    $$\log \lambda_\text{home} = \mu + h + f + a_\text{home} - d_\text{away}$$

    $$\log \lambda_\text{away} = \mu - f + a_\text{away} - d_\text{home}$$

    where scoring $\mu$ and home ice $h$ move from season to season, and $f$ counts against a
    club that played the night before, or is rusty after four days or more without a game.

    Then comes the **late game**, which plain Poisson misses. The club behind may get one back, and
    a club still ahead may score into an empty net. That makes more ties, fewer one-goal games and
    more three-goal games. Where empty-net goals are known they are set aside; where they are not,
    the model sums over the possibilities. Overtime has a goal at its own rate in each era.

    Where **shots** are known, their log ratio is normal about the gap in control and form, allowing
    that a club shoots more when it is behind.
    """

    defaults: ClassVar[dict[str, Any]] = {
        "control_daily_sd": 0.0026,
        "control_summer_sd": 0.012,
        "control_keep": 0.85,
        "control_shots": 1.1,
        "form_daily_sd": 0.0053,
        "form_days": 64.0,
        "form_shots": 2.6,
        "finishing_daily_sd": 0.0024,
        "finishing_summer_sd": 0.015,
        "finishing_keep": 0.88,
        "goaltending_daily_sd": 0.0008,
        "goaltending_summer_sd": 0.045,
        "goaltending_keep": 0.61,
        "shots_sd": 0.3,
        "overtime_slope": 1.15,
        "shootout_slope": 0.3,
    } | {
        f"{effect}_{part}": value
        for effect, prior in LEAGUE.items()
        for part, value in zip(("mean", "sd", "step"), prior, strict=True)
    }
    earlier_seasons = 2
    fewest_games = 0
    nearly_gaussian = True
    uses_shots = True
    shown_with_build = (effects.log_rates, effects.expected_shot_ratio)

    def select(self, games: pd.DataFrame, morning: Morning) -> pd.DataFrame:
        return table.played(games[games.season >= morning.season - self.earlier_seasons])

    def build(self, games: pd.DataFrame, morning: Morning) -> "pm.Model":
        import pymc as pm
        import pytensor.tensor as pt

        from nhl.models.hockey_score import hockey_score

        teams, basis = teams_of(morning.season), path_basis(games, morning, self.priors)
        seen = effects.observations(games, morning.season)
        subsets = {"shots": seen["has_shots"], "tied": seen["tied"]}
        subsets["overtime"] = seen["tied"] & (seen["playoff"] == 0)
        coords = {"team": teams, "trait": TRAITS, "effect": list(LEAGUE), "game": games.game_id}
        coords |= {f"{name}_game": games.game_id[rows] for name, rows in subsets.items()}
        coords |= {"shape": range(basis.clubs.shape[-1]), "era": range(basis.league.shape[-1])}

        with pm.Model(coords=coords) as model:
            game = {name: pm.Data(f"game_{name}", values) for name, values in seen.items()}
            shots, tied, overtime = (
                pm.Data(f"{n}_idx", np.flatnonzero(r)) for n, r in subsets.items()
            )
            setting = {
                n: pm.Data(n, self.priors[n] * 1.0)
                for n in ("shots_sd", "overtime_slope", "shootout_slope")
            }
            loadings = pm.Data("loadings", Drift(self.priors).loadings)

            # League-wide effects, each a random walk over the seasons.
            era_z = pm.Normal("era_z", dims=("effect", "era"))
            walks = (pm.Data("era_shapes", basis.league) * era_z[:, None]).sum(axis=2)
            walks += pm.Data("effect_means", basis.league_mean)
            season_idx = pm.Data("season_idx", basis.season_idx)
            in_season = pm.Data("in_season", np.eye(len(coords["era"]))[:, basis.season_idx])
            latest = {name: walks[row, -1] for row, name in enumerate(LEAGUE)}
            moving = [(row, name) for row, name in enumerate(LEAGUE) if self.priors[f"{name}_step"]]
            league = latest | {name: pt.dot(walks[row], in_season) for row, name in moving}

            # Each club's path through time: a few fixed shapes, with standard normal weights.
            club_z = pm.ZeroSumNormal("club_z", dims=("shape", "team"))
            paths = pt.dot(pm.Data("club_shapes", basis.strengths), club_z).reshape((3, -1))
            day = pm.Data("day_idx", basis.day_idx) * len(teams)
            home_at, away_at = day + game["home_idx"], day + game["away_idx"]
            home, away = ([paths[0][at], paths[1][at]] for at in (home_at, away_at))

            # What is seen: the score after sixty minutes, shots, and how a tie ended.
            log_home, log_away = effects.log_rates(home, away, league, game)
            late = scores.late_table(pt.sigmoid(walks[-len(LATE_GAME) :].T), pt)
            hockey_score("score", log_home, log_away, late, season_idx, game)
            gap = paths[2][home_at[shots]] - paths[2][away_at[shots]]
            there = {name: v[..., shots] if v.ndim else v for name, v in league.items()}
            shot_ratio = effects.expected_shot_ratio(
                gap, there, {n: v[..., shots] for n, v in game.items()}
            )
            observed = pm.Data("shots_seen", seen["shot_ratio"][subsets["shots"]])
            pm.Normal(
                "shot_ratio", shot_ratio, setting["shots_sd"], observed=observed, dims="shots_game"
            )
            goal = effects.overtime_log_odds(league, game["three_on_three"])[overtime]
            observed = pm.Data("goals_seen", 1 - seen["shootout"][subsets["overtime"]].astype(int))
            pm.Bernoulli("overtime_goal", logit_p=goal, observed=observed, dims="overtime_game")
            edge = effects.tie_slope(setting, game["shootout"][tied]) * (log_home - log_away)[tied]
            observed = pm.Data("winners_seen", seen["home_won"][subsets["tied"]])
            pm.Bernoulli("home_wins_tie", logit_p=edge, observed=observed, dims="tied_game")

            traits = pt.dot(pm.Data("trait_shapes", basis.clubs[:, -1]), club_z)
            new = pm.Data("new", effects.newcomers(morning.season, morning.season))
            for name, value in effects.today(traits, latest, loadings, new).items():
                pm.Deterministic(name, value, dims=("trait", "team")[2 - value.ndim :])
        return model

    def summaries(self, games: pd.DataFrame, morning: Morning) -> dict[str, Array]:
        basis = path_basis(games, morning, self.priors)
        new = {season: effects.newcomers(morning.season, season) for season in set(basis.seasons)}
        return {
            "path_days": basis.days,
            "path_shapes": basis.strengths.reshape(3, len(basis.days), -1)[:2],
            "path_new": np.array([new[season] for season in basis.seasons]),
        }

    def history(self, draws: Draws) -> tuple[Array, Array, Array]:
        handicap = draws["newcomer"][:, None, None] * draws.known["path_new"]
        attack, defence = (
            shapes @ draws["club_z"] + handicap for shapes in draws.known["path_shapes"]
        )
        return draws.known["path_days"], attack, defence

    def _strengths(
        self, draws: Draws, days_ahead: Array, rng: np.random.Generator
    ) -> tuple[Array, ...]:
        """Attack and defence as draws by days by clubs, and each fixture's place among the days."""
        if (days_ahead < 0).any():  # played games, for the posterior predictive checks
            days, attack, defence = self.history(draws)
            return attack, defence, np.abs(days_ahead[:, None] - days).argmin(axis=1)
        steps, step_idx = np.unique(np.round(days_ahead / FUTURE_STEP_DAYS), return_inverse=True)
        change = Drift(self.priors).future(draws["traits"], steps * FUTURE_STEP_DAYS, rng)
        return draws["attack"][:, None] + change[0], draws["defence"][:, None] + change[1], step_idx

    def rates(self, draws: Draws, fixtures: Fixtures, rng: np.random.Generator) -> Rates:
        attack, defence, day_idx = self._strengths(draws, fixtures.days_ahead, rng)
        home, away = (
            [
                side.reshape(len(draws), -1).take(day_idx * side.shape[2] + idx, axis=1)
                for side in (attack, defence)
            ]
            for idx in (fixtures.home_idx, fixtures.away_idx)
        )
        league = {name: draws[name][:, None] for name in LEAGUE}
        # A new club's handicap is already in its attack and defence.
        log_home, log_away = effects.log_rates(home, away, league, vars(fixtures) | {"newer": 0})
        three_on_three, gap = rules_of(draws.morning.season).three_on_three, log_home - log_away
        return Rates(
            home=np.exp(log_home),
            away=np.exp(log_away),
            overtime_goal=sigmoid(effects.overtime_log_odds(league, three_on_three)),
            home_overtime=sigmoid(effects.tie_slope(self.priors, 0) * gap),
            home_shootout=sigmoid(effects.tie_slope(self.priors, 1) * gap),
            late=scores.late_table(sigmoid(np.hstack([league[name] for name in LATE_GAME]))),
        )

    def refit(
        self, games: pd.DataFrame, mornings: Sequence[Morning], size: int, seed: int
    ) -> Iterator[Draws] | None:
        # The filter follows these two methods; a subclass with others is not the same model.
        same_model = (type(self).build, type(self).select) == (Dynamic.build, Dynamic.select)
        return filtered(games, mornings, self.priors, size, seed) if same_model else None
