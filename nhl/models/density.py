"""A PyMC model as two compiled functions of one flat vector.

They come from a disk cache, whereas nutpie would compile the model again on every run.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_fn

from nhl.compiled import Array, in_parallel
from nhl.models.graphs import flat_function

POINTS_AT_ONCE = 500


class Density:
    """With `weighted`, `logp_and_gradient` also takes a weight for each game's likelihood."""

    def __init__(self, model: pm.Model, game_ids: pd.Series, *, weighted: bool = False) -> None:
        self.model, self._games, self._weighted = model, pd.Index(game_ids), weighted
        initial = make_initial_point_fn(model=model, jitter_rvs=set(), return_transformed=True)(0)
        self._point = {value: initial[value.name] for value in model.value_vars}
        self.start = np.concatenate([part.ravel() for part in self._point.values()]).astype(float)
        # For each place in the flat vector, the variable that it belongs to.
        owners = [model.values_to_rvs[value].name for value in self._point]
        self.owners = np.repeat(owners, [part.size for part in self._point.values()])
        terms = model.logp(model.observed_RVs + model.free_RVs + model.potentials, sum=False)
        terms = [getattr(term, "values", term) for term in terms]  # of `pymc.dims` variables
        names = [variable.name for variable in model.observed_RVs]
        self._observed, self._priors = dict(zip(names, terms, strict=False)), terms[len(names) :]

    def _game_rows(self, name: str) -> Any:
        """Which game each term of an observed variable belongs to, if its labels say."""
        dims = self.model.named_vars_to_dims.get(name)
        labels = self.model.coords.get(dims[0]) if dims else None
        rows = None if labels is None else self._games.get_indexer(pd.Index(labels))
        return None if rows is None or (rows < 0).any() else pytensor.shared(rows)

    @cached_property
    def logp_and_gradient(self) -> Callable[..., Any]:
        weights = [pt.dvector("weights")] * self._weighted
        terms = [
            term.T * weights[0][self._game_rows(name)] if weights else term
            for name, term in self._observed.items()
        ]
        logp = sum(term.sum() for term in self._priors + terms)
        return flat_function(self._point, weights, [logp], gradient=True)

    def _likelihood(self) -> dict[str, Any]:
        """The log likelihood: as `result`, by game, wherever labels allow."""
        likelihood: dict[str, Any] = {}
        by_game = nothing = pytensor.shared(np.zeros(len(self._games)))
        for name, term in self._observed.items():
            if (rows := self._game_rows(name)) is None:
                likelihood[name] = term
            elif len(self._games):
                by_game = by_game[rows].inc(term.sum(axis=tuple(range(1, term.ndim))))
        return likelihood | ({} if by_game is nothing else {"result": by_game})

    @cached_property
    def _expansion(self) -> tuple[list[str], list[str], Callable[..., Any]]:
        variables = self.model.free_RVs + self.model.deterministics
        likelihood = {} if self._weighted else self._likelihood()
        outputs = [*self.model.replace_rvs_by_values(variables), *likelihood.values()]
        names = [variable.name for variable in variables]
        return names, list(likelihood), flat_function(self._point, [], outputs)

    def expand(self, points: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        """Every variable at each point, and the log likelihood."""
        names, observed, evaluate = self._expansion
        arrays = [
            np.empty((len(points), *np.shape(one)), np.float32 if name == "result" else float)
            for name, one in zip(names + observed, evaluate(points[0]), strict=True)
        ]

        def fill(first: int) -> None:
            for draw, point in enumerate(points[first : first + POINTS_AT_ONCE], first):
                if draw == first or (point != points[draw - 1]).any():  # a chain can stay put
                    values = evaluate(point)
                for array, value in zip(arrays, values, strict=True):
                    array[draw] = value

        list(in_parallel(fill, range(0, len(points), POINTS_AT_ONCE)))
        return (
            dict(zip(names, arrays, strict=False)),
            dict(zip(observed, arrays[len(names) :], strict=True)),
        )
