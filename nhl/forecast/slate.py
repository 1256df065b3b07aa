"""The games that a simulation may have to play, and where the simulator finds each."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.forecast.workspace import Plan
from nhl.games import ids, table
from nhl.games.table import Morning
from nhl.models.fixtures import supposed
from nhl.rules.arrays import UNPLAYED, League
from nhl.rules.eras import Format

DAYS_TO_MID_PLAYOFFS, FEWEST_DAYS_AHEAD = 25, 10
DAYS_TO_PLAYOFFS, DAYS_A_ROUND, DAYS_INTO_ROUND = 3, 16, 3
ROUNDS = 5  # with 2020's qualifiers


class Calendar(NamedTuple):
    """When playoff games are played. Without one, all are on a day in the middle of them."""

    series_games: pd.DataFrame  # those left in the series that are set, prepared
    began: pd.Timestamp  # round one; NaT if it has not


class Slate(NamedTuple):
    fixtures: pd.DataFrame  # the regular season's first
    sudden_death: Array
    plan: Plan


def calendar_of(games: pd.DataFrame, left: pd.DataFrame) -> Calendar:
    """`left` is from `remaining_games`."""
    played = table.played(games[games.season == table.last_season(games)])
    in_series = (left.game_type == "P") & ~table.is_round_robin(left)
    return Calendar(left[in_series], played.date[table.playoff_round(played) == 1].min())


def _days_to_rounds(schedule: pd.DataFrame, morning: Morning, calendar: Calendar | None) -> Array:
    season_ends = schedule.days_ahead.max()
    if calendar is None:
        return np.full(ROUNDS, max(season_ends + DAYS_TO_MID_PLAYOFFS, FEWEST_DAYS_AHEAD))
    has_begun = pd.notna(calendar.began)
    begins = (calendar.began - morning.date).days if has_begun else season_ends + DAYS_TO_PLAYOFFS
    starts = begins + DAYS_A_ROUND * (np.arange(ROUNDS) - 1).clip(0)
    return np.asarray(starts.clip(0) + DAYS_INTO_ROUND)


def _places_of_series(games: pd.DataFrame, first: int, clubs: int) -> Array:
    places = np.full((clubs, clubs, 7), -1, np.int32)
    home, away, game = games.home_idx, games.away_idx, ids.game_of_series(games.game_id) - 1
    places[home, away, game] = places[away, home, game] = first + np.arange(len(games))
    return places


def slate(
    league: League,
    schedule: pd.DataFrame,
    morning: Morning,
    calendar: Calendar | None,
    watched: pd.DataFrame,
    seed: int,
) -> Slate:
    bubble, clubs = league.playoffs == Format.BUBBLE, len(league.record)
    left, every_pair = np.flatnonzero(league.outcome == UNPLAYED), np.indices((clubs, clubs))
    days, day_of_round = np.unique(
        _days_to_rounds(schedule, morning, calendar), return_inverse=True
    )
    pairs = [
        supposed(morning, *every_pair.reshape(2, -1), days_ahead=day, neutral=bubble, playoff=True)
        for day in map(int, days)
    ]
    parts, series_places = [schedule.iloc[left], *pairs], np.empty((0, 0, 0), np.int32)
    if calendar and len(calendar.series_games):
        series_places = _places_of_series(calendar.series_games, sum(map(len, parts)), clubs)
        parts.append(calendar.series_games)
    round_robin_start = sum(map(len, parts))
    fixtures = pd.concat(parts + pairs[:1] * bubble, ignore_index=True)
    sudden_death = np.zeros(len(fixtures), bool)
    sudden_death[len(left) : round_robin_start] = True

    club_games = np.full((clubs, league.games_counted.max() + 1), -1)
    for club, row in enumerate(club_games):
        own = np.flatnonzero((league.home[left] == club) | (league.away[left] == club))
        row[: len(own)] = own
    numbers = pd.Index(schedule.game_id).get_indexer(watched.game_id)
    rows = np.column_stack([numbers, watched.home_idx, watched.away_idx])
    plan = Plan(
        left=left.astype(np.uint32),
        club_games=club_games,
        pairs_start=len(left) + clubs * clubs * day_of_round,
        series_games=series_places,
        round_robin_start=round_robin_start,
        watched=rows.astype(np.int64, order="C"),
        seed=int(seed),
    )
    return Slate(fixtures, sudden_death, plan)
