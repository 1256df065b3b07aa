"""One step of the graph: a notebook through papermill, and its files into the run."""

import json
import logging
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nhl.errors import ForecastError
from nhl.pipeline.folders import RENDERED, REPORT, Folders
from nhl.pipeline.steps import STEPS, kind

ERROR_LINES = 4


@contextmanager
def _kernel(orders: dict[str, Any]) -> Iterator[tuple[Any, Path]]:
    """This very interpreter, whatever kernels the user has registered; and a scratch folder."""
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import KernelManager

    with tempfile.TemporaryDirectory() as scratch:
        specs = KernelSpecManager(kernel_dirs=[])
        kernel = KernelManager(kernel_spec_manager=specs, transport="ipc", ip=f"{scratch}/kernel")
        # The plan has already fetched whatever the run needs.
        environment = os.environ | {"NHL_STEP": json.dumps(orders), "NHL_OFFLINE": "1"}
        kernel.start_kernel(env=environment, extra_arguments=["--HistoryManager.enabled=False"])
        try:
            yield kernel, Path(scratch)
        finally:
            kernel.shutdown_kernel(now=True)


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


def _run_notebook(orders: dict[str, Any], folders: Folders) -> None:
    target = orders["step"]
    step, workshop = STEPS[kind(target)], folders.workshop(target)
    name = step.notebook + target.removeprefix(kind(target)).replace("-", "_")
    with _kernel(orders) as (kernel, scratch):
        # Papermill would spend a second on a URL grammar and on readers of cloud storage.
        sys.modules.update(dict.fromkeys(["rfc3987_syntax", "pyarrow.fs"]))  # type: ignore[arg-type]
        import nbformat
        import papermill

        logging.getLogger("papermill").setLevel(logging.ERROR)
        try:
            notebook = papermill.execute_notebook(
                nbformat.read(step.path, as_version=4),
                scratch / "draft.ipynb",
                orders["parameters"],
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


def execute(target: str) -> None:
    """Called by Make, in the run's folder of receipts."""
    orders = json.loads(Path(f"{target}.orders").read_text(encoding="utf-8"))
    os.chdir(orders["project"])
    folders, started = Folders(Path(orders["root"]), orders["name"]), time.monotonic()
    fitted = folders.receipts().get("fit.done") if "fit" in STEPS[kind(target)].needs else None
    problems = fitted["facts"].get("problems") if fitted else None
    if problems and target != "diagnostics":
        raise SystemExit(1)  # the diagnostics step says why
    workshop = folders.workshop(target)
    shutil.rmtree(workshop.root, ignore_errors=True)
    print(f"{target}: started", file=sys.stderr, flush=True)
    try:
        _run_notebook(orders, folders)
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
    print(f"{target}: done in {time.monotonic() - started:.1f} s", file=sys.stderr, flush=True)
