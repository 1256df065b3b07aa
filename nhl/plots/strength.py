"""Figures of what a fit says about the clubs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nhl.games import calendar, clubs
from nhl.plots.style import GREY, PALE, axes, club_colour, club_lines, styled, title


def _label_points(ax: Axes, points: pd.DataFrame) -> None:
    """Puts each name on the side of its point where it has most room."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    label = np.array([(right - left) * 0.06, (top - bottom) * 0.03])
    places = points.to_numpy() / label
    sides = np.array(
        [
            [0, 0.85],
            [0, -0.95],
            [0.68, 0],
            [-0.68, 0],
            [0.55, 0.7],
            [-0.55, 0.7],
            [0.55, -0.8],
            [-0.55, -0.8],
        ]
    )
    labels = places + sides[0]
    for club in [*range(len(places))] * 3:
        options = (places[club] + sides)[:, None]
        to_labels = np.abs(options - np.delete(labels, club, axis=0)).max(axis=2).min(axis=1)
        to_points = np.abs(options - np.delete(places, club, axis=0)).max(axis=2).min(axis=1)
        labels[club] = options[np.minimum(to_labels, 1.5 * to_points).clip(max=1.05).argmax(), 0]
    for team, (x, y) in zip(points.index, labels * label, strict=True):
        ax.text(
            x,
            y,
            team,
            ha="center",
            va="center",
            fontsize=8.5,
            color=club_colour(team),
            fontweight="bold",
        )


@styled
def attack_and_defence(ratings: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax = axes(ax, 6.4)
    ax.scatter(
        ratings.attack, ratings.defence, 30, [club_colour(team) for team in ratings.index], zorder=3
    )
    ax.axhline(0, color=PALE, zorder=0)
    ax.axvline(0, color=PALE, zorder=0)
    ax.margins(0.09)
    _label_points(ax, ratings[["attack", "defence"]])
    ax.set(
        xlabel="attack: scores more \N{RIGHTWARDS ARROW}",
        ylabel="defence: allows fewer \N{RIGHTWARDS ARROW}",
    )
    return title(
        ax,
        "The best clubs are at the top right",
        "Posterior means, as log goal rates against an average club.",
    )


def _through_time(history: pd.DataFrame, column: str) -> pd.DataFrame:
    return history.pivot_table(index="date", columns="team", values=column)


def _shade_summers(ax: Axes, dates: Any) -> None:
    for gap in np.flatnonzero(np.diff(dates) > pd.Timedelta(days=45)):
        ax.axvspan(dates[gap], dates[gap + 1], color="white", alpha=0.75, linewidth=0, zorder=2.5)


@styled
def strength_history(
    history: pd.DataFrame, teams: str | list[str], ax: Axes | None = None, name: str = ""
) -> Axes:
    """One club's strength with its interval, or several clubs', from `nhl.rating_history`."""
    ax, season = axes(ax), calendar.season_of(history.date.max())
    codes = [clubs.find(team, season) for team in ([teams] if isinstance(teams, str) else teams)]
    lines, note = _through_time(history, "strength")[codes], "Faint over summers."
    if len(codes) == 1:
        low, high = (_through_time(history, f"strength_{end}")[codes[0]] for end in ("low", "high"))
        ax.fill_between(
            lines.index, low, high, color=club_colour(codes[0]), alpha=0.15, linewidth=0
        )
        name, note = (
            f"{clubs.name(codes[0], season)}: strength through time",
            f"Mean and 90% interval, in hindsight. {note}",
        )
    ax.axhline(0, color=GREY, linewidth=0.8)
    club_lines(ax, lines)
    _shade_summers(ax, lines.index)
    ax.set_ylabel("attack + defence")
    return title(ax, name or "Strength through time", note)
