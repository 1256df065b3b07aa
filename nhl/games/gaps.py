"""What a season's table lacks: single results, whole days, or part of its schedule."""

from typing import NamedTuple

import pandas as pd

from nhl.games import clock, ids, table
from nhl.games.table import DAY

LONGEST_PLAYOFF_BREAK = 14 * DAY


class Reach(NamedTuple):
    morning: pd.Timestamp  # the latest, up to today, that can be forecast
    passed_over: pd.Index  # labels of earlier games that have no result


def _first_gap(due: pd.DataFrame) -> pd.Timestamp:
    """The start of two game days running that lack most of their results; NaT if there are none."""
    days = (due.decided == "").groupby(due.date).agg(["mean", "sum"])
    is_lost = days["mean"] > 0.5
    games_lost = days["sum"].groupby((~is_lost).cumsum()[is_lost]).transform("sum")
    starts = is_lost & is_lost.shift(-1, fill_value=False) & (games_lost.reindex(days.index) > 2)
    return days.index[starts].min()


def reach(games: pd.DataFrame, season: int, checked: str | None) -> Reach:
    """How far a season's results go. `checked` is when the league last confirmed them.

    A game without a result holds the forecast back until a later day's games are final. After
    that only a gap of days does.
    """
    own = games[(games.season == season) & ~games.postponed]
    pending, last_result = own.date[own.decided == ""], table.played(own).date.max()
    morning = pending[~(pending < last_result)].min()
    if pd.isna(morning):  # between playoff rounds, games that are not listed may have been played
        morning = last_result + DAY
        if clock.is_within(checked, LONGEST_PLAYOFF_BREAK):
            confirmed = clock.league_day(pd.Timestamp(checked))
            morning = max(morning, min(confirmed, last_result + LONGEST_PLAYOFF_BREAK))
    morning = pd.Series([clock.today(), morning, _first_gap(own[own.date < last_result])]).min()
    return Reach(morning, pending.index[pending < morning])


def unlisted_playoff_games(games: pd.DataFrame) -> list[int]:
    """The ids that a series has skipped."""
    played = table.played(games[(games.game_type == "P") & ~table.is_round_robin(games)]).game_id
    earlier = {game - back for game in played for back in range(ids.game_of_series(game))}
    return sorted(earlier - set(games.game_id))


def schedule_shortfall(schedule: pd.DataFrame, official: int | None = None) -> str:
    """How a regular season falls short of the league's count or, without that, of a fair one."""
    if official:
        return f"{len(schedule):,} of its {official:,} games" * (len(schedule) < official)
    each = pd.concat([schedule.home, schedule.away]).value_counts()
    least = max(each.max() * len(each) // 2, schedule.game_id.max() % 10_000)
    counts = f"{len(schedule):,} of at least {least:,} games, {each.min()} to {each.max()} a club"
    return counts if len(schedule) < least else ""
