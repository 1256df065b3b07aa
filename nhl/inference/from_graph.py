"""Forecasts from a model's own PyMC graph, for models that have no fast `rates` that fit them.

The fixtures join the fitted games with made-up results, and the model is built on both. With the
posterior's draws in place of its variables, its likelihood then says how likely any result is.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from nhl.compiled import Array
from nhl.errors import ForecastError
from nhl.games import table
from nhl.inference.compiling import fixed_parts, observed, over_draws
from nhl.inference.density import game_rows, plain
from nhl.models import Draws, Fixtures, Model, Rates, scores

ENDINGS = [("OT", 1), ("OT", 0), ("SO", 1), ("SO", 0)]  # how a tie ends, and if the home club wins
LEFT_OUT = 1e-6  # of the chance of a club's goals, beyond the grid
_ONE_THREAD = threading.Lock()  # PyTensor's functions keep their working values


def goal_variables(built: pm.Model, games: pd.DataFrame) -> list[Any]:
    """What observes the regulation goals: the score, or each club's. Empty if nothing does."""
    if whole := [rv for rv in built.observed_RVs if hasattr(rv.tag, "before_late_game")]:
        return whole
    counts = {rv: observed(built, rv) for rv in built.observed_RVs if rv.dtype.startswith("int")}
    sides = [
        [rv for rv, seen in counts.items() if np.array_equal(seen, games[f"{side}_regulation"])]
        for side in ("home", "away")
    ]
    return [sides[0][0], sides[1][0]] if len(sides[0]) == len(sides[1]) == 1 else []


def ending_variables(built: pm.Model, games: pd.DataFrame) -> dict[Any, Array]:
    """What may observe how ties ended, with the rows of the games that it speaks of."""
    others = [rv for rv in built.observed_RVs if rv not in goal_variables(built, games)]
    rows = {rv: game_rows(built, rv.name, games.game_id) for rv in others}
    return {
        rv: its
        for rv, its in rows.items()
        if its is not None
        and rv.name != "empty_net"
        and np.isin(observed(built, rv), range(4)).all()
    }


class Extended:
    """A model built on its fitted games and some fixtures, which all have the same result."""

    def __init__(self, model: Model, draws: Draws, fixtures: Fixtures, ending: tuple[str, int]):
        assert draws.graph_games is not None
        decided, home_won = ending
        result = {"decided": decided, "home_won": home_won}
        result |= {"home_regulation": 1 + (decided == "REG"), "away_regulation": 1}
        result |= {"home_goals": 1.0 + home_won, "away_goals": 2.0 - home_won}
        coming = fixtures.games.assign(
            **result | dict.fromkeys(table.SHOTS + table.EMPTY_NET, np.nan)
        )
        coming["game_id"] = np.where(coming.scheduled, coming.game_id, -1 - np.arange(len(coming)))
        fitted = draws.graph_games[~draws.graph_games.game_id.isin(coming.game_id)]
        self.games, self.size = pd.concat([fitted, coming], ignore_index=True), len(coming)
        self.built = model.build(self.games, draws.morning)

    def _is_given(self, variable: Any, draws: Draws, strengths: dict[str, Array]) -> bool:
        if variable.name in strengths or variable in self.built.free_RVs:
            return True
        # A value by game must be worked out afresh. One by club is as it was fitted.
        dims = self.built.named_vars_to_dims.get(variable.name, ())
        is_by_game = dims and game_rows(self.built, variable.name, self.games.game_id) is not None
        is_fitted = variable in self.built.deterministics and variable.name in draws.values
        return is_fitted and len(dims) == variable.ndim and not is_by_game

    def function(
        self, outputs: Sequence[Any], draws: Draws, strengths: dict[str, Array]
    ) -> Callable[[Draws, dict[str, Array]], list[Array]]:
        given: list[Any] = [
            v for v in ancestors(outputs) if v.name and self._is_given(v, draws, strengths)
        ]
        evaluate, before = over_draws(given, outputs), [(0, 0), (len(self.games) - self.size, 0)]

        def on(draws: Draws, strengths: dict[str, Array]) -> list[Array]:
            padded = {name: np.pad(values, before) for name, values in strengths.items()}
            return evaluate(*(padded[v.name] if v.name in padded else draws[v.name] for v in given))

        return on

    def of_fixtures(self, values: Array) -> Array:
        is_by_game = values.ndim > 1 and values.shape[-1] == len(self.games)
        return values[..., -self.size :] if is_by_game else values


def _chances_of_goals(count: Any) -> tuple[list[Any], Callable[[list[Array]], Array]]:
    """What a count's distribution depends on; and from that, goals by draws by fixtures."""
    if isinstance(count.owner.op, pt.random.basic.PoissonRV):  # its mean says it all
        return [count.owner.inputs[-1]], lambda values: values[0]
    goals = pt.lscalar("goals")
    logp = pm.logp(count, goals)
    if isinstance(logp.owner.op, pt.basic.Alloc):  # it would insist on the length of all the games
        logp = logp.owner.inputs[0]
    parts = fixed_parts(logp, [goals], [v for v in ancestors([logp]) if not v.owner])
    evaluate = over_draws([goals, *parts], [pt.exp(logp)])

    def chances(values: list[Array]) -> Array:
        found: list[Array] = []
        left = np.array(1.0)
        while np.nanmax(left) > LEFT_OUT and len(found) < scores.ROUTED - 2:
            found += evaluate(np.full(len(values[0]), len(found)), *values)
            left = left - found[-1]
        return np.asarray(np.array(found, np.float32) / (1 - left).astype(np.float32))

    return parts, chances


def _grid(home: Array, away: Array) -> Array:
    """Each side is a Poisson mean or its chances, as `_chances_of_goals` gives them."""
    size = max(
        len(side) if side.ndim == 3 else scores.goal_limit(side, side) for side in (home, away)
    )
    home, away = (
        np.pad(np.moveaxis(side, 0, -1), [(0, 0), (0, 0), (0, size - len(side))])
        if side.ndim == 3
        else scores.poisson_chances(side, size).transpose(2, 0, 1)
        for side in (home, away)
    )
    return np.ascontiguousarray(home)[..., :, None] * np.ascontiguousarray(away)[..., None, :]


class Graph:
    """Gives the `Rates` of some fixtures for any batch of draws."""

    def __init__(self, model: Model, draws: Draws, fixtures: Fixtures) -> None:
        self._model, self._fixtures = model, fixtures
        named = model.strengths(draws.take(slice(2)), fixtures, np.random.default_rng(0))
        first = self._first = Extended(model, draws, fixtures, ("REG", 1))
        sides, late = goal_variables(first.built, first.games), []
        if len(sides) == 1:
            sides, *late = sides[0].tag.before_late_game
        self._sides = [_chances_of_goals(side) for side in sides]
        needed = [part for parts, _ in self._sides for part in parts]
        self._goals, self._endings = first.function([*needed, *late], draws, named), []
        for ending in ENDINGS if ending_variables(first.built, first.games) else []:
            one = Extended(model, draws, fixtures, ending)
            total = pt.zeros(len(one.games))
            for variable, rows in ending_variables(one.built, one.games).items():
                total = total[rows].inc(pm.logp(plain(variable), observed(one.built, variable)))
            self._endings.append(one.function([total[-one.size :]], draws, named))

    def endings(self, draws: Draws, strengths: dict[str, Array]) -> dict[str, Array]:
        """The chances that `Rates` has for ties; NaN where the model does not say."""
        if not self._endings:
            return {}
        home_ot, away_ot, home_so, away_so = (np.exp(f(draws, strengths)[0]) for f in self._endings)
        pairs = {"home_overtime": (home_ot, away_ot), "home_shootout": (home_so, away_so)}
        pairs["overtime_goal"] = home_ot + away_ot, home_so + away_so
        return {
            name: np.where(np.isclose(yes, no, 1e-9, 0), np.nan, yes / (yes + no))
            for name, (yes, no) in pairs.items()
        }

    def rates(self, draws: Draws, rng: np.random.Generator) -> Rates:
        strengths, shape = self._model.strengths(draws, self._fixtures, rng), (len(draws), -1)
        values, sides = iter(self._goals(draws, strengths)), []
        for parts, chances in self._sides:
            sides.append(chances([self._first.of_fixtures(next(values)) for _ in parts]))
        if sides[0].ndim == sides[1].ndim <= 2:
            rates = Rates(sides[0].reshape(shape), sides[1].reshape(shape))
        else:
            rates = Rates.of_grid(_grid(*sides))
        usual = rates
        with suppress(ForecastError):  # a parent such as `pairwise` settles ties outside the graph
            usual = self._model.rates(draws, self._fixtures, rng)
        ties = {name: getattr(usual, name) for name in scores.TIES}
        for name, chance in self.endings(draws, strengths).items():
            ties[name] = np.where(np.isnan(chance), ties[name], chance)
        return replace(rates, late=next(values, rates.late), **ties)


def graph_rates(model: Model, draws: Draws, fixtures: Fixtures, rng: np.random.Generator) -> Rates:
    with _ONE_THREAD, np.errstate(all="ignore"):
        if Graph not in fixtures.worked_out:
            fixtures.worked_out[Graph] = Graph(model, draws, fixtures)
        rates: Rates = fixtures.worked_out[Graph].rates(draws, rng)
        return rates
