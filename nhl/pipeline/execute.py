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
def _kernel(orders: dict[str, Any]) -> Iterator[Any]:
    """This very interpreter, whatever kernels the user has registered."""
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import KernelManager

    with tempfile.TemporaryDirectory() as sockets:
        specs = KernelSpecManager(kernel_dirs=[])
        kernel = KernelManager(kernel_spec_manager=specs, transport="ipc", ip=f"{sockets}/kernel")
        # The plan has already fetched whatever the run needs.
        environment = os.environ | {"NHL_STEP": json.dumps(orders), "NHL_OFFLINE": "1"}
        kernel.start_kernel(env=environment, extra_arguments=["--HistoryManager.enabled=False"])
        try:
            yield kernel
        finally:
            kernel.shutdown_kernel(now=True)


def _tidy(notebook: Any) -> None:
    """Leaves out progress bars, which the terminal has shown, and papermill's times and paths."""
    notebook.metadata.pop("papermill", None)
    for number, cell in enumerate(notebook.cells):
        cell.id, cell.metadata = f"cell-{number}", {"tags": cell.metadata.get("tags", [])}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]


def _run_notebook(orders: dict[str, Any], folders: Folders) -> None:
    target = orders["step"]
    step, workshop = STEPS[kind(target)], folders.workshop(target)
    name = step.notebook + target.removeprefix(kind(target)).replace("-", "_")
    with _kernel(orders) as kernel:
        # jsonschema would spend a second building a URL grammar that notebooks never use.
        sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
        import nbformat
        import papermill
        from papermill.exceptions import PapermillExecutionError

        logging.getLogger("papermill").setLevel(logging.ERROR)
        source = nbformat.read(step.path, as_version=4)
        options = {
            "km": kernel,
            "kernel_name": "python3",
            "progress_bar": False,
            "stderr_file": sys.stderr,
        }
        try:
            with tempfile.TemporaryDirectory() as scratch:
                draft = Path(scratch) / "draft.ipynb"
                try:
                    notebook = papermill.execute_notebook(
                        source,
                        draft,
                        orders["parameters"],
                        request_save_on_cell_execute=False,
                        log_output=True,
                        **options,
                    )
                except PapermillExecutionError:
                    folders[RENDERED].mkdir(parents=True, exist_ok=True)
                    shutil.copy(draft, folders[RENDERED] / f"{name}.failed.ipynb")
                    raise
        except PapermillExecutionError as error:
            cause = (
                error.evalue if error.ename == "ForecastError" else f"{error.ename}: {error.evalue}"
            )
            lines = re.sub(r"\x1b\[[\d;]*m", "", cause).strip().splitlines()[:ERROR_LINES]
            raise ForecastError(
                f"{step.path.name} failed in cell [{error.exec_count}]: "
                + "\n".join(line[:300] for line in lines)
                + f"\nThe traceback is in {os.path.relpath(folders[RENDERED] / f'{name}.failed.ipynb')}."
            ) from None
    _tidy(notebook)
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
            f"The fit failed its checks, so no odds were made: {'; '.join(problems)}. See {rendered}."
        )
    print(f"{target}: done in {time.monotonic() - started:.1f} s", file=sys.stderr, flush=True)
