"""Figures of a timeline."""

import pandas as pd
from matplotlib.axes import Axes

from nhl.games import calendar, clubs
from nhl.plots.style import (
    PALE,
    axes,
    club_colour,
    club_lines,
    club_rows,
    date_ticks,
    styled,
    title,
)

MEANINGS = {
    "points": "projected points",
    "playoffs": "chance of the playoffs",
    "round2": "chance to win round 1",
    "round3": "chance to win round 2",
    "final": "chance to win round 3",
    "cup": "chance of the Cup",
    "division": "chance to win the division",
    "conference": "chance to lead the conference",
    "presidents": "chance of the Presidents' Trophy",
}
STRIP = 0.86  # of a row


def _strips(ax: Axes, lines: pd.DataFrame) -> str:
    """A strip for each club: chances cross too often to share an axis. Returns their key."""
    full = next(top for top in (0.25, 0.5, 1) if lines.max(axis=None) <= top)
    for row, team in zip(club_rows(ax, lines.columns), lines, strict=True):
        floor = row + STRIP / 2
        ax.fill_between(lines.index, floor, floor - STRIP, color=PALE, alpha=0.5, linewidth=0)
        ax.fill_between(
            lines.index,
            floor,
            floor - STRIP * lines[team] / full,
            color=club_colour(team),
            linewidth=0,
        )
        last = lines[team].iloc[-1]
        label = ">99%" if last > 0.995 else "<1%" if last < 0.005 else f"{last:.0%}"
        if last not in (0, 1):  # a full or empty strip speaks for itself
            ax.text(1.015, row, label, transform=ax.get_yaxis_transform(), va="center", fontsize=9)
    ax.margins(x=0)
    return f"A full strip is {full:.0%}."


@styled
def race(
    timeline: pd.DataFrame,
    teams: list[str],
    ax: Axes | None = None,
    name: str = "",
    what: str = "playoffs",
    *,
    ranked: bool = True,
) -> Axes:
    """A column of `nhl.timeline`, morning by morning, for some clubs: best first, if `ranked`."""
    ax, lines = (
        axes(ax, max(1.4 + 0.33 * len(teams), 2.6)),
        timeline.pivot(index="date", columns="team", values=what),
    )
    lines = lines[[clubs.find(team, calendar.season_of(lines.index[0])) for team in teams]]
    if ranked:
        lines = lines[(lines.iloc[-1] + lines.mean() / 1000).sort_values(ascending=False).index]
    if what == "points":
        club_lines(ax, lines)
    note = "Each morning's forecast." if what == "points" else _strips(ax, lines)
    date_ticks(ax, lines.index)
    return title(ax, f"{name}: {MEANINGS[what]}" if name else f"The {MEANINGS[what]}", note)
