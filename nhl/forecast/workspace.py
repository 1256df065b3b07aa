"""What the compiled simulator reads, counts and works in. It cannot allocate for itself."""

from typing import NamedTuple

import numpy as np

from nhl.compiled import Array
from nhl.models.drawing import LADDER_ROOM, RUNGS

LANES = 224  # under 256, so that counts over them fit a byte
HOME_WIN, AWAY_WIN = 0, 5  # the outcomes under which playoff games are counted


class Plan(NamedTuple):
    """What is left to play. Fixtures are the remaining games, and then every pair of clubs."""

    left: Array  # the league's number of each remaining game
    club_games: Array  # by club: its places in `left`, then -1
    pairs_start: int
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
    luck: Array  # two games by lanes
    records: Array  # clubs by lanes
    ladders: Array  # of margins, by remaining game and winner; filled when first needed on a draw
    has_ladder: Array
    ladder_room: Array
    pairs: Array  # by round
    results: Array  # by round and series, as the last axis of `Tally.series`
    alive: Array
    qualified: Array
    robin_points: Array
    next_game: Array  # home club by away club: how their next playoff game went
    made_it: Array  # a byte a club
    made_it_words: Array  # the same memory, which one addition counts eight clubs of
    in_given: Array  # as `Tally.watched_playoffs`, for the present lanes
    in_given_words: Array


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
    shapes = [(5, 16), (5, 8), (16,), (8,), (clubs,), (clubs, clubs)]
    rest = (np.zeros(shape, dtype=np.int64) for shape in shapes)
    made_it, in_given = (
        np.zeros((*rows, -(-clubs // 8)), np.uint64) for rows in ((), (watched, 6))
    )
    counts = made_it.view(np.uint8), made_it, in_given.view(np.uint8), in_given
    luck, records = (np.zeros((rows, LANES), dtype=np.uint32) for rows in (2, clubs))
    ladders = (
        np.zeros((games, 2, RUNGS), np.uint16),
        np.zeros((games, 2), bool),
        np.zeros(LADDER_ROOM),
    )
    return Scratch(np.zeros(LANES, dtype=np.int64), luck, records, *ladders, *rest, *counts)  # type: ignore[call-arg]
