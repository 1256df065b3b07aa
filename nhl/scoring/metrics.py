"""Scores for the rows of a backtest."""

import numpy as np
import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.models.scores import sigmoid
from nhl.scoring.replays import MARGINS

CALIBRATION_BINS = 10


def _losses(rows: pd.DataFrame) -> pd.DataFrame:
    given = rows.home_win.where(rows.home_won == 1, 1 - rows.home_win)
    return rows.assign(log_loss=-np.log(given), brier=(1 - given) ** 2)


def _slope(rows: pd.DataFrame) -> tuple[float, float]:
    """Of a logistic regression of results on forecast log odds, with its standard error."""
    log_odds = np.log(rows.home_win / (1 - rows.home_win)).to_numpy()
    if np.ptp(log_odds) < 1e-9:
        return np.nan, np.nan
    design, weights = np.column_stack([np.ones(len(rows)), log_odds]), np.zeros(2)
    for _ in range(10):
        fitted = sigmoid(design @ weights)
        covariance = np.linalg.pinv((design.T * fitted * (1 - fitted)) @ design)
        weights += covariance @ design.T @ (rows.home_won.to_numpy() - fitted)
    return weights[1], np.sqrt(covariance[1, 1])


def score(
    rows: pd.DataFrame, against: str | None = None, *, by_season: bool = False
) -> pd.DataFrame:
    """Log loss, Brier score and calibration slope of each model in a backtest.

    Each is scored on the games that it shares with `against`, by default the first model. A `gap`
    is its loss less that model's, with the paired standard error; lower is better.
    """
    rows = _losses(rows)
    if against and against not in {*rows.model}:
        raise ForecastError(f"No model {quoted(against)}; use {', '.join(rows.model.unique())}.")
    reference = rows[rows.model == (against or rows.model.iloc[0])].set_index("game_id")

    def summary(own: pd.DataFrame) -> pd.Series:
        scores = {"games": float(len(own))}
        for name in "log_loss", "brier":
            gaps = own[name] - own.game_id.map(reference[name])
            scores |= {
                name: own[name].mean(),
                f"{name}_gap": gaps.mean(),
                f"{name}_gap_se": gaps.sem(),
            }
        return pd.Series(scores | dict(zip(("slope", "slope_se"), _slope(own), strict=True)))

    shared = rows[rows.game_id.isin(reference.index)]
    return (
        shared.groupby(["model", "season"] if by_season else "model", sort=False)
        .apply(summary)
        .astype({"games": int})
    )


def calibration(rows: pd.DataFrame) -> pd.DataFrame:
    """Each model's forecasts in equal-sized bins, beside how often the home club won."""
    rank = rows.groupby("model").home_win.rank(pct=True)
    bins = rows.groupby([rows.model, np.ceil(rank * CALIBRATION_BINS).rename("bin")], sort=False)
    return bins.agg(
        forecast=("home_win", "mean"), won=("home_won", "mean"), error=("home_won", "sem")
    ).sort_values("forecast")


def margins(rows: pd.DataFrame) -> pd.DataFrame:
    """The forecast share of each regulation margin, beside the real one. 0 is overtime."""
    modelled = (
        rows.dropna(subset=MARGINS).groupby("model", sort=False)[["overtime", *MARGINS]].mean()
    )
    real = (
        rows.drop_duplicates("game_id")
        .margin.value_counts(normalize=True)
        .reindex(range(4), fill_value=0)
    )
    shares = pd.concat([real.to_frame("real").T, modelled.set_axis(range(4), axis=1)]).rename(
        columns=str
    )
    return shares.assign(**{"4+": 1 - shares.sum(axis=1)}).rename_axis(columns="margin")


def season_scores(projections: pd.DataFrame) -> pd.DataFrame:
    """How often the 90% ranges of points held, the mean miss, and the playoff Brier score."""
    rows = projections.assign(
        held=projections.final_points.between(projections.points_low, projections.points_high),
        miss=(projections.final_points - projections.points).abs(),
        brier=(projections.playoffs - projections.made_playoffs) ** 2,
    )
    return rows.groupby("when", sort=False).agg(
        clubs=("held", "size"),
        range_held=("held", "mean"),
        points_missed_by=("miss", "mean"),
        playoff_brier=("brier", "mean"),
    )
