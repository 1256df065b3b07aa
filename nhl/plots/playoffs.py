"""The bracket: real series with their scores, and the favourites for those still to be set."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from nhl.forecast.simulation import ROUNDS, Simulation
from nhl.plots.style import GREY, INK, PALE, axes, club_colour, styled, title
from nhl.plots.tables import percent
from nhl.rules.eras import Format, rules_of
from nhl.rules.standings import ROUND_NAMES

BOX_WIDTH, ROW = 0.8, 0.36
type Line = tuple[str, str, str, bool]  # club, wins, chance, and whether it is still alive


def _box(ax: Axes, x: float, y: float, lines: list[Line], known: bool) -> None:
    frame: dict[str, Any] = (
        {"facecolor": "#f3f5f8", "edgecolor": GREY}
        if known
        else {"facecolor": "white", "edgecolor": GREY, "linestyle": ":"}
    )
    ax.add_patch(Rectangle((x, y - ROW), BOX_WIDTH, 2 * ROW, linewidth=0.8, zorder=2, **frame))
    for middle, (team, wins, chance, alive) in zip((y - ROW / 2, y + ROW / 2), lines, strict=False):
        ink: dict[str, Any] = {
            "color": INK if alive else "#98a0ab",
            "va": "center_baseline",
            "fontsize": 9.5,
        }
        ax.add_patch(
            Rectangle((x + 0.025, middle - 0.13), 0.03, 0.26, color=club_colour(team), zorder=3)
        )
        ax.text(x + 0.09, middle, team, fontweight="bold" if known and alive else None, **ink)
        ax.text(x + 0.38, middle, wins, **ink)
        ax.text(x + BOX_WIDTH - 0.03, middle, chance, ha="right", **ink)


def _real_lines(series: Any, winning: pd.Series) -> list[Line]:
    sides = (series.home_ice, series.home_ice_wins), (series.other, series.other_wins)
    if not series.winner:
        return [(team, str(wins), percent(winning[team]), True) for team, wins in sides]
    return [
        (team, str(wins), "won" if team == series.winner else "", team == series.winner)
        for team, wins in sides
    ]


def _likeliest_lines(
    simulation: Simulation,
    series: pd.DataFrame,
    number: int,
    slot: int,
    is_fixed: bool,
    winning: pd.Series,
) -> list[Line]:
    """For a series that is not set: the likeliest winners among the clubs that can feed it."""
    opening, real = (
        series[series["round"] == series["round"].min()],
        series[series["round"] == number],
    )
    # In a fixed bracket a box has its own clubs. In a redrawn one, boxes share them.
    by_conference = rules_of(simulation.morning.season).playoffs != Format.DIVISIONS and number < 4
    parts = 16 >> number if is_fixed else 2 if by_conference else 1
    boxes = (16 >> number) // parts
    feeding = opening[opening.slot * parts // 8 == slot // boxes]
    pool = {*feeding.home_ice, *feeding.other}
    if opening["round"].min() == 0:  # 2020's top four joined in round one
        meets = simulation.opponents.loc[sorted(pool)].sum()
        pool |= set(meets.index[meets > 0])
    ranked = winning[sorted(pool - {*real.home_ice, *real.other})].sort_values(
        ascending=False, kind="stable"
    )
    place = len({*range(slot - slot % boxes, slot)} - {*real.slot})
    return [
        (team, "", percent(chance), True) for team, chance in ranked.iloc[2 * place :][:2].items()
    ]


@styled
def bracket(simulation: Simulation, series: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`series` is `nhl.series(games)`, which has rows once the field is set."""
    ax, playoffs = axes(ax, 7, 8.6), rules_of(simulation.morning.season).playoffs
    reach = simulation.odds[ROUNDS].set_axis(range(1, 6), axis=1)
    first, last_fixed = (
        series["round"].min(),
        {Format.WILD_CARD: 4, Format.DIVISIONS: 2}.get(playoffs, 0),
    )
    for number in range(first, 5):
        size, x = 16 >> max(number, 1), number - first
        real = series[series["round"] == number].set_index("slot")
        ax.text(
            x + BOX_WIDTH / 2, -0.2, ROUND_NAMES[number], ha="center", fontweight="bold", color=GREY
        )
        for slot in range(size):
            y = (slot + 0.5) * 8 / size
            if first < number <= last_fixed:
                top, bottom, joint = y - 2 / size, y + 2 / size, x - (1 - BOX_WIDTH) / 2
                ax.plot(
                    [x - 0.2, joint, joint, x - 0.2, np.nan, joint, x],
                    [top, top, bottom, bottom, np.nan, y, y],
                    color=PALE,
                )
            if slot in real.index:
                _box(ax, x, y, _real_lines(real.loc[slot], reach[number + 1]), known=True)
            else:
                lines = _likeliest_lines(
                    simulation, series, number, slot, number <= last_fixed, reach[number + 1]
                )
                _box(ax, x, y, lines, known=False)
    ax.set(xlim=(-0.02, 4 - first + BOX_WIDTH + 0.02), ylim=(8, -0.55))
    ax.axis("off")
    note = "Games won, and the chance to win that round."
    if series["round"].max() < 4:
        note += " Dotted boxes list the likeliest winners, not pairings."
    return title(ax, "The road to the Cup", note, simulation.morning)
