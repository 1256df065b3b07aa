"""Who will dress, and who will start in goal."""

from typing import NamedTuple

import numpy as np

from nhl.compiled import Array
from nhl.players.settings import DRESSES, HORIZONS, SETTINGS, STARTS, Roster

SKATERS = 18


class Sides(NamedTuple):
    """One club in one game: each game has its home side, and then its away side."""

    team: Array
    games_before: Array  # that the club has still to play before this one
    back_to_back: Array
    playoff: Array


class Candidates(NamedTuple):
    """An entry for each side and each player of its club."""

    side: Array
    player: Array  # his place in the roster
    chance: Array


def dressing_terms(roster: Roster, playoff: Array | bool) -> dict[str, Array]:
    rating, missed, opening = roster["rating"], roster["missed"], roster["opening"]
    absent, log_missed = (missed > 0) & ~opening, np.log1p(missed)
    unseen = ~roster["seen_this_season"] & ~opening
    return {
        "constant": np.ones(len(rating)),
        "rating": rating,
        "share": roster["usual_share"],
        "left_early": roster["left_early"] * ((missed == 0) & ~opening),
        "absent": absent,
        "absent_rating": absent * rating,
        "absent_share": absent * roster["usual_share"],
        "log_missed": log_missed * ~opening,
        "opening": opening,
        "opening_log_missed": opening * log_missed,
        "unseen": unseen,
        # Clubs rest their regulars as the playoffs come near.
        "rested": (absent & playoff & ~roster["in_playoffs"]) * roster["usual_share"],
    }


def starting_terms(goalie: Roster, back_to_back: Array, playoff: Array) -> dict[str, Array]:
    opening, recent = goalie["opening"], goalie["recent_share"]
    last = goalie["started_last"] & ~opening
    return {
        "constant": np.ones(len(last)),
        "rating": goalie["rating"],
        "recent_share": recent * ~opening,
        "usual_share": goalie["usual_share"],
        "log_missed": np.log1p(goalie["missed"]),
        "opening": opening,
        "unseen": ~goalie["seen_this_season"] & ~opening,
        "last": last,
        "last_lost": last & goalie["lost_last"],
        "last_back_to_back": last * back_to_back,
        "share_back_to_back": recent * back_to_back,
        "share_playoff": recent * playoff,
    }


def _log_odds(terms: dict[str, Array], weights: dict[str, tuple[float, ...]]) -> Array:
    """Rows by horizons."""
    rows = np.array([terms[name] for name in weights]).T
    return np.asarray(rows @ np.array(list(weights.values())))


def _at_horizon(table: Array, rows: Array, side: Array, sides: Sides) -> Array:
    place = np.interp(sides.games_before, HORIZONS, range(len(HORIZONS)))
    below = np.minimum(place.astype(int), len(HORIZONS) - 2)
    cell = rows * len(HORIZONS) + below[side]
    near = table.take(cell)
    return np.asarray(near + (place - below)[side] * (table.take(cell + 1) - near))


def _pairs(roster: Roster, among: Array, sides: Sides) -> tuple[Array, Array]:
    players = np.flatnonzero(among)
    players = players[np.argsort(roster["team"][players], kind="stable")]
    teams = roster["team"][players]
    first = np.searchsorted(teams, sides.team)
    count = np.searchsorted(teams, sides.team, side="right") - first
    side = np.repeat(np.arange(len(first)), count)
    return side, players[np.arange(len(side)) + (first + count - count.cumsum())[side]]


def skaters(roster: Roster, sides: Sides) -> Candidates:
    side, player = _pairs(roster, roster["position"] != "G", sides)
    kinds, kind = np.unique(sides.playoff, return_inverse=True)
    log_odds = np.array([_log_odds(dressing_terms(roster, each), DRESSES) for each in kinds])
    rows = kind[side] * len(roster["team"]) + player
    return Candidates(side, player, _at_horizon(1 / (1 + np.exp(-log_odds)), rows, side, sides))


def goalies(roster: Roster, sides: Sides) -> Candidates:
    """What a side's chances leave over belongs to a goalie not yet seen at the club."""
    side, player = _pairs(roster, roster["position"] == "G", sides)
    each = {name: column[player] for name, column in roster.items()}
    terms = starting_terms(each, sides.back_to_back[side], sides.playoff[side])
    odds = np.exp(_at_horizon(_log_odds(terms, STARTS), np.arange(len(side)), side, sides))
    return Candidates(side, player, odds / (1 + np.bincount(side, odds)[side]))


def arrivals(roster: Roster, dress: Candidates, sides: Sides) -> Array:
    """By side, what players not yet seen at the club add over replacements in its open places."""
    size = len(sides.team)
    has_opened = np.bincount(dress.side, ~roster["opening"][dress.player], size) > 0
    later = np.interp(sides.games_before, (0, HORIZONS[-2]), (0, SETTINGS["later_arrival"]))
    # A summer's signings are average players, and so is a club of which nothing is known.
    each = np.where(has_opened, later, -SETTINGS["replacement_skater"])
    return np.asarray(each * (SKATERS - np.bincount(dress.side, dress.chance, size)))


def strengths(roster: Roster, dress: Candidates, start: Candidates, arriving: Array) -> Array:
    """Sides by skaters, pace and goalie. Replacements take the places that are left."""
    size, rating = len(arriving), roster["rating"]
    skater, goalie = SETTINGS["replacement_skater"], SETTINGS["replacement_goalie"]

    def total(among: Candidates, amount: Array) -> Array:
        return np.bincount(among.side, among.chance * amount[among.player], size)

    has_goalie = np.bincount(start.side, minlength=size) > 0
    return np.column_stack(
        [
            total(dress, rating - skater) + SKATERS * skater + arriving,
            total(dress, roster["pace"]),
            total(start, rating - goalie) + has_goalie * goalie,
        ]
    )
