"""A PyMC model as functions of one flat vector.

PyTensor keeps their machine code on disk, whereas nutpie would compile the model on every run.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from nhl.compiled import Array
from nhl.inference.compiling import over_draws, with_gradient
from nhl.progress import waiting

POINTS_AT_ONCE = 2000


def plain(variable: Any) -> Any:
    """A `pymc.dims` variable as an ordinary tensor."""
    return getattr(variable, "values", variable)


def game_rows(model: pm.Model, name: str, game_ids: pd.Series) -> Array | None:
    """Which game each term of an observed variable belongs to, if its labels say."""
    dims = model.named_vars_to_dims.get(name)
    labels = model.coords.get(dims[0]) if dims else None
    rows = None if labels is None else pd.Index(game_ids).get_indexer(pd.Index(labels))
    return None if rows is None or (rows < 0).any() else rows


class Density:
    """With `game_ids`, `logp_and_gradient` also takes a weight for each game's likelihood."""

    def __init__(self, model: pm.Model, game_ids: pd.Series | None = None) -> None:
        initial = model.initial_point(0)
        parts = [np.asarray(initial[value.name]) for value in model.value_vars]
        self.start = np.concatenate([part.ravel() for part in parts]).astype(float)
        # For each place in the flat vector, the variable that it belongs to.
        owners = [model.values_to_rvs[value].name for value in model.value_vars]
        self.owners = np.repeat(owners, [part.size for part in parts])
        self._model, self._shapes = model, [part.shape for part in parts]

        variables, inputs = model.basic_RVs + model.potentials, [pt.dvector("point")]
        inputs += [] if game_ids is None else [pt.dvector("weights")]
        # Terms of the same games are added before they are summed, so that they can simplify.
        terms: dict[str, Any] = {}
        for variable, term in zip(
            variables, map(plain, model.logp(variables, sum=False)), strict=True
        ):
            dims = model.named_vars_to_dims.get(variable.name) or [None]
            is_observed = variable in model.observed_RVs
            if is_observed and game_ids is not None:
                term = (
                    term.T * inputs[1][pytensor.shared(game_rows(model, variable.name, game_ids))]
                )
            group = f"by {dims[0]}" if is_observed and dims[0] and term.ndim == 1 else variable.name
            terms[group] = terms[group] + term if group in terms else term
        logp: Any = sum(term.sum() for term in terms.values())
        pieces = self._parts_of(inputs[0])
        self._inputs, self._logp = inputs, graph_replace(logp, pieces, strict=False)
        variables = model.free_RVs + model.deterministics
        self._names = [variable.name for variable in variables]
        outputs = [*map(plain, model.replace_rvs_by_values(variables))]
        self._expand = over_draws(inputs[:1], graph_replace(outputs, pieces, strict=False))

    @cached_property
    def logp_and_gradient(self) -> Callable[..., Any]:
        with self._model, waiting("Compiling the model"):  # PyMC looks there for bounds checks
            return with_gradient(self._inputs, self._logp)

    def _parts_of(self, point: Any) -> dict[Any, Any]:
        """Sizes are data, so that a season with another number of clubs needs no compiling."""
        sizes = pytensor.shared(np.array([math.prod(shape) for shape in self._shapes]))
        pieces = pt.split(point, sizes, n_splits=len(self._shapes)) if self._shapes[1:] else [point]
        parts = {}
        for value, piece, shape in zip(self._model.value_vars, pieces, self._shapes, strict=True):
            if len(shape) != 1:
                piece = piece.reshape([*map(pytensor.shared, shape)])
            parts[value] = value.type.filter_variable(piece)
        return parts

    def expand(self, points: Array) -> dict[str, Array]:
        """Every variable at each point."""
        batches = map(self._expand, np.array_split(points, -(-len(points) // POINTS_AT_ONCE)))
        return dict(zip(self._names, map(np.concatenate, zip(*batches, strict=True)), strict=True))
