"""Figures of a simulated season."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nhl.forecast.simulation import ROUNDS, Simulation
from nhl.games import calendar, clubs
from nhl.plots import tables
from nhl.plots.style import (
    GREY,
    INK,
    ORANGE,
    as_percent,
    axes,
    club_colour,
    club_rows,
    styled,
    title,
)

FEWEST_SEASONS = 50  # behind a chance that is drawn


def _heat(ax: Axes, chances: pd.DataFrame, cells: pd.DataFrame, names: list[str]) -> None:
    """A table of chances, shaded by size, with its headings as a first row."""
    shade = np.sqrt(chances.to_numpy())
    ax.pcolormesh(shade, cmap="Blues", vmin=0, vmax=1.25, edgecolors="white", linewidth=1)
    for (row, column), text in np.ndenumerate(cells.to_numpy()):
        ink = "white" if shade[row, column] > 0.75 else INK
        ax.text(
            column + 0.5,
            row + 0.55,
            text,
            ha="center",
            va="center",
            fontsize=9,
            color=ink,
            in_layout=False,
        )
    for column, name in enumerate(chances.columns):
        ax.text(
            column + 0.5,
            -0.4,
            tables.heading(name),
            ha="center",
            va="center",
            fontsize=9,
            fontweight="bold",
        )
    ax.set_yticks(np.arange(len(names)) + 0.5, names, fontsize=9.5)
    ax.set(xticks=[], ylim=(len(names), -1), frame_on=False)
    ax.tick_params(length=0)


@styled
def odds(
    simulation: Simulation, settled: pd.DataFrame | None = None, ax: Axes | None = None
) -> Axes:
    """Every club's chance of each round: the picture to share. `settled` adds what is proved."""
    chances = simulation.odds[ROUNDS]
    out = chances.index[:0] if settled is None else settled.index[settled.cup == 0]
    chances = chances.drop(out)
    ax = axes(ax, 1.6 + 0.225 * len(chances), 7.2)
    names = [clubs.name(team, simulation.morning.season) for team in chances.index]
    _heat(ax, chances, tables.chance_cells(chances, settled), names)
    note = "Chance to reach each round, and to win the Cup."
    note += f" Not shown: {len(out)} eliminated." if len(out) else ""
    season = calendar.season_name(simulation.morning.season)
    return title(ax, f"Stanley Cup odds, {season}", note, simulation.morning)


@styled
def points(simulation: Simulation, final: pd.Series | None = None, ax: Axes | None = None) -> Axes:
    """Projected points with their 90% ranges; `final` marks how each club really finished."""
    ax, rows = axes(ax, 7.6), simulation.odds.sort_values("points", ascending=False)
    heights, colours = club_rows(ax, rows.index), [club_colour(team) for team in rows.index]
    ax.hlines(heights, rows.points_low, rows.points_high, colours, linewidth=4, alpha=0.55)
    ax.scatter(rows.points, heights, 30, colours, zorder=3)
    if final is not None:
        ax.scatter(
            final[rows.index], heights, 110, INK, marker="|", label="what then happened", zorder=4
        )
        ax.legend(loc="lower right")
    ax.set_xlabel("points at the end of the regular season")
    ax.grid()
    return title(ax, "Where each club will finish", "Mean and 90% range.", simulation.morning)


@styled
def seeds(
    simulation: Simulation, teams: list[str], ax: Axes | None = None, name: str = "Playoff seeds"
) -> Axes:
    """The chance of each seed, for some clubs."""
    chances = simulation.seeds.loc[[clubs.find(team, simulation.morning.season) for team in teams]]
    chances = chances.loc[simulation.odds.points[chances.index].sort_values(ascending=False).index]
    ax = axes(ax, 1.3 + 0.26 * len(chances))
    whole = chances.map(
        lambda chance: "" if chance < 0.005 else ">99" if chance > 0.995 else f"{100 * chance:.0f}"
    )
    _heat(ax, chances, whole, list(chances.index))
    note = "Chance of each seed, in percent; blank is under 0.5."
    return title(ax, name, note, simulation.morning)


@styled
def club_points(simulation: Simulation, team: str, ax: Axes | None = None) -> Axes:
    """A club's final points, split by whether they were enough."""
    ax, team = axes(ax, 3.4), clubs.find(team, simulation.morning.season)
    totals = simulation.points_needed(team).query("chance > 0.0002")
    ax.bar(
        totals.index,
        totals.chance,
        0.85,
        color="white",
        edgecolor=GREY,
        linewidth=0.7,
        label="misses the playoffs",
    )
    ax.bar(
        totals.index,
        totals.chance * totals.playoffs,
        0.85,
        color=club_colour(team),
        label="makes them",
    )
    ax.legend(ncols=2, loc="upper right", borderpad=0)
    ax.set(xlabel="final points", ylabel="chance", ymargin=0.18)
    ax.locator_params(axis="x", integer=True)
    as_percent(ax.yaxis)
    name = clubs.name(team, simulation.morning.season)
    return title(ax, f"{name}: final points", as_of=simulation.morning)


@styled
def points_needed(simulation: Simulation, team: str, ax: Axes | None = None) -> Axes:
    """A club's chance of the playoffs for each final points total."""
    ax, team = axes(ax, 3.4), clubs.find(team, simulation.morning.season)
    totals = simulation.points_needed(team)
    chance = totals.playoffs[totals.seasons >= min(FEWEST_SEASONS, totals.seasons.max())]
    ax.plot(chance.index, chance, "o-", color=club_colour(team), markersize=4)
    for level in 0.5, 0.9:
        if chance.min() < level <= chance.max():
            enough = chance.index[chance >= level][0]
            ax.annotate(
                f"{enough} points: {tables.percent(chance[enough])}",
                (enough, chance[enough]),
                (-8, 2),
                textcoords="offset points",
                ha="right",
                color=ORANGE,
                fontweight="bold",
            )
    ax.set(xlabel="final points", ylabel="chance of the playoffs", ylim=(-0.04, 1.08))
    ax.locator_params(axis="x", integer=True)
    ax.grid(axis="y")
    as_percent(ax.yaxis)
    name = clubs.name(team, simulation.morning.season)
    return title(ax, f"{name}: how many points are enough?", as_of=simulation.morning)
