"""How the odds came to be what they are: their history, and the games behind the last move."""

import numpy as np
import pandas as pd

from nhl.errors import require_kind
from nhl.forecast.simulation import Simulation
from nhl.games import table

FOLLOWED = ["points", "playoffs", "cup"]


def odds_history(simulation: Simulation, earlier: pd.DataFrame | None = None) -> pd.DataFrame:
    """By date and club, ending on the simulation's own morning and figures.

    `earlier` is from `nhl.timeline`, or a former result of this call. Its later rows are dropped.
    """
    require_kind(simulation, Simulation, "the result of nhl.simulate")
    date, columns = simulation.morning.date, ["date", "team", *FOLLOWED]
    today = simulation.odds.reset_index().assign(date=date)[columns]
    if earlier is None:
        return today
    return pd.concat([earlier.loc[earlier.date < date, columns], today], ignore_index=True)


def moves(timeline: pd.DataFrame, games: pd.DataFrame) -> pd.DataFrame:
    """How each club's odds in `nhl.timeline` moved `since` the morning of the last game played."""
    morning = table.morning_of(games)
    since = table.played(games[games.season == morning.season]).date.max()
    then, now = (
        timeline[timeline.date == date].set_index("team")[FOLLOWED]
        for date in (since, since + table.DAY)
    )
    moved = (now - then).dropna().assign(since=since)
    return moved.loc[(moved.playoffs.abs() + moved.cup.abs()).sort_values(ascending=False).index]


def games_behind_moves(
    games: pd.DataFrame, moved: pd.DataFrame, guide: pd.DataFrame | None = None
) -> pd.DataFrame:
    """For each club of `moved`, its own results `since` then, and the others' that bore on it.

    Those others come from `guide`, the earlier morning's `nhl.rooting_guide`. With it,
    `playoffs_effect` and `cup_effect` say what that morning expected each result to be worth.
    """
    columns = ["game_id", "date", "home", "away", *table.RESULT]
    since = pd.to_datetime(moved.since).min()
    played = table.played(games[games.date >= since])[columns]
    rows = pd.concat([played.assign(team=played[side]) for side in ("home", "away")])
    rows = rows[["game_id", "team"]].assign(is_own=True)
    effects = ["playoffs_effect", "cup_effect"]
    if guide is not None:
        guide = guide[guide.game_id.isin(played.game_id)]
        home_won = (played.home_goals > played.away_goals).set_axis(played.game_id)
        surprise = home_won[guide.game_id].to_numpy(float) - guide.home_win
        worth = guide[["playoffs_swing", "cup_swing"]].mul(surprise, axis=0)
        rows = rows.merge(
            guide[["game_id", "team"]].join(worth.set_axis(effects, axis=1)), how="outer"
        )
    rows = rows.reindex(columns=["team", "game_id", "is_own", *effects]).merge(played)
    rows = rows.assign(is_own=rows.is_own.eq(True), size=-np.abs(rows[effects]).sum(axis=1))
    order = rows.sort_values(
        ["team", "is_own", "size", "date"], ascending=[True, False, True, True]
    )
    return order.drop(columns="size").reset_index(drop=True)
