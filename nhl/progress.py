"""Progress and remarks. Both go to stderr, which Make shows and rendered notebooks leave out."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm


def say(message: str) -> None:
    print(f"{message}\n", end="", file=sys.stderr, flush=True)  # one write, so threads cannot mix


def bar(label: str, steps: Iterable[Any] | None = None, **options: Any) -> Any:
    """A progress bar that appears only once the work has taken half a second."""
    return tqdm(steps, desc=label, delay=0.5, mininterval=0.5, ncols=88, **options)


@contextmanager
def waiting(label: str) -> Iterator[None]:
    """A ticking clock for work of unknown length, such as a first compilation."""
    done = threading.Event()

    def tick() -> None:
        look = {"bar_format": "{desc}: {elapsed}", "position": 0}
        with tqdm(desc=label, delay=4, miniters=0, **look) as clock:
            while not done.wait(2):
                clock.update(0)

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
