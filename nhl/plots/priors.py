"""Figures of what a model believes before it has seen a game."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nhl.plots.style import BLUE, ORANGE, as_percent, axes, styled, title

REAL_GOALS = (5, 6.5)  # a game's regulation goals, in every season since 2007-08


@styled
def prior_goals(prior: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax, goals = axes(ax), prior.goals.clip(0.1, 100)
    edges = np.geomspace(min(goals.min(), 3), max(goals.max(), 12), 30)
    ax.hist(goals, edges, color=BLUE)  # type: ignore[arg-type]
    ax.axvspan(*REAL_GOALS, color=ORANGE, alpha=0.3, linewidth=0, zorder=0)
    ticks = (
        [3, 4, 6, 8, 12]
        if edges[-1] / edges[0] < 30
        else [t for t in (0.1, 1, 10, 100) if edges[0] <= t <= edges[-1]]
    )
    ax.set(xscale="log", xlabel="goals a game, both clubs", ylabel="draws")
    ax.set_xticks(ticks, ["100+" if tick == 100 else f"{tick:g}" for tick in ticks])
    ax.minorticks_off()
    return title(ax, "Scoring, by the priors alone", "Shaded: real seasons.", prior)


@styled
def prior_mismatch(prior: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    ax.hist(prior.home_share, bins=40, range=(0, 1), color=BLUE)
    ax.set_xlabel("home club's share of the expected goals")
    as_percent(ax.xaxis)
    return title(ax, "One game, by the priors alone", "50% is an even game.", prior)
