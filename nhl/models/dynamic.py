"""The default model: strengths that drift, learned from scores and, where known, shots."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.games import table
from nhl.games.table import Morning
from nhl.models import effects, scores
from nhl.models.base import Draws, Model
from nhl.models.drift import Drift
from nhl.models.effects import LEAGUE
from nhl.models.fixtures import Fixtures, supposed
from nhl.models.paths import lineups_by_day, path_basis
from nhl.models.scores import LATE_GAME, Rates, sigmoid
from nhl.players.settings import COLUMNS
from nhl.rules.eras import rules_of

if TYPE_CHECKING:
    import pymc as pm

FUTURE_STEP_DAYS, SOON_DAYS = 10, 7
SETTINGS = {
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
    "summer_beyond_lineups": 0.55,
    "shots_sd": 0.3,
    "overtime_slope": 1.15,
    "shootout_slope": 0.3,
}


class Dynamic(Model):
    """Clubs change, so here strength drifts. The fit notebook tells the whole of it."""

    settings = tuple(SETTINGS)
    defaults: ClassVar[dict[str, Any]] = SETTINGS | {
        f"{effect}_{part}": value
        for effect, prior in LEAGUE.items()
        for part, value in zip(("mean", "sd", "step"), prior, strict=True)
    }
    earlier_seasons = 2
    fewest_games = 0
    nearly_gaussian = True
    uses_shots = uses_lineups = True

    def select(self, games: pd.DataFrame, morning: Morning) -> pd.DataFrame:
        return table.played(games[games.season >= morning.season - self.earlier_seasons])

    def build(self, games: pd.DataFrame, morning: Morning) -> "pm.Model":
        import pymc as pm

        from nhl.models.league import League

        with pm.Model(check_bounds=False) as model:
            league = League(games, morning, self.priors)
            prior, by_season = league.prior, league.by_season

            # Priors. Each effect is this season's, and `by_season` lets earlier ones differ.
            intercept = by_season(pm.Normal("intercept", *prior("intercept")))
            home_ice = by_season(pm.Normal("home_ice", *prior("home_ice")))
            fatigue = by_season(pm.Normal("fatigue", *prior("fatigue")))
            rust = by_season(pm.Normal("rust", *prior("rust")))
            playoff_scoring = by_season(pm.Normal("playoff_scoring", *prior("playoff_scoring")))
            overtime = by_season(pm.Normal("overtime", *prior("overtime")))
            three_on_three = by_season(pm.Normal("three_on_three", *prior("three_on_three")))
            home, away = league.strengths()
            home_extra, away_extra = self.covariate_terms(games)

            # With box scores, the players who dressed add to their club's own traits.
            if league.has_lineups:
                skaters = pm.Normal("skaters", *prior("skaters"))
                pace = pm.Normal("pace", *prior("pace"))
                goalie = pm.Normal("goalie", *prior("goalie"))
                home, away = (
                    club.plus(
                        attack=skaters * dressed.skaters + pace * dressed.pace,
                        defence=skaters * dressed.skaters
                        - pace * dressed.pace
                        + goalie * dressed.goalie,
                    )
                    for club, dressed in zip((home, away), league.lineups(), strict=True)
                )

            # The two rates.
            level = intercept + playoff_scoring * league["playoff"]
            rest = fatigue * league["fresher"] + rust * league["rustier"]
            host = home_ice * league["home_ice"]
            log_home = level + host + rest + home.attack - away.defence + home_extra
            log_away = level - rest + away.attack - home.defence + away_extra

            # The likelihood: the score after sixty minutes, and the shots.
            league.score(pm.Poisson, mu=(pm.math.exp(log_home), pm.math.exp(log_away)))
            league.shots(home, away)

            # Did a regular-season overtime have a goal?
            rows = league.rows("overtime", (games.decided != "REG") & (games.game_type == "R"))
            log_odds = (overtime + three_on_three * league["three_on_three"])[rows]
            seen = 1 - league["shootout"][rows]
            pm.Bernoulli("overtime_goal", logit_p=log_odds, observed=seen, dims="overtime_game")

            # Who won a tie? Being the better club counts for less in a shootout.
            rows = league.rows("tied", games.decided != "REG")
            slopes = league.setting("shootout_slope"), league.setting("overtime_slope")
            log_odds = (
                pm.math.switch(league["shootout"][rows], *slopes) * (log_home - log_away)[rows]
            )
            seen = league["home_won"][rows]
            pm.Bernoulli("home_wins_tie", logit_p=log_odds, observed=seen, dims="tied_game")
        return model

    def summaries(self, games: pd.DataFrame, morning: Morning) -> dict[str, Array]:
        basis = path_basis(games, morning, self.priors)
        new = {season: effects.newcomers(morning.season, season) for season in set(basis.seasons)}
        lineups = (
            {"path_lineups": lineups_by_day(games, morning, basis)}
            if effects.has_lineups(games)
            else {}
        )
        return lineups | {
            "seasons": effects.seasons_of(games, morning),
            "path_days": basis.days,
            "path_shapes": basis.strengths.reshape(3, len(basis.days), -1)[:2],
            "path_new": np.array([new[season] for season in basis.seasons]),
        }

    def _paths(self, draws: Draws) -> tuple[Array, Array, Array]:
        """Of the clubs' own traits, without their players."""
        handicap = draws["newcomer"][:, None, None] * draws.known["path_new"]
        attack, defence = (
            shapes @ draws["path_weights"] + handicap for shapes in draws.known["path_shapes"]
        )
        return draws.known["path_days"], attack, defence

    def today(self, draws: Draws) -> tuple[Array, Array]:
        """With the line-up that each club is expected to have over its next few games."""
        if not draws.lineups:
            return super().today(draws)
        clubs = np.arange(draws["attack"].shape[1])
        soon = self.fixtures(draws, supposed(draws.morning, clubs, clubs, days_ahead=SOON_DAYS))
        attack, defence = effects.from_lineup(
            self._league(draws, draws.morning.season), soon, "home"
        )
        return draws["attack"] + attack, draws["defence"] + defence

    def history(self, draws: Draws) -> tuple[Array, Array, Array]:
        days, attack, defence = self._paths(draws)
        if draws.lineups:
            league = {name: draws[name][:, None, None] for name in effects.LINEUP_EFFECTS}
            lineups = dict(zip(COLUMNS, draws.known["path_lineups"], strict=False))
            attack, defence = np.add(
                (attack, defence), effects.from_lineup(league, lineups, "home")
            )
            attack[:, -1], defence[:, -1] = self.today(draws)
        return days, attack, defence

    def _rating_errors(
        self, draws: Draws, fixtures: Fixtures, day_idx: Array, days: int, rng: np.random.Generator
    ) -> Array:
        """Each draw misjudges every player in its own way: attack and defence, by days by clubs."""
        assert fixtures.nights
        clubs = draws["attack"].shape[1]
        if "rating errors" not in fixtures.worked_out:
            groups = day_idx[:, None] * clubs + np.column_stack(
                [fixtures.home_idx, fixtures.away_idx]
            )
            fixtures.worked_out["rating errors"] = fixtures.nights.errors(groups, days * clubs)
        matrices = fixtures.worked_out["rating errors"]
        luck = rng.standard_normal((matrices[0].shape[1], len(draws)), np.float32)
        skaters, goalie = (
            (matrix @ luck * draws[name]).T.reshape(-1, days, clubs)
            for matrix, name in zip(matrices, ("skaters", "goalie"), strict=True)
        )
        return np.array([skaters, skaters + goalie])

    def strengths(
        self, draws: Draws, fixtures: Fixtures, rng: np.random.Generator
    ) -> dict[str, Array]:
        if (fixtures.days_ahead < 0).any():  # played games, to check a fit against
            days, attack, defence = self._paths(draws)
            day_idx = np.abs(fixtures.days_ahead[:, None] - days).argmin(axis=1)
        else:
            steps = np.round(fixtures.days_ahead / FUTURE_STEP_DAYS) * FUTURE_STEP_DAYS
            days, day_idx = np.unique(steps, return_inverse=True)
            change = Drift(self.priors).future(draws["traits"], days, rng)
            if fixtures.nights:
                change += self._rating_errors(draws, fixtures, day_idx, len(days), rng)
            attack, defence = (
                draws["attack"][:, None] + change[0],
                draws["defence"][:, None] + change[1],
            )
        return {
            f"{side}_{name}": values.reshape(len(draws), -1).take(
                day_idx * values.shape[2] + idx, axis=1
            )
            for side, idx in (("home", fixtures.home_idx), ("away", fixtures.away_idx))
            for name, values in (("attack", attack), ("defence", defence))
        }

    def _league(self, draws: Draws, season: int) -> dict[str, Array]:
        """Each effect's draws in one season, as a column."""
        league = {name: draws[name] for name in LEAGUE if name in draws.values}
        if season < draws.morning.season:
            place = np.searchsorted(draws.known["seasons"], season)
            moving = [name for name in LEAGUE if f"{name}_by_season" in draws.values]
            league |= {name: draws[f"{name}_by_season"][:, place] for name in moving}
            league |= dict(zip(LATE_GAME, draws["late_game_by_season"][..., place].T, strict=True))
        return {name: values[:, None] for name, values in league.items()}

    def _terms(self, draws: Draws, fixtures: Fixtures) -> tuple[list[str], Array]:
        """The league's effects, and what a unit of each adds to either log rate in each fixture.

        The formulas are linear, so passing unit vectors through them gives that.
        """
        if "terms" not in fixtures.worked_out:
            has_lineups = "skaters" in draws.values and effects.has_lineups(fixtures.games)
            names = effects.RATE_EFFECTS + effects.LINEUP_EFFECTS * has_lineups
            units = dict(zip(names, np.eye(len(names))[..., None], strict=True))
            home, away = (
                effects.from_lineup(units, fixtures, side) if has_lineups else (0, 0)
                for side in ("home", "away")
            )
            terms = np.array(effects.log_rates(home, away, units, fixtures), draws.dtype)
            fixtures.worked_out["terms"] = names, terms
        found: tuple[list[str], Array] = fixtures.worked_out["terms"]
        return found

    def rates(self, draws: Draws, fixtures: Fixtures, rng: np.random.Generator) -> Rates:
        season = int(fixtures.season.min(initial=draws.morning.season))
        clubs, league = self.strengths(draws, fixtures, rng), self._league(draws, season)
        names, terms = self._terms(draws, fixtures)
        log_home, log_away = np.hstack([league[name] for name in names]) @ terms
        home_extra, away_extra = self.covariate_draws(draws, fixtures)
        log_home += clubs["home_attack"] - clubs["away_defence"] + home_extra
        log_away += clubs["away_attack"] - clubs["home_defence"] + away_extra
        three_on_three, gap = rules_of(season).three_on_three, log_home - log_away
        return Rates(
            home=np.exp(log_home),
            away=np.exp(log_away),
            overtime_goal=sigmoid(effects.overtime_log_odds(league, three_on_three)),
            home_overtime=sigmoid(effects.tie_slope(self.priors, 0) * gap),
            home_shootout=sigmoid(effects.tie_slope(self.priors, 1) * gap),
            late=scores.late_table(sigmoid(np.hstack([league[name] for name in LATE_GAME]))),
        )
