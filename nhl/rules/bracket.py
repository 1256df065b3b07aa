"""Seeds, pairings and home ice in each playoff format, for real and simulated seasons alike.

A round is a list of clubs, two a series, with the one that has home ice first.
"""

from typing import NamedTuple

import numpy as np

from nhl.compiled import Array, compiled_part
from nhl.rules.arrays import CLUB, League, Table
from nhl.rules.eras import Format
from nhl.rules.tiebreak import has_better_record, rank_groups, sort_by

HOSTS = np.array([1, 1, 0, 0, 1, 0, 1])  # which games the club with home ice hosts


class Field(NamedTuple):
    """Who qualified, and as what."""

    divisions: Array  # a row of clubs each, best first
    division_sizes: Array
    conferences: Array
    conference_sizes: Array
    pools: Array  # each conference's clubs outside the places that divisions award
    pool_sizes: Array
    pool: Array  # by club
    seed: Array  # by club: its place in `SEED_NAMES`, or -1
    priority: Array  # by club: the higher has the better draw and home ice
    entrants: Array  # the sixteen who start round one; in 2020, first those of the qualifiers


def new_field(league: League) -> Field:
    size = len(league.record)
    groups: list[Array] = []
    for group in league.division, league.conference, league.conference:
        rows = int(group.max()) + 2
        groups += [np.zeros((rows, size), CLUB), np.zeros(rows, np.uint32)]
    seed, priority = np.zeros((2, size), np.int64)
    return Field(*groups, np.zeros(size, CLUB), seed, priority, np.zeros(16, CLUB))  # type: ignore[call-arg]


@compiled_part
def _rank_pools(league: League, table: Table, largest_tie: int, field: Field, places: int) -> None:
    for club in range(len(field.pool)):
        field.pool[club] = league.conference[club]
    for division in field.divisions[:-1]:
        for club in division[:places]:
            field.pool[club] = len(field.pools) - 1
    rank_groups(league, table, largest_tie, field.pool, field.pools, field.pool_sizes)


@compiled_part
def _seed(field: Field, club: int, seed: int, slot: int) -> None:
    field.seed[club], field.priority[club] = seed, -seed
    if slot >= 0:
        field.entrants[slot] = club


@compiled_part
def _seed_reseeded(league: League, table: Table, largest_tie: int, field: Field) -> None:
    _rank_pools(league, table, largest_tie, field, 1)
    for side in range(2):
        seed = 0
        for club in field.conferences[side, : field.conference_sizes[side]]:
            if field.pool[club] != side:
                _seed(field, club, seed, 8 * side + seed)
                seed += 1
        for place in range(8 - seed):
            _seed(field, field.pools[side, place], seed + place, 8 * side + seed + place)


@compiled_part
def _seed_wild_card(league: League, table: Table, largest_tie: int, field: Field) -> None:
    _rank_pools(league, table, largest_tie, field, 3)
    for division in range(4):
        top, rival = field.divisions[division], field.divisions[division ^ 1, 0]
        card = int(has_better_record(league, table, top[0], rival))  # the better meets the worse
        _seed(field, top[0], 0, 4 * division)
        _seed(field, field.pools[division // 2, card], 3 + card, 4 * division + 1)
        _seed(field, top[1], 1, 4 * division + 2)
        _seed(field, top[2], 2, 4 * division + 3)


@compiled_part
def seed_field(league: League, table: Table, largest_tie: int, field: Field) -> None:
    """Ranks divisions and conferences of a ranked table, and seeds the playoffs."""
    rank_groups(league, table, largest_tie, league.division, field.divisions, field.division_sizes)
    rank_groups(
        league, table, largest_tie, league.conference, field.conferences, field.conference_sizes
    )
    field.seed[:] = -1
    if league.playoffs == Format.WILD_CARD:
        _seed_wild_card(league, table, largest_tie, field)
    elif league.playoffs == Format.RESEEDED:
        _seed_reseeded(league, table, largest_tie, field)
    elif league.playoffs == Format.DIVISIONS:
        for club_place in range(16):
            division, seed = divmod(club_place, 4)
            _seed(field, field.divisions[division, seed], seed, 4 * division + (0, 2, 3, 1)[seed])
    else:
        for club_place in range(24):
            side, seed = divmod(club_place, 12)
            slot = 8 * side + seed - 4 if seed >= 4 else -1
            _seed(field, field.conferences[side, seed], seed, slot)


@compiled_part
def join_round_robin(field: Field, points: Array, qualified: Array, entrants: Array) -> None:
    """2020's round one: the round robin's points reseed each top four, ahead of the qualifiers."""
    for side, place in np.ndindex(2, 4):
        club = field.conferences[side, place]
        field.priority[club] = 4 * (points[club] + 1) - place
        entrants[8 * side + place] = club
        entrants[8 * side + 4 + place] = qualified[4 * side + place]


@compiled_part
def _best_against_worst(ranked: Array, pairs: Array) -> None:
    for series in range(len(ranked) // 2):
        pairs[2 * series], pairs[2 * series + 1] = ranked[series], ranked[-1 - series]


@compiled_part
def pair_round(
    league: League, table: Table, field: Field, round_number: int, alive: Array, pairs: Array
) -> None:
    """Pairs the clubs left, given in the order of the series that they won. Reorders `alive`."""
    half = len(alive) // 2
    reseeds = league.playoffs == Format.RESEEDED or league.playoffs == Format.BUBBLE
    if reseeds and round_number < 4:
        for start in (0, half):
            sort_by(alive[start : start + half], field.priority)
            _best_against_worst(alive[start : start + half], pairs[start:])
    elif league.playoffs == Format.DIVISIONS and round_number == 3:
        for place in range(len(table.order)):
            table.value[table.order[place]] = -place
        sort_by(alive, table.value)
        _best_against_worst(alive, pairs)
    else:
        for series in range(half):
            first, second = alive[2 * series], alive[2 * series + 1]
            if round_number <= 2:
                hosts = field.priority[first] > field.priority[second]
            else:
                hosts = has_better_record(league, table, first, second)
            pairs[2 * series] = first if hosts else second
            pairs[2 * series + 1] = second if hosts else first
