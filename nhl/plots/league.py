"""Figures of the games themselves."""

import pandas as pd
from matplotlib.axes import Axes

from nhl.games import calendar, table
from nhl.plots.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    as_percent,
    axes,
    date_ticks,
    label_ends,
    styled,
    title,
)

ROLLING_GAMES = 300


def _regular(games: pd.DataFrame) -> pd.DataFrame:
    return table.played(games[games.game_type == "R"])


@styled
def scoring(games: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Home and away goals in regulation, through time."""
    ax, played = axes(ax), _regular(games)
    goals = pd.DataFrame(table.regulation_goals(played), played.date, ["home", "away"])
    smooth = (
        goals.rolling(ROLLING_GAMES, min_periods=min(len(goals) // 4 + 1, 75))
        .mean()
        .groupby(level=0)
        .last()
    )
    smooth = smooth.dropna()
    summers = smooth.index[smooth.index.diff() > pd.Timedelta(days=45)] - table.DAY
    smooth = smooth.reindex(smooth.index.union(summers))  # a blank day breaks the line
    for side, colour, dashes in ("home", BLUE, "-"), ("away", ORANGE, "--"):
        ax.plot(
            smooth.index,
            smooth[side],
            color=colour,
            linestyle=dashes,
            marker="o" if len(smooth) < 10 else "",
        )
    label_ends(
        ax,
        {
            s: (smooth.index[-1], smooth[s].iloc[-1], c)
            for s, c in (("home", BLUE), ("away", ORANGE))
        },
    )
    date_ticks(ax, smooth.index)
    ax.set_ylabel("goals a game")
    ax.grid(axis="y")
    return title(
        ax,
        "Scoring at home and away",
        f"Regulation goals, averaged over up to {ROLLING_GAMES} games.",
        games,
    )


@styled
def home_wins(games: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The home clubs' share of wins in each season."""
    played = _regular(games).query("not neutral")
    seasons = (played.home_goals > played.away_goals).groupby(played.season).agg(["mean", "size"])
    ax, errors = axes(ax, 1.5 + 0.4 * len(seasons)), 1.645 * 0.5 / seasons["size"] ** 0.5
    names = [
        f"{calendar.season_name(season)} ({size:,} games)"
        for season, size in seasons["size"].items()
    ]
    ax.errorbar(seasons["mean"], names, xerr=errors, fmt="o", color=BLUE, linewidth=2)
    for name, share in zip(names, seasons["mean"], strict=True):
        ax.annotate(
            f"{share:.1%}",
            (share, name),
            (0, 6),
            textcoords="offset points",
            ha="center",
            color=INK,
        )
    ax.axvline(0.5, color=GREY, linestyle=":")
    ax.set(ylim=(len(names) - 0.5, -0.8), xlabel="share of games won by the home club")
    as_percent(ax.xaxis)
    return title(
        ax, "How often the home club wins", "Regular season, with 90% margins of error.", games
    )
