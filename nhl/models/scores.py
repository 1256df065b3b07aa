"""The score distribution that every model, every price and the simulator share.

Each club scores a number of goals: Poisson, unless the model gives a grid of chances.
Then comes the late game: the club behind may get one
back, and a club still ahead may add one or two into an empty net. A model without a late game is
plain independent Poisson.

An `xp` argument is NumPy or `pytensor.tensor`, so that PyMC and the filter share one formula.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nhl.compiled import Array, compiled

HIGHEST_RATE = 60
GOALS_AT_ONCE = 7  # a fixed count lets sums stay in the processor's registers
LEADS = 6  # leads of 0 to 4 goals, and of 5 or more
ROUTED = 41  # goals from 0 to 40
_LOG_FACTORIALS = np.log(np.arange(ROUTED).clip(1)).cumsum()
LATE_SHAPE = (LEADS, 2, 3)  # lead, goals back, empty-net goals
TIES = ("overtime_goal", "home_overtime", "home_shootout")  # the fields of `Rates` for them
LATE_GAME = [
    *(f"comeback_{lead}" for lead in "123"),  # the last is for three goals or more
    *(f"empty_net_{lead}" for lead in "123"),
    "second_empty_net",
]


def _late_factors() -> list[tuple[Array, Array, Array]]:
    """Each cell of the late table is three factors, each 0, 1, a chance or one less a chance."""
    always, sign = np.ones((3, *LATE_SHAPE)), np.zeros((3, *LATE_SHAPE))
    which = np.zeros(sign.shape, int)
    for cell in np.ndindex(LATE_SHAPE):
        lead, back, empty = cell
        events = [(min(lead, 3) - 1, back)] if lead else []
        if 1 <= lead - back <= 3:
            events += [(2 + lead - back, empty > 0)] + [(6, empty > 1)] * (empty > 0)
        elif empty or back > lead:
            always[2, *cell] = 0
        for factor, (event, happens) in enumerate(events):
            always[factor, *cell], sign[factor, *cell] = (0, 1) if happens else (1, -1)
            which[factor, *cell] = event
    return list(zip(*(part.reshape(3, -1) for part in (always, sign, which)), strict=True))


_FACTORS = _late_factors()


def sigmoid(log_odds: Any, xp: Any = np) -> Any:
    return 1 / (1 + xp.exp(-log_odds))


def late_table(chances: Any) -> Any:
    """From the chances of `LATE_GAME`, P(goals back, empty-net goals | lead), flattened."""
    first, second, third = (base + sign * chances[..., which] for base, sign, which in _FACTORS)
    return first * second * third


@dataclass
class Rates:
    """What a model says of some fixtures. Each is an array of draws by fixtures, or broadcasts."""

    home: Array  # mean goals, before the late game
    away: Array
    overtime_goal: Array | float = 0.65  # chance that a regular-season overtime has a goal
    home_overtime: Array | float = 0.5  # chance that an overtime goal is the home club's
    home_shootout: Array | float = 0.5
    late: Array = field(default_factory=lambda: late_table(np.zeros(len(LATE_GAME))))  # a draw
    grid: Array | None = None  # unless goals are Poisson: further by home goals, by away goals

    @classmethod
    def of_grid(cls, grid: Array, **others: Any) -> "Rates":
        """For any distribution of scores."""
        goals = np.arange(grid.shape[-1])
        return cls(grid.sum(axis=-1) @ goals, grid.sum(axis=-2) @ goals, grid=grid, **others)

    def arrays(self, shape: tuple[int, ...], dtype: Any = float) -> "RateArrays":
        each = self.home, self.away, self.overtime_goal, self.home_overtime, self.home_shootout
        late = np.broadcast_to(self.late, (shape[0], math.prod(LATE_SHAPE)))
        full = [v if np.shape(v) == shape else np.broadcast_to(v, shape) for v in each]
        grid = np.zeros((0, 0)) if self.grid is None else self.grid
        grid = np.broadcast_to(grid, (*shape, grid.shape[-1], grid.shape[-1]))
        return RateArrays(
            *(np.require(values, dtype, ["C", "W"]) for values in full),  # type: ignore[call-arg]
            np.require(late.reshape(-1, *LATE_SHAPE), float, ["C", "W"]),
            np.require(grid, np.float32, ["C", "W"]),
        )


class RateArrays(NamedTuple):
    """`Rates` in full, as compiled code takes them. Poisson goals have a grid of size zero."""

    home: Array
    away: Array
    overtime_goal: Array
    home_overtime: Array
    home_shootout: Array
    late: Array
    grid: Array

    def replaced(self, fixtures: Array, other: "RateArrays") -> "RateArrays":
        """With the other's rates for some fixtures."""
        size = max(self.grid.shape[-1], other.grid.shape[-1])
        own, others = (
            one._replace(grid=np.pad(one.grid, [(0, 0)] * 2 + [(0, size - one.grid.shape[-1])] * 2))
            for one in (self, other)
        )
        mixed = {name: getattr(own, name).copy() for name in self._fields if name != "late"}
        for name, values in mixed.items():
            values[:, fixtures] = getattr(others, name)[:, fixtures]
        return own._replace(**mixed)


def _routes() -> tuple[Array, ...]:
    """The up to six ways in which the late game can have led to each score (flattened).

    For each: its cell of the late table; a count that turns the Poisson chance of the final score
    into that of the score before, 0 if there is no such way; and each club's late goals. Ways 2n
    and 2n + 1 have n empty-net goals, but for a tie, which either club can have made.
    """
    home, away = np.indices((ROUTED, ROUTED)).reshape(2, -1)
    ahead, behind, margin = np.maximum(home, away), np.minimum(home, away), abs(home - away)
    back, empty = np.tile([0, 1], 3)[:, None], np.repeat([0, 1, 2], 2)[:, None]
    cell = np.ravel_multi_index(
        ((margin - empty + back).clip(0, LEADS - 1), back, empty), LATE_SHAPE
    )
    falling = np.stack([np.ones_like(ahead), ahead, ahead * (ahead - 1)])[empty[:, 0]]
    count = ((empty == 0) | (margin > empty)) * falling * behind**back
    cell[2, margin == 0], count[2, margin == 0] = cell[1, margin == 0], ahead[margin == 0]
    late_goals = np.where(home >= away, [empty, back], [back, empty]) * (count > 0)
    return cell, count.astype(float), *late_goals


ROUTES = _routes()


def leaders_empty_net(goals: Array, empty_net: Array) -> Array:
    """The leading club's empty-net goals, as far as the late game can have made them; or NaN."""
    margin = np.ptp(goals, axis=1)
    counted = np.where(goals[:, 0] >= goals[:, 1], *empty_net.T)
    counted = np.minimum(counted, np.clip(margin - 1, 0, 2))
    return np.where(margin - counted > 3, 0, counted)


def routes(goals: Array, empty_net: Array | None = None) -> tuple[Array, Array]:
    """Cells and counts of `ROUTES` for some scores. Known empty-net goals rule some ways out."""
    at = goals[:, 0] * ROUTED + goals[:, 1]
    cell, count = ROUTES[0][:, at], ROUTES[1][:, at]
    if empty_net is not None:
        seen = leaders_empty_net(goals, empty_net)
        is_open = np.isnan(seen) | (goals[:, 0] == goals[:, 1])
        count = count * (is_open | (seen == np.arange(6)[:, None] // 2))
    return cell, count


def poisson_routes(goals: Any, log_rates: Any, weights: Any, xp: Any = np) -> tuple[Any, Any]:
    """A score's chance, less the factorials: the log of a factor, and three terms to add up.

    The terms are for no empty-net goal, one and two.
    `weights` are each route's count times its cell of the late table.
    """
    log_home, log_away = log_rates
    log_leader = log_away + (goals[0] >= goals[1]) * (log_home - log_away)
    log_trailer = log_home + log_away - log_leader
    leader, trailer = xp.exp(log_leader), xp.exp(log_trailer)
    # Each late goal divides by its scorer's rate; multiplying through saves the divisions.
    base = goals[0] * log_home + goals[1] * log_away - leader - trailer
    none, one, two = (weights[2 * n] * trailer + weights[2 * n + 1] for n in range(3))
    return base - 2 * log_leader - log_trailer, [none * leader * leader, one * leader, two]


def log_chance_of_scores(rates: RateArrays, goals: Array) -> Array:
    """Draws by fixtures: of the regulation scores in `goals`."""
    cell, count = routes(goals)
    late = np.moveaxis(rates.late.reshape(len(rates.late), -1)[:, cell], 1, 0)
    if size := rates.grid.shape[-1]:
        at, fixture = goals[:, 0] * ROUTED + goals[:, 1], np.arange(len(goals))
        home, away = ((goals[:, n] - ROUTES[2 + n][:, at]).clip(max=size - 1) for n in (0, 1))
        before = np.moveaxis(rates.grid[:, fixture, home, away], 1, 0)
        return np.asarray(np.log((before * late * (count > 0)[:, None]).sum(axis=0)))
    log_rates = np.log(rates.home), np.log(rates.away)
    factor, terms = poisson_routes(goals.T, log_rates, late * count[:, None])
    return np.asarray(factor + np.log(sum(terms)) - _LOG_FACTORIALS[goals].sum(axis=1))


def goal_limit(home: Array, away: Array) -> int:
    """A number of goals that neither club reaches in one game in a million."""
    highest = max(home.max(initial=0), away.max(initial=0))
    return int(highest + 5 * math.sqrt(highest) + 5)


def outcome_chances(rates: RateArrays, sudden_death: Array) -> Array:
    """Draws by six outcomes by fixtures, exactly. `sudden_death` fixtures have no shootout."""
    home, away, late = rates.home, rates.away, rates.late
    chances, work = (np.empty((*rows, 6, home.shape[1]), home.dtype) for rows in ([len(home)], []))
    if size := rates.grid.shape[-1]:
        lead = np.subtract(*np.indices((size, size))).ravel()
        events = np.array([lead > 0, lead < 0, lead == 1, lead == -1], np.float32)
        sums = (rates.grid.reshape(*home.shape, size * size) @ events.T).transpose(0, 2, 1)
        chances[:, [0, 5]] = sums[:, :2] - late[:, 1, 1, :1, None] * sums[:, 2:]
    else:
        chances[:, 0], chances[:, 5] = np.exp(-home), np.exp(-away)
        _regulation(home, away, late, goal_limit(home, away), work, chances)
    ties = rates.overtime_goal, rates.home_overtime, rates.home_shootout
    _after_regulation(*ties, sudden_death, chances)
    return chances


@compiled
def _regulation(
    homes: Array, aways: Array, late: Array, limit: int, work: Array, chances: Array
) -> None:
    """Turns each club's chance of no goal, in the first and last row, into that of winning."""
    at_home, at_away, below = work[0], work[1], work[2]
    ahead, level, one_up = work[3], work[4], work[5]
    for draw in range(len(chances)):
        home, away, six, one_down = homes[draw], aways[draw], chances[draw], chances[draw, 1]
        for game in range(len(home)):
            at_home[game], at_away[game] = six[0, game], six[5, game]
            below[game] = ahead[game] = level[game] = one_up[game] = one_down[game] = 0
        for first in range(1, limit, GOALS_AT_ONCE):
            for game in range(len(home)):
                was_home, was_away, fewer = at_home[game], at_away[game], below[game]
                wins, ties, up, down = ahead[game], level[game], one_up[game], one_down[game]
                for more in range(GOALS_AT_ONCE):
                    share = home.dtype.type(1 / (first + more))
                    now_home = was_home * home[game] * share
                    now_away = was_away * away[game] * share
                    ties += was_home * was_away
                    up += now_home * was_away
                    down += was_home * now_away
                    fewer += was_away
                    wins += now_home * fewer
                    was_home, was_away = now_home, now_away
                at_home[game], at_away[game], below[game] = was_home, was_away, fewer
                ahead[game], level[game], one_up[game], one_down[game] = wins, ties, up, down
        equaliser = late[draw, 1, 1, 0]
        for game in range(len(home)):
            six[0, game] = ahead[game] - equaliser * one_up[game]
            six[5, game] = max(1 - ahead[game] - level[game] - equaliser * one_down[game], 0.0)


@compiled
def _after_regulation(
    goal: Array, home_overtime: Array, home_shootout: Array, sudden_death: Array, chances: Array
) -> None:
    for draw in range(len(chances)):
        six = chances[draw]
        for game in range(len(sudden_death)):
            tied = max(1 - six[0, game] - six[5, game], 0.0)
            overtime = tied if sudden_death[game] else tied * goal[draw, game]
            to_home = overtime * home_overtime[draw, game]
            in_shootout = (tied - overtime) * home_shootout[draw, game]
            six[1, game], six[4, game] = to_home, overtime - to_home
            six[2, game], six[3, game] = in_shootout, tied - overtime - in_shootout


def poisson_chances(means: Array, limit: int) -> Array:
    """Fixtures by goals by draws."""
    chances = np.empty((means.shape[1], limit, len(means)))
    chances[:, 0], by_fixture = np.exp(-means.T), np.ascontiguousarray(means.T)
    for goals in range(1, limit):
        np.multiply(chances[:, goals - 1], by_fixture / goals, out=chances[:, goals])
    return chances


def score_grids(rates: RateArrays) -> Array:
    """Each fixture's chance of every regulation score, home by away, averaged over the draws."""
    limit = rates.grid.shape[-1] or goal_limit(rates.home, rates.away)
    grids = np.zeros((rates.home.shape[1], limit + 2, limit + 2))
    by_draw = np.ascontiguousarray(np.moveaxis(rates.late, 0, -1))
    if rates.grid.size:
        sides = [np.zeros((0, limit, 0))] * 2
    else:
        sides = [poisson_chances(means, limit) for means in (rates.home, rates.away)]
    _fill_grids(sides[0], sides[1], rates.grid, by_draw, grids)
    return grids / len(rates.home)


@compiled
def _fill_grids(at_home: Array, on_road: Array, joint: Array, late: Array, grids: Array) -> None:
    limit, draws = at_home.shape[1], late.shape[-1]
    for game in range(len(grids)):
        for home, away, back, empty in np.ndindex(limit, limit, 2, 3):
            move, chance = late[min(abs(home - away), LEADS - 1), back, empty], 0.0
            if move[0] > 0 and joint.size:
                for draw in range(draws):
                    chance += joint[draw, game, home, away] * move[draw]
            elif move[0] > 0:
                for draw in range(draws):
                    chance += at_home[game, home, draw] * on_road[game, away, draw] * move[draw]
            to_home, to_away = (empty, back) if home > away else (back, empty)
            grids[game, home + to_home, away + to_away] += chance
