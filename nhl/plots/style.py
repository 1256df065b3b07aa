"""What every figure shares: its look, its title and date, and direct labels."""

import functools
import io
import textwrap
import warnings
from collections.abc import Callable, Mapping
from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Image, display
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb

from nhl.games import calendar, clubs
from nhl.games.table import Morning

INK, GREY, PALE, BLUE, ORANGE = "#1b2430", "#667080", "#dde2e8", "#1f5fa8", "#d1600f"
WIDTH = 8.0
STYLE: dict[Any, Any] = {
    "figure.dpi": 110,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.hspace": 0.06,
    "figure.constrained_layout.wspace": 0.04,
    "font.size": 10.5,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "figure.titlesize": 12,
    "figure.titleweight": "bold",
    "axes.titley": 1.0,  # or each draw would measure the axes to place it
    "axes.prop_cycle": plt.cycler(color=[BLUE, ORANGE, "#2a8a62", "#8354a8", GREY, "#b8941c"]),  # type: ignore[attr-defined]
    "grid.color": PALE,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}


def styled[Plot: Callable[..., Any]](plot: Plot) -> Plot:
    """Draws in our style, leaving the user's own settings alone."""

    @functools.wraps(plot)
    def in_style(*args: Any, **options: Any) -> Any:
        with plt.rc_context(STYLE):
            return plot(*args, **options)

    return cast(Plot, in_style)


def use() -> None:
    """Gives every later figure our look."""
    plt.rcParams.update(STYLE)
    # ArviZ's plots call a method that xarray is retiring, which a reader can do nothing about.
    warnings.filterwarnings("ignore", "Dataset.to_array", FutureWarning, "arviz")


def picture(drawn: Any, caption: str, date: pd.Timestamp | None, is_stale: bool) -> bytes:
    """Signs and dates a figure, draws it once, and displays it. `drawn` is any part of it."""
    part = drawn.viz["figure"].item() if hasattr(drawn, "viz") else np.ravel([drawn])[0]  # ArviZ
    figure, png = part.figure.get_figure(root=True), io.BytesIO()
    titles = [ax.get_title("left") or ax.get_title() for ax in figure.axes]
    is_dated = any(
        "As of" in text.get_text().replace("\n", " ") for ax in figure.axes for text in ax.texts
    )
    words = ["nhl-forecast", caption, "not today's odds" * is_stale]
    words += [f"as of {calendar.long_date(date)}"] if date and not is_dated else []
    footer = " \N{MIDDLE DOT} ".join(filter(None, words))
    figure.supxlabel(footer, x=0.99, ha="right", fontsize=8, color=ORANGE if is_stale else GREY)
    if layout := figure.get_layout_engine():  # left to `savefig`, it would draw twice
        layout.execute(figure)
        with plt.rc_context({"figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)
    figure.savefig(png, format="png", metadata={"Software": None})
    plt.close(figure)
    display(Image(png.getvalue(), alt=figure.get_suptitle() or "; ".join(filter(None, titles))))
    return png.getvalue()


def axes(ax: Axes | None, height: float = 3.6, width: float = WIDTH) -> Axes:
    return ax or plt.subplots(figsize=(width, height))[1]


@styled
def panels(count: int, columns: int = 2, height: float = 3.2, **shared: Any) -> list[Axes]:
    """Axes for a figure of several plots, in reading order."""
    rows = -(-count // columns)
    grid = plt.subplots(
        rows, columns, figsize=(WIDTH + 1.6, rows * height), squeeze=False, **shared
    )[1]
    for unused in grid.flat[count:]:
        unused.remove()
    return list(grid.flat[:count])


def _by_group(
    groups: pd.Series, height: float, plot: Callable[..., Axes], source: Any, **options: Any
) -> list[Axes]:
    members = groups.groupby(groups, sort=False).groups
    return [
        plot(source, list(teams), ax=ax, name=name, **options)
        for (name, teams), ax in zip(
            members.items(), panels(len(members), height=height), strict=True
        )
    ]


def by_division(season: int, plot: Callable[..., Axes], source: Any, **options: Any) -> list[Axes]:
    """A panel for each division, of a plot that takes a list of clubs."""
    divisions = clubs.alignment(season).sort_values(["conference", "division"]).division
    return _by_group(divisions, 3.4, plot, source, **options)


def by_conference(
    season: int, plot: Callable[..., Axes], source: Any, **options: Any
) -> list[Axes]:
    conferences = clubs.alignment(season).conference.sort_values()
    if (conferences == "").all():
        return by_division(season, plot, source, **options)
    return _by_group(conferences, 5.2, plot, source, **options)


def title(ax: Axes, text: str, note: str = "", as_of: Morning | None = None) -> Axes:
    """A bold title over a grey note, which may end with a date."""
    grid = ax.get_subplotspec()
    share = len(grid.colspan) / grid.get_gridspec().ncols if grid else 1
    room = int(ax.figure.bbox.width / ax.figure.dpi * share * 13) - 12
    dated = f"As of {calendar.long_date(as_of.date)}." if as_of else ""
    lines = textwrap.wrap(f"{note} {dated}".strip(), room)
    ax.set_title(text, loc="left", fontweight="bold", fontsize=12, pad=8 + 12 * len(lines))
    place: dict[str, Any] = {
        "xycoords": "axes fraction",
        "xytext": (0, 5),
        "textcoords": "offset points",
    }
    ax.annotate("\n".join(lines), (0, 1), va="bottom", fontsize=9, color=GREY, **place)
    return ax


def as_percent(axis: Any) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")


def date_ticks(ax: Axes, dates: pd.Index) -> None:
    """Up to six ticks, each of which says its month."""
    days = (dates[-1] - dates[0]).days
    if days < 100:
        ticks = pd.date_range(dates[0], dates[-1], freq=f"{days // 5 + 1}D")
    else:
        ticks = pd.date_range(dates[0], dates[-1], freq=f"{days // 190 + 1}MS")
    labels = [
        f"{t.day} {t:%b}" if days < 100 else f"{t:%b}" if days < 330 else f"{t:%b}\n{t:%Y}"
        for t in ticks
    ]
    ax.set_xticks(ticks, labels, fontsize=9.5)


def club_colour(team: str) -> str:
    """The club's colour, darkened if it would be faint on white."""
    colour = np.array(to_rgb(clubs.colour(team)))
    return to_hex(colour * min(1, 0.55 / (colour @ [0.3, 0.59, 0.11])))


def club_rows(ax: Axes, teams: pd.Index) -> Any:
    """Labels a row for each club, first at the top, and returns their heights."""
    ax.set_yticks(range(len(teams)), list(teams), fontsize=9)
    ax.set_ylim(len(teams) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return np.arange(len(teams))


def spread_out(heights: Any, gap: float, low: float, high: float) -> Any:
    """The nearest heights that are `gap` apart and between `low` and `high`."""
    from scipy.optimize import isotonic_regression

    order, steps = np.argsort(heights), gap * np.arange(len(heights))
    spread = np.empty(len(heights))
    spread[order] = (
        isotonic_regression(np.asarray(heights)[order] - steps).x.clip(low, high - steps[-1])
        + steps
    )
    return spread


def label_ends(ax: Axes, ends: Mapping[str, tuple[Any, float, Any]]) -> None:
    """Names each line beside its last point (x, y, colour), keeping the names apart."""
    low, high = ax.get_ylim()
    inches = 0.8 * ax.bbox.height / ax.figure.dpi
    heights = spread_out(
        [y for _, y, _ in ends.values()],
        (high - low) * min(0.135 / inches, 1 / len(ends)),
        low,
        high,
    )
    for (name, (x, y, colour)), height in zip(ends.items(), heights, strict=True):
        leader = {
            "arrowstyle": "-",
            "color": colour,
            "linewidth": 0.5,
            "relpos": (0, 0.5),
            "patchA": None,
            "shrinkA": 0,
            "shrinkB": 0,
        }
        ax.annotate(
            name,
            (x, y),
            (1.035, height),
            textcoords=("axes fraction", "data"),
            arrowprops=leader,
            va="center",
            fontsize=8.5,
            color=colour,
            fontweight="bold",
        )


def club_lines(ax: Axes, lines: pd.DataFrame) -> None:
    """One line for each column. Dashes tell apart the many clubs of like colour."""
    ends = {}
    for number, team in enumerate(lines.ffill().iloc[-1].sort_values().index):
        line = lines[team].dropna()
        dashes = ["-", (0, (4, 1.2)), (0, (1.2, 1))][number % 3]
        ax.plot(lines.index, lines[team], color=club_colour(team), linestyle=dashes, linewidth=1.5)
        ends[team] = line.index[-1], line.iloc[-1], club_colour(team)
    ax.margins(x=0)
    ax.grid(axis="y")
    date_ticks(ax, lines.index)
    label_ends(ax, ends)
