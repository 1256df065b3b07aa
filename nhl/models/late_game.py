"""The score distribution of `scores` as observed PyMC variables, for any count of goals."""

import math
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from nhl.compiled import Array
from nhl.models import scores

UNKNOWN = -1


class LateGame(NamedTuple):
    """Each method takes the flat late tables, each game's first cell in them, and the values of
    the parameters, home and away by turns."""

    goals: Any  # a PyMC distribution
    names: list[str]  # of its parameters

    def sides(self, values: Any) -> list[dict[str, Any]]:
        return [dict(zip(self.names, values[side::2], strict=True)) for side in (0, 1)]

    def _ways(self, score: Any, late: Any, first: Any, *values: Any) -> tuple[Any, list[Any]]:
        """A score's chance: the log of a factor, and a term for each count of empty-net goals."""
        goals = score[:, 0], score[:, 1]
        home, away = (pt.clip(side, 0, scores.ROUTED - 1) for side in goals)
        at = home * scores.ROUTED + away
        cell, count, *late_goals = ([pt.constant(row)[at] for row in t] for t in scores.ROUTES)
        chances = [late[first + one] for one in cell]
        if self.goals is pm.Poisson:  # one route's chance then gives the others' at little cost
            log_rates = [pt.log(side["mu"]) for side in self.sides(values)]
            weights = [chance * ways for chance, ways in zip(chances, count, strict=True)]
            factor, terms = scores.poisson_routes(goals, log_rates, weights, pt)
            return factor - (pt.gammaln(goals[0] + 1) + pt.gammaln(goals[1] + 1)), terms
        before = sum(
            pm.logp(self.goals.dist(**side), scored - pt.stack(added))
            for side, scored, added in zip(self.sides(values), goals, late_goals, strict=True)
        )
        routes = pt.stack(chances) * (pt.stack(count) > 0) * pt.exp(before)
        return 0, [routes[2 * n] + routes[2 * n + 1] for n in range(3)]

    def score_logp(self, score: Any, *given: Any) -> Any:
        factor, terms = self._ways(score, *given)
        return factor + pt.log(pt.add(*terms))

    def draw_score(self, late: Any, first: Any, *values_and_size: Any) -> Any:
        home, away = (self.goals.dist(**side) for side in self.sides(values_and_size[:-1]))
        lead = pt.minimum(abs(home - away), scores.LEADS - 1)
        move = pm.Categorical.dist(late[(first + 6 * lead)[:, None] + pt.arange(6)])
        back, empty = move // 3, move % 3
        late_goals = pt.switch(home > away, empty, back), pt.switch(home > away, back, empty)
        return pt.stack([home + late_goals[0], away + late_goals[1]], axis=-1)

    def empty_net_logp(self, count: Any, score: Any, *given: Any) -> Any:
        terms = self._ways(score, *given)[1]
        fitting = [term * (pt.eq(count, UNKNOWN) | pt.eq(count, n)) for n, term in enumerate(terms)]
        return pt.log(pt.add(*fitting)) - pt.log(pt.add(*terms))

    def draw_empty_net(self, score: Any, *given_and_size: Any) -> Any:
        terms = pt.stack(self._ways(score, *given_and_size[:-1])[1], axis=-1)
        count = pm.Categorical.dist(terms / terms.sum(axis=-1, keepdims=True))
        return count * pt.neq(score[:, 0], score[:, 1])


def observe(
    goals: Any,
    parameters: dict[str, Any],
    late: Any,
    season_idx: Any,
    seen: Array,
    empty_net: Array,
) -> None:
    """Adds `score`, and `empty_net`: how many of the leader's goals went there, given the score.

    `late` is each season's late table. A pair among the `parameters` is home and away.
    """
    pairs = [p if isinstance(p, tuple | list) else (p, p) for p in parameters.values()]
    values = [v if np.ndim(v) else pt.full(season_idx.shape, v) for pair in pairs for v in pair]
    game, signature = LateGame(goals, list(parameters)), "(c),(g)" + ",(g)" * len(values)
    given = late.ravel(), season_idx * math.prod(scores.LATE_SHAPE), *values
    pm.modelcontext(None).add_coord("side", ["home", "away"])
    score = pm.CustomDist(
        "score",
        *given,
        dist=game.draw_score,
        logp=game.score_logp,
        signature=f"{signature}->(g,2)",
        observed=pm.Data("scores_seen", seen),
        dims=("game", "side"),
    )
    # Forecasts of an edited model need the two counts as they were before the late game.
    sides = [goals.dist(**side) for side in game.sides(values)]
    score.tag.before_late_game = sides, late[season_idx[-1]]
    is_known = ~np.isnan(empty_net) & (np.ptp(seen, axis=1) > 1)
    pm.CustomDist(
        "empty_net",
        *(pm.modelcontext(None).rvs_to_values[score], *given),
        dist=game.draw_empty_net,
        logp=game.empty_net_logp,
        signature=f"(g,2),{signature}->(g)",
        observed=pm.Data("empty_net_seen", np.where(is_known, empty_net, UNKNOWN).astype(int)),
        dims="game",
    )
