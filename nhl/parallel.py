"""Sharing work among the cores: threads for compiled code, and processes for Python."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

import numba
from threadpoolctl import threadpool_limits

from nhl.garbage import hurry_this_process

CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_WORKER = "nhl-worker"


def in_parallel[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], stopped: threading.Event | None = None
) -> Iterator[Result]:
    """Results in order, from all cores. Compiled functions and NumPy both release the GIL.

    `stopped` is set when results are no longer wanted, for long tasks to look at.
    """
    if min(CORES, len(tasks)) <= 1 or threading.current_thread().name.startswith(_WORKER):
        yield from map(work, tasks)
        return
    # The threads of matrix products would fight with ours.
    with threadpool_limits(1), workers(CORES, apart=False) as pool:
        try:
            yield from pool.map(work, tasks)
        finally:
            if stopped:
                stopped.set()


def _serve(parent: int) -> None:
    """A worker process would otherwise wait for ever for a parent that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    hurry_this_process()
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def workers(count: int, *, apart: bool) -> Iterator[Executor]:
    """Threads; or with `apart`, processes, which take a second or two to start."""
    if apart:
        import loky

        one_core = {f"{name}_NUM_THREADS": "1" for name in ("NUMBA", "OMP", "OPENBLAS")}
        pool = loky.ProcessPoolExecutor(
            count, initializer=_serve, initargs=[os.getpid()], env=one_core
        )
    else:
        pool = ThreadPoolExecutor(count, _WORKER)
    with pool:
        try:
            yield pool
        except BaseException:  # Ctrl-C too
            pool.shutdown(**{"kill_workers" if apart else "cancel_futures": True})
            raise
