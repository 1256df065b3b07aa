"""Building a model, and fitting it."""

from typing import Any, NamedTuple

import arviz_base as az
import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from threadpoolctl import threadpool_limits

from nhl.compiled import Array
from nhl.errors import ForecastError, require_count
from nhl.games import table
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.inference import checks, nuts, one_step, predictive
from nhl.inference.compiling import quick_graphs
from nhl.inference.density import Density
from nhl.inference.frozen import freeze, freeze_lineups
from nhl.inference.guard import guarded
from nhl.inference.posterior import NEEDS_BOX_SCORES, arrays_of
from nhl.inference.with_players import box_scores, source_of, with_lineups
from nhl.models import OURS, Draws, Model, ModelChoice, get_model
from nhl.models.base import SEED, Covariates
from nhl.models.effects import LINEUP_EFFECTS
from nhl.players.lineups import Lineups
from nhl.progress import say, waiting
from nhl.sources.box_scores import Players
from nhl.sources.news import News

RETRY_LENGTH, CAREFUL_ACCEPT = 3, 0.95


class Problem(NamedTuple):
    """What there is to fit."""

    model: Model
    games: pd.DataFrame  # those that it learns from
    morning: Morning
    built: pm.Model | None
    lineups: Lineups | None = None
    players: str = "none"


def set_up(
    games: pd.DataFrame,
    model: ModelChoice,
    priors: dict[str, Any] | None = None,
    covariates: Covariates = None,
    players: Players = None,
    news: News | None = None,
) -> Problem:
    games = vetted(games)
    model = get_model(model, priors).for_games(games, covariates)
    rows, mornings = box_scores(model, games, players), [table.morning_of(games)]
    games, (lineups,) = with_lineups(model, games, rows, mornings)
    training, morning = model.training_games(games)
    built = model.build(training, morning)
    if not isinstance(built, pm.Model):
        raise ForecastError(f"The `build` of {model.name} must return its pm.Model.")
    if model.covariates and "covariate_per_sd" not in built.named_vars:
        raise ForecastError(
            f"The {model.name} model leaves out the covariates. In its `build`, add the two values"
            " of self.covariate_terms(games) to the home and the away log rate."
        )
    lineups = lineups if {*LINEUP_EFFECTS} <= {*built.named_vars} else None
    if lineups is None and news is not None:
        raise ForecastError(NEEDS_BOX_SCORES)
    if lineups is None and not (players is None or players is False):
        raise ForecastError(
            f"The {model.name} model would not use those box scores: it needs the line-up terms of"
            " `dynamic`, and box scores of this season or the last."
        )
    return Problem(
        model, training, morning, built, lineups and lineups.told(news), source_of(players, lineups)
    )


def build(
    games: pd.DataFrame,
    model: ModelChoice = "dynamic",
    priors: dict[str, Any] | None = None,
    *,
    covariates: Covariates = None,
    players: Players = None,
) -> pm.Model:
    """The PyMC model of a table's played games, for `pm.sample` and the rest. See `adopt`."""
    return set_up(games, model, priors, covariates, players).built


def _dataset(built: pm.Model, values: dict[str, Array], **options: Any) -> xr.Dataset:
    """Single precision halves the file, and is far finer than Monte Carlo error."""
    values = {name: v.astype(np.float32) if v.dtype == float else v for name, v in values.items()}
    dims: Any = {name: list(dims) for name, dims in built.named_vars_to_dims.items()}
    coords: Any = {
        name: np.array(labels) for name, labels in built.coords.items() if labels is not None
    }
    dataset: xr.Dataset = az.dict_to_dataset(values, dims=dims, coords=coords, **options)
    return dataset


def _sample_until_sound(built: pm.Model, model: Model, retry: bool, **settings: Any) -> xr.DataTree:
    density = Density(built)
    if not np.isfinite(density.logp_and_gradient(density.start)[0]):
        raise ForecastError(
            f"The {model.name} model is impossible at its starting point. Check its priors, and"
            " that every game has a value in the columns that it reads."
        )

    def checked(trace: nuts.Trace) -> tuple[xr.DataTree, str]:
        points, statistics = trace
        with waiting("Checking the fit"):
            flat = density.expand(points.reshape(-1, points.shape[-1]))
            values = {name: v.reshape(*points.shape[:2], *v.shape[1:]) for name, v in flat.items()}
            groups = {"posterior": _dataset(built, values), "sample_stats": statistics}
            idata = xr.DataTree.from_dict(groups)
            idata["checks"] = checks.measure(idata)
        return idata, checks.problems(idata["checks"])

    # A user's priors or terms can take a posterior too far from a Gaussian for this short cut.
    if model.nearly_gaussian and (guide := one_step.nearest_gaussian(density)):
        idata, failures = checked(one_step.sample_around(density, *guide, **settings))
        if not failures:
            return idata
    settings["target_accept"] = model.target_accept
    idata, failures = checked(nuts.sample(density, **settings))
    if failures and retry:
        say(f"The fit failed its checks: {failures}. Trying a longer one.")
        settings |= {name: RETRY_LENGTH * settings[name] for name in ("draws", "tune")}
        if idata["checks"]["divergences"].any():
            settings["target_accept"] = CAREFUL_ACCEPT
        idata, failures = checked(nuts.sample(density, **settings))
    if failures:
        say(f"The fit failed its checks, and will give no odds: {failures}.")
    return idata


def complete(idata: xr.DataTree, problem: Problem, seed: int) -> xr.DataTree:
    """Makes checked draws a fit: adds the model, and the groups that every fit has."""
    model, games, morning, built, lineups, players = problem
    summaries = model.summaries(games, morning)
    draws = Draws(arrays_of(idata["posterior"]), summaries, morning)
    if built and type(model) not in OURS.values():  # tests put ours through the guard
        with waiting("Checking the forecasts against the likelihood"):
            draws = guarded(model, draws, games, built)
    groups = {"summaries": az.dict_to_dataset(summaries, sample_dims=[])}
    groups |= {"roster": freeze_lineups(lineups)} if lineups else {}
    is_sound = not checks.problems(idata["checks"])
    if is_sound and len(predictive.shared_games(games)):
        chains = idata.posterior.sizes["chain"]
        groups |= predictive.posterior_groups(model, draws, games, chains, seed)
        if built and (prior := predictive.prior_groups(model, built, games, draws, seed)):
            groups["prior"] = _dataset(built, {n: v[None] for n, v in prior[0].values.items()})
            groups["prior_predictive"] = prior[1]
    for name, group in groups.items():
        idata[name] = group
    idata.attrs = freeze(model, draws.graph_games) | {
        "season": morning.season,
        "as_of": f"{morning.date:%Y-%m-%d}",
        "games": len(games),
        "games_with_shots": int(games.home_shots.count()) * model.uses_shots,
        "games_with_empty_net_goals": int(games.home_empty_net_goals.count()) * model.uses_shots,
        "players": players,
        "rough": int(checks.is_rough(idata["checks"])),
    }
    return idata


def fit(
    games: pd.DataFrame,
    model: ModelChoice = "dynamic",
    priors: dict[str, Any] | None = None,
    *,
    covariates: Covariates = None,
    players: Players = None,
    news: News | None = None,
    draws: int = 2500,
    tune: int = 300,
    chains: int = 2,
    seed: int = SEED,
    retry: bool = True,
) -> xr.DataTree:
    """Samples a model's posterior from the played games of a table.

    Stored box scores are used if there are any; `players` gives your own, or False for none. `news`
    stays with the fit, and reaches all its forecasts.

    A fit that fails its checks is tried once more, longer and more carefully. If that fails too it
    is returned for `diagnose` to look into, and gives no odds.
    """
    require_count(10, draws=draws, tune=tune)
    require_count(2, chains=chains)
    require_count(0, seed=seed)
    # Matrix products round differently when they share the cores, and one seed would give two fits.
    with threadpool_limits(1), quick_graphs():
        problem = set_up(games, model, priors, covariates, players, news)
        settings = {"draws": draws, "tune": tune, "chains": chains, "seed": seed}
        idata = _sample_until_sound(problem.built, problem.model, retry, **settings)
        complete(idata, problem, seed)
    idata.attrs["rough"] = int(draws * chains < checks.FULL_DRAWS)  # even after a longer try
    return idata
