"""Anyone's draws as a fit."""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from nhl.errors import ForecastError
from nhl.games import clubs
from nhl.games.table import Morning
from nhl.inference import checks, guard
from nhl.inference.compiling import observed
from nhl.inference.posterior import arrays_of
from nhl.inference.rates import checked_rates, log_chance_of_results
from nhl.inference.sampling import Problem, complete, set_up
from nhl.models import Draws, Model, ModelChoice
from nhl.models.base import SEED, Covariates
from nhl.progress import say
from nhl.sources.box_scores import Players
from nhl.sources.news import News

PLAIN = ["intercept", "home_ice", "attack", "defence"]
MARKS = {"path_weights": "dynamic", "shootout_skill": "shootout"}  # variables that only they have


def _values(idata: xr.DataTree, group: str) -> dict[Any, Any]:
    return {n: v.to_numpy() for n, v in idata[group].data_vars.items()} if group in idata else {}


def _require_same_model(idata: xr.DataTree, built: pm.Model, name: str) -> None:
    given, advice = set(map(str, idata.posterior.data_vars)), "Give adopt what you gave nhl.build."
    wanted = {variable.name for variable in built.free_RVs + built.deterministics}
    if odd := sorted(wanted - given) or sorted(n for n in given - wanted if not n.endswith("__")):
        raise ForecastError(f"Only one of the draws and the {name} model has {odd[0]}. {advice}")
    ours = {data.name: data.get_value() for data in built.data_vars}
    ours |= {rv.name: observed(built, rv) for rv in built.observed_RVs}
    for key, theirs in (_values(idata, "constant_data") | _values(idata, "observed_data")).items():
        own = np.ravel(ours.get(key, theirs))
        if own.size != theirs.size or not np.allclose(own, theirs.ravel(), 1e-4, 1e-6, True):
            raise ForecastError(f"The draws come from other games or priors ({key}). {advice}")


def _by_our_clubs(posterior: xr.Dataset, season: int) -> xr.Dataset:
    if mark := next((name for name in MARKS if name in posterior), None):
        raise ForecastError(
            f'These draws have {mark}; write nhl.adopt(..., model="{MARKS[mark]}").'
        )
    for name, dims in zip(PLAIN, [(), (), ("team",), ("team",)], strict=True):
        if name not in posterior or posterior[name].dims[2:] != dims:
            raise ForecastError(
                "Without model=, the draws need intercept and home_ice, and attack and defence with"
                f' dims="team". Theirs lack that for {name}.'
            )
    codes = [clubs.find(str(label), season) for label in posterior.team.to_numpy()]
    if sorted(codes) != (teams := clubs.teams_of(season)):
        raise ForecastError(f"`team` must name each of the season's {len(teams)} clubs once.")
    return posterior.assign_coords(team=codes).sel(team=teams)


def _require_poisson(
    idata: xr.DataTree, fit: xr.DataTree, games: pd.DataFrame, morning: Morning
) -> None:
    """Holds plain draws to their own log likelihood if they have one, and else to the games."""
    model, draws = Model(), Draws(arrays_of(fit["posterior"]), {}, morning)
    few, rng = draws.thinned(guard.DRAWS), np.random.default_rng(0)
    seen, terms = _values(idata, "observed_data"), _values(idata, "log_likelihood")
    sides = [
        name
        for side in ("home", "away")
        for name in terms
        if np.array_equal(seen.get(name, []), games[f"{side}_regulation"])
    ]
    if len(sides) == 2:
        likelihood = (terms[sides[0]] + terms[sides[1]]).reshape(len(draws), -1)
        own = Draws({"likelihood": likelihood}, {}, morning).thinned(guard.DRAWS)["likelihood"]
        if problem := guard.disagreement(model, few, games, own):
            raise ForecastError(
                f"Poisson goals in {', '.join(PLAIN)} disagree with the draws' likelihood on"
                f" {problem}. Put your model in the `build` of an nhl.Model, and pass it as model=."
            )
        return

    def fit_to_games(sign: int) -> float:
        turned = Draws(few.values | {"defence": sign * few["defence"]}, {}, morning)
        rates = checked_rates(model, turned, model.fixtures(turned, games), rng)
        return float(log_chance_of_results(rates, games).sum() / len(few))

    if fit_to_games(-1) > fit_to_games(1) + 5:
        raise ForecastError("Here a higher defence means fewer goals against; change its sign.")
    if others := [str(name) for name in fit.posterior.data_vars if name not in PLAIN]:
        say(
            f"Forecasts use {', '.join(PLAIN)}, and not {', '.join(others)}. To have that checked,"
            " add the log likelihood first: pm.compute_log_likelihood(idata)."
        )


def adopt(
    idata: xr.DataTree,
    games: pd.DataFrame,
    model: ModelChoice | None = None,
    priors: dict[str, Any] | None = None,
    *,
    covariates: Covariates = None,
    players: Players = None,
    news: News | None = None,
) -> xr.DataTree:
    """Draws from `pm.sample`, or any other sampler, as a fit that every call takes.

    Name the model and the rest as for `build`. With no `model`, goals are Poisson in `intercept`,
    `home_ice`, and `attack` and `defence` by `team`.
    """
    if not (isinstance(idata, xr.DataTree) and "posterior" in idata):
        raise ForecastError("Expected draws with a `posterior` group, as pm.sample returns them.")
    posterior = idata["posterior"].to_dataset().transpose("chain", "draw", ...)
    if model is not None:
        problem = set_up(games, model, priors, covariates, players, news)
        _require_same_model(idata, problem.built, problem.model.name)
    elif any(given is not None for given in (priors, covariates, players, news)):
        raise ForecastError("Priors, covariates, players and news need model= too.")
    else:
        model = Model()
        # In preseason the latest games are last season's.
        model.earlier_seasons, model.fewest_games = 2, 0  # type: ignore[misc]
        training, morning = model.training_games(games)
        posterior = _by_our_clubs(posterior, morning.season)
        seen = {len(np.atleast_1d(values)) for values in _values(idata, "observed_data").values()}
        recent = (training[training.season >= first] for first in sorted({*training.season})[::-1])
        training = next((one for one in recent if len(one) in seen), training)
        problem = Problem(model, training, morning, built=None)
    fit = xr.DataTree.from_dict({"posterior": posterior.copy(deep=True)})
    if "sample_stats" in idata:
        fit["sample_stats"] = idata["sample_stats"].to_dataset()
    if problem.built is None:
        _require_poisson(idata, fit, problem.games, problem.morning)
    fit["checks"] = checks.measure(fit)
    return complete(fit, problem, SEED)
