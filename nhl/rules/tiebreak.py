"""The order of clubs. This one implementation ranks the real table and every simulated one."""

from collections.abc import Callable

import numpy as np

from nhl.compiled import Array, compiled_part
from nhl.rules.arrays import CLUB, RECORD_SHIFT, Count, League, Table
from nhl.rules.eras import TIE_STEPS
from nhl.rules.steps import PASS, SHARE, Step

_SHIFT = np.array([RECORD_SHIFT.get(step, 0) for step in Count])


def new_table(league: League, seed: int = 0, lanes: int = 1) -> Table:
    """The table of the games played so far."""
    size = len(league.record)
    known_steps, used_steps, key, decided_by, value, spare = np.zeros((6, size), np.int64)
    order, pair = np.zeros(size, CLUB), np.zeros(2, CLUB)
    outcome = np.repeat(league.outcome.astype(np.uint8)[:, None], lanes, axis=1)
    known = league.record.copy(), outcome, np.zeros(1, np.uint32), league.goals.copy()
    room = key, order, decided_by, value, spare, pair
    return Table(*known, known_steps, used_steps, np.array([seed]), *room)


@compiled_part
def own_value(step: int, record: int, games: int) -> int:
    """A step that needs only the club's own record. More is better."""
    if step == Count.FEWER_GAMES:
        return 255 - games
    if step == Count.POINTS_PERCENTAGE:
        return (record >> 24) * SHARE // max(2 * games, 1)
    return int((record >> _SHIFT[step]) & 255)


def _by_number(steps: list[Step]) -> Callable[..., int]:
    """Compiled code cannot index a list of functions, so each passes the call on to the rest."""
    if not steps:
        return compiled_part(lambda number, league, table, club, level: PASS)
    first, rest = steps[0], _by_number(steps[1:])

    def value(number: int, league: League, table: Table, club: int, level: Array) -> int:
        if number == 0:
            return first(league, table, club, level)
        return rest(number - 1, league, table, club, level)

    return compiled_part(value)


_tie_value = _by_number(TIE_STEPS)


@compiled_part
def _measure(league: League, table: Table, step: int, level: Array) -> None:
    for club in level:
        table.value[club] = _tie_value(step, league, table, club, level)
        if table.value[club] == PASS:
            for anyone in level:
                table.value[anyone] = 0
            return


@compiled_part
def sort_by(clubs: Array, value: Array) -> None:
    """Highest value first; clubs with equal values keep their order."""
    for place in range(1, len(clubs)):
        club = clubs[place]
        while place and value[clubs[place - 1]] < value[club]:
            clubs[place] = clubs[place - 1]
            place -= 1
        clubs[place] = club


@compiled_part
def _break_tie(league: League, table: Table, level: Array, decided_by: Array) -> None:
    """Orders clubs with equal keys. Those that a step leaves level go on to the next step."""
    decided_by[1:] = -1
    for step in league.tie_steps:
        start = 0
        for end in range(1, len(level) + 1):
            if end < len(level) and decided_by[end] < 0:
                continue
            if end - start > 1:
                _measure(league, table, step, level[start:end])
                sort_by(level[start:end], table.value)
                for place in range(start + 1, end):
                    if table.value[level[place]] != table.value[level[place - 1]]:
                        decided_by[place] = step
            start = end


@compiled_part
def _break_ties(league: League, table: Table, clubs: Array) -> int:
    """Orders a list that is already sorted by key, and returns the size of its largest tie."""
    start, largest = 0, 1
    for end in range(1, len(clubs) + 1):
        if end == len(clubs) or table.key[clubs[end]] != table.key[clubs[start]]:
            if end - start > 1:
                _break_tie(league, table, clubs[start:end], table.decided_by[start:end])
                largest = max(largest, end - start)
            start = end
    return largest


@compiled_part
def rank_league(league: League, table: Table) -> int:
    """Fills `table.order`, and returns the size of the largest tie that went to head-to-head."""
    key, size = table.key, len(table.key)
    key[:] = 0
    for step in league.key_steps:
        for club in range(size):
            value = own_value(step, table.record[club], league.games_counted[club])
            key[club] = (key[club] << 8) + value
    unique = table.spare
    for club in range(size):
        unique[club] = (key[club] << 8) + club
    for club in range(size):
        ahead, own = 0, unique[club]
        for other in range(size):  # counting has no branches, and beats a sort at this size
            ahead += unique[other] > own
        table.order[ahead] = club
    return _break_ties(league, table, table.order)


@compiled_part
def lacks_goals(table: Table) -> bool:
    """Whether a ranking went further than some club's goals are good for."""
    lacking = 0
    for club in range(len(table.goals_used)):
        lacking += table.goals_used[club] > table.goals_known[club]
    return lacking > 0


@compiled_part
def rank_groups(
    league: League, table: Table, largest_tie: int, group: Array, ranked: Array, sizes: Array
) -> None:
    """Fills a row of `ranked` with each group's clubs, best first.

    A tie of three or more is broken afresh in each group, since head-to-head depends on who is in
    it. The last row takes the clubs that are in no group.
    """
    sizes[:] = 0
    for club in table.order:
        ranked[group[club], sizes[group[club]]] = club
        sizes[group[club]] += 1
    if largest_tie > 2:
        for row in range(len(ranked) - 1):
            _break_ties(league, table, ranked[row, : sizes[row]])


@compiled_part
def has_better_record(league: League, table: Table, club: int, other: int) -> bool:
    if table.key[club] != table.key[other]:
        return bool(table.key[club] > table.key[other])
    pair = table.pair
    pair[0], pair[1] = club, other
    _break_ties(league, table, pair)
    return bool(pair[0] == club)
