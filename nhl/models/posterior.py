"""Reading a fit: its draws as arrays, and what they say of each club."""

import json
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError
from nhl.games import calendar, clubs, store, table
from nhl.games.table import Morning
from nhl.models import MODELS, get_model
from nhl.models.base import Draws, Model, teams_of

if TYPE_CHECKING:
    import xarray as xr

INTERVAL = 0.9


def unpack(idata: "xr.DataTree", games: pd.DataFrame | None = None) -> tuple[Model, Draws]:
    """A fit's model and draws. With `games`, it first makes sure that the two belong together."""
    attrs = getattr(idata, "attrs", {})
    if "model" not in attrs:
        raise ForecastError("Expected a fit made by nhl.fit(games).")
    if attrs["model"] not in MODELS:
        raise ForecastError(
            f"Define the model {attrs['model']} first, or load it with nhl.get_model."
        )
    morning = Morning(int(attrs["season"]), pd.Timestamp(attrs["as_of"]))
    if games is not None:
        cut_at = table.morning_of(games)
        if cut_at.season != morning.season or cut_at.date < morning.date:
            raise ForecastError(
                f"The fit is for season {morning.season} on {morning.date:%Y-%m-%d}, and the"
                f" games for season {cut_at.season} on {cut_at.date:%Y-%m-%d};"
                " fit those games again."
            )
    posterior, known = (idata[group].to_dataset() for group in ("posterior", "summaries"))
    values = {
        str(n): v.to_numpy().reshape(-1, *v.shape[2:]) for n, v in posterior.data_vars.items()
    }
    summaries = {str(name): value.to_numpy() for name, value in known.data_vars.items()}
    return get_model(attrs["model"], json.loads(attrs["priors"])), Draws(values, summaries, morning)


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
    _, draws = unpack(idata)
    teams = pd.Index(teams_of(draws.morning.season), name="team")
    rated = pd.DataFrame(_summary(draws["attack"], draws["defence"]), index=teams)
    return rated.sort_values("strength", ascending=False)


def rating_history(idata: "xr.DataTree") -> pd.DataFrame:
    """The columns of `ratings` by date and club, in hindsight. A static model has one date."""
    model, draws = unpack(idata)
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
