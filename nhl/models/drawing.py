"""Drawing scores and margins from the distribution of `scores`."""

import math

import numpy as np

from nhl.compiled import Array, compiled, compiled_part, uniform
from nhl.models.scores import LEADS, RateArrays

ANY_MARGIN = 999
RUNGS = 16  # a winning margin is drawn as at most this
LADDER_ROOM = (2, RUNGS + 7)  # and then by games


@compiled_part
def _from_grid(grid: Array, luck: float) -> tuple[int, int]:
    for home in range(len(grid)):
        for away in range(len(grid)):
            luck -= grid[home, away]
            if luck < 0:
                return home, away
    return 0, 0


@compiled_part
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


@compiled_part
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


@compiled_part
def _leads_of_grids(grids: Array, side: int, leads: Array) -> None:
    leads[:] = 0
    for game in range(leads.shape[1]):
        for more in range(grids.shape[1]):
            for fewer in range(more):
                cell = grids[game, fewer, more] if side else grids[game, more, fewer]
                leads[min(more - fewer, RUNGS - 1), game] += cell


@compiled_part
def _leads_of_poissons(winner: Array, loser: Array, leads: Array) -> None:
    """Skellam's chances follow from those of larger leads, up to a factor that cancels."""
    per_goal = leads[0]  # a win has no lead of 0, so that row is free
    for game in range(len(per_goal)):
        per_goal[game], leads[-1, game], leads[-2, game] = 1 / max(winner[game], 1e-3), 0, 1
    for lead in range(len(leads) - 2, 1, -1):
        closer, chance, wider = leads[lead - 1], leads[lead], leads[lead + 1]
        for game in range(len(per_goal)):
            closer[game] = (lead * chance[game] + loser[game] * wider[game]) * per_goal[game]


@compiled_part
def fill_ladders(
    winner: Array, loser: Array, grids: Array, side: int, late: Array, room: Array, ladders: Array
) -> None:
    """Rung n is the share, in 2**16ths, of a club's regulation wins that are by n + 1 or fewer.

    `ladders` is rungs by games. The winner's `side` is 0 at home, and 1 away.
    """
    leads, so_far = room[0], room[1]
    if grids.size:
        _leads_of_grids(grids, side, leads)
    else:
        _leads_of_poissons(winner, loser, leads)
    so_far[0] = 0
    for margin in range(1, RUNGS + 1):
        before, after = so_far[margin - 1], so_far[margin]
        for game in range(len(after)):
            after[game] = before[game]
        for back, empty in np.ndindex(2, 3):
            lead = margin + back - empty
            chance = late[min(lead, LEADS - 1), back, empty]
            if 0 < lead < RUNGS and chance > 0:
                of_lead = leads[lead]
                for game in range(len(after)):
                    after[game] += chance * of_lead[game]
    scale, total = so_far[0], so_far[RUNGS]
    for game in range(len(scale)):
        scale[game] = (2**16 - 1) / max(total[game], 1e-300)
    for rung in range(RUNGS):
        shares, ladder = so_far[rung + 1], ladders[rung]
        for game in range(len(ladder)):
            ladder[game] = np.int32(shares[game] * scale[game] + 0.5)


@compiled_part
def draw_margin(ladders: Array, game: int, bits: int) -> int:
    """Climbs a game's ladder by halves."""
    luck, rung = bits & 0xFFFF, 0
    for half in 8, 4, 2, 1:
        rung += half * (luck > ladders[rung + half - 1, game])
    return int(rung + 1)
