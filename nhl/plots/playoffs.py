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
    return [
        (
            team,
            str(wins),
            "won" * (series.winner == team) if series.winner else percent(winning[team]),
            series.winner in ("", team),
        )
        for team, wins in (
            (series.home_ice, series.home_ice_wins),
            (series.other, series.other_wins),
        )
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
    opening = series[series["round"] == first]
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
                continue
            # Where the bracket is redrawn, a box has no clubs of its own: it shares its side's.
            span = 8 // size if number <= last_fixed else 8 if number == 4 or last_fixed else 4
            boxes = span * size // 8
            feeding = opening[opening.slot // span == slot // boxes]
            pool = {*feeding.home_ice, *feeding.other}
            if first == 0:
                pool |= _round_robin_clubs(simulation, pool)
            pool -= {*real.home_ice, *real.other}
            winning = reach.loc[sorted(pool), number + 1].sort_values(
                ascending=False, kind="stable"
            )
            place = sum(earlier not in real.index for earlier in range(slot // boxes * boxes, slot))
            likeliest = winning.iloc[2 * place : 2 * place + 2]
            _box(
                ax,
                x,
                y,
                [(team, "", percent(chance), True) for team, chance in likeliest.items()],
                known=False,
            )
    ax.set(xlim=(-0.02, 4 - first + BOX_WIDTH + 0.02), ylim=(8, -0.55))
    ax.axis("off")
    note = (
        "Games won, and the chance to win that round."
        + " Dotted boxes list the likeliest winners, not pairings."
        * (len(series) < 15 + 8 * (first == 0))
    )
    return title(ax, "The road to the Cup", note, simulation)


def _round_robin_clubs(simulation: Simulation, qualifiers: set[str]) -> set[str]:
    """2020's top four of the same conferences, who joined in round one."""
    meets = simulation.opponents.loc[sorted(qualifiers)].sum()
    return set(meets.index[meets > 0])
