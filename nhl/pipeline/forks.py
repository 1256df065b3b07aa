"""Where kernels come from: on Linux, copies of one process that has imported everything."""

import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import forkserver
from typing import Any

import psutil

CAN_FORK = sys.platform == "linux"  # macOS's own libraries do not survive a fork
PROCESSES: Any = multiprocessing.get_context("forkserver" if CAN_FORK else "spawn")
LONGEST_TEMPORARY_FOLDER = 70  # a socket's whole path is limited to 104 bytes


@contextmanager
def importing_ahead() -> Iterator[None]:
    """Starts that process on another core while the run is planned, and ends it with the run."""
    if len(os.fsencode(tempfile.gettempdir())) > LONGEST_TEMPORARY_FOLDER:
        tempfile.tempdir = "/tmp"
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # its idle threads would spin on a core
    if CAN_FORK:
        forkserver.set_forkserver_preload(["nhl.pipeline.preload"])
        forkserver.ensure_running()
    helpers = psutil.Process().children()
    try:
        yield
    finally:
        for helper in helpers:
            with suppress(psutil.NoSuchProcess):
                helper.kill()
