"""A season and its table as plain arrays, which the compiled rules and the simulator read."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from nhl.compiled import Array


class Count(IntEnum):
    """What a club's own record says of it, and the table is first sorted by."""

    POINTS = 0
    POINTS_PERCENTAGE = 1
    FEWER_GAMES = 2
    REGULATION_WINS = 3
    REGULATION_AND_OVERTIME_WINS = 4
    WINS = 5


# How a game can end. Models give chances for the first six.
OUTCOMES = ["home_reg", "home_ot", "home_so", "away_so", "away_ot", "away_reg"]
HOME_NO_POINT, UNPLAYED = 6, 8  # 6 and its mirror: an overtime win that leaves the loser nothing
MIRROR = [5, 4, 3, 2, 1, 0, 7, 6, 8]  # the same outcome, with the clubs swapped
# What the home club gets from each outcome; the away club's is the mirror image.
HOME_GETS = {
    Count.POINTS: [2, 2, 2, 1, 1, 0, 2, 0, 0],
    Count.REGULATION_WINS: [1, 0, 0, 0, 0, 0, 0, 0, 0],
    Count.REGULATION_AND_OVERTIME_WINS: [1, 1, 0, 0, 0, 0, 1, 0, 0],
    Count.WINS: [1, 1, 1, 0, 0, 0, 1, 0, 0],
}
# A club's record is one integer, a byte for each of the four counts above. Adding a game is then
# one addition.
RECORD_SHIFT = {step: 24 - 8 * place for place, step in enumerate(HOME_GETS)}
HOME_RECORD = (1 << np.array(list(RECORD_SHIFT.values()))) @ np.array(list(HOME_GETS.values()))
AWAY_RECORD = HOME_RECORD[MIRROR]
CLUB = np.uint32  # a club's number; with no sign, compiled code indexes by it without a check
MARGINS, SCORES = 1, 2


class League(NamedTuple):
    """Clubs are numbered in alphabetical order, and regular-season games in order of play."""

    playoffs: int  # a `Format`
    key_steps: Array  # the `Count`s that the table is first sorted by
    tie_steps: Array  # the rest, as places in `eras.TIE_STEPS`
    conference: Array
    division: Array  # numbered so that each conference's divisions are adjacent
    games_counted: Array  # by club, in the table that is ranked
    record: Array  # by club, so far
    goals: Array  # by club: for and against, so far
    home: Array
    away: Array
    outcome: Array
    meetings: Array  # club by club: the games that count head to head, then -1
    series_wins: Array  # club by club: playoff games won, round robin aside
    round_robin: Array  # club by club: points taken there, or -1 if not yet played


class Table(NamedTuple):
    """One ending of the regular season, and room to rank it."""

    record: Array
    outcome: Array  # games by lanes: the simulator plays many seasons side by side
    lane: Array  # one number: which of them this is
    goals: Array
    # A simulated club's goals are drawn only when a tie needs them. By club, these say how much of
    # `goals` is known and how much a ranking used: 0, `MARGINS` or `SCORES`. If the ranking went
    # further, the simulator draws more and ranks again.
    goals_known: Array
    goals_used: Array
    luck: Array  # one number, which seeds the draw
    key: Array  # by club: every step that its own record settles, in one integer
    order: Array  # clubs, best first
    decided_by: Array  # by place in the list last ordered: the step that put it below the last
    value: Array
    spare: Array
    pair: Array


def count(record: Array, step: Count) -> Array:
    """One of the four counts, out of packed records."""
    return (record >> RECORD_SHIFT[step]) & 255
