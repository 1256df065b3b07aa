"""What separates clubs with the same record. Each step is a function, and more is better.

A step gives a whole number for one of the clubs that are still `level`. An era lists its steps, and
a step's name is what the standings print.
"""

from collections.abc import Callable

import numpy as np

from nhl.compiled import Array, compiled_part, random_bits
from nhl.rules.arrays import HOME_GETS, MARGINS, MIRROR, SCORES, Count, League, Table

type Step = Callable[[League, Table, int, Array], int]
PASS = -(1 << 62)  # from any club, this passes the step over for all of them
SHARE = 1 << 20  # shares are compared as integers, exact for any season's denominators
_HOME_POINTS = np.array(HOME_GETS[Count.POINTS])
_AWAY_POINTS = _HOME_POINTS[MIRROR]


@compiled_part
def head_to_head(league: League, table: Table, club: int, level: Array) -> int:
    """The share of the points on offer that a club took from the others."""
    points = games = 0
    for other in level:
        for game in league.meetings[club, other]:
            if game < 0:
                break
            gets = _HOME_POINTS if league.home[game] == club else _AWAY_POINTS
            points += gets[table.outcome[game, table.lane[0]]]
            games += 1
    return points * SHARE // (2 * games) if games else PASS


@compiled_part
def goal_differential(league: League, table: Table, club: int, level: Array) -> int:
    table.goals_used[club] = max(table.goals_used[club], MARGINS)
    return int(table.goals[club, 0] - table.goals[club, 1])


@compiled_part
def goals_for(league: League, table: Table, club: int, level: Array) -> int:
    table.goals_used[club] = SCORES
    return int(table.goals[club, 0])


@compiled_part
def draw(league: League, table: Table, club: int, level: Array) -> int:
    return int(random_bits(table.luck[0], club))
