"""No fitted term is dropped: on its own games, a fit's forecasts must agree with its likelihood."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from pytensor.graph.traversal import ancestors

from nhl.compiled import Array
from nhl.errors import ForecastError
from nhl.inference.compiling import observed, over_draws
from nhl.inference.density import plain
from nhl.inference.from_graph import Graph, ending_variables, goal_variables
from nhl.inference.rates import checked_rates, regulation_scores
from nhl.models import Draws, Model, scores

DRAWS, TOLERANCE = 24, 1e-3
PLAIN = ("intercept", "home_ice", "attack", "defence", "covariate_per_sd")


def _agree(forecasts: Array, again: Array, truth: Array) -> Array:
    """By game. Rates may be random, so two tries at them say how close they can come."""
    gap, noise = (np.abs(forecasts - other).mean(axis=0) for other in (truth, again))
    return np.asarray(np.isnan(truth).any(axis=0) | (gap <= TOLERANCE + 2 * noise))


def disagreement(model: Model, draws: Draws, games: pd.DataFrame, likelihood: Array) -> str:
    """Empty if each game's forecast gives its regulation score that log `likelihood`."""
    # A graph is checked on the latest season: the late game that it gives is today's.
    seasons = games.season.unique() if draws.graph_games is None else [draws.morning.season]
    for season in seasons:
        if not (rows := (games.season == season).to_numpy()).any():
            continue
        fixtures, seen = model.fixtures(draws, games[rows]), regulation_scores(games[rows])
        tries = [checked_rates(model, draws, fixtures, np.random.default_rng(n)) for n in (0, 1)]
        first, second = (scores.log_chance_of_scores(rates, seen) for rates in tries)
        wrong = ~_agree(first, second, likelihood[:, rows])
        if wrong.any():
            return f"the scores of {wrong.sum():,} games, such as {fixtures.game_id[wrong][0]}"
    return ""


def _ties_disagree(model: Model, draws: Draws, games: pd.DataFrame) -> str:
    latest = games[(games.season == games.season.max()) & (games.game_type == "R")]
    fixtures, rng = model.fixtures(draws, latest), np.random.default_rng(0)
    graph = Graph(model, replace(draws, graph_games=games), fixtures)
    tries = [checked_rates(model, draws, fixtures, rng) for _ in range(2)]
    for name, chances in graph.endings(draws, model.strengths(draws, fixtures, rng)).items():
        if not _agree(getattr(tries[0], name), getattr(tries[1], name), chances).all():
            return f"{name}, in tied games"
    return ""


def _refuse_strays(model: Model, built: pm.Model, terms: list[Any], used: list[Any]) -> None:
    """Of variables that reach those terms of the density other than through the `used` ones."""
    reached = set(ancestors(terms, blockers=used)) - set(ancestors(used))
    if strays := [rv.name for rv in built.free_RVs if rv in reached]:
        raise ForecastError(
            f"The {model.name} model fits {', '.join(strays)}, which no forecast would use. Observe"
            " home_regulation and away_regulation, a variable each, and put every term in their"
            " distributions; or write `rates`."
        )


def guarded(model: Model, draws: Draws, games: pd.DataFrame, built: pm.Model) -> Draws:
    """The draws, set to forecast from the graph if the model's `rates` are not those of `build`.

    A model whose own `rates` disagree, or whose graph cannot give forecasts, is refused.
    """
    has_own_rates = not type(model).rates.__module__.startswith("nhl.")
    if not (goals := goal_variables(built, games)):
        if not has_own_rates:  # there is no score to compare, but there must be nothing more
            used = [built[name] for name in PLAIN if name in built.named_vars]
            _refuse_strays(model, built, built.observed_RVs + built.potentials, used)
        return draws
    if not has_own_rates:
        # A second likelihood of the same goals is no more forecast from than a potential is.
        sides = regulation_scores(games).T
        again = [
            rv
            for rv in built.observed_RVs
            if rv not in goals and any(np.array_equal(observed(built, rv), side) for side in sides)
        ]
        used = [rv for rv in built.observed_RVs if rv not in again]
        _refuse_strays(model, built, built.potentials + again, used)
    few, free = draws.thinned(DRAWS), [plain(rv) for rv in built.free_RVs]
    logp = sum(pm.logp(plain(rv), observed(built, rv)) for rv in goals)
    likelihood = over_draws(free, [logp])(*(few[rv.name] for rv in built.free_RVs))[0]
    with suppress(*[ForecastError] * (not has_own_rates)):  # ours may ask for what is not there
        problem = disagreement(model, few, games, likelihood)
        if not problem and ending_variables(built, games):
            problem = _ties_disagree(model, few, games)
        if not problem:
            return draws
        if has_own_rates:
            raise ForecastError(
                f"The `rates` of {model.name} disagree with its `build` on {problem}. Mend them, or"
                " delete them: forecasts then come from `build` itself."
            )
    if by_game := [rv.name for rv in built.free_RVs if len(games) in few[rv.name].shape[1:]]:
        raise ForecastError(
            f"{by_game[0]} has a value for each fitted game, and so none for a game to come. Put"
            " that spread in the distribution of goals, as a negative binomial does."
        )
    if problem := disagreement(model, replace(few, graph_games=games), games, likelihood):
        raise ForecastError(
            f"Without their results, {model.name} cannot forecast {problem}. Does a term read"
            " results? Work it out beforehand, as a column with a value for games to come too."
        )
    return replace(draws, graph_games=games)
