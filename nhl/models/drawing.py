"""Drawing scores and margins from the distribution of `scores`."""

import math

import numpy as np

from nhl.compiled import Array, compiled, uniform
from nhl.models.scores import LEADS, RateArrays

ANY_MARGIN = 999
RUNGS = 16  # a winning margin is drawn as at most this
LADDER_ROOM = (4, 2 * RUNGS)


@compiled
def _from_grid(grid: Array, luck: float) -> tuple[int, int]:
    for home in range(len(grid)):
        for away in range(len(grid)):
            luck -= grid[home, away]
            if luck < 0:
                return home, away
    return 0, 0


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
    home_mean: float, away_mean: float, grid: Array, late: Array, stream: int, margin: int
) -> tuple[int, int]:
    """A regulation score with that home margin, or with any if it is `ANY_MARGIN`."""
    home_none, away_none = math.exp(-home_mean), math.exp(-away_mean)
    for position in range(0, 30_000, 3):
        if len(grid):
            home, away = _from_grid(grid, uniform(stream, position))
        else:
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
        if margin in (ANY_MARGIN, home - away):
            return home, away
    return max(margin, 0), max(-margin, 0)  # all but impossible


def draw_scores(rates: RateArrays, rng: np.random.Generator) -> Array:
    """One regulation score for each draw and fixture; the last axis is home, away."""
    scores = np.empty((*rates.home.shape, 2), dtype=np.int64)
    _fill_scores(rates, rng.integers(2**63, size=rates.home.shape), scores)
    return scores


@compiled
def _fill_scores(rates: RateArrays, streams: Array, scores: Array) -> None:
    for draw in range(len(streams)):
        for game, stream in enumerate(streams[draw]):
            home, away, grid = (
                rates.home[draw, game],
                rates.away[draw, game],
                rates.grid[draw, game],
            )
            score = draw_score(home, away, grid, rates.late[draw], stream, ANY_MARGIN)
            scores[draw, game, 0], scores[draw, game, 1] = score


@compiled
def fill_ladder(
    winner_mean: float,
    loser_mean: float,
    grid: Array,
    side: int,
    late: Array,
    room: Array,
    ladder: Array,
) -> None:
    """Rung n is the share, in 2**16ths, of a club's regulation wins that are by n + 1 or fewer.

    The winner's `side` is 0 at home, and 1 away.
    """
    winner, loser, leads, ends = room[0], room[1], room[2], room[3]
    leads[:], ends[:] = 0, 0
    if len(grid):
        for ahead in range(len(grid)):
            for behind in range(ahead):
                leads[min(ahead - behind, RUNGS - 1)] += (
                    grid[behind, ahead] if side else grid[ahead, behind]
                )
    else:
        winner[0] = loser[0] = 1  # the factor that all scores share is left out
        for goals in range(1, 2 * RUNGS):
            winner[goals] = winner[goals - 1] * (winner_mean * (1 / goals))
            loser[goals] = loser[goals - 1] * (loser_mean * (1 / goals))
        for behind in range(RUNGS):
            for lead in range(RUNGS):
                leads[lead] += winner[behind + lead] * loser[behind]
    for lead in range(1, RUNGS):
        moves = late[min(lead, LEADS - 1)]
        for back in range(2):
            for empty in range(3):
                ends[lead - back + empty] += leads[lead] * moves[back, empty]
    total = 0.0
    for rung in range(RUNGS):
        total = leads[rung] = total + ends[rung + 1]
    scale = (2**16 - 1) / max(total, 1e-300)
    for rung in range(RUNGS):
        ladder[rung] = np.int32(leads[rung] * scale + 0.5)


@compiled
def draw_margin(ladder: Array, bits: int) -> int:
    luck, margin = np.uint16(bits & 0xFFFF), np.int16(1)
    for rung in range(RUNGS):
        margin = np.int16(margin + (luck > ladder[rung]))
    return int(margin)
