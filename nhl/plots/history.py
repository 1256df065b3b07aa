"""Figures of a timeline."""

import pandas as pd
from matplotlib.axes import Axes

from nhl.games import clubs
from nhl.plots.style import as_percent, axes, club_lines, styled, title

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


@styled
def race(
    timeline: pd.DataFrame,
    teams: list[str],
    ax: Axes | None = None,
    name: str = "",
    what: str = "playoffs",
) -> Axes:
    """A column of `nhl.timeline`, morning by morning, for some clubs."""
    ax, lines = axes(ax, 4), timeline.pivot(index="date", columns="team", values=what)
    lines = lines[[clubs.find(team, list(lines.columns)) for team in teams]]
    if what != "points":
        ax.set_ylim(-0.02, min(1.02, 1.15 * lines.max(axis=None) + 0.02))
        as_percent(ax.yaxis)
    club_lines(ax, lines)
    meaning = MEANINGS[what]
    return title(
        ax,
        f"{name}: {meaning}" if name else meaning[0].upper() + meaning[1:],
        "Each morning's forecast.",
        timeline,
    )
