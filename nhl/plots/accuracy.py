"""Figures of a backtest."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nhl.games import calendar
from nhl.plots.style import BLUE, GREY, INK, ORANGE, PALE, as_percent, axes, styled, title
from nhl.scoring import metrics

MARKERS = "osD^vP*X"
EVENT_NAMES = {
    "home_win": "a home win",
    "over_5_5": "over 5.5 goals",
    "over_6_5": "over 6.5 goals",
    "home_minus_1_5": "a home win by 2 or more",
    "away_minus_1_5": "an away win by 2 or more",
    "home_ice_wins": "a series going to home ice",
}


def _span(rows: pd.DataFrame) -> str:
    first, last = (
        calendar.season_name(season) for season in (rows.season.min(), rows.season.max())
    )
    return f"{first}." if first == last else f"{first} to {last}."


@styled
def losses(rows: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each model's log loss against the first one's, by season."""
    ax, reference, seasons = axes(ax, 4), rows.model.iloc[0], sorted(set(rows.season))
    others = list(metrics.score(rows, by_season=True).drop(reference).groupby("model", sort=False))
    for number, (model, scores) in enumerate(others):
        x = scores.index.get_level_values("season") + 0.6 * ((number + 0.5) / len(others) - 0.5)
        ax.errorbar(
            x,
            scores.log_loss_gap,
            scores.log_loss_gap_se,
            fmt=MARKERS[number % 8],
            markersize=5,
            label=model,
        )
    ax.axhline(0, color=INK, linewidth=1)
    ax.set_xticks(
        seasons,
        [calendar.season_name(s)[2 * (len(seasons) > 8) :] for s in seasons],
        fontsize=9,
        rotation=90 * (len(seasons) > 12),
    )
    ax.set_ylabel(f"log loss, less {reference}'s")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return title(
        ax,
        f"Above the line is worse than {reference}",
        f"With one paired standard error. {_span(rows)}",
    )


@styled
def calibration(
    rows: pd.DataFrame, model: str, ax: Axes | None = None, *, event: str = "home_win"
) -> Axes:
    ax, own = axes(ax, 4, 5), rows[rows.model == model.removesuffix(metrics.PUCK_DROP)]
    bins, scores = (
        metrics.calibration(own, event).loc[model],
        metrics.score(own, event=event).loc[model],
    )
    ends = bins.forecast.min() - 0.04, bins.forecast.max() + 0.04
    ax.plot(ends, ends, color=GREY, linestyle=":")
    ax.errorbar(bins.forecast, bins.won, 1.645 * bins.error, fmt="o", color=BLUE, markersize=4)
    ax.set(xlabel=f"forecast of {EVENT_NAMES[event]}", ylabel="how often it happened")
    as_percent(ax.xaxis)
    as_percent(ax.yaxis)
    return title(
        ax,
        f"Calibration of {model}",
        f"Slope {scores.slope:.2f} ± {scores.slope_se:.2f}; 90% bars. {_span(own)}",
    )


@styled
def margins(rows: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax, shares = axes(ax), metrics.margins(rows)
    x, models = np.arange(shares.shape[1]), shares.drop("real")
    ax.bar(x, shares.loc["real"], color=PALE, edgecolor=GREY, linewidth=0.5, label="real")
    for number, (model, forecast) in enumerate(models.iterrows()):
        ax.plot(
            x + 0.6 * ((number + 0.5) / len(models) - 0.5),
            forecast,
            MARKERS[number % 8],
            label=model,
        )
    ax.set_xticks(x, ["0 (overtime)", *shares.columns[1:]])
    ax.set(xlabel="margin after regulation", ylabel="share of games")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    as_percent(ax.yaxis)
    return title(ax, "Does the model know what scores look like?", _span(rows))


@styled
def projections(seasons: pd.DataFrame, when: str, ax: Axes | None = None) -> Axes:
    ax, rows = axes(ax, 4, 5), seasons[seasons.when == when]
    held = rows.final_points.between(rows.points_low, rows.points_high)
    ax.axline((90, 90), slope=1, color=GREY, linestyle=":")
    for which, colour, marker, label in (
        (held, BLUE, "o", "inside its 90% range"),
        (~held, ORANGE, "x", "outside"),
    ):
        ax.scatter(
            rows.points[which], rows.final_points[which], 14, colour, marker=marker, label=label
        )
    ax.legend(loc="upper left", fontsize=9, handletextpad=0.1)
    ax.set(xlabel="projected points", ylabel="final points")
    return title(
        ax,
        f"From {when}: {held.mean():.0%} held",
        f"A mark for each club and season. {_span(rows)}",
    )
