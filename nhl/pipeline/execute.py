"""One step of the graph: a notebook through papermill, and its files into the run."""

import json
import logging
import os
import re
import shutil
import socket
import sys
import time
from pathlib import Path
from typing import Any

import nbformat
import papermill

from nhl.errors import ForecastError
from nhl.files import project_root
from nhl.pipeline.folders import RENDERED, REPORT
from nhl.pipeline.kernels import new_kernel
from nhl.pipeline.plan import Plan
from nhl.pipeline.steps import STEPS, kind
from nhl.progress import say

ERROR_LINES = 4


def _announce(news: str) -> None:
    say("\r\x1b[K" * sys.stderr.isatty() + news)  # over another step's progress bar


def tidy(notebook: Any) -> None:
    """Leaves out progress bars, which the terminal has shown, and papermill's times and paths."""
    notebook.metadata.pop("papermill", None)
    for number, cell in enumerate(notebook.cells):
        cell.id, cell.metadata = f"cell-{number}", {"tags": cell.metadata.get("tags", [])}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]


def _failure(error: Any, notebook: Path, failed: Path) -> ForecastError:
    cause = error.evalue if error.ename == "ForecastError" else f"{error.ename}: {error.evalue}"
    lines = [line[:300] for line in re.sub(r"\x1b\[[\d;]*m", "", cause).strip().splitlines()]
    return ForecastError(
        f"\n{notebook.name} failed in cell [{error.exec_count}]: "
        + "\n".join([*lines[:ERROR_LINES], f"The traceback is in {os.path.relpath(failed)}."])
    )


def _run_notebook(plan: Plan, orders: dict[str, Any], caller: socket.socket) -> None:
    target, folders = orders["step"], plan.folders
    step, workshop = STEPS[kind(target)], folders.workshop(target)
    name = step.notebook + target.removeprefix(kind(target)).replace("-", "_")
    # The plan has already fetched whatever the run needs.
    environment = {"NHL_STEP": json.dumps(orders), "NHL_OFFLINE": "1"}
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    with new_kernel(project_root(), environment, caller) as (kernel, scratch):
        try:
            notebook = papermill.execute_notebook(
                nbformat.read(step.path, as_version=4),
                scratch / "draft.ipynb",
                plan.parameters_of(target),
                km=kernel,
                kernel_name="python3",
                progress_bar=False,
                request_save_on_cell_execute=False,
                log_output=True,
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError as error:
            folders[RENDERED].mkdir(parents=True, exist_ok=True)
            failed = shutil.copy(
                scratch / "draft.ipynb", folders[RENDERED] / f"{name}.failed.ipynb"
            )
            raise _failure(error, step.path, Path(failed)) from None
        except RuntimeError as error:  # the kernel died
            raise ForecastError(f"{step.path.name} was stopped: {error}.") from None
    tidy(notebook)
    workshop[RENDERED].mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, workshop[RENDERED] / f"{name}.ipynb")


def execute(plan: Plan, orders: dict[str, Any], caller: socket.socket) -> None:
    target, folders, started = orders["step"], plan.folders, time.monotonic()
    fitted = folders.receipts().get("fit.done") if "fit" in STEPS[kind(target)].needs else None
    problems = fitted["facts"].get("problems") if fitted else None
    if problems and target != "diagnostics":
        raise ForecastError("")  # the diagnostics step says why
    workshop = folders.workshop(target)
    shutil.rmtree(workshop.root, ignore_errors=True)
    _announce(f"{target}: started")
    try:
        _run_notebook(plan, orders, caller)
        if target == "report":
            from nhl.pipeline.report import write_report

            write_report(
                folders, workshop[RENDERED] / f"{STEPS[target].notebook}.ipynb", workshop[REPORT]
            )
        folders.accept(target, f"{target}.{'failed' if problems else 'done'}", orders["key"])
    finally:
        shutil.rmtree(workshop.root, ignore_errors=True)
    if problems:
        rendered = os.path.relpath(folders[RENDERED] / f"{STEPS[target].notebook}.ipynb")
        raise ForecastError(
            f"The fit failed its checks, so no odds were made: {'; '.join(problems)}."
            f" See {rendered}."
        )
    _announce(f"{target}: done in {time.monotonic() - started:.1f} s")
