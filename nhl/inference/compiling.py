"""From PyTensor graphs to functions: compiled for the sampler, and plain NumPy for the rest."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph import graph_replace, rewrite_graph, vectorize_graph
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import ancestors, toposort

from nhl.compiled import Array
from nhl.garbage import collecting_rarely

# Evaluates a graph without compiling it, keeping only the rewrites that PyMC's graphs need.
INTERPRETED = pytensor.compile.mode.Mode(linker="py", optimizer="minimum_compile").including(
    "local_second_to_alloc"
)
FUNCTIONS_KEPT = 6
# What this process has compiled: a graph's inputs and output, and the functions made from them.
_compiled: list[tuple[list[Any], Any, tuple[Any, Any]]] = []


@contextmanager
def quick_graphs() -> Iterator[None]:
    """Building graphs is quicker with no record of where each node came from."""
    with collecting_rarely(), pytensor.config.change_flags(traceback__limit=0):
        yield


def interpreted(inputs: Sequence[Any], outputs: Sequence[Any]) -> Callable[..., list[Array]]:
    options = {"mode": INTERPRETED, "on_unused_input": "ignore", "allow_input_downcast": True}
    with pytensor.config.change_flags(cxx=""):  # or parts of the graph would go to a C compiler
        function: Callable[..., list[Array]] = pytensor.function(inputs, outputs, **options)
    return function


def observed(model: pm.Model, variable: Any) -> Array:
    value = model.rvs_to_values[variable]
    return np.asarray(
        value.get_value() if hasattr(value, "get_value") else interpreted([], [value])()[0]
    )


def over_draws(variables: Sequence[Any], outputs: Sequence[Any]) -> Callable[..., list[Array]]:
    """The outputs for many values of the `variables` at once. All get a first axis of draws."""
    slots = {variable: variable.type() for variable in variables}
    # Lengths are left open, so that a graph of many games also serves for some of them.
    batches = {
        slot: pytensor.tensor.tensor(
            dtype=slot.dtype, shape=(None, *(1 if n == 1 else None for n in slot.type.shape))
        )
        for slot in slots.values()
    }
    # Replacing first cuts off whatever lies behind the variables.
    cut: Any = graph_replace(list(outputs), slots, strict=False)
    if any(hasattr(variable.type, "dims") for variable in ancestors(cut)):  # from `pymc.dims`
        cut = rewrite_graph(cut, include=["lower_xtensor"])
    evaluate = interpreted(list(batches.values()), vectorize_graph(cut, batches))

    def with_draws(*values: Array) -> list[Array]:
        return [
            found
            if found.ndim > one.ndim
            else np.broadcast_to(found, (len(values[0]), *found.shape))
            for one, found in zip(outputs, evaluate(*values), strict=True)
        ]

    return with_draws


def fixed_parts(output: Any, inputs: list[Any], data: list[Any]) -> list[Any]:
    """The arrays that depend on the data alone, such as log factorials."""
    moving, known, used = set(inputs), set(data), []
    for node in toposort([output]):
        if moving.intersection(node.inputs):
            moving.update(node.outputs)
            used += node.inputs
        elif known.intersection(node.inputs):
            known.update(node.outputs)
    return [v for v in dict.fromkeys(used) if v in known and v.owner and hasattr(v, "ndim")]


def _compile(inputs: list[Any], data: list[Any], output: Any) -> tuple[Any, Any]:
    """One function that prepares the data, and one of the inputs and the prepared data."""
    output = rewrite_graph(output, include=("canonicalize", "stabilize"), clone=True)
    fixed = {part: part.type() for part in fixed_parts(output, inputs, data)}
    output = graph_replace(output, fixed, strict=False)
    raw = [variable for variable in ancestors([output]) if variable in data]
    outputs = [output, pytensor.grad(output, inputs[0], disconnected_inputs="ignore")]
    options = {"mode": "NUMBA", "on_unused_input": "ignore", "trust_input": True}
    # With fast maths, fresh and cached code round differently, and one seed would give two fits.
    with pytensor.config.change_flags(numba__fastmath=False):
        function = pm.compile([*inputs, *raw, *fixed.values()], outputs, **options)
    return interpreted(data, [*raw, *fixed]), function


def with_gradient(inputs: list[Any], output: Any) -> Callable[..., Any]:
    """A compiled function that gives the output, and its gradient in the first input.

    The graph's data become arguments, so other games and priors use the same machine code.
    """
    stored: list[Any] = [v for v in ancestors([output]) if isinstance(v, SharedVariable)]
    slots = {variable: variable.type() for variable in stored}
    output, given = graph_replace(output, slots, strict=False), [*inputs, *slots.values()]

    def is_same(its_inputs: list[Any], its_output: Any) -> bool:
        same_kinds = [v.type for v in its_inputs] == [v.type for v in given]
        return same_kinds and equal_computations([its_output], [output], its_inputs, given)

    functions = next((made for *graph, made in _compiled if is_same(*graph)), None)
    if functions is None:
        functions = _compile(inputs, list(slots.values()), output)
        _compiled[:] = [(given, output, functions), *_compiled[: FUNCTIONS_KEPT - 1]]
    prepare, function = functions
    prepared = [np.array(a, order="C") for a in prepare(*(v.get_value() for v in stored))]
    return lambda *values: function(*values, *prepared)


def warm_up() -> None:
    """A product and a sum by rows are slow to compile. PyTensor keeps them for the real fit."""
    weights, shapes = pytensor.tensor.dmatrix(), pytensor.shared(np.eye(2))
    with_gradient([weights], ((shapes @ weights) ** 2 * weights.sum(axis=1)).sum())(np.eye(2))
