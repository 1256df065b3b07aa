"""From a PyTensor graph to a compiled function of one flat vector.

PyTensor keeps machine code on disk, but differentiates and rewrites a graph afresh in every
process, which takes longer than sampling. So the finished function is kept too. The data are its
arguments, so other games and priors reuse it.
"""

import pickle
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.pytensorf import join_nonshared_inputs, rewrite_pregrad
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.graph.basic import Constant
from pytensor.graph.op import HasInnerGraph, Op
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors, toposort
from pytensor.scalar.basic import ScalarOp

from nhl.compiled import Array
from nhl.files import digest, digest_files, replacing

# Evaluates a graph once without compiling it, keeping only the rewrites that PyMC's graphs need.
INTERPRETED = pytensor.compile.mode.Mode(linker="py", optimizer="minimum_compile")
_MADE_BY = digest(digest_files([Path(__file__)]), pm.__version__, pytensor.__version__)


def _describe(part: Any) -> Any:
    """All that an operation's result depends on. LookupError if that cannot be known."""
    if not isinstance(part, Op):
        return repr(part)
    is_ours = type(part).__module__.startswith(("pytensor.", "pymc."))
    if is_ours and not isinstance(part, HasInnerGraph):
        if isinstance(part, ScalarOp):
            return type(part), str(part)
        if hasattr(part, "__props__"):
            return type(part), [_describe(getattr(part, name)) for name in part.__props__]
    raise LookupError(part)


def _fingerprint(inputs: list[Any], outputs: list[Any]) -> str | None:
    """The same in any process for the same graph. None if it has, say, a user's own operation."""
    nodes = list(toposort(outputs))
    variables = [*inputs, *(variable for node in nodes for variable in node.outputs)]
    numbers = {variable: number for number, variable in enumerate(variables)}

    def name(variable: Any) -> Any:
        is_constant = isinstance(variable, Constant)
        return (variable.type, pickle.dumps(variable.data)) if is_constant else numbers[variable]

    try:
        steps = [(_describe(node.op), [*map(name, node.inputs)]) for node in nodes]
    except LookupError:
        return None
    return digest(steps, [variable.type for variable in variables], [*map(name, outputs)])


def _fixed_parts(outputs: list[Any], inputs: list[Any], data: list[Any]) -> list[Any]:
    """The arrays that depend on the data alone, such as log factorials."""
    moving, known, used = set(inputs), set(data), list(outputs)
    for node in toposort(outputs):
        if moving.intersection(node.inputs):
            moving.update(node.outputs)
            used += node.inputs
        elif known.intersection(node.inputs):
            known.update(node.outputs)
    return [v for v in dict.fromkeys(used) if v in known and v.owner and getattr(v, "ndim", 0)]


def _derive(
    point: dict[Any, Array], others: list[Any], data: list[Any], outputs: list[Any], gradient: bool
) -> tuple[Any, Any]:
    """One function that prepares the data, and one of the vector, `others` and prepared data."""
    by_name = {variable.name: value for variable, value in point.items()}
    outputs, flat = join_nonshared_inputs(by_name, outputs, list(point))
    if gradient:  # this rewrites in place, so it comes after the copy
        outputs = [rewrite_pregrad(outputs[0])]
    slots = {part: part.type() for part in _fixed_parts(outputs, [flat, *others], data)}
    outputs = list(graph_replace(outputs, slots, strict=False))
    raw = [variable for variable in ancestors(outputs) if variable in data]
    if gradient:
        outputs.append(pytensor.grad(outputs[0], flat))
    inputs = [flat, *others, *raw, *slots.values()]
    return (
        pytensor.function(data, [*raw, *slots], mode=INTERPRETED, on_unused_input="ignore"),
        pm.pytensorf.compile(inputs, outputs, mode="NUMBA", on_unused_input="ignore"),
    )


@lru_cache(maxsize=8)
def _read(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def _kept(path: Path, derive: Callable[[], Any]) -> Any:
    try:
        return _read(path)
    except (OSError, EOFError, pickle.UnpicklingError):
        with replacing(path) as draft:
            draft.write_bytes(pickle.dumps(derive()))
        return _read(path)


def flat_function(
    point: dict[Any, Array], others: list[Any], outputs: list[Any], *, gradient: bool = False
) -> Callable[..., Any]:
    """A function of `point`'s variables, flattened and joined, and then of `others`.

    With `gradient`, it gives the one output and its gradient.
    """
    stored: list[Any] = [v for v in ancestors(outputs) if isinstance(v, SharedVariable)]
    slots = {variable: variable.type() for variable in stored}
    outputs, data = list(graph_replace(outputs, slots, strict=False)), list(slots.values())
    fingerprint = _fingerprint([*point, *others, *data], outputs)
    key = digest(_MADE_BY, fingerprint, [value.shape for value in point.values()], gradient)
    path = Path(pytensor.config.compiledir) / "nhl" / f"{key}.pickle"
    # With fast maths, fresh and cached code round differently, and one seed would give two fits.
    with pytensor.config.change_flags(numba__fastmath=False, traceback__limit=0):
        derive = partial(_derive, point, others, data, outputs, gradient)
        prepare, built = _kept(path, derive) if fingerprint else derive()
    # Calling the Numba function itself, without the GIL, lets chains share a process's cores.
    function = built.vm.jit_fn
    function.targetoptions["nogil"] = True
    prepared = [np.array(a, order="C") for a in prepare(*(v.get_value() for v in stored))]
    return lambda *values: function(*values, *prepared)
