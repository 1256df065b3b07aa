"""Fitting a model with NUTS, and drawing from its priors."""

import json
from typing import Any

import arviz_base as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import xarray as xr
from threadpoolctl import threadpool_limits

from nhl.compiled import Array
from nhl.errors import ForecastError, require_count
from nhl.models import ModelChoice, get_model
from nhl.models.base import SEED, Draws, Model
from nhl.models.checks import measure, problems
from nhl.models.density import Density
from nhl.models.graphs import INTERPRETED
from nhl.models.laplace import nearest_gaussian
from nhl.models.nuts import Trace, sample, sample_around
from nhl.progress import say, waiting

RETRY_LENGTH, CAREFUL_ACCEPT = 3, 0.95


def _to_arviz(
    density: Density, points: Array, stats: xr.Dataset, games: pd.DataFrame
) -> xr.DataTree:
    model = density.model
    posterior, likelihood = (
        {name: flat.reshape(*points.shape[:2], *flat.shape[1:]) for name, flat in group.items()}
        for group in density.expand(points.reshape(-1, points.shape[-1]))
    )
    observed = {
        rv.name: model.rvs_to_values[rv].eval(mode=INTERPRETED) for rv in model.observed_RVs
    }
    constants = {data.name: data.get_value() for data in model.data_vars}
    dims = {name: list(dims) for name, dims in model.named_vars_to_dims.items()}
    coords = {name: np.array(labels) for name, labels in model.coords.items() if labels is not None}
    idata = az.from_dict(
        {"posterior": posterior, "observed_data": observed, "constant_data": constants}
        | ({"log_likelihood": likelihood} if likelihood else {}),
        dims=dims | {"result": ["game_id"]},
        coords=coords | {"game_id": games.game_id.to_numpy()},
    )
    idata["sample_stats"] = stats
    if constants:  # labels that only count 0, 1, 2 would double the time to open the file
        given = idata["constant_data"].to_dataset()
        idata["constant_data"] = given.drop_vars([n for n in given.coords if n not in coords])
    return idata


def _sample_until_sound(
    density: Density, games: pd.DataFrame, model: Model, retry: bool, **settings: Any
) -> xr.DataTree:
    def checked(trace: Trace) -> tuple[xr.DataTree, str]:
        with waiting("Checking the fit"):
            idata = _to_arviz(density, *trace, games)
            idata["checks"] = measure(idata)
        return idata, "; ".join(problems(idata["checks"]))

    # A user's priors can take a posterior too far from a Gaussian for this short cut.
    if model.nearly_gaussian and (guide := nearest_gaussian(density)):
        idata, failures = checked(sample_around(density, *guide, **settings))
        if not failures:
            return idata
    settings["target_accept"] = model.target_accept
    idata, failures = checked(sample(density, **settings))
    if failures and retry:
        say(f"The fit failed its checks: {failures}. Trying a longer one.")
        settings |= {name: RETRY_LENGTH * settings[name] for name in ("draws", "tune")}
        if idata["checks"]["divergences"].any():
            settings["target_accept"] = CAREFUL_ACCEPT
        idata, failures = checked(sample(density, **settings))
    if failures:
        say(f"The fit failed its checks: {failures}.")
    return idata


def fit(
    games: pd.DataFrame,
    model: ModelChoice = "dynamic",
    priors: dict[str, Any] | None = None,
    *,
    draws: int = 2500,
    tune: int = 300,
    chains: int = 2,
    seed: int = SEED,
    retry: bool = True,
) -> xr.DataTree:
    """Samples a model's posterior from the played games of a table.

    A fit that fails its checks is tried once more, longer and more carefully. If that fails too it
    is returned with a warning, for `diagnose` to look into.
    """
    require_count(10, draws=draws, tune=tune)
    require_count(2, chains=chains)
    require_count(0, seed=seed)
    model = get_model(model, priors)
    training, morning = model.training_games(games)
    # Chains should have the cores, and matrix products round differently when they share them.
    with threadpool_limits(1):
        with waiting("Compiling the model"):
            density = Density(model.build(training, morning), training.game_id)
            if not np.isfinite(density.logp_and_gradient(density.start)[0]):
                raise ForecastError(
                    f"The {model.name} model is impossible at its starting point; check its priors."
                )
        idata = _sample_until_sound(
            density, training, model, retry, draws=draws, tune=tune, chains=chains, seed=seed
        )
        summaries = model.summaries(training, morning)
    idata["summaries"] = az.dict_to_dataset(summaries, sample_dims=[])
    idata.attrs = {
        "model": model.name,
        "priors": json.dumps(model.priors),
        "season": morning.season,
        "as_of": f"{morning.date:%Y-%m-%d}",
        "games": len(training),
        "games_with_shots": int(training.home_shots.count()) * model.uses_shots,
        "games_with_empty_net_goals": int(training.home_empty_net_goals.count()) * model.uses_shots,
    }
    return idata


def prior_draws(games: pd.DataFrame, model: Model, size: int, seed: int) -> Draws:
    """Draws from the priors, with the model's stand-ins for those that are flat."""
    proper = get_model(model, model.stand_ins_needed())
    training, morning = proper.training_games(games)
    built = proper.build(training, morning)
    variables = built.free_RVs + built.deterministics
    with pytensor.config.change_flags(cxx=""):  # or parts of the graph would go to a C compiler
        values = pm.draw(variables, size, random_seed=seed, mode=INTERPRETED)
    drawn = {variable.name: value for variable, value in zip(variables, values, strict=True)}
    return Draws(drawn, proper.summaries(training[:0], morning), morning)
