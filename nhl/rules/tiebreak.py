"""The order of clubs. This one implementation ranks the real table and every simulated one."""

from typing import NamedTuple

import numpy as np

from nhl.compiled import Array, compiled_part, random_bits
from nhl.rules.eras import Step
from nhl.rules.league import CLUB, HOME_GETS, MIRROR, RECORD_SHIFT, League

_SHIFT = np.array([RECORD_SHIFT.get(step, 0) for step in Step])
_HOME_POINTS = np.array(HOME_GETS[Step.POINTS])
_AWAY_POINTS = _HOME_POINTS[MIRROR]
_SHARE = 1 << 20  # shares are compared as integers, exact for any season's denominators


class Table(NamedTuple):
    """One ending of the regular season, and room to rank it."""

    record: Array
    outcome: Array  # games by lanes: the simulator plays many seasons side by side
    lane: Array  # one number: which of them this is
    goals: Array
    # A simulated club's goals are drawn only when a tie needs them. By club, these are the last
    # step that `goals` is good for and the last that a ranking used. If the ranking went further,
    # the simulator draws more and ranks again.
    goals_known: Array
    goals_used: Array
    luck: Array  # one number, which seeds the draw
    key: Array  # by club: every step that its own record settles, in one integer
    order: Array  # clubs, best first
    decided_by: Array  # by place in the list last ordered: the step that put it below the last
    value: Array
    spare: Array
    pair: Array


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
    if step == Step.FEWER_GAMES:
        return 255 - games
    if step == Step.POINTS_PERCENTAGE:
        return (record >> 24) * _SHARE // max(2 * games, 1)
    return int((record >> _SHIFT[step]) & 255)


@compiled_part
def head_to_head(league: League, table: Table, club: int, level: Array) -> int:
    """The share of the points on offer that a club took from the others, or -1 without a game."""
    points = games = 0
    for other in level:
        for game in league.meetings[club, other]:
            if game < 0:
                break
            gets = _HOME_POINTS if league.home[game] == club else _AWAY_POINTS
            points += gets[table.outcome[game, table.lane[0]]]
            games += 1
    return points * _SHARE // (2 * games) if games else -1


@compiled_part
def _measure(league: League, table: Table, step: int, level: Array) -> None:
    """Sets each level club's value at a step that its record does not settle."""
    for club in level:
        if step == Step.HEAD_TO_HEAD:
            table.value[club] = head_to_head(league, table, club, level)
            if table.value[club] < 0:  # nothing to compare, so the step is passed over
                for anyone in level:
                    table.value[anyone] = 0
                return
        elif step == Step.DRAW:
            table.value[club] = random_bits(table.luck[0], club)
        else:
            table.goals_used[club] = max(table.goals_used[club], step)
            against = table.goals[club, 1] if step == Step.GOAL_DIFFERENTIAL else 0
            table.value[club] = table.goals[club, 0] - against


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
    for step in league.steps:
        if step < Step.HEAD_TO_HEAD:
            continue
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
    for step in league.steps:
        if step < Step.HEAD_TO_HEAD:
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
