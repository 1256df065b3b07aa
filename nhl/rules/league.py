"""One season as plain arrays, which the compiled rules and the simulator read."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError
from nhl.games import clubs, ids, table
from nhl.rules.eras import Format, Step, rules_of

# How a game can end. Models give chances for the first six.
OUTCOMES = ["home_reg", "home_ot", "home_so", "away_so", "away_ot", "away_reg"]
HOME_NO_POINT, UNPLAYED = 6, 8  # 6 and its mirror: an overtime win that leaves the loser nothing
MIRROR = [5, 4, 3, 2, 1, 0, 7, 6, 8]  # the same outcome, with the clubs swapped
# What the home club gets from each outcome; the away club's is the mirror image.
HOME_GETS = {
    Step.POINTS: [2, 2, 2, 1, 1, 0, 2, 0, 0],
    Step.REGULATION_WINS: [1, 0, 0, 0, 0, 0, 0, 0, 0],
    Step.REGULATION_AND_OVERTIME_WINS: [1, 1, 0, 0, 0, 0, 1, 0, 0],
    Step.WINS: [1, 1, 1, 0, 0, 0, 1, 0, 0],
}
# A club's record is one integer, a byte for each of the four counts above. Adding a game is then
# one addition.
RECORD_SHIFT = {step: 24 - 8 * place for place, step in enumerate(HOME_GETS)}
HOME_RECORD = (1 << np.array(list(RECORD_SHIFT.values()))) @ np.array(list(HOME_GETS.values()))
AWAY_RECORD = HOME_RECORD[MIRROR]
CLUB = np.uint32  # a club's number; with no sign, compiled code indexes by it without a check
MOST_GAMES = 127  # for a club in a season, so that its points fit their byte


class League(NamedTuple):
    """Clubs are numbered in alphabetical order, and regular-season games in order of play."""

    playoffs: int  # a `Format`
    steps: Array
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


def outcomes(games: pd.DataFrame) -> Array:
    endings = [(games.decided == ending).to_numpy() for ending in ("", "REG", "OT")]
    unplayed, regulation, overtime = endings
    as_home_win = np.select(
        [unplayed, regulation, overtime & games.no_point.to_numpy(), overtime],
        [UNPLAYED, 0, HOME_NO_POINT, 1],
        default=2,
    )
    home_won = games.home_goals.to_numpy() > games.away_goals.to_numpy()
    return np.where(home_won, as_home_win, np.take(MIRROR, as_home_win))


def club_numbers(games: pd.DataFrame, teams: pd.Index) -> tuple[Array, Array]:
    home, away = teams.get_indexer(games.home), teams.get_indexer(games.away)
    if (home < 0).any() or (away < 0).any():
        strangers = ", ".join(sorted({*games.home, *games.away} - {*teams}))
        raise ForecastError(f"These clubs have games but no division: {strangers}.")
    return home, away


def _earlier_alike(keys: Array) -> Array:
    """For each key, how many like it come before it."""
    order, counts = keys.argsort(kind="stable"), np.empty(len(keys), int)
    counts[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return counts


def _counted_meetings(home: Array, away: Array, dates: Array, size: int) -> Array:
    """Each pair's games, less the earliest ones hosted by the club that hosted more."""
    pair, by_date = home * size + away, dates.argsort(kind="stable")
    earlier_hostings = _earlier_alike(pair[by_date])[by_date.argsort()]
    hosted = np.bincount(pair, minlength=size * size).reshape(size, size)
    surplus = (hosted - hosted.T).clip(0)[home, away]
    counted = np.flatnonzero(earlier_hostings >= surplus)
    first, second = np.sort([home[counted], away[counted]], axis=0)
    slot = _earlier_alike(first * size + second)
    meetings = np.full((size, size, slot.max(initial=0) + 2), -1)
    meetings[first, second, slot] = meetings[second, first, slot] = counted
    return meetings


def _groups(alignment: pd.DataFrame) -> list[Array]:
    """Each club's conference and division, as numbers."""
    # The league numbers its series by division, in alphabetical order but for 2021.
    order = [{"East": "A", "North": "Z"}.get(name, name) for name in alignment.division]
    names = np.array([alignment.conference, order], str).T
    return [np.unique(n, axis=0, return_inverse=True)[1].astype(CLUB) for n in (names[:, 0], names)]


def _playoff_state(playoffs: pd.DataFrame, teams: pd.Index) -> tuple[Array, Array]:
    wins, points = np.zeros((len(teams),) * 2, dtype=int), np.full((len(teams),) * 2, -1)
    if playoffs.empty:
        return wins, points
    home, away = club_numbers(playoffs, teams)
    outcome, robin = outcomes(playoffs), table.is_round_robin(playoffs).to_numpy()
    for club, other, seen in (home, away, outcome), (away, home, np.take(MIRROR, outcome)):
        np.add.at(wins, (club, other), np.take(HOME_GETS[Step.WINS], seen) * ~robin)
        points[club[robin], other[robin]] = np.take(HOME_GETS[Step.POINTS], seen[robin])
    # A club that has played in a later round won its series, even if a result is missing.
    rounds, furthest = ids.playoff_round(playoffs.game_id.to_numpy()), np.zeros(len(teams), int)
    np.maximum.at(furthest, np.r_[home, away], np.tile(rounds, 2))
    for club, other in (home, away), (away, home):
        went_on = (furthest[club] > rounds) & ~robin
        wins[club[went_on], other[went_on]] = [*map(ids.wins_needed, rounds[went_on])]
    return wins, points


def league_of(games: pd.DataFrame, *, played_out: bool) -> tuple[League, pd.DataFrame]:
    """The table's last season, and its clubs' alignment.

    With `played_out`, unplayed games count too: the simulator fills them in.
    """
    season = table.last_season(games)
    rules, alignment = rules_of(season), clubs.alignment(season)
    size, schedule = len(alignment), table.regular_season(games, season)
    conference, division = _groups(alignment)
    divisions = [len({*division[conference == side]}) for side in np.unique(conference)]
    if rules.playoffs == Format.WILD_CARD and divisions != [2, 2]:
        raise ForecastError(
            f"Season {season} has {sum(divisions)} divisions, and the playoff rules known here are"
            " for two in each of two conferences; upgrade nhl-forecast."
        )
    final = played_out or bool((schedule.decided != "").all())
    schedule = schedule if played_out else table.played(schedule)
    home, away = club_numbers(schedule, alignment.index)
    outcome = outcomes(schedule)

    def by_club(at_home: Array, on_road: Array) -> Array:
        totals = np.bincount(home, at_home, size) + np.bincount(away, on_road, size)
        return totals.astype(np.int64)

    counted = by_club(np.ones(len(home)), np.ones(len(home)))
    if counted.max() > MOST_GAMES:
        raise ForecastError(f"A club has {counted.max()} games; the limit is {MOST_GAMES}.")
    goals = np.nan_to_num([schedule[goals] for goals in table.GOALS])
    playoffs = games[(games.season == season) & (games.game_type == "P") & (games.decided != "")]
    league = League(
        int(rules.playoffs),
        np.array(rules.steps(final)),
        conference,
        division,
        counted,
        by_club(np.take(HOME_RECORD, outcome), AWAY_RECORD[outcome]),
        np.column_stack([by_club(goals[0], goals[1]), by_club(goals[1], goals[0])]),
        home.astype(CLUB),
        away.astype(CLUB),
        outcome,
        _counted_meetings(home, away, schedule.date.to_numpy(), size),
        *_playoff_state(playoffs, alignment.index),
    )
    return league, alignment


def count(record: Array, step: Step) -> Array:
    """One of the four counts, out of packed records."""
    return (record >> RECORD_SHIFT[step]) & 255
