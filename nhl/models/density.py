"""A PyMC model as two compiled functions of one flat vector.

PyTensor keeps these in its disk cache, whereas nutpie would compile the model again on every run.
"""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_fn
from pymc.pytensorf import join_nonshared_inputs
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.basic import equal_computations
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors

from nhl.compiled import Array, in_parallel

# Evaluates a graph once without compiling it, keeping only the rewrites that PyMC's graphs need.
INTERPRETED = pytensor.compile.mode.Mode(linker="py", optimizer="minimum_compile")
_RECENT: deque[tuple[list[Any], list[Any], Any]] = deque(maxlen=8)


def _hoist_data(outputs: list[Any], inputs: list[Any]) -> list[Any]:
    """Works out once the arrays that depend on the data alone, such as log factorials."""
    moving: set[Any] = set(inputs)
    fixed: set[Any] = set()
    for node in pytensor.graph.traversal.toposort(outputs):
        if moving.intersection(node.inputs):
            moving.update(node.outputs)
            fixed.update(
                v for v in node.inputs if v.owner and v not in moving and getattr(v, "ndim", 0)
            )
    ordered = [v for v in ancestors(outputs) if v in fixed and isinstance(v.type, pt.TensorType)]
    ordered = [
        v for v in ordered if any(isinstance(root, SharedVariable) for root in ancestors([v]))
    ]
    values = pytensor.function([], ordered, mode=INTERPRETED)()
    stored = {
        v: pytensor.shared(np.array(value, order="C"), shape=v.type.shape)
        for v, value in zip(ordered, values, strict=True)
    }
    return list(graph_replace(outputs, stored, strict=False)) if stored else outputs


def _numba_function(inputs: list[Any], outputs: list[Any]) -> Any:
    for old_inputs, old_outputs, function in _RECENT:
        alike = [v.type for v in old_inputs] == [v.type for v in inputs] and len(
            old_outputs
        ) == len(outputs)
        if alike and equal_computations(old_outputs, outputs, old_inputs, inputs):
            return function
    # With fast maths, fresh and cached code round differently, and one seed would give two fits.
    with pytensor.config.change_flags(numba__fastmath=False):
        built = pm.pytensorf.compile(inputs, outputs, mode="NUMBA", on_unused_input="ignore")
    # Calling the Numba function itself, without the GIL, lets chains share a process's cores.
    built.vm.jit_fn.targetoptions["nogil"] = True
    _RECENT.appendleft((inputs, outputs, built.vm.jit_fn))
    return built.vm.jit_fn


def _compile(inputs: list[Any], outputs: list[Any]) -> Callable[..., Any]:
    """The data become arguments, so a refit with other games or priors reuses the function."""
    stored: list[Any] = [v for v in ancestors(outputs) if isinstance(v, SharedVariable)]
    slots = [v.type() for v in stored]
    outputs = graph_replace(outputs, dict(zip(stored, slots, strict=True)), strict=False)
    function = _numba_function(inputs + slots, outputs)
    data = [np.require(v.get_value(), requirements=["C", "W"]) for v in stored]
    return lambda *values: function(*values, *data)


class Density:
    """With `weighted`, `logp_and_gradient` also takes a weight for each game's likelihood."""

    def __init__(self, model: pm.Model, game_ids: pd.Series, *, weighted: bool = False) -> None:
        self.model, self._games, self._weighted = model, pd.Index(game_ids), weighted
        self._point = make_initial_point_fn(model=model, jitter_rvs=set(), return_transformed=True)(
            0
        )
        names = [value.name for value in model.value_vars]
        self.start = np.concatenate([self._point[name].ravel() for name in names]).astype(float)
        # For each place in the flat vector, the variable that it belongs to.
        owners = [model.values_to_rvs[value].name for value in model.value_vars]
        self.owners = np.repeat(owners, [self._point[name].size for name in names])
        self._priors = model.logp(model.free_RVs + model.potentials)
        self._observed = model.logp(model.observed_RVs, sum=False)
        self._rows = [self._game_rows(variable.name) for variable in model.observed_RVs]

    def _game_rows(self, name: str) -> Array | None:
        """Which game each term of an observed variable belongs to, if its labels say."""
        dims = self.model.named_vars_to_dims.get(name)
        labels = self.model.coords.get(dims[0]) if dims else None
        rows = None if labels is None else self._games.get_indexer(pd.Index(labels))
        return None if rows is None or (rows < 0).any() else rows

    def _flat(self, outputs: list[Any], *others: Any) -> tuple[list[Any], Any]:
        outputs, flat = join_nonshared_inputs(self._point, outputs, self.model.value_vars)
        return _hoist_data(outputs, [flat, *others]), flat

    @cached_property
    def logp_and_gradient(self) -> Callable[..., Any]:
        weights, terms = [pt.dvector("weights")] * self._weighted, self._observed
        if weights:
            terms = [
                term.T * weights[0][pytensor.shared(rows)]
                for term, rows in zip(terms, self._rows, strict=True)
            ]
        logp = pm.pytensorf.rewrite_pregrad(self._priors + sum(term.sum() for term in terms))
        (logp,), flat = self._flat([logp], *weights)
        return _compile([flat, *weights], [logp, pytensor.grad(logp, flat)])

    @cached_property
    def _expand(self) -> Callable[..., Any]:
        variables = self.model.replace_rvs_by_values(
            self.model.free_RVs + self.model.deterministics
        )
        outputs, flat = self._flat(variables + ([] if self._weighted else self._observed))
        return _compile([flat], outputs)

    def expand(self, points: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        """Every variable at each point, and the log likelihood: by game, where labels allow."""
        names = [variable.name for variable in self.model.free_RVs + self.model.deterministics]
        observed = [] if self._weighted else [variable.name for variable in self.model.observed_RVs]
        first = dict(zip(names + observed, self._expand(points[0]), strict=True))
        rows = {
            name: idx for name, idx in zip(observed, self._rows, strict=False) if idx is not None
        }
        values = {
            name: np.empty((len(points), *np.shape(first[name])))
            for name in first
            if name not in rows
        }
        by_game = np.zeros((len(points), len(self._games) if rows else 0), dtype=np.float32)

        def fill(draws: Array) -> None:
            for draw in draws:
                for name, value in zip(first, self._expand(points[draw]), strict=True):
                    if name not in rows:
                        values[name][draw] = value
                    elif value.size:
                        by_game[draw] += np.bincount(
                            rows[name], value.reshape(len(value), -1).sum(axis=1), len(self._games)
                        )

        list(in_parallel(fill, np.array_split(np.arange(len(points)), 1 + len(points) // 1001)))
        likelihood = {name: values.pop(name) for name in observed if name not in rows}
        return values, likelihood | ({"result": by_game} if by_game.size else {})
