"""The dynamic model's fast refit: a Kalman filter that takes one Newton step on each day's games.

Its state is every club's traits and the league's effects. It has no formulas of its own for how
they move (`drift`) or what they lead to (`effects`, `scores`).
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.games import table
from nhl.games.clubs import teams_of
from nhl.games.table import Morning
from nhl.inference.gaussians import normal_draws
from nhl.models import covariates, effects, scores
from nhl.models.base import Draws, Model
from nhl.models.drift import TRAITS, Drift
from nhl.models.effects import LEAGUE
from nhl.models.scores import LATE_GAME

PREDICTORS = 4 + len(LATE_GAME)  # two log rates, shots, overtime, and the late game
NUDGE = 1e-3
_PAIRS = np.triu_indices(PREDICTORS)
# No nudge, a nudge to each predictor, and a nudge to each pair: enough for two derivatives.
_EYE = np.eye(PREDICTORS)
_STENCIL = NUDGE * np.vstack([np.zeros(PREDICTORS), _EYE, _EYE[_PAIRS[0]] + _EYE[_PAIRS[1]]])


def log_likelihood(predictors: Array, game: dict[str, Array], priors: dict[str, Any]) -> Array:
    """Of each game, up to a constant. The last axes of `predictors` are games and `PREDICTORS`."""
    log_home, log_away, shot_ratio, overtime = np.moveaxis(predictors[..., :4], -1, 0)
    # The late game is the league's, so one day's games share it.
    late = scores.late_table(scores.sigmoid(predictors[..., 0, 4:]))
    weights = np.moveaxis(late[..., game["route_cell"]] * game["route_count"], -2, 0)
    total, terms = scores.poisson_routes(game["goals"], (log_home, log_away), weights)
    total += np.log(sum(terms))
    total -= game["has_shots"] * ((game["shot_ratio"] - shot_ratio) / priors["shots_sd"]) ** 2 / 2
    goal = overtime * (1 - 2 * game["shootout"])
    total += game["tied"] * (1 - game["playoff"]) * np.log(scores.sigmoid(goal))
    edge = effects.tie_slope(priors, game["shootout"]) * (log_home - log_away)
    return np.asarray(
        total + game["tied"] * np.log(scores.sigmoid(edge * (2 * game["home_won"] - 1)))
    )


class State:
    """A Gaussian belief about traits (trait by club, flattened) league effects and covariates'."""

    def __init__(
        self, clubs: int, priors: dict[str, Any], terms: int = 0, has_lineups: bool = False
    ) -> None:
        self.clubs, self.priors, self.drift = clubs, priors, Drift(priors, has_lineups)
        self.size = len(TRAITS) * clubs
        mean, sd, self._steps = (
            np.array([priors[f"{e}_{part}"] for e in LEAGUE]) for part in ("mean", "sd", "step")
        )
        self.mean = np.concatenate([np.zeros(self.size), mean, np.zeros(terms)])
        self.covariance = np.diag(
            np.r_[np.zeros(self.size), sd, [covariates.PRIOR_SD] * terms] ** 2
        )
        self._steps, self.first_term = np.r_[self._steps, np.zeros(terms)], self.size + len(LEAGUE)
        self._move(np.ones(len(TRAITS)), self.drift.opening_variance())
        # Passing unit vectors through the model's linear formulas gives their coefficients.
        self._strengths, self._league = self.split(np.eye(len(self.mean)))
        self._strengths = np.einsum("st,ntc->snc", self.drift.loadings, self._strengths)

    def split(self, states: Array) -> tuple[Array, dict[str, Array]]:
        traits = states[:, : self.size].reshape(len(states), len(TRAITS), self.clubs)
        return traits, dict(zip(LEAGUE, states[:, self.size : self.first_term].T, strict=True))

    def _move(self, kept: Array, gained: Array) -> None:
        scale = np.concatenate([np.repeat(kept, self.clubs), np.ones(len(self._steps))])
        self.mean = self.mean * scale
        self.covariance = self.covariance * np.outer(scale, scale)
        zero_sum = np.eye(self.clubs) - 1 / self.clubs
        for trait, variance in enumerate(gained):
            block = slice(trait * self.clubs, (trait + 1) * self.clubs)
            self.covariance[block, block] += variance * zero_sum

    def wait(self, days: int) -> None:
        self._move(*self.drift.over_days(days))

    def summer(self) -> None:
        self._move(*self.drift.over_summer())
        self.covariance[self.size :, self.size :] += np.diag(self._steps**2)

    def design(self, game: dict[str, Array]) -> Array:
        """Games by predictors by state."""
        home, away = self._strengths[..., game["home_idx"]], self._strengths[..., game["away_idx"]]
        league = {name: unit[:, None] for name, unit in self._league.items()}
        sides = [
            strengths[:2] + league["newcomer"] * game[f"{side}_new"]
            for side, strengths in (("home", home), ("away", away))
        ]
        pull = home[2] - away[2]
        if "home_skater_rating" in game:
            sides[0] += effects.from_lineup(league, game, "home")
            sides[1] += effects.from_lineup(league, game, "away")
            gap = game["home_skater_rating"] - game["away_skater_rating"]
            pull += league["shots_skaters"] * gap
        log_rates = np.array(effects.log_rates(sides[0], sides[1], league, game))
        log_rates[:, self.first_term :] = game["covariates"]
        rows = [
            *log_rates,
            effects.expected_shot_ratio(pull, league, game),
            effects.overtime_log_odds(league, game["three_on_three"]),
            *(league[name] for name in LATE_GAME),
        ]
        return np.ascontiguousarray(np.stack(np.broadcast_arrays(*rows)).transpose(2, 0, 1))

    def learn(self, game: dict[str, Array]) -> None:
        design = self.design(game)
        values = log_likelihood(design @ self.mean + _STENCIL[:, None], game, self.priors).T
        centre, single, double = (
            values[:, :1],
            values[:, 1 : PREDICTORS + 1],
            values[:, PREDICTORS + 1 :],
        )
        curvature = np.empty((len(design), PREDICTORS, PREDICTORS))
        bends = (single[:, _PAIRS[0]] + single[:, _PAIRS[1]] - double - centre) / NUDGE**2
        curvature[:, _PAIRS[0], _PAIRS[1]] = curvature[:, _PAIRS[1], _PAIRS[0]] = bends
        slope = (single - centre) / NUDGE + curvature.diagonal(axis1=1, axis2=2) * NUDGE / 2
        flat = design.reshape(-1, len(self.mean))
        used = np.flatnonzero(flat.any(axis=0))  # clubs that did not play need no solving for
        information = flat[:, used].T @ (curvature @ design[..., used]).reshape(len(flat), -1)
        linked = self.covariance[used]
        gain = np.linalg.solve(np.eye(len(used)) + information @ linked[:, used], information)
        self.covariance = self.covariance - linked.T @ ((gain + gain.T) / 2) @ linked
        self.mean = self.mean + self.covariance @ (slope.ravel() @ flat)


def observations(model: Model, games: pd.DataFrame, season: int) -> dict[str, Array]:
    seen = effects.observations(games, season)
    cell, count = scores.routes(seen["goals"].T, games[table.EMPTY_NET].to_numpy())
    terms = covariates.design(model.covariates, games)
    return seen | {"route_cell": cell, "route_count": count, "covariates": terms}


def beliefs(model: Model, games: pd.DataFrame, mornings: Sequence[Morning]) -> Iterator[State]:
    """The state on each morning, in order. It has then learned from earlier days only."""
    games, season = games.sort_values("date", kind="stable"), mornings[-1].season
    seen = observations(model, games, season)
    terms = seen["covariates"].shape[1]
    state = State(len(teams_of(season)), model.priors, terms, effects.has_lineups(games))
    dates, seasons = games.date.to_numpy(), games.season.to_numpy()
    starts = [*np.unique(dates, return_index=True)[1], len(games)]
    days = [
        (Morning(seasons[a], pd.Timestamp(dates[a])), slice(a, b))
        for a, b in itertools.pairwise(starts)
    ]
    clock = None
    # The sort is stable, so a morning comes before the games of its day.
    for now, rows in sorted(
        [(morning, None) for morning in mornings] + days, key=lambda event: event[0]
    ):
        if clock and clock.season != now.season:
            state.summer()
        elif clock and clock.date != now.date:
            state.wait((now.date - clock.date).days)
        clock = now
        if rows is None:
            yield state
        else:
            state.learn({name: values[..., rows] for name, values in seen.items()})


def filtered(
    model: Model, games: pd.DataFrame, mornings: Sequence[Morning], size: int, seed: int
) -> Iterator[Draws]:
    seasons = {morning.season for morning in mornings}
    new = {season: effects.newcomers(mornings[-1].season, season) for season in seasons}
    for morning, state in zip(mornings, beliefs(model, games, mornings), strict=False):
        states = normal_draws(state.mean, state.covariance, size, [seed, morning.date.toordinal()])
        traits, league = state.split(states)
        clubs = effects.today(traits, league["newcomer"], state.drift.loadings, new[morning.season])
        terms = {"covariate_per_sd": states[:, state.first_term :]}
        yield Draws(clubs | league | terms, {}, morning)
