"""Numba set-up for the rules and the simulator, and the random numbers that they share."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

from nhl.files import compile_cache
from nhl.progress import waiting

type Array = NDArray[Any]

_CACHE = str(compile_cache() or "")


class _CompileClock(event.Listener):
    """Compiling these functions takes up to half a minute, once, and must not look like a hang."""

    def __init__(self) -> None:
        self._outermost, self._clock = None, ExitStack()

    def on_start(self, event: Any) -> None:
        function = event.data["dispatcher"]
        if self._outermost is None and str(getattr(function, "__module__", "")).startswith("nhl."):
            self._outermost = function
            self._clock.enter_context(waiting("Compiling, this once"))

    def on_end(self, event: Any) -> None:
        if event.data["dispatcher"] is self._outermost:
            self._outermost = None
            self._clock.close()


event.register("numba:compile", _CompileClock())


# None of these functions allocates, so none needs reference counts.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "forceinline": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
}


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that Python calls, and that must be fast. Its machine code is kept on disk."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE  # type: ignore[attr-defined]
    try:
        return cast(Function, numba.njit(cache=bool(_CACHE), nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual  # type: ignore[attr-defined]


def compiled_part[Function: Callable[..., Any]](function: Function) -> Function:
    """Becomes part of each compiled function that calls it. To Python it stays plain Python."""
    return register_jitable(**_OPTIONS)(function)


def compiled_in_place[Function: Callable[..., Any]](function: Function) -> Function:
    """For a part that calls many others: it is not first compiled alone, with all of them."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


@compiled
def random_bits(stream: int, position: int) -> Any:
    """The SplitMix64 number at `position` of a stream, as a signed integer.

    Any number can be had without those before it. So a season's luck does not depend on which core
    plays it, and a what-if meets the same luck as its baseline.
    """
    bits = np.uint64(stream) + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))


@compiled
def uniform(stream: int, position: int) -> float:
    return float(random_bits(stream, position) & (2**53 - 1)) * 2.0**-53
