"""From a games table to the arrays of its last season."""

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError
from nhl.games import clubs, ids, table
from nhl.rules.arrays import (
    AWAY_RECORD,
    CLUB,
    HOME_GETS,
    HOME_NO_POINT,
    HOME_RECORD,
    MIRROR,
    UNPLAYED,
    Count,
    League,
)
from nhl.rules.eras import TIE_STEPS, Format, rules_of

MOST_GAMES = 127  # for a club in a season, so that its points fit their byte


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
        np.add.at(wins, (club, other), np.take(HOME_GETS[Count.WINS], seen) * ~robin)
        points[club[robin], other[robin]] = np.take(HOME_GETS[Count.POINTS], seen[robin])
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
        np.array(rules.key_steps(final)),
        np.array([TIE_STEPS.index(step) for step in rules.tie_steps]),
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
