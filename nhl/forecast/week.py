"""The games of the coming week, and what hangs on them."""

import numpy as np
import pandas as pd

from nhl.errors import require_kind
from nhl.forecast.odds import moneyline
from nhl.forecast.simulation import Simulation, swings
from nhl.games import ids, table
from nhl.rules import standings

WEEK = 7 * table.DAY
LATER_GAMES = 10  # kept for each club
FINAL = 4
POINTS = {"win": 2, "overtime_loss": 1, "loss": 0}


def coming_week(odds: pd.DataFrame) -> pd.DataFrame:
    """The rows of `nhl.game_odds` for seven days from the next game, and each series' next game.

    They gain `away_win`, the chance of `overtime`, fair three-way American prices, and in a
    series the number of the `game`.
    """
    playoffs = odds[ids.kind(odds.game_id) == ids.PLAYOFF].sort_values("game_id")
    is_next = odds.game_id.isin(table.next_of_each_series(playoffs).game_id)
    week = odds[is_next | (odds.date - odds.date.min() < WEEK)]
    week = week.assign(away_win=1 - week.home_win, overtime=1 - week.home_reg - week.away_reg)
    in_series = week.game_id.isin(playoffs.game_id) & ~ids.in_round_robin(week.game_id)
    week["game"] = ids.game_of_series(week.game_id).where(in_series).astype("Int64")
    ways = "home_reg", "overtime", "away_reg"
    return week.assign(**{f"{way}_price": moneyline(week[way]) for way in ways})


def _ends_a_run(rows: pd.DataFrame, games: pd.DataFrame) -> pd.Series:
    """ "knocked out" or "champion" for the playoff results that would be either."""
    real = standings.series(games).query("winner == ''")
    words = pd.Series("", rows.index)
    for one in real.itertuples():
        sides = (
            (one.home_ice, one.other, one.home_ice_wins),
            (one.other, one.home_ice, one.other_wins),
        )
        for leader, rival, wins in sides:
            if wins == ids.wins_needed(one.round) - 1:
                words[(rows.team == rival) & (rows.result == "loss")] = "knocked out"
                if one.round == FINAL:
                    words[(rows.team == leader) & (rows.result == "win")] = "champion"
    return words


def stakes(games: pd.DataFrame, simulation: Simulation, proofs: pd.DataFrame) -> pd.DataFrame:
    """By watched game, each of its clubs and `result`: that result's chance, and the odds after it.

    A result is "win", "overtime_loss" (shootouts too) or "loss". `status` says what it is proved to
    settle, given `proofs` from `nhl.clinch` or `nhl.races`.
    """
    require_kind(simulation, Simulation, "the result of nhl.simulate")
    rows = simulation.conditional
    rows = rows[(rows.team == rows.home) | (rows.team == rows.away)]
    outcome = rows.result.astype(str)
    won = outcome.str.startswith("home") == (rows.team == rows.home)
    went_on = outcome.str.endswith(("_ot", "_so"))
    rows = rows.assign(
        result=np.select([won, went_on], ["win", "overtime_loss"], "loss"),
        playoffs=rows.playoffs * rows.chance,
        cup=rows.cup * rows.chance,
    )
    rows = rows.groupby(["game_id", "team", "result"])[["chance", "playoffs", "cup"]].sum()
    rows[["playoffs", "cup"]] = rows[["playoffs", "cup"]].div(rows.chance, axis=0)
    rows = rows.reset_index()
    own, points = proofs.loc[rows.team].reset_index(), rows.result.map(POINTS).astype(int)
    is_regular = ids.kind(rows.game_id) == ids.REGULAR
    proved = [~is_regular, points >= own.magic_number, 2 - points >= own.tragic_number]
    return rows.assign(status=np.select(proved, [_ends_a_run(rows, games), "in", "out"], ""))


def rooting_guide(simulation: Simulation, whole: Simulation | None = None) -> pd.DataFrame:
    """For every club, the games that clearly move its odds, biggest `swing` first.

    `whole` is a simulation that watched every game (`days=None`). It adds each club's ten biggest
    beyond the days that `simulation` watched, marked `is_later`.
    """
    require_kind(simulation, Simulation, "the result of nhl.simulate")
    rows = swings(simulation).assign(is_later=False)
    if whole is not None:
        later = swings(whole).assign(is_later=True)
        later = later[~later.game_id.isin(rows.game_id)].groupby("team").head(LATER_GAMES)
        rows = pd.concat([rows, later])
    rows = rows[rows.swing > 0]
    return rows.sort_values(["team", "swing"], ascending=[True, False], ignore_index=True)
