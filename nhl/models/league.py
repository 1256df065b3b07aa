"""The parts of the dynamic model that stay behind a call: seasons, paths, shots, the late game."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from nhl.compiled import Array
from nhl.games import table
from nhl.games.clubs import teams_of
from nhl.games.table import Morning
from nhl.models import effects, late_game, scores
from nhl.models.drift import TRAITS, Drift
from nhl.models.effects import SHOT_EFFECTS
from nhl.models.paths import path_basis
from nhl.players.settings import PARTS


class Club(NamedTuple):
    """One side's strength on the day of each game."""

    attack: Any
    defence: Any
    shots: Any  # gives its pull on the log ratio of shots, in some rows of the games

    def plus(self, attack: Any, defence: Any) -> "Club":
        return Club(self.attack + attack, self.defence + defence, self.shots)


class Lineup(NamedTuple):
    """One side's players in each game, as their earlier box scores rated them; 0 is average."""

    skaters: Any
    pace: Any
    goalie: Any


class League:
    """Make one inside `with pm.Model()`. `league["fresher"]` is a column of the games, as data."""

    def __init__(self, games: pd.DataFrame, morning: Morning, priors: dict[str, Any]) -> None:
        self._games, self._morning, self._priors = games, morning, priors
        self._model, self._seen = pm.modelcontext(None), effects.observations(games, morning.season)
        self.has_lineups = effects.has_lineups(games)
        self._seasons = effects.seasons_of(games, morning)
        self._season_idx = pm.Data("season_idx", np.searchsorted(self._seasons, games.season))
        self._model.add_coords({"team": teams_of(morning.season), "game": games.game_id})
        self._model.add_coords(
            {"season": self._seasons, "summer": self._seasons[:-1].tolist() or [0]}
        )

    def _data(self, name: str, values: Any) -> Any:
        """As data rather than constants, other games and priors need no new compilation."""
        return self._model[name] if name in self._model else pm.Data(name, values)

    def __getitem__(self, column: str) -> Any:
        values = self._seen[column] if column in self._seen else self._games[column].to_numpy()
        return self._data(f"game_{column}", values)

    def setting(self, name: str) -> Any:
        return self._data(name, float(self._priors[name]))

    def rows(self, name: str, chosen: Any) -> Any:
        """The places of some games. Their ids label the dimension `{name}_game`."""
        self._model.add_coord(f"{name}_game", self._games.game_id[np.asarray(chosen)])
        return pm.Data(f"{name}_idx", np.flatnonzero(chosen))

    def _covariance(self, effect: str) -> Array:
        """Of an effect over the seasons: it starts from its prior, and steps each summer."""
        summers = np.minimum.outer(*[np.arange(len(self._seasons))] * 2)
        return np.asarray(
            self._priors[f"{effect}_sd"] ** 2 + self._priors[f"{effect}_step"] ** 2 * summers
        )

    def prior(self, effect: str) -> tuple[Any, Any]:
        """The mean and standard deviation of an effect this season."""
        sd = self._data(f"{effect}_sd_now", np.sqrt(self._covariance(effect)[-1, -1]))
        return self.setting(f"{effect}_mean"), sd

    def _walks(self, names: Sequence[str]) -> tuple[Array, Array, Array]:
        """In each season an effect is `start + pull * now + root @ steps`, for normal steps."""
        covariance = np.array([self._covariance(effect) for effect in names])
        pull = covariance[..., -1] / covariance[:, -1:, -1]
        left = (covariance - pull[..., None] * covariance[:, -1:])[:, :-1, :-1]
        root = np.linalg.cholesky(left + 1e-18 * np.eye(len(self._seasons) - 1))
        start = np.array([[self._priors[f"{effect}_mean"]] for effect in names]) * (1 - pull)
        return start, pull, np.pad(root, [(0, 0), (0, 1), (0, max(2 - len(self._seasons), 0))])

    def by_season(self, effect: Any) -> Any:
        """An effect in each game's season. One with no `_step` among the priors never moves."""
        if not self._priors.get(f"{(name := effect.name)}_step"):
            return effect
        steps = pm.Normal(f"{name}_steps", dims="summer")
        start, pull, root = (
            pm.Data(f"{name}_{part}", values[0])
            for part, values in zip(("start", "pull", "root"), self._walks([name]), strict=True)
        )
        pm.Deterministic(f"{name}_by_season", start + pull * effect + root @ steps, dims="season")
        at = self._season_idx
        return start[at] + pull[at] * effect + root[at] @ steps

    def _several(self, group: str, names: Sequence[str]) -> tuple[Any, Any]:
        """Effects as one variable, which is quicker to compile: now, and by effect and season."""
        self._model.add_coord(f"{group}_effect", names)
        means = pm.Data(f"{group}_mean", [float(self._priors[f"{name}_mean"]) for name in names])
        sds = pm.Data(f"{group}_sds", [self._covariance(name)[-1, -1] ** 0.5 for name in names])
        now = pm.Normal(group, means, sds, dims=f"{group}_effect")
        for number, name in enumerate(names):
            pm.Deterministic(name, now[number])
        if not any(self._priors[f"{name}_step"] for name in names):
            return now, None
        steps = pm.Normal(f"{group}_steps", dims=(f"{group}_effect", "summer"))
        start, pull, root = (
            pm.Data(f"{group}_{part}", values)
            for part, values in zip(("start", "pull", "root"), self._walks(names), strict=True)
        )
        walks = start + pull * now[:, None] + (root * steps[:, None]).sum(axis=-1)
        return now, pm.Deterministic(
            f"{group}_by_season", walks, dims=(f"{group}_effect", "season")
        )

    def strengths(self) -> tuple[Club, Club]:
        """Each club's four traits take a path through time: fixed shapes, with normal weights."""
        basis = path_basis(self._games, self._morning, self._priors)
        self._model.add_coords({"trait": TRAITS, "shape": range(basis.traits.shape[-1])})
        weights = pm.ZeroSumNormal("path_weights", dims=("shape", "team"))
        paths = pt.dot(pm.Data("path_shapes", basis.strengths), weights).ravel()
        newcomer = self.by_season(pm.Normal("newcomer", *self.prior("newcomer")))
        clubs, sides = len(self._model.coords["team"]), []
        for side in "home", "away":
            days = basis.day_idx + len(basis.days) * np.arange(3)[:, None]
            at = pm.Data(f"{side}_places", days * clubs + self._seen[f"{side}_idx"])
            handicap = newcomer * self[f"{side}_new"]
            attack, defence = paths[at[0]] + handicap, paths[at[1]] + handicap
            attack.name, defence.name = f"{side}_attack", f"{side}_defence"
            sides.append(Club(attack, defence, lambda rows, at=at: paths[at[2][rows]]))
        traits = pt.dot(pm.Data("trait_shapes", basis.traits[:, -1]), weights)
        new = pm.Data("new", effects.newcomers(self._morning.season, self._morning.season))
        loadings = pm.Data("loadings", Drift(self._priors).loadings)
        for name, value in effects.today(traits, self._model["newcomer"], loadings, new).items():
            pm.Deterministic(name, value, dims=("trait", "team")[2 - value.ndim :])
        return sides[0], sides[1]

    def lineups(self) -> list[Lineup]:
        return [Lineup(*(self[f"{side}_{part}"] for part in PARTS)) for side in ("home", "away")]

    def score(self, goals: Any, **parameters: Any) -> None:
        """Observes each score after sixty minutes: `goals` for each club, and then the late game.

        `goals` is any PyMC distribution of counts. A pair among its parameters is home and away.
        """
        now, walks = self._several("late_game", scores.LATE_GAME)
        log_odds = now[None] if walks is None else walks.T
        late, seen = scores.late_table(pt.sigmoid(log_odds)), self._seen["goals"].T
        seasons = self._season_idx * int(walks is not None)
        empty_net = scores.leaders_empty_net(seen, self._games[table.EMPTY_NET].to_numpy())
        late_game.observe(goals, parameters, late, seasons, seen, empty_net)

    def shots(self, home: Club, away: Club) -> None:
        """Observes the log ratio of shots, where they are known."""
        known, (now, walks) = self._seen["has_shots"], self._several("shots", SHOT_EFFECTS)
        rows, units = self.rows("shots", known), np.eye(len(SHOT_EFFECTS))[..., None]
        terms = effects.expected_shot_ratio(
            0, dict(zip(SHOT_EFFECTS, units, strict=True)), self._seen
        )
        terms = pm.Data("shots_terms", terms[:, known])
        setting = (
            now @ terms if walks is None else (walks[:, self._season_idx[rows]] * terms).sum(0)
        )
        if self.has_lineups:
            gap = self["home_skater_rating"][rows] - self["away_skater_rating"][rows]
            setting += pm.Normal("shots_skaters", *self.prior("shots_skaters")) * gap
        observed = pm.Data("shots_seen", self._seen["shot_ratio"][known])
        expected, sd = home.shots(rows) - away.shots(rows) + setting, self.setting("shots_sd")
        pm.Normal("shot_ratio", expected, sd, observed=observed, dims="shots_game")
