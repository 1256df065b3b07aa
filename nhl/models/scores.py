"""The score distribution that every model, every price and the simulator share.

Each club scores a Poisson number of goals. Then comes the late game: the club behind may get one
back, and a club still ahead may add one or two into an empty net. A model without a late game is
plain independent Poisson.

An `xp` argument is NumPy or `pytensor.tensor`, so that PyMC and the filter share one formula.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nhl.compiled import Array, compiled, uniform

HIGHEST_RATE = 100
LEADS = 6  # leads of 0 to 4 goals, and of 5 or more
LATE_SHAPE = (LEADS, 2, 3)  # lead, goals back, empty-net goals
LATE_GAME = [
    *(f"comeback_{lead}" for lead in "123"),  # the last is for three goals or more
    *(f"empty_net_{lead}" for lead in "123"),
    "second_empty_net",
]


def _late_factors() -> Array:
    """For each cell of the late table, where its three factors are in [0, 1, p..., 1 - p...]."""
    never, always, happens, fails = 0, 1, 2, 2 + len(LATE_GAME)
    factors = np.full((*LATE_SHAPE, 3), always)
    for lead, back, empty in np.ndindex(LATE_SHAPE):
        cell, left = factors[lead, back, empty], lead - back
        if lead:
            cell[0] = (happens if back else fails) + min(lead, 3) - 1
        if 1 <= left <= 3:
            cell[1] = (happens if empty else fails) + 2 + left
            cell[2] = (always, fails + 6, happens + 6)[empty]
        elif empty or left < 0:
            cell[1] = never
    return factors.reshape(-1, 3).T


_FACTORS = _late_factors()


def sigmoid(log_odds: Any, xp: Any = np) -> Any:
    return 1 / (1 + xp.exp(-log_odds))


def late_table(chances: Any, xp: Any = np) -> Any:
    """From the chances of `LATE_GAME`, P(goals back, empty-net goals | lead), flattened."""
    zero = xp.zeros_like(chances[..., :1])
    values = xp.concatenate([zero, zero + 1, chances, 1 - chances], axis=-1)
    return values[..., _FACTORS[0]] * values[..., _FACTORS[1]] * values[..., _FACTORS[2]]


@dataclass
class Rates:
    """What a model says of some fixtures. Each is an array of draws by fixtures, or broadcasts."""

    home: Array  # Poisson means of regulation goals
    away: Array
    overtime_goal: Array | float = 0.65  # chance that a regular-season overtime has a goal
    home_overtime: Array | float = 0.5  # chance that an overtime goal is the home club's
    home_shootout: Array | float = 0.5
    late: Array = field(default_factory=lambda: late_table(np.zeros(len(LATE_GAME))))  # a draw

    def arrays(self, shape: tuple[int, ...]) -> tuple[Array, ...]:
        """The six fields for `shape` draws by fixtures, as the compiled functions take them."""
        each = self.home, self.away, self.overtime_goal, self.home_overtime, self.home_shootout
        late = np.broadcast_to(self.late, (shape[0], math.prod(LATE_SHAPE)))
        full = [v if np.shape(v) == shape else np.broadcast_to(v, shape) for v in each]
        full.append(late.reshape(-1, *LATE_SHAPE))
        return tuple(np.require(values, float, ["C", "W"]) for values in full)


def routes(goals: Array, empty_net: Array) -> dict[str, Array]:
    """The up to six ways in which the late game can have led to each regulation score.

    Each is a cell of the late table, with a count that turns the Poisson chance of the final score
    into that of the score before. Known empty-net goals (NaN if not) rule some ways out.
    """
    ahead, behind = goals.max(axis=1), goals.min(axis=1)
    margin, home_leads = ahead - behind, goals[:, 0] >= goals[:, 1]
    seen = np.minimum(np.where(home_leads, *empty_net.T), np.clip(margin - 1, 0, 2))
    seen[margin - seen > 3] = 0
    back, empty = np.tile([0, 1], 3)[:, None], np.repeat([0, 1, 2], 2)[:, None]
    lead = margin - empty + back
    possible = ((empty == 0) | (margin > empty)) & (np.isnan(seen) | (seen == empty))
    cell = np.ravel_multi_index((lead.clip(0, LEADS - 1), back, empty), LATE_SHAPE)
    falling = np.stack([np.ones_like(ahead), ahead, ahead * (ahead - 1)])[empty[:, 0]]
    count = possible * falling * behind**back
    # Either club can have tied the game. The third way stands for the home club doing so.
    cell[2, margin == 0], count[2, margin == 0] = cell[1, margin == 0], ahead[margin == 0]
    return {"route_cell": cell, "route_count": count.astype(float), "home_leads": home_leads * 1.0}


def log_likelihood(
    goals: Any, log_home: Any, log_away: Any, weights: Any, home_leads: Any, xp: Any = np
) -> Any:
    """Log chance of regulation scores, less the log factorials. `weights`: one for each route."""
    log_leader = log_away + home_leads * (log_home - log_away)
    log_trailer = log_home + log_away - log_leader
    leader, trailer = xp.exp(log_leader), xp.exp(log_trailer)
    # Each late goal divides by its scorer's rate; multiplying through saves the divisions.
    none, one, two = (weights[2 * n] * trailer + weights[2 * n + 1] for n in range(3))
    late = xp.log((none * leader + one) * leader + two) - 2 * log_leader - log_trailer
    return goals[0] * log_home + goals[1] * log_away - leader - trailer + late


def goal_limit(home: Array, away: Array) -> int:
    """A number of goals that neither club reaches in one game in a million."""
    highest = max(home.max(initial=0), away.max(initial=0))
    return int(highest + 5 * math.sqrt(highest) + 5)


def outcome_chances(arrays: tuple[Array, ...], sudden_death: Array) -> Array:
    """Draws by six outcomes by fixtures, exactly. `sudden_death` fixtures have no shootout."""
    home, away, overtime_goal, home_overtime, home_shootout, late = arrays
    chances = np.empty((len(home), 6, home.shape[1]))
    chances[:, 0], chances[:, 5] = np.exp(-home), np.exp(-away)
    work = np.empty((6, home.shape[1]))
    for draw, six in enumerate(chances):
        _regulation(
            home[draw], away[draw], late[draw], goal_limit(home[draw], away[draw]), work, six
        )
        _after_regulation(
            overtime_goal[draw], home_overtime[draw], home_shootout[draw], sudden_death, six
        )
    return chances


@compiled
def _regulation(home: Array, away: Array, late: Array, limit: int, work: Array, six: Array) -> None:
    """Turns each club's chance of no goal, in the first and last row, into that of winning."""
    at_home, at_away, below, ahead, level, one_up = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
    )
    for game in range(len(home)):
        at_home[game], at_away[game] = six[0, game], six[5, game]
        below[game] = ahead[game] = level[game] = one_up[game] = 0.0
    one_down = six[1]
    one_down[:] = 0.0
    for goals in range(1, limit):
        share = 1.0 / goals
        for game in range(len(home)):
            was_home, was_away = at_home[game], at_away[game]
            now_home, now_away = was_home * home[game] * share, was_away * away[game] * share
            level[game] += was_home * was_away
            one_up[game] += now_home * was_away
            one_down[game] += was_home * now_away
            below[game] += was_away
            ahead[game] += now_home * below[game]
            at_home[game], at_away[game] = now_home, now_away
    equaliser = late[1, 1, 0]
    for game in range(len(home)):
        six[0, game] = ahead[game] - equaliser * one_up[game]
        six[5, game] = max(1 - ahead[game] - level[game] - equaliser * one_down[game], 0.0)


@compiled
def _after_regulation(
    goal: Array, home_overtime: Array, home_shootout: Array, sudden_death: Array, six: Array
) -> None:
    for game in range(len(goal)):
        tied = 1 - six[0, game] - six[5, game]
        overtime = tied if sudden_death[game] else tied * goal[game]
        six[1, game] = overtime * home_overtime[game]
        six[2, game] = (tied - overtime) * home_shootout[game]
        six[3, game] = tied - overtime - six[2, game]
        six[4, game] = overtime - six[1, game]


def score_grids(arrays: tuple[Array, ...]) -> Array:
    """Each fixture's chance of every regulation score, home by away, averaged over the draws."""
    home, away, *_, late = arrays
    limit = goal_limit(home, away)
    grids = np.zeros((home.shape[1], limit + 2, limit + 2))
    by_draw = np.ascontiguousarray(np.moveaxis(late, 0, -1))
    means = np.ascontiguousarray(np.stack([home.T, away.T], axis=1))
    _fill_grids(means, by_draw, np.empty((2, limit, len(home))), grids)
    return grids / len(home)


@compiled
def _fill_grids(means: Array, late: Array, poisson: Array, grids: Array) -> None:
    _, limit, draws = poisson.shape
    for game in range(len(grids)):
        for side in range(2):
            for draw in range(draws):
                poisson[side, 0, draw] = math.exp(-means[game, side, draw])
            for goals in range(1, limit):
                for draw in range(draws):
                    step = means[game, side, draw] * (1.0 / goals)
                    poisson[side, goals, draw] = poisson[side, goals - 1, draw] * step
        for home, away, back, empty in np.ndindex(limit, limit, 2, 3):
            move = late[min(abs(home - away), LEADS - 1), back, empty]
            if move[0] > 0:
                chance = 0.0
                for draw in range(draws):
                    chance += poisson[0, home, draw] * poisson[1, away, draw] * move[draw]
                to_home, to_away = (empty, back) if home > away else (back, empty)
                grids[game, home + to_home, away + to_away] += chance


@compiled
def _poisson(mean: float, none: float, luck: float) -> int:
    # Counts thresholds rather than stopping at one, which a processor would mispredict.
    goals, chance, total = 0, none, none
    for count in range(1, 9):
        goals += luck >= total
        chance *= mean * (1.0 / count)
        total += chance
    if goals == 8:
        while luck >= total and goals < 200:
            goals += 1
            chance *= mean / goals
            total += chance
    return goals


@compiled
def draw_score(
    home_mean: float, away_mean: float, late: Array, stream: int, result: int
) -> tuple[int, int]:
    """A regulation score whose home margin has the sign `result`, or any score if that is 2."""
    home_none, away_none = math.exp(-home_mean), math.exp(-away_mean)
    for position in range(0, 30_000, 3):
        home = _poisson(home_mean, home_none, uniform(stream, position))
        away = _poisson(away_mean, away_none, uniform(stream, position + 1))
        lead, luck, move, total = (
            min(abs(home - away), LEADS - 1),
            uniform(stream, position + 2),
            0,
            0.0,
        )
        for earlier in range(5):
            total += late[lead, earlier // 3, earlier % 3]
            move += luck >= total
        back, empty = move // 3, move % 3
        home, away = (home + empty, away + back) if home > away else (home + back, away + empty)
        if result == 2 or result == (home > away) - (home < away):
            return home, away
    return int(result > 0), int(result < 0)  # a what-if has fixed an all but impossible result


def draw_scores(rates: Rates, rng: np.random.Generator) -> Array:
    """One regulation score for each draw and fixture; the last axis is home, away."""
    home, away, *_, late = rates.arrays(rates.home.shape)
    scores = np.empty((*home.shape, 2), dtype=np.int64)
    _fill_scores(home, away, late, rng.integers(2**63, size=home.shape), scores)
    return scores


@compiled
def _fill_scores(home: Array, away: Array, late: Array, streams: Array, scores: Array) -> None:
    for draw in range(len(home)):
        for game, stream in enumerate(streams[draw]):
            score = draw_score(home[draw, game], away[draw, game], late[draw], stream, 2)
            scores[draw, game, 0], scores[draw, game, 1] = score
