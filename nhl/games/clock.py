"""What time it is, and what is known by then. `NHL_NOW` sets the clock, to replay a season."""

import datetime as dt
import os

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.games import ids, table

LEAGUE_TIME = "America/New_York"


def is_set() -> bool:
    return bool(os.environ.get("NHL_NOW", "").strip())


def now() -> pd.Timestamp:
    if not is_set():
        return pd.Timestamp.now("UTC")
    text = os.environ["NHL_NOW"].strip()
    try:
        moment = pd.Timestamp(dt.datetime.fromisoformat(text))
    except ValueError:
        raise ForecastError(
            f"Cannot read NHL_NOW {quoted(text)}. Write it as 2024-01-15 or 2024-01-15T12:00Z."
        ) from None
    if moment.tz is None:
        moment = moment.tz_localize(LEAGUE_TIME, ambiguous=True, nonexistent="shift_forward")
    return moment.tz_convert("UTC")


def league_day(moment: pd.Timestamp) -> pd.Timestamp:
    return moment.tz_convert(LEAGUE_TIME).tz_localize(None).normalize()


def today() -> pd.Timestamp:
    return league_day(now())


def is_within(moment: str | None, span: pd.Timedelta) -> bool:
    return moment is not None and bool(pd.Timedelta(0) <= now() - pd.Timestamp(moment) < span)


def known_now(games: pd.DataFrame) -> pd.DataFrame:
    """Under a set clock, the games without what is still to happen. The store keeps all of it."""
    if not is_set():
        return games
    later = (games.date >= today()) & (games.decided != "")
    playoffs = games[games.game_type == "P"]
    series = ids.series(playoffs.game_id)
    has_begun = playoffs.date.groupby(series).transform("min") <= today()
    winner = table.winners(playoffs).where(playoffs.date < today())
    wins = playoffs.groupby([series, winner]).game_id.transform("size")
    leaders_wins, so_far = (
        values.groupby(series).transform(how).fillna(0)
        for values, how in ((wins, "max"), (winner, "count"))
    )
    # That a later game was played would give away how long its series lasts.
    needed = ids.playoff_round(playoffs.game_id).map(ids.wins_needed)
    is_certain = ids.game_of_series(playoffs.game_id) <= so_far + needed - leaders_wins
    unforeseen = playoffs.index[later[playoffs.index] & ~(has_begun & is_certain)]
    return table.blank(games, later).drop(unforeseen).reset_index(drop=True)
