"""What the compiled simulator reads, counts and works in. It cannot allocate for itself."""

from typing import NamedTuple

import numpy as np

from nhl.compiled import Array
from nhl.models.drawing import LADDER_ROOM, RUNGS
from nhl.rules.arrays import CLUB

LANES = 224  # under 256, so that counts over them fit a byte
HOME_WIN, AWAY_WIN = 0, 5  # the outcomes under which playoff games are counted


class Plan(NamedTuple):
    """What is left to play. Fixtures start with the remaining regular-season games."""

    left: Array  # the league's number of each remaining game
    club_games: Array  # by club: its places in `left`, then -1
    pairs_start: Array  # by round: the first of the fixtures that pair every club with every other
    series_games: Array  # club by club by game: a set series' own fixture, or -1; empty with none
    round_robin_start: int  # every pair again, under regular-season overtime
    watched: Array  # games whose effect is counted: league number (or -1), home club, away club
    seed: int


class Odds(NamedTuple):
    """One posterior draw's view of the fixtures; or, along a further first axis, several draws'."""

    chances: Array  # six outcomes by fixtures
    home_rate: Array
    away_rate: Array
    grid: Array
    late: Array


class Tally(NamedTuple):
    """Counts of simulated seasons. The first axis is the club, unless said."""

    points: Array
    points_and_in: Array
    rank: Array
    seed: Array
    honours: Array  # first in the division, the conference and the league
    reach: Array  # qualifiers, each round, and the Cup
    lottery: Array  # place from the bottom among the clubs that missed the playoffs
    series: Array  # round, home-ice club, other club, loser's wins (plus 4 if home ice lost)
    watched: Array  # game, outcome
    watched_playoffs: Array  # game, outcome, club
    watched_cup: Array


class Scratch(NamedTuple):
    streams: Array  # by lane
    luck: Array  # of one game, by lane
    luck_words: Array  # the same memory
    gains: Array  # clubs by lanes: records of the simulated games, with one point for a win
    ladders: Array  # of margins, by winner, rung and remaining game; filled once a draw needs them
    has_ladders: Array
    ladder_room: Array
    pairs: Array  # by round
    results: Array  # by round and series, as the last axis of `Tally.series`
    alive: Array
    qualified: Array
    robin_points: Array
    next_game: Array  # home club by away club: how their next playoff game went
    made_it: Array  # a byte a club
    made_it_words: Array  # the same memory, which one addition counts eight clubs of
    cells: Array  # by watched game: its row and outcome, as one number
    in_given: Array  # for the latest seasons: `Tally.watched_playoffs` by word, cell and byte
    in_given_words: Array
    unbanked: Array  # one number: how many seasons those are


def new_tally(clubs: int, watched: int) -> Tally:
    by_club = [(clubs, size) for size in (256, 256, clubs, 12, 3, 6, clubs - 16)]
    shapes = [
        *by_club,
        (5, clubs, clubs, 8),
        (watched, 6),
        (watched, 6, clubs),
        (watched, 6, clubs),
    ]
    return Tally(*(np.zeros(shape, dtype=np.int64) for shape in shapes))


def new_scratch(clubs: int, games: int, watched: int) -> Scratch:
    words, luck = -(-clubs // 8), np.zeros(LANES // 4, np.int64)
    made_it, in_given = np.zeros(words, np.uint64), np.zeros((words, 6 * watched), np.uint64)
    return Scratch(
        streams=np.zeros(LANES, np.int64),
        luck=luck.view(np.uint16),
        luck_words=luck,
        gains=np.zeros((clubs, LANES), np.uint32),
        ladders=np.empty((2, RUNGS, games), np.uint16),
        has_ladders=np.zeros(1, bool),
        ladder_room=np.empty((*LADDER_ROOM, games)),
        pairs=np.zeros((5, 16), CLUB),
        results=np.zeros((5, 8), np.uint8),
        alive=np.zeros(16, CLUB),
        qualified=np.zeros(8, CLUB),
        robin_points=np.zeros(clubs, np.int64),
        next_game=np.zeros((clubs, clubs), np.uint8),
        made_it=made_it.view(np.uint8),
        made_it_words=made_it,
        cells=np.zeros(watched, np.uint32),
        in_given=in_given[..., None].view(np.uint8),
        in_given_words=in_given,
        unbanked=np.zeros(1, np.int64),
    )
