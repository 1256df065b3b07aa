"""Keeping Python's garbage collector from taking a fifth of a run."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_SEARCHES = 100_000


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For imports and PyTensor's graphs, which make millions of objects and keep most."""
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_SEARCHES)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def hurry_this_process() -> None:
    """For processes of our own, which are short. It also spares them a last search as they end."""
    gc.set_threshold(OBJECTS_BETWEEN_SEARCHES)
    atexit.register(gc.freeze)
