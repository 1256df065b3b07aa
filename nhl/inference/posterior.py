"""Reading a fit: its draws as arrays, and what they say of each club."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError
from nhl.games import calendar, clubs, store, table
from nhl.games.clubs import teams_of
from nhl.games.table import Morning
from nhl.inference import checks
from nhl.inference.frozen import thaw, thaw_lineups
from nhl.models import Draws, Model, ModelChoice, get_model
from nhl.models.scores import LATE_GAME
from nhl.sources.news import News

if TYPE_CHECKING:
    import xarray as xr

INTERVAL = 0.9
GRAPH_DRAWS = 1280  # forecasts from a graph are slow, so they use no more than these
NEEDS_BOX_SCORES = "That needs `dynamic` with box scores: make lineups online, or give players=."
RENAMED = {"club_z": "path_weights"}  # in posteriors that 0.2.0 stored


def arrays_of(posterior: "xr.DataTree | xr.DataArray") -> dict[str, Array]:
    """Chains end to end."""
    flat = {
        RENAMED.get(str(name), str(name)): values.to_numpy().reshape(-1, *values.shape[2:])
        for name, values in posterior.data_vars.items()
    }
    return {name: v.astype(float) if v.dtype == np.float32 else v for name, v in flat.items()}


def read(idata: "xr.DataTree") -> tuple[Model, Draws]:
    """A fit's model and draws, to look at. Odds come by way of `unpack`."""
    attrs = getattr(idata, "attrs", {})
    if "model" not in attrs:
        raise ForecastError("Expected a fit: nhl.fit(games), or nhl.adopt(your_draws, games).")
    model, graph_games = thaw(attrs)
    morning = Morning(int(attrs["season"]), pd.Timestamp(attrs["as_of"]))
    summaries = {str(name): v.to_numpy() for name, v in idata["summaries"].data_vars.items()}
    lineups = thaw_lineups(idata, morning) if "roster" in idata else None
    return model, Draws(arrays_of(idata["posterior"]), summaries, morning, graph_games, lineups)


def model_of(choice: "ModelChoice | xr.DataTree") -> Model:
    """A fit stands for its model, with the priors and covariates that it was given."""
    return thaw(choice.attrs)[0] if "model" in getattr(choice, "attrs", {}) else get_model(choice)  # type: ignore[arg-type, union-attr]


def told(draws: Draws, news: News | None) -> Draws:
    if news is not None and draws.lineups is None:
        raise ForecastError(NEEDS_BOX_SCORES)
    return replace(draws, lineups=draws.lineups and draws.lineups.told(news))


def unpack(
    idata: "xr.DataTree", games: pd.DataFrame | None = None, news: News | None = None
) -> tuple[Model, Draws]:
    """The model and draws of a fit that passed its checks, and belongs with these games."""
    model, draws = read(idata)
    if "checks" in idata and (failures := checks.problems(idata["checks"])):
        raise ForecastError(
            f"No odds come from a fit that failed its checks: {failures}. Try more draws, or"
            " tighter priors."
        )
    fitted = draws.morning
    cut_at = fitted if games is None else table.morning_of(games)
    if cut_at.season != fitted.season or cut_at.date < fitted.date:
        raise ForecastError(
            f"The fit is for season {fitted.season} on {fitted.date:%Y-%m-%d}, and the games for"
            f" season {cut_at.season} on {cut_at.date:%Y-%m-%d}; fit those games again."
        )
    draws = told(draws, news)
    return model, draws if draws.graph_games is None else draws.thinned(GRAPH_DRAWS)


def _summary(attack: Array, defence: Array) -> dict[str, Array]:
    """Means and highest-density intervals over the first axis, flattened."""
    from arviz_stats.base import array_stats

    columns: dict[str, Array] = {}
    for name, values in ("attack", attack), ("defence", defence), ("strength", attack + defence):
        by_club = values.reshape(len(values), -1)
        low, high = array_stats.hdi(by_club, INTERVAL, axis=0).T
        columns |= {name: by_club.mean(axis=0), f"{name}_low": low, f"{name}_high": high}
    return columns


def ratings(idata: "xr.DataTree") -> pd.DataFrame:
    """Attack, defence and their sum, with 90% highest-density intervals; strongest club first.

    They are logs of goal rates against an average club, and higher is better in all three.
    """
    model, draws = read(idata)
    teams = pd.Index(teams_of(draws.morning.season), name="team")
    rated = pd.DataFrame(_summary(*model.today(draws)), index=teams)
    return rated.sort_values("strength", ascending=False)


def effects(idata: "xr.DataTree") -> pd.DataFrame:
    """Each league-wide effect, and each covariate's, with its 90% highest-density interval."""
    from arviz_stats.base import array_stats

    _, draws = read(idata)
    found = {name: values for name, values in draws.values.items() if values.ndim == 1}
    found = {n: v for n, v in found.items() if n not in LATE_GAME and not n.startswith("shots_")}
    if "covariate_effect" in draws.values:
        labels = idata.posterior["covariate"].to_numpy()
        found = dict(zip(labels, draws["covariate_effect"].T, strict=True)) | found
    rows = {name: (v.mean(), *array_stats.hdi(v * 1.0, INTERVAL)) for name, v in found.items()}
    summary = pd.DataFrame.from_dict(rows, orient="index", columns=["mean", "low", "high"])
    return summary.rename_axis("effect")


def rating_history(idata: "xr.DataTree") -> pd.DataFrame:
    """The columns of `ratings` by date and club, in hindsight. A static model has one date."""
    model, draws = read(idata)
    draws = draws.thinned(1000)
    days, attack, defence = model.history(draws) or (np.zeros(1), draws["attack"], draws["defence"])
    opening = store.read(draws.morning.season).games.date.min()  # nothing drifts before it
    dates = max(draws.morning.date, opening) + pd.to_timedelta(np.round(days), unit="D")
    index = pd.MultiIndex.from_product(
        [dates, teams_of(draws.morning.season)], names=["date", "team"]
    )
    history = pd.DataFrame(_summary(attack, defence), index=index).reset_index()
    franchises = history.team.map(
        {t: clubs.franchise(t, draws.morning.season) for t in index.levels[1]}
    )
    for season in range(calendar.season_of(dates[0]), draws.morning.season + 1):
        is_new = franchises[history.index].isin(clubs.newcomers(season))
        history = history[~is_new | (history.date >= pd.Timestamp(season - 1, 9, 1))]
    return history
