"""Scores for the rows of a backtest."""

import numpy as np
import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.forecast.odds import MARGINS
from nhl.models.scores import sigmoid
from nhl.scoring.replay import AT_PUCK_DROP

CALIBRATION_BINS = 10
PUCK_DROP = " at puck drop"
# For each forecast that is scored, how to tell from a row whether it came true.
EVENTS = {
    "home_win": "home_won == 1",
    "over_5_5": "total > 5.5",
    "over_6_5": "total > 6.5",
    "home_minus_1_5": "margin > 1 and home_won == 1",
    "away_minus_1_5": "margin > 1 and home_won == 0",
    "home_ice_wins": "home_ice_won == 1",
}


def of_event(rows: pd.DataFrame, event: str = "home_win") -> pd.DataFrame:
    """Rows with that event's `chance`, and if it `happened`. Puck drop counts as another model."""
    if event not in EVENTS or event not in rows:
        known = ", ".join(name for name in EVENTS if name in rows)
        raise ForecastError(f"These rows forecast {known}, and not {quoted(event)}.")
    rows = rows.assign(chance=rows[event], happened=rows.eval(EVENTS[event]) * 1)
    if event == "home_win" and AT_PUCK_DROP in rows:
        later = rows.assign(model=rows.model + PUCK_DROP, chance=rows[AT_PUCK_DROP])
        rows = pd.concat([rows, later], ignore_index=True)
    return rows.dropna(subset="chance")


def _losses(rows: pd.DataFrame) -> pd.DataFrame:
    given = rows.chance.where(rows.happened == 1, 1 - rows.chance)
    return rows.assign(log_loss=-np.log(given), brier=(1 - given) ** 2)


def _slope(rows: pd.DataFrame) -> tuple[float, float]:
    """Of a logistic regression of results on forecast log odds, with its standard error."""
    log_odds = np.log(rows.chance / (1 - rows.chance)).to_numpy()
    if np.ptp(log_odds) < 1e-9:
        return np.nan, np.nan
    design, weights = np.column_stack([np.ones(len(rows)), log_odds]), np.zeros(2)
    for _ in range(10):
        fitted = sigmoid(design @ weights)
        covariance = np.linalg.pinv((design.T * fitted * (1 - fitted)) @ design)
        weights += covariance @ design.T @ (rows.happened.to_numpy() - fitted)
    return weights[1], np.sqrt(covariance[1, 1])


def score(
    rows: pd.DataFrame,
    against: str | None = None,
    *,
    by_season: bool = False,
    event: str = "home_win",
) -> pd.DataFrame:
    """Log loss, Brier score and calibration slope of each model in a backtest.

    Each is scored on the games that it shares with `against`, by default the first model. A `gap`
    is its loss less that model's, with the paired standard error; lower is better. The `event` is
    any of `EVENTS`.
    """
    rows = _losses(of_event(rows, event))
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
        scores |= dict(zip(("slope", "slope_se"), _slope(own), strict=True))
        return pd.Series(scores | {"forecast": own.chance.mean(), "happened": own.happened.mean()})

    shared = rows[rows.game_id.isin(reference.index)]
    return (
        shared.groupby(["model", "season"] if by_season else "model", sort=False)
        .apply(summary)
        .astype({"games": int})
    )


def calibration(rows: pd.DataFrame, event: str = "home_win") -> pd.DataFrame:
    """Each model's forecasts in equal-sized bins, beside how often they came true."""
    rows = of_event(rows, event)
    rank = rows.groupby("model").chance.rank(pct=True)
    most = np.clip(rank.groupby(rows.model).transform("size") // 15, 1, CALIBRATION_BINS)
    bins = rows.groupby([rows.model, np.ceil(rank * most).rename("bin")], sort=False)
    return bins.agg(
        forecast=("chance", "mean"), won=("happened", "mean"), error=("happened", "sem")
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
