"""The groups of a fit that are the same for every model: likelihood, and replayed games.

They cover the regular-season games of the latest fitted season, which all models share.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import xarray as xr

from nhl.compiled import Array
from nhl.inference.compiling import INTERPRETED
from nhl.inference.rates import checked_rates, log_chance_of_results, rates_of, regulation_scores
from nhl.models import Draws, Model, get_model, scores
from nhl.models.drawing import draw_scores
from nhl.parallel import in_parallel

LIKELIHOOD_DRAWS, DRAWS_AT_ONCE = 1000, 125
REPLAYS = 100


def _seen(goals: Array, games: pd.DataFrame, leading: tuple[str, ...]) -> xr.Dataset:
    """Goals after sixty minutes, and the winning margin then."""
    goals, dims = goals.clip(max=100).astype(np.int8), (*leading, "game_id")
    counts = {"home_goals": goals[..., 0], "away_goals": goals[..., 1], "margin": np.ptp(goals, -1)}
    coords = {name: np.arange(size) for name, size in zip(leading, goals.shape, strict=False)}
    variables = {name: (dims, values) for name, values in counts.items()}
    return xr.Dataset(variables, coords | {"game_id": games.game_id.to_numpy()})


def _prior_draws(
    model: Model, built: pm.Model, games: pd.DataFrame, like: Draws, seed: int
) -> Draws:
    if stand_ins := model.stand_ins_needed():
        built = get_model(model, stand_ins).build(games, like.morning)
    variables = built.free_RVs + built.deterministics
    with pytensor.config.change_flags(cxx=""):  # or parts of the graph would go to a C compiler
        values = pm.draw(variables, REPLAYS, random_seed=seed, mode=INTERPRETED)
    drawn = {variable.name: value for variable, value in zip(variables, values, strict=True)}
    return replace(like, values=drawn, known=model.summaries(games[:0], like.morning))


def prior_groups(
    model: Model, built: pm.Model, games: pd.DataFrame, like: Draws, seed: int
) -> tuple[Draws, xr.Dataset] | None:
    """Draws of the priors, and the games replayed on them. None if a prior is flat."""
    try:
        draws, rng = _prior_draws(model, built, games, like, seed), np.random.default_rng(seed)
    except NotImplementedError:
        return None
    shared = shared_games(games).assign(days_ahead=0, season=like.morning.season)
    with np.errstate(all="ignore"):  # vague priors allow absurd rates
        rates = rates_of(model, draws, model.fixtures(draws, shared), rng)
    home, away = (
        np.nan_to_num(r).clip(1e-9, scores.HIGHEST_RATE) for r in (rates.home, rates.away)
    )
    arrays = replace(rates, home=home, away=away).arrays((len(draws), len(shared)))
    return draws, _seen(draw_scores(arrays, rng)[None], shared, ("chain", "draw"))


def shared_games(games: pd.DataFrame) -> pd.DataFrame:
    regular = games[games.game_type == "R"]
    return regular[regular.season == regular.season.max()]


def posterior_groups(
    model: Model, draws: Draws, games: pd.DataFrame, chains: int, seed: int
) -> dict[str, xr.Dataset]:
    games, length = shared_games(games), len(draws) // chains
    kept = np.arange(0, length, max(len(draws) // LIKELIHOOD_DRAWS, 1))
    some = draws.take((length * np.arange(chains)[:, None] + kept).ravel())
    fixtures = model.fixtures(some, games)

    def likelihood(start: int) -> Array:
        part, rng = some.take(slice(start, start + DRAWS_AT_ONCE)), np.random.default_rng(start)
        return log_chance_of_results(checked_rates(model, part, fixtures, rng), games)

    results = np.concatenate(list(in_parallel(likelihood, range(0, len(some), DRAWS_AT_ONCE))))
    results = results.reshape(chains, len(kept), -1).astype(np.float32)
    coords = {"chain": np.arange(chains), "draw": kept, "game_id": games.game_id.to_numpy()}
    rng = np.random.default_rng(seed)
    replays = draw_scores(checked_rates(model, some.thinned(REPLAYS), fixtures, rng), rng)
    return {
        "log_likelihood": xr.Dataset({"result": (list(coords), results)}, coords),
        "posterior_predictive": _seen(replays[None], games, ("chain", "draw")),
        "observed_data": _seen(regulation_scores(games), games, ()),
    }
