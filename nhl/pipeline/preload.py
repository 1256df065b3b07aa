"""Imported once by the process that kernels are forked from, so that no notebook waits for it."""

import contextlib
import gc
import importlib
import os
import signal

MODULES = [
    "ipykernel.kernelapp",
    "nhl.pipeline.run",
    "nhl.pipeline.story",
    "nhl.models.sampling",
    "nhl.plots",
    "arviz_stats.base",
    "h5netcdf",
    "pandas.io.formats.style",
]

signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run clears up after Ctrl-C
gc.disable()
# Two libraries look at import for the kernel that is not there yet.
os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
importlib.import_module("pandas").set_option("display.max_columns", 20)
for module in MODULES:
    with contextlib.suppress(Exception):  # the notebook that needs it will show the error
        importlib.import_module(module)
importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()
gc.freeze()  # or each kernel would search all this for garbage, and copy it in doing so
gc.set_threshold(50_000)  # graphs and figures are many small objects, and little of it garbage
gc.enable()
