"""The score distribution of `scores`, as an observed variable of a PyMC model."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from nhl.compiled import Array
from nhl.models import scores


def _draw(
    log_home: Array,
    log_away: Array,
    late: Array,
    season_idx: Array,
    *_: Array,
    rng: np.random.Generator,
    size: Any,
) -> Array:
    rates = scores.Rates(
        np.exp(log_home)[:, None], np.exp(log_away)[:, None], late=late[season_idx]
    )
    return scores.draw_scores(rates, rng)[:, 0]


def _logp(
    score: Any,
    log_home: Any,
    log_away: Any,
    late: Any,
    season_idx: Any,
    cell: Any,
    count: Any,
    home_leads: Any,
) -> Any:
    # The routes were worked out for the observed scores, so this holds for those alone.
    weights = [
        late.ravel()[season_idx * math.prod(scores.LATE_SHAPE) + cell[n]] * count[n]
        for n in range(6)
    ]
    home, away = score[:, 0], score[:, 1]
    factorials = pt.gammaln(home + 1) + pt.gammaln(away + 1)
    return (
        scores.log_likelihood((home, away), log_home, log_away, weights, home_leads, pt)
        - factorials
    )


def hockey_score(
    name: str, log_home: Any, log_away: Any, late: Any, season_idx: Any, game: Mapping[str, Any]
) -> None:
    pm.modelcontext(None).add_coord("side", ["home", "away"])
    pm.CustomDist(
        name,
        *(log_home, log_away, late, season_idx),
        *(game["route_cell"], game["route_count"], game["home_leads"]),
        logp=_logp,
        random=_draw,
        signature="(g),(g),(s,c),(g),(r,g),(r,g),(g)->(g,2)",
        dtype="int64",
        observed=pm.Data("scores_seen", game["goals"].get_value().T.astype(int)),
        dims=("game", "side"),
    )
